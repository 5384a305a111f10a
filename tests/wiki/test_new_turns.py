"""What `add_transcript` is sent is added, unless it is a retry or a copy. It never withdraws anything."""

from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.plans import add, read_briefing, supersede
from wikifold.base.clock import now
from wikifold.base.text import new_id
from wikifold.store.tables import Message
from wikifold.wiki.transcripts import intake, recognition

ANA, BEN = "Ana is on call this week.", "Ben is on call this week."
REQUEST = "Please record today's payment in the ledger."
STORY = [f"Step {number} of the move was finished by the crew without any trouble." for number in range(12)]


def reply(text):
    return {"role": "assistant", "content": text}


async def send(desk, *texts, **options):
    messages = [{"role": "user", "name": "Ana", "content": one} if isinstance(one, str) else one for one in texts]
    return await desk.add_transcript(wiki=desk.wiki, messages=messages, **options)


def standing(desk, *conditions):
    messages = desk.rows(Message, *conditions)
    assert not any(message.retired for message in messages)
    return [message.content for message in sorted(messages, key=lambda message: message.position)]


async def test_a_like_sentence_under_one_id_is_another_fact(local_desk):
    invoices = ["Invoice 1041 was paid in full on 3 March.", "Invoice 1042 was paid in full on 9 March."]
    for invoice in invoices:
        await local_desk.file(invoice, external_id="ledger")
    assert standing(local_desk) == invoices
    pages = "".join(page.content for page in (await local_desk.pages()).values())
    assert ("1041" in pages, "1042" in pages) == (True, True)
    assert (await local_desk.search(wiki=local_desk.wiki, query="1041", kind="transcript")).results


async def test_batches_that_open_with_the_same_request_are_all_kept_and_each_once(desk):
    answers = [f"Invoice {number} is recorded as paid." for number in (7, 8, 9)]
    for answer in answers:
        arrivals = [(await send(desk, REQUEST, reply(answer), external_id="ledger")).arrival for _ in range(2)]
        assert arrivals in (["new", "unchanged"], ["extended", "unchanged"])
    assert [text for text in standing(desk) if text != REQUEST] == answers


async def test_a_copy_whose_middle_was_summarised_loses_and_doubles_nothing(desk):
    summary, last = "In short, the middle steps went well.", "The keys were handed over."
    await send(desk, *STORY, external_id="move")
    for _ in range(2):
        await send(desk, *STORY[:2], summary, *STORY[-2:], last, external_id="move")
    assert sorted(standing(desk)) == sorted([*STORY, summary, last])


async def test_a_yes_to_another_question_is_another_message(desk):
    for table in ("orders", "users"):
        await send(desk, reply(f"Shall I drop the table of {table}?"), "Yes", external_id="chat")
    assert standing(desk)[1::2] == ["Yes", "Yes"]


@pytest.mark.parametrize("external_id", [None, "chat"])
@pytest.mark.parametrize(
    "answers", [("The count is 1", "The count is 15"), ("No", "Now"), ("It is Ana", "It is Anand")]
)
@pytest.mark.parametrize("step", [1, -1])
async def test_an_answer_that_begins_like_another_is_not_that_one_cut_off(desk, external_id, answers, step):
    for answer in answers[::step]:
        await send(desk, REQUEST, reply(answer), external_id=external_id)
    assert set(standing(desk)) == {REQUEST, *answers}


def follow_the_rota(request):
    briefed = read_briefing("\n".join(request.texts))
    label, text = next((label, text) for label, text in briefed.messages.items() if "call" in text or "pager" in text)
    if briefed.statements:
        return {"supersede": [supersede(next(iter(briefed.statements)), text, label)]}
    return {"pages": [{"page": "new1", "title": "On call"}], "add": [add("new1", text, label)]}


