import gzip

import pytest

from tests.features.importers.samples import (
    CODEX_HEADER,
    FILES,
    GEMINI_HEADER,
    as_lines,
    event,
    log_line,
    only,
    read,
    response_item,
    texts,
)
from wikifold.base.folders import zstd


def test_claude_code_drops_a_rewound_branch_but_not_what_compaction_or_a_dangling_link_cut_off():
    start = [log_line("user", "Start", "u1"), log_line("assistant", "Ready", "a1", "u1")]
    log = as_lines(
        *start,
        log_line("user", "First try", "u2", "a1"),
        log_line("assistant", "First answer", "a2", "u2"),
        log_line("user", "Second try", "u3", "a1"),
        log_line("assistant", "Second answer", "a3", "lost"),
        *start,
        {"type": "system", "subtype": "compact_boundary", "uuid": "c", "logicalParentUuid": "a3"},
        log_line("user", "Recap", "r", "c", isCompactSummary=True),
        log_line("user", "Go on", "u4", "r"),
    )
    conversation = only(log + '{"type": "assistant", "mess')
    assert texts(conversation) == ["Start", "Ready", "Second try", "Second answer", "Go on"]
    assert (conversation.external_id, conversation.title) == ("claude-code:s1", "Start")


def test_claude_code_keeps_only_what_a_person_typed():
    log = as_lines(
        {"type": "custom-title", "customTitle": "Trams"},
        {"type": "ai-title", "aiTitle": "Timetables"},
        log_line("user", "<ide_selection>x</ide_selection>Use UTC.<system-reminder>Hush</system-reminder>"),
        log_line("assistant", "Looking.", reply="m1"),
        log_line("user", [{"type": "tool_result", "content": "42"}]),
        log_line("assistant", "Done.", reply="m1"),
        {"type": "queue-operation", "reason": "absorbed_mid_turn", "content": "And buses."},
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "And buses."}},
        {
            "type": "attachment",
            "attachment": {"type": "queued_command", "prompt": "Hi", "commandMode": "task-notification"},
        },
        log_line("user", "[Request interrupted by user]"),
        log_line("user", "<command-name>/clear</command-name><command-args></command-args>"),
        log_line(
            "user",
            "<command-message>plan</command-message><command-name>/plan</command-name><command-args>ferries</command-args>",
        ),
        log_line("user", "Skill text", isMeta=True),
    )
    conversation = only(log)
    assert texts(conversation) == ["Use UTC.", "Looking.\n\nDone.", "And buses.", "/plan ferries"]
    assert conversation.title == "Trams"


@pytest.mark.parametrize(
    "log",
    [
        as_lines(log_line("user", "Search for it", isSidechain=True)),
        as_lines({"type": "summary", "summary": "Old", "leafUuid": "x"}),
        as_lines(GEMINI_HEADER | {"kind": "subagent"}, {"type": "user", "content": "Search for it"}),
        as_lines(CODEX_HEADER),
        as_lines({"hook_event_name": "Stop", "transcript_path": __file__, "last_assistant_message": "Done"}),
    ],
)
def test_a_recognised_file_with_nothing_said_says_so(log):
    conversations, (problem,) = read(log)
    assert (conversations, "no messages" in problem.reason) == ([], True)


def test_codex_keeps_one_of_each_mirrored_message_and_honours_undo():
    def exchange(prompt, reply):
        return [
            response_item("user", "Injected by a plugin"),
            response_item("user", prompt),
            event("user_message", message=prompt),
            event("item_completed", item={"type": "AgentMessage", "content": [{"type": "Text", "text": reply}]}),
            response_item("assistant", reply),
        ]

    log = as_lines(
        CODEX_HEADER,
        {"type": "session_meta", "payload": {"id": "parent"}},
        *exchange("Check it.", "Failed."),
        *exchange("Delete it.", "Deleted."),
        event("thread_rolled_back", num_turns=1),
        *exchange("Check it.", "Failed."),
        response_item("user", "<environment_context>fish</environment_context>"),
        response_item("user", "# Context from my IDE setup:\n## My request for Codex:\nFix it."),
        event("thread_name_updated", thread_name="Pumps"),
    )
    conversation = only(log)
    assert texts(conversation) == ["Check it.", "Failed.", "Check it.", "Failed.", "Fix it."]
    assert (conversation.external_id, conversation.title) == ("codex:r1", "Pumps")


@pytest.mark.parametrize("compress", [zstd.compress, gzip.compress])
def test_a_compressed_log_reads_the_same(compress):
    assert only(compress(FILES["codex"].encode()), "rollout.jsonl.zst") == only(FILES["codex"])


def test_gemini_is_replayed_but_a_summary_does_not_erase_what_was_said():
    def message(id, kind, content):
        return {"id": id, "type": kind, "content": content}

    log = as_lines(
        GEMINI_HEADER,
        message("0", "user", "<session_context>Linux</session_context>"),
        message("1", "user", "Hello"),
        message("2", "gemini", "H"),
        message("2", "gemini", [{"text": "Hmm", "thought": True}, {"text": "Hi"}]),
        message("3", "user", "Oops"),
        message("4", "gemini", "What?"),
        {"$rewindTo": "3"},
        {"$set": {"messages": [message("5", "user", "<state_snapshot>…"), message("6", "gemini", "Hi")]}},
        message("7", "user", "Bye"),
    )
    assert texts(only(log)) == ["Hello", "Hi", "Bye"]
