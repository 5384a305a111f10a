import pytest

from tests.features.importers.samples import (
    ANSWER,
    QUESTION,
    TALK,
    as_json,
    as_lines,
    chatgpt,
    node,
    only,
    read,
    said,
    texts,
    zipped,
)
from wikifold.wiki.transcripts.conversation import NewMessage


def test_chatgpt_keeps_the_active_branch_and_only_what_was_said():
    mapping = {
        "root": {"parent": None, "message": None},
        "profile": node("root", "user", "I am a potter.", kind="user_editable_context"),
        "ask": node(
            "profile", "user", {"content_type": "audio_transcription", "text": QUESTION}, {"asset_pointer": "x"}
        ),
        "search": node("ask", "assistant", "search(hours)", recipient="web"),
        "hidden": node("search", "user", "Context.", metadata={"is_visually_hidden_from_conversation": True}),
        "kept": node("hidden", "assistant", ANSWER, at=1_780_000_010),
        "regenerated": node("hidden", "assistant", "At noon.", at=1_780_000_020),
    }
    assert texts(only([{"mapping": mapping, "current_node": "kept"}])) == [QUESTION, ANSWER]
    assert texts(only([{"mapping": mapping, "current_node": "gone"}])) == [QUESTION, "At noon."]


def test_chatgpt_survives_a_cycle():
    mapping = {"a": node("b", "user", QUESTION), "b": node("a", "assistant", ANSWER)}
    assert texts(only([{"mapping": mapping, "current_node": "b"}])) == [QUESTION, ANSWER]


def test_chatgpt_markup_leaves_the_words():
    marked = '\ue203By \ue200entity\ue202["people","Maud"]\ue201.\ue204'
    marked += " \ue200cite\ue202turn0\ue201 See【4:0†notes】 【this】."
    assert texts(only([chatgpt(words=[QUESTION, marked])]))[1] == "By Maud. See 【this】."


def test_a_conversation_keeps_its_id_as_it_grows_even_if_the_export_gives_none():
    short, grown = (only([chatgpt(id=None, words=words)]) for words in ([QUESTION], [QUESTION, ANSWER]))
    assert short.external_id == grown.external_id != only([chatgpt(id=None, words=["Other"])]).external_id


@pytest.mark.parametrize("wrapper", [{}, {"version": 2}, {"account": {"id": 1}}])
def test_an_export_may_be_wrapped(wrapper):
    conversations, _ = read(wrapper | {"conversations": [chatgpt("a"), chatgpt("b")]})
    assert [one.external_id for one in conversations] == ["chatgpt:a", "chatgpt:b"]


@pytest.mark.parametrize("wrap", [lambda one: [one], lambda one: {"conversations": [one], "account": {"id": 1}}])
@pytest.mark.parametrize("write", [as_json, as_lines])
def test_exports_joined_in_one_file_are_all_read(wrap, write):
    entries = [{"uuid": key, "chat_messages": [{"sender": "human", "text": QUESTION}]} for key in "abc"]
    conversations, problems = read("".join(write(wrap(one)) for one in entries))
    assert ([one.external_id for one in conversations], problems) == ([f"claude-ai:{key}" for key in "abc"], [])


def test_every_shard_in_an_inner_zip_is_read_and_housekeeping_is_not():
    inner = {f"conversations-00{n}.json": as_json([chatgpt(f"c{n}")]) for n in range(3)}
    inner |= {"user.json": '{"email": "a@example.org"}', "chat.html": "<html>", "file-1.dat": b"\x00\x01"}
    conversations, problems = read(zipped({"User Online Activity/Conversations.zip": zipped(inner)}))
    assert (len(conversations), problems) == (3, [])


def test_claude_ai_follows_the_newest_leaf_and_keeps_attachments():
    def message(uuid, parent, sender, minute, **fields):
        at = f"2026-08-30T09:{minute:02}:00Z"
        return {"uuid": uuid, "parent_message_uuid": parent, "sender": sender, "created_at": at, **fields}

    root = "00000000-0000-4000-8000-000000000000"
    blocks = [{"type": "thinking", "thinking": "Hmm."}, {"type": "text", "text": ANSWER}]
    messages = [
        message("typo", root, "human", 1, text="Wehn?"),
        message("edited", root, "human", 2, text="", attachments=[{"extracted_content": QUESTION}]),
        message("retry", "edited", "assistant", 4, text=f"Hmm. {ANSWER}", content=blocks),
        message("first", "edited", "assistant", 3, text="At noon."),
    ]
    conversation = only([{"uuid": "a1", "name": "", "chat_messages": messages}])
    assert (conversation.external_id, said(conversation)) == (
        "claude-ai:a1",
        [("user", QUESTION), ("assistant", ANSWER)],
    )


def test_claude_ai_manifest_says_what_to_download():
    _, (problem,) = read({"data_files": [{"filename": "conversations-000.zip", "export_url": "https://example.org"}]})
    assert "Download conversations-000.zip" in problem.reason


CALL = {"role": "assistant", "tool_calls": [{"id": "1"}]}
TOOL_RESULT = {"type": "tool_result", "content": [{"type": "text", "text": "71 degrees"}]}


