"""Splitting and consolidating, which size sets off; and refiling what the local librarian quoted."""

import pytest

from tests.support.anthropic_stand_in import Say
from tests.support.desk import Desk
from tests.support.filing import file_plan
from tests.support.plans import add, read_briefing
from wikifold.base.settings import DEFAULT_CLAUDE
from wikifold.store.tables import Statement

BILLING = [
    "We deploy the billing service to production on Tuesdays.",
    "Every billing deploy goes to the staging cluster first.",
    "The billing deploy takes about 12 minutes in total.",
]


def bullets(page):
    return [line for line in page.content.splitlines() if line.startswith("- ")]


def facts(noun, count):
    return [f"The {noun} numbered {n} was {'really and truly ' * 8}looked after by the team." for n in range(count)]


def tidy_with(model, tidy):
    honest = model.respond

    def respond(request):
        briefed = read_briefing(request.briefing)
        return tidy(briefed) if briefed.tidy else honest(request)

    model.respond = respond


async def test_a_long_run_of_bullets_is_consolidated(desk, model):
    tidy_with(
        model, lambda b: {"consolidate": [{"statements": list(b.statements), "text": " ".join(b.statements.values())}]}
    )
    await desk.file(*facts("gate", 16))
    content = (await desk.page()).content
    assert "- " not in content
    assert content.count("Transcript:") == len(desk.rows(Statement, Statement.state == "current")) == 16
    assert len(model.requests) == 2


async def test_a_page_past_two_thousand_words_is_split(desk, model):
    def split(briefed):
        doors = [handle for handle, text in briefed.statements.items() if "door" in text]
        summary = f"Split from Page:{briefed.tidy}."
        return {
            "pages": [{"page": "new1", "title": "Doors", "summary": summary}],
            "move": [{"statements": doors, "page": "new1"}],
        }

    tidy_with(model, split)
    await desk.file(*facts("gate", 32), *facts("door", 32))
    pages = await desk.pages()
    assert [(page.content.count("gate"), page.content.count("door")) for page in pages.values()] == [(0, 32), (32, 0)]
    assert pages["Doors"].summary == "Split from Notes."


async def test_tidying_that_fails_leaves_the_page_and_is_not_tried_again_until_it_grows(desk, model):
    tidy_with(model, lambda _: Say("No."))
    await desk.file(*facts("gate", 16))
    calls = len(model.requests)
    await desk.file("The gate is green.")
    assert len(model.requests) == calls + 1
    assert (await desk.page()).content.count("\n- ") == 17
    assert (await desk.get_wiki(wiki="Notes")).failed == 0


async def test_a_long_page_that_a_person_wrote_is_left_alone(desk, model):
    await desk.create_page(wiki="Notes", title="Notes", content="".join(f"- {fact}\n" for fact in facts("gate", 80)))
    await desk.file("The gate is green.")
    assert len(model.requests) == 1


async def file_section(desk, heading, said, on="2026-03-02"):
    """File statements under a heading of the page Estate, as an agent would, and leave any tidying for later."""

    def plan(briefed):
        page = briefed.pages.get("Estate", "new1")
        created = [{"page": page, "title": "Estate"}] if page == "new1" else []
        return {"pages": created, "add": [add(page, fact, heading=heading) for fact in said]}

    await file_plan(desk, desk.wiki, " ".join(said), plan, on)


async def statements_by_title(desk):
    """Once the wiki is tidied. Every statement must still be cited."""
    await desk.drain()
    filed = {title: bullets(page) for title, page in (await desk.pages()).items()}
    assert all("(Transcript:" in line for lines in filed.values() for line in lines)
    return {title: [line[2 : line.index(" [")] for line in lines] for title, lines in filed.items()}


async def test_without_a_model_the_largest_section_of_a_long_page_gets_a_page_of_its_own(local_desk):
    gates, doors, walls = facts("gate", 20), facts("door", 32), facts("wall", 12)
    for heading, said in (("Gates", gates), ("Doors", doors), ("Walls", walls)):
        await file_section(local_desk, heading, said)

    assert await statements_by_title(local_desk) == {"Estate": gates + walls, "Estate: Doors": doors}
    estate, offshoot = await local_desk.page("Estate"), await local_desk.page("Estate: Doors")
    assert "## Doors" not in estate.content + offshoot.content
    assert f"Page:{offshoot.page_id}" in estate.content
    assert f"Page:{estate.page_id}" in offshoot.content


