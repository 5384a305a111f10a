import asyncio

import pytest

from tests.support.invariants import assert_sound
from wikifold.base.errors import ConflictError, InvalidInputError
from wikifold.store.tables import Change, Statement


async def test_any_markdown_comes_back_unchanged(desk):
    content = "Text\r\n\r\n---\r\n\r\n## History\r\n\r\n- **2020** | not a timeline  \r\n\r\n\r\n"
    created = await desk.create_page(wiki="notes", title="🙂 Notes", content=content)
    page = await desk.get_page(page_id=f"Page:{created.page_id}")
    assert (page.title, page.content, page.revision, page.timeline) == ("🙂 Notes", content, 1, [])


async def test_of_writers_who_start_from_one_revision_only_one_lands(desk):
    page = await desk.create_page(wiki="Notes", title="T", content="old")
    writes = (desk.update_page(page_id=page.page_id, base_revision=1, content=f"new {n}") for n in range(12))
    results = await asyncio.gather(*writes, return_exceptions=True)
    (winner,) = [result for result in results if not isinstance(result, ConflictError)]
    assert (await desk.get_page(page_id=page.page_id)).content == winner.content
    assert winner.revision == 2


async def test_change_numbers_have_no_gaps_though_writes_race_and_fail(desk):
    page = await desk.create_page(wiki="Notes", title="T", content="")
    stale = [desk.update_page(page_id=page.page_id, base_revision=9, content="x") for _ in range(10)]
    await asyncio.gather(*stale, *(desk.say(f"Fact {n}.") for n in range(20)), return_exceptions=True)
    assert sorted(change.number for change in desk.rows(Change)) == list(range(1, 23))


async def test_an_update_must_change_something_and_may_empty_a_page(desk):
    page = await desk.create_page(wiki="Notes", title="T", content="old")
    with pytest.raises(InvalidInputError, match="Nothing to change"):
        await desk.update_page(page_id=page.page_id, base_revision=1)
    assert (await desk.update_page(page_id=page.page_id, base_revision=1, content="old")).revision == 1
    assert (await desk.update_page(page_id=page.page_id, base_revision=1, content="")).content == ""


async def test_a_long_list_comes_in_parts_and_is_filtered(desk, monkeypatch):
    monkeypatch.setattr("wikifold.operations.pages._PAGES_PER_REPLY", 5)
    for number in range(7):
        await desk.create_page(wiki="Notes", title=f"P{number:03}", content="", type="tool" if number < 3 else "idea")
    first = await desk.list_pages(wiki="Notes")
    second = await desk.list_pages(wiki="Notes", cursor=first.next_cursor)
    assert [page.title for page in first.pages + second.pages] == [f"P{number:03}" for number in range(7)]
    assert second.next_cursor is None
    assert len((await desk.list_pages(wiki="Notes", type="tool")).pages) == 3
    with pytest.raises(InvalidInputError, match="cursor"):
        await desk.list_pages(wiki="Notes", cursor="nonsense")


async def test_a_very_long_page_comes_in_parts_and_a_part_cannot_replace_the_whole(desk):
    content = "A line of text.\n\n" * 10_000
    part = await desk.create_page(wiki="Notes", title="Long", content=content)
    with pytest.raises(InvalidInputError, match="only the first part"):
        await desk.update_page(page_id=part.page_id, base_revision=1, content=part.content.replace("A", "The", 1))
    parts = [part.content]
    while part.next_cursor:
        part = await desk.get_page(page_id=part.page_id, cursor=part.next_cursor)
        parts.append(part.content)
    assert len(parts) > 1
    assert "".join(parts) == content


async def test_statements_are_matched_again_by_hash_then_by_citation(desk):
    await desk.file("The gate is green. The door is red. The roof is flat.")
    page = await desk.page()
    gate, door, _ = [line for line in page.content.splitlines() if line.startswith("- ")]
    content = f"{door.replace('is red', 'is dark red')}\n\n## Elsewhere\n\n{gate}\n"
    assert (await desk.update_page(page_id=page.page_id, base_revision=1, content=content)).content == content
    assert {(row.text, row.state, row.by_hand) for row in desk.rows(Statement)} == {
        ("The gate is green.", "current", False),
        ("The door is red.", "current", True),
        ("The roof is flat.", "removed", False),
    }


@pytest.mark.parametrize("home", ["an old page", "a new page"])
@pytest.mark.parametrize("wording", ["is green", "is a dark green"])
async def test_a_statement_cut_from_one_page_and_pasted_on_another_keeps_its_evidence(desk, wording, home):
    await desk.file("The gate is green. The door is red.")
    page = await desk.edit(await desk.page(), "is green", wording)
    gate = next(line for line in page.content.splitlines() if "gate" in line)
    await desk.edit(page, gate + "\n", "")
    other = await desk.create_page(wiki="Notes", title="Gates", content=gate if home == "a new page" else "")
    await desk.update_page(page_id=other.page_id, base_revision=1, content=gate)
    (statement,) = (await desk.explain_statement(page_id=other.page_id, words="gate")).statements
    assert (statement.text, statement.quotes[0].quote) == (f"The gate {wording}.", "The gate is green.")
    assert_sound(desk)

    await desk.undo(change_id=(await desk.get_history(wiki="Notes")).changes[0].change_id)
    assert [one.state for one in desk.rows(Statement, Statement.text == "The gate is green.")] == ["removed"]
    assert_sound(desk)


async def test_so_does_one_that_is_pasted_first_and_cut_afterwards(desk):
    await desk.file("The gate is green. The door is red.")
    page = await desk.page()
    gate = next(line for line in page.content.splitlines() if "gate" in line)
    other = await desk.create_page(wiki="Notes", title="Gates", content=gate)
    await desk.edit(page, gate + "\n", "")
    assert (await desk.explain_statement(page_id=other.page_id, words="gate")).statements[0].quotes


async def test_a_page_about_one_thing_registers_it_and_undo_takes_both_back(desk):
    await desk.create_page(wiki="Notes", title="Hiring", content="A concept is no entity.")
    page = await desk.create_page(wiki="Notes", title="Ada Park", content="Runs search.", type="person")
    (created, *_) = (await desk.get_history(wiki="Notes")).changes
    await desk.create_page(wiki="Notes", title="ada park", content="A playground.", type="entity")
    (entity,) = (await desk.list_entities(wiki="Notes")).entities
    assert (entity.name, entity.type, entity.page_id, page.revision) == ("Ada Park", "person", page.page_id, 1)
    await desk.undo(change_id=created.change_id)
    assert (await desk.resolve_entity(wiki="Notes", name="Ada Park")).match == "none"


async def test_a_title_leads_to_the_page_in_use_and_not_to_an_archived_namesake(desk):
    old = await desk.create_page(wiki="Notes", title="Billing", content="As it was.", status="archived")
    await desk.create_page(wiki="Notes", title="Index", content="[[Billing]]")
    assert [edge.target for edge in (await desk.get_graph(wiki="Notes")).edges] == [old.page_id]
    new = await desk.create_page(wiki="Notes", title="Billing", content="As it is.")
    assert [edge.target for edge in (await desk.get_graph(wiki="Notes")).edges] == [new.page_id]
