import asyncio

import pytest

from wikifold.store.tables import Transcript

ONE, TWO, THREE, FOUR = (f"Fact number {word} is known." for word in ("one", "two", "three", "four"))


async def shape(desk, transcript_id):
    messages = (await desk.get_transcript(transcript_id=transcript_id)).messages
    return [(message.number, message.content) for message in messages if not message.retired]


@pytest.mark.parametrize("external_id", [None, "chat-1"])
async def test_a_conversation_sent_again_longer_or_shorter_is_one_transcript(desk, external_id):
    copies = [[ONE, TWO], [ONE, TWO], [ONE, TWO, THREE], [ONE]]
    assert len({await desk.say(*copy, external_id=external_id) for copy in copies}) == 1
    assert await shape(desk, desk.rows(Transcript)[0].id) == [(1, ONE), (2, TWO), (3, THREE)]


async def test_copies_sent_at_the_same_moment_are_one_transcript(desk):
    assert len(set(await asyncio.gather(*(desk.say(ONE, TWO) for _ in range(10))))) == 1


async def test_the_same_words_are_another_conversation_under_another_id_or_on_another_day(desk):
    assert await desk.say(ONE, external_id="a") != await desk.say(ONE, external_id="b")
    assert await desk.say(TWO, on="2026-01-01") != await desk.say(TWO, on="2026-03-01")
    assert len({await desk.say("Hi", THREE), await desk.say("Hi", FOUR), await desk.say("Hi", external_id="c")}) == 3


async def test_an_edited_message_retires_and_its_number_is_never_reused(desk):
    transcript_id = await desk.say(ONE, TWO, THREE, external_id="chat")
    edited = [{"role": "user", "name": "Ana", "content": text} for text in (ONE, FOUR, THREE)]
    await desk.update_transcript(transcript_id=transcript_id, messages=edited)
    assert await shape(desk, transcript_id) == [(1, ONE), (4, FOUR), (3, THREE)]
    await desk.say(ONE, TWO, THREE, external_id="chat")  # an export from before the edit
    assert await shape(desk, transcript_id) == [(1, ONE), (4, FOUR), (3, THREE)]


@pytest.mark.parametrize("external_id", [None, "chat"])
async def test_a_message_that_was_cut_off_is_completed_and_never_cut_again(desk, external_id):
    (transcript_id,) = {await desk.say(ONE, last, external_id=external_id) for last in (TWO[:9], TWO, TWO[:12])}
    assert await shape(desk, transcript_id) == [(1, ONE), (3, TWO)]


@pytest.mark.parametrize("latest", [["Lunch is at noon."], ["We start on Monday.", "Lunch is at noon."]])
async def test_sending_only_the_latest_turns_adds_them_once(desk, latest):
    transcript_id = await desk.say(ONE, "We start on Monday.", external_id="chat")
    for _ in range(2):
        await desk.say(*latest, external_id="chat")
    assert await shape(desk, transcript_id) == [(1, ONE), (2, "We start on Monday."), (3, "Lunch is at noon.")]


async def test_updating_with_fewer_messages_rewinds(desk):
    transcript_id = await desk.say(ONE, TWO)
    await desk.update_transcript(
        transcript_id=transcript_id, messages=[{"role": "user", "name": "Ana", "content": ONE}]
    )
    assert await shape(desk, transcript_id) == [(1, ONE)]


async def test_roles_and_content_blocks_as_agents_send_them(desk):
    blocks = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": ONE}, {"type": "text", "text": TWO}]
    transcript_id = await desk.say({"role": "Human", "content": "a\x00b\ud83d"}, {"role": "AI", "content": blocks})
    messages = (await desk.get_transcript(transcript_id=transcript_id)).messages
    assert [(m.role, m.content) for m in messages] == [("user", "ab\ufffd"), ("assistant", f"{ONE}\n\n{TWO}")]


async def test_a_long_transcript_is_read_back_whole_in_parts_or_from_any_message(desk):
    texts = [f"Message {number}." for number in range(450)]
    texts[300] = "huge " * 20_000
    transcript_id = await desk.say(*texts)
    read, cursor = {}, None
    while True:
        part = await desk.get_transcript(transcript_id=transcript_id, cursor=cursor)
        assert sum(len(message.content) for message in part.messages) <= 32_000
        for message in part.messages:
            read[message.number] = read.get(message.number, "") + message.content
        if not (cursor := part.next_cursor):
            break
    assert list(read.values()) == texts
    for number in (1, 250, 301, 302, 450):
        part = await desk.get_transcript(transcript_id=transcript_id, message=number)
        assert number in [message.number for message in part.messages]


@pytest.mark.parametrize(
    "around",
    [([{"role": "system", "content": "You are a helpful assistant."}], []), (["Hi there!"], []), ([], ["Noted."])],
)
async def test_other_turns_under_one_id_are_no_edit_for_sharing_a_prompt_or_an_ok(desk, around):
    before, after = around
    for fact in ("Backups run nightly at two.", *["Dana approves all of the invoices."] * 2):
        transcript_id = await desk.say(*before, fact, *after, external_id="chat")
    said = [content for _, content in await shape(desk, transcript_id) if content.endswith(("two.", "invoices."))]
    assert said == ["Backups run nightly at two.", "Dana approves all of the invoices."]


async def test_the_copy_from_before_an_update_is_still_known_without_an_id(desk):
    transcript_id = await desk.say(ONE, TWO)
    edited = [{"role": "user", "name": "Ana", "content": text} for text in (THREE, TWO)]
    await desk.update_transcript(transcript_id=transcript_id, messages=edited)
    assert await desk.say(ONE, TWO) == await desk.say(THREE, TWO) == transcript_id
    assert await shape(desk, transcript_id) == [(3, THREE), (2, TWO)]
