"""What a node leaves behind, and what it waits for, as it stops."""

import asyncio
import socket

from tests.support.cluster import Cluster
from tests.support.service import Service, eventually


async def test_commands_find_an_api_node_for_as_long_as_any_in_their_home_runs(tmp_path, existing_temporal):
    file = tmp_path / "home" / "address"

    async def named():
        return file.read_text() if file.exists() else None

    with Cluster(tmp_path, **existing_temporal.environment) as cluster:
        nodes = {node.url: node for node in cluster.start(apis=3, home=file.parent)[0]}
        for end in (Service.stop, Service.kill, Service.stop):
            end(nodes.pop(await eventually(named, lambda url: url in nodes)))
    assert await named() is None


async def test_a_stalled_download_does_not_keep_the_service_from_stopping(tmp_path, existing_temporal):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{silent.getsockname()[1]}", "HF_HUB_ETAG_TIMEOUT": "600"}
        cache = {"WIKIFOLD_CACHE": str(tmp_path / "cache"), "HF_HUB_OFFLINE": "0"}
        with Service(tmp_path / "home", **existing_temporal.environment, **hub, **cache) as service:
            await service.temporal()
            silent.settimeout(60)
            with (await asyncio.to_thread(silent.accept))[0]:
                service.stop()
    assert service.process.returncode == 0
