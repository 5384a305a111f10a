import asyncio
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.environment import clean_environment
from tests.support.plans import file_each_sentence
from tests.support.service import Service, eventually

ROOT = Path(__file__).parents[2]
SUBJECTS = ["Sourdough loaf", "Tax return", "Database server", "Garden hedge"]


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def add_facts(tools, numbers):
    """By transcript id, the fact that each holds."""
    facts = {}
    for number in numbers:
        fact = f"{SUBJECTS[number % 4]} number {number} was checked."
        facts[
            (await tools.add_transcript(wiki="Notes", messages=[{"role": "user", "content": fact}]))["transcript_id"]
        ] = fact
    return facts


async def assert_filed_exactly_once(tools, facts):
    assert (await tools.drained("Notes"))["failed"] == 0
    heads = (await tools.list_pages(wiki="Notes"))["pages"]
    text = "".join([(await tools.get_page(page_id=head["page_id"]))["content"] for head in heads])
    for transcript_id, fact in facts.items():
        receipt = (await tools.get_transcript(transcript_id=transcript_id))["receipt"]
        assert (text.count(fact), text.count(transcript_id), receipt["added"], receipt["confirmed"]) == (1, 1, 1, 0)


async def test_kill_9_in_mid_filing_files_each_transcript_exactly_once(tmp_path, model):
    """tests/cluster/test_nodes.py does so on PostgreSQL."""
    model.respond, model.seconds_per_call = file_each_sentence(lambda fact: fact.partition(" number")[0]), 0.3
    facts = {}
    with Service(tmp_path / "home", **model.environment) as service:
        async with service.mcp() as tools:
            await tools.create_wiki(name="Notes")
        for crash, (whole, delay) in enumerate([(True, 0.1), (False, 0.33)]):  # in a model call, and around a commit
            async with service.mcp() as tools:
                facts |= await add_facts(tools, range(crash * 40, crash * 40 + 40))
                calls = len(model.requests)
                await eventually(lambda calls=calls: asyncio.sleep(0, len(model.requests) > calls), seconds=300)
                await asyncio.sleep(delay)
                assert (await tools.get_wiki(wiki="Notes"))["pending"]
            before = service.processes()
            service.kill(children=whole)
            service.start()
            assert all(map(is_gone, before)), "a Temporal server that was left behind is stopped"
        async with service.mcp() as tools:
            await assert_filed_exactly_once(tools, facts)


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
            await assert_filed_exactly_once(tools, facts)
            (temporal,) = service.processes()[1:]
            temporal.kill()
            shutil.rmtree(service.home / "temporal")
            await assert_filed_exactly_once(tools, facts | await add_facts(tools, range(2, 4)))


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
