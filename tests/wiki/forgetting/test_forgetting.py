import asyncio
import json
import subprocess
import threading

import pytest

from tests.support.desk import Desk
from tests.support.invariants import assert_sound
from tests.support.plans import add, read_briefing, source, supersede
from tests.support.service import Service, ToolFailedError, eventually
from tests.support.traces import files_holding
from wikifold.base.errors import ForgottenError, InvalidInputError, NotFoundError
from wikifold.operations import forgetting
from wikifold.services.cleanup import finish_cleanups
from wikifold.store.tables import Change, Entity, Transcript

MARK = "zebracorn"
PRIVATE, NEIGHBOUR = f"The gate code is {MARK}.", "The roof is flat."


def plan(model, make):
    model.script.append(lambda request: {"left_out": "Nothing."} | make(read_briefing(request.briefing)))


async def forget(desk, transcript):
    """Forgets it, and checks that its words are nowhere."""
    desk.services.search.rebuild(desk.wiki)  # so that they are on disk
    assert files_holding(desk.services.settings.home, MARK)
    report = await desk.forget_transcript(transcript_id=transcript.transcript_id)
    assert files_holding(desk.services.settings.home, MARK) == []
    assert (await desk.search(query=MARK, mode="keyword")).results == []
    assert_sound(desk)
    return report


@pytest.fixture
async def private(desk):
    await desk.file(NEIGHBOUR, on="2026-01-01")
    return await desk.file(PRIVATE, on="2026-03-01", title=f"About {MARK}", name=MARK, external_id=f"{MARK}-1")


async def test_its_statements_go_and_their_neighbours_stay_with_no_model_call(desk, model, private):
    before = await desk.page()
    preview = await desk.forget_transcript(transcript_id=private.transcript_id, preview=True)
    assert ([entry.text for entry in preview.removed], await desk.page()) == ([PRIVATE], before)
    assert "backups" in preview.note

    await forget(desk, private)
    assert (await desk.page()).content == (await desk.get_page(page_id=before.page_id, revision=1)).content
    assert len(model.requests) == 2
    with pytest.raises(NotFoundError):
        await desk.get_transcript(transcript_id=private.transcript_id)
    with pytest.raises(InvalidInputError, match="can't be undone"):
        await desk.undo(change_id=desk.rows(Change)[-1].id)


async def test_a_statement_confirmed_since_stays_in_the_words_of_its_other_source(desk, model, private):
    plan(model, lambda b: {"confirm": [{"statement": b.handle("gate"), "sources": source(1, "code is unchanged")}]})
    later = await desk.file("Hello. The gate code is unchanged since March.", on="2026-04-01")
    assert len((await forget(desk, private)).requoted) == 1
    expected = (
        f"- Ana: “The gate code is unchanged since March.” [Ana, 2026-04-01](Transcript:{later.transcript_id}#m1)\n"
    )
    assert (await desk.page()).content.endswith(expected)


async def test_forgetting_a_confirmation_only_takes_its_citation_and_its_date(desk, model):
    await desk.file("The owner is Ana.", on="2026-01-01")
    plan(model, lambda b: {"confirm": [{"statement": "b1", "sources": source(1, "owner is still Ana")}]})
    confirmation = await desk.file(f"The owner is still Ana, {MARK}.", on="2026-12-01")
    plan(model, lambda b: {"supersede": [supersede("b1", "The owner is Tom.")]})
    assert (await desk.file("The owner is Tom.", on="2026-06-01")).receipt.outdated == 1

    await forget(desk, confirmation)
    page = await desk.page()
    assert ("is Tom" in page.content, "is Ana" in page.content, "is Ana" in str(page.timeline)) == (True, False, True)


async def test_what_it_superseded_comes_back(desk, model):
    await desk.file("The gate code is 1234.", on="2026-01-01")
    before = await desk.page()
    plan(model, lambda b: {"supersede": [supersede("b1", PRIVATE)]})
    report = await forget(desk, await desk.file(PRIVATE, on="2026-03-01"))
    page = await desk.page()
    assert (page.content, page.timeline) == (before.content, before.timeline)
    assert [entry.text for entry in report.restored] == ["The gate code is 1234."]


