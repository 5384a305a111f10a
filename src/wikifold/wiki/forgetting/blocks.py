"""Scrubs blocks that cite or copy a forgotten transcript without being its statements."""

from wikifold.markdown.blocks import Piece, parse
from wikifold.markdown.citations import CITATION_AND_SPACE
from wikifold.markdown.document import Document
from wikifold.wiki.forgetting.statements import Wordings


def cites(piece: Piece, transcript_id: str) -> bool:
    """Whether a piece cites the transcript anywhere, since people also type after a citation."""
    return any(citation.transcript_id == transcript_id for citation in piece.all_citations)


def without_citations_of(piece: Piece, transcript_id: str) -> tuple[Piece, ...]:
    """The piece without its citations of the transcript. Empty if it had nothing else."""
    return parse(CITATION_AND_SPACE.sub(lambda match: "" if transcript_id in match[0] else match[0], piece.source))


def scrub_present(document: Document, transcript_id: str, wordings: Wordings) -> list[tuple[Piece, Piece | None]]:
    """Remove exact copies of lost statements, and strip the citation from blocks that a person has changed.

    Returns each affected piece, before and after.
    """
    scrubbed: list[tuple[Piece, Piece | None]] = []
    for index, piece in reversed(list(enumerate(document.pieces()))):
        if cites(piece, transcript_id):
            is_copy = piece.hash in wordings.lost and piece.hash not in wordings.kept
            remainder = () if is_copy else without_citations_of(piece, transcript_id)
            document.splice(index, index + 1, remainder)
            wordings.kept.update([piece.hash] if remainder else [])
            scrubbed.append((piece, remainder[0] if remainder else None))
    return scrubbed[::-1]


def scrub_past(document: Document, transcript_id: str, wordings: Wordings) -> None:
    """An old revision loses every block that cited the transcript, unless its wording is known to stand without."""
    for index, piece in reversed(list(enumerate(document.pieces()))):
        if piece.hash in wordings.kept:
            if cites(piece, transcript_id):
                document.splice(index, index + 1, without_citations_of(piece, transcript_id))
        elif cites(piece, transcript_id) or (piece.citations and wordings.is_in(piece)):
            document.splice(index, index + 1, [])
