"""Slack's export: a folder for each channel, with a file for each day.

Slack has no conversations as such. Each thread is one, and so is what else was said in a channel on one day.
"""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from wikifold.base.errors import ReadProblem, UnreadableError
from wikifold.base.folders import READ_ERRORS, File, Folder
from wikifold.features.importers.reader import (
    DraftConversation,
    Format,
    Turn,
    as_list,
    as_record,
    as_text,
    as_word,
    first_prompt,
    parse_time,
    turn,
    with_id,
)
from wikifold.features.importers.source import Record, SourceFile, open_source

_DAY_FILE = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9].json"
_CHANNEL_LISTS = ("channels.json", "groups.json", "mpims.json", "dms.json")
_HOUSEKEEPING = (
    *("users.json", "org_users.json", *_CHANNEL_LISTS, "integration_logs.json", "canvases.json", "lists.json"),
    *("file_conversations.json", "huddle_transcripts.json", "content_flags.json"),
)
_SPOKEN_SUBTYPES = (
    *("", "bot_message", "me_message", "thread_broadcast", "reply_broadcast", "file_share", "file_comment"),
    "slackbot_response",
)
_TIMESTAMP = re.compile(r"\d{9,11}(\.\d+)?")
_MARKUP = re.compile(r"<((?:[@#!]|\w++:)[^<>|]++)(?:\|([^<>]*))?>")
_FILE_TOKEN = re.compile(r"[?&](?:t|token|pub_secret)=[\w%-]+")
_CODE_OR_BOLD = re.compile(r"`[^`]*`|(?<![\w*])\*([^\s*`](?:[^*`\n]*[^\s*`])?)\*(?![\w*])")


@dataclass
class _Workspace:
    names: dict[str, str]  # of people and channels, by id
    channel_ids: dict[str, str]  # by name


@dataclass
class _Post:
    ts: str
    thread: str
    day: str
    turn: Turn


def _recognises(source: SourceFile) -> bool:
    return any(
        _TIMESTAMP.fullmatch(as_text(message.get("ts")))
        and ("text" in message or "user" in message)
        and "role" not in message
        for record in source.opening
        for message in _messages_in(record)[:20]
    ) or bool(source.opening and source.file.matches(_DAY_FILE) and _in_export(source.file.folder.parent))


def _in_export(folder: Folder | None) -> bool:
    return bool(folder and any(map(folder.find, _CHANNEL_LISTS)))


def _messages_in(record: Record) -> list[Record]:
    """The messages in a record: the record itself, or the list that Slack's API puts under a key."""
    return [as_record(message) for message in as_list(record.get("messages"))] or [record]


def _read(source: SourceFile) -> Iterator[DraftConversation | ReadProblem]:
    """Read a whole channel at once, since a thread's replies can be in later files."""
    file = source.file
    workspace = _load_workspace(file.folder.parent or file.folder)
    messages = list(_read_posts(source, workspace))
    is_day = file.matches(_DAY_FILE)
    for other in _other_days(file) if is_day else []:
        try:
            with open_source(other) as day:
                if day.is_empty or _recognises(day):
                    other.taken = True
                    messages += _read_posts(day, workspace)
                    yield from day.problems
        except (UnreadableError, *READ_ERRORS):
            other.taken = False  # it is reported when its own turn comes
    stated = next((as_text(record.get("channel_name") or record.get("channel")) for record in source.opening), "")
    channel = (file.folder.name if is_day else "") or stated
    yield from _group_posts(messages, channel, workspace.channel_ids.get(channel, channel))


def _other_days(file: File) -> list[File]:
    file.taken = True
    return [other for other in file.folder.files.values() if not other.taken and other.matches(_DAY_FILE)]


def _group_posts(messages: list[_Post], channel: str, channel_id: str) -> Iterator[DraftConversation]:
    threads = {message.thread for message in messages if message.thread}
    groups = defaultdict(list)
    unique = {(message.ts, message.turn["name"], message.turn["content"]): message for message in messages}
    for message in sorted(unique.values(), key=lambda message: float(message.ts)):
        groups[message.thread or (message.ts if message.ts in threads else message.day)].append(message.turn)
    for key, turns in groups.items():
        subject = first_prompt(turns) if key in threads else key
        title = ": ".join(filter(None, [f"#{channel}" if channel else "Slack", subject]))
        # A day is unique only within a channel; a timestamp is anywhere.
        is_unique = channel_id or key in threads
        yield DraftConversation(turns, title, f"slack:{channel_id}:{key}" if is_unique else None)


