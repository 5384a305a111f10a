"""The error table, through the real Anthropic SDK."""

from datetime import timedelta

import pytest
from sqlmodel import update

from tests.support.anthropic_stand_in import Refuse, Say, UseTool
from tests.support.desk import Desk
from tests.support.plans import add, read_briefing
from wikifold.base.clock import now
from wikifold.base.settings import DEFAULT_CLAUDE
from wikifold.llm import holds
from wikifold.plans import applier
from wikifold.store.tables import Change, Page, SavedPlan, Statement, Wiki

FACT = "The gate is green."
NEW_PAGE = {"pages": [{"page": "new1", "title": "Notes"}]}


def let_the_hold_run_out(desk):
    with desk.services.database.writing() as session:
        session.exec(update(Wiki).values(hold_until=now() - timedelta(seconds=1)))


@pytest.mark.parametrize(
    ("refusal", "code", "least_wait"),
    [
        (Refuse(429, headers={"retry-after": "40"}), "rate_limited", 39),
        (Refuse(500), "provider_down", 0),
        (Refuse(529), "provider_down", 0),
        (Refuse(401), "key_refused", 10),
        (Refuse(403), "key_refused", 10),
        (Refuse(402), "no_credit", 10),
        (Refuse(400, "Your credit balance is too low to access the Anthropic API."), "no_credit", 10),
        (Refuse(404, "model: claude-sonnet-5-6"), "unknown_model", 10),
        (Refuse(400, "Schema is too complex for compilation."), "schema_refused", 10),
    ],
)
async def test_a_providers_fault_holds_the_wiki_says_why_and_passes(desk, model, refusal, code, least_wait):
    honest, model.respond = model.respond, refusal
    transcript_id = await desk.say(FACT)
    await desk.round()
    wiki = await desk.get_wiki(wiki="Notes")
    assert (wiki.paused.code, wiki.pending, wiki.failed) == (code, 1, 0)
    assert len(model.requests) == 1 or code == "schema_refused"  # which is tried once more with a looser schema
    assert wiki.paused.retry_at > desk.rows(Change)[-1].at + timedelta(seconds=least_wait)
    assert (await desk.get_transcript(transcript_id=transcript_id)).status == "pending"

    model.respond = honest
    let_the_hold_run_out(desk)
    await desk.drain()
    assert (await desk.get_wiki(wiki="Notes")).paused is None
    assert FACT in (await desk.page()).content


async def test_a_provider_that_cannot_be_reached_holds_the_wiki(desk, model):
    model.__exit__()
    await desk.say(FACT)
    assert [outcome.code for outcome in await desk.round()] == ["provider_down"]


async def test_a_model_that_is_not_set_up_pauses_instead_of_falling_back(open_services):
    desk = await Desk(open_services(model=DEFAULT_CLAUDE)).open()
    await desk.file(FACT)
    assert "ANTHROPIC_API_KEY" in (await desk.get_wiki(wiki="Notes")).paused.reason
    assert await desk.pages() == {}


async def test_the_daily_cap_pauses_visibly_until_it_is_raised(open_services, model):
    desk = await Desk(open_services(model=DEFAULT_CLAUDE, daily_budget=0.001)).open()
    await desk.file(FACT)
    waiting = await desk.file("The door is red.")
    wiki = await desk.get_wiki(wiki="Notes")
    assert (waiting.status, wiki.paused.code, len(model.requests)) == ("pending", "budget_reached", 1)
    assert (await desk.get_status()).spent_today > 0.001

    raised = Desk(open_services(model=DEFAULT_CLAUDE, daily_budget=1))
    raised.wiki = desk.wiki
    with raised.services.database.writing() as session:
        holds.lift_after_restart(session)
    await raised.drain()
    assert "door" in (await raised.page()).content


async def test_a_pause_by_hand_holds_until_it_is_lifted(desk):
    await desk.pause_filing(wiki="Notes")
    transcript_id = (await desk.file(FACT)).transcript_id
    with desk.services.database.writing() as session:
        holds.lift_after_restart(session)
    assert await desk.round() == []
    await desk.pause_filing(wiki="Notes", paused=False)
    await desk.drain()
    assert (await desk.get_transcript(transcript_id=transcript_id)).status == "ingested"


async def test_faults_go_back_to_the_planner(desk, model):
    model.script = [
        NEW_PAGE | {"add": [add("new1", "Zebras are striped.", quote="never said")]},
        NEW_PAGE | {"add": [add("new1", FACT)]},
    ]
    receipt = (await desk.file(FACT)).receipt
    assert "add[0]: the quote 'never said' is not in message 1" in model.requests[1].texts[-1]
    assert (receipt.added, receipt.left_out, receipt.usage.calls) == (1, [], 2)


