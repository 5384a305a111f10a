import os
import shutil
import signal
import socket
import subprocess
import sys

import psutil
import pytest

from scripts.check_wheel import ROOT
from tests.support.environment import clean_environment
from tests.support.plans import Gate, file_each_sentence
from tests.support.processes import is_gone
from tests.support.service import Service, eventually

pytestmark = pytest.mark.slow

SUBJECTS = ["Sourdough loaf", "Tax return", "Database server", "Garden hedge"]


async def add_facts(tools, numbers):
    """By transcript id, the fact that each holds."""
    facts = [f"{SUBJECTS[number % 4]} number {number} was checked." for number in numbers]
    return {await tools.say("Notes", fact): fact for fact in facts}


async def test_kill_9_in_mid_filing_files_each_transcript_exactly_once(tmp_path, model):
    """tests/server/cluster/test_nodes.py does so on PostgreSQL."""
    model.respond = gate = Gate(file_each_sentence(lambda fact: fact.partition(" number")[0]))

    def crash(*, children):
        before = service.processes()
        service.kill(children=children)
        service.start()
        assert all(map(is_gone, before)), "a Temporal server that was left behind is stopped"

    with Service(tmp_path / "home", **model.environment) as service:
        async with service.mcp() as tools:
            await tools.create_wiki(name="Notes")
            facts = await add_facts(tools, range(40))
        await eventually(lambda: model.requests, seconds=300)
        crash(children=True)  # in a model call

        gate.open.set()
        model.seconds_per_call = 0.3
        async with service.mcp() as tools:
            facts |= await add_facts(tools, range(40, 80))
            pending = (await tools.get_wiki(wiki="Notes"))["pending"]
            await eventually(lambda: tools.get_wiki(wiki="Notes"), lambda wiki: wiki["pending"] < max(pending, 1))
        crash(children=False)  # among the commits of a round

        async with service.mcp() as tools:
            await tools.assert_filed_once("Notes", facts)


async def test_transcripts_are_accepted_without_temporal_and_filed_once_it_is_there(tmp_path, model):
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))  # ours, and never listening
        away = {"WIKIFOLD_TEMPORAL_ADDRESS": f"127.0.0.1:{nobody.getsockname()[1]}"}
        with Service(tmp_path / "home", **model.environment, **away) as service:
            async with service.mcp() as tools:
                await tools.create_wiki(name="Notes")
                facts = await add_facts(tools, range(2))
                assert (await tools.get_wiki(wiki="Notes"))["pending"] == 2

    # No signal was ever sent, so it is the sweep that finds them.
    with Service(tmp_path / "home", **model.environment) as service:
        async with service.mcp() as tools:
            await tools.assert_filed_once("Notes", facts)
            (temporal,) = service.processes()[1:]
            temporal.kill()
            shutil.rmtree(service.home / "temporal")
            await tools.assert_filed_once("Notes", facts | await add_facts(tools, range(2, 4)))


def test_a_second_service_on_one_home_or_port_is_refused(service, tmp_path):
    assert "already running" in service.cli("serve", "--port", "0").stderr
    result = Service(tmp_path / "other").cli("serve", "--port", service.url.rpartition(":")[2])
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "Choose another with --host or --port" in result.stderr


@pytest.mark.skipif(os.name != "posix", reason="Ctrl-C goes to a process group")
def test_the_demo_files_the_examples_and_ctrl_c_stops_everything(tmp_path):
    home = tmp_path / "home"
    with subprocess.Popen(
        [sys.executable, ROOT / "scripts/demo.py"],
        env=clean_environment(WIKIFOLD_HOME=str(home)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as demo:
        try:
            printed = ""
            while "Librarian:" not in printed and (line := demo.stdout.readline()):
                printed += line
            started = psutil.Process(demo.pid).children(recursive=True)
            status = Service(home).cli("status").stdout
        finally:
            os.killpg(demo.pid, signal.SIGINT)
        rest = demo.communicate(timeout=30)[0]
    assert all(words in printed for words in ("8 new. All filed.", "/sign-in?code=", "/mcp", "Temporal UI: http"))
    assert "Demo: 3 pages, 0 pending, 0 failed" in status
    assert len(started) == 2
    assert all(map(is_gone, started))
    assert (demo.returncode, rest) == (0, "")
