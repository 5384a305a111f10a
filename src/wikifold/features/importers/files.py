"""From a file, folder, zip or stream to its conversations. Nothing here raises over what a file holds."""

import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import IO

from pydantic import ValidationError

from wikifold.base import limits
from wikifold.base.errors import InvalidInputError
from wikifold.base.files import archives, folders
from wikifold.base.files.decoding import NotTextError, describe_guess
from wikifold.base.files.folders import File, Folder
from wikifold.base.files.problems import ReadProblem, UnreadableError
from wikifold.base.text import plural, shorten, storable
from wikifold.features.importers.formats import FORMATS
from wikifold.features.importers.provenance import provenance_of, with_file_keys
from wikifold.features.importers.reader import DraftConversation
from wikifold.features.importers.source import SourceFile, open_source
from wikifold.wiki.transcripts.conversation import Conversation
from wikifold.wiki.transcripts.privacy import public_text, public_title

Found = Conversation | ReadProblem

_NAMES_SHOWN = 3
_KEYS_SHOWN = 6


class _NoFormatError(UnreadableError):
    pass


def read_path(path: Path, only: Collection[str] | None = None) -> Iterator[Found]:
    """Every conversation in a file, folder or zip, and what had to be left out. `only` picks a folder's files."""
    try:
        if path.is_dir():
            folder, problems = folders.from_disk(path)
            yield from problems
            found = _read_folder(
                (file for file in folder.walk() if only is None or file.where in only), str(path), None
            )
            yield from _or_else(found, str(path)) if only is None else found
        elif path.is_file():
            yield from _read_file(folders.file_on_disk(path), None)
        else:
            with path.open("rb") as pipe:
                yield from read_stream(pipe, "", str(path))
    except OSError as error:
        yield ReadProblem(str(path), f"{error.strerror}.")


def read_stream(data: IO[bytes], name: str, where: str) -> Iterator[Found]:
    """The same for standard input or an upload. Its name may give a title or a date, and is never opened."""
    with tempfile.TemporaryFile() as copy:
        if not (data.seekable() and data.tell() == 0):
            shutil.copyfileobj(data, copy)
            data = copy
        yield from _read_file(Folder().add(where, name, lambda: archives.borrow(data), named=True), None)


def _read_folder(files: Iterable[File], where: str, allowance: archives.UnpackBudget | None) -> Iterator[Found]:
    passed_over = []
    for file in files:
        if file.taken or any(one.is_companion(file) for one in FORMATS):
            continue
        try:
            yield from _read_file(file, allowance)
        except (NotTextError, _NoFormatError):
            passed_over.append(file.name)
    if passed_over:
        names = ", ".join(passed_over[:_NAMES_SHOWN]) + (", …" if len(passed_over) > _NAMES_SHOWN else "")
        reason = f"passed over {plural(len(passed_over), 'other file')} ({names}). Name a text file to add it."
        yield ReadProblem(where, reason, notice=True, skipped=0)


def _read_file(file: File, allowance: archives.UnpackBudget | None) -> Iterator[Found]:
    try:
        if packing := archives.packing_of(file):
            with archives.unpack(file, packing, allowance) as (inside, allowance):
                if isinstance(inside, Folder):
                    yield from _or_else(_read_folder(inside.walk(), file.where, allowance), file.where)
                else:
                    yield from _read_file(inside, allowance)
        else:
            with open_source(file) as source:
                yield from _read_source(source)
    except UnreadableError as error:
        if isinstance(error, NotTextError | _NoFormatError) and not file.named:
            raise
        yield ReadProblem(file.where, str(error))
    except archives.READ_ERRORS as error:
        yield ReadProblem(file.where, f"it can't be read: {getattr(error, 'strerror', None) or error}.")


def _read_source(source: SourceFile) -> Iterator[Found]:
    file = source.file
    reader = None if source.is_empty else next((one for one in FORMATS if one.recognises(source)), None)
    if reader is None:
        yield from _unrecognised(source)
        return
    kept = blank = reported = 0
    for number, (draft, file_key) in enumerate(with_file_keys(reader.read(source), file), start=1):
        found = draft if isinstance(draft, ReadProblem) else _finish(draft, source, number, file_key)
        if found is None:
            blank += 1
        elif isinstance(found, ReadProblem):
            reported += 1
            if reported <= limits.FAULTS_PER_FILE:
                yield found
        else:
            kept += 1
            yield found
    if (unlisted := reported - limits.FAULTS_PER_FILE) > 0:
        yield ReadProblem(file.where, f"{unlisted:,} more could not be read.", skipped=unlisted)
    for damage in source.problems:
        if reader.is_log and kept:
            damage = ReadProblem(file.where, f"left out a line: {damage.reason}", notice=True, skipped=0)
        yield damage
    if kept and (reason := describe_guess(source.encoding)):
        yield ReadProblem(file.where, reason, notice=True, skipped=0)
    if not (kept or reported):
        reason = f"recognised as {reader.name}, but it has no messages."
        yield ReadProblem(file.where, reason, notice=True, skipped=max(blank, 1))
    elif blank:
        yield ReadProblem(
            file.where, f"left out {plural(blank, 'conversation')} with no messages.", notice=True, skipped=blank
        )


def _unrecognised(source: SourceFile) -> Iterator[ReadProblem]:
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


def _finish(draft: DraftConversation, source: SourceFile, number: int, file_key: str | None) -> Found | None:
    written = [one["content"] for one in draft.turns]
    public = [public_text(one["role"], one["content"]) for one in draft.turns]  # the rest never leaves this machine
    turns = [one | {"content": text} for one, text in zip(draft.turns, public, strict=True) if text.strip()]
    if not turns:
        return None
    occurred_at = draft.occurred_at or next((one["at"] for one in turns if one["at"]), None)
    title = public_title(draft.title, written, public)
    try:
        conversation = Conversation.model_validate(
            {"title": title, "external_id": draft.external_id, "occurred_at": occurred_at, "messages": turns}
        )
    except ValidationError as error:
        named = f" ({shorten(storable(title), 60)})" if title else ""
        return ReadProblem(source.file.where, f"conversation {number}{named}: {InvalidInputError.of(error.errors())}")
    conversation.provenance = provenance_of(turns, draft.abandoned, source, file_key)
    return conversation


def _or_else(found: Iterator[Found], where: str) -> Iterator[Found]:
    """Says so when a folder or zip gave nothing at all."""
    if (first := next(found, None)) is None:
        yield ReadProblem(where, "it holds no conversations.", notice=True, skipped=0)
    else:
        yield first
        yield from found
