"""Titles, summaries and links' labels lose a forgotten conversation's words, and keep those of others."""

import pytest

from tests.support.invariants import assert_sound
from tests.support.plans import add
from tests.support.traces import rows_with
from wikifold.store.tables import Change

MARK = "Zebracorn"
PRIVATE, ROSES, BEES = f"{MARK} lent us money.", "The roses are red.", "The bees swarmed in May."


async def file_on(desk, model, page_id, text, **described):
    model.script = [{"pages": [{"page": page_id} | described], "add": [add(page_id, text)]}]
    return await desk.file(text)


async def forget(desk, transcript):
    preview = await desk.forget_transcript(transcript_id=transcript.transcript_id, preview=True)
    report = await desk.forget_transcript(transcript_id=transcript.transcript_id)
    assert preview.model_copy(update={"preview": False}) == report
    assert rows_with(desk.services, MARK[:-2]) == []
    assert_sound(desk)
    return report


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([(ROSES, "Roses"), (PRIVATE, f"Roses and {MARK}"), (BEES, f"Roses, {MARK} and bees")], "Roses and bees"),
        ([(ROSES, "Roses"), (BEES, "Roses and bees"), (PRIVATE, f"Roses, bees and {MARK}")], "Roses and bees"),
        ([(ROSES, "Roses"), (BEES, "Roses"), (PRIVATE, f"Roses, bees, and {MARK}")], "Roses and bees"),
        ([(PRIVATE, f"{MARK} loan"), (BEES, f"{MARK} loan and beekeeping")], "Beekeeping"),
        ([(PRIVATE, "Debts"), (BEES, "Debts & bees")], "Bees"),
        ([(ROSES, "Garden"), (PRIVATE, f"Garden {MARK}"), (BEES, f"Garden {MARK}: bees")], "Garden: bees"),
        ([(ROSES, "Rosen"), (PRIVATE, f"Rosen und {MARK}"), (BEES, f"Rosen, {MARK} und Bienen")], "Rosen und Bienen"),
        ([(ROSES, "Money plants"), (PRIVATE, "Money plants")], "Money plants"),
    ],
)
async def test_a_broadened_title_keeps_what_other_conversations_gave_it(desk, model, steps, expected):
    page_id, filed = "new1", {}
    for text, title in steps:
        filed[text] = await file_on(desk, model, page_id, text, title=title)
        page_id = filed[text].receipt.pages[0].page_id
    await forget(desk, filed[PRIVATE])
    assert list(await desk.pages()) == [expected]


async def test_the_trimmed_title_can_be_forgotten_in_turn(desk, model):
    page_id = (await file_on(desk, model, "new1", ROSES, title="Roses")).receipt.pages[0].page_id
    private = await file_on(desk, model, page_id, PRIVATE, title=f"Roses and {MARK}")
    bees = await file_on(desk, model, page_id, BEES, title=f"Roses, {MARK} and bees")
    await forget(desk, private)
    await forget(desk, bees)
    assert (list(await desk.pages()), rows_with(desk.services, "bees")) == (["Roses"], [])


@pytest.fixture
async def garden(desk, model):
    page_id = (await file_on(desk, model, "new1", ROSES, title="Roses")).receipt.pages[0].page_id
    described = {"title": f"Roses and {MARK}", "summary": f"The roses are red. {MARK} has lent us some money."}
    desk.private = await file_on(desk, model, page_id, PRIVATE, tags=[MARK.lower()], **described)
    return await desk.get_page(page_id=page_id)


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        (f"Roses and {MARK}s", "Roses"),
        (f"Roses and {MARK[:-1]}m", "Roses"),
        (f"Rose and {MARK}", "Roses"),
        (f"Roses and {MARK} and tulips", "Roses and tulips"),
    ],
)
async def test_a_title_that_a_person_touched_up(desk, garden, title, expected):
    await desk.update_page(page_id=garden.page_id, base_revision=garden.revision, title=title, tags=[f"{MARK}s"])
    report = await forget(desk, desk.private)
    assert list(await desk.pages()) == [expected]
    assert title in [entry.text for entry in report.withdrawn]
    assert [entry.text for entry in report.kept_by_hand] == [expected] * (expected != "Roses")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("some money", "same money", "The roses are red."),
        ("are red. Z", "are red! Z", "The roses are red!"),
        ("some money.", "some money. Prune in March.", "The roses are red. Prune in March."),
        ("some money.", "some money, so prune them in March.", "The roses are red. So prune them in March."),
    ],
)
async def test_a_summary_that_a_person_touched_up(desk, garden, old, new, expected):
    await desk.edit(garden, old, new)
    report = await forget(desk, desk.private)
    assert f"\n\n{expected}\n\n" in (await desk.page("Roses")).content
    assert [entry.text for entry in report.kept_by_hand] == [expected]


