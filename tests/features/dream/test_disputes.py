"""A dispute waits for a person from the moment that it is filed, and for nobody else."""

import pytest

from tests.support.filing import file_plan, new_page, superseding
from tests.support.invariants import assert_sound
from tests.support.plans import supersede
from tests.support.planting import auditor, plant
from tests.support.traces import rows_with
from wikifold.base.errors import ConflictError, InvalidInputError, NotFoundError
from wikifold.operations import dream
from wikifold.web.views.overviews import read_review

OLD, NEW, THIRD = (f"The harbour shop opens at {hour} on weekdays." for hour in ("nine", "ten", "eleven"))


async def dispute(desk):
    """Two accounts from one day. Returns their transcripts' ids."""
    old = await file_plan(desk, desk.wiki, OLD, new_page("Shop", OLD))
    return old, await file_plan(desk, desk.wiki, NEW, superseding(OLD, NEW), name="Ben")


async def waiting(desk):
    """The review queue, once every count of it is seen to agree."""
    listing = await desk.list_findings(wiki=desk.wiki)
    screen, health = read_review(desk.ctx, desk.wiki, "review", None, None), await desk.get_wiki_health(wiki=desk.wiki)
    counts = [screen.frame.to_review, screen.in_state.get("review", 0), health.counts.findings.get("review", 0)]
    assert {*counts, sum(listing.counts.values())} == {len(listing.findings)}
    return listing.findings


async def decide(desk, finding, decision, choice=None):
    return await desk.review_finding(wiki=desk.wiki, finding_id=finding.finding_id, decision=decision, choice=choice)


@pytest.mark.both_databases
@pytest.mark.parametrize(("choice", "kept", "lost"), [(1, NEW, OLD), (2, OLD, NEW)])
async def test_a_person_keeps_either_side_and_can_take_that_back(local_desk, choice, kept, lost):
    desk = local_desk
    await dispute(desk)
    before, (finding,) = await desk.page("Shop"), await waiting(desk)
    assert (finding.kind, finding.found_by) == ("dispute", "filing")
    assert [(item.text, item.speaker) for item in finding.evidence] == [(NEW, "Ben"), (OLD, "Ana")]
    with pytest.raises(InvalidInputError, match="Say which"):
        await decide(desk, finding, "accept")

    settled = await decide(desk, finding, "accept", choice)
    page = await desk.page("Shop")
    assert (kept in page.content, lost in page.content, page.marks, await waiting(desk)) == (True, False, [], [])
    assert any(lost in entry.event for entry in page.timeline)
    with pytest.raises(ConflictError):
        await decide(desk, finding, "accept", 3 - choice)

    await desk.undo(change_id=settled.change_id)
    page = await desk.page("Shop")
    assert (page.content, page.marks, await waiting(desk)) == (before.content, before.marks, [finding])
    await decide(desk, finding, "accept", 3 - choice)
    assert kept not in (await desk.page("Shop")).content
    assert_sound(desk)


@pytest.mark.both_databases
async def test_keeping_both_ends_a_dispute_until_it_is_undone_or_reopened(local_desk):
    desk = local_desk
    await dispute(desk)
    before, (finding,) = await desk.page("Shop"), await waiting(desk)
    dismissed = await decide(desk, finding, "dismiss")
    page = await desk.page("Shop")
    assert (page.content, page.marks, await waiting(desk)) == (before.content, [], [])
    assert await decide(desk, finding, "dismiss") == dismissed

    await desk.undo(change_id=dismissed.change_id)
    assert await waiting(desk) == [finding]
    assert not (await desk.list_findings(wiki=desk.wiki, state="dismissed")).findings
    await decide(desk, finding, "dismiss")
    await decide(desk, finding, "reopen")
    assert ((await desk.page("Shop")).marks, await waiting(desk)) == (before.marks, [finding])
    assert_sound(desk)


async def test_a_third_account_stays_disputed_when_two_are_settled(local_desk, monkeypatch):
    desk = local_desk
    await dispute(desk)
    await file_plan(desk, desk.wiki, THIRD, superseding(OLD, THIRD), name="Cy")
    findings = await waiting(desk)
    with monkeypatch.context() as patch:
        patch.setattr(dream, "_PER_REPLY", 1)
        first = await desk.list_findings(wiki=desk.wiki)
        second = await desk.list_findings(wiki=desk.wiki, cursor=first.next_cursor)
    assert (first.findings + second.findings, second.next_cursor) == (findings, None)

    settled = await decide(desk, next(item for item in findings if item.evidence[0].text == NEW), "accept", 1)
    assert [[item.text for item in finding.evidence] for finding in await waiting(desk)] == [[THIRD, NEW]]
    await desk.undo(change_id=settled.change_id)
    assert await waiting(desk) == findings


