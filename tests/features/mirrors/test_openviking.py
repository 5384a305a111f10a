"""The OpenViking mirror. With REAL_OPENVIKING set, the tests that take `viking` run against the real server."""

from datetime import timedelta

import pytest

from tests.features.mirrors.conftest import MirroredDesk
from tests.features.mirrors.openviking_servers import MEMORIES, OpenVikingStandIn
from tests.support.traces import files_holding
from wikifold.base.errors import SetupError
from wikifold.features.mirrors import openviking, runner
from wikifold.store.tables import Change, Message, Transcript

EVENT = f"{MEMORIES}/events/2026/12/30/offsite.md"


async def test_changed_pages_become_resources(to_viking, viking):
    desk, folder = to_viking, f"wikifold-{to_viking.wiki}"
    ana = await desk.write("Ana / 安娜", "Works with [[Ben]].", type="person", tags=["ops"])
    ben, old = await desk.write("Ben"), await desk.write("Old")
    assert await desk.sync() == (3, 0, 0)
    assert viking.resources()[f"{folder}/{ana.page_id}.md"] == (
        "# Ana / 安娜\n\nType: person; Status: active; Tags: ops\n\n"
        "*Mirrored from Wikifold. Edits made here are overwritten.*\n\n"
        f"Works with [Ben](viking://resources/{folder}/{ben.page_id}.md).\n"
    )
    assert await desk.sync() == (0, 0, 0)
    for words in ("On call.", "On leave."):  # the second finds the file locked for its summary
        ben = await desk.change(ben, content=words)
        assert await desk.sync() == (0, 1, 0)
    await desk.delete_page(page_id=old.page_id)
    assert await desk.sync() == (0, 0, 1)
    there = viking.resources()
    assert len(there) == 2 and "On leave." in there[f"{folder}/{ben.page_id}.md"]
    viking.delete(f"viking://resources/{folder}")
    assert await desk.sync() == (2, 0, 0)


async def test_forgotten_words_leave_the_resources_and_their_summaries(to_viking, viking):
    desk = to_viking
    await desk.file("We deploy on Tuesdays.")
    secret = await desk.file("The launch is in Zanzibar.")
    await desk.sync()
    assert "Zanzibar" in str(viking.resources(hidden=True))
    await desk.forget_transcript(transcript_id=secret.transcript_id)
    await desk.sync()
    there = str(viking.resources(hidden=True))
    assert "Tuesdays" in there and "Zanzibar" not in there


@pytest.mark.both_databases
async def test_memories_are_filed_once_and_follow_their_edits(to_viking, viking, monkeypatch):
    monkeypatch.setattr(openviking, "_LISTED_AT_ONCE", 2)
    monkeypatch.setattr(runner, "TURN_SECONDS", 0)
    desk = to_viking
    viking.write(EVENT, "- The offsite is in Porto.\n- Ana books the hotel.")
    for drink in ("tea", "coffee", "juice"):
        viking.write(f"{MEMORIES}/preferences/ana/{drink}.md", f"Ana likes {drink} with breakfast.")
    viking.write(f"{MEMORIES}/soul.md", "Be helpful and kind to all.")
    await desk.sync()
    assert sum(turn.memories for turn in desk.turns) == len(desk.rows(Transcript)) == 4
    await desk.drain()
    assert "The offsite is in Porto." in (await desk.page()).content

    viking.write(EVENT, "- The offsite is in Braga.\n- Ana books the hotel.")
    await desk.sync()
    await desk.drain()
    content = (await desk.page()).content
    assert "Braga" in content and "Porto" not in content and content.count("Ana books the hotel.") == 1
    assert (len(desk.rows(Transcript)), len(desk.rows(Message))) == (4, 6)
    viking.write(EVENT, "- The offsite is in Porto.\n- Ana books the hotel.")
    await desk.sync()
    await desk.drain()
    assert "Porto" in (await desk.page()).content


