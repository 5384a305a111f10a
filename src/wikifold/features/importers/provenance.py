"""Gathers what helps to recognise a conversation after edits: its file, message ids and abandoned branches."""

import os
import platform
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from wikifold.base.files.folders import File
from wikifold.base.files.problems import ReadProblem
from wikifold.base.text import digest, storable
from wikifold.features.importers.reader import DraftConversation, Turn
from wikifold.features.importers.source import SourceFile
from wikifold.wiki.transcripts.conversation import Provenance
from wikifold.wiki.transcripts.fingerprints import hash_as_stored


def with_file_keys(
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


def provenance_of(turns: list[Turn], abandoned: list[Turn], source: SourceFile, key: str | None) -> Provenance:
    has_ids = "id" in turns[0]
    return Provenance.model_construct(
        file=key,
        by_name=bool(key) and not source.file.path,
        is_note=bool(key and source.file.path) and len(turns) == 1 and not source.is_json,
        message_ids=[digest(storable(turn["id"])) if "id" in turn else None for turn in turns] if has_ids else [],
        abandoned=[hash_as_stored(turn["role"], turn["name"], storable(turn["content"])) for turn in abandoned],
    )
