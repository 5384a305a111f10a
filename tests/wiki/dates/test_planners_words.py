"""A planner's words reach the page as they are, with their dates beside them."""

import pytest

from tests.support.plans import add, read_briefing, supersede
from wikifold.markdown.document import Document
from wikifold.web.views.article import ArticleQuery, read_article

MOVED = "Priya moved the billing database yesterday."


@pytest.mark.parametrize(
    "text",
    [
        "Have each interviewee walk through last week's calendar.",
        "The slogan is “Do it today, not tomorrow”.",
        "Der Bericht zeigt immer die Zahlen von gestern.",
        MOVED,
    ],
)
async def test_a_statement_is_filed_word_for_word(desk, text):
    await desk.file(text, on="2026-08-03")
    (fact,) = Document((await desk.page()).content).facts()
    assert fact.block.text == text
    assert fact.block.citations[0].speaker == "Ana"
    assert fact.block.citations[0].date_note.startswith("said 2026-08-03; from that day, “")


async def test_readers_and_searches_can_tell_when_yesterday_was(desk):
    await desk.file(MOVED, on="2026-08-01")
    await desk.file(MOVED, on="2026-09-10")
    page = await desk.page()
    (why,) = (await desk.explain_statement(page_id=page.page_id, words="billing")).statements
    assert [quote.relative_dates for quote in why.quotes] == [
        ["“yesterday” is 2026-09-09"],
        ["“yesterday” is 2026-07-31"],
    ]
    html = read_article(desk.ctx, page.page_id, ArticleQuery()).html
    assert ">(said 2026-08-01; from that day, “yesterday” is 2026-07-31)<" in html
    for query in ("2026-07-31", "what happened on 31 July 2026"):
        assert (await desk.search(wiki=desk.wiki, query=query, kind="page", mode="keyword")).results


async def test_an_undated_source_gives_no_date_for_its_yesterday(desk):
    await desk.file(MOVED, backlog=True)
    assert f"{MOVED} [Ana, undated](" in (await desk.page()).content


async def test_a_replacement_may_not_carry_over_a_yesterday_of_another_day(desk, model):
    await desk.file(MOVED, on="2026-08-01")
    said = "It was Tom who moved it."
    model.script = [
        lambda request, text=text: {
            "supersede": [supersede(read_briefing(request.briefing).handle("billing"), text, quote=said)]
        }
        for text in ("Tom moved the billing database yesterday.", "Tom moved the billing database on 2026-07-31.")
    ]
    await desk.file(said, on="2026-08-20")
    assert "“yesterday” is 2026-07-31" in model.requests[1].briefing
    assert "Tom moved the billing database on 2026-07-31." in (await desk.page()).content


async def test_a_paragraph_may_not_run_two_yesterdays_together(desk, model):
    await desk.file(MOVED, on="2026-08-01")
    said, both = "Tom rotated the signing keys yesterday.", "Priya moved the database and Tom the keys yesterday."
    plan = {
        "add": [add((await desk.page()).page_id, said)],
        "consolidate": [{"statements": ["b1", "a1"], "text": both}],
    }
    model.respond = lambda request: plan
    transcript = await desk.file(f"{said} That is about the billing database.", on="2026-08-20")
    assert "another day in each statement" in transcript.receipt.left_out[0].reason


async def test_signs_and_hashes_that_belong_to_the_words_stay(desk, model):
    said = "Keep the freezer at - 18 degrees, as agreed in #general."
    model.respond = lambda request: {
        "pages": [{"page": "new1", "title": "#general Rules", "tags": ["#food"]}],
        "add": [add("new1", "- 18 degrees is the freezer's setting.", quote=said, heading="## #1 rule")],
    }
    await desk.file(said)
    page = await desk.page("#general Rules")
    assert "### #1 rule\n\n- \\- 18 degrees" in page.content
    assert page.tags == ["food"]


async def test_a_citation_does_not_give_its_own_day_twice(desk):
    await desk.file("The billing database went live today.", on="2026-08-03")
    assert "went live today. [Ana, 2026-08-03](" in (await desk.page()).content
