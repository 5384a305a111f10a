"""The nginx block in the docs, run as it stands, with a self-signed certificate on loopback."""

import contextlib
import re
import shutil
import socket
import ssl
import subprocess
import time
from functools import partial
from pathlib import Path

import httpx2
import pytest
from mcp import Client
from mcp.client.oauth import InMemoryOAuthStore, OAuthApp
from mcp.client.streamable_http import streamable_http_client

from tests.support.service import Service

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
DOCS = Path(__file__).parents[2] / "docs/connecting.md"

pytestmark = pytest.mark.skipif(not (NGINX and shutil.which("openssl")), reason="needs nginx and openssl")


@contextlib.contextmanager
def nginx(folder, port, upstream):
    certify = (
        "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -keyout privkey.pem -out fullchain.pem -subj /CN=localhost"
    )
    subprocess.run(
        [*certify.split(), "-addext", "subjectAltName=DNS:localhost"], cwd=folder, check=True, capture_output=True
    )
    block = re.search(r"```nginx\n(.*?)```", DOCS.read_text(), re.DOTALL)[1]
    for old, new in {
        "443": f"127.0.0.1:{port}",
        "/etc/ssl/wikifold": folder,
        "http://127.0.0.1:8764": upstream,
    }.items():
        block = block.replace(old, str(new))
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    config = folder / "nginx.conf"
    config.write_text(f"daemon off; master_process off; pid pid; events {{}} http {{ {scratch} {block} }}")
    with subprocess.Popen([NGINX, "-p", folder, "-c", config, "-e", "stderr"]) as process:
        try:
            while not (folder / "pid").exists():
                assert process.poll() is None
                time.sleep(0.02)
            yield
        finally:
            process.terminate()


async def test_a_person_and_their_app_get_in_through_the_documented_proxy(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    public = f"https://localhost:{port}"
    with (
        Service(tmp_path / "home", WIKIFOLD_PUBLIC_URL=public) as service,
        nginx(tmp_path, port, (service.home / "address").read_text()),
    ):
        connect = partial(
            httpx2.AsyncClient, verify=ssl.create_default_context(cafile=tmp_path / "fullchain.pem"), trust_env=False
        )
        link = service.cli("invite").stdout.strip()
        assert link.startswith(f"{public}/join")
        browser = connect(base_url=public, headers={"Origin": public})
        newcomer = {"code": link.partition("=")[2], "name": "Ana", "password": "correct horse battery"}
        assert "Secure" in (await browser.post("/join", data=newcomer)).headers["set-cookie"]

        back = "https://chat.example/{issuer_hash}/callback"
        app = OAuthApp("Chat", store=InMemoryOAuthStore(), redirect_uri=back, http_client_factory=connect)
        auth = app.auth(f"{public}/mcp?tools=all", user_id="ana")
        started = await auth.start_authorization(session_id="tab")
        allowed = await browser.post(started.url, data={"allow": "", "access": "full"})
        await app.finish_authorization(allowed.headers["location"], user_id="ana", session_id="tab")
        await auth.refresh()
        async with Client(streamable_http_client(auth.server_url, http_client=connect(auth=auth))) as client:
            await client.call_tool("create_wiki", {"name": "Notes"})
            await client.call_tool("pause_filing", {"wiki": "Notes"})
            past_nginxs_own_limit = [{"role": "user", "content": "Word. " * 300_000}]
            added = await client.call_tool("add_transcript", {"wiki": "Notes", "messages": past_nginxs_own_limit})
        assert added.structured_content["url"].startswith(f"{public}/transcripts/")

        service.environment |= {"WIKIFOLD_URL": public, "WIKIFOLD_TOKEN": service.token}
        assert "not trusted" in service.cli("whoami").stderr
        service.environment["SSL_CERT_FILE"] = str(tmp_path / "fullchain.pem")
        assert "an administrator" in service.cli("whoami").stdout
