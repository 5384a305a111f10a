"""Operations on pages."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, TypeAdapter
from sqlalchemy import bindparam, tuple_
from sqlmodel import Session, col, select

from wikifold.accounts.access import WikiName, open_page, open_transcript, open_wiki
from wikifold.base import limits
from wikifold.base.clock import day, now
from wikifold.base.errors import ConflictError, InvalidInputError, NotFoundError
from wikifold.base.redaction import redact
from wikifold.base.text import Description, Line, Name, PageText, name_key, new_id, shorten
from wikifold.base.vocabulary import (
    ABOUT_ONE_THING,
    SECTIONS,
    PageStatus,
    PageType,
    StoredPageStatus,
)
from wikifold.markdown import compose
from wikifold.markdown.blocks import parse
from wikifold.markdown.document import Document
from wikifold.markdown.links import plain
from wikifold.operations.marks import MarkView, mark_views
from wikifold.services.context import RequestContext
from wikifold.store.changes import open_change, require_revision
from wikifold.store.paging import REPLY_CHARACTERS, Cursor, decode_cursor, encode_cursor, within_budget
from wikifold.store.tables import Message, Page, TimelineEntry, Wiki
from wikifold.wiki.change_set import ChangeSet
from wikifold.wiki.entities import registry
from wikifold.wiki.entities.elsewhere import Elsewhere, read_elsewhere
from wikifold.wiki.forgetting.stale import LEFT_OUT, StaleCopy
from wikifold.wiki.forgetting.titles import UNTITLED
from wikifold.wiki.history.log import former_status, page_as_it_was
from wikifold.wiki.pages.as_of import NO_REVISION, DatedBy, page_as_of
from wikifold.wiki.pages.editor import PageEditor
from wikifold.wiki.pages.hand_edits import replace_content, restore_pasted
from wikifold.wiki.pages.lookup import (
    LISTED,
    PAGES_WITHOUT_CONTENT,
    UNMERGED,
    WITH_MERGED,
    pages_linking_to,
    properties_of,
)
from wikifold.wiki.pages.timeline import longest_reading, read_events
from wikifold.wiki.transcripts.conversation import Moment
from wikifold.wiki.transcripts.visibility import IS_VISIBLE_ENTRY

Tags = Annotated[list[Name], Field(max_length=50)]

_PAGES_PER_REPLY = 100
_RECENT_EVENTS = 5
_MAX_BACKLINKS = 50
_EVENTS_PER_REPLY = 100
# Room for any page that the librarian keeps, so that only unusually long ones come in parts.
_CONTENT_CHARACTERS = 2 * REPLY_CHARACTERS

_LIST_CURSOR = TypeAdapter(tuple[str, str])
_CONTENT_CURSOR = TypeAdapter(tuple[int, Annotated[int, Field(ge=0)]])
_TIMELINE_CURSOR = TypeAdapter(tuple[datetime, Annotated[int, Field(ge=0, lt=2**62)]])
_TIMELINE = (
    select(TimelineEntry)
    .where(col(TimelineEntry.page_id).in_(WITH_MERGED), IS_VISIBLE_ENTRY)
    .order_by(col(TimelineEntry.at).desc(), col(TimelineEntry.id).desc())
    .limit(bindparam("limit"))
)


def _end_of_day(value: object) -> object:
    """Turn a bare date into the end of that day, so that `as_of` includes the day's changes."""
    is_a_date = isinstance(value, str) and len(value) == len("2026-03-04") and "-" in value
    return f"{value}T23:59:59.999999" if is_a_date else value


class PageHead(BaseModel):
    page_id: str
    title: str
    type: PageType
    status: StoredPageStatus
    shelf: str
    summary: str


class PageList(BaseModel):
    pages: list[PageHead]
    next_cursor: str | None


class Event(BaseModel):
    date: str
    event: str
    source: str | None


class Timeline(BaseModel):
    timeline: list[Event]
    next_cursor: str | None


