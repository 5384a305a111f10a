"""API nodes and workers apart, as processes. benchmarks/cluster does the same at full scale."""

import asyncio
import signal
import socket
import threading
import time

import pytest

from tests.support.cluster import Cluster
from tests.support.plans import file_each_sentence
from tests.support.service import Service, eventually
from tests.support.traces import files_holding


@pytest.fixture
def cluster(tmp_path, existing_temporal, model):
    with Cluster(tmp_path, **existing_temporal.environment, **model.environment) as running:
        yield running


def until(check, seconds=60):
    return eventually(lambda: asyncio.to_thread(check), seconds=seconds)


async def say(tools, wiki, text):
    return (await tools.add_transcript(wiki=wiki, messages=[{"role": "user", "content": text}]))["transcript_id"]


async def found(tools, wiki, word):
    return {result["ref"] for result in (await tools.search(wiki=wiki, query=word, mode="keyword"))["results"]}


async def assert_filed_once(tools, facts):
    for wiki in {wiki for wiki, _ in facts.values()}:
        assert (await tools.drained(wiki, seconds=120))["failed"] == 0
        heads = (await tools.list_pages(wiki=wiki))["pages"]
        text = "".join([(await tools.get_page(page_id=head["page_id"]))["content"] for head in heads])
        for transcript_id, fact in ((one, fact) for one, (home, fact) in facts.items() if home == wiki):
            receipt = (await tools.get_transcript(transcript_id=transcript_id))["receipt"]
            assert (text.count(fact), text.count(transcript_id), receipt["added"], receipt["confirmed"]) == (1, 1, 1, 0)


class Gate:
    """Keeps the stand-in's answers waiting, so that a signal is sure to fall in mid-call."""

    def __init__(self, model):
        self.open, self.waiting = threading.Event(), []
        self._respond, model.respond = file_each_sentence(), self

    def __call__(self, request):
        self.waiting.append(request)
        self.open.wait(120)
        self.waiting.remove(request)
        return self._respond(request)


async def test_two_api_nodes_and_two_workers_on_postgres(cluster, new_postgres_url, postgres, model):
    url, gate = new_postgres_url(migrated=False), Gate(model)
    cluster.environment |= {"WIKIFOLD_DATABASE_URL": url, "WIKIFOLD_CONCURRENCY": "2", "WIKIFOLD_DRAIN_SECONDS": "60"}
    (first, second), (killed, drained) = cluster.start(apis=2, workers=2)
    for table in ("installation", '"user"', "alembic_version"):
        assert postgres.run(f"SELECT count(*) FROM {table}", url) == [(1,)], "started at once, on an empty database"

    wikis, facts = [f"Wiki {number}" for number in range(4)], {}
    async with first.mcp() as here, second.mcp() as there:
        for number, wiki in enumerate(wikis):
            await here.create_wiki(name=wiki)
            assert not await found(there, wiki, "xylophone")
            one = await say(here, wiki, fact := f"The xylophone in room {number} was tuned.")
            facts[one] = wiki, fact
            assert f"Transcript:{one}" in await found(there, wiki, "xylophone")

    # Every slot is in mid-call. One worker dies, and so does an API node; the other worker is asked to stop.
    await until(lambda: len(gate.waiting) == 4)
    killed.kill()
    first.kill()
    drained.process.send_signal(signal.SIGTERM)
    with drained.http() as http:
        await until(lambda: "draining" in http.get("/readyz").text)
    gate.open.set()
    assert await asyncio.to_thread(drained.process.wait, 60) == 0
    assert postgres.run("SELECT count(*) FROM spending", url) == [(2,)], "the drained worker finished its two calls"

    killed.start()
    async with second.mcp() as there:
        await assert_filed_once(there, facts)
        assert len(model.requests) == 6, "only the dead worker's calls were made again"

        # The database crashes and comes back, and nobody is restarted.
        with postgres.crashed(), second.http() as http:
            assert http.get("/api/v1/wikis").status_code == 503
        one = await say(there, wikis[0], fact := "The hedge was trimmed.")
        facts[one] = wikis[0], fact
        await assert_filed_once(there, facts)
    second.stop()
    assert second.process.returncode == 0


async def test_the_roles_can_share_a_home_and_its_sqlite(cluster, tmp_path):
    (api,), (worker,) = cluster.start(apis=1, workers=1, home=tmp_path / "home")
    async with api.mcp() as tools:
        await tools.create_wiki(name="Notes")
        secret = await say(tools, "Notes", fact := "The xylophone was tuned.")
        await assert_filed_once(tools, {secret: ("Notes", fact)})
        assert await found(tools, "Notes", "xylophone")
        await until(lambda: all(files_holding(folder, "xylophone") for folder in api.home.glob("index*/")))
        assert len(list(api.home.glob("index*/"))) == 2
        await tools.forget_transcript(transcript_id=secret)
    await until(lambda: not files_holding(api.home, "xylophone"))
    assert "already running" in Service(api.home).cli("serve", "--port", "0").stderr
    worker.stop()
    assert worker.process.returncode == 0
    assert "Notes" in api.cli("status").stdout


@pytest.mark.parametrize("command", [["worker"], ["serve", "--no-worker"]])
def test_a_role_alone_needs_an_existing_temporal(tmp_path, command):
    result = Service(tmp_path / "home").cli(*command)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "Set WIKIFOLD_TEMPORAL_ADDRESS" in result.stderr


@pytest.mark.parametrize("how", ["the time is up", "a second signal"])
async def test_a_call_that_outlasts_the_drain_is_made_again_and_fails_nothing(cluster, tmp_path, model, how):
    gate, impatient = Gate(model), how == "a second signal"
    patience = {"WIKIFOLD_DRAIN_SECONDS": "600" if impatient else "0.2"}
    with Service(tmp_path / "home", **cluster.environment, **patience) as service:
        async with service.mcp() as tools:
            await tools.create_wiki(name="Notes")
            one = await say(tools, "Notes", fact := "The xylophone was tuned.")
        await until(lambda: gate.waiting)
        service.process.send_signal(signal.SIGTERM)
        if impatient:
            await until(lambda: not accepts_connections(service))
            service.process.send_signal(signal.SIGTERM)
        assert await asyncio.to_thread(service.process.wait, 60) == 0
        gate.open.set()
        service.stop()
        async with service.start().mcp() as tools:
            await assert_filed_once(tools, {one: ("Notes", fact)})
    assert len(model.requests) == 2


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


def accepts_connections(node):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(node.url.rpartition(":")[2]))) == 0