async def test_nothing_goes_round_in_a_loop(to_viking, viking):
    desk = to_viking
    await desk.file("We deploy on Tuesdays.")
    await desk.sync()
    ((path, copy),) = viking.resources().items()
    # What an agent might remember, having read the copy.
    viking.write(f"{MEMORIES}/entities/notes.md", f"Releases are weekly, says [Notes](viking://resources/{path}).")
    viking.write(f"{MEMORIES}/entities/copy.md", copy)
    viking.write(f"{MEMORIES}/entities/quote.md", next(line for line in copy.split("\n") if "/transcripts/" in line))
    viking.write(EVENT, "- We deploy on Tuesdays.\n- The offsite is in Porto.")
    for _ in range(2):
        await desk.sync()
        await desk.drain()
    said = [message.content for message in desk.rows(Message)]
    assert sorted(said) == ["The offsite is in Porto.", "We deploy on Tuesdays."]
    changes = len(desk.rows(Change))
    assert await desk.sync() == (0, 0, 0)
    assert len(desk.rows(Change)) == changes


@pytest.mark.both_databases
async def test_two_wikis_share_memories_but_do_not_feed_each_other(to_viking, viking):
    desk, other = to_viking, await MirroredDesk(to_viking.services).start("openviking", "Other")
    await desk.file("We deploy on Tuesdays.")
    viking.write(EVENT, "- We deploy on Tuesdays.\n- The offsite is in Porto.")
    for one in (desk, other):
        await one.sync()
        await one.drain()
    assert "Tuesdays" not in (content := (await other.page()).content) and "Porto" in content


async def test_a_forgotten_memory_stays_out_and_secrets_never_come_in(to_viking, viking):
    desk, key = to_viking, "sk-ant-api03-" + "aB3dE6gH9" * 10
    viking.write(f"{MEMORIES}/events/zanzibar.md", f"The launch is in Zanzibar. The key is {key}")
    await desk.sync()
    (transcript,) = desk.rows(Transcript)
    assert key not in desk.rows(Message)[0].content
    await desk.forget_transcript(transcript_id=transcript.id)
    viking.write(f"{MEMORIES}/events/zanzibar.md", "The launch is still in Zanzibar.")
    await desk.sync()
    assert desk.rows(Transcript) == []
    assert files_holding(desk.services.settings.home, "Zanzibar") == []


async def test_memories_can_be_left_out(to_viking, viking):
    viking.write(EVENT, "The offsite is in Porto.")
    await to_viking.set_mirror(wiki="Notes", kind="openviking", memories=False)
    await to_viking.sync()
    assert to_viking.rows(Transcript) == []


async def test_memories_stay_out_of_a_shared_wiki_unless_asked_for(to_viking, viking):
    desk = to_viking
    viking.write(EVENT, "The offsite is in Porto.")
    await desk.remove_mirror(wiki="Notes", kind="openviking")
    await desk.share_wiki(wiki="Notes", user=(await desk.create_user(name="Ben")).name)
    await desk.set_mirror(wiki="Notes", kind="openviking")
    await desk.sync()
    assert desk.rows(Transcript) == []


async def test_a_wrong_key_is_told_at_once(open_services, viking):
    with pytest.raises(SetupError, match=r"401.*WIKIFOLD_OPENVIKING_KEY"):
        await MirroredDesk(open_services(**viking.settings | {"openviking_key": "wrong"})).start("openviking")


async def test_only_changed_memories_are_read_and_a_locked_file_is_waited_for(open_services, monkeypatch):
    monkeypatch.setattr(runner, "_SETTLED", timedelta(seconds=-1))
    with OpenVikingStandIn() as server:
        desk = await MirroredDesk(open_services(openviking_url=server.url, openviking_key=server.KEY)).start(
            "openviking"
        )
        server.files["viking://user/ana/memories/profile.md"] = ("Ana runs the platform team.", "2026-05-01T10:00:00Z")
        server.busy = 1
        await desk.write("Deploys")
        assert [await desk.sync(), await desk.sync()] == [(1, 0, 0), (0, 0, 0)]
        assert server.requests.count(("GET", "/content/read")) == 1
    assert desk.rows(Message)[0].said_at.isoformat() == "2026-05-01T10:00:00+00:00"
    with pytest.raises(SetupError, match="can't be reached"):
        await desk.sync()