async def test_without_a_model_a_long_page_with_no_sections_gives_up_its_oldest_statements(local_desk):
    gates, doors = facts("gate", 32), facts("door", 32)
    await file_section(local_desk, "", gates, on="2026-03-09")
    await file_section(local_desk, "", doors, on="2026-03-02")

    filed = await statements_by_title(local_desk)
    assert sorted(filed) == ["Estate", "Estate: until 2026-03-02"]
    assert set(filed["Estate: until 2026-03-02"]) <= set(doors)
    assert sorted(filed["Estate"] + filed["Estate: until 2026-03-02"]) == sorted(gates + doors)


async def test_without_a_model_a_section_that_a_person_has_edited_stays_on_its_page(local_desk):
    gates, doors = facts("gate", 26), facts("door", 40)
    await file_section(local_desk, "Doors", doors)
    await local_desk.edit(await local_desk.page("Estate"), "door numbered 3 ", "red door numbered 3 ")
    await file_section(local_desk, "Gates", gates)

    filed = await statements_by_title(local_desk)
    assert (sorted(filed), filed["Estate: Gates"]) == (["Estate", "Estate: Gates"], gates)
    assert len(filed["Estate"]) == len(doors)


async def quoted_and_then_edited(desk):
    """Of the three quotes, a person rewords the second and deletes the third."""
    transcript = await desk.file(*BILLING, title="Billing deploys")
    (page,) = (await desk.pages()).values()
    assert "Quoted from conversations" in page.content
    page = await desk.edit(page, f"- {BILLING[1]}", f"- {BILLING[1]} (mine)")
    deleted = next(line for line in page.content.splitlines(keepends=True) if line.startswith(f"- {BILLING[2]}"))
    return transcript, await desk.edit(page, deleted, "")


async def test_refiling_without_a_model_quotes_again_and_keeps_what_people_did(local_desk):
    transcript, before = await quoted_and_then_edited(local_desk)
    assert (await local_desk.refile(wiki="Notes")).requeued == 1
    await local_desk.drain()

    (page,) = (await local_desk.pages()).values()
    assert page.page_id == before.page_id
    assert sorted(bullets(page)) == sorted(bullets(before))
    assert "12 minutes" not in page.content
    receipt = (await local_desk.get_receipt(transcript_id=transcript.transcript_id)).receipt
    assert (receipt.added, receipt.withdrawn) == (1, 1)


async def test_refiling_replaces_quotes_and_keeps_what_people_did(open_services, model):
    local = await Desk(open_services()).open()
    transcript, page = await quoted_and_then_edited(local)

    desk = Desk(open_services(model=DEFAULT_CLAUDE))
    desk.wiki = local.wiki
    model.script = [
        {"add": [add(page.page_id, f"So, {text[0].lower()}{text[1:]}", n, text) for n, text in enumerate(BILLING, 1)]}
    ]
    assert (await desk.refile(wiki="Notes")).requeued == 1
    await desk.drain()

    assert "Tuesdays" not in str(read_briefing(model.requests[0].briefing).statements)
    page = await desk.get_page(page_id=page.page_id)
    assert [("(mine)" in line, "So, we" in line and "Tuesdays" in line) for line in bullets(page)] == [
        (True, False),
        (False, True),
    ]
    assert any(entry.event.startswith("Refiled by a model") for entry in page.timeline)
    receipt = (await desk.get_receipt(transcript_id=transcript.transcript_id)).receipt
    assert (receipt.model, receipt.added, receipt.withdrawn) == (DEFAULT_CLAUDE, 1, 1)
    assert (await desk.refile(wiki="Notes")).requeued == 0


@pytest.mark.parametrize("fate", ["undone", "deleted", "archived", "nothing landed", "one failed"])
async def test_refiling_neither_revives_what_was_put_away_nor_drops_what_it_does_not_replace(
    open_services, model, fate
):
    said = ["We deploy the billing service on Tuesdays.", "The billing deploy takes about 12 minutes."]
    local = await Desk(open_services()).open()
    page_id = (await local.file(*said)).receipt.pages[0].page_id
    if fate == "undone":
        await local.undo(change_id=(await local.get_history(wiki="Notes")).changes[0].change_id)
    elif fate == "deleted":
        await local.delete_page(page_id=page_id)
    elif fate == "archived":
        await local.update_page(page_id=page_id, base_revision=1, status="archived")
    elif fate == "nothing landed":
        model.respond = {"left_out": "It is all there."}
    else:
        model.respond = {
            "add": [add(page_id, "Deploys: Tuesdays.", 1, said[0]), add(page_id, "Slow.", 2, "never said")]
        }

    desk = Desk(open_services(model=DEFAULT_CLAUDE))
    desk.wiki = local.wiki
    await desk.refile(wiki="Notes")
    await desk.drain()
    text = "".join(line for page in (await desk.pages()).values() for line in bullets(page))
    assert [text.count(words) for words in ("Tuesdays", "12 minutes")] == [int(fate.endswith(("landed", "failed")))] * 2