@pytest.mark.parametrize("replacement", ["The gate code is 9999.", f"The gate code is 9999, and no longer {MARK}."])
async def test_its_words_leave_the_timeline_and_the_statement_that_superseded_them(desk, model, private, replacement):
    plan(model, lambda b: {"supersede": [supersede(b.handle("gate"), replacement, quote="code is 9999")]})
    await desk.file("The gate code is 9999.", on="2026-04-01")
    await forget(desk, private)
    assert "The gate code is 9999" in (await desk.page()).content


async def test_after_a_move_and_a_merge(desk, model, private):
    plan(
        model,
        lambda b: {
            "pages": [{"page": "new1", "title": "Gates"}],
            "move": [{"statements": [b.handle("gate")], "page": "new1"}],
        },
    )
    await desk.file("About the gate.")
    plan(model, lambda b: {"merge": [{"page": b.pages["Gates"], "into": b.pages["Notes"]}]})
    await desk.file("About the gate and the roof.")
    await forget(desk, private)
    assert NEIGHBOUR in (await desk.page()).content


async def test_after_consolidating_and_summarising(desk, model, private):
    text = f"Under a flat roof, the gate code is {MARK}."
    plan(model, lambda b: {"consolidate": [{"statements": list(b.statements), "text": text}]})
    await desk.file("About the gate.")
    plan(model, lambda b: {"pages": [{"page": b.pages["Notes"], "summary": text, "rests_on": [b.handle("roof")]}]})
    await desk.file("More about the gate.")
    await forget(desk, private)
    assert (await desk.page()).content.startswith(
        f"## Executive Summary\n\n{NEIGHBOUR}\n\n## Key Facts\n\n- {NEIGHBOUR} ["
    )


async def test_titles_headings_shelves_tags_and_names_made_from_it_are_reverted(desk, model):
    page_id = (await desk.file(NEIGHBOUR)).receipt.pages[0].page_id
    words = {"title": f"Notes and {MARK}", "shelf": MARK, "tags": [MARK]}
    model.script = [
        {
            "pages": [{"page": page_id} | words],
            "add": [add(page_id, PRIVATE, heading=MARK)],
            "name": [{"name": MARK, "page": page_id}],
        }
    ]
    private = await desk.file(PRIVATE)
    model.script = [
        {
            "pages": [{"page": page_id, "title": f"Doors and {MARK}"}],
            "add": [add(page_id, "The door is red.", heading=MARK)],
        }
    ]
    await desk.file("The door is red.")
    await desk.create_page(wiki="Notes", title="Index", content=f"See Page:{page_id}.")

    await forget(desk, private)
    page = await desk.page("Doors")
    assert (page.shelf, page.tags, desk.rows(Entity)) == ("", [], [])
    assert (page.content.count("\n- "), "###" in page.content) == (2, False)


@pytest.mark.parametrize("built_on", [False, True])
async def test_a_page_that_it_made_goes_with_it_unless_others_have_built_on_it(desk, model, built_on):
    model.script = [{"pages": [{"page": "new1", "title": MARK}], "add": [add("new1", PRIVATE)]}]
    private = await desk.file(PRIVATE)
    if built_on:
        model.script = [{"add": [add(private.receipt.pages[0].page_id, "The gate is green.")]}]
        await desk.file("The gate is green.", title="Painting")
    await forget(desk, private)
    assert list(await desk.pages()) == ["Painting"] * built_on


async def test_a_block_that_a_person_reworded_is_kept_and_reported(desk, private):
    await desk.edit(await desk.page(), PRIVATE, "Ask me for the gate code.")
    report = await forget(desk, private)
    assert [entry.text for entry in report.kept_by_hand] == ["Ask me for the gate code."]
    assert (await desk.page()).content.endswith("\n- Ask me for the gate code.\n")


@pytest.mark.parametrize("moment", ["while the model thinks", "before the commit"])
async def test_while_it_is_being_filed(desk, model, moment):
    asked, forgotten, honest = threading.Event(), threading.Event(), model.respond

    def slow(request):
        asked.set()
        forgotten.wait(30 if moment == "while the model thinks" else 0)
        return honest(request)

    model.respond = slow
    transcript = await desk.get_transcript(transcript_id=await desk.say(PRIVATE))
    (job,) = desk.librarian.claim(desk.wiki, 1).jobs
    planning = asyncio.create_task(desk.librarian.plan(job))
    await (asyncio.to_thread(asked.wait, 30) if moment == "while the model thinks" else planning)
    await forget(desk, transcript)
    forgotten.set()
    await planning
    assert desk.librarian.commit(job).result == "stale"
    assert files_holding(desk.services.settings.home, MARK) == []


