"""Scrubs the blocks of a text that are no statements of the transcript, but cite it or copy it all the same."""

from wikifold.markdown.blocks import Piece, parse
from wikifold.markdown.citations import CITATION_AND_SPACE
from wikifold.markdown.document import Document
from wikifold.wiki.forgetting.statements import Wordings


def cites(piece: Piece, transcript_id: str) -> bool:
    """Anywhere in it, since people type after a citation too."""
    return any(citation.transcript_id == transcript_id for citation in piece.all_citations)


def uncited(piece: Piece, transcript_id: str) -> tuple[Piece, ...]:
    """Nothing, if the citations were all there was."""
    return parse(CITATION_AND_SPACE.sub(lambda match: "" if transcript_id in match[0] else match[0], piece.source))


def scrub_present(document: Document, transcript_id: str, wordings: Wordings) -> list[tuple[Piece, Piece | None]]:
    """A copy, word for word, goes. What a person has changed only loses its citation. Returns each before and after."""
    scrubbed: list[tuple[Piece, Piece | None]] = []
    for index, piece in reversed(list(enumerate(document.pieces()))):
        if cites(piece, transcript_id):
            is_copy = piece.hash in wordings.lost and piece.hash not in wordings.kept
            left = () if is_copy else uncited(piece, transcript_id)
            document.splice(index, index + 1, left)
            wordings.kept.update([piece.hash] if left else [])
            scrubbed.append((piece, left[0] if left else None))
    return scrubbed[::-1]


def scrub_past(document: Document, transcript_id: str, wordings: Wordings) -> None:
    """An old revision loses every block that cited the transcript, unless its wording is known to stand without."""
    for index, piece in reversed(list(enumerate(document.pieces()))):
        if piece.hash in wordings.kept:
            if cites(piece, transcript_id):
                document.splice(index, index + 1, uncited(piece, transcript_id))
        elif cites(piece, transcript_id) or (piece.citations and wordings.is_in(piece)):
            document.splice(index, index + 1, [])
