"""The access checks. What belongs to someone else, or lies outside a token's wiki, looks like what does not exist.

A token's limits are applied here and nowhere else, so an operation obeys them by opening what it works on.
"""

from typing import Annotated, TypeVar, cast

from pydantic import Field
from sqlalchemy import bindparam
from sqlmodel import Session, col, select

from wikifold.base.errors import ConflictError, ForbiddenError, NotFoundError
from wikifold.base.text import Name, name_key
from wikifold.base.vocabulary import Role
from wikifold.services.context import RequestContext
from wikifold.store.changes import lock_wiki
from wikifold.store.tables import Change, Member, Page, Transcript, Wiki
from wikifold.wiki.pages.lookup import successor
from wikifold.wiki.transcripts.visibility import is_visible

WikiName = Annotated[Name, Field(description="Name or id")]

_WikiRow = TypeVar("_WikiRow", Page, Transcript)

_MEMBERSHIPS = select(Wiki, Member.role).join(Member).where(Member.user_id == bindparam("user"))
_WIKI_BY_NAME_OR_ID = _MEMBERSHIPS.where((col(Wiki.id) == bindparam("id")) | (col(Wiki.name_key) == bindparam("key")))
_ROLE = select(Member.role).where(Member.wiki_id == bindparam("wiki"), Member.user_id == bindparam("user"))
_WITH_ROLE = {
    table: select(table, Member.role)
    .join(Member, col(Member.wiki_id) == table.wiki_id)
    .where(table.id == bindparam("id"), Member.user_id == bindparam("user"))
    for table in (Page, Transcript)
}
_LIMIT_MESSAGES = {"read": "This token may only read.", "add": "This token may only add transcripts."}


def require_administrator(ctx: RequestContext) -> None:
    require_unlimited(ctx)
    if not ctx.administrator:
        raise ForbiddenError("Only an administrator of this Wikifold may do that.")


def require_unlimited(ctx: RequestContext) -> None:
    """Refuse a limited token. Call it before handing out access, so that a limited token can't lead to a wider one."""
    if ctx.scope.limited:
        raise ForbiddenError("A limited token or a connected app may not do that. Sign in, or use an unlimited token.")


def require_may_create_wikis(ctx: RequestContext) -> None:
    if ctx.scope.wiki_id or ctx.scope.access != "full":
        raise ForbiddenError("This token is limited, so it may not make a wiki. Name one that it can reach.")


def reachable_wikis(session: Session, ctx: RequestContext) -> list[Wiki]:
    """The wikis whose name and description the caller may know. Even a token that only adds needs these."""
    memberships = session.exec(_MEMBERSHIPS.order_by(Wiki.name_key), params={"user": ctx.user_id})
    return [wiki for wiki, _ in memberships if ctx.scope.reaches(wiki.id)]


def readable_wikis(session: Session, ctx: RequestContext) -> list[Wiki]:
    return [] if ctx.scope.access == "add" else reachable_wikis(session, ctx)


def role_in(session: Session, ctx: RequestContext, wiki_id: str) -> Role:
    """What the caller counts as in a wiki that they have opened: with a token that can't edit, a reader.

    A connected app is at most an editor.
    """
    role = _role(session, ctx, wiki_id) if ctx.scope.access == "full" else "reader"
    return "editor" if role == "owner" and ctx.scope.app else role


def open_wiki(
    session: Session,
    ctx: RequestContext,
    name_or_id: str,
    *,
    write: bool = False,
    owner: bool = False,
    adding: bool = False,
) -> Wiki:
    """The caller's wiki. To write is also to take its lock. `adding` admits tokens that may only add transcripts."""
    wiki, role = _find_wiki(session, ctx, name_or_id)
    _check_permission(ctx, role, write=write, owner=owner, adding=adding)
    return _lock(session, ctx, wiki.id, owner=owner, adding=adding) if write else wiki


def open_page(
    session: Session, ctx: RequestContext, page_id: str, *, write: bool = False, deleted: bool = False
) -> Page:
    """The page, or the one that it was merged into. A deleted page is refused unless `deleted` allows it."""
    page = successor(session, _open(session, ctx, Page, page_id, write=write))
    if page.status == "deleted" and not deleted:
        raise NotFoundError(f"Page:{page.id} was deleted. Restoring it, or undoing that change, brings it back.")
    return page


def open_transcript(
    session: Session, ctx: RequestContext, transcript_id: str, *, write: bool = False, adding: bool = False
) -> Transcript:
    """The caller's transcript. One whose addition was undone can't be read, but can be written, as forgetting does."""
    transcript = _open(session, ctx, Transcript, transcript_id, write=write, adding=adding)
    if not write and not is_visible(session, transcript.id):
        raise NotFoundError(f"Transcript:{transcript.id} was taken back. Undo that, or add it again, to have it back.")
    return transcript


