"""The three-way merge of a text that two people have edited, line by line."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from wikifold.base.diff import Matcher
from wikifold.markdown.blocks import split_lines
from wikifold.markdown.compose import line_ending

YOURS, BETWEEN, THEIRS = "<<<<<<< your version", "=======", ">>>>>>> saved meanwhile"

ConflictResolver = Callable[[Sequence[str], list[str], list[str]], list[str]]


class Hunk(NamedTuple):
    """`old[start:end]` became `new`."""

    start: int
    end: int
    new: Sequence[str]


def bare_lines(text: str) -> list[str]:
    """The text's lines without their endings. A text that ends in a line break ends in an empty line."""
    lines = [line.rstrip("\r\n") for line in split_lines(text)]
    return [*lines, ""] if not text or text.endswith(("\r", "\n")) else lines


def hunks(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    return [Hunk(i, j, new[k:m]) for code, i, j, k, m in Matcher(old, new).get_opcodes() if code != "equal"]


def with_endings_of(stored: str, typed: str) -> str:
    """Restore the stored line endings, since browsers send CRLF throughout. New lines get the text's usual one."""
    old, new, usual = bare_lines(stored), bare_lines(typed), line_ending(stored)
    endings = [line[len(line.rstrip("\r\n")) :] or usual for line in split_lines(stored)] + [usual]
    kept = [Hunk(hunk.start, hunk.end, [usual] * len(hunk.new)) for hunk in hunks(old, new)]
    endings = _apply_hunks(endings, 0, len(old), kept)
    restored = "".join(line + ending for line, ending in zip(new[:-1], endings, strict=False)) + new[-1]
    # A lone CR that comes to stand before an LF would swallow a blank line.
    return restored if bare_lines(restored) == new else usual.join(new)


def _mark_conflict(_: Sequence[str], yours: list[str], theirs: list[str]) -> list[str]:
    return [YOURS, *yours, BETWEEN, *theirs, THEIRS]


def merge(base: str, yours: str, theirs: str, settle: ConflictResolver = _mark_conflict) -> str:
    """Apply both sets of edits to the base. Where they conflict, `settle` is given the three versions of the lines."""
    lines = bare_lines(base)
    edits = [(hunk, side) for side, text in enumerate((yours, theirs)) for hunk in _line_edits(lines, bare_lines(text))]
    clusters: list[list[tuple[Hunk, int]]] = []
    for hunk, side in sorted(edits, key=lambda edit: (edit[0].start, edit[0].end, -edit[1])):
        if clusters and (hunk.start < max(other.end for other, _ in clusters[-1]) or hunk == clusters[-1][-1][0]):
            clusters[-1].append((hunk, side))
        else:
            clusters.append([(hunk, side)])
    merged = []
    for cluster in clusters:
        start, end = cluster[0][0].start, max(hunk.end for hunk, _ in cluster)
        sides = sorted({side for _, side in cluster})
        versions = [
            _apply_hunks(lines, start, end, [hunk for hunk, hunk_side in cluster if hunk_side == side])
            for side in sides
        ]
        agreed = versions[0] == versions[-1]
        merged.append(Hunk(start, end, versions[0] if agreed else settle(lines[start:end], versions[0], versions[1])))
    return "\n".join(_apply_hunks(lines, 0, len(lines), merged))


def has_markers(text: str) -> bool:
    return not {YOURS, THEIRS}.isdisjoint(bare_lines(text))


def _line_edits(old: Sequence[str], new: Sequence[str]) -> Iterator[Hunk]:
    """The edits between two texts. Adjacent reworded lines are separate, so a conflict in one spares the rest."""
    for hunk in hunks(old, new):
        pairs = list(zip(old[hunk.start : hunk.end], hunk.new, strict=False))
        if len(hunk.new) == hunk.end - hunk.start and all(_is_reworded(*pair) for pair in pairs):
            yield from (Hunk(start, start + 1, [line]) for start, line in enumerate(hunk.new, hunk.start))
        else:
            yield hunk


def _is_reworded(old: str, new: str) -> bool:
    before, after = set(old.split()), set(new.split())
    return 2 * len(before & after) > max(len(before), len(after))


def _apply_hunks(lines: Sequence[str], start: int, end: int, edits: Sequence[Hunk]) -> list[str]:
    result: list[str] = []
    for hunk in edits:
        result += [*lines[start : hunk.start], *hunk.new]
        start = hunk.end
    return [*result, *lines[start:end]]