def _read_posts(source: SourceFile, workspace: _Workspace) -> Iterator[_Post]:
    day_of_file = source.file.name[:10] if source.file.matches(_DAY_FILE) else ""
    latest = "0"
    for record in (message for entry in source.records() for message in _messages_in(entry)):
        ts = as_text(record.get("ts"))
        at = parse_time(ts)
        latest = ts if _TIMESTAMP.fullmatch(ts) else latest  # one without a time keeps its place
        if as_word(record.get("subtype")) not in _SPOKEN_SUBTYPES or record.get("hidden"):
            continue
        speaker = _speaker_of(record, workspace.names)
        text = as_text(record.get("text")).strip() or _block_text(record.get("blocks"))
        if not text and record.get("bot_id"):  # a bot's attachment is its message; a person's is a link preview
            attachments = map(as_record, as_list(record.get("attachments")))
            text = "\n\n".join(
                as_text(attachment.get("text") or attachment.get("fallback")) for attachment in attachments
            )
        if text := _to_markdown(text, workspace.names):
            day = day_of_file or (posted_at.date().isoformat() if (posted_at := at or parse_time(latest)) else "")
            yield _Post(latest, as_text(record.get("thread_ts")), day, with_id(turn("user", text, at, speaker), ts))


def _load_workspace(root: Folder) -> _Workspace:
    if not isinstance(workspace := root.memo.get(__name__), _Workspace):
        people = [*_read_list(root, "org_users.json"), *_read_list(root, "users.json")]
        names = {as_text(person.get("id")): _name_of(person) for person in people} | {"USLACKBOT": "Slackbot"}
        channels = [channel for name in _CHANNEL_LISTS for channel in _read_list(root, name)]
        ids = {
            as_text(channel.get("name")): as_text(channel.get("id"))
            for channel in channels
            if channel.get("name") and channel.get("id")
        }
        workspace = root.memo[__name__] = _Workspace(names | {id_: name for name, id_ in ids.items()}, ids)
    return workspace


def _read_list(root: Folder, name: str) -> list[Record]:
    """The records of one of the export's lists. Without a readable list there are none, and ids serve as names."""
    if not (file := root.find(name)):
        return []
    try:
        with open_source(file) as source:
            return list(source.records())
    except (UnreadableError, *READ_ERRORS):
        return []


def _name_of(person: Record) -> str:
    profile = as_record(person.get("profile")) or person
    names = (profile.get("display_name"), profile.get("real_name"), person.get("real_name"), person.get("name"))
    return next(filter(None, (as_text(name).strip() for name in names)), "")


def _speaker_of(message: Record, names: dict[str, str]) -> str | None:
    user = as_text(message.get("user"))
    name = names.get(user) or _name_of(as_record(message.get("user_profile")))
    if name and user:
        names[user] = name
    bot = as_text(message.get("username")) or _name_of(as_record(message.get("bot_profile")))
    return name or bot or user or as_text(message.get("bot_id")) or None


def _block_text(block: object, depth: int = 0) -> str:
    """Blocks as the markup that `text` would have held."""
    if depth > 10 or not isinstance(block, list | dict):
        return as_text(block)
    if isinstance(block, list):
        return "".join(_block_text(child, depth + 1) for child in block)
    kind = as_word(block.get("type"))
    if kind in ("user", "channel", "link"):
        target = {"user": f"@{block.get('user_id')}", "channel": f"#{block.get('channel_id')}"}.get(kind)
        return f"<{target or as_text(block.get('url'))}|{as_text(block.get('text'))}>"
    if kind == "text":
        return html.escape(as_text(block.get("text")), quote=False)
    inner = "".join(_block_text(block.get(key), depth + 1) for key in ("text", "elements", "fields"))
    return "" if kind == "actions" else inner.rstrip("\n") + "\n"


def _to_markdown(text: str, names: dict[str, str]) -> str:
    def resolve(markup: re.Match[str]) -> str:
        target, label = markup[1], markup[2]
        if target[0] in "@#":
            return target[0] + (names.get(target[1:]) or label or target[1:])
        if target[0] == "!":
            return label or f"@{target[1:]}"
        address = _FILE_TOKEN.sub("", target) if "slack.com/" in target or "slack-files.com/" in target else target
        if not label or label == target:
            return address
        return label if address.partition(":")[2].lstrip("/") == label else f"[{label}]({address})"

    text = _CODE_OR_BOLD.sub(lambda match: f"**{match[1]}**" if match[1] else match[0], _MARKUP.sub(resolve, text))
    # Slack escapes these three and no others.
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()


FORMAT = Format(
    "a Slack export", 80, _recognises, _read, lambda file: file.matches(*_HOUSEKEEPING) and _in_export(file.folder)
)
