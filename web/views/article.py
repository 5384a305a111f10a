"""A page, and a transcript, as their reader sees them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field
from sqlalchemy import tuple_
from sqlmodel import Session, col, select

from wikifold.accounts.access import open_page, open_transcript, open_wiki
from wikifold.base.clock import now
from wikifold.base.text import shorten
from wikifold.base.urls import page_path
from wikifold.markdown.compose import as_prose, escape_comments
from wikifold.markdown.document import with_relations_in_words
from wikifold.markdown.links import plain
from wikifold.markdown.render import Heading, LinkRenderer, PageStyle, ParsedMarkdown, parse_for_reading
from wikifold.markdown.tasks import without_checkbox
from wikifold.operations.pages import Timeline, get_timeline
from wikifold.operations.rendering import labels_on_page, link_targets, quotes_on_page, to_html_in_session
from wikifold.operations.transcripts import MessageView, TranscriptView, get_transcript
from wikifold.services.context import RequestContext
from wikifold.store.tables import Evidence, Message, Page, Statement, Transcript, Wiki, speaker_name
from wikifold.web.views.frame import Frame, frame_around, frame_of
from wikifold.web.views.search import mark_quotes, mark_verbatim
from wikifold.wiki.digests import Digest, read_digest
from wikifold.wiki.entities.elsewhere import Elsewhere, read_elsewhere
from wikifold.wiki.files.schema_v3 import read_properties
from wikifold.wiki.history.log import page_as_it_was
from wikifold.wiki.pages.as_of import page_in_history
from wikifold.wiki.pages.lookup import pages_by_id, pages_linking_to, properties_of
from wikifold.wiki.pages.marks import marks_on, marks_on_pages
from wikifold.wiki.transcripts.visibility import visible_messages

RevisionNumber = Annotated[int, Field(ge=1, lt=2**31)]

_MAX_BACKLINKS = 50

_STATEMENT_CHARACTERS = 300


class ArticleQuery(BaseModel):
    revision: RevisionNumber | None = None
    as_of: Annotated[date | None, BeforeValidator(lambda day: day or None)] = None  # a form sends a blank one
    earlier: str | None = None  # the timeline's cursor


@dataclass(frozen=True)
class Article:
    frame: Frame
    page: Page  # as it was, if an earlier revision was asked for
    latest_revision: int
    html: str
    properties: list[tuple[str, str]]  # from imported front matter: each name, and its value as HTML
    outline: Sequence[Heading]
    backlinks: list[Page]
    elsewhere: Elsewhere | None
    events: list[tuple[str, str, str]]  # the date, then what happened and its source as HTML
    earlier: str | None


def read_article(ctx: RequestContext, page_id: str, place: ArticleQuery, *, may_tick: bool = False) -> Article:
    """Read a page for display. A deleted page can be read too, so that a person can decide whether to restore it."""
    with ctx.services.database.reading() as session:
        latest = open_page(session, ctx, page_id, deleted=True)
        page = page_as_it_was(session, latest, place.revision) if place.revision else latest
        if place.as_of and not place.revision:
            page = page_in_history(session, latest, datetime.combine(place.as_of, time.max))
        frame = frame_around(session, ctx, latest)
    timeline = Timeline(timeline=[], next_cursor=None)
    if page is latest and page.status != "deleted":
        timeline = get_timeline(ctx, page.id, place.earlier)
    with ctx.services.database.reading() as session:
        marks = marks_on(session, page)
        may_tick &= frame.can_write and page is latest and page.status != "deleted"
        tick_url = f"{page_path(page.id)}/tasks" if may_tick else ""
        style = PageStyle(now().astimezone(frame.zone).date(), tick_url, labels_on_page(session, page, marks))
        body = parse_for_reading(with_relations_in_words(page.content), anchors=True, page=style)
        events = [
            (
                event.date,
                parse_for_reading(event.event),
                parse_for_reading(f"From {event.source}." if event.source else ""),
            )
            for event in timeline.timeline
        ]
        properties = _properties(session, page) if page is latest else []
        texts = [body, *(value for _, value in properties), *(text for _, *texts in events for text in texts)]
        targets = link_targets(session, ctx, page.wiki_id, texts)
        renderer = LinkRenderer(targets, quotes_on_page(session, page.id, page.content, marks))
        return Article(
            frame=frame,
            page=page,
            latest_revision=latest.revision,
            html=renderer.fill(body),
            properties=[(name, renderer.fill(value)) for name, value in properties],
            outline=body.outline,
            backlinks=pages_linking_to(session, latest, _MAX_BACKLINKS),
            elsewhere=read_elsewhere(session, page) if page is latest else None,
            events=[(date, renderer.fill(event), renderer.fill(source)) for date, event, source in events],
            earlier=timeline.next_cursor,
        )


def _properties(session: Session, page: Page) -> list[tuple[str, ParsedMarkdown]]:
    properties, _ = read_properties(properties_of(session, [page.id]).get(page.id, ""))
    return [(name, parse_for_reading(as_prose(prop.text))) for name, prop in properties.items() if prop.text]


# A part of a transcript, with the statements that were filed from each message.


class TranscriptQuery(BaseModel):
    at: Annotated[int, Field(ge=1, lt=2**31)] | None = None
    block: str = ""  # the hash of a block whose quotes from that message are marked
    cursor: str | None = None


@dataclass(frozen=True)
class FiledQuote:
    text: str
    state: str
    page: Page | None
    quote: str
    block: str
    kind: str
    progress: str | None
    disputed: bool
    edited: bool  # its page has other words for it now, or had last


@dataclass(frozen=True)
class ShownMessage:
    message: MessageView
    speaker: str
    html: str
    filed: list[FiledQuote]


@dataclass(frozen=True)
class TranscriptScreen:
    frame: Frame
    transcript: TranscriptView
    messages: list[ShownMessage]
    previous: int | None  # the message before this part
    last_number: int
    digest: Digest | None


def read_transcript_screen(ctx: RequestContext, transcript_id: str, place: TranscriptQuery) -> TranscriptScreen:
    with ctx.services.database.reading() as session:
        row = open_transcript(session, ctx, transcript_id)
        # The frame first: a pulse newer than the receipt would keep a live screen from ever catching up.
        frame = frame_of(session, ctx, session.get_one(Wiki, row.wiki_id))
    transcript = get_transcript(ctx, row.id, place.at, place.cursor)
    with ctx.services.database.reading() as session:
        messages = transcript.messages
        filed = _filed_quotes(session, row, [message.number for message in messages])
        rendered = to_html_in_session(
            session, ctx, row.wiki_id, [escape_comments(message.content) for message in messages]
        )
        shown_messages = []
        for message, html in zip(messages, rendered, strict=True):
            message_quotes = filed[message.number]
            if message.number == place.at and message_quotes:
                quotes = [entry.quote for entry in message_quotes if entry.block == place.block] or [
                    entry.quote for entry in message_quotes
                ]
                html = mark_quotes(html, quotes) or mark_verbatim(message.content, quotes)
            shown_messages.append(ShownMessage(message, speaker_name(message.name, message.role), html, message_quotes))
        previous = _previous_number(session, row, messages[0].number) if messages else None
        digest = transcript.receipt.digest if transcript.receipt else None
        if place.at and previous is None:  # a citation led here, to a part that has the conversation's start
            digest = read_digest(session, row)
        return TranscriptScreen(frame, transcript, shown_messages, previous, row.last_number, digest)


def page_titles(ctx: RequestContext, wiki: str, page_ids: list[str]) -> dict[str, str]:
    with ctx.services.database.reading() as session:
        pages = pages_by_id(session, open_wiki(session, ctx, wiki).id, page_ids)
        return {page_id: page.title for page_id, page in pages.items()}


def _filed_quotes(session: Session, transcript: Transcript, numbers: list[int]) -> dict[int, list[FiledQuote]]:
    query = select(Evidence.message, Evidence.quote, Statement).join(Statement)
    query = query.where(Evidence.transcript_id == transcript.id, col(Evidence.message).in_(numbers))
    rows = session.exec(query.where(Statement.state != "undone").order_by(col(Statement.change))).all()
    pages = pages_by_id(session, transcript.wiki_id, {statement.page_id for _, _, statement in rows})
    marks = marks_on_pages(session, transcript.wiki_id, {statement.page_id for _, _, statement in rows})
    filed = defaultdict(list)
    for number, quote, statement in rows:
        text = shorten(plain(without_checkbox(statement.text)), _STATEMENT_CHARACTERS)
        if statement.state == "current":
            mark = marks[statement.page_id].get(statement.block_hash)
            disputed, edited = bool(mark and mark.rivals), bool(mark and mark.reworded)
        else:  # with a checkbox, a tick can no longer be told from a rewording
            disputed, edited = False, statement.reworded and statement.progress is None
        labels = (statement.kind, statement.progress, disputed, edited)
        filed[number].append(
            FiledQuote(text, statement.state, pages.get(statement.page_id), quote, statement.block_hash, *labels)
        )
    return filed


def _previous_number(session: Session, transcript: Transcript, number: int) -> int | None:
    is_visible = visible_messages(session, transcript.id)
    position = session.exec(select(Message.position).where(is_visible, Message.number == number)).first() or 0
    order = (col(Message.position), col(Message.number))
    query = select(Message.number).where(is_visible, tuple_(*order) < (position, number))
    return session.exec(query.order_by(*(column.desc() for column in order)).limit(1)).first()
