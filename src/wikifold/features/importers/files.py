"""Reads the conversations in a file, folder, zip or stream. Bad content is reported as a problem, never raised."""

import os
import platform
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO

from pydantic import ValidationError

from wikifold.base import folders, limits
from wikifold.base.decoding import NotTextError, describe_guess
from wikifold.base.errors import InvalidInputError, ReadProblem, UnreadableError
from wikifold.base.folders import File, Folder, from_disk
from wikifold.base.text import digest, plural, shorten, storable
from wikifold.features.importers.formats import FORMATS
from wikifold.features.importers.reader import DraftConversation, Turn
from wikifold.features.importers.source import SourceFile, open_source
from wikifold.wiki.transcripts.conversation import Conversation, Provenance, hash_as_stored, public_text, public_title

ReadResult = Conversation | ReadProblem

_NAMES_SHOWN = 3
_KEYS_SHOWN = 6

FileState = tuple[int, int]  # a file's modification time and size


class _NoFormatError(UnreadableError):
    pass


def read_path(path: Path, only: Collection[str] | None = None) -> Iterator[ReadResult]:
    """Every conversation in a file, folder or zip, and what had to be left out. `only` picks a folder's files."""
    try:
        if path.is_dir():
            folder, problems = folders.from_disk(path)
            yield from problems
            results = _read_folder(
                (file for file in folder.walk() if only is None or file.where in only), str(path), None
            )
            yield from _or_empty_notice(results, str(path)) if only is None else results
        elif path.is_file():
            yield from _read_file(folders.file_on_disk(path), None)
        else:
            with path.open("rb") as pipe:
                yield from read_stream(pipe, "", str(path))
    except OSError as error:
        yield ReadProblem(str(path), f"{error.strerror}.")


def read_stream(data: IO[bytes], name: str, where: str) -> Iterator[ReadResult]:
    """Every conversation in standard input or an upload. `name` may give a title or a date, and is never opened."""
    with tempfile.TemporaryFile() as copy:
        if not (data.seekable() and data.tell() == 0):
            shutil.copyfileobj(data, copy)
            data = copy
        yield from _read_file(Folder().add(where, name, lambda: folders.borrow(data), named=True), None)


def _read_folder(files: Iterable[File], where: str, budget: folders.UnpackBudget | None) -> Iterator[ReadResult]:
    skipped = []
    for file in files:
        if file.taken or any(file_format.is_companion(file) for file_format in FORMATS):
            continue
        try:
            yield from _read_file(file, budget)
        except (NotTextError, _NoFormatError):
            skipped.append(file.name)
    if skipped:
        names = ", ".join(skipped[:_NAMES_SHOWN]) + (", …" if len(skipped) > _NAMES_SHOWN else "")
        reason = f"passed over {plural(len(skipped), 'other file')} ({names}). Name a text file to add it."
        yield ReadProblem(where, reason, notice=True, skipped=0)


def _read_file(file: File, budget: folders.UnpackBudget | None) -> Iterator[ReadResult]:
    try:
        if packing := folders.archive_format_of(file):
            with folders.unpack(file, packing, budget) as (unpacked, budget):
                if isinstance(unpacked, Folder):
                    yield from _or_empty_notice(_read_folder(unpacked.walk(), file.where, budget), file.where)
                else:
                    yield from _read_file(unpacked, budget)
        else:
            with open_source(file) as source:
                yield from _read_source(source)
    except UnreadableError as error:
        if isinstance(error, NotTextError | _NoFormatError) and not file.named:
            raise
        yield ReadProblem(file.where, str(error))
    except folders.READ_ERRORS as error:
        yield ReadProblem(file.where, f"it can't be read: {getattr(error, 'strerror', None) or error}.")


def _read_source(source: SourceFile) -> Iterator[ReadResult]:
    file = source.file
    file_format = (
        None if source.is_empty else next((candidate for candidate in FORMATS if candidate.recognises(source)), None)
    )
    if file_format is None:
        yield from _report_unrecognised(source)
        return
    kept = blank = reported = 0
    for number, (draft, file_key) in enumerate(_with_file_keys(file_format.read(source), file), start=1):
        result = draft if isinstance(draft, ReadProblem) else _validate_draft(draft, source, number, file_key)
        if result is None:
            blank += 1
        elif isinstance(result, ReadProblem):
            reported += 1
            if reported <= limits.PROBLEMS_PER_FILE:
                yield result
        else:
            kept += 1
            yield result
    if (unlisted := reported - limits.PROBLEMS_PER_FILE) > 0:
        yield ReadProblem(file.where, f"{unlisted:,} more could not be read.", skipped=unlisted)
    for problem in source.problems:
        if file_format.is_log and kept:
            problem = ReadProblem(file.where, f"left out a line: {problem.reason}", notice=True, skipped=0)
        yield problem
    if kept and (reason := describe_guess(source.encoding)):
        yield ReadProblem(file.where, reason, notice=True, skipped=0)
    if not (kept or reported):
        reason = f"recognised as {file_format.name}, but it has no messages."
        yield ReadProblem(file.where, reason, notice=True, skipped=max(blank, 1))
    elif blank:
        yield ReadProblem(
            file.where, f"left out {plural(blank, 'conversation')} with no messages.", notice=True, skipped=blank
        )


