"""An existing Temporal server: its namespace, TLS and API key; and waking librarians on it."""

import asyncio
from dataclasses import replace

import pytest
from temporalio.service import RPCError, RPCStatusCode

from tests.support.cluster import NAMESPACE
from tests.support.gateway import API_KEY, SERVER_NAME, Gateway
from tests.support.service import Service, eventually
from wikifold.base.errors import SetupError
from wikifold.base.settings import Settings
from wikifold.plans.jobs import librarian_id
from wikifold.server import waker
from wikifold.server.temporal_client import connect


@pytest.fixture(scope="module")
def gateway(existing_temporal, tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    with Gateway(existing_temporal.address, folder) as running:
        running.folder = folder
        yield running


def environment(gateway, **changes):
    values = {"ADDRESS": "{mutual}", "NAMESPACE": NAMESPACE, "API_KEY": API_KEY, "TLS_SERVER_NAME": SERVER_NAME}
    values |= {"TLS_CA": "{folder}/ca.pem", "TLS_CERT": "{folder}/client.pem", "TLS_KEY": "{folder}/client.key"}
    places = {"mutual": gateway.mutual_address, "plain": gateway.address, "folder": gateway.folder}
    return {f"WIKIFOLD_TEMPORAL_{name}": value.format(**places) for name, value in (values | changes).items()}


async def test_a_transcript_is_filed_through_mutual_tls_with_a_key_in_a_namespace(gateway, existing_temporal, tmp_path):
    with Service(tmp_path / "home", **environment(gateway)) as service:
        async with service.mcp() as tools:
            wiki_id = (await tools.create_wiki(name="Notes"))["wiki_id"]
            await tools.say("Notes", "We deploy on Tuesdays.")
            assert (await tools.drained("Notes"))["failed"] == 0
    assert API_KEY not in service.log.read_text()
    direct = await connect(Settings.from_environment(existing_temporal.environment))
    assert (await direct.get_workflow_handle(librarian_id(wiki_id)).describe()).workflow_type == "Librarian"


async def test_a_key_needs_no_client_certificate(gateway):
    chosen = environment(gateway, ADDRESS="{plain}", TLS_CERT="", TLS_KEY="")
    assert (await connect(Settings.from_environment(chosen))).namespace == NAMESPACE


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"API_KEY": "another"}, "refuses access"),
        ({"API_KEY": ""}, "refuses access"),
        ({"NAMESPACE": "elsewhere"}, "no namespace 'elsewhere'"),
        ({"TLS_CA": ""}, "not trusted"),
        ({"TLS_SERVER_NAME": "other.test"}, "not trusted"),
        ({"TLS_CERT": "", "TLS_KEY": ""}, "TLS"),
        ({"TLS": "off"}, "TLS"),
        ({"TLS_KEY": ""}, "Set both"),
        ({"TLS_CA": "{folder}/none.pem"}, "can't be read"),
        ({"TLS_CA": __file__}, "not a PEM file"),
    ],
)
async def test_a_wrong_setting_is_named(gateway, changes, cause):
    with pytest.raises(SetupError, match=cause):
        await connect(Settings.from_environment(environment(gateway, **changes)))


async def test_a_key_is_not_sent_in_clear_unless_that_is_asked_for(existing_temporal):
    with_key = existing_temporal.environment | {"WIKIFOLD_TEMPORAL_API_KEY": API_KEY}
    with pytest.raises(SetupError, match="TLS"):
        await connect(Settings.from_environment(with_key))
    await connect(Settings.from_environment(with_key | {"WIKIFOLD_TEMPORAL_TLS": "off"}))


def test_a_worker_that_is_refused_says_why_and_ends(gateway, tmp_path):
    result = Service(tmp_path / "home", **environment(gateway, API_KEY="another")).cli("worker")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "Check WIKIFOLD_TEMPORAL_API_KEY" in result.stderr


class Signals:
    """Stands where the client would, and fails at first."""

    def __init__(self, failures=0):
        self.failures, self.sent = failures, []

    async def start_workflow(self, _, state, **__):
        if self.failures:
            self.failures -= 1
            raise RPCError("away", RPCStatusCode.UNAVAILABLE, b"")
        self.sent.append(state.wiki_id)


async def test_a_node_that_does_not_sweep_sends_a_failed_signal_again(desk, monkeypatch):
    monkeypatch.setattr(waker, "_RETRY_SECONDS", 0)
    signals, waking = Signals(failures=3), waker.Waker(asyncio.get_running_loop())
    running = asyncio.create_task(waking.run(signals, desk.services.task_queue))
    waking.wake(desk.wiki)
    await eventually(lambda: signals.sent)
    running.cancel()
    assert signals.sent == [desk.wiki]


@pytest.mark.both_databases
async def test_the_sweep_takes_waiting_wikis_in_turns_and_leaves_the_others_alone(desk, monkeypatch):
    monkeypatch.setattr(waker, "_SWEEP_SECONDS", 0.01)
    monkeypatch.setattr(waker, "_WIKIS_PER_SWEEP", 2)
    waiting = set()
    for name in ("A", "B", "C", "D", "E", "Paused"):
        await (await desk.open(name)).say("The hedge was trimmed.")
        waiting.add(desk.wiki)
    await desk.pause_filing(wiki=desk.wiki)
    woken = []
    running = asyncio.create_task(waker.sweep(replace(desk.services, wake=woken.append)))
    await eventually(lambda: len(woken) >= 10)
    running.cancel()
    assert set(woken[:5]) == set(woken[5:10]) == waiting - {desk.wiki}
