"""Reads the conversations in a file, folder, zip or stream. Bad content is reported as a problem, never raised."""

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


def read_stream(data: IO[bytes], name: str, where: str) -> Iterator[Found]:
    """Every conversation in standard input or an upload. `name` may give a title or a date, and is never opened."""
    with tempfile.TemporaryFile() as copy:
        if not (data.seekable() and data.tell() == 0):
            shutil.copyfileobj(data, copy)
            data = copy
        yield from _read_file(Folder().add(where, name, lambda: archives.borrow(data), named=True), None)


def _read_folder(files: Iterable[File], where: str, budget: archives.UnpackBudget | None) -> Iterator[Found]:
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


def _read_file(file: File, budget: archives.UnpackBudget | None) -> Iterator[Found]:
    try:
        if packing := archives.packing_of(file):
            with archives.unpack(file, packing, budget) as (unpacked, budget):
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
    except archives.READ_ERRORS as error:
        yield ReadProblem(file.where, f"it can't be read: {getattr(error, 'strerror', None) or error}.")


def _read_source(source: SourceFile) -> Iterator[Found]:
    file = source.file
    file_format = (
        None if source.is_empty else next((candidate for candidate in FORMATS if candidate.recognises(source)), None)
    )
    if file_format is None:
        yield from _report_unrecognised(source)
        return
    kept = blank = reported = 0
    for number, (draft, file_key) in enumerate(with_file_keys(file_format.read(source), file), start=1):
        result = draft if isinstance(draft, ReadProblem) else _validate_draft(draft, source, number, file_key)
        if result is None:
            blank += 1
        elif isinstance(result, ReadProblem):
            reported += 1
            if reported <= limits.FAULTS_PER_FILE:
                yield result
        else:
            kept += 1
            yield result
    if (unlisted := reported - limits.FAULTS_PER_FILE) > 0:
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


def _validate_draft(draft: DraftConversation, source: SourceFile, number: int, file_key: str | None) -> Found | None:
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
    conversation.provenance = provenance_of(turns, draft.abandoned, source, file_key)
    return conversation


def _or_empty_notice(results: Iterator[Found], where: str) -> Iterator[Found]:
    """The results of a folder or zip, or a notice if there are none."""
    if (first := next(results, None)) is None:
        yield ReadProblem(where, "it holds no conversations.", notice=True, skipped=0)
    else:
        yield first
        yield from results
