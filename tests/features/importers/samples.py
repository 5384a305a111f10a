"""A small invented file of each format, and short ways to read one."""

import io
import json
import zipfile

from wikifold.base.errors import ReadProblem
from wikifold.features.importers.files import read_stream

QUESTION, ANSWER = "When does Zoë’s café open?", "At nine, and at ten on Sundays."
TALK = [{"role": "user", "content": QUESTION}, {"role": "assistant", "content": ANSWER}]


def as_json(value):
    return json.dumps(value, ensure_ascii=False, indent=1)


def as_lines(*values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def split(found):
    found = list(found)
    return [one for one in found if not isinstance(one, ReadProblem)], [
        one for one in found if isinstance(one, ReadProblem)
    ]


def read(content, name="file"):
    """The conversations and the problems."""
    content = content if isinstance(content, bytes | str) else as_json(content)
    return split(read_stream(io.BytesIO(content.encode() if isinstance(content, str) else content), name, name))


def only(content, name="file"):
    conversations, problems = read(content, name)
    assert (len(conversations), [problem for problem in problems if not problem.notice]) == (1, [])
    return conversations[0].model_copy(update={"provenance": None})  # which differs with the place of the file


def texts(conversation):
    return [message.content for message in conversation.messages]


def said(conversation):
    return [(message.name or message.role, message.content) for message in conversation.messages]


def node(parent, role, *parts, at=None, kind="text", **fields):
    content = {"content_type": kind, "parts": list(parts)}
    return {"parent": parent, "message": {"author": {"role": role}, "create_time": at, "content": content, **fields}}


def chatgpt(id="c1", title="Hours", began=1_780_000_000, words=(QUESTION, ANSWER)):
    mapping = {
        f"n{number}": node(f"n{number - 1}", "assistant" if number % 2 else "user", text, at=began + number)
        for number, text in enumerate(words)
    }
    return {"title": title, "create_time": began, "mapping": mapping, "current_node": f"n{len(words) - 1}", "id": id}


def log_line(role, content, uuid=None, parent=None, reply=None, **fields):
    line = {"type": role, "sessionId": "s1", "uuid": uuid, "parentUuid": parent, "timestamp": "2026-09-03T08:01:00Z"}
    return line | {"message": {"role": role, "content": content, "id": reply}} | fields


def event(kind, **payload):
    return {"type": "event_msg", "payload": {"type": kind, **payload}}


def response_item(role, text):
    content = [{"type": "input_text" if role == "user" else "output_text", "text": text}]
    return {"type": "response_item", "payload": {"type": "message", "role": role, "content": content}}


CODEX_HEADER = {"type": "session_meta", "payload": {"id": "r1", "timestamp": "2026-09-04T10:00:00Z"}}
GEMINI_HEADER = {"sessionId": "g1", "projectHash": "p", "startTime": "2026-04-29T21:39:22Z"}

FILES = {
    "messages": as_json(TALK),
    "message lines": as_lines(*TALK),
    "own form": as_json({"title": "Hours", "external_id": "x", "occurred_at": "2026-01-02", "messages": TALK}),
    "responses": as_json(
        {"model": "m", "input": QUESTION, "output": [response_item("assistant", ANSWER)["payload"]]},
    ),
    "chatgpt": as_json([chatgpt()]),
    "claude.ai": as_json(
        [
            {
                "uuid": "a1",
                "name": "Hours",
                "chat_messages": [
                    {"uuid": "1", "sender": "human", "text": QUESTION, "attachments": []},
                    {"uuid": "2", "parent_message_uuid": "1", "sender": "assistant", "content": [{"text": ANSWER}]},
                ],
            }
        ]
    ),
    "claude code": as_lines(log_line("user", QUESTION, "1"), log_line("assistant", [{"text": ANSWER}], "2", "1")),
    "codex": as_lines(CODEX_HEADER, event("user_message", message=QUESTION), response_item("assistant", ANSWER)),
    "gemini": as_lines(
        GEMINI_HEADER,
        {"id": "1", "type": "user", "content": [{"text": QUESTION}]},
        {"$set": {"summary": "Hours", "messages": []}},
        {"id": "2", "type": "gemini", "content": ANSWER},
    ),
    "sharegpt": as_json(
        [{"id": 0, "conversations": [{"from": "human", "value": QUESTION}, {"from": "gpt", "value": ANSWER}]}]
    ),
    "slack": as_json(
        [
            {"user": "U1", "ts": "1788339600.000100", "text": QUESTION, "user_profile": {"real_name": "Ana"}},
            {"user": "U2", "ts": "1788339660.000100", "thread_ts": "1788339600.000100", "blocks": [{"text": ANSWER}]},
        ]
    ),
    "webvtt": f"WEBVTT\n\n00:01.000 --> 00:02.000\n<v Ana>{QUESTION}</v>\n\n00:03.000 --> 00:04.000\n<v Tom>{ANSWER}\n",
    "srt": f"1\n00:00:01,000 --> 00:00:02,000\nAna: {QUESTION}\n\n2\n00:00:03,000 --> 00:00:04,000\nTom: {ANSWER}\n",
    "pasted": f"You said:\n{QUESTION}\nChatGPT said:\n{ANSWER}\n",
    "markdown": f"---\ntitle: Hours\n---\n## User\n\n{QUESTION}\n\n## Assistant\n\n{ANSWER}\n",
}