async def test_what_still_fails_is_left_out_named_and_retryable(desk, model):
    model.script = [NEW_PAGE | {"add": [add("new1", FACT), add("new1", "Zebras are striped.", quote="never said")]}] * 3
    transcript = await desk.file(f"{FACT} The door is red.")
    assert (transcript.status, transcript.receipt.added) == ("ingested", 1)
    assert [entry.text for entry in transcript.receipt.left_out] == ["Zebras are striped."]

    assert (await desk.retry_transcripts(wiki="Notes", transcript_id=transcript.transcript_id)).requeued == 1
    await desk.drain()
    receipt = (await desk.get_transcript(transcript_id=transcript.transcript_id)).receipt
    assert (receipt.added, receipt.left_out) == (2, [])
    assert (await desk.page()).content.count("Transcript:") == 2


@pytest.mark.parametrize("correction", [Say("Sorry!"), {"left_out": "I give up."}, Refuse(529)])
async def test_a_correction_that_goes_wrong_does_not_cost_what_had_passed(desk, model, correction):
    model.script = [
        NEW_PAGE | {"add": [add("new1", FACT), add("new1", "x", quote="never said")]},
        correction,
        correction,
    ]
    assert (await desk.file(FACT)).receipt.added == 1


async def test_when_nothing_had_passed_the_corrections_error_decides(desk, model):
    unsupported = NEW_PAGE | {"add": [add("new1", "Zebras are striped.", quote="never said")]}
    model.script = [unsupported, Refuse(401), unsupported, Say("", "refusal")]
    held = await desk.file(FACT)
    assert (held.status, (await desk.get_wiki(wiki="Notes")).paused.code) == ("pending", "key_refused")

    let_the_hold_run_out(desk)
    await desk.drain()
    receipt = (await desk.get_transcript(transcript_id=held.transcript_id)).receipt
    assert (receipt.left_out[0].text, receipt.usage.calls) == ("Zebras are striped.", 3)
    assert "declined" in receipt.error


async def test_a_failed_transcript_does_not_hold_up_the_next(desk, model):
    model.script = [Refuse(400, "messages: something is wrong")]
    first, second = await desk.say(FACT), await desk.say("The door is red.")
    await desk.drain()
    failed = (await desk.list_transcripts(wiki="Notes", status="failed")).transcripts
    assert [(one.transcript_id, "rejected the request" in one.error) for one in failed] == [(first, True)]
    assert (await desk.get_transcript(transcript_id=second)).status == "ingested"


async def test_nothing_worth_keeping_is_an_outcome_with_a_reason(desk, model):
    model.script = [{"left_out": "Small talk."}]
    transcript = await desk.file("Nice weather.")
    assert (transcript.status, transcript.receipt.outcome, transcript.receipt.note) == (
        "ingested",
        "nothing_kept",
        "Small talk.",
    )


async def test_the_tools_read_this_wiki_and_no_other(desk, model):
    other = await desk.create_wiki(name="Other")
    foreign = await desk.create_page(wiki=other.wiki_id, title="Gates", content="A gate secret.")
    own = await desk.create_page(wiki="Notes", title="Tax", content="The tax is due in May.")
    model.script = [
        UseTool("search", {"query": "tax"}),
        UseTool("read_page", {"page_id": foreign.page_id}),
        UseTool("read_page", {"page_id": own.page_id}),
        {"add": [add(own.page_id, FACT)]},
    ]
    assert (await desk.file(FACT)).receipt.added == 1
    _, found, refused, read = model.requests[-1].texts
    assert own.page_id in found
    assert refused == "This wiki has no such page."
    assert list(read_briefing(read).statements.values()) == ["The tax is due in May."]


async def test_filing_on_a_page_unseen_shows_it_first(desk, model):
    for number in range(8):
        await desk.create_page(wiki="Notes", title=f"Gate {number}", content=f"Gate {number} is a green gate.")
    tax = await desk.create_page(wiki="Notes", title="Tax", content="The tax is due in May.")
    model.script = [{"add": [add(tax.page_id, FACT)]}] * 2
    assert (await desk.file(FACT)).receipt.added == 1
    assert "due in May" not in model.requests[0].briefing
    assert "due in May" in model.requests[1].texts[-1]


async def test_a_commit_that_breaks_leaves_nothing_behind_and_can_be_repeated(desk, monkeypatch):
    await desk.say(FACT)
    (job,) = desk.librarian.claim(desk.wiki, 1).jobs
    await desk.librarian.plan(job)
    with monkeypatch.context() as broken:
        broken.setattr(applier.PlanApplier, "describe_pages", lambda self: self._session.flush() or 1 / 0)
        with pytest.raises(ZeroDivisionError):
            desk.librarian.commit(job)
    assert (desk.rows(Page), desk.rows(Statement), len(desk.rows(SavedPlan))) == ([], [], 1)
    assert [desk.librarian.commit(job).result for _ in range(2)] == ["filed", "stale"]
    assert len(desk.rows(Statement)) == 1
