"""Statements that an earlier version filed unchecked, as lint and `wikifold check` find them."""

import pytest

from tests.support.invariants import assert_sound
from tests.support.plans import add
from tests.support.planting import plant
from wikifold.features.health.integrity import check_integrity
from wikifold.store.tables import Statement
from wikifold.wiki import grounds

SAID, SLIP, TRUE = "Mia takes 5 mg of cetirizine.", "Mia takes 50 mg of cetirizine.", "Mia is allergic to peanuts."


@pytest.fixture
async def slipped(desk):
    return await plant(
        desk,
        "Notes",
        TRUE,
        SAID,
        on="2026-03-01",
        edits=lambda page: {"add": [add(page, TRUE), add(page, SLIP, 2, "takes 5 mg")]},
    )


async def findings(desk, kind="unverified_statement"):
    return (await desk.lint_wiki(wiki=desk.wiki, kind=kind)).findings


@pytest.mark.both_databases
async def test_check_reports_a_stored_slip_apart_from_damage(desk, slipped):
    report = check_integrity(desk.services.database)
    assert report.breaches == []
    assert [found.statement_id for found in report.unverified] == [desk.rows(Statement, Statement.text == SLIP)[0].id]


async def test_a_stored_slip_waits_for_review_and_gives_way_to_its_sources_sentence(desk, model, slipped):
    model.respond = lambda request: {}
    await desk.dream_now()
    (finding,) = (await desk.list_findings(wiki=desk.wiki, state="review")).findings
    assert (finding.kind, finding.evidence[0].text) == ("unverified_statement", SLIP)

    await desk.review_finding(wiki=desk.wiki, finding_id=finding.finding_id, decision="accept")
    page = await desk.page()
    assert f"- Ana: “{SAID}” [Ana, 2026-03-01](Transcript:{slipped.transcript_id}#m2)" in page.content
    assert SLIP not in page.content
    assert any(SLIP in entry.event for entry in page.timeline)
    assert (await findings(desk), check_integrity(desk.services.database).unverified) == ([], [])
    assert_sound(desk)

    await desk.forget_transcript(transcript_id=slipped.transcript_id)
    assert desk.rows(Statement) == []


async def test_a_persons_own_words_are_not_verified(desk, slipped):
    await desk.edit(await desk.page(), "50 mg", "70 mg")
    assert (await findings(desk), check_integrity(desk.services.database).unverified) == ([], [])


async def test_lint_verifies_again_only_what_is_new_or_failed(desk, slipped, monkeypatch):
    assert len(await findings(desk)) == 1
    verified, find_faults = [], grounds.find_faults
    monkeypatch.setattr(grounds, "find_faults", lambda text, *rest: verified.append(text) or find_faults(text, *rest))
    assert len(await findings(desk)) == 1
    assert verified == [SLIP]
