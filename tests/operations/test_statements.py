"""Listing statements by kind, state, owner and date."""

import json
from datetime import date

import pytest

from tests.support import launch
from tests.support.launch import BANNER, BUDGET, CERTIFICATE, FLY, PRESS, QUESTION, RULE
from tests.support.plans import add
from tests.support.undoing import all_facts, undo_filing
from wikifold.base.errors import InvalidInputError

CHORES = """\
- [ ] Book the hall (owner: [[Ana Reis]] and Bo; due: 2999-01-01)
\t- [x] Ask for prices %% not the cheap one %%
\t- A note, not a task
\t\t- [ ] Sign the lease (owner: Tommy; due: 2020-01-01)
- Food
  1. [-] Order
     a cake

> - [X] Quoted chore

[x] marks the spot.

```
- [ ] Only an example
```
"""


async def listed(desk, **filters):
    return (await desk.list_statements(wiki=desk.wiki, **filters)).statements


async def texts(desk, **filters):
    return sorted(statement.text for statement in await listed(desk, **filters))


async def test_only_what_holds_now_is_listed_newest_first(desk, model):
    first = await launch.january(desk, model)
    last = await launch.may(desk, model)
    statements = await listed(desk)
    assert {(found.text, found.kind, found.state) for found in statements} == {
        *((FLY, "decision", None), (RULE, "rule", None), (BUDGET, "fact", None), (PRESS, "fact", None)),
        *((CERTIFICATE, "task", "open"), (BANNER, "task", "done"), (QUESTION, "question", "open")),
    }
    assert [found.as_of.month for found in statements] == [5, 5, 5, 5, 1, 1, 1]
    (task,) = await listed(desk, kind="task", state="open")
    assert (task.owner, task.due, task.overdue) == ("Tom Baker", date(2025, 3, 9), True)
    assert (task.page_title, task.source, task.speaker) == ("Launch", f"Transcript:{first}#m1", "Ana")
    assert await texts(desk, state="open") == [QUESTION, CERTIFICATE]
    assert await texts(desk, since="2025-05-10") == [BANNER, BUDGET, PRESS, FLY]
    assert await texts(desk, since="2025-05-11") == []
    assert await texts(desk, kind="decision", owner="zoe") == [FLY]

    await undo_filing(desk, last)
    assert await texts(desk, kind="task", state="open") == [BANNER, CERTIFICATE]
    await desk.delete_page(page_id=task.page_id)
    assert await texts(desk) == []


async def test_an_owner_is_matched_as_people_type_names(desk, model):
    await launch.january(desk, model)
    await desk.create_page(wiki=desk.wiki, title="Chores", content=CHORES)
    await desk.register_entity(wiki=desk.wiki, name="Tom Baker", aliases=["TB"])
    for typed, expected in {
        **dict.fromkeys(["tom", "TOM BAKER", "@baker", "tb"], (CERTIFICATE,)),
        **dict.fromkeys(["zoe", "Zoë Martin"], (BANNER,)),
        **dict.fromkeys(["ana", "Bo"], ("Book the hall",)),
        **dict.fromkeys(["Tom Jones", "To", "?"], ()),
    }.items():
        assert tuple(await texts(desk, owner=typed)) == expected, typed


async def test_a_tick_keeps_the_speaker_and_a_rewording_does_not(desk, model):
    await launch.january(desk, model)
    page = await desk.edit(await desk.page("Launch"), "[ ] Renew", "[x] Renew")
    page = await desk.edit(page, "Design the launch banner.", "Design two banners.")
    await desk.edit(page, "4000", "4500")
    now = {found.text: (found.state, found.speaker) for found in await listed(desk)}
    assert now[CERTIFICATE] == ("done", "Ana")
    assert now["Design two banners."] == ("open", None)
    assert now["The launch budget is 4500 euros."] == (None, None)
    assert len(now) == 6


