"""API nodes and workers apart, as processes. benchmarks/cluster does the same at full scale."""

import signal
import time

import pytest

from tests.support.cluster import Cluster
from tests.support.plans import Gate
from tests.support.processes import is_listening
from tests.support.service import Service, eventually
from tests.support.traces import files_holding

pytestmark = pytest.mark.slow


@pytest.fixture
def cluster(tmp_path, existing_temporal, model):
    with Cluster(tmp_path, **existing_temporal.environment, **model.environment) as running:
        yield running


@pytest.fixture
def gate(model):
    model.respond = Gate(model.respond)
    return model.respond


async def found(tools, wiki, word):
    return {result["ref"] for result in (await tools.search(wiki=wiki, query=word, mode="keyword"))["results"]}


def accepts_connections(node):
    return is_listening(int(node.url.rpartition(":")[2]))


async def test_two_api_nodes_and_two_workers_on_postgres(cluster, new_postgres_url, postgres, model, gate):
    url = new_postgres_url(migrated=False)
    cluster.environment |= {"WIKIFOLD_DATABASE_URL": url, "WIKIFOLD_CONCURRENCY": "2", "WIKIFOLD_DRAIN_SECONDS": "60"}
    (first, second), (killed, drained) = cluster.start(apis=2, workers=2)
    for table in ("installation", '"user"', "alembic_version"):
        assert postgres.run(f"SELECT count(*) FROM {table}", url) == [(1,)], "started at once, on an empty database"

    facts = {f"Wiki {number}": {} for number in range(4)}
    async with first.mcp() as here, second.mcp() as there:
        for number, wiki in enumerate(facts):
            await here.create_wiki(name=wiki)
            assert not await found(there, wiki, "xylophone")
            one = await here.say(wiki, fact := f"The xylophone in room {number} was tuned.")
            facts[wiki][one] = fact
            assert f"Transcript:{one}" in await found(there, wiki, "xylophone")

    # Every slot is in mid-call. One worker dies, and so does an API node; the other worker is asked to stop.
    await eventually(lambda: len(model.requests) == 4)
    killed.kill()
    first.kill()
    drained.process.send_signal(signal.SIGTERM)
    with drained.http() as http:
        await eventually(lambda: "draining" in http.get("/readyz").text)
    gate.open.set()
    assert drained.process.wait(60) == 0
    assert postgres.run("SELECT count(*) FROM spending", url) == [(2,)], "the drained worker finished its two calls"

    killed.start()
    async with second.mcp() as there:
        for wiki in facts:
            await there.assert_filed_once(wiki, facts[wiki])
        assert len(model.requests) == 6, "only the dead worker's calls were made again"

        # The database crashes and comes back, and nobody is restarted.
        with postgres.crashed(), second.http() as http:
            assert http.get("/api/v1/wikis").status_code == 503
        one = await there.say("Wiki 0", fact := "The hedge was trimmed.")
        await there.assert_filed_once("Wiki 0", facts["Wiki 0"] | {one: fact})
    second.stop()
    assert second.process.returncode == 0


async def test_the_roles_can_share_a_home_and_its_sqlite(cluster, tmp_path):
    (api,), (worker,) = cluster.start(apis=1, workers=1, home=tmp_path / "home")
    async with api.mcp() as tools:
        await tools.create_wiki(name="Notes")
        secret = await tools.say("Notes", fact := "The xylophone was tuned.")
        await tools.assert_filed_once("Notes", {secret: fact})
        assert await found(tools, "Notes", "xylophone")
        await eventually(lambda: all(files_holding(folder, "xylophone") for folder in api.home.glob("index*/")))
        assert len(list(api.home.glob("index*/"))) == 2
        await tools.forget_transcript(transcript_id=secret)
    await eventually(lambda: not files_holding(api.home, "xylophone"))
    assert "already running" in Service(api.home).cli("serve", "--port", "0").stderr
    worker.stop()
    assert worker.process.returncode == 0
    assert "Notes" in api.cli("status").stdout


@pytest.mark.parametrize("command", [["worker"], ["serve", "--no-worker"]])
def test_a_role_alone_needs_an_existing_temporal(tmp_path, command):
    result = Service(tmp_path / "home").cli(*command)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "Set WIKIFOLD_TEMPORAL_ADDRESS" in result.stderr


async def test_a_call_that_outlasts_the_drain_is_made_again_and_fails_nothing(cluster, tmp_path, model, gate):
    """The first drain ends because its time is up, and the second at a second signal."""
    with Service(tmp_path / "home", **cluster.environment, WIKIFOLD_DRAIN_SECONDS="0.2") as service:
        async with service.mcp() as tools:
            await tools.create_wiki(name="Notes")
            one = await tools.say("Notes", fact := "The xylophone was tuned.")
        await eventually(lambda: len(model.requests) == 1)
    assert service.process.returncode == 0

    service.environment["WIKIFOLD_DRAIN_SECONDS"] = "600"
    with service:
        await eventually(lambda: len(model.requests) == 2)
        service.process.send_signal(signal.SIGTERM)
        await eventually(lambda: not accepts_connections(service))
        service.process.send_signal(signal.SIGTERM)
        assert service.process.wait(60) == 0

    gate.open.set()
    with service:
        async with service.mcp() as tools:
            await tools.assert_filed_once("Notes", {one: fact})
    assert len(model.requests) == 3


async def test_a_request_in_flight_at_sigterm_is_answered(cluster, tmp_path):
    (api,), _ = cluster.start(apis=1, WIKIFOLD_DRAIN_SECONDS="60")

    def slowly():
        yield b'{"name": '
        http.get("/healthz")  # on another connection, and after ours: so ours has been read
        api.process.send_signal(signal.SIGTERM)
        while accepts_connections(api):
            time.sleep(0.02)
        yield b'"Notes"}'

    with api.http() as http:
        response = http.post("/api/v1/wikis", content=slowly(), headers={"Content-Type": "application/json"})
    assert response.json()["name"] == "Notes"
    assert api.process.wait(60) == 0
