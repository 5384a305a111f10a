"""Each edit of a plan, from the model's answer to the page."""

import pytest

from tests.support.plans import add, read_briefing, source, supersede
from wikifold.operations.rendering import to_html
from wikifold.store.tables import Derivation, Entity, Evidence, Statement

GATE, DOOR, ROOF = "The gate is green.", "The door is red.", "The roof is 4 metres high."


def plan(model, make):
    """Has the model answer once with what `make` builds from its briefing."""
    model.script.append(lambda request: {"left_out": "Nothing."} | make(read_briefing(request.briefing)))


def events(page):
    return [entry.event for entry in page.timeline]


@pytest.fixture
async def filed(desk):
    return await desk.file(f"{GATE} {DOOR} {ROOF}", on="2026-03-01")


async def test_a_new_page_is_cited_summarised_shelved_and_receipted(desk, model):
    page = {
        "page": "new1",
        "title": "House",
        "type": "project",
        "shelf": "Home",
        "tags": ["Paint"],
        "summary": "A green gate.",
    }
    model.script = [{"pages": [page], "add": [add("new1", GATE, 2, "gate's  GREEN", "Outside")], "left_out": "Hellos."}]
    transcript = await desk.file("Hello!", "Well, the gate’s green, I think.", on="2026-03-01T23:30:00-08:00")
    page = await desk.page("House")
    assert page.content == (
        "## Executive Summary\n\nA green gate.\n\n## Key Facts\n\n### Outside\n\n"
        f"- {GATE} [Ana, 2026-03-01](Transcript:{transcript.transcript_id}#m2)\n"
    )
    assert (page.type, page.shelf, page.tags, page.summary) == ("project", "Home", ["paint"], "A green gate.")
    assert [(entry.date, entry.event) for entry in page.timeline] == [("2026-03-01", f"Learned: {GATE}")]
    assert desk.rows(Evidence)[0].quote == "gate’s green"
    assert {(row.kind, row.transcript_id) for row in desk.rows(Derivation)} == {
        (kind, transcript.transcript_id) for kind in ("title", "shelf", "tag", "heading", "summary")
    }
    receipt = transcript.receipt
    assert (receipt.outcome, receipt.added, receipt.note, receipt.pages[0].title) == ("filed", 1, "Hellos.", "House")
    assert (receipt.model, receipt.usage.calls) == ("anthropic:claude-sonnet-5-6", 1)
    assert receipt.usage.cost > 0 < receipt.usage.seconds


async def test_a_date_that_was_only_assumed_says_so(desk):
    await desk.file(GATE)
    assert " (assumed)](Transcript:" in (await desk.page()).content


async def test_confirming_adds_a_citation_and_no_duplicate(desk, model, filed):
    plan(model, lambda b: {"confirm": [{"statement": b.handle("gate"), "sources": source(1, "still green")}]})
    again = await desk.file("It is still green.", name="Tom", on="2026-04-01")
    content = (await desk.page()).content
    assert content.count(GATE) == 1
    assert f"#m1) [Tom, 2026-04-01](Transcript:{again.transcript_id}#m1)\n" in content
    assert (again.receipt.added, again.receipt.confirmed) == (0, 1)


async def test_adding_words_that_are_there_confirms_them_and_citations_stay_few(desk, filed):
    for day in range(2, 12):
        await desk.file(GATE, on=f"2026-04-{day:02}")
    line = next(line for line in (await desk.page()).content.splitlines() if GATE in line)
    assert line.count("Transcript:") == 6
    assert "2026-03-01" in line
    assert "2026-04-11" in line
    assert len(desk.rows(Evidence)) == 13


async def test_superseding_keeps_the_place_on_the_page_and_the_old_words_on_the_timeline(desk, model, filed):
    plan(model, lambda b: {"supersede": [supersede(b.handle("door"), "The door is blue.")]})
    transcript = await desk.file("The door is blue.", on="2026-04-01")
    page = await desk.page()
    assert page.content.index(GATE) < page.content.index("The door is blue.") < page.content.index(ROOF)
    assert DOOR not in page.content
    assert events(page)[0] == f"Superseded: {DOOR} [Ana, 2026-03-01](Transcript:{filed.transcript_id}#m1)"
    assert transcript.receipt.superseded == 1


async def test_broadening_keeps_the_id_and_the_former_title(desk, model, filed):
    plan(model, lambda b: {"pages": [{"page": b.pages["Notes"], "title": "House and Garden"}]})
    await desk.file("Talk about the garden gate.")
    page = await desk.page("House and Garden")
    assert page.page_id == filed.receipt.pages[0].page_id
    assert page.page_id in to_html(desk.ctx, desk.wiki, "[[Notes]]")[0]


async def test_a_split_takes_blocks_evidence_and_history_along(desk, model, filed):
    plan(model, lambda b: {"supersede": [supersede(b.handle("door"), "The door is blue.")]})
    await desk.file("The door is blue.", on="2026-04-01")
    line = next(line for line in (await desk.page()).content.splitlines() if "blue" in line)
    move = {"page": "new1", "heading": "Colour"}
    plan(
        model,
        lambda b: {"pages": [{"page": "new1", "title": "Doors"}], "move": [move | {"statements": [b.handle("door")]}]},
    )
    await desk.file("Let us talk about the door.")
    notes, doors = await desk.page(), await desk.page("Doors")
    assert doors.content == f"## Key Facts\n\n### Colour\n\n{line}\n"
    assert "door" not in notes.content + str(events(notes))
    assert DOOR in events(doors)[0]
    assert {row.text for row in desk.rows(Statement, Statement.page_id == doors.page_id)} == {DOOR, "The door is blue."}