def require_own_wiki(session: Session, ctx: RequestContext, wiki: Wiki) -> None:
    """Refuse a wiki that someone else made, unless the token is limited to it. Anyone can share one under any name."""
    if wiki.id != ctx.scope.wiki_id and not _is_creator(session, ctx, wiki):
        raise NotFoundError(f"You have made no wiki called {wiki.name!r}.")


def bare_id(ref: str, kind: str) -> str:
    """An id without what people paste along with it: its prefix, or a citation's message number."""
    return ref.strip().lower().removeprefix(f"{kind.lower()}:").partition("#")[0]


def _find_wiki(session: Session, ctx: RequestContext, name_or_id: str) -> tuple[Wiki, str]:
    wiki_id = bare_id(name_or_id, "Wiki")
    parameters = {"user": ctx.user_id, "id": wiki_id, "key": name_key(name_or_id)}
    memberships = session.exec(_WIKI_BY_NAME_OR_ID, params=parameters)
    matches = [(wiki, role) for wiki, role in memberships if ctx.scope.reaches(wiki.id)]
    if not matches:
        names = ", ".join(repr(wiki.name) for wiki in reachable_wikis(session, ctx)[:10])
        advice = f"Yours include {names}." if names else "You have none yet: create one first."
        raise NotFoundError(f"No wiki is called {name_or_id!r}. {advice}")
    wiki, role = max(matches, key=lambda match: (match[0].id == wiki_id, match[0].owner_id == ctx.user_id))
    if len(matches) > 1 and wiki.id != wiki_id and not _is_creator(session, ctx, wiki):
        # A guess could send a conversation to the wrong people.
        ids = ", ".join(sorted(match.id for match, _ in matches))
        raise ConflictError(f"Several wikis called {name_or_id!r} are shared with you. Give one's id: {ids}.")
    return wiki, role


def _is_creator(session: Session, ctx: RequestContext, wiki: Wiki) -> bool:
    """Whether the caller made this wiki and still owns it.

    Owning it is not enough, since anyone can hand the caller a wiki and stay on as its reader.
    """
    creator_id = session.exec(select(Change.user_id).where(Change.wiki_id == wiki.id, Change.number == 1)).first()
    return creator_id == wiki.owner_id == ctx.user_id


def _open(
    session: Session, ctx: RequestContext, table: type[_WikiRow], ref: str, *, write: bool, adding: bool = False
) -> _WikiRow:
    kind = table.__name__
    match = session.exec(_WITH_ROLE[table], params={"user": ctx.user_id, "id": bare_id(ref, kind)}).first()
    if match is not None:
        row, role = match
        assert isinstance(row, table)
        if ctx.scope.reaches(row.wiki_id):
            _check_permission(ctx, role, write=write, adding=adding)
            if not write:
                return row
            _lock(session, ctx, row.wiki_id, adding=adding)
            # It may have changed, or gone, while we waited for the lock.
            if current := session.get(table, row.id, populate_existing=True):
                return current
    raise NotFoundError(f"No {kind.lower()} has the id {ref!r}. Search and the wiki's contents give ids.")


def _check_permission(
    ctx: RequestContext, role: str, *, write: bool, owner: bool = False, adding: bool = False
) -> None:
    access = ctx.scope.access
    if (access == "add" and not adding) or (access == "read" and (write or owner)):
        raise ForbiddenError(_LIMIT_MESSAGES[access])
    if owner and ctx.scope.app:
        raise ForbiddenError("A connected app may not do that. This wiki's owner can, with the `wikifold` command.")
    if owner and role != "owner":
        raise ForbiddenError("Only this wiki's owner may do that.")
    if write and role == "reader":
        raise ForbiddenError("You may read this wiki but not change it. Ask its owner.")


def _lock(session: Session, ctx: RequestContext, wiki_id: str, *, owner: bool = False, adding: bool = False) -> Wiki:
    """Lock a wiki, and check the caller's role again, since roles change under the same lock."""
    wiki = lock_wiki(session, wiki_id)
    _check_permission(ctx, _role(session, ctx, wiki_id), write=True, owner=owner, adding=adding)
    return wiki


def _role(session: Session, ctx: RequestContext, wiki_id: str) -> Role:
    role = session.exec(_ROLE, params={"wiki": wiki_id, "user": ctx.user_id}).first()
    if role is None:
        raise NotFoundError("That wiki is no longer shared with you.")
    return cast(Role, role)
