"""What a cycle does with no model: it merges exact duplicates, links, promotes and archives, and then it is quiet."""

import pytest

from tests.support.invariants import assert_sound
from tests.support.planting import plant
from wikifold.base.errors import ConflictError, InvalidInputError
from wikifold.store.tables import Evidence, Statement

FACT = "Billing runs on PostgreSQL in the Lisbon data centre."


async def contents(desk):
    return {title: (page.status, page.content) for title, page in (await desk.pages()).items()}


@pytest.mark.both_databases
async def test_a_duplicate_is_kept_once_with_both_sources_and_can_be_undone(local_desk):
    desk = local_desk
    billing = await plant(desk, "Billing", FACT, on="2026-11-01")
    hosting = await plant(desk, "Hosting", FACT, "We rent two racks.", on="2026-12-01")
    before = await contents(desk)

    dry = await desk.dream_now(apply=False)
    assert dry.counts["due"]["duplicate_statement"] == 1
    assert await contents(desk) == before

    report = await desk.dream_now()
    assert report.counts["mended"] == {"duplicate_statement": 1}
    pages = await desk.pages()
    assert FACT not in pages["Hosting"].content
    assert f"related Page:{billing.page_id}" in pages["Hosting"].content
    assert billing.transcript_id in pages["Billing"].content and hosting.transcript_id in pages["Billing"].content
    assert_sound(desk)
    change = await desk.get_change(change_id=report.findings[0].change_id)
    assert (change.author, change.author_kind) == ("The Dream Cycle", "dream")

    await desk.undo(change_id=change.change_id)
    assert await contents(desk) == before
    current = [statement.id for statement in desk.rows(Statement, Statement.state == "current")]
    assert len(desk.rows(Evidence, Evidence.statement_id.in_(current))) == 3
    assert_sound(desk)
    again = await desk.dream_now()
    assert "duplicate_statement" not in again.counts.get("mended", {})
    assert FACT in (await desk.page("Hosting")).content


async def test_a_persons_duplicate_waits_for_them(local_desk):
    desk = local_desk
    line = "- Water the ferns on Sunday mornings.\n"
    await desk.create_page(
        wiki=desk.wiki, title="Plants", content=f"Care.\n\n{line}- Turn the pots.\n{line}\n## June\n\n{line}"
    )
    assert (await desk.dream_now()).counts == {"review": {"duplicate_statement": 1}}
    (finding,) = (await desk.list_findings(wiki=desk.wiki)).findings
    accepted = await desk.review_finding(wiki=desk.wiki, finding_id=finding.finding_id, decision="accept")
    assert (await desk.page("Plants")).content == f"Care.\n\n{line}- Turn the pots.\n\n## June\n\n{line}"
    assert "accepted by" in (await desk.get_change(change_id=accepted.change_id)).author
    with pytest.raises(ConflictError, match="has been repaired"):
        await desk.review_finding(wiki=desk.wiki, finding_id=finding.finding_id, decision="dismiss")

    await desk.edit(await desk.page("Plants"), "- Turn the pots.\n", line)
    assert (await desk.dream_now()).listed["review"] == [finding.finding_id]


@pytest.mark.parametrize(
    "difference", [{"shelf": "Films"}, {"tags": ["film"]}, {"type": "meeting"}, {"status": "draft"}]
)
async def test_pages_that_differ_in_more_than_their_words_are_no_copies(local_desk, difference):
    for fields in ({}, difference):
        await local_desk.create_page(wiki=local_desk.wiki, title="Dune", content="To be written up.", **fields)
    assert "duplicate_pages" not in (await local_desk.dream_now()).counts.get("mended", {})


@pytest.mark.both_databases
async def test_a_copy_of_a_page_is_merged_and_its_id_leads_on(local_desk):
    desk = local_desk
    content = "# Soup\n\nIt needs salt.\n\n## Steps\n\n1. Boil water.\n2. Add leeks.\n"
    first, second = [await desk.create_page(wiki=desk.wiki, title="Soup", content=content) for _ in range(2)]
    assert (await desk.dream_now()).counts == {"mended": {"duplicate_pages": 1}}
    merged = await desk.get_page(page_id=second.page_id)
    assert (merged.page_id, merged.content) == (first.page_id, content)
    assert_sound(desk)


@pytest.mark.both_databases
async def test_pages_that_speak_of_each_other_are_linked_once(local_desk):
    desk = local_desk
    await plant(desk, "Release Train", "It leaves on Tuesdays.")
    await plant(desk, "Travel", "Flights are booked by Ana.")
    await plant(desk, "Gate 1", "It is painted red.")
    for title in ("Jordan", "May"):
        await plant(desk, title, "An accountant.")
    decoy = "Travel time is not billed in May at Gate 14, says Michael Jordan."
    billing = await plant(desk, "Billing", "Fixes wait for the release train.", decoy)
    report = await desk.dream_now()
    assert [one.titled(one.says) for one in report.findings if one.state == "mended"] == [
        "“Billing” speaks of “Release Train” without linking it."
    ]
    page = await desk.page("Billing")
    (relation,) = (line for line in page.content.splitlines() if line.startswith("- related"))
    assert f"Transcript:{billing.transcript_id}#m1" in relation
    assert_sound(desk)

    await desk.edit(page, relation, "")
    assert "mended" not in (await desk.dream_now()).counts