@pytest.mark.parametrize(
    "document",
    [
        [
            {"role": "developer", "content": "Be brief."},
            TALK[0],
            CALL,
            {"role": "tool", "content": {"degrees": 71}},
            TALK[1],
        ],
        {"system": "Be brief.", "messages": [TALK[0], {"role": "user", "content": [TOOL_RESULT]}, TALK[1]]},
        {"input": [TALK[0], {"type": "reasoning", "summary": [{"text": "Hmm"}]}, {"type": "function_call"}, TALK[1]]},
        {"request": {"messages": TALK[:1]}, "response": {"body": {"choices": [{"message": TALK[1]}]}}},
        {"request": {"messages": TALK[:1]}, "response": {"type": "message", **TALK[1]}},
        {"Messages": [{"Role": "USER", "Content": QUESTION}, {"role": "Assistant", "refusal": ANSWER}]},
        {"contents": [{"role": "user", "parts": [{"text": QUESTION}]}, {"role": "model", "parts": [ANSWER]}]},
        as_lines({"messages": TALK[:1]}, {"messages": TALK}),
        [TALK],
    ],
)
def test_api_calls_give_what_was_said(document):
    assert said(only(document)) == [("user", QUESTION), ("assistant", ANSWER)]


def with_speakers(messages):
    return {"conversations": [{"speaker": one["role"], "text": one["content"]} for one in messages]}


@pytest.mark.parametrize("first", [QUESTION, "x" * 300_000], ids=["short", "long"])
@pytest.mark.parametrize(
    "form", [list, lambda lists: as_lines(*lists), lambda lists: as_lines(*map(with_speakers, lists))]
)
def test_several_lists_are_several_conversations(form, first):
    conversations, _ = read(form([[{"role": "user", "content": first}], TALK[::-1]]))
    assert list(map(texts, conversations)) == [[first], [ANSWER, QUESTION]]


@pytest.mark.parametrize(("date", "day"), [("20260301", "2026-03-01"), ("1772323200", "2026-03-01"), ("2026", "None")])
def test_a_small_number_is_not_a_time_in_1970(date, day):
    assert str(only({"date": date, "messages": TALK}).occurred_at)[:10] == day


@pytest.mark.parametrize(
    "message",
    [
        {"role": "AIMessage", "content": [{"type": "thinking", "thinking": "Hmm"}, {"type": "Text", "text": "Yes"}]},
        {"role": "Role.MODEL", "parts": [{"text": "Hmm", "thought": True}, {"functionCall": {}}, {"text": "Yes"}]},
        {"role": " Assistant ", "content": {"type": "text", "text": {"value": "Yes"}}},
        {"type": "ai", "data": {"content": "Yes"}},
        {"from": "gpt", "value": "Yes"},
        {"author": {"role": "assistant"}, "content": {"content_type": "text", "parts": ["Yes"]}},
    ],
)
def test_add_transcript_takes_any_dialect(message):
    assert NewMessage.model_validate(message) == NewMessage(role="assistant", content="Yes")


def test_sharegpt_counters_do_not_collide_across_files_and_scraped_html_is_text():
    def entry(reply):
        turns = [("system", "Rules"), ("human", "Is <p> a tag?"), ("function_call", "{}"), ("gpt", reply)]
        return [{"id": "0", "conversations": [{"from": role, "value": text} for role, text in turns]}]

    one, other = only(entry('<div class="markdown prose"><p>Yes &amp; <b>no</b></p></div>')), only(entry("No"))
    assert texts(one) == ["Is <p> a tag?", "Yes & **no**"]
    assert one.external_id != other.external_id


def test_slack_threads_span_days_and_people_have_names():
    thread = "1788339600.000100"
    first = [
        {"user": "U1", "ts": "1788339000.000100", "subtype": "channel_join", "text": "<@U1> has joined"},
        {"user": "U1", "ts": thread, "text": "<@U2> is *this* right &amp; in <#C1>? `*a*`"},
        {"bot_id": "B1", "username": "CI", "ts": "1788339700.000100", "attachments": [{"fallback": "Build passed"}]},
        {"user": "U9", "text": "<https://files.slack.com/a.png?t=xoxe-12|plan>"},
    ]
    reply = {
        "type": "rich_text_section",
        "elements": [{"type": "text", "text": "1 < 2 "}, {"type": "user", "user_id": "U1"}],
    }
    export = {
        "Export/Users.JSON": as_json([{"id": "U1", "profile": {"real_name": "Ana"}}, {"id": "U2", "name": "tom"}]),
        "Export/channels.json": as_json([{"id": "C1", "name": "press"}]),
        "Export/integration_logs.json": '[{"user_id": "U1"}]',
        "Export/press/2026-09-01.json": "[]",
        "Export/press/2026-09-02.json": as_json(first),
        "Export/press/2026-09-03.json": as_json(
            [{"user": "U2", "ts": "1788426000.1", "thread_ts": thread, "blocks": [reply]}]
        ),
        "__MACOSX/Export/press/._2026-09-02.json": b"\x00\x05",
    }
    conversations, problems = read(zipped(export))
    assert all(problem.notice for problem in problems)
    assert {one.external_id: said(one) for one in conversations} == {
        f"slack:C1:{thread}": [("Ana", "@tom is **this** right & in #press? `*a*`"), ("tom", "1 < 2 @Ana")],
        "slack:C1:2026-09-02": [("CI", "Build passed"), ("U9", "[plan](https://files.slack.com/a.png)")],
    }
