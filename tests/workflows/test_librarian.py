import asyncio
import threading

from sqlalchemy import event
from temporalio.service import RPCError, RPCStatusCode

from tests.support.anthropic_stand_in import Refuse, Say
from tests.support.histories import record_if_asked
from tests.support.plans import file_each_sentence, read_briefing
from tests.support.service import eventually
from wikifold.plans import applier, checker
from wikifold.workflows.librarian import LibrarianState, LibrarianWorkflow

MARKER = "zebracorn"


async def drained(desk, wiki=None):
    return await eventually(lambda: desk.get_wiki(wiki=wiki or desk.wiki), lambda found: not found.pending, 60)


async def status_once(workflow, doing):
    async def status():
        try:
            return await workflow.query(LibrarianWorkflow.status)
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
            return None  # add_transcript can answer before the workflow has started

    return await eventually(status, lambda state: state and state.doing == doing)


def break_on(monkeypatch, owner, name, word):
    """Makes a step raise, with the transcript's words in the exception and its cause, when it meets this word."""
    original = getattr(owner, name)

    def broken(self, *plan):
        if word in (words := (plan[0] if plan else self.plan).model_dump_json()):
            raise ValueError(words) from KeyError(words)
        return original(self, *plan)

    monkeypatch.setattr(owner, name, broken)


async def test_history_holds_ids_and_codes_and_never_words(desk, model, workflow, monkeypatch, caplog):
    """Also the source of the committed histories: see docs/contributing.md."""
    break_on(monkeypatch, checker.PlanChecker, "run", "planning")
    break_on(monkeypatch, applier.PlanApplier, "apply_edits", "committing")
    await desk.describe_wiki(wiki=desk.wiki, name=MARKER, description=MARKER)
    model.script = [Refuse(529, MARKER), *[Say(MARKER)] * 3]
    ids = []
    for fate in ("is refused", "is fine", "breaks planning", "breaks committing"):
        ids.append(await desk.say(f"The {MARKER} {fate}.", title=MARKER, name=MARKER, external_id=MARKER + fate))
        await drained(desk)
    await desk.pause_filing(wiki=desk.wiki)
    model.respond = file_each_sentence(lambda sentence: sentence.split()[0])
    await desk.say("Sourdough needs a longer rise.")
    await desk.say("Taxes are due in May.")
    await status_once(workflow, "paused: paused_by_hand")
    await desk.pause_filing(wiki=desk.wiki, paused=False)
    await drained(desk)

    transcripts = [await desk.get_transcript(transcript_id=transcript_id) for transcript_id in ids]
    assert [transcript.status for transcript in transcripts] == ["failed", "ingested", "failed", "failed"]
    assert all("ValueError at test_librarian.py" in transcript.error for transcript in transcripts[2:])
    state = await status_once(workflow, "idle")
    assert (state.filed, state.failed) == (3, 3)

    history = await workflow.fetch_history()
    recorded = b"".join(entry.SerializeToString() for entry in history.events)
    assert MARKER.encode() not in recorded + (await workflow.describe()).raw_description.SerializeToString()
    assert MARKER not in caplog.text
    for summary in (f"Plan Transcript:{ids[1]}", f"Commit Transcript:{ids[1]}", "paused: provider_down", "ValueError"):
        assert summary.encode() in recorded
    record_if_asked(history, "librarian")


async def test_retry_after_is_honoured(desk, model, workflow):
    model.script = [Refuse(429, headers={"retry-after": "2"})]
    await desk.say("The gate is green.")
    await status_once(workflow, "paused: rate_limited")
    await desk.say("The gate is still green.")
    await drained(desk)
    assert model.requests[1].at - model.requests[0].at >= 2


async def test_continue_as_new_keeps_the_history_short_enough_to_replay_and_the_counts(desk, workflow):
    await desk.say("The gate is green.", wait_seconds=60)
    first_run = (await workflow.describe()).run_id
    while (described := await workflow.describe()).run_id == first_run:
        assert described.history_length <= 250
        await asyncio.gather(*(workflow.signal(LibrarianWorkflow.wake) for _ in range(10)))
        await status_once(workflow, "idle")
    await desk.say("The door is red.", wait_seconds=60)
    assert (await status_once(workflow, "idle")).filed == 2


async def test_a_commit_whose_result_was_lost_is_counted_and_is_no_collision(desk, workflow, monkeypatch):
    commit = desk.librarian.commit
    monkeypatch.setattr(desk.librarian, "commit", lambda job: commit(job) and commit(job))
    await desk.say("The gate is green.", wait_seconds=60)
    state = await status_once(workflow, "idle")
    assert (state.filed, state.slots) == (1, LibrarianState(desk.wiki).slots)


async def test_one_wikis_backlog_is_bounded_and_starves_no_other(desk, model, workflow):
    topics = ["sourdough", "taxes", "servers", "hedges", "violins", "glaciers", "chess", "surgery", "knitting"]
    release, honest = threading.Event(), file_each_sentence(lambda sentence: sentence.split()[0])

    def respond(request):
        if "urgent" not in str(read_briefing(request.briefing).messages):
            release.wait(60)
        return honest(request)

    model.respond = respond
    await desk.pause_filing(wiki=desk.wiki)
    for topic in topics:
        await desk.say(f"{topic} {topic} {topic}.", backlog=True)
    await desk.pause_filing(wiki=desk.wiki, paused=False)
    await eventually(lambda: len(model.requests) == 7)

    other = await desk.create_wiki(name="Other")
    urgent = await desk.add_transcript(
        wiki=other.wiki_id, messages=[{"role": "user", "content": "This is urgent."}], wait_seconds=30
    )
    release.set()
    await drained(desk)
    assert (urgent.status, model.most_at_once) == ("ingested", desk.services.settings.concurrency)


async def test_no_database_work_runs_on_the_event_loop(desk, workflow):
    threads = set()
    event.listen(
        desk.services.database.engine, "before_cursor_execute", lambda *_: threads.add(threading.current_thread())
    )
    await desk.say("The gate is green.", wait_seconds=30)
    await desk.search(query="gate")
    assert "gate" in (await desk.page()).content
    assert threads
    assert threading.current_thread() not in threads