async def test_a_plan_for_another_transcript_that_saw_its_words_is_not_kept(desk, model, private):
    def summarise_after_the_forgetting(request):
        forgetting.forget_transcript(desk.ctx, private.transcript_id)
        return {"pages": [{"page": private.receipt.pages[0].page_id, "summary": PRIVATE}], "left_out": PRIVATE}

    model.script = [summarise_after_the_forgetting]
    assert (await desk.file("The gate is green.")).status == "ingested"
    assert files_holding(desk.services.settings.home, MARK) == []


async def test_it_stays_away_until_it_is_deliberately_added_again(desk):
    transcript = await desk.file("Hello.", PRIVATE, external_id="chat")
    await forget(desk, transcript)
    for copy, external_id in [
        (["Edited."], "chat"),
        (["Hello.", PRIVATE], None),
        (["Hello."], None),
        (["Hello.", PRIVATE, "More."], "new"),
    ]:
        with pytest.raises(ForgottenError, match="again=true"):
            await desk.say(*copy, external_id=external_id)
    await desk.say("Hello.", "Another conversation.")
    await desk.file("Hello.", PRIVATE, external_id="chat", again=True)
    await desk.say("Hello.", PRIVATE, "More.", external_id="chat")
    assert PRIVATE in (await desk.page()).content


async def test_a_cleanup_that_a_crash_cut_short_is_finished_at_the_next_start(open_services, monkeypatch):
    desk = await Desk(open_services()).open()
    transcript = await desk.file(PRIVATE)
    desk.services.search.rebuild(desk.wiki)
    monkeypatch.setattr(forgetting, "finish_cleanups", lambda services: None)
    await desk.forget_transcript(transcript_id=transcript.transcript_id)
    assert files_holding(desk.services.settings.home, MARK)
    finish_cleanups(open_services())
    assert files_holding(desk.services.settings.home, MARK) == []


@pytest.mark.slow
async def test_in_a_running_service_no_file_keeps_its_words_or_a_deleted_wikis(tmp_path):
    talk = tmp_path / "talk.json"
    talk.write_text(
        json.dumps([{"role": "user", "content": f"We deploy the {MARK} service to production on Tuesdays."}])
    )
    kept = [{"role": "user", "content": "We deploy the billing service to staging on Mondays."}]
    with Service(tmp_path / "home") as service:
        added = json.loads(service.cli("add", talk, "--wiki", "Notes", "--wait", "--json").stdout)
        transcript_id = added["transcripts"][0]["transcript_id"]
        async with service.mcp("/mcp?tools=all") as tools:
            await tools.add_transcript(wiki="Notes", messages=kept, wait_seconds=60)
            await tools.reindex(wiki="Notes")
            assert "Add --yes" in service.cli("forget", transcript_id, stdin=subprocess.DEVNULL).stderr
            assert "Removed: We deploy" in service.cli("forget", transcript_id, "--yes").stdout
            assert files_holding(tmp_path, MARK) == ["talk.json"]
        service.stop()
        service.start()
        service.cli("add", talk, "--wiki", "Notes", "--wait")
        async with service.mcp("/mcp?tools=all") as tools:
            await tools.reindex(wiki="Notes")
            assert files_holding(tmp_path, MARK) == ["talk.json"]
            assert (await tools.search(query="billing", kind="page"))["results"]

            with pytest.raises(ToolFailedError, match="confirm with its name"):
                await tools.delete_wiki(wiki="Notes", confirm="Other")
            await tools.delete_wiki(wiki="Notes", confirm="notes")
            assert (await tools.list_wikis())["wikis"] == files_holding(tmp_path, "staging on Mondays") == []
        workflow = (await service.temporal()).get_workflow_handle(f"librarian-of-wiki-{added['wiki_id']}")
        await eventually(workflow.describe, lambda described: described.status.name == "COMPLETED")