async def test_checkboxes_that_a_person_wrote_are_tasks(desk):
    await desk.create_page(wiki=desk.wiki, title="Chores", content=CHORES)
    assert {(found.text, found.state, found.overdue, found.speaker) for found in await listed(desk, kind="task")} == {
        ("Book the hall", "open", False, None),
        ("Ask for prices", "done", False, None),
        ("Sign the lease", "open", True, None),
        ("Order a cake", "dropped", False, None),
        ("Quoted chore", "done", False, None),
    }
    assert await texts(desk, state="done") == ["Ask for prices", "Quoted chore"]


async def test_filed_tasks_that_a_person_nests_are_listed_once(desk, model):
    await launch.january(desk, model)
    page = await desk.edit(await desk.page("Launch"), "- [ ] Design", "  - [ ] Find the password\n- [ ] Design")
    await desk.edit(page, "- [ ] Do we", "- Legal\n  - [ ] Do we")
    assert sorted((found.text, found.speaker) for found in await listed(desk, state="open")) == [
        *((BANNER, "Ana"), (QUESTION, "Ana"), ("Find the password", None), (CERTIFICATE, "Ana")),
    ]
    assert len(await listed(desk)) == 7


async def test_both_sides_are_disputed_until_one_goes(desk, model):
    await launch.january(desk, model)
    other = await launch.dispute_budget(desk, model)
    assert await texts(desk, state="disputed") == [BUDGET, "The launch budget is 5000 euros."]
    assert [found.state for found in await listed(desk, kind="fact")] == ["disputed", "disputed"]
    await desk.forget_transcript(transcript_id=other)
    assert [(found.text, found.state) for found in await listed(desk, kind="fact")] == [(BUDGET, None)]


async def test_relations_are_left_out_and_links_are_spelt_out(desk, model):
    shop = (await desk.create_page(wiki=desk.wiki, title="Shop", content="The shop sells hats.")).page_id
    said = "The launch uses the Shop."

    def plan(_, page):
        fact = add(page, f"The launch uses the Page:{shop}.", quote=said)
        return {
            "add": [fact],
            "relate": [{"page": page, "relation": "uses", "target": shop, "sources": fact["sources"]}],
        }

    await launch.file(desk, model, "2025-01-10", [said], plan)
    assert await texts(desk) == [said]


async def test_cursors_reach_every_statement_once(local_desk):
    desk = local_desk
    await desk.file(*(f"Server {number} has {number + 2} disks in rack {number * 7}." for number in range(130)))
    await desk.create_page(wiki=desk.wiki, title="Chores", content="".join(f"- [ ] Chore {n}\n" for n in range(130)))
    expected = 130 + sum("disks in rack" in fact for fact in await all_facts(desk))
    seen, cursor = [], None
    while True:
        part = await desk.list_statements(wiki=desk.wiki, cursor=cursor)
        seen += [found.text for found in part.statements]
        if not (cursor := part.next_cursor):
            break
    assert len(seen) == len(set(seen)) == expected > 230
    with pytest.raises(InvalidInputError):
        await desk.list_statements(wiki=desk.wiki, cursor="nonsense")


async def test_every_interface_lists_the_same(service):
    async with service.mcp() as tools:
        await tools.create_wiki(name="Listed")
        await tools.create_page(wiki="Listed", title="Chores", content=CHORES)
        over_mcp = await tools.list_statements(wiki="Listed", kind="task", state="open")
    with service.http() as http:
        assert http.get("/api/v1/wikis/Listed/statements?kind=task&state=open").json() == over_mcp
    lines = service.cli("tasks", "--wiki", "Listed").stdout.splitlines()
    assert [line.partition(" (Page:")[0] for line in lines] == [
        *("[ ] Sign the lease", "    Tommy · OVERDUE, was due 2020-01-01 · Chores"),
        *("[ ] Book the hall", "    Ana Reis and Bo · due 2999-01-01 · Chores"),
        *("", "2 open, 1 overdue."),
    ]
    assert len(json.loads(service.cli("tasks", "--wiki", "Listed", "--all", "--json").stdout)["statements"]) == 5
    assert service.cli("tasks", "--owner", "tommy").stdout.count("[ ]") == 1
    assert service.cli("questions", "--wiki", "Listed").stdout == "There are no open questions.\n"
    assert service.cli("decisions", "--wiki", "Listed").stdout == "There are no decisions.\n"
