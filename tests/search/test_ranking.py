"""What comes first when several things match."""

from datetime import timedelta

import pytest

from tests.support.plans import read_briefing, supersede
from wikifold.base.clock import now
from wikifold.search.service import key_queries
from wikifold.store.changes import lock_wiki, open_change
from wikifold.store.tables import Page
from wikifold.wiki.pages.editor import PageEditor


async def test_a_title_outranks_a_heading_which_outranks_the_text(wiki, mode):
    await wiki.write("Storage", "We keep disks in the cellar, and backups are made by Ana.")
    await wiki.write("Servers", "## Backups\n\nThey are made by Ana every night.")
    await wiki.write("Backups at night", "They are made by Ana every night.")
    titles = await wiki.titles("backups", mode=mode)
    assert titles[-1] == "Storage"
    assert mode == "hybrid" or titles == ["Backups at night", "Servers", "Storage"]


async def test_the_summary_outranks_other_text(wiki):
    await wiki.write("One", "## Key Facts\n\nInvoices go out monthly.")
    await wiki.write("Two", "## Executive Summary\n\nInvoices go out monthly.")
    assert await wiki.titles("invoices", mode="keyword") == ["Two", "One"]


async def test_a_former_title_and_an_alias_lead_to_the_page(wiki, settle, mode):
    page = await wiki.write("Project Heron", "The new billing system.")
    await wiki.write("Birds", "A heron, another heron, and a project about the heron. K8s is no bird, and nor is k8s.")
    await wiki.update_page(page_id=page.page_id, base_revision=1, title="Billing")
    with wiki.services.database.writing() as session:
        change = open_change(session, lock_wiki(session, wiki.wiki), wiki.ctx.author, "Named")
        editor = PageEditor(session, session.get(Page, page.page_id), change)
        editor.add_alias("k8s")
        editor.save()
    await settle()
    for name in ("project heron", "K8s"):
        assert await wiki.titles(name, mode=mode) == ["Billing", "Birds"]


@pytest.mark.parametrize("favourite", [0, 1])
async def test_links_decide_between_equal_pages(wiki, favourite, mode):
    twins = [await wiki.write("Runbook", "Restart the queue.") for _ in range(2)]
    await wiki.write("Index", f"See Page:{twins[favourite].page_id}.")
    assert (await wiki.results("restart the queue", mode=mode))[0].ref == f"Page:{twins[favourite].page_id}"


async def test_a_date_in_the_query_picks_the_conversation(wiki, settle, mode):
    days = {"March": "2023-03-14", "June": "2023-06-02", "Recent": str(now().date() - timedelta(days=1))}
    for title, day in days.items():
        await wiki.say(f"We went camping by lake number {len(title)}.", on=f"{day}T12:00:00Z", title=title)
    await settle()
    asked = {"on 14 March 2023": "March", "in June 2023": "June", "on May 30th, 2023": "June", "yesterday": "Recent"}
    assert {when: (await wiki.titles(f"Where did we camp {when}?", mode=mode))[0] for when in asked} == asked


async def test_a_date_alone_finds_that_days_conversation(wiki):
    await wiki.say("The boiler is leaking.", on="2023-03-14T12:00:00Z", title="Boiler")
    await wiki.say("The roof is fine.", on="2023-08-01T12:00:00Z", title="Roof")
    assert await wiki.titles("what happened on 2023-03-14?") == ["Boiler"]


async def test_a_named_speakers_own_words_come_first(wiki):
    for painter, other in (("Ana", "Ben"), ("Ben", "Ana")):
        messages = [(painter, "I painted a sunset over the harbour."), (other, "That sounds lovely.")]
        await wiki.say(*({"role": "user", "name": name, "content": text} for name, text in messages))
    for name in ("Ana", "Ben"):
        assert (await wiki.results(f"What did {name} paint?"))[0].speaker == name


async def test_a_long_transcript_leaves_room_for_other_results(wiki, settle, mode):
    await wiki.say(*(f"Budget item {number}: the budget is the budget. " * 10 for number in range(120)), title="Long")
    await wiki.write("Money", "There is a budget, among many other things that we have to think about.")
    await settle()
    assert sorted(await wiki.titles("budget", mode=mode)) == ["Long", "Money"]


async def test_a_current_statement_outranks_the_words_that_it_replaced(desk, model, mode, unverified_filing):
    old = await desk.file("We host the shop on Heroku.", on="2023-04-01T10:00:00Z")
    new = "Everything runs at Fly now."
    model.script = [lambda request: {"supersede": [supersede(read_briefing(request.briefing).handle("Heroku"), new)]}]
    await desk.file(new, on="2023-11-01T10:00:00Z")
    page = await desk.page()

    for query in ("Heroku", "where do we host the shop?"):
        first, second, *_ = (await desk.search(wiki=desk.wiki, query=query, mode=mode)).results
        assert (first.ref, first.snippet, first.date) == (f"Page:{page.page_id}", new, "2023-11-01")
        assert (second.ref, second.superseded_by) == (f"Transcript:{old.transcript_id}", first.ref)
    (only,) = (await desk.search(wiki=desk.wiki, query="Heroku", mode="keyword", kind="transcript")).results
    assert only.superseded_by == f"Page:{page.page_id}"


async def test_the_librarian_finds_a_page_by_meaning_as_soon_as_it_is_written(wiki):
    deploying = await wiki.write("Deploying and smoke tests", "We ship to production, then smoke tests run.")
    bread = await wiki.write("Sourdough", "Feed the starter twice a day.")
    await wiki.write("Old releases", "Rolling back a bad release.")
    archived = (await wiki.pages())["Old releases"]
    await wiki.update_page(page_id=archived.page_id, base_revision=1, status="archived")
    talk = "How do we roll back a bad release? Run the previous build again, and tell the customers. "
    await wiki.say(talk)

    for text in (talk, talk * 330):
        (best, high), (other, low) = wiki.services.search.related_pages(wiki.wiki, text, 5)
        assert (best, other) == (deploying.page_id, bread.page_id)
        assert 1 >= high > low >= 0
    assert wiki.services.search.related_pages(wiki.wiki, "and so it was " * 50, 5) == []


def test_words_that_a_large_wiki_lacks_leave_room_for_the_subject_of_a_talk():
    asides = [f"rambling{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
    talk = " ".join(asides * 2 + ["greenhouse"] * 5)
    (query,) = key_queries(talk, lambda term: 9.0 if term.startswith("rambl") else 4.5)
    assert "greenhouse" in query.text
