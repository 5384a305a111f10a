"""Editing a page, or a wiki's own text, in a form."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, Field
from sqlmodel import Session

from wikifold.accounts.access import bare_id, open_page, open_wiki
from wikifold.base.errors import ConflictError, InvalidInputError
from wikifold.base.text import storable
from wikifold.markdown.merge import YOURS, has_markers, merge, with_endings_of
from wikifold.operations.operation import call_validated
from wikifold.operations.pages import create_page, update_page
from wikifold.operations.wikis import update_wiki
from wikifold.services.context import RequestContext
from wikifold.store.tables import Page, Wiki
from wikifold.web.views.changes import Row, diff_rows
from wikifold.web.views.frame import Frame, frame_around, frame_of
from wikifold.wiki.forgetting.stale import LEFT_OUT, StaleCopy
from wikifold.wiki.history.log import revision_of


class PageDraft(BaseModel):
    """A form's fields exactly as typed, so that they can be shown again whatever is wrong with them."""

    base_revision: Annotated[int, Field(ge=0, lt=2**31)] = 0
    content: str = ""
    title: str = ""
    type: str = "concept"
    status: str = "active"
    shelf: str = ""
    tags: str = ""  # between commas


@dataclass(frozen=True)
class EditorView:
    frame: Frame
    page_id: str | None  # unset for the wiki's own text, and for a page that is not yet made
    saved: PageDraft


@dataclass(frozen=True)
class EditConflict:
    yours: PageDraft
    theirs: PageDraft
    merged: PageDraft
    your_edits: list[Row]
    their_edits: list[Row]
    overlaps: bool
    notice: str


def edit_wiki(ctx: RequestContext, wiki: str) -> EditorView:
    with ctx.services.database.reading() as session:
        row = open_wiki(session, ctx, wiki)
        return EditorView(frame_of(session, ctx, row), None, _draft(row.revision, row.model_dump()))


def edit_page(ctx: RequestContext, page_id: str) -> EditorView:
    with ctx.services.database.reading() as session:
        page = open_page(session, ctx, page_id)
        if page.id != bare_id(page_id, "Page"):  # its draft must not replace the other page's text
            raise ConflictError(f"This page has been merged into {page.title!r}. Make your edit there.")
        frame = frame_around(session, ctx, page)
        return EditorView(frame, page.id, _draft(page.revision, page.model_dump()))


def save_new_page(ctx: RequestContext, wiki: str, draft: PageDraft) -> str:
    fields = _edited_fields(draft, PageDraft(), "title")
    fields.pop("status", None)
    return call_validated(create_page, ctx, wiki=wiki, **fields).page_id


def save(ctx: RequestContext, editor: EditorView, draft: PageDraft) -> EditConflict | None:
    """Saves the draft, unless the text has changed since it was begun."""
    fields = _edited_fields(draft, editor.saved)
    try:
        if editor.page_id:
            call_validated(update_page, ctx, page_id=editor.page_id, base_revision=draft.base_revision, **fields)
        else:
            wiki_id, content = editor.frame.wiki_id, fields["content"]
            call_validated(update_wiki, ctx, wiki=wiki_id, content=content, base_revision=draft.base_revision)
    except ConflictError:
        with ctx.services.database.reading() as session:
            if editor.page_id:
                return _conflict(session, open_page(session, ctx, editor.page_id), draft)
            return _conflict(session, open_wiki(session, ctx, editor.frame.wiki_id), draft)
    return None


def rescue_deleted_draft(ctx: RequestContext, page_id: str, draft: PageDraft) -> tuple[EditorView, PageDraft] | None:
    """What may be kept of a draft, as a new page, if its page has been deleted or erased by a forgetting."""
    with ctx.services.database.reading() as session:
        page = open_page(session, ctx, page_id, deleted=True)
        if page.status != "deleted":
            return None
        wiki = session.get_one(Wiki, page.wiki_id)
        kept_draft = _without_forgotten(draft, PageDraft(), StaleCopy(session, wiki, page, draft.base_revision))
        return EditorView(frame_of(session, ctx, wiki), None, PageDraft()), kept_draft


def _draft(revision: int, stored: dict[str, Any]) -> PageDraft:
    return PageDraft.model_validate(stored | {"base_revision": revision, "tags": ", ".join(stored.get("tags", []))})


def _edited_fields(draft: PageDraft, saved: PageDraft, *required: str) -> dict[str, Any]:
    """The content, and only those other fields that were changed: a tag with a comma in it would not survive."""
    if has_markers(draft.content) and not has_markers(saved.content):
        raise InvalidInputError(f"Both versions still stand at “{YOURS}”. Keep what is right, and remove the markers.")
    fields: dict[str, Any] = {name: value for name, value in draft if name in required or value != getattr(saved, name)}
    fields.pop("base_revision", None)
    fields["content"] = with_endings_of(saved.content, storable(draft.content))
    if "tags" in fields:
        fields["tags"] = _parse_tags(draft.tags)
    return fields


def _conflict(session: Session, subject: Page | Wiki, yours: PageDraft) -> EditConflict:
    theirs = _draft(subject.revision, subject.model_dump())
    revision = revision_of(session, subject.id, yours.base_revision, None)
    base = _draft(yours.base_revision, revision[0].snapshot) if revision else PageDraft()
    wiki = subject if isinstance(subject, Wiki) else session.get_one(Wiki, subject.wiki_id)
    stale_copy = StaleCopy(session, wiki, subject, yours.base_revision)
    yours = _without_forgotten(yours, base, stale_copy)
    base.content = stale_copy.base(base.content)
    edited = {name: value for name, value in yours if value != getattr(base, name)}
    content = merge(base.content, yours.content, theirs.content)
    return EditConflict(
        yours=yours,
        theirs=theirs,
        merged=theirs.model_copy(update=edited | {"content": content, "base_revision": theirs.base_revision}),
        your_edits=diff_rows(_as_text(base), _as_text(yours)),
        their_edits=diff_rows(_as_text(base), _as_text(theirs)),
        overlaps=has_markers(content),
        notice=LEFT_OUT if stale_copy.left_out else "",
    )


def _without_forgotten(draft: PageDraft, base: PageDraft, stale_copy: StaleCopy) -> PageDraft:
    """The draft without forgotten words. The base was scrubbed too, so any left would pass for an edit."""
    fields = {"content": stale_copy.content(storable(draft.content))}
    for name in ("title", "shelf"):
        value = getattr(draft, name)
        fields[name] = getattr(base, name) if stale_copy.name(value) is None else value
    tags = _parse_tags(draft.tags)
    if (kept := stale_copy.names(tags)) != tags:
        fields["tags"] = ", ".join(kept)
    return draft.model_copy(update=fields)


def _parse_tags(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))


def _as_text(draft: PageDraft) -> str:
    fields = draft.model_dump(exclude={"base_revision", "content"}) if draft.title else {}
    return "".join(f"{name}: {value}\n" for name, value in fields.items()) + draft.content
