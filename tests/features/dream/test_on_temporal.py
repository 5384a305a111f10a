"""Schedules and cycles in a running service, on a real Temporal server."""

import asyncio
import json
import shutil
import threading
from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from temporalio.client import ScheduleIntervalSpec, ScheduleRange, ScheduleSpec, ScheduleUpdate
from temporalio.service import RPCError

from tests.support.histories import record_if_asked
from tests.support.plans import file_each_sentence
from tests.support.planting import auditor
from tests.support.service import Service, ToolFailedError, eventually
from tests.support.traces import files_holding
from wikifold.base.clock import now

ALL_TOOLS = "/mcp?tools=all"
OLD, NEW = "Billing is owned by Mirela.", "Team lead Osvaldo now owns billing."


async def described(service, wiki_id):
    try:
        return await (await service.temporal()).get_schedule_handle(f"dream-of-wiki-{wiki_id}").describe()
    except RPCError:
        return None


async def wiki_with_a_copy(tools, name):
    wiki_id = (await tools.create_wiki(name=name))["wiki_id"]
    for _ in range(2):
        await tools.create_page(wiki=wiki_id, title="Soup", content="It needs more salt.")
    return wiki_id


async def finished_report(tools, wiki_id):
    async def read():
        try:
            return await tools.get_dream_report(wiki=wiki_id)
        except ToolFailedError:
            return {"finished_at": None}

    return await eventually(read, lambda report: report["finished_at"], 180)


async def run_this_minute(service, tools, wiki_id):
    """Sets the time of day, as a person would. Its second has passed, so Temporal is told to take any, once."""
    await eventually(lambda: 1 <= now().second < 45)
    at = now().astimezone(ZoneInfo("Asia/Kathmandu"))
    await tools.schedule_dream(wiki=wiki_id, at=f"{at:%H:%M}", zone="asia/kathmandu")
    sent = await eventually(
        lambda: described(service, wiki_id), lambda found: found.schedule.spec.time_zone_name == "Asia/Kathmandu"
    )
    assert sent.info.next_action_times[0] == at.replace(second=0, microsecond=0) + timedelta(days=1)
    sent.schedule.spec.calendars[0].second = [ScheduleRange(0, 59)]
    sent.schedule.state.limited_actions, sent.schedule.state.remaining_actions = True, 1
    await (await service.temporal()).get_schedule_handle(sent.id).update(lambda _: ScheduleUpdate(sent.schedule))


@pytest.mark.slow
async def test_the_schedule_fires_catches_up_once_comes_back_if_lost_and_ends_with_its_wiki(tmp_path):
    with Service(tmp_path / "home") as service:
        async with service.mcp(ALL_TOOLS) as tools:
            missed, punctual = await wiki_with_a_copy(tools, "Missed"), await wiki_with_a_copy(tools, "Punctual")
            nightly = await eventually(lambda: described(service, punctual), seconds=300)
            default = await tools.get_dream_schedule(wiki=punctual)
            assert default["at"] == "03:00"
            assert nightly.info.next_action_times[0] == datetime.fromisoformat(default["next_run_at"])

        # Four nights in four seconds, under the service's own policy, all while it is off.
        await eventually(lambda: described(service, missed))
        start = now() + timedelta(seconds=3)
        nights = ScheduleSpec(
            intervals=[ScheduleIntervalSpec(timedelta(seconds=1))], start_at=start, end_at=start + timedelta(seconds=4)
        )
        handle = (await service.temporal()).get_schedule_handle(f"dream-of-wiki-{missed}")
        await handle.update(lambda was: ScheduleUpdate(replace(was.description.schedule, spec=nights)))
        await handle.describe()
        service.kill()
        await asyncio.sleep((nights.end_at - now()).total_seconds())

        async with service.start().mcp(ALL_TOOLS) as tools:
            await finished_report(tools, missed)
            await run_this_minute(service, tools, punctual)
            for wiki_id in (missed, punctual):
                report = await finished_report(tools, wiki_id)
                assert (report["asked_by"], report["counts"]) == (None, {"mended": {"duplicate_pages": 1}})
                assert (await described(service, wiki_id)).info.num_actions == 1
            assert (await described(service, missed)).info.num_actions_skipped_overlap >= 3
            assert (await tools.get_dream_schedule(wiki=punctual))["last_run_at"]

        service.stop()
        shutil.rmtree(service.home / "temporal")
        async with service.start().mcp(ALL_TOOLS) as tools:
            again = await eventually(lambda: described(service, punctual))
            assert again.schedule.spec.time_zone_name == "Asia/Kathmandu"
            await tools.schedule_dream(wiki=punctual, enabled=False)
            await eventually(lambda: described(service, punctual), lambda found: found.schedule.state.paused)
            await tools.delete_wiki(wiki=punctual, confirm="Punctual")
            await eventually(lambda: described(service, punctual), lambda found: found is None)
            assert await eventually(lambda: described(service, missed))


