"""Operations on who may reach a wiki. Members change only under the wiki's lock."""

from typing import get_args

from pydantic import BaseModel, Field
from sqlmodel import Session, col, delete, select

from wikifold.accounts.access import WikiName, open_wiki, require_unlimited
from wikifold.base.clock import now
from wikifold.base.errors import ConflictError, NotFoundError
from wikifold.base.text import name_key
from wikifold.base.vocabulary import Role
from wikifold.operations.users import UserName, find_enabled_user
from wikifold.services.context import RequestContext
from wikifold.store.changes import lock_wiki
from wikifold.store.tables import Member, Token, User, Wiki
from wikifold.store.tables.accounts import AppGrant, Invitation


class MemberView(BaseModel):
    user_id: str
    name: str
    role: Role
    disabled: bool


class Members(BaseModel):
    wiki_id: str
    members: list[MemberView]
    invitations_withdrawn: int = Field(default=0, description="Open links that would have given the lost role back.")


def roles_above(role: Role | None) -> tuple[Role, ...]:
    strongest_first = get_args(Role)
    return strongest_first[: strongest_first.index(role)] if role else strongest_first


def list_members(ctx: RequestContext, wiki: WikiName) -> Members:
    """Who a wiki is shared with."""
    with ctx.services.database.reading() as session:
        return _members(session, open_wiki(session, ctx, wiki))


def share_wiki(ctx: RequestContext, wiki: WikiName, user: UserName, role: Role = "reader") -> Members:
    """Give a user a role in a wiki, or change it. For its owners."""
    with ctx.services.database.writing() as session:
        row = open_wiki(session, ctx, wiki, write=True, owner=True)
        require_unlimited(ctx)
        user_id = find_enabled_user(session, user).id
        if role != "owner":
            _step_down(session, row, user_id)
        member = session.get(Member, (user_id, row.id))
        is_lowered = member and member.role in roles_above(role) and user_id != ctx.user_id
        withdrawn = _withdraw_invitations(session, row, above=role) if is_lowered else 0
        session.merge(Member(user_id=user_id, wiki_id=row.id, role=role))
        return _members(session, row, withdrawn)


def unshare_wiki(ctx: RequestContext, wiki: WikiName, user: UserName) -> Members:
    """Take a user out of a wiki. An owner may remove anyone, and anyone may leave."""
    leaving = user == ctx.user_id or name_key(user) == name_key(ctx.user_name)
    with ctx.services.database.writing() as session:
        row = open_wiki(session, ctx, wiki, write=not leaving, owner=not leaving)
        require_unlimited(ctx)
        lock_wiki(session, row.id)
        user_id = ctx.user_id if leaving else _member_id(session, row, user)
        _step_down(session, row, user_id)
        for table in (Member, Token, AppGrant):
            session.exec(delete(table).where(col(table.wiki_id) == row.id, col(table.user_id) == user_id))
        return _members(session, row, 0 if leaving else _withdraw_invitations(session, row, above=None))


def _withdraw_invitations(session: Session, wiki: Wiki, above: Role | None) -> int:
    """Withdraw the links to a higher role, and count them. A link names nobody, so a member may hold any of them."""
    higher = delete(Invitation).where(col(Invitation.wiki_id) == wiki.id, col(Invitation.role).in_(roles_above(above)))
    return session.exec(higher.where(col(Invitation.expires_at) > now())).rowcount


def _member_id(session: Session, wiki: Wiki, name_or_id: str) -> str:
    members = _members(session, wiki).members
    by_name = {name_key(member.name): member.user_id for member in members}
    user_id = name_or_id if name_or_id in by_name.values() else by_name.get(name_key(name_or_id))
    if user_id is None:
        raise NotFoundError(f"This wiki is not shared with {name_or_id!r}.")
    return user_id


def _step_down(session: Session, wiki: Wiki, user_id: str) -> None:
    """Prepare for a user to stop being an owner: require another, withdraw their links, and hand the wiki over."""
    owners = [member for member in _members(session, wiki).members if member.role == "owner"]
    if all(owner.user_id != user_id for owner in owners):
        return
    others = [owner.user_id for owner in owners if owner.user_id != user_id and not owner.disabled]
    if not others:
        raise ConflictError("A wiki needs an owner. Make someone else one first, or delete the wiki.")
    session.exec(delete(Invitation).where(col(Invitation.wiki_id) == wiki.id, col(Invitation.inviter_id) == user_id))
    if wiki.owner_id == user_id:
        # A wiki's name is unique for its `owner_id`, so it passes to an owner who has no wiki of that name.
        namesakes = select(Wiki.owner_id).where(Wiki.name_key == wiki.name_key, col(Wiki.owner_id).in_(others))
        if not (candidates := set(others) - set(session.exec(namesakes))):
            raise ConflictError(f"The name {wiki.name!r} can't pass to another owner. Rename this wiki first.")
        wiki.owner_id = min(candidates)


def _members(session: Session, wiki: Wiki, invitations_withdrawn: int = 0) -> Members:
    rows = session.exec(
        select(User, Member.role).join(Member).where(Member.wiki_id == wiki.id).order_by(col(User.name_key))
    )
    members = [MemberView(user_id=user.id, name=user.name, role=role, disabled=user.disabled) for user, role in rows]
    return Members(wiki_id=wiki.id, members=members, invitations_withdrawn=invitations_withdrawn)