async def test_a_persons_own_title_and_sentence_stay_and_are_named_in_the_preview(desk, garden):
    title, own = f"What we owe to {MARK} by now", f"Write to {MARK} before the winter."
    content = garden.content.replace("some money.", f"some money. {own}")
    await desk.update_page(page_id=garden.page_id, base_revision=garden.revision, title=title, content=content)
    preview = await desk.forget_transcript(transcript_id=desk.private.transcript_id, preview=True)
    assert [entry.text for entry in preview.kept_by_hand] == [f"The roses are red. {own}", title]


LINKS = {
    f"[Roses and {MARK}](Page:ID)": "Page:ID",
    f"[{MARK.lower()}'s page](Page:ID)": "Page:ID",
    f"[[Roses and {MARK}]]": "Page:ID",
    f"[[roses and {MARK.upper()}#Key Facts]]": "Page:ID",
    f"[[Roses and {MARK}|the garden]]": "[the garden](Page:ID)",
    f"[[Roses and {MARK}|{MARK}]]": "Page:ID",
    f"[{MARK}](http://localhost:8000/pages/ID)": "Page:ID",
    "[the garden](Page:ID)": "[the garden](Page:ID)",
}


@pytest.mark.both_databases
async def test_links_lose_the_title_wherever_they_stand_or_stood(desk, garden):
    typed, expected = (
        "".join(f"- {n}: {link}.\n" for n, link in enumerate(links)) for links in (LINKS, LINKS.values())
    )
    typed, expected = (text.replace("ID", garden.page_id) for text in (typed, expected))
    await desk.create_page(wiki=desk.wiki, title="Now", content=typed)
    past = await desk.create_page(wiki=desk.wiki, title="Past", content=typed)
    await desk.update_page(page_id=past.page_id, base_revision=1, content="Nothing.")
    noted = await desk.create_page(wiki=desk.wiki, title="Noted", content="Nothing.")
    await desk.append_timeline(page_id=noted.page_id, event=f"Read [[Roses and {MARK}]].", source="me")
    await desk.update_wiki(wiki=desk.wiki, content=typed, base_revision=1)

    await forget(desk, desk.private)

    assert (
        (await desk.page("Now")).content == (await desk.get_page(page_id=past.page_id, revision=1)).content == expected
    )
    assert (await desk.get_wiki(wiki=desk.wiki)).content.startswith(expected)


async def test_a_statement_with_a_link_to_an_erased_page_can_still_be_explained_and_undone(desk, model):
    page_id = (await file_on(desk, model, "new1", ROSES, title="Roses")).receipt.pages[0].page_id
    private = await file_on(desk, model, "new1", PRIVATE, title=MARK)
    erased = private.receipt.pages[0].page_id
    await desk.edit(await desk.page("Roses"), "are red.", f"are red, see [{MARK}](Page:{erased}).")
    edit = desk.rows(Change)[-1].id

    await forget(desk, private)

    assert f"see Page:{erased}." in (await desk.page("Roses")).content
    assert (await desk.explain_statement(page_id=page_id, words="roses")).statements[0].quotes
    await desk.undo(change_id=edit)
    await desk.undo(change_id=desk.rows(Change)[-1].id)
    await desk.restore_page(page_id=erased)
    assert rows_with(desk.services, MARK) == []
    assert_sound(desk)


async def test_a_link_to_a_namesake_is_left_alone(desk, model):
    await desk.create_page(wiki=desk.wiki, title="Loans", content="Mine.", status="archived")
    private = await file_on(desk, model, "new1", PRIVATE, title="Loans")
    await desk.create_page(wiki=desk.wiki, title="Index", content="See [[Loans]].")
    await forget(desk, private)
    assert (await desk.page("Index")).content == "See [[Loans]]."
