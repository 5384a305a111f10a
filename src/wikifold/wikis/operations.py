"""Operations on wikis. A docstring here is the tool's description, so every word costs each agent tokens."""

from pydantic import BaseModel, Field, TypeAdapter
from sqlalchemy.exc import IntegrityError
from sqlmodel import Session

from wikifold.accounts.access import WikiName, open_wiki, reachable_wikis, require_making_wikis, require_own_wiki
from wikifold.clock import zone_name
from wikifold.core import Call
from wikifold.errors import ConflictError
from wikifold.forgetting.stale import LEFT_OUT, StaleCopy
from wikifold.librarian.status import LibrarianStatus, librarian_status
from wikifold.schedules.timetable import DREAM, Zone, set_schedule
from wikifold.store.changes import open_change, record, require_revision
from wikifold.store.paging import Cursor, decode_cursor, encode_cursor, within_budget
from wikifold.store.tables import Member, Wiki
from wikifold.text import Description, Name, PageText, name_key
from wikifold.wikis.contents import read_contents, strip_listing

WIKI_FIELDS = {"name", "description", "guide", "time_zone", "content"}  # what a revision keeps

_WIKIS_PER_REPLY = 200
_LIST_PLACE = TypeAdapter(tuple[str, str])


class WikiHead(BaseModel):
    wiki_id: str
    name: str
    description: str
    time_zone: str
    url: str


class WikiList(BaseModel):
    wikis: list[WikiHead]
    next_cursor: str | None


class WikiView(LibrarianStatus, WikiHead):
    guide: str
    content: str
    revision: int
    next_cursor: str | None
    notice: str = Field(default="", exclude_if=lambda text: not text, description="What of an edit was left out.")


def create_wiki(call: Call, name: Name, description: Description = "") -> WikiHead:
    """Make a wiki. Its description tells the librarian what is worth keeping."""
    require_making_wikis(call)
    wiki = Wiki(owner_id=call.user_id, name=name, name_key=name_key(name), description=description)
    with call.core.database.writing() as session:
        session.add(wiki)
        try:
            session.flush()
        except IntegrityError:
            raise ConflictError(f"You already have a wiki called {name!r}. Use it, or choose another name.") from None
        session.add(Member(user_id=call.user_id, wiki_id=wiki.id, role="owner"))
        _record(session, call, wiki, "Created the wiki")
        set_schedule(session, DREAM, wiki.id)
    call.core.wake(wiki.id)
    call.core.reschedule()
    return wiki_head(call, wiki)


def list_wikis(call: Call, cursor: Cursor = None) -> WikiList:
    """List your wikis and what each is for."""
    after = decode_cursor(_LIST_PLACE, cursor) if cursor else ("", "")
    with call.core.database.reading() as session:
        ordered = sorted(reachable_wikis(session, call), key=lambda wiki: (wiki.name_key, wiki.id))
    later = (wiki for wiki in ordered if (wiki.name_key, wiki.id) > after)
    wikis, more = within_budget(later, lambda wiki: len(wiki.name) + len(wiki.description) + 100, _WIKIS_PER_REPLY)
    next_cursor = encode_cursor(_LIST_PLACE, (wikis[-1].name_key, wikis[-1].id)) if more else None
    return WikiList(wikis=[wiki_head(call, wiki) for wiki in wikis], next_cursor=next_cursor)


def find_wiki(call: Call, wiki: WikiName, own: bool = False) -> WikiHead:
    """Look a wiki up by name, which unlike its id may not fit in a path. With `own`, only one that you made."""
    with call.core.database.reading() as session:
        row = open_wiki(session, call, wiki, adding=True)
        if own:
            require_own_wiki(session, call, row)
        return wiki_head(call, row)


def get_wiki(call: Call, wiki: WikiName, cursor: Cursor = None) -> WikiView:
    """Read a wiki's contents (Markdown that links each page as Page:<id>) and see what is still being filed."""
    with call.core.database.reading() as session:
        return _view(session, call, open_wiki(session, call, wiki), cursor)


def update_wiki(call: Call, wiki: WikiName, content: PageText, base_revision: int) -> WikiView:
    """Replace a wiki's own text. The page list between the markers is generated: leave it as it is, or out."""
    written = strip_listing(content)
    with call.core.database.writing() as session:
        row = open_wiki(session, call, wiki, write=True)
        require_revision("wiki", row.revision, base_revision)
        copy = StaleCopy(session, row, row, row.revision)
        if (written := copy.content(written)) != row.content:
            row.content = written
            row.revision += 1
            _record(session, call, row, "Edited the wiki's text")
        return _view(session, call, row, None).model_copy(update={"notice": LEFT_OUT if copy.left_out else ""})


def describe_wiki(
    call: Call,
    wiki: WikiName,
    name: Name | None = None,
    description: Description | None = None,
    guide: Description | None = None,
    time_zone: Zone | None = None,
) -> WikiView:
    """Rename a wiki, or set its description, guide (standing instructions on what to keep and how) or time zone."""
    with call.core.database.writing() as session:
        row = open_wiki(session, call, wiki, write=True, owner=True)
        changes = {"name": name, "description": description, "guide": guide, "time_zone": time_zone}
        row.sqlmodel_update({field: value for field, value in changes.items() if value is not None})
        row.name_key = name_key(row.name)
        if session.is_modified(row):
            try:
                session.flush()
            except IntegrityError:
                raise ConflictError(f"You already have a wiki called {name!r}.") from None
            _record(session, call, row, "Described the wiki")
        return _view(session, call, row, None)


def wiki_head(call: Call, wiki: Wiki) -> WikiHead:
    return WikiHead(
        wiki_id=wiki.id,
        name=wiki.name,
        description=wiki.description,
        time_zone=zone_name(wiki.zone),
        url=call.core.wiki_url(wiki.id),
    )


def _record(session: Session, call: Call, wiki: Wiki, reason: str) -> None:
    snapshot = wiki.model_dump(include=WIKI_FIELDS)
    record(session, open_change(session, wiki, call.author, reason), "wiki", wiki.id, wiki.revision, snapshot)


def _view(session: Session, call: Call, wiki: Wiki, cursor: str | None) -> WikiView:
    contents = read_contents(session, wiki, cursor)
    return WikiView(
        **dict(wiki_head(call, wiki)),
        **dict(librarian_status(session, call.core.settings, wiki)),
        guide=wiki.guide,
        content=contents.marked,
        revision=wiki.revision,
        next_cursor=contents.next_cursor,
    )
