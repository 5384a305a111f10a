"""What SQLite's single writer hides. Each test holds on both databases."""

import asyncio
import contextlib
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from filelock import FileLock, Timeout
from sqlmodel import func, select

from tests.support.desk import Desk
from tests.support.invariants import assert_sound
from wikifold.base.errors import ConflictError, NotFoundError, WikifoldError
from wikifold.base.settings import DEFAULT_CLAUDE
from wikifold.store.changes import lock_wiki
from wikifold.store.tables import Change, Spending, Transcript, Wiki

pytestmark = pytest.mark.both_databases


async def at_once(calls):
    """Each one's result or refusal. Any other exception fails the test."""

    def run(call):
        try:
            return asyncio.run(call)
        except WikifoldError as refusal:
            return refusal

    calls = list(calls)
    with ThreadPoolExecutor(len(calls)) as threads:
        return await asyncio.gather(*(asyncio.wrap_future(threads.submit(run, call)) for call in calls))


def refused(outcomes, kind):
    return sum(isinstance(outcome, kind) for outcome in outcomes)


def assert_gapless(desk):
    numbers = sorted(change.number for change in desk.rows(Change, Change.wiki_id == desk.wiki))
    assert numbers == list(range(1, desk.rows(Wiki, Wiki.id == desk.wiki)[0].change_count + 1))


async def test_a_reader_keeps_one_view(desk):
    count = select(func.count()).select_from(Transcript)
    with desk.services.database.reading() as session:
        assert session.exec(count).one() == 0
        await desk.say("The hedge was trimmed.")
        assert session.exec(count).one() == 0


async def test_the_same_thing_sent_to_two_nodes_at_once_happens_once(desk, other_node):
    nodes = [desk, other_node()] * 4
    assert len(set(await at_once(node.say("The hedge was trimmed.") for node in nodes))) == 1
    assert len(set(await at_once(node.say("The tax is due.", external_id="tax") for node in nodes))) == 1
    assert refused(await at_once(node.create_wiki(name="Garden") for node in nodes), ConflictError) == 7

    page = await desk.create_page(wiki=desk.wiki, title="Hedge", content="Beech.")
    edits = (node.update_page(page_id=page.page_id, base_revision=1, content=f"{n}.") for n, node in enumerate(nodes))
    assert refused(await at_once(edits), ConflictError) == 7

    filed = await desk.file("The loaf has risen.")
    forgetting = (node.forget_transcript(transcript_id=filed.transcript_id) for node in nodes)
    assert refused(await at_once(forgetting), NotFoundError) == 7
    assert (
        refused(await at_once(node.delete_wiki(wiki="Garden", confirm="Garden") for node in nodes), NotFoundError) == 7
    )
    assert_gapless(desk)
    assert_sound(desk)


async def test_two_librarians_on_one_job_file_it_once_and_both_calls_are_charged(desk, other_node, model):
    other, both_asked, respond = other_node(), threading.Barrier(2), model.respond
    model.respond = lambda request: (both_asked.wait(30), respond(request))[1]
    await desk.say("The hedge was trimmed.")
    outcomes = await at_once([desk.round(), other.round()])
    assert sorted(outcome.result for (outcome,) in outcomes) == ["filed", "stale"]
    assert (await desk.page()).content.count("The hedge was trimmed.") == 1
    assert [row.calls for row in desk.rows(Spending)] == [2]


@pytest.mark.postgres_only
async def test_a_wiki_deleted_while_its_work_waits_for_the_lock(desk, postgres, storage):
    await desk.say("The hedge was trimmed.")
    (job,) = desk.librarian.claim(desk.wiki, 1).jobs
    await desk.librarian.plan(job)
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
    with desk.services.database.writing() as session:
        session.delete(lock_wiki(session, desk.wiki))
        steps = [asyncio.to_thread(desk.librarian.commit, job), asyncio.to_thread(desk.librarian.give_up, job, "")]
        late = asyncio.ensure_future(at_once([desk.say("Too late."), *steps]))
        while postgres.run(waiting, storage.url) != [(3,)] and not late.done():
            await asyncio.sleep(0.01)
    said, *outcomes = await late
    assert isinstance(said, NotFoundError)
    assert [getattr(outcome, "result", outcome) for outcome in outcomes] == ["stale", "stale"]


async def test_a_storm_of_writers_on_two_nodes_leaves_the_wiki_sound(desk, other_node):
    nodes, known = [desk, other_node()], []

    async def act(seed):
        chance = random.Random(seed)
        node = Desk(nodes[seed % 2].services)  # a model's client belongs to one event loop
        node.wiki = desk.wiki
        for step in range(6):
            target = chance.choice(known or [None])
            with contextlib.suppress(NotFoundError, ConflictError):
                match chance.choice(["say", "say", "file", "file", "forget", "edit", "search"]) if target else "say":
                    case "say":
                        known.append(await node.say(f"Crate {seed}-{step} was counted."))
                    case "file":
                        await node.round(slots=2)
                    case "forget":
                        await node.forget_transcript(transcript_id=target)
                    case "edit":
                        messages = [{"role": "user", "content": f"Crate {seed}-{step} was weighed."}]
                        await node.update_transcript(transcript_id=target, messages=messages)
                    case "search":
                        await node.search(wiki=node.wiki, query="crate", mode="keyword")

    assert await at_once(map(act, range(8))) == [None] * 8
    await desk.drain()
    assert {transcript.status for transcript in desk.rows(Transcript)} == {"ingested"}
    assert_gapless(desk)
    assert_sound(desk)


@pytest.mark.postgres_only
async def test_no_step_needs_two_connections(open_services, model):
    desk = await Desk(open_services(model=DEFAULT_CLAUDE, database_connections=1)).open()
    said = await at_once(desk.say(f"Crate {number} was counted.") for number in range(8))
    await desk.drain(slots=4)
    assert (await desk.search(wiki=desk.wiki, query="crate")).results
    await desk.forget_transcript(transcript_id=said[0])
    assert desk.services.database.engine.pool.checkedin() == 1


@pytest.mark.sqlite_only
def test_processes_that_share_a_sqlite_file_write_in_turns(open_services):
    services = open_services(temporal_address="named, so the home is shared")
    another = FileLock(services.settings.home / "writer.lock", blocking=False)
    with services.database.writing(), ThreadPoolExecutor(1) as elsewhere, pytest.raises(Timeout):
        elsewhere.submit(another.acquire).result()
    with another:
        assert another.is_locked
