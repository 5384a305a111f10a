"""Merges a file's version of a text with the wiki's. Where they conflict, the page shows both."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from wikifold.base.diff import Matcher
from wikifold.base.redaction import redact
from wikifold.markdown.blocks import parse
from wikifold.markdown.document import Document
from wikifold.markdown.merge import hunks, merge, with_endings_of
from wikifold.wiki.files.link_syntax import with_line_feeds
from wikifold.wiki.forgetting.blocks import without_citations_of

CONFLICT = "**Conflict:** this was edited in a file too, where it read:"

_SPACED_LINE = re.compile(r"\n+.+")  # with the line breaks before it, since blank lines line up with any others
_WORDED_LINE = re.compile(r"(?!\s*(?:```|~~~))\W*\w")  # unrelated edits share rules and code fences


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
    old = _with_shared_edits(old, yours, theirs)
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


def _with_shared_edits(base_text: str, in_file: str, in_wiki: str) -> str:
    """The base with the lines that both sides have gained, which a merge would otherwise add twice.

    An editor that saves over a rewritten file sends the edits of its earlier saves again, and may have typed on.
    """
    spaced = [_SPACED_LINE.findall("\n\n" + text) for text in (base_text, in_file, in_wiki)]
    base, yours, theirs = ([line.lstrip("\n") for line in lines] for lines in spaced)
    spaced_base, spaced_yours, spaced_theirs = spaced
    twins = {  # the index in `theirs` of each of your lines that the wiki has, or has the first words of
        own: other
        for _, start, end, other_start, other_end in Matcher(yours, theirs).get_opcodes()
        for own, other in zip(range(start, end), range(other_start, other_end), strict=False)
        if yours[own] == theirs[other] or yours[own].startswith(theirs[other] + " ")
    }
    # Lines of the base that the wiki has replaced with nothing but yours.
    replaced, your_lines = set[int](), set(yours)
    for hunk in hunks(base, theirs):
        if hunk.new and your_lines.issuperset(hunk.new):
            replaced.update(range(hunk.start, hunk.end))
    lines: list[str] = []
    follows_shared = False
    for code, start, end, own_start, own_end in Matcher(base, yours).get_opcodes():
        before = "\n".join(base[start:end])
        shared = [twins[own] for own in range(own_start, own_end) if own in twins]
        # A line that the wiki has only shortened was not typed on.
        if code != "equal" and any(_WORDED_LINE.match(theirs[i]) and theirs[i] not in before for i in shared):
            lines += (spaced_base[index] for index in range(start, end) if index not in replaced)
            lines += (spaced_theirs[index] for index in shared)
            follows_shared = True
        elif (
            follows_shared and code == "equal"
        ):  # the next line of the base is spaced from the shared ones as you have it
            lines += [spaced_yours[own_start], *spaced_base[start + 1 : end]]
            follows_shared = False
        else:
            lines += spaced_base[start:end]
    return "".join(lines).removeprefix("\n").removeprefix("\n")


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
