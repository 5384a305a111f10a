"""Conversations that share a model call get a change each."""

from itertools import permutations
from random import Random

import pytest

from tests.support.invariants import assert_sound
from tests.support.plans import add, read_briefing, source, supersede
from tests.support.traces import rows_with
from tests.support.undoing import change_that, facts, summary, undo_filing
from wikifold.plans.jobs import Job, TranscriptCursor
from wikifold.store.tables import Change

SAID = ["The garden gate is green.", "The garden gate is tall.", "The garden gate is oak."]
NEW_PAGE = {"page": "new1", "title": "Notes"}


async def file_together(desk, model, texts, plan=None):
    ids = [await desk.say(*text.split("\n"), on=f"2026-03-{day:02}", backlog=True) for day, text in enumerate(texts, 1)]
    model.script = [plan] if plan else []
    job = Job(desk.wiki, [TranscriptCursor(transcript_id, 1, 1, 0) for transcript_id in ids])
    await desk.librarian.plan(job)
    assert desk.librarian.commit(job).finished == len(ids)
    assert_sound(desk)
    return ids


@pytest.mark.parametrize("order", list(permutations(range(3))))
async def test_each_is_undone_alone_in_any_order_on_a_page_made_for_all(desk, model, order):
    page = NEW_PAGE | {"summary": " ".join(SAID), "rests_on": ["a1", "a2", "a3"]}
    ids = await file_together(
        desk, model, SAID, {"pages": [page], "add": [add("new1", t, n) for n, t in enumerate(SAID, 1)]}
    )
    assert await summary(desk) == " ".join(SAID)
    left = list(SAID)
    for index in order:
        undone = await undo_filing(desk, ids[index])
        left.remove(SAID[index])
        assert (undone.transcripts, await facts(desk)) == ([ids[index]], left)
        assert not left or await summary(desk) == " ".join(left)
        outcomes = [(await desk.get_receipt(transcript_id=key)).receipt.outcome for key in ids]
        assert outcomes == ["filed" if text in left else "undone" for text in SAID]
        assert_sound(desk)
    assert await desk.pages() == {}


@pytest.mark.parametrize("index", [0, 1])
async def test_a_statement_that_both_made_stays_on_the_word_of_the_other(desk, model, index):
    texts = [SAID[0], f"Yes. {SAID[0]}"]
    both = add("new1", SAID[0]) | {"sources": source(1, SAID[0]) + source(2, SAID[0])}
    ids = await file_together(desk, model, texts, {"pages": [NEW_PAGE], "add": [both]})
    before = (await desk.page()).content
    undone = await undo_filing(desk, ids[index])
    content = (await desk.page()).content
    assert (await facts(desk), ids[index] in content, ids[1 - index] in content) == ([SAID[0]], False, True)
    await desk.undo(change_id=undone.change_id)
    assert (await desk.page()).content == before
    for key in (ids[index], ids[1 - index]):
        await undo_filing(desk, key)
        assert_sound(desk)
    assert await desk.pages() == {}


@pytest.mark.parametrize(("index", "gone", "kept"), [(0, "green", "tall"), (1, "tall", "green")])
async def test_a_statement_joined_from_two_loses_the_undone_half(desk, model, index, gone, kept):
    joined = add("new1", "The garden gate is green and tall.") | {"sources": source(1, SAID[0]) + source(2, SAID[1])}
    ids = await file_together(desk, model, SAID[:2], {"pages": [NEW_PAGE], "add": [joined]})
    await undo_filing(desk, ids[index])
    (fact,) = await facts(desk)
    assert (gone in fact, kept in fact) == (False, True)
    await undo_filing(desk, ids[1 - index])
    assert await desk.pages() == {}
    assert_sound(desk)


@pytest.mark.parametrize("index", [0, 1])
@pytest.mark.parametrize("first", [1, 2])
async def test_either_side_of_a_supersession_within_the_plan_is_undone_alone(desk, model, index, first):
    texts = [SAID[0], "The garden gate is grey."]
    plan = {"add": [add("new1", texts[first - 1], first)], "supersede": [supersede("a1", texts[2 - first], 3 - first)]}
    ids = await file_together(desk, model, texts, plan | {"pages": [NEW_PAGE]})
    assert await facts(desk) == [texts[1]]
    await undo_filing(desk, ids[index])
    assert await facts(desk) == [texts[1 - index]]
    assert_sound(desk)


