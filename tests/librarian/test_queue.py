"""A backlog: what shares a call, what is planned side by side, and what waits."""

import re
import subprocess
import sys

import pytest

from tests.support.anthropic_stand_in import Say
from tests.support.plans import add, file_each_sentence, read_briefing, supersede
from wikifold.store.tables import Transcript

SUBJECTS = {
    "Sourdough": "Sourdough loaf number {} needs more flour and a longer rise.",
    "Taxes": "Tax return number {} is due at the revenue office in May.",
    "Servers": "Database server number {} is patched and rebooted nightly.",
}


def title_for(sentence):
    return next(title for title, pattern in SUBJECTS.items() if sentence[:3] == pattern[:3])


def claimed(desk, slots=8):
    return [[place.transcript_id for place in job.places] for job in desk.librarian.claim(desk.wiki, slots).jobs]


async def test_related_transcripts_share_a_call_and_unrelated_ones_go_side_by_side(desk, model):
    model.respond = file_each_sentence(title_for)
    ids = {(title, n): await desk.say(pattern.format(n)) for n in range(3) for title, pattern in SUBJECTS.items()}
    assert claimed(desk) == [[ids[title, n] for n in range(3)] for title in SUBJECTS]
    assert len(claimed(desk, slots=2)) == 2

    assert [outcome.finished for outcome in await desk.drain(slots=8)] == [3, 3, 3]
    pages = await desk.pages()
    for (title, n), transcript_id in ids.items():
        assert re.search(rf"number {n} .*Transcript:{transcript_id}#m1\)", pages[title].content)
    costs = [row.receipt["usage"]["cost"] for row in desk.rows(Transcript)]
    assert abs(sum(costs) - (await desk.get_status()).spent_today) < 0.0001


async def test_talks_share_a_lane_by_their_words_and_failing_that_by_their_likely_page(desk, monkeypatch):
    searched = []

    def related_pages(_wiki, text, _limit):
        searched.append(text)
        return [("home" if "Tax" in text or "Sourdough" in text else "other", 0.9)]

    monkeypatch.setattr(desk.services.search, "related_pages", related_pages)
    ids = {(title, n): await desk.say(pattern.format(n)) for n in range(2) for title, pattern in SUBJECTS.items()}
    together = [one for (title, _), one in ids.items() if title != "Servers"]
    assert claimed(desk) == claimed(desk) == [together, [ids["Servers", 0], ids["Servers", 1]]]
    assert len(searched) == len(SUBJECTS)


async def test_live_transcripts_go_ahead_of_a_backlog_which_goes_oldest_first(local_desk):
    newer = await local_desk.say("One.", on="2026-06-01", backlog=True)
    older = await local_desk.say("Two.", on="2025-01-01", backlog=True)
    live = await local_desk.say("Three.")
    for expected in (live, older, newer):
        assert claimed(local_desk) == [[expected]]
        await local_desk.round()


async def test_a_later_transcript_can_supersede_an_earlier_one_in_the_same_call(desk, model):
    await desk.say("The release owner is Ana.", on="2026-01-01", backlog=True)
    await desk.say("The release owner is Tom.", on="2026-02-01", backlog=True)
    model.script = [
        {
            "pages": [{"page": "new1", "title": "Notes"}],
            "add": [add("new1", "The release owner is Ana.")],
            "supersede": [supersede("a1", "The release owner is Tom.", 2)],
        }
    ]
    await desk.drain()
    page = await desk.page()
    assert ("Tom" in page.content, "is Ana" in page.content, "is Ana" in page.timeline[0].event) == (True, False, True)


async def test_one_bad_transcript_in_a_shared_call_costs_only_itself(desk, model):
    honest = model.respond
    model.respond = lambda request: (
        Say("No.") if "number 1 " in str(read_briefing(request.briefing).messages) else honest(request)
    )
    ids = [await desk.say(SUBJECTS["Taxes"].format(n)) for n in range(3)]
    await desk.drain()
    assert [(await desk.get_receipt(transcript_id=one)).status for one in ids] == ["ingested", "failed", "ingested"]


async def test_plans_that_turn_out_to_collide_make_no_twin_page_and_miss_no_conflict(desk, model):
    await desk.say(SUBJECTS["Taxes"].format(1))
    await desk.say(SUBJECTS["Servers"].format(1))
    assert [outcome.result for outcome in await desk.round(slots=8)] == ["filed", "stale"]  # both made "Notes"
    await desk.drain()

    await desk.say(SUBJECTS["Sourdough"].format(2))
    await desk.say("Our cat is called Miso, and she sleeps in the wardrobe.")
    assert [outcome.result for outcome in await desk.round(slots=8)] == ["filed", "stale"]  # both filed there
    await desk.drain()
    assert "Sourdough loaf number 2" in "".join(model.requests[-1].texts)
    assert [page.content.count("Transcript:") for page in (await desk.pages()).values()] == [4]


async def test_a_backlogs_last_transcript_does_not_wait_for_other_pages_to_be_tidied(desk):
    await desk.say(*(f"Server {number} is {'patched and rebooted, ' * 8}nightly." for number in range(16)))
    await desk.round()
    last = await desk.say(SUBJECTS["Sourdough"].format(1), backlog=True)
    assert claimed(desk) == [[], [last]]


_CLAIM_IN_A_NEW_PROCESS = """
import sys
from pathlib import Path
import wikifold.operations.catalogue
from wikifold.base.settings import DEFAULT_CLAUDE, Settings
from wikifold.librarian.librarian import Librarian
from wikifold.services.context import Services

services = Services.open(Settings(home=Path(sys.argv[1]), model=DEFAULT_CLAUDE))
print(Librarian(services).claim("none", 8).wiki_gone, "pydantic_ai" in sys.modules)
services.close()
"""


@pytest.mark.slow
def test_neither_a_start_nor_a_claim_waits_for_the_models_library(tmp_path):
    command = [sys.executable, "-c", _CLAIM_IN_A_NEW_PROCESS, tmp_path / "home"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "True False\n"