async def test_forgetting_a_greeting_does_not_bar_every_conversation_that_opens_with_it(desk):
    await desk.forget_transcript(transcript_id=await desk.say("Hi"))
    assert (await desk.file("Hi", NEIGHBOUR)).status == "ingested"


@pytest.mark.parametrize("typed", [" (checked)", "\n  - ask Ana"])
async def test_a_block_with_more_typed_after_its_citation_is_reported_and_loses_the_citation(desk, private, typed):
    page = await desk.edit(await desk.page(), f"{private.transcript_id}#m1)", f"{private.transcript_id}#m1){typed}")
    assert (await desk.explain_statement(page_id=page.page_id, words="gate")).statements[0].quotes
    report = await desk.forget_transcript(transcript_id=private.transcript_id)
    assert [PRIVATE in entry.text for entry in report.kept_by_hand] == [True]
    assert (await desk.page()).content.endswith(f"- {PRIVATE}{typed}\n")
    assert_sound(desk)


async def test_copies_pasted_with_their_citation_go_too(desk, private):
    line = (await desk.page()).content.splitlines()[-1]
    await desk.update_wiki(wiki="Notes", content=f"Welcome.\n\n{line}\n", base_revision=1)
    await desk.create_page(wiki="Notes", title="Mine", content=f"Mine.\n\n{line}\n")
    assert len((await forget(desk, private)).removed) == 3
    assert (await desk.get_wiki(wiki="Notes")).content.startswith("Welcome.\n")


async def test_a_name_that_later_filings_took_from_the_page_goes(desk, model):
    private = await desk.file(f"Our vendor is {MARK.title()} Ltd.")
    borrowed = add(private.receipt.pages[0].page_id, f"{MARK.title()} raised prices.", quote="raised prices")
    model.script = [{"add": [borrowed], "left_out": f"That it is {MARK.title()} was known."}]
    await desk.file("The vendor raised prices.")
    await forget(desk, private)
    assert ["The vendor raised prices." in page.content for page in (await desk.pages()).values()] == [True]


async def test_what_comes_back_is_the_persons_correction(desk, model):
    await desk.file("The gate code is 1111.")
    await desk.edit(await desk.page(), "- The gate code is 1111.", "3. The gate code is 2222.")
    plan(model, lambda b: {"supersede": [supersede("b1", PRIVATE)]})
    private = await desk.file(PRIVATE)
    (dispute,) = (await desk.list_findings(wiki=desk.wiki)).findings
    await desk.review_finding(wiki=desk.wiki, finding_id=dispute.finding_id, decision="accept", choice=1)
    assert "2222" not in (await desk.page()).content
    await forget(desk, private)
    assert "The gate code is 2222." in (await desk.page()).content


@pytest.mark.parametrize("name", ["Kennedy", "Müller", "Ковальский"])
async def test_a_name_leaves_other_receipts_however_it_is_stemmed_or_spelt(desk, model, name):
    private = await desk.file(f"Our vendor is {name}.")
    page_id = private.receipt.pages[0].page_id
    invented = add(page_id, f"{name} is late.", quote="never said")
    model.script = [{"left_out": f"That it is {name} was known."}, *[{"add": [invented]}] * 3, {"left_out": "Chat."}]
    *_, unrelated = [await desk.file(said) for said in ("The same vendor.", "The vendor is late.", "Good night.")]
    await desk.forget_transcript(transcript_id=private.transcript_id)
    assert name not in str([transcript.receipt for transcript in desk.rows(Transcript)])
    assert (await desk.get_receipt(transcript_id=unrelated.transcript_id)).receipt.note == "Chat."


@pytest.mark.parametrize("since", ["archived", "retitled"])
async def test_a_title_leaves_the_one_line_summary_of_any_page_that_links_it(desk, model, since):
    model.script = [{"pages": [{"page": "new1", "title": MARK}], "add": [add("new1", PRIVATE)]}]
    private = await desk.file(PRIVATE)
    page_id = private.receipt.pages[0].page_id
    status = "archived" if since == "archived" else "active"
    await desk.create_page(wiki="Notes", title="Index", content=f"See Page:{page_id}.", status=status)
    if since == "retitled":
        await desk.update_page(page_id=page_id, base_revision=1, title="Gates")
    await forget(desk, private)
