"""A page keeps a true summary when statements leave it."""

import pytest

from tests.support.invariants import assert_sound
from tests.support.plans import add, read_briefing, supersede
from tests.support.story import TALKS
from tests.support.traces import rows_with
from tests.support.undoing import summary, undo_filing
from wikifold.base.language.sentences import split_sentences
from wikifold.markdown.document import Document

GATE, DOOR, ROOF = "The gate is green.", "The door is red.", "The roof is flat."


async def file(desk, model, text, summed_up="", on="2026-01-01", name="Ana"):
    def plan(request):
        briefed = read_briefing(request.briefing)
        page = briefed.pages.get("Notes", "new1")
        edit = {"page": page, "title": "Notes", "summary": summed_up, "rests_on": [*briefed.statements, "a1"]}
        return {"pages": [edit], "add": [add(page, text)]}

    model.script = [plan]
    return (await desk.file(text, on=on, name=name)).transcript_id


@pytest.mark.parametrize(
    ("second", "third", "undone", "expected"),
    [
        ("", "A green gate. A red door. A flat roof.", 0, "A red door. A flat roof."),
        ("", "A green gate, a red door and a flat roof.", 1, "A house with a green gate."),
        ("", "A green gate, a red door and a flat roof.", 0, f"{DOOR} {ROOF}"),
        ("", "A flat roof and a red door, behind an emerald entrance.", 0, f"{DOOR} {ROOF}"),
        ("Green gate, red door.", "", 1, "A house with a green gate."),
        ("", "", 0, f"{DOOR} {ROOF}"),
    ],
)
async def test_an_undo_leaves_what_still_holds(desk, model, second, third, undone, expected):
    talks = [(GATE, "A house with a green gate."), (DOOR, second), (ROOF, third)]
    ids = [await file(desk, model, *talk) for talk in talks]
    before, calls = (await desk.page()).content, len(model.requests)
    change = await undo_filing(desk, ids[undone])
    assert (await summary(desk), len(model.requests)) == (expected, calls)
    await desk.undo(change_id=change.change_id)
    assert (await desk.page()).content == before
    assert_sound(desk)


async def test_a_sentence_goes_though_its_words_survive_in_other_statements(desk, model):
    first = await file(desk, model, GATE)
    await file(desk, model, "The gate is tall.")
    await file(desk, model, "The door is green.", f"{GATE} The door is green.")
    await undo_filing(desk, first)
    assert await summary(desk) == "The door is green."


@pytest.mark.parametrize("way", ["superseded", "edited", "deleted", "forgotten"])
async def test_the_rest_of_a_summary_outlives_a_statement(desk, model, way):
    first = await file(desk, model, GATE)
    await file(desk, model, DOOR, "A green gate. A red door.")
    if way == "superseded":
        model.script = [
            lambda r: {"supersede": [supersede(read_briefing(r.briefing).handle("gate"), "The gate is grey.")]}
        ]
        await desk.file("The gate is grey.", on="2026-06-01")
    elif way == "edited":
        await desk.update_transcript(transcript_id=first, messages=[{"role": "user", "content": ROOF}])
        await desk.drain()
    elif way == "deleted":
        page = await desk.page()
        await desk.edit(page, next(line for line in page.content.splitlines(keepends=True) if GATE in line), "")
    else:
        await desk.forget_transcript(transcript_id=first)
        assert rows_with(desk.services, "green") == []
    assert await summary(desk) == "A red door."


async def test_a_repaired_summary_is_forgotten_with_its_source(desk, model):
    first = await file(desk, model, GATE)
    second = await file(desk, model, DOOR)
    await file(desk, model, ROOF, "A green gate, a red door and a flat roof.")
    await undo_filing(desk, first)
    await desk.forget_transcript(transcript_id=second)
    assert rows_with(desk.services, "door") == []


@pytest.mark.parametrize("undone", [0, 1])
async def test_the_keyless_summary_quotes_only_what_is_left(local_desk, undone):
    talks = [[each["content"] for each in TALKS[talk] if each["role"] == "user"] for talk in ("deploy", "rollback")]
    ids = [(await local_desk.file(*said, title="Deploys")).transcript_id for said in talks]
    await undo_filing(local_desk, ids[undone])
    left = split_sentences(await summary(local_desk))
    assert left
    assert all(sentence in " ".join(talks[1 - undone]) for sentence in left)


async def test_an_earlier_versions_list_keeps_the_other_subjects_and_speakers(desk, model, unverified_filing):
    first = await file(desk, model, GATE)
    await file(desk, model, DOOR, name="Tom")
    await file(desk, model, ROOF, "Covers gate, door and roof. From conversations with Ana and Tom.", name="Tom")
    await undo_filing(desk, first)
    assert await summary(desk) == "Covers door and roof. From conversations with Tom."


@pytest.mark.parametrize("way", ["undone", "deleted", "forgotten", "erased"])
async def test_a_summary_keeps_its_links_to_the_other_parts_of_a_split_page(desk, model, way):
    see_also = f"See also Page:{(await desk.create_page(wiki='Notes', title='Garden', content='Roses.')).page_id}."
    first = await file(desk, model, GATE)
    await file(desk, model, DOOR, f"{GATE} {DOOR} {see_also}")
    page = await desk.page()
    if way == "undone":
        await undo_filing(desk, first)
    elif way == "deleted":
        await desk.edit(page, next(line for line in page.content.splitlines(keepends=True) if f"- {GATE}" in line), "")
    elif way == "forgotten":
        await desk.forget_transcript(transcript_id=first)
    else:
        await desk.forget_text(wiki="Notes", text=GATE)
    left = await desk.get_page(page_id=page.page_id)
    assert Document(left.content).summary() == f"{DOOR} {see_also}"
    assert_sound(desk)


async def test_a_page_is_listed_with_its_whole_first_sentence(desk):
    await desk.create_page(
        wiki="Notes", title="Clinic", content="Dr. Lima sees us on Mondays (at nine).\nBring the card.\n"
    )
    [page] = (await desk.list_pages(wiki="Notes")).pages
    assert page.summary == "Dr. Lima sees us on Mondays (at nine)."
