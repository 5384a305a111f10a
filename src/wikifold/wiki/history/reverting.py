"""Takes one edit out of a text that has been edited since, piece by piece."""

from collections.abc import Hashable

from wikifold.base.diff import Matcher
from wikifold.markdown.blocks import Piece
from wikifold.markdown.document import Document


class RevertConflictError(Exception):
    """Something that the edit wrote has since been changed."""

    def __init__(self, words: str) -> None:
        super().__init__()
        self.words = words  # by which the later changes to blame are found


def revert_text(before: str, after: str, current: str, *, is_filing: bool = False) -> str:
    """Undo the edit from `before` to `after` in the `current` text.

    A filing is about facts, so undoing one leaves an Executive Summary that has been rewritten since.
    """
    if current == after:
        return before
    document, old_document, new_document = Document(current), Document(before), Document(after)
    if is_filing:
        if document.summary() == new_document.summary() != old_document.summary():
            document.set_summary(old_document.summary())
        old_document.set_summary("")
        new_document.set_summary("")
    old, new = old_document.pieces(), new_document.pieces()
    steps = [step for step in Matcher(_keys(old), _keys(new)).get_opcodes() if step[0] != "equal"]

    # Everything that the edit wrote comes out before anything goes back, since a moved block is in both lists.
    written = [index for _, _, _, start, end in steps for index in range(start, end)]
    positions = _match_positions(new, document.pieces())
    removing = {positions[index] for index in written if index in positions and not new[index].level}
    if lost := next((new[index] for index in written if index not in positions and new[index].is_block), None):
        raise RevertConflictError(lost.source.strip())
    present = document.pieces()
    added_since = set(range(len(present))) - set(positions.values())
    renamed = {
        index for _, a, b, start, end in steps if any(piece.level for piece in old[a:b]) for index in range(start, end)
    }
    for index in written:
        if (
            new[index].level
            and index in positions
            and (index in renamed or not _holds_any(present, positions[index], added_since))
        ):
            removing.add(positions[index])

    # What the edit removed goes back after the nearest piece that stood before it and still does.
    returning: dict[int, list[Piece]] = {}
    for _, old_start, old_end, _, end in steps:
        anchor = next((positions[index] for index in reversed(range(end)) if index in positions), -1)
        returning.setdefault(anchor, []).extend(old[old_start:old_end])
    staying = {_key(piece) for index, piece in enumerate(present) if index not in removing and piece.is_block}
    for index in sorted({*removing, *returning}, reverse=True):
        pieces = [piece for piece in returning.get(index, []) if _key(piece) not in staying]
        document.splice(index + (index not in removing), index + 1, pieces)
    if is_filing:
        document.drop_empty_topics()
    return document.render()


def _key(piece: Piece) -> Hashable:
    return piece.kind, piece.commented_text, piece.citations


def _keys(pieces: list[Piece]) -> list[Hashable]:
    return list(map(_key, pieces))


def _match_positions(old: list[Piece], current: list[Piece]) -> dict[int, int]:
    """The current index of each old piece that is unchanged, even if it has moved."""
    matches = Matcher(_keys(old), _keys(current)).get_matching_blocks()
    positions = {match.a + offset: match.b + offset for match in matches for offset in range(match.size)}
    matched = set(positions.values())
    unmatched = {_key(piece): index for index, piece in enumerate(current) if index not in matched}
    for index, piece in enumerate(old):
        if index not in positions and _key(piece) in unmatched:
            positions[index] = unmatched.pop(_key(piece))
    return positions


def _holds_any(pieces: list[Piece], heading: int, wanted: set[int]) -> bool:
    """Whether any of these pieces stands under a heading, which must then stay for its sake."""
    for index in range(heading + 1, len(pieces)):
        if 0 < pieces[index].level <= pieces[heading].level:
            break
        if index in wanted:
            return True
    return False