class PageView(PageHead):
    wiki_id: str
    tags: list[str]
    content: str
    marks: list[MarkView] = Field(exclude_if=lambda marks: not marks, description="Disputed or reworded statements.")
    properties: str = Field(exclude_if=lambda text: not text, description="Imported front matter, as YAML.")
    revision: int
    updated_at: datetime
    url: str
    timeline: list[Event] = Field(description="The latest entries; get_timeline has them all.")
    elsewhere: Elsewhere | None = Field(
        default=None, exclude_if=lambda found: not found, description="What other pages say of its subject."
    )
    linked_from: list[PageHead] | None = Field(
        exclude_if=lambda pages: pages is None, description="Given when a page is archived, deleted or restored."
    )
    next_cursor: str | None = Field(description="Set when `content` is only a part of a very long page.")
    notice: str = Field(default="", exclude_if=lambda text: not text, description="What of an edit was left out.")


def list_pages(
    ctx: RequestContext,
    wiki: WikiName,
    type: PageType | None = None,
    status: StoredPageStatus | None = None,
    cursor: Cursor = None,
) -> PageList:
    """List a wiki's pages by title. Archived and deleted ones are left out unless you ask for them."""
    order = (col(Page.title_key), col(Page.id))
    with ctx.services.database.reading() as session:
        query = PAGES_WITHOUT_CONTENT.where(Page.wiki_id == open_wiki(session, ctx, wiki).id).order_by(*order)
        query = query.where(UNMERGED, Page.status == status) if status else query.where(LISTED)
        if type:
            query = query.where(Page.type == type)
        if cursor:
            query = query.where(tuple_(*order) > decode_cursor(_LIST_CURSOR, cursor))
        rows = session.exec(query.limit(_PAGES_PER_REPLY + 1))
        pages, has_more = within_budget(rows, lambda page: len(page.title) + len(page.summary) + 100, _PAGES_PER_REPLY)
    next_cursor = encode_cursor(_LIST_CURSOR, (pages[-1].title_key, pages[-1].id)) if has_more else None
    return PageList(pages=[_head(page) for page in pages], next_cursor=next_cursor)


def get_page(
    ctx: RequestContext,
    page_id: Name,
    revision: Annotated[int | None, Field(ge=1, lt=2**31)] = None,
    as_of: Annotated[Moment, BeforeValidator(_end_of_day)] = None,
    cursor: Cursor = None,
    dated_by: Annotated[DatedBy | None, Field(description="For as_of. Default: filed, if the page existed")] = None,
) -> PageView:
    """Read a page, as it is or was. Each statement ends with citations, Transcript:<id>#m<message number>."""
    with ctx.services.database.reading() as session:
        page = open_page(session, ctx, page_id, deleted=bool(revision or as_of))
        if revision:
            page = page_as_it_was(session, page, revision)
        elif as_of:
            page = page_as_of(session, page, as_of, dated_by)
        revision, start = decode_cursor(_CONTENT_CURSOR, cursor) if cursor else (page.revision, 0)
        if revision != page.revision:
            raise ConflictError("The page has changed since its first part was read. Read it again without a cursor.")
        view = _page_view(session, ctx, page, start)
        view.elsewhere = read_elsewhere(session, page) if page in session and not start else None  # of the present only
        if as_of and page.revision == NO_REVISION:
            until = _TIMELINE.where(TimelineEntry.day <= day(as_of))
            entries = session.exec(until, params={"page": page.id, "limit": _RECENT_EVENTS}).all()
            view.timeline = _events(session, page, entries)
        return view


def get_timeline(ctx: RequestContext, page_id: Name, cursor: Cursor = None) -> Timeline:
    """A page's timeline, newest first: what was filed, and the old words of what was superseded."""
    query = _TIMELINE
    if cursor:
        query = query.where(
            tuple_(col(TimelineEntry.at), col(TimelineEntry.id)) < decode_cursor(_TIMELINE_CURSOR, cursor)
        )
    with ctx.services.database.reading() as session:
        page = open_page(session, ctx, page_id)
        rows = session.exec(query, params={"page": page.id, "limit": _EVENTS_PER_REPLY + 1})
        entries, has_more = within_budget(rows, lambda entry: longest_reading(entry) + 60, _EVENTS_PER_REPLY)
        events = _events(session, page, entries)
    next_cursor = encode_cursor(_TIMELINE_CURSOR, (entries[-1].at, entries[-1].id or 0)) if has_more else None
    return Timeline(timeline=events, next_cursor=next_cursor)


