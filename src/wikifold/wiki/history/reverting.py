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
    """A filing is about facts, so an Executive Summary that has been rewritten since just stays as it is."""
    if current == after:
        return before
    document, was, became = Document(current), Document(before), Document(after)
    if is_filing:
        if document.summary() == became.summary() != was.summary():
            document.set_summary(was.summary())
        was.set_summary("")
        became.set_summary("")
    old, new = was.pieces(), became.pieces()
    steps = [step for step in Matcher(_keys(old), _keys(new)).get_opcodes() if step[0] != "equal"]

    # Everything that it wrote comes out before anything goes back, since a moved block is in both lists.
    written = [index for _, _, _, start, end in steps for index in range(start, end)]
    places = _places(new, document.pieces())
    doomed = {places[index] for index in written if index in places and not new[index].level}
    if lost := next((new[index] for index in written if index not in places and new[index].is_block), None):
        raise RevertConflictError(lost.source.strip())
    present = document.pieces()
    since = set(range(len(present))) - set(places.values())
    renamed = {
        index for _, a, b, start, end in steps if any(piece.level for piece in old[a:b]) for index in range(start, end)
    }
    for index in written:
        if new[index].level and index in places and (index in renamed or not _holds_any(present, places[index], since)):
            doomed.add(places[index])

    # What it removed goes back after the nearest piece that stood before it and still does.
    returning: dict[int, list[Piece]] = {}
    for _, old_start, old_end, _, end in steps:
        anchor = next((places[index] for index in reversed(range(end)) if index in places), -1)
        returning.setdefault(anchor, []).extend(old[old_start:old_end])
    staying = {_key(piece) for index, piece in enumerate(present) if index not in doomed and piece.is_block}
    for index in sorted({*doomed, *returning}, reverse=True):
        pieces = [piece for piece in returning.get(index, []) if _key(piece) not in staying]
        document.splice(index + (index not in doomed), index + 1, pieces)
    if is_filing:
        document.drop_empty_topics()
    return document.render()


def _key(piece: Piece) -> Hashable:
    return piece.kind, piece.commented_text, piece.citations


def _keys(pieces: list[Piece]) -> list[Hashable]:
    return list(map(_key, pieces))


def _places(then: list[Piece], now: list[Piece]) -> dict[int, int]:
    """Where each piece stands now, if it is unchanged, even if it has moved."""
    matches = Matcher(_keys(then), _keys(now)).get_matching_blocks()
    places = {match.a + offset: match.b + offset for match in matches for offset in range(match.size)}
    taken = set(places.values())
    loose = {_key(piece): index for index, piece in enumerate(now) if index not in taken}
    for index, piece in enumerate(then):
        if index not in places and _key(piece) in loose:
            places[index] = loose.pop(_key(piece))
    return places


def _holds_any(pieces: list[Piece], heading: int, wanted: set[int]) -> bool:
    """Whether any of these pieces stands under a heading, which must then stay for its sake."""
    for index in range(heading + 1, len(pieces)):
        if 0 < pieces[index].level <= pieces[heading].level:
            break
        if index in wanted:
            return True
    return False
