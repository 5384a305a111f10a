"""The quotes behind citations."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import Any

from sqlalchemy import bindparam, select
from sqlmodel import Session, col

from wikifold.base.text import shorten
from wikifold.base.urls import transcript_path
from wikifold.markdown.blocks import parse, split_lines
from wikifold.markdown.links import Ref
from wikifold.markdown.render import CitedSource, RenderedLink
from wikifold.store.tables import Evidence, Statement, in_zone
from wikifold.wiki.pages.editor import cited_day

SourceOf = Callable[[RenderedLink], CitedSource | None]

_QUOTES_SHOWN = 3
_QUOTE_CHARACTERS = 400

# Plain rows: a page has hundreds, and making a model of each would take longer than all else.
_QUOTES = select(
    *(col(Evidence.transcript_id), col(Evidence.message), col(Evidence.quote), col(Evidence.speaker)),
    *(col(Evidence.said_at), col(Evidence.utc_offset), col(Evidence.date_assumed), col(Evidence.undated)),
    col(Statement.block_hash),
).join(Statement, col(Statement.id) == Evidence.statement_id)
_ON_PAGE = _QUOTES.where(col(Statement.page_id) == bindparam("page"))


def quotes_on_page(session: Session, page_id: str, content: str) -> SourceOf:
    """A lookup of the quotes behind a page's citations.

    One message often stands behind several blocks, so each citation shows the words that its own block rests on.
    """
    quotes = _group_by_message(session.connection().execute(_ON_PAGE, {"page": page_id}).all())
    blocks = _block_of_each_line(content) if quotes else []

    def source_of(link: RenderedLink) -> CitedSource | None:
        block = blocks[link.line] if link.line < len(blocks) else ""
        rows = quotes.get(link.ref, [])
        block_rows = [row for row in rows if row.block_hash == block]
        return _cited_source(block_rows, block) if block_rows else _cited_source(rows)

    return source_of


def quotes_of_messages(session: Session, refs: Collection[Ref]) -> SourceOf:
    """A lookup of all the quotes from these messages, which the caller must be allowed to read."""
    query = _QUOTES.where(
        col(Evidence.transcript_id).in_({ref.target for ref in refs}),
        col(Evidence.message).in_({ref.message for ref in refs}),
    )
    quotes = _group_by_message(session.connection().execute(query).all() if refs else [])
    return lambda link: _cited_source(quotes.get(link.ref, []))


def _group_by_message(rows: Sequence[Any]) -> dict[Ref, list[Any]]:
    quotes = defaultdict(list)
    for row in rows:
        quotes[Ref("Transcript", row.transcript_id, row.message)].append(row)
    return quotes


def _cited_source(rows: Sequence[Any], block: str = "") -> CitedSource | None:
    if not rows:
        return None
    first = rows[0]
    return CitedSource(
        url=transcript_path(first.transcript_id, first.message, block),
        quotes=list(dict.fromkeys(shorten(row.quote, _QUOTE_CHARACTERS) for row in rows))[:_QUOTES_SHOWN],
        speaker=first.speaker,
        date=cited_day(in_zone(first.said_at, first.utc_offset), assumed=first.date_assumed, undated=first.undated),
    )


def _block_of_each_line(content: str) -> list[str]:
    return [piece.hash for piece in parse(content) for _ in split_lines(piece.gap + piece.source)]
