"""What a filing is said to have done: on a page's timeline, and in the conversation's digest."""

import pytest

from tests.support.plans import add, read_briefing, source, supersede
from tests.support.traces import rows_with
from wikifold.cli.add_steps import _receipt_lines
from wikifold.store.tables import Transcript

pytestmark = pytest.mark.both_databases

LAUNCH, LATER = "The launch is on 19 January.", "The launch is on 26 January."
RENEW, DPA, REVIEW = "Renew the certificate.", "Do we need a DPA?", "The payment review slipped."


def plan(model, make):
    model.script.append(lambda request: make(read_briefing(request.briefing)))


async def events(desk, title="Launch"):
    return [entry.event for entry in (await desk.page(title)).timeline]


async def digest_of(desk, transcript):
    return (await desk.get_receipt(transcript_id=transcript.transcript_id)).receipt.digest


@pytest.fixture
async def meeting(desk, model):
    task = {"page": "new1", "text": RENEW, "owner": "Tom", "due": "2026-03-09", "sources": source(2, RENEW)}
    model.script = [
        {
            "pages": [{"page": "new1", "title": "Launch"}],
            "add": [add("new1", REVIEW), add("new1", LAUNCH) | {"kind": "decision"}],
            "open": [task, {"page": "new1", "kind": "question", "text": DPA, "sources": source(3, DPA)}],
        }
    ]
    return await desk.file(f"{REVIEW} {LAUNCH}", f"{RENEW} Tom, by 2026-03-09.", DPA, on="2026-03-01")


@pytest.fixture
async def follow_up(desk, model, meeting):
    plan(
        model,
        lambda b: {
            "supersede": [supersede(b.handle("19 January"), LATER)],
            "close": [{"statement": b.handle("certificate"), "sources": source(2, "renewed the certificate")}],
        },
    )
    return await desk.file(LATER, "Tom renewed the certificate.", on="2026-03-08")


async def test_the_timeline_tells_the_main_points_and_counts_the_rest(desk, meeting):
    assert await events(desk) == [f"Decided: {LAUNCH} · Tom took on: {RENEW} · Asked: {DPA} · and 1 more"]
    assert "timeline" not in rows_with(desk.services, "certificate")


async def test_the_timeline_puts_first_what_still_holds(desk, follow_up):
    assert (await events(desk))[-1] == f"Tom took on: {RENEW} · Asked: {DPA} · Learned: {REVIEW} · and 1 more"


async def test_superseded_words_are_on_the_timeline_once(desk, model):
    await desk.file(LAUNCH, on="2026-03-01")
    plan(model, lambda b: {"supersede": [supersede(b.handle("19 January"), LATER)]})
    await desk.file(LATER, on="2026-03-08")
    assert [LAUNCH in event for event in await events(desk, "Notes")] == [True, False]


async def test_the_timeline_drops_what_is_forgotten_or_deleted(desk, meeting):
    await desk.forget_text(wiki=desk.wiki, text="certificate")
    page = await desk.page("Launch")
    await desk.edit(page, next(line for line in page.content.split("\n") if LAUNCH in line) + "\n", "")
    (event,) = await events(desk)
    assert ("certificate" in event, LAUNCH in event, REVIEW in event) == (False, False, True)
    assert "certificate" not in str(await digest_of(desk, meeting))


async def test_each_window_of_a_conversation_tells_its_own_part(desk):
    said = ["The gate is green.", "The door is red."]
    await desk.file(said[0], on="2026-03-01", external_id="chat")
    await desk.file(*said, on="2026-03-01", external_id="chat")
    await desk.file(said[0], "Hm.", on="2026-03-02")
    assert await events(desk, "Notes") == [f"Said again: {said[0]}", f"Learned: {said[1]}", f"Learned: {said[0]}"]


async def test_a_digest_sorts_statements_by_kind_and_is_not_stored(desk, meeting):
    digest = meeting.receipt.digest
    lists = (digest.decided, digest.assigned, digest.asked, digest.learned)
    assert [[item.text for item in items] for items in lists] == [[LAUNCH], [RENEW], [DPA], [REVIEW]]
    assert (digest.assigned[0].owner, str(digest.assigned[0].due)) == ("Tom", "2026-03-09")
    assert "digest" not in desk.rows(Transcript)[0].receipt


async def test_a_receipt_shows_old_words_beside_new_and_what_was_closed(desk, meeting, follow_up):
    digest = follow_up.receipt.digest
    assert [(pair.old, pair.new) for pair in digest.superseded] == [(LAUNCH, LATER)]
    assert [(item.text, item.status) for item in digest.closed] == [(RENEW, "done")]
    earlier = await digest_of(desk, meeting)
    assert (earlier.decided[0].status, earlier.assigned[0].status, earlier.superseded) == ("superseded", "done", [])
    lines = list(_receipt_lines([{"title": "Weekly", "receipt": follow_up.receipt.model_dump(mode="json")}]))
    assert "\n".join(lines).endswith(f"- {LAUNCH}\n      now: {LATER}\n\nStatements: 1 superseded, 1 closed.")


async def test_a_digest_follows_forgetting_and_undo(desk, meeting, follow_up):
    (change, *_) = (await desk.get_history(wiki=desk.wiki)).changes
    await desk.undo(change_id=change.change_id)
    assert await digest_of(desk, follow_up) is None
    assert (await digest_of(desk, meeting)).decided[0].status is None


async def test_old_words_leave_a_receipt_with_their_conversation(desk, meeting, follow_up):
    await desk.forget_transcript(transcript_id=meeting.transcript_id)
    digest = await digest_of(desk, follow_up)
    assert (digest.superseded, [item.text for item in digest.decided]) == ([], [LATER])


@pytest.mark.parametrize(
    ("day", "name", "pair"), [("2026-02-01", "outdated", (LATER, LAUNCH)), ("2026-03-01", "disputed", (LAUNCH, LATER))]
)
async def test_words_that_replaced_nothing_are_shown_beside_the_wikis(desk, model, meeting, day, name, pair):
    plan(model, lambda b: {"supersede": [supersede(b.handle("19 January"), LATER)]})
    digest = (await desk.file(LATER, on=day)).receipt.digest
    assert [(found.old, found.new) for found in getattr(digest, name)] == [pair]


async def test_a_digest_is_bounded_and_not_repeated_for_a_citation(desk):
    transcript = await desk.file(" ".join(f"Gate {number} is {'very ' * 60}green." for number in range(30)))
    digest = transcript.receipt.digest
    assert digest.more == {"learned": 25}
    (event,) = await events(desk, "Notes")
    assert (event.count("Gate"), event.endswith("… · and 29 more")) == (1, True)
    assert len(digest.model_dump_json()) < 1500
    assert (await desk.get_transcript(transcript_id=transcript.transcript_id, message=1)).receipt.digest is None