def create_page(
    ctx: RequestContext,
    wiki: WikiName,
    title: Name,
    content: PageText,
    type: PageType = "concept",
    tags: Tags | None = None,
    shelf: Line = "",
    status: PageStatus = "active",
) -> PageView:
    """Write a page yourself, in Markdown. To record a conversation, use add_transcript instead."""
    with ctx.services.database.writing() as session:
        row = open_wiki(session, ctx, wiki, write=True)
        stale_copy = StaleCopy(session, row, None, None)
        content = stale_copy.content(content)
        title, page_id = stale_copy.name(title) or UNTITLED, new_id()
        tags, shelf = stale_copy.names(tags or []), stale_copy.name(shelf) or ""
        change_set = ChangeSet(session, open_change(session, row, ctx.author, f"Created Page:{page_id}"))
        editor = change_set.start_page(
            page_id, title, content=content, type=type, tags=tags, shelf=shelf, status=status
        )
        # An entity that has this name already keeps its own page.
        if type in ABOUT_ONE_THING and not registry.entities_named(session, row.id, title):
            registry.register(session, editor.change, title, type, page=editor)
        restore_pasted(editor, [placed.block for placed in editor.document.facts()])
        editor.save()
        return _with_notice(_page_view(session, ctx, editor.page), stale_copy)


def update_page(
    ctx: RequestContext,
    page_id: Name,
    base_revision: int,
    title: Name | None = None,
    content: PageText | None = None,
    type: PageType | None = None,
    status: PageStatus | None = None,
    tags: Tags | None = None,
    shelf: Line | None = None,
) -> PageView:
    """Change a page. `content` replaces all of it: keep the citations. A stale base_revision is refused."""
    values = {"title": title, "content": content, "type": type, "status": status, "tags": tags, "shelf": shelf}
    if all(value is None for value in values.values()):
        raise InvalidInputError(f"Nothing to change: give at least one of {', '.join(values)}.")
    with ctx.services.database.writing() as session:
        page = open_page(session, ctx, page_id, write=True)
        require_revision("page", page.revision, base_revision)
        stale_copy = _stale_copy_for(session, page)
        if content is not None:
            _refuse_first_part(page, content)
            values["content"] = stale_copy.content(content)
        values |= {"title": title and stale_copy.name(title), "shelf": shelf and stale_copy.name(shelf)}
        values["tags"] = tags and stale_copy.names(tags)
        changes: dict[str, Any] = {name: new for name, new in values.items() if new not in (None, getattr(page, name))}
        if changes:
            editor = _edit_by_hand(session, ctx, page, "Edited")
            if "title" in changes:
                editor.rename(changes.pop("title"))
            if "content" in changes:
                replace_content(editor, changes.pop("content"))
            editor.update(**changes)
            editor.save()
        return _with_notice(_page_view(session, ctx, page, backlinks=status == "archived"), stale_copy)


def _stale_copy_for(session: Session, page: Page) -> StaleCopy:
    """The filter that keeps forgotten words out of text sent with a page's current revision.

    An agent that was refused may send its old text with the new revision number.
    """
    return StaleCopy(session, session.get_one(Wiki, page.wiki_id), page, page.revision)


def _with_notice(view: PageView, stale_copy: StaleCopy) -> PageView:
    """Add a notice to the view if forgotten words were left out of the edit."""
    view.notice = LEFT_OUT if stale_copy.left_out else ""
    return view


def _edit_by_hand(session: Session, ctx: RequestContext, page: Page, verb: str) -> PageEditor:
    """Begin the caller's change to a page that they have opened for writing."""
    wiki = session.get_one(Wiki, page.wiki_id)
    return PageEditor(session, page, open_change(session, wiki, ctx.author, f"{verb} Page:{page.id}"))


