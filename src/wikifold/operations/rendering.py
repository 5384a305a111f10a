"""Markdown as HTML for a reader, with its links resolved to what that reader may see."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import Select, bindparam
from sqlmodel import Session, col, select

from wikifold.accounts.access import open_wiki, readable_wikis
from wikifold.base.clock import now
from wikifold.base.text import shorten
from wikifold.base.urls import page_path, transcript_path, wiki_path
from wikifold.markdown.blocks import block_of_each_line, parse, split_lines
from wikifold.markdown.comments import without_comments
from wikifold.markdown.links import Ref
from wikifold.markdown.render import (
    BlockLabel,
    CitedSource,
    LinkRenderer,
    PageStyle,
    ParsedMarkdown,
    RenderedLink,
    Target,
    parse_for_reading,
)
from wikifold.services.context import RequestContext
from wikifold.store.tables import Evidence, Page, Statement, Transcript, in_zone
from wikifold.wiki.pages.editor import cited_day
from wikifold.wiki.pages.lookup import resolve_pages
from wikifold.wiki.pages.marks import Mark, kinds_on
from wikifold.wiki.transcripts.visibility import IS_VISIBLE

SourceOf = Callable[[RenderedLink], CitedSource | None]

_QUOTES_SHOWN = 3
_QUOTE_CHARACTERS = 400

# Plain rows: a page has hundreds, and making a model of each would take longer than all else.
_QUOTES: Select[*tuple[Any, ...]] = Select(
    *(col(Evidence.transcript_id), col(Evidence.message), col(Evidence.quote), col(Evidence.speaker)),
    *(col(Evidence.said_at), col(Evidence.utc_offset), col(Evidence.date_assumed), col(Evidence.undated)),
    col(Statement.block_hash),
).join(Statement, col(Statement.id) == Evidence.statement_id)
_ON_PAGE = _QUOTES.where(col(Statement.page_id) == bindparam("page"))


def to_html(ctx: RequestContext, wiki_id: str, *texts: str) -> list[str]:
    with ctx.services.database.reading() as session:
        wiki = open_wiki(session, ctx, wiki_id)
        return to_html_in_session(session, ctx, wiki.id, texts, PageStyle(now().astimezone(wiki.zone).date()))


def to_html_in_session(
    session: Session, ctx: RequestContext, wiki_id: str, texts: Sequence[str], style: PageStyle | None = None
) -> list[str]:
    """Render texts as HTML, within a session that has already opened the wiki."""
    parsed = [parse_for_reading(text, page=style) for text in texts]
    targets = link_targets(session, ctx, wiki_id, parsed)
    renderer = LinkRenderer(targets, _quotes_of_messages(session, [ref for ref in targets if ref.message]))
    return [renderer.fill(markdown) for markdown in parsed]


def link_targets(
    session: Session, ctx: RequestContext, wiki_id: str, texts: Sequence[ParsedMarkdown]
) -> dict[Ref, Target]:
    """Where each link in the texts leads. URLs are relative, so that a reader stays on the host with their cookie."""
    refs = {link.ref for text in texts for link in text.links}
    targets = {
        ref: Target(page.title, page_path(page.id), page.summary)
        for ref, page in resolve_pages(session, wiki_id, refs).items()
    }
    if cited := {ref.target for ref in refs if ref.kind == "Transcript"}:
        query = select(Transcript.id, Transcript.wiki_id, Transcript.title, Transcript.opening)
        rows = session.exec(query.where(col(Transcript.id).in_(cited), IS_VISIBLE))
        titles = {
            transcript_id: title or opening
            for transcript_id, its_wiki_id, title, opening in rows
            if its_wiki_id == wiki_id
        }
        for ref in refs:
            if ref.kind == "Transcript" and ref.target in titles:
                targets[ref] = Target(titles[ref.target], transcript_path(ref.target, ref.message))
    if any(ref.kind == "Wiki" for ref in refs):
        targets |= {
            Ref("Wiki", wiki.id): Target(wiki.name, wiki_path(wiki.id), without_comments(wiki.description))
            for wiki in readable_wikis(session, ctx)
        }
    return targets


def labels_on_page(session: Session, page: Page, marks: Mapping[str, Mark]) -> tuple[BlockLabel, ...]:
    """What to show with each block that is no plain fact. A task needs no label, since it has its checkbox."""
    kinds = {block_hash: kind for block_hash, kind in kinds_on(session, page).items() if kind != "task"}
    review_url, labels, end = f"{wiki_path(page.wiki_id)}/review?kind=dispute", [], 0
    for piece in parse(page.content) if kinds or marks else ():
        start, end = end, end + len(split_lines(piece.gap + piece.source))
        kind, mark = kinds.get(piece.hash, ""), marks.get(piece.hash, Mark(piece))
        if piece.is_block and (kind or piece.hash in marks):
            labels.append(BlockLabel(range(start, end), kind, bool(mark.reworded), review_url * bool(mark.rivals)))
    return tuple(labels)


# The quotes behind citations.


def quotes_on_page(session: Session, page_id: str, content: str, marks: Mapping[str, Mark]) -> SourceOf:
    """A lookup of the quotes behind a page's citations.

    One message often stands behind several blocks, so each citation shows the words that its own block rests on.
    """
    quotes = _group_by_message(session.connection().execute(_ON_PAGE, {"page": page_id}).all())
    blocks = block_of_each_line(content) if quotes else []

    def source_of(link: RenderedLink) -> CitedSource | None:
        block = blocks[link.line].hash if link.line < len(blocks) else ""
        rows = quotes.get(link.ref, [])
        block_rows = [row for row in rows if row.block_hash == block]
        edited = block in marks and bool(marks[block].reworded)
        return _cited_source(block_rows, block, edited=edited) if block_rows else _cited_source(rows)

    return source_of


def _quotes_of_messages(session: Session, refs: Collection[Ref]) -> SourceOf:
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


def _cited_source(rows: Sequence[Any], block: str = "", *, edited: bool = False) -> CitedSource | None:
    if not rows:
        return None
    first = rows[0]
    return CitedSource(
        url=transcript_path(first.transcript_id, first.message, block),
        quotes=list(dict.fromkeys(shorten(row.quote, _QUOTE_CHARACTERS) for row in rows))[:_QUOTES_SHOWN],
        speaker=first.speaker,
        date=cited_day(in_zone(first.said_at, first.utc_offset), assumed=first.date_assumed, undated=first.undated),
        edited=edited,
    )
