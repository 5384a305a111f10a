"""Searching the statements of one kind, or in one state."""

import pytest

from tests.support import launch
from tests.support.launch import BUDGET, HEROKU, RULE


@pytest.fixture
async def wiki(desk, model):
    await launch.january(desk, model)
    return desk


async def snippets(wiki, query, **options):
    return [result.snippet for result in (await wiki.search(wiki=wiki.wiki, query=query, **options)).results]


async def test_the_snippet_is_the_statement_and_its_neighbours_do_not_match_for_it(wiki, mode, settle):
    await settle()
    assert await snippets(wiki, "shop", kind="decision", mode=mode) == [HEROKU]
    assert await snippets(wiki, "shop", kind="rule", mode=mode) == [RULE]
    assert await snippets(wiki, "Fridays", kind="decision", mode=mode) == []
    assert await snippets(wiki, "cookie", kind="task", mode=mode) == []
    assert await snippets(wiki, "shop", kind="decision", state="open", mode=mode) == []
    assert await snippets(wiki, "shop", kind="decision", since="2025-02-01", mode=mode) == []
    assert len(await snippets(wiki, "Launch", kind="task", mode=mode)) == 2
    assert len(await snippets(wiki, "shop", kind="page", mode=mode)) == 1


async def test_meaning_picks_the_statement(wiki):
    await wiki.create_page(wiki=wiki.wiki, title="Chores", content="- [ ] Feed the cat\n- [ ] Repair the car")
    assert await snippets(wiki, "automobile", kind="task") == ["[ ] Repair the car"]


async def test_states_follow_ticks_and_disputes(wiki, model, settle):
    await launch.dispute_budget(wiki, model)
    await wiki.edit(await wiki.page("Launch"), "[ ] Renew", "[x] Renew")
    await wiki.create_page(
        wiki=wiki.wiki, title="Chores", content="- Keys\n  - [ ] Copy the certificate\n  - [x] Lock up"
    )
    await settle()
    assert await snippets(wiki, "certificate", state="open", mode="keyword") == ["[ ] Copy the certificate"]
    (done,) = (await wiki.search(wiki=wiki.wiki, query="certificate", state="done", mode="keyword")).results
    assert (done.state, done.title) == ("done", "Launch")
    assert sorted(await snippets(wiki, "euros", state="disputed")) == [
        f"{BUDGET} (disputed)",
        "The launch budget is 5000 euros. (disputed)",
    ]


async def test_a_match_is_found_behind_many_that_are_only_beside_one(wiki, settle):
    for number in range(45):
        await wiki.create_page(wiki=wiki.wiki, title=f"P{number}", content="- Zebra zebra.\n- [ ] Sweep the floor")
    task = "[ ] Feed the zebra before the keepers of the other animals come in for their long morning shift"
    await wiki.create_page(wiki=wiki.wiki, title="Zoo", content=f"- {task}")
    await settle()
    assert await snippets(wiki, "zebra", kind="task", mode="keyword") == [task]
    assert await snippets(wiki, '"the zebra"', kind="task", mode="keyword") == [task]


async def test_a_dispute_between_two_pages_ends_on_both(wiki, model):
    await launch.dispute_budget(wiki, model)
    page = await wiki.page("Launch")
    line = next(line for line in page.content.splitlines(keepends=True) if "5000" in line)
    other = await wiki.create_page(wiki=wiki.wiki, title="Money", content=line)
    await wiki.edit(page, line, "")
    assert len(await snippets(wiki, "euros", state="disputed")) == 2
    await wiki.edit(other, line, "Nothing.")
    assert await snippets(wiki, "euros", state="disputed") == []