def _refuse_first_part(page: Page, content: str) -> None:
    """Refuse content that is only a long page's first part: a caller who missed the cursor would cut off the rest."""
    if len(page.content) > _CONTENT_CHARACTERS and len(content) < len(page.content):
        cut_at = page.content[_CONTENT_CHARACTERS - 200 : _CONTENT_CHARACTERS]
        if content.endswith(cut_at) and abs(len(content) - _CONTENT_CHARACTERS) < _CONTENT_CHARACTERS // 4:
            raise InvalidInputError("That is only the first part of this page. Follow next_cursor and send all of it.")


def _head(page: Page) -> PageHead:
    return PageHead(
        page_id=page.id, title=page.title, type=page.type, status=page.status, shelf=page.shelf, summary=page.summary
    )


def _events(session: Session, page: Page, entries: Sequence[TimelineEntry]) -> list[Event]:
    return list(map(_event, entries, read_events(session, page.id, entries)))


def _event(entry: TimelineEntry, words: str) -> Event:
    source = entry.transcript_id and f"Transcript:{entry.transcript_id}{f'#m{entry.message}' if entry.message else ''}"
    return Event(date=entry.day, event=words, source=source)


def _page_view(
    session: Session, ctx: RequestContext, page: Page, start: int = 0, *, backlinks: bool = False
) -> PageView:
    end = start + _CONTENT_CHARACTERS
    recent = session.exec(_TIMELINE, params={"page": page.id, "limit": _RECENT_EVENTS})
    return PageView(
        **dict(_head(page)),
        wiki_id=page.wiki_id,
        tags=page.tags,
        content=page.content[start:end],
        marks=mark_views(session, page, start, end),
        properties="" if start else properties_of(session, [page.id]).get(page.id, ""),
        revision=page.revision,
        updated_at=page.updated_at,
        url=ctx.services.page_url(page.id),
        timeline=_events(session, page, recent.all()),
        linked_from=[_head(other) for other in pages_linking_to(session, page, _MAX_BACKLINKS)] if backlinks else None,
        next_cursor=encode_cursor(_CONTENT_CURSOR, (page.revision, end)) if end < len(page.content) else None,
    )


# Operations that change a part of a page, or its status, without its content being sent again.


def edit_page(
    ctx: RequestContext,
    page_id: Name,
    text: PageText,
    section: Annotated[Name | None, Field(description="The heading whose whole section `text` replaces")] = None,
    find: Annotated[PageText | None, Field(description="Or the exact text that it replaces; must occur once")] = None,
    base_revision: Annotated[int | None, Field(description="Required with section")] = None,
) -> PageView:
    """Replace one section of a page, or one piece of its text."""
    if bool(section) == bool(find):
        raise InvalidInputError("Give either section or find.")
    with ctx.services.database.writing() as session:
        page = open_page(session, ctx, page_id, write=True)
        if base_revision is not None:
            require_revision("page", page.revision, base_revision)
        if find:
            content = _with_text_replaced(page.content, find, text)
        elif section and base_revision is not None:
            content = _with_section_replaced(page.content, section, text)
        else:
            raise InvalidInputError(
                "base_revision is required with section, or facts filed since you read it could be lost."
            )
        if len(content) > limits.PAGE_CHARACTERS:
            raise InvalidInputError(f"The page would pass the limit of {limits.PAGE_CHARACTERS:,} characters.")
        stale_copy = _stale_copy_for(session, page)
        if (content := stale_copy.content(content)) != page.content:
            editor = _edit_by_hand(session, ctx, page, "Edited")
            replace_content(editor, redact(content))  # a secret may be whole only now
            editor.save()
        return _with_notice(_page_view(session, ctx, page), stale_copy)


