"""Operations on wikis. A docstring here is the tool's description, so every word costs each agent tokens."""

from pydantic import BaseModel, Field, TypeAdapter
from sqlalchemy.exc import IntegrityError
from sqlmodel import Session

from wikifold.accounts.access import WikiName, open_wiki, reachable_wikis, require_may_create_wikis, require_own_wiki
from wikifold.base.clock import zone_name
from wikifold.base.errors import ConflictError
from wikifold.base.text import Description, Name, PageText, name_key
from wikifold.llm.holds import LibrarianStatus, librarian_status
from wikifold.services.context import RequestContext
from wikifold.store.changes import open_change, require_revision
from wikifold.store.paging import Cursor, decode_cursor, encode_cursor, within_budget
from wikifold.store.schedules import DREAM, Zone, set_schedule
from wikifold.store.tables import Member, Wiki
from wikifold.wiki.contents import read_contents, strip_listing
from wikifold.wiki.forgetting.stale import LEFT_OUT, StaleCopy
from wikifold.wiki.history.log import revise_wiki

_WIKIS_PER_REPLY = 200
_LIST_CURSOR = TypeAdapter(tuple[str, str])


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


def create_wiki(ctx: RequestContext, name: Name, description: Description = "") -> WikiHead:
    """Make a wiki. Its description tells the librarian what is worth keeping."""
    require_may_create_wikis(ctx)
    wiki = Wiki(owner_id=ctx.user_id, name=name, name_key=name_key(name), description=description)
    with ctx.services.database.writing() as session:
        session.add(wiki)
        try:
            session.flush()
        except IntegrityError:
            raise ConflictError(f"You already have a wiki called {name!r}. Use it, or choose another name.") from None
        session.add(Member(user_id=ctx.user_id, wiki_id=wiki.id, role="owner"))
        _record_revision(session, ctx, wiki, "Created the wiki")
        set_schedule(session, DREAM, wiki.id)
    ctx.services.wake(wiki.id)
    ctx.services.reschedule()
    return wiki_head(ctx, wiki)


def list_wikis(ctx: RequestContext, cursor: Cursor = None) -> WikiList:
    """List your wikis and what each is for."""
    after = decode_cursor(_LIST_CURSOR, cursor) if cursor else ("", "")
    with ctx.services.database.reading() as session:
        ordered = sorted(reachable_wikis(session, ctx), key=lambda wiki: (wiki.name_key, wiki.id))
    later = (wiki for wiki in ordered if (wiki.name_key, wiki.id) > after)
    wikis, has_more = within_budget(later, lambda wiki: len(wiki.name) + len(wiki.description) + 100, _WIKIS_PER_REPLY)
    next_cursor = encode_cursor(_LIST_CURSOR, (wikis[-1].name_key, wikis[-1].id)) if has_more else None
    return WikiList(wikis=[wiki_head(ctx, wiki) for wiki in wikis], next_cursor=next_cursor)


def find_wiki(ctx: RequestContext, wiki: WikiName, own: bool = False) -> WikiHead:
    """Look a wiki up by name, which unlike its id may not fit in a path. With `own`, only one that you made."""
    with ctx.services.database.reading() as session:
        row = open_wiki(session, ctx, wiki, adding=True)
        if own:
            require_own_wiki(session, ctx, row)
        return wiki_head(ctx, row)


def get_wiki(ctx: RequestContext, wiki: WikiName, cursor: Cursor = None) -> WikiView:
    """Read a wiki's contents (Markdown that links each page as Page:<id>) and see what is still being filed."""
    with ctx.services.database.reading() as session:
        return _view(session, ctx, open_wiki(session, ctx, wiki), cursor)


def update_wiki(ctx: RequestContext, wiki: WikiName, content: PageText, base_revision: int) -> WikiView:
    """Replace a wiki's own text. The page list between the markers is generated: leave it as it is, or out."""
    own_text = strip_listing(content)
    with ctx.services.database.writing() as session:
        row = open_wiki(session, ctx, wiki, write=True)
        require_revision("wiki", row.revision, base_revision)
        stale_copy = StaleCopy(session, row, row, row.revision)
        if (own_text := stale_copy.content(own_text)) != row.content:
            row.content = own_text
            row.revision += 1
            _record_revision(session, ctx, row, "Edited the wiki's text")
        return _view(session, ctx, row, None).model_copy(update={"notice": LEFT_OUT if stale_copy.left_out else ""})


def describe_wiki(
    ctx: RequestContext,
    wiki: WikiName,
    name: Name | None = None,
    description: Description | None = None,
    guide: Description | None = None,
    time_zone: Zone | None = None,
) -> WikiView:
    """Rename a wiki, or set its description, guide (standing instructions on what to keep and how) or time zone."""
    with ctx.services.database.writing() as session:
        row = open_wiki(session, ctx, wiki, write=True, owner=True)
        changes = {"name": name, "description": description, "guide": guide, "time_zone": time_zone}
        row.sqlmodel_update({field: value for field, value in changes.items() if value is not None})
        row.name_key = name_key(row.name)
        if session.is_modified(row):
            try:
                session.flush()
            except IntegrityError:
                raise ConflictError(f"You already have a wiki called {name!r}.") from None
            _record_revision(session, ctx, row, "Described the wiki")
        return _view(session, ctx, row, None)


def wiki_head(ctx: RequestContext, wiki: Wiki) -> WikiHead:
    return WikiHead(
        wiki_id=wiki.id,
        name=wiki.name,
        description=wiki.description,
        time_zone=zone_name(wiki.zone),
        url=ctx.services.wiki_url(wiki.id),
    )


def _record_revision(session: Session, ctx: RequestContext, wiki: Wiki, reason: str) -> None:
    revise_wiki(session, open_change(session, wiki, ctx.author, reason), wiki, {})


def _view(session: Session, ctx: RequestContext, wiki: Wiki, cursor: str | None) -> WikiView:
    contents = read_contents(session, wiki, cursor)
    return WikiView(
        **dict(wiki_head(ctx, wiki)),
        **dict(librarian_status(session, ctx.services.settings, wiki)),
        guide=wiki.guide,
        content=contents.marked,
        revision=wiki.revision,
        next_cursor=contents.next_cursor,
    )