async def test_a_persons_words_give_way_only_if_a_person_says_so(local_desk):
    desk = local_desk
    await desk.create_page(wiki=desk.wiki, title="Shop", content=f"- {OLD}\n")
    await file_plan(desk, desk.wiki, NEW, superseding(OLD, NEW), on=None)
    report = await desk.dream_now()
    (finding,) = await waiting(desk)
    assert (report.counts["review"], finding in report.findings) == ({"dispute": 1}, True)
    assert [item.by_hand for item in finding.evidence] == [False, True]
    await decide(desk, finding, "accept", 1)
    assert OLD not in (await desk.page("Shop")).content
    assert_sound(desk)


@pytest.mark.parametrize("keep_both", [False, True])
async def test_the_audit_does_not_raise_the_pair_again(desk, model, keep_both):
    model.respond = auditor(lambda shown: {"conflicts": shown.conflict(OLD, NEW, "replaces")})
    await dispute(desk)
    if keep_both:
        await decide(desk, (await waiting(desk))[0], "dismiss")
    report = await desk.dream_now()
    assert report.calls
    assert [finding.kind for finding in await waiting(desk)] == ["dispute"] * (not keep_both)
    content = (await desk.page("Shop")).content
    assert (OLD in content, NEW in content) == (True, True)


async def test_the_cycle_asks_before_a_newer_statement_elsewhere_takes_one_side_away(desk, model):
    model.respond = auditor(lambda shown: {"conflicts": shown.conflict(OLD, THIRD, "replaces")})
    await dispute(desk)
    await plant(desk, "Harbour", THIRD, on="2026-06-01")
    await desk.dream_now()
    assert sorted(finding.kind for finding in await waiting(desk)) == ["contradiction", "dispute"]
    assert OLD in (await desk.page("Shop")).content


@pytest.mark.parametrize("decision", [None, "accept", "dismiss"])
@pytest.mark.parametrize("side", [0, 1])
async def test_forgetting_either_side_leaves_nothing_of_it(local_desk, side, decision):
    desk = local_desk
    transcripts = await dispute(desk)
    (finding,) = await waiting(desk)
    await desk.dream_now(apply=False)
    if decision:
        await decide(desk, finding, decision, side + 1)
    await desk.forget_transcript(transcript_id=transcripts[side])
    page = await desk.page("Shop")
    assert ((NEW, OLD)[side] in page.content, page.marks, await waiting(desk)) == (True, [], [])
    assert not rows_with(desk.services, ("at nine", "at ten")[side])
    with pytest.raises((ConflictError, NotFoundError)):
        await decide(desk, finding, "reopen")


async def test_deleting_a_side_or_the_page_empties_the_queue(local_desk):
    desk = local_desk
    await dispute(desk)
    page = await desk.page("Shop")
    await desk.delete_page(page_id=page.page_id)
    assert not await waiting(desk)
    page = await desk.restore_page(page_id=page.page_id)
    assert await waiting(desk)
    page = await desk.edit(page, next(line for line in page.content.splitlines() if NEW in line), "")
    assert (page.marks, await waiting(desk)) == ([], [])


@pytest.mark.parametrize(("decision", "choice"), [("dismiss", None), ("accept", 1)])
@pytest.mark.parametrize("settled", [0, 1])
async def test_a_statement_that_is_set_against_two_disputes_both(desk, model, settled, decision, choice):
    old, new = ["Mia is allergic to peanuts.", "Mia plays the cello."], "Tom bought a red bicycle."
    await desk.file(*old, on="2026-03-02")
    model.script = [{"supersede": [supersede("b1", new), supersede("b2", new)]}]
    await desk.file(new, on="2026-04-01")
    findings = await waiting(desk)
    assert sorted([item.text for item in finding.evidence] for finding in findings) == [[new, text] for text in old]
    await decide(desk, findings.pop(settled), decision, choice)
    assert await waiting(desk) == findings
    assert_sound(desk)