async def test_a_broadened_title_belongs_to_the_conversation_that_has_its_words(desk, model):
    await desk.file(SAID[0], on="2026-01-01")
    texts = ["The garden gate has a hedge.", SAID[1]]

    def plan(request):
        page = read_briefing(request.briefing).pages["Notes"]
        return {
            "pages": [{"page": page, "title": "Gate and hedge"}],
            "add": [add(page, texts[0]), add(page, texts[1], 2)],
        }

    ids = await file_together(desk, model, texts, plan)
    await undo_filing(desk, ids[0])
    assert await facts(desk, "Gate") == SAID[:2]


async def test_forgetting_one_clears_the_note_on_the_receipts_of_the_others(desk, model):
    texts = [SAID[0], "The garden gate is haunted."]
    ids = await file_together(
        desk, model, texts, {"pages": [NEW_PAGE], "add": [add("new1", SAID[0])], "left_out": "haunted"}
    )
    await desk.forget_transcript(transcript_id=ids[1])
    assert rows_with(desk.services, "haunted") == []


@pytest.mark.parametrize("seed", range(12))
async def test_tangled_plans_lose_nothing_and_can_be_undone_in_any_order(desk, model, seed):
    random = Random(seed)
    await desk.file("The garden gate has mark0 on it.", on="2026-01-01")
    said = [[f"The garden gate has mark{talk}x{n} on it." for n in range(3)] for talk in range(1, 5)]

    def plan(request):
        briefed = read_briefing(request.briefing)
        edits = {"add": [], "confirm": [], "supersede": []}
        handles = [briefed.handle("mark0")]
        sentences = list(briefed.messages.items())
        random.shuffle(sentences)
        for label, text in sentences[:5]:
            edits["add"].append(add(random.choice(["new1", briefed.pages["Notes"]]), text, label))
            handles.append(f"a{len(edits['add'])}")
        for label, text in sentences[5:8]:
            edits["confirm"].append({"statement": random.choice(handles), "sources": source(label, text)})
        for label, text in sentences[8:]:
            edits["supersede"].append(supersede(handles.pop(random.randrange(len(handles))), text, label))
            handles.append(f"s{len(edits['supersede'])}")
        edits["add"][0]["page"] = "new1"
        return edits | {"pages": [{"page": "new1", "title": "Other"}]}

    ids = await file_together(desk, model, ["\n".join(talk) for talk in said], plan)
    assert [(await desk.get_receipt(transcript_id=key)).receipt.kept for key in ids] == [3] * 4
    filings = desk.rows(Change, Change.group_id.is_not(None))
    for change in random.sample(filings, len(filings)):
        await desk.undo(change_id=change.id)
        assert_sound(desk)
    assert (await facts(desk), await facts(desk, "Other")) == (["The garden gate has mark0 on it."], [])


async def test_an_undone_one_is_filed_again_on_request(desk, model):
    ids = await file_together(desk, model, SAID)
    await desk.undo(change_id=change_that(desk, f"Filed Transcript:{ids[1]}"))
    await desk.retry_transcripts(wiki="Notes", transcript_id=ids[1])
    await desk.drain()
    assert sorted(await facts(desk)) == sorted(SAID)


@pytest.mark.parametrize("order", list(permutations(range(3))))
async def test_no_order_of_undoing_brings_an_undone_word_back_into_the_title(desk, model, order):
    things = ["roses", "bees", "ponds"]
    texts = [f"The garden shed has {thing}." for thing in things]
    model.script = [{"pages": [{"page": "new1", "title": "Garden shed"}], "add": [add("new1", SAID[0])]}]
    await desk.file(SAID[0])
    page_id = (await desk.page("Garden shed")).page_id
    ids = []
    for first, end, title in ((0, 1, "Garden shed and roses"), (1, 3, "Garden shed, roses, bees and ponds")):
        adds = [add(page_id, text, number) for number, text in enumerate(texts[first:end], 1)]
        plan = {"pages": [{"page": page_id, "title": title}], "add": adds}
        ids += await file_together(desk, model, texts[first:end], plan)
    for count, index in enumerate(order, 1):
        await undo_filing(desk, ids[index])
        (title,) = await desk.pages()
        assert [thing for thing in things if thing in title] == [things[n] for n in range(3) if n not in order[:count]]
