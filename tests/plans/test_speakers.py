"""Spoken meetings: speakers who go by a label and a name, and tasks that a decision overtakes."""

import pytest

from tests.support.plans import add, source
from tests.support.traces import rows_with
from wikifold.features.health.integrity import check_integrity
from wikifold.plans.plan import Plan

NOTES = [{"page": "new1", "title": "Bakery"}]
HELLO, OVEN = "Hello, my name is Nadia Brandt.", "I ordered a stone oven for the bakery."
NADIA = {"name": "Nadia Brandt", "aliases": ["Host"], "type": "person", "page": "new1"}
ORDERED = "Nadia Brandt ordered a stone oven."


def by(name, content):
    return {"role": "user", "name": name, "content": content}


CHAT = [by("Guest", words) for words in ("Okay.", "Right.", "Fine.", "Good.")]  # puts her name out of reach


def always(model, **plan):
    model.respond = lambda request: {"pages": NOTES, "left_out": "Nothing."} | plan


async def entities(desk):
    return [sorted(entity.names) for entity in (await desk.list_entities(wiki=desk.wiki)).entities]


def assert_sound(desk):
    report = check_integrity(desk.services.database)
    assert (report.breaches, report.unverified) == ([], [])


async def test_a_name_that_the_plan_gives_a_speaker_counts_then_and_later(desk, model):
    pages = [NOTES[0] | {"summary": "Nadia Brandt ordered a stone oven."}]
    always(model, pages=pages, add=[add("new1", ORDERED, 6, OVEN)], name=[NADIA])
    receipt = (await desk.file(by("Host", HELLO), *CHAT, by("Host", OVEN))).receipt
    assert (receipt.usage.calls, receipt.left_out) == (1, [])

    always(model, add=[add("new1", "Brandt hired two bakers.", quote="hired two bakers")])
    receipt = (await desk.file(by("Host", "I hired two bakers for the bakery."))).receipt
    assert (receipt.added, receipt.left_out) == (1, [])
    assert_sound(desk)


@pytest.mark.parametrize("aliases", [["Host"], ["Host", "Guest"]])
async def test_another_speakers_words_are_not_hers(desk, model, aliases):
    always(model, add=[add("new1", ORDERED, 6, OVEN)], name=[NADIA | {"aliases": aliases}])
    assert (await desk.file(by("Host", HELLO), *CHAT, by("Guest", OVEN))).receipt.quoted == 1


async def test_a_name_that_nobody_used_cannot_be_given_to_a_speaker(desk, model):
    always(model, add=[add("new1", ORDERED, 1, OVEN)], name=[NADIA])
    assert (await desk.file(by("Host", OVEN))).receipt.quoted == 1
    assert await entities(desk) == []


@pytest.fixture
async def host(desk, model):
    always(model, add=[add("new1", "The bakery opens in spring.")], name=[NADIA | {"name": "Host", "aliases": []}])
    await desk.file(by("Host", "The bakery opens in spring."))
    always(model, add=[add("new1", "A stone oven was ordered.", 2, OVEN)], name=[NADIA | {"spoke_as": "Host"}])


@pytest.mark.parametrize(
    ("speaker", "words", "count"),
    [
        ("Host", HELLO, 1),
        ("Guest", HELLO, 2),
        ("Host", "Nadia Brandt rang about the bakery.", 2),
        ("Host", "I'm Nadia Brandt's deputy.", 2),
    ],
)
async def test_only_her_own_introduction_joins_her_to_her_label(desk, host, speaker, words, count):
    await desk.file(by(speaker, words), by("Host", OVEN))
    found = await entities(desk)
    assert (len(found), found[-1]) == (count, ["Host", "Nadia Brandt"])
    assert_sound(desk)


@pytest.mark.parametrize("way", ["undo", "forget"])
async def test_the_label_is_left_when_the_introduction_goes(desk, host, way):
    filed = await desk.file(by("Host", HELLO), by("Host", OVEN))
    if way == "undo":
        await desk.undo(change_id=(await desk.get_history(wiki=desk.wiki)).changes[0].change_id)
    else:
        await desk.forget_transcript(transcript_id=filed.transcript_id)
        assert not rows_with(desk.services, "Brandt")
    assert await entities(desk) == [["Host"]]
    assert_sound(desk)


def test_a_model_is_not_asked_for_what_the_check_sets():
    assert "spoke_as" not in str(Plan.model_json_schema())


@pytest.mark.parametrize(
    ("kind", "state", "message", "closed"),
    [
        ("decision", "dropped", 1, 1),
        ("decision", "done", 1, 0),
        ("fact", "dropped", 1, 0),
        ("decision", "dropped", 2, 0),
    ],
)
async def test_a_decision_on_its_page_drops_a_task(desk, model, kind, state, message, closed):
    task = "Compare quotes for a gas oven."
    always(model, open=[{"page": "new1", "text": task, "sources": source(1, task)}])
    await desk.file(task, on="2026-03-02")
    talk = ["The bakery will buy in all its bread.", "Anyone for lunch?"]
    close = {"statement": "b1", "state": state, "sources": source(message, talk[message - 1])}
    always(model, add=[add("new1", talk[0]) | {"kind": kind}], close=[close])
    receipt = (await desk.file(*talk, on="2026-03-09")).receipt
    assert receipt.closed == closed
    assert closed or "close it as `dropped`" in receipt.left_out[0].reason


async def test_spelt_letters_name_a_task(desk, model):
    always(model, open=[{"page": "new1", "text": "Order the LEDs.", "sources": source(1, "order the L_E_D_s")}])
    await desk.file("For the bakery I will order the L_E_D_s .", on="2026-03-02")
    always(model, close=[{"statement": "b1", "sources": source(1, "L_E_D_s came")}])
    assert (await desk.file("The bakery's L_E_D_s came .", on="2026-03-09")).receipt.closed == 1