@pytest.mark.parametrize("external_id", [None, "rota"])
@pytest.mark.parametrize("after", [[], [reply("Noted.")]])
@pytest.mark.parametrize("between", [BEN, "Ben has taken over the pager."])
@pytest.mark.usefixtures("unverified_filing")
async def test_a_remark_that_is_made_again_becomes_current_again(desk, model, external_id, after, between):
    model.respond = follow_the_rota
    for text in (ANA, between, ANA):
        assert (await send(desk, text, *after, external_id=external_id)).arrival != "unchanged"
        assert (await send(desk, text, *after, external_id=external_id)).arrival == "unchanged"
        await desk.drain()
        content = (await desk.page("On call")).content
        assert [one for one in (ANA, between) if one in content] == [text]


@pytest.mark.parametrize("external_id", [None, "rota"])
@pytest.mark.parametrize(
    "times",
    [
        [None] * 3,
        [now().astimezone().date().isoformat()] * 3,
        ["2026-03-02T09:00Z", "2026-03-02T12:00Z", "2026-03-02T15:00Z"],
    ],
)
async def test_that_holds_before_anything_is_filed_and_within_one_day(desk, external_id, times):
    for text, at in zip((ANA, BEN, ANA), times, strict=True):
        for _ in range(2):
            await send(desk, text, occurred_at=at, external_id=external_id)
    assert sorted(standing(desk)) == [ANA, ANA, BEN]


async def test_a_late_retry_of_a_window_of_turns_adds_nothing(desk):
    for start in (0, 2, 4, 2):
        await send(desk, *STORY[start : start + 4], external_id="move")
    assert standing(desk) == STORY[:8]


async def test_a_retry_may_cross_other_news_but_does_not_come_hours_later(desk, monkeypatch):
    await send(desk, ANA)
    await send(desk, "The kiln reaches 1,200 degrees.")
    assert (await send(desk, ANA)).arrival == "unchanged"
    monkeypatch.setattr(recognition, "now", lambda: now() + timedelta(hours=2))
    assert (await send(desk, ANA)).arrival == "new"


@pytest.mark.parametrize(("texts", "options"), [([ANA], {"backlog": True}), ([ANA, *STORY], {})])
async def test_an_import_or_a_whole_conversation_that_comes_again_is_a_copy(desk, texts, options):
    await send(desk, *texts, **options)
    await send(desk, BEN)
    assert (await send(desk, *texts, **options)).arrival == "unchanged"


@pytest.mark.parametrize("external_id", [None, "chat"])
async def test_a_conversation_stored_under_laxer_rules_for_secrets_is_still_known(desk, monkeypatch, external_id):
    texts = ["The deploy key is ghp_" + "aB3" * 12 + " for now.", *STORY[:2]]
    with monkeypatch.context() as laxer:
        laxer.setattr(intake, "_without_secrets", lambda conversation: conversation)
        await send(desk, *texts, external_id=external_id)
    assert (await send(desk, *texts, BEN, external_id=external_id)).arrival == "extended"
    assert (await send(desk, *texts, BEN, external_id=external_id)).arrival == "unchanged"
    assert standing(desk) == [*texts, BEN]


async def test_whatever_is_sent_under_one_id_is_kept_and_a_retry_changes_nothing(desk):
    words = st.sampled_from([ANA, BEN, REQUEST, "Yes", "OK", *STORY[:4]])

    @settings(max_examples=40)
    @given(st.lists(st.lists(words, min_size=1, max_size=6), min_size=2, max_size=5))
    def check(sends):
        external_id, before = new_id(), []
        for texts in sends:
            sent = intake.Conversation(
                external_id=external_id, messages=[{"role": "user", "content": t} for t in texts]
            )
            for is_retry in (False, True):
                with desk.services.database.writing() as session:
                    wiki = session.get(intake.Wiki, desk.wiki)
                    transcript, arrival = intake.store_conversation(session, wiki, desk.ctx.author, sent, backlog=False)
                assert arrival == "unchanged" or not is_retry
            stored = standing(desk, Message.transcript_id == transcript.id)
            assert set(stored) == {*before, *texts}
            before = stored

    check()