async def test_a_merge_moves_everything_and_redirects(desk, model, filed):
    written = "## Executive Summary\n\nMy own words.\n\n## More\n\nThe fence by the [gate][g] is white.\n\n[g]: https://example.com\n"
    fences = await desk.create_page(wiki="Notes", title="Fences", content=written)
    plan(model, lambda b: {"merge": [{"page": b.pages["Fences"], "into": b.pages["Notes"]}]})
    await desk.file("The fence and the gate belong together.")
    assert list(await desk.pages()) == ["Notes"]
    page = await desk.get_page(page_id=fences.page_id)
    assert page.title == "Notes"
    assert all(words in page.content for words in (GATE, "My own words.", "is white.", "[g]: https://example.com"))
    assert to_html(desk.ctx, desk.wiki, f"[[Fences]] Page:{fences.page_id}")[0].count(page.page_id) == 2


async def test_a_consolidated_paragraph_falls_apart_again_when_one_of_its_facts_is_superseded(desk, model, filed):
    paragraph = "The house has a green gate, a red door and a roof 4 metres high."
    plan(model, lambda b: {"consolidate": [{"statements": list(b.statements), "text": paragraph}]})
    await desk.file("About the house and its gate.")
    assert (await desk.page()).content == (
        f"## Key Facts\n\n{paragraph} [Ana, 2026-03-01](Transcript:{filed.transcript_id}#m1)\n"
    )
    plan(model, lambda b: {"supersede": [supersede(b.handle("door"), "The door is blue.")]})
    await desk.file("The door is blue.", on="2026-04-01")
    content = (await desk.page()).content
    assert all(f"- {fact} [" in content for fact in (GATE, ROOF, "The door is blue."))
    assert "red" not in content


async def test_relating_and_naming(desk, model, filed):
    said = "Bob, whom we call Bobby, paints the gate."
    plan(
        model,
        lambda b: {
            "pages": [{"page": "new1", "title": "Painters"}],
            "add": [add("new1", f"Bob paints what Page:{b.pages['Notes']} describes.", quote="paints the gate")],
            "relate": [{"page": b.pages["Notes"], "relation": "uses", "target": "new1", "sources": source(1, said)}],
            "name": [{"name": "Bob", "aliases": ["Bobby"], "type": "person", "page": "new1"}],
        },
    )
    await desk.file(said)
    painters = await desk.page("Painters")
    assert f"## Relations\n\n- uses Page:{painters.page_id} [Ana," in (await desk.page()).content
    assert [(entity.name, entity.page_id) for entity in desk.rows(Entity)] == [("Bob", None)]
    await desk.file("We paid Bobby on Monday.")
    assert "Bob = Bobby\n" in model.requests[-1].briefing
    await desk.file("The bobbin is empty.")
    assert "<entities>" not in model.requests[-1].briefing


async def test_a_summary_is_withdrawn_when_a_statement_under_it_goes(desk, model, filed):
    edit = {"summary": "The door is red."}
    plan(model, lambda b: {"pages": [edit | {"page": b.pages["Notes"], "rests_on": [b.handle("door")]}]})
    await desk.file("About the door.")
    for fact, new, survives in (("gate", "The gate is grey.", True), ("door", "The door is blue.", False)):
        plan(model, lambda b, fact=fact, new=new: {"supersede": [supersede(b.handle(fact), new)]})
        await desk.file(new, on="2026-04-01")
        assert ("Executive Summary" in (await desk.page()).content) is survives


async def test_what_a_person_titled_and_summarised_is_never_overwritten(desk, model):
    written = "## Executive Summary\n\nMine.\n\n## Key Facts\n\nThe gate is old.\n"
    page = await desk.create_page(wiki="Notes", title="My Gate", content=written, shelf="Mine")
    edit = {"page": page.page_id, "title": "Gates", "shelf": "Ours", "summary": GATE}
    model.script = [{"pages": [edit], "add": [add(page.page_id, GATE)]}]
    await desk.file(GATE)
    page = await desk.page("My Gate")
    assert page.content.startswith(written)
    assert GATE in page.content
    assert page.shelf == "Mine"


@pytest.mark.parametrize(("said_on", "is_later"), [("2020-01-01", False), (None, True)])
async def test_a_persons_words_stay_and_are_disputed_only_by_what_was_said_later(desk, model, said_on, is_later):
    await desk.create_page(wiki="Notes", title="Notes", content="The gate is old.")
    plan(model, lambda b: {"supersede": [supersede(b.handle("gate"), "The gate is new.")]})
    receipt = (await desk.file("The gate is new.", on=said_on)).receipt
    page = await desk.page()
    assert "The gate is old." in page.content
    assert ("The gate is new." in page.content, receipt.disputed, receipt.outdated) == (
        is_later,
        is_later,
        not is_later,
    )


async def test_a_new_page_with_a_title_in_use_is_that_page(desk, model, filed):
    model.script = [{"pages": [{"page": "new1", "title": "notes"}], "add": [add("new1", "The gate squeaks.")]}]
    await desk.file("The gate squeaks.")
    assert [GATE in page.content and "squeaks" in page.content for page in (await desk.pages()).values()] == [True]


async def test_an_edited_message_takes_back_what_it_no_longer_says(desk, model, filed):
    model.script = [{"pages": [], "add": [add(filed.receipt.pages[0].page_id, "The door is blue.", 2)]}]
    messages = [{"role": "user", "name": "Ana", "content": f"{GATE} The door is blue. {ROOF}"}]
    await desk.update_transcript(transcript_id=filed.transcript_id, messages=messages)
    await desk.drain()
    page = await desk.page()
    assert all(fact in page.content for fact in (GATE, ROOF, "The door is blue."))
    assert DOOR not in page.content
    assert any(event.startswith("Withdrawn") and DOOR in event for event in events(page))
