"""Editing a page, or a wiki's own text, in a form."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError
from sqlmodel import Session

from wikifold.accounts.access import bare_id, open_page, open_wiki
from wikifold.core import Call
from wikifold.errors import ConflictError, InvalidInputError
from wikifold.forgetting.stale import LEFT_OUT, StaleCopy
from wikifold.history.revisions import revision_of
from wikifold.pages.operations import Tags, create_page, update_page
from wikifold.reading.diffs import Row, diff_rows
from wikifold.reading.frame import Frame, frame_of
from wikifold.reading.merging import YOURS, has_markers, merge, with_endings_of
from wikifold.store.tables import Page, Wiki
from wikifold.text import Line, Name, PageText, storable
from wikifold.vocabulary import PageStatus, PageType
from wikifold.wikis.operations import update_wiki


class Draft(BaseModel):
    """A form's fields exactly as typed, so that they can be shown again whatever is wrong with them."""

    base_revision: Annotated[int, Field(ge=0, lt=2**31)] = 0
    content: str = ""
    title: str = ""
    type: str = "concept"
    status: str = "active"
    shelf: str = ""
    tags: str = ""  # between commas


class _Checked(BaseModel):
    content: PageText
    title: Name | None = None
    type: PageType | None = None
    status: PageStatus | None = None
    shelf: Line | None = None
    tags: Tags | None = None


@dataclass(frozen=True)
class Editing:
    frame: Frame
    page_id: str | None  # unset for the wiki's own text, and for a page that is not yet made
    saved: Draft


@dataclass(frozen=True)
class Conflict:
    yours: Draft
    theirs: Draft
    merged: Draft
    your_edits: list[Row]
    their_edits: list[Row]
    overlaps: bool
    notice: str


def edit_wiki(call: Call, wiki: str) -> Editing:
    with call.core.database.reading() as session:
        row = open_wiki(session, call, wiki)
        return Editing(frame_of(session, call, row), None, _draft(row.revision, row.model_dump()))


def edit_page(call: Call, page_id: str) -> Editing:
    with call.core.database.reading() as session:
        page = open_page(session, call, page_id)
        if page.id != bare_id(page_id, "Page"):  # its draft must not replace the other page's text
            raise ConflictError(f"This page has been merged into {page.title!r}. Make your edit there.")
        frame = frame_of(session, call, session.get_one(Wiki, page.wiki_id), page.shelf)
        return Editing(frame, page.id, _draft(page.revision, page.model_dump()))


def save_new_page(call: Call, wiki: str, draft: Draft) -> str:
    fields = _checked(draft, Draft(), "title")
    fields.pop("status", None)
    return create_page(call, wiki, **fields).page_id


def save(call: Call, editing: Editing, draft: Draft) -> Conflict | None:
    """Saves the draft, unless the text has changed since it was begun."""
    fields = _checked(draft, editing.saved)
    try:
        if editing.page_id:
            update_page(call, editing.page_id, draft.base_revision, **fields)
        else:
            update_wiki(call, editing.frame.wiki_id, fields["content"], draft.base_revision)
    except ConflictError:
        with call.core.database.reading() as session:
            if editing.page_id:
                return _conflict(session, open_page(session, call, editing.page_id), draft)
            return _conflict(session, open_wiki(session, call, editing.frame.wiki_id), draft)
    return None


def rescue(call: Call, page_id: str, draft: Draft) -> tuple[Editing, Draft] | None:
    """If the page has been deleted, or erased by a forgetting: what may be kept of its draft, as a new page."""
    with call.core.database.reading() as session:
        page = open_page(session, call, page_id, deleted=True)
        if page.status != "deleted":
            return None
        wiki = session.get_one(Wiki, page.wiki_id)
        left = _without_forgotten(draft, Draft(), StaleCopy(session, wiki, page, draft.base_revision))
        return Editing(frame_of(session, call, wiki), None, Draft()), left


def _draft(revision: int, stored: dict[str, Any]) -> Draft:
    return Draft.model_validate(stored | {"base_revision": revision, "tags": ", ".join(stored.get("tags", []))})


def _checked(draft: Draft, saved: Draft, *required: str) -> dict[str, Any]:
    """The content, and only those other fields that were changed: a tag with a comma in it would not survive."""
    if has_markers(draft.content) and not has_markers(saved.content):
        raise InvalidInputError(f"Both versions still stand at “{YOURS}”. Keep what is right, and remove the markers.")
    fields: dict[str, Any] = {name: typed for name, typed in draft if name in required or typed != getattr(saved, name)}
    fields["content"] = with_endings_of(saved.content, storable(draft.content))
    if "tags" in fields:
        fields["tags"] = _tags_in(draft.tags)
    try:
        return _Checked.model_validate(fields).model_dump(exclude_none=True)
    except ValidationError as error:
        raise InvalidInputError.of(error.errors()) from None


def _conflict(session: Session, subject: Page | Wiki, yours: Draft) -> Conflict:
    theirs = _draft(subject.revision, subject.model_dump())
    found = revision_of(session, subject.id, yours.base_revision, None)
    base = _draft(yours.base_revision, found[0].snapshot) if found else Draft()
    wiki = subject if isinstance(subject, Wiki) else session.get_one(Wiki, subject.wiki_id)
    copy = StaleCopy(session, wiki, subject, yours.base_revision)
    yours = _without_forgotten(yours, base, copy)
    base.content = copy.base(base.content)
    edited = {name: typed for name, typed in yours if typed != getattr(base, name)}
    content = merge(base.content, yours.content, theirs.content)
    return Conflict(
        yours=yours,
        theirs=theirs,
        merged=theirs.model_copy(update=edited | {"content": content, "base_revision": theirs.base_revision}),
        your_edits=diff_rows(_whole(base), _whole(yours)),
        their_edits=diff_rows(_whole(base), _whole(theirs)),
        overlaps=has_markers(content),
        notice=LEFT_OUT if copy.left_out else "",
    )


def _without_forgotten(draft: Draft, base: Draft, copy: StaleCopy) -> Draft:
    """Forgetting has scrubbed the base too, so whatever the draft still has of it would pass for an edit."""
    fields = {"content": copy.content(storable(draft.content))}
    for name in ("title", "shelf"):
        typed = getattr(draft, name)
        fields[name] = getattr(base, name) if copy.name(typed) is None else typed
    tags = _tags_in(draft.tags)
    if (kept := copy.names(tags)) != tags:
        fields["tags"] = ", ".join(kept)
    return draft.model_copy(update=fields)


def _tags_in(typed: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, typed.split(",")))))


def _whole(draft: Draft) -> str:
    fields = draft.model_dump(exclude={"base_revision", "content"}) if draft.title else {}
    return "".join(f"{name}: {value}\n" for name, value in fields.items()) + draft.content