def append_timeline(
    ctx: RequestContext,
    page_id: Name,
    event: Description,
    source: Annotated[Description, Field(description="Transcript:<id>#m<number>, a URL, or who said so")],
    at: Moment = None,
) -> PageView:
    """Add an entry to a page's timeline. Entries can't be edited afterwards."""
    if not (event.strip() and source.strip()):
        raise InvalidInputError("An entry needs both an event and a source.")
    with ctx.services.database.writing() as session:
        page = open_page(session, ctx, page_id, write=True)
        editor = _edit_by_hand(session, ctx, page, "Added to the timeline of")
        if source.startswith("Transcript:"):
            editor.note_by_hand(
                compose.as_commented_prose(event), at or now(), *_cited_message(session, ctx, page, source)
            )
        else:
            parts = (event, f"(source: {source.strip()})")
            editor.note_by_hand(" ".join(map(compose.as_commented_prose, parts)), at or now())
        editor.save()
        return _page_view(session, ctx, page)


def delete_page(ctx: RequestContext, page_id: Name) -> PageView:
    """Delete a page, and learn what links to it. restore_page brings it back."""
    with ctx.services.database.writing() as session:
        page = open_page(session, ctx, page_id, write=True)
        editor = _edit_by_hand(session, ctx, page, "Deleted")
        editor.update(status="deleted")
        editor.save()
        return _page_view(session, ctx, page, backlinks=True)


def restore_page(ctx: RequestContext, page_id: Name) -> PageView:
    """Give a deleted or archived page back the status that it had."""
    with ctx.services.database.writing() as session:
        page = open_page(session, ctx, page_id, write=True, deleted=True)
        if page.status in ("deleted", "archived"):
            editor = _edit_by_hand(session, ctx, page, "Restored")
            editor.update(status=former_status(session, page))
            editor.save()
        return _page_view(session, ctx, page, backlinks=True)


def _with_text_replaced(content: str, find: str, text: str) -> str:
    if "\r" not in find:  # nobody types a page's line endings
        find, text = (part.replace("\n", compose.line_ending(content)) for part in (find, text.replace("\r\n", "\n")))
    count = content.count(find)
    if count != 1:
        advice = "Give more of the text around it." if count else "Read the page again: it may have changed."
        raise ConflictError(f"{shorten(find, 60)!r} occurs {count} times on the page, so nothing was written. {advice}")
    return content.replace(find, text)


def _with_section_replaced(content: str, section: str, text: str) -> str:
    """The content with one section's body replaced. A missing standard section is created.

    A section runs to the next heading of its level or higher.
    """
    document, title_key = Document(content), name_key(section.lstrip("# "))
    pieces = document.pieces()
    starts = [
        i
        for i, piece in enumerate(pieces)
        if piece.level and title_key in (name_key(piece.title), name_key(plain(piece.title)))
    ]
    if len(starts) > 1:
        raise InvalidInputError(f"{len(starts)} sections are called {section!r}. Use find instead.")
    new_blocks = list(parse(text + "\n"))
    if new_blocks and new_blocks[0].level and name_key(new_blocks[0].title) == title_key:
        del new_blocks[0]  # the heading was sent along
    if starts:
        level = pieces[starts[0]].level
        end = next((i for i in range(starts[0] + 1, len(pieces)) if 0 < pieces[i].level <= level), len(pieces))
        document.splice(starts[0] + 1, end, new_blocks, as_written=True)
    elif standard_title := {name_key(title): title for title in SECTIONS}.get(title_key):
        start = document.ensure_section(standard_title) + 1
        document.splice(start, start, new_blocks, as_written=True)
    else:
        headings = ", ".join(repr(piece.title) for piece in pieces if piece.level)
        raise NotFoundError(f"The page has no section {section!r}. It has {shorten(headings, 400) or 'no headings'}.")
    return document.render()


def _cited_message(session: Session, ctx: RequestContext, page: Page, source: str) -> tuple[str, int | None]:
    transcript = open_transcript(session, ctx, source)
    _, _, number = source.strip().partition("#m")
    message = session.get(Message, (transcript.id, int(number))) if number.isdecimal() and len(number) < 10 else None
    if transcript.wiki_id != page.wiki_id or (number and message is None):
        raise NotFoundError(f"{source!r} is not a message in this wiki.")
    return transcript.id, int(number) if number else None