@pytest.mark.slow
@pytest.mark.both_databases
async def test_a_cycle_survives_kill_9_and_leaves_no_words_in_temporal(tmp_path, model, storage):
    asked, killed = threading.Event(), threading.Event()

    def answer(shown):
        asked.set()
        killed.wait(60)
        return {"conflicts": shown.conflict(OLD, NEW)}

    model.respond = auditor(answer, file_each_sentence(lambda sentence: sentence.split()[0]))
    with Service(tmp_path / "home", **model.environment, **storage.environment) as service:
        async with service.mcp(ALL_TOOLS) as tools:
            wiki_id, said = await wiki_with_a_copy(tools, "Notes"), {}
            for text, day in ((NEW, "2026-11-01"), (OLD, "2026-04-01"), ("Billing goes out monthly.", "2026-11-02")):
                said[text] = await tools.say(wiki_id, text, occurred_at=day)
            await tools.drained(wiki_id, 300)
            first, second = [await tools.dream(wiki=wiki_id, apply=apply, wait=0) for apply in (True, False)]
            assert await asyncio.to_thread(asked.wait, 60)
            assert (await tools.get_dream_report(wiki=wiki_id, run_id=second["run_id"]))["status"] == "waiting"
        service.kill()
        killed.set()

        async with service.start().mcp(ALL_TOOLS) as tools:
            first, second = [
                await tools.get_dream_report(wiki=wiki_id, run_id=run["run_id"], wait=120) for run in (first, second)
            ]
            assert first["counts"]["mended"] == {"contradiction": 1, "duplicate_pages": 1}
            assert (second["headline"], second["calls"]) == ("Dry run: nothing to repair.", 0)
            changes = (await tools.get_history(wiki=wiki_id))["changes"]
            assert [change["author_kind"] for change in changes].count("dream") == 2

            workflow = (await service.temporal()).get_workflow_handle(f"dream-of-wiki-{wiki_id}-{first['run_id']}")
            await workflow.result()
            history = await workflow.fetch_history()
            record_if_asked(history, "dream")
            await tools.forget_transcript(transcript_id=said[OLD])
            assert (await tools.dream(wiki=wiki_id, apply=True))["status"] == "done"
    assert files_holding(service.home, "Mirela") == []
    assert b"Osvaldo" not in b"".join(event.SerializeToString() for event in history.events)


async def test_the_commands(sqlite_service):
    service = sqlite_service
    async with service.mcp() as tools:
        await wiki_with_a_copy(tools, "Dreaming/CLI")
        await tools.create_page(wiki="Dreaming/CLI", title="Bread", content="Goes with [[Stew]].")

    async def run(*arguments, code=0):
        result = await asyncio.to_thread(service.cli, *arguments, "--wiki", "Dreaming/CLI")
        assert result.returncode == code, result.stderr
        return result.stdout + result.stderr

    assert "broken_link: “Bread” links “stew”" in await run("lint", "--check", code=1)
    assert (await run("dream")).startswith("Dry run: 1 fault to repair; 3 pages not checked for contradictions.")
    assert json.loads(await run("dream", "--apply", "--json"))["counts"]["mended"] == {"duplicate_pages": 1}
    assert "daily at 22:30 Europe/Lisbon" in await run("dream-schedule", "--at", "10:30pm", "--zone", "Europe/Lisbon")
    assert "must be a time zone's name" in await run("dream-schedule", "--zone", "Mars/Olympus", code=1)

    await run("entity", "add", "Sourdough", "--alias", "Levain")
    await run("entity", "add", "Sour dough")
    assert "It may be:" in await run("entity", "resolve", "Sourdogh")
    await run("dream")
    waiting = await run("review")
    assert "duplicate_entities" in waiting and "2. Merge them as" in waiting
    assert "Repaired, as change" in await run("review", "--accept", waiting.split()[0], "--choice", "1")
    assert len(json.loads(await run("entity", "list", "--json"))["entities"]) == 1
