"""Merges a file's version of a text with the wiki's. Where they conflict, the page shows both."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from wikifold.base.redaction import redact
from wikifold.markdown.blocks import parse
from wikifold.markdown.document import Document
from wikifold.markdown.merge import merge, with_endings_of
from wikifold.wiki.files.link_syntax import with_line_feeds
from wikifold.wiki.forgetting.blocks import without_citations_of

CONFLICT = "**Conflict:** this was edited in a file too, where it read:"


class MergedText(NamedTuple):
    text: str
    has_conflict: bool = False
    as_in_file: bool = True  # the wiki had nothing to add


def merge_texts(base: str, in_file: str, in_wiki: str) -> MergedText:
    """A three-way merge. Line endings and trailing line breaks are the wiki's, since editors change them unasked."""
    old, yours, theirs = (with_line_feeds(text).rstrip("\n") for text in (base, in_file, in_wiki))
    ending = with_line_feeds(in_wiki)[len(theirs) :]
    if yours not in (old, theirs):  # the file was redacted, perhaps by stricter rules than the other two
        old, theirs = (redact(text).rstrip("\n") for text in (old, theirs))
    if yours in (old, theirs):
        return MergedText(in_wiki, as_in_file=yours == theirs)
    wiki_lines = {line.lstrip("> ") for line in theirs.split("\n")}
    has_conflict = False

    def resolve_conflict(before: Sequence[str], typed: list[str], saved: list[str]) -> list[str]:
        # Only what the person wrote is quoted. The rest of their version may be what the wiki has since forgotten.
        nonlocal has_conflict
        base_lines = set(before)
        added = [
            line
            for line in typed
            if not line.strip() or (line not in base_lines and line.lstrip("> ") not in wiki_lines)
        ]
        if not any(map(str.strip, added)):
            deleted = base_lines.difference(typed, [""])
            return [line for line in saved if line not in deleted]
        has_conflict = True
        return [*saved, "", f"> {CONFLICT}", ">", *(f"> {line}".rstrip() for line in added), ""]

    text = yours if old == theirs else merge(old, yours, theirs, resolve_conflict).rstrip("\n")
    ending = ending if theirs else "\n" * bool(text)
    restored = with_endings_of(in_wiki, text + ending) if "\r" in in_wiki else text + ending
    return MergedText(restored, has_conflict, text == yours)


def shared_lines(text: str, other: str) -> str:
    """A base for two texts whose real one is unknown. Merged against it, all that either has is kept."""
    lines = set(other.split("\n"))
    return "\n".join(line for line in text.split("\n") if line in lines)


def without_forgotten(text: str, forgotten: Collection[str], base: str = "", in_wiki: str = "") -> str:
    """Drops the blocks that cite a forgotten transcript.

    One that the wiki has kept, or that a person has reworded since `base`, only loses that citation.
    """
    if not forgotten or "Transcript:" not in text:
        return text
    document = Document(text)
    before, after, kept = ({piece.hash: piece for piece in parse(source)} for source in (base, text, in_wiki))
    reworded = {citation for key, piece in before.items() if key not in after for citation in piece.all_citations}
    for index, piece in reversed(list(enumerate(document.pieces()))):
        if lost := {citation.transcript_id for citation in piece.all_citations}.intersection(forgotten):
            is_reworded = piece.hash not in before and not reworded.isdisjoint(piece.all_citations)
            remaining = [piece] if is_reworded or piece.hash in kept else []
            for transcript_id in lost:
                remaining = [
                    part for kept_piece in remaining for part in without_citations_of(kept_piece, transcript_id)
                ]
            document.splice(index, index + 1, remaining)
    return document.render()
