"""A page as its reader sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field
from sqlmodel import Session

from wikifold.accounts.access import open_page
from wikifold.markdown.compose import as_prose
from wikifold.markdown.render import Heading, LinkRenderer, ParsedMarkdown, parse_for_reading
from wikifold.operations.pages import Timeline, get_timeline
from wikifold.operations.rendering import link_targets
from wikifold.services.context import RequestContext
from wikifold.store.properties import properties_of
from wikifold.store.tables import Page
from wikifold.web.views.frame import Frame, frame_around
from wikifold.wiki.files.front_matter import read_properties
from wikifold.wiki.history.log import page_as_it_was
from wikifold.wiki.pages.lookup import pages_linking_to
from wikifold.wiki.quotes import quotes_on_page

RevisionNumber = Annotated[int, Field(ge=1, lt=2**31)]

_MAX_BACKLINKS = 50


class ArticleQuery(BaseModel):
    revision: RevisionNumber | None = None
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
    events: list[tuple[str, str, str]]  # the date, then what happened and its source as HTML
    earlier: str | None


def read_article(ctx: RequestContext, page_id: str, place: ArticleQuery) -> Article:
    """Read a page for display. A deleted page can be read too, so that a person can decide whether to restore it."""
    with ctx.services.database.reading() as session:
        latest = open_page(session, ctx, page_id, deleted=True)
        page = page_as_it_was(session, latest, place.revision) if place.revision else latest
        frame = frame_around(session, ctx, latest)
    timeline = Timeline(timeline=[], next_cursor=None)
    if page is latest and page.status != "deleted":
        timeline = get_timeline(ctx, page.id, place.earlier)
    with ctx.services.database.reading() as session:
        body = parse_for_reading(page.content, anchors=True)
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
        renderer = LinkRenderer(targets, quotes_on_page(session, page.id, page.content))
        return Article(
            frame=frame,
            page=page,
            latest_revision=latest.revision,
            html=renderer.fill(body),
            properties=[(name, renderer.fill(value)) for name, value in properties],
            outline=body.outline,
            backlinks=pages_linking_to(session, latest, _MAX_BACKLINKS),
            events=[(date, renderer.fill(event), renderer.fill(source)) for date, event, source in events],
            earlier=timeline.next_cursor,
        )


def _properties(session: Session, page: Page) -> list[tuple[str, ParsedMarkdown]]:
    properties, _ = read_properties(properties_of(session, [page.id]).get(page.id, ""))
    return [(name, parse_for_reading(as_prose(prop.text))) for name, prop in properties.items() if prop.text]