async def test_drafts_that_pass_are_promoted_and_spent_pages_archived(local_desk):
    desk = local_desk
    for title, content in (
        ("Good", "All is well."),
        ("Broken", "See [[Nowhere]]."),
        ("Empty", ""),
        ("Open", "TODO: decide."),
    ):
        await desk.create_page(wiki=desk.wiki, title=title, content=content, status="draft")
    spent = await plant(desk, "Old Boiler", "The old boiler burns oil.")
    await desk.update_page(page_id=spent.page_id, base_revision=1, content="## Key Facts\n")
    await desk.dream_now()
    statuses = {title: status for title, (status, _) in (await contents(desk)).items()}
    assert statuses == {"Good": "active", "Broken": "draft", "Empty": "draft", "Open": "draft"}
    assert (await desk.get_page(page_id=spent.page_id)).status == "archived"

    good = await desk.page("Good")
    await desk.update_page(page_id=good.page_id, base_revision=good.revision, status="draft")
    await desk.dream_now()
    assert (await desk.page("Good")).status == "draft"


async def test_a_second_run_is_quiet(local_desk):
    desk = local_desk
    await plant(desk, "Billing", FACT)
    await plant(desk, "Hosting", FACT, "Invoices come from Billing each month.")
    await desk.create_page(wiki=desk.wiki, title="Racks", content="We rent two racks.")
    first = await desk.dream_now()
    assert first.report.startswith("Repaired 1 fault;")
    history = await desk.get_history(wiki=desk.wiki)
    second = await desk.dream_now()
    assert second.report.split("\n\n")[:2] == [
        "No repairs found; 3 pages not checked for contradictions.",
        "Worth a look: orphan 1",
    ]
    assert await desk.get_history(wiki=desk.wiki) == history
    assert (await desk.get_dream_report(wiki=desk.wiki, run_id=first.run_id)).counts == first.counts


async def test_a_dismissal_holds_through_edits_until_it_is_taken_back(local_desk):
    desk = local_desk
    await plant(desk, "Billing", FACT)
    await plant(desk, "Hosting", FACT)
    finding_id = (await desk.dream_now(apply=False)).listed["due"][0]
    await desk.review_finding(wiki=desk.wiki, finding_id=finding_id, decision="dismiss")
    await plant(desk, "Hosting", "We rent two racks.")
    await desk.dream_now()
    assert FACT in (await desk.page("Hosting")).content
    assert (await desk.review_finding(wiki=desk.wiki, finding_id=finding_id, decision="reopen")).state == "review"
    await desk.review_finding(wiki=desk.wiki, finding_id=finding_id, decision="accept")
    assert FACT not in (await desk.page("Hosting")).content


@pytest.mark.both_databases
async def test_a_finding_that_an_edit_has_overtaken_changes_nothing(local_desk):
    desk = local_desk
    await plant(desk, "Billing", FACT)
    await plant(desk, "Hosting", FACT)
    await desk.create_page(wiki=desk.wiki, title="Empty", content="")
    report = await desk.dream_now(apply=False)
    await desk.edit(await desk.page("Billing"), "Lisbon", "Porto")
    before = await contents(desk)
    with pytest.raises(ConflictError, match="has changed since"):
        await desk.review_finding(wiki=desk.wiki, finding_id=report.listed["due"][0], decision="accept")
    assert await contents(desk) == before
    with pytest.raises(InvalidInputError, match="no repair"):
        await desk.review_finding(wiki=desk.wiki, finding_id=report.listed["note"][0], decision="accept")


@pytest.mark.both_databases
async def test_runs_take_turns_and_let_the_librarian_finish(local_desk):
    desk, cycle = local_desk, local_desk.cycle
    await desk.say("The boiler burns gas.")
    assert cycle.begin(desk.wiki, "", "tonight").code == "busy"
    await desk.drain()
    tonight = cycle.begin(desk.wiki, "", "tonight")
    assert (tonight.code, cycle.begin(desk.wiki, "", "tomorrow").code) == ("", "busy")
    cycle.finish(tonight.run_id, "")
    assert cycle.begin(desk.wiki, "", "tomorrow").code == ""
    assert cycle.begin(desk.wiki, "", "tonight").code == "over"


@pytest.mark.both_databases
async def test_a_plan_that_was_made_before_a_repair_is_made_again(desk):
    await plant(desk, "Billing", FACT)
    await plant(desk, "Notes", FACT)
    finding_id = (await desk.lint_wiki(wiki=desk.wiki, kind="duplicate_statement")).findings[0].finding_id
    await desk.say("We rent two racks.")
    (job,) = desk.librarian.claim(desk.wiki, 1).jobs
    await desk.librarian.plan(job)
    await desk.review_finding(wiki=desk.wiki, finding_id=finding_id, decision="accept")
    assert desk.librarian.commit(job).result == "stale"
    await desk.drain()
    assert any("two racks" in page.content for page in (await desk.pages()).values())
    assert_sound(desk)