def _report_unrecognised(source: SourceFile) -> Iterator[ReadProblem]:
    file = source.file
    if not (source.is_json or source.is_empty):
        raise _NoFormatError("it is in no format that Wikifold reads.")
    if source.problems:
        yield ReadProblem(file.where, source.problems[0].reason)
    elif source.is_empty:
        yield ReadProblem(file.where, "it is empty, so it has no messages.", notice=True)
    else:
        keys = ", ".join(
            shorten(storable(key), 30) for record in source.opening[:1] for key in list(record)[:_KEYS_SHOWN]
        )
        reason = (
            f"not a conversation: this JSON{f' (with {keys})' if keys else ''} is in no format that Wikifold reads. "
            'The simplest is a list of {"role", "content"} messages.'
        )
        yield ReadProblem(file.where, reason, notice=not file.named)


def _validate_draft(
    draft: DraftConversation, source: SourceFile, number: int, file_key: str | None
) -> ReadResult | None:
    written = [turn["content"] for turn in draft.turns]
    public = [public_text(turn["role"], turn["content"]) for turn in draft.turns]  # the rest never leaves this machine
    turns = [turn | {"content": text} for turn, text in zip(draft.turns, public, strict=True) if text.strip()]
    if not turns:
        return None
    occurred_at = draft.occurred_at or next((turn["at"] for turn in turns if turn["at"]), None)
    title = public_title(draft.title, written, public)
    try:
        conversation = Conversation.model_validate(
            {"title": title, "external_id": draft.external_id, "occurred_at": occurred_at, "messages": turns}
        )
    except ValidationError as error:
        title_suffix = f" ({shorten(storable(title), 60)})" if title else ""
        return ReadProblem(
            source.file.where, f"conversation {number}{title_suffix}: {InvalidInputError.of(error.errors())}"
        )
    conversation.provenance = _provenance_of(turns, draft.abandoned, source, file_key)
    return conversation


def _or_empty_notice(results: Iterator[ReadResult], where: str) -> Iterator[ReadResult]:
    """The results of a folder or zip, or a notice if there are none."""
    if (first := next(results, None)) is None:
        yield ReadProblem(where, "it holds no conversations.", notice=True, skipped=0)
    else:
        yield first
        yield from results


def _with_file_keys(
    drafts: Iterable[DraftConversation | ReadProblem], file: File
) -> Iterator[tuple[DraftConversation | ReadProblem, str | None]]:
    """Each conversation, with the key that it will have in the file's next version. One with an id needs none.

    Several in a file are told apart by their titles. Untitled ones can't be, since any of them may be new.
    """
    drafts, key = iter(drafts), _file_key(file)
    first = list(islice(drafts, 2))
    titles: Counter[str] = Counter()
    for draft in chain(first, drafts):
        if key is None or isinstance(draft, ReadProblem) or draft.external_id:
            yield draft, None
        elif len(first) == 1:
            yield draft, key
        else:
            title = storable(draft.title or "")
            titles[title] += bool(title)
            yield draft, digest(key, title, str(titles[title])) if title else None


def _file_key(file: File) -> str | None:
    """A hash of a file's location. Of an upload only the name is known, and of standard input nothing."""
    if file.path:
        return digest(platform.node(), storable(os.path.realpath(file.path)))
    return digest(storable(file.where)) if file.name else None


def _provenance_of(turns: list[Turn], abandoned: list[Turn], source: SourceFile, key: str | None) -> Provenance:
    has_ids = "id" in turns[0]
    return Provenance.model_construct(
        file=key,
        by_name=bool(key) and not source.file.path,
        is_note=bool(key and source.file.path) and len(turns) == 1 and not source.is_json,
        message_ids=[digest(storable(turn["id"])) if "id" in turn else None for turn in turns] if has_ids else [],
        abandoned=[hash_as_stored(turn["role"], turn["name"], storable(turn["content"])) for turn in abandoned],
    )


# Which files of a watched folder have changed and then gone quiet.


class QuietFiles:
    """Finds the files that have changed and then stayed unchanged for a while.

    It polls, because change notices are lost on network and synced folders, and a wait for quiet needs no haste.
    Nothing is remembered between runs: the service knows what it has, and takes a conversation only once.
    """

    def __init__(self, paths: tuple[Path, ...], quiet_seconds: float) -> None:
        self._paths = paths
        self._quiet_seconds = quiet_seconds
        self._handled: dict[str, FileState] = {}
        self._changed: dict[str, tuple[FileState, float]] = {}

    def due(self) -> dict[str, FileState]:
        now, versions = time.time(), self._versions()
        changed = {}
        for path, version in versions.items():
            if self._handled.get(path) != version:
                # A modification time can lie in the future, or be set back by a copy that is still running.
                first_seen = min(version[0] / 1e9, now) if path not in self._changed else now
                changed[path] = (
                    previous
                    if (previous := self._changed.get(path)) and previous[0] == version
                    else (version, first_seen)
                )
        self._changed = changed
        return {path: version for path, (version, since) in changed.items() if now - since >= self._quiet_seconds}

    def mark_handled(self, files: dict[str, FileState]) -> None:
        self._handled |= files

    def _versions(self) -> dict[str, FileState]:
        versions = {}
        for root in self._paths:
            for path in (file.where for file in from_disk(root)[0].walk()) if root.is_dir() else [str(root)]:
                with suppress(OSError):  # removed since it was listed
                    status = Path(path).stat()
                    versions[path] = (status.st_mtime_ns, status.st_size)
        return versions
