"""Which of two conflicting statements stands, when one has no date or an impossible one."""

import io
from datetime import timedelta
from itertools import permutations

import pytest

from tests.features.vault.support import Vault
from tests.support.invariants import assert_sound
from wikifold.base.clock import now
from wikifold.operations.imports import import_files

FLY, HEROKU, RENDER = (f"The shop is hosted on {host}." for host in ("Fly", "Heroku", "Render"))


async def standing(desk):
    assert_sound(desk)
    (page,) = (await desk.pages()).values()
    return [fact for fact in (FLY, HEROKU, RENDER) if fact in page.content]


async def events(desk):
    return [entry.event for entry in (await desk.page()).timeline]


async def as_backlog(desk, tmp_path):
    await desk.file(HEROKU, backlog=True)


async def as_upload(desk, tmp_path):
    import_files(desk.ctx, desk.wiki, [("hosting.txt", io.BytesIO(HEROKU.encode()))])
    await desk.drain()


async def in_raw(desk, tmp_path):
    Vault(desk, tmp_path / "vault").write({"raw/hosting.txt": HEROKU}).sync()
    await desk.drain()


async def with_a_mistyped_year(desk, tmp_path):
    await desk.file(HEROKU, on="2062-03-01")


@pytest.mark.parametrize("undated_first", [True, False])
@pytest.mark.parametrize("add_undated", [as_backlog, as_upload, in_raw, with_a_mistyped_year])
async def test_a_dated_statement_stands_over_an_undated_one_and_the_page_says_why(
    desk, tmp_path, add_undated, undated_first
):
    if undated_first:
        await add_undated(desk, tmp_path)
    await desk.file(FLY, on="2024-05-01")
    if not undated_first:
        await add_undated(desk, tmp_path)

    assert await standing(desk) == [FLY]
    (event,) = [event for event in await events(desk) if HEROKU in event]
    assert "can't tell which of the two is newer" in event or "may be older or newer" in event


@pytest.mark.parametrize(
    ("front_matter", "stands"),
    [
        *((older, [FLY, HEROKU]) for older in ("", "updated: 2062-01-01", "date: 2023-01-01")),
        ("updated: 2025-01-01", [HEROKU]),
    ],
)
async def test_an_imported_page_dates_from_its_front_matter_only(desk, tmp_path, front_matter, stands):
    note = f"---\n{front_matter}\n---\n{HEROKU}\n" if front_matter else f"{HEROKU}\n"
    Vault(desk, tmp_path / "vault").write({"Notes.md": note}).import_into(desk)
    await desk.file(FLY, on="2024-05-01")
    assert await standing(desk) == stands  # a person's words are only ever disputed


async def test_a_live_message_was_said_just_now(desk):
    await desk.file(HEROKU, backlog=True)
    await desk.file(FLY)
    await desk.file(RENDER, on="2024-05-01")
    assert await standing(desk) == [FLY]
    assert not any("can't tell" in event for event in await events(desk))


async def test_an_undated_repeat_does_not_make_a_statement_newer(desk):
    await desk.file(HEROKU, on="2020-01-01")
    assert (await desk.file(HEROKU, name="Tom", backlog=True)).receipt.confirmed == 1
    assert "[Tom, undated]" in (await desk.page()).content
    await desk.file(FLY, on="2024-05-01")
    assert await standing(desk) == [FLY]


async def test_two_undated_statements_are_disputed(desk):
    await desk.file(HEROKU, backlog=True)
    assert (await desk.file(FLY, backlog=True)).receipt.disputed == 1
    assert await standing(desk) == [FLY, HEROKU]


@pytest.mark.parametrize(
    ("first", "second", "stand"),
    [
        ("2024-05-01", "2024-05-01", [FLY, HEROKU]),
        ("2024-05-01T10:00", "2024-05-01", [FLY, HEROKU]),
        ("2024-05-01", "2024-05-01T10:00", [FLY, HEROKU]),
        ("2024-05-01T10:00", "2024-05-01T11:00", [FLY]),
    ],
)
async def test_two_conversations_of_one_past_day_need_their_times(desk, first, second, stand):
    await desk.file(HEROKU, on=first)
    await desk.file(FLY, on=second)
    assert await standing(desk) == stand


@pytest.mark.parametrize("order", list(permutations(range(3))))
async def test_forgetting_the_newest_brings_back_the_dated_one(desk, order):
    sources = [(HEROKU, {"backlog": True}), (RENDER, {"on": "2021-01-01"}), (FLY, {"on": "2024-05-01"})]
    filed = {sources[n][0]: await desk.file(sources[n][0], **sources[n][1]) for n in order}
    await desk.forget_transcript(transcript_id=filed[FLY].transcript_id)
    assert await standing(desk) == [RENDER]


async def test_undoing_a_dated_repeat_makes_a_statement_undated_again(desk):
    await desk.file(HEROKU, backlog=True)
    await desk.file(HEROKU, name="Tom", on="2025-01-01T20:00-08:00")
    await desk.undo(change_id=(await desk.get_history(wiki=desk.wiki)).changes[0].change_id)
    await desk.file(FLY, on="2024-05-01")
    assert await standing(desk) == [FLY]


async def test_the_sender_is_told_of_a_date_in_the_future(desk):
    messages = [{"role": "user", "content": FLY}]
    accepted = await desk.add_transcript(wiki=desk.wiki, messages=messages, occurred_at="2062-03-01")
    assert "2062-03-01 is in the future" in accepted.receipt.warning
    imported = import_files(desk.ctx, desk.wiki, [("2071-01-02 hosting.txt", io.BytesIO(HEROKU.encode()))])
    assert "2071-01-02 is in the future" in imported.notices[0]


async def test_one_mistyped_message_takes_the_date_of_its_conversation(desk):
    await desk.file({"role": "user", "content": FLY, "at": "2062-03-01T10:00"}, on="2026-03-01")
    assert "[User, 2026-03-01]" in (await desk.page()).content


async def test_a_fast_clock_is_believed_but_does_not_outrank_what_is_said_next(desk):
    ahead = await desk.file(HEROKU, on=(now() + timedelta(hours=9)).isoformat())
    assert ahead.receipt.warning is None
    await desk.file(FLY)
    assert await standing(desk) == [FLY]


async def test_neither_a_model_nor_a_search_takes_an_arrival_for_a_date(desk, model):
    await desk.file(HEROKU, backlog=True)
    assert 'date="unknown"' in model.requests[0].briefing
    found = (await desk.search(wiki=desk.wiki, query="Heroku", mode="keyword")).results
    assert [result.undated for result in found] == [True, True]
    for limit in ({"since": "2020-01-01"}, {"until": "2090-01-01"}):
        assert not (await desk.search(wiki=desk.wiki, query="Heroku", mode="keyword", **limit)).results
    await desk.file(FLY, on="2024-05-01")
    assert f"b1 undated: {HEROKU}" in model.requests[1].briefing
