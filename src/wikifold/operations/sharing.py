"""Operations on who may reach a wiki: its members, and invitations."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated, get_args

from pydantic import BaseModel, Field
from sqlmodel import Session, col, delete, or_, select

from wikifold.accounts.access import WikiName, open_wiki, require_administrator, require_unlimited
from wikifold.accounts.tokens import hash_of, issue_token, new_secret, sign_out_browsers
from wikifold.accounts.users import add_user, hash_password, lock_accounts
from wikifold.base.clock import now
from wikifold.base.errors import ConflictError, ForbiddenError, InvalidInputError, NotFoundError
from wikifold.base.text import Line, Name, name_key
from wikifold.base.vocabulary import Role
from wikifold.operations.users import UserName, find_enabled_user
from wikifold.services.context import RequestContext, Services
from wikifold.store.changes import lock_wiki
from wikifold.store.tables import Member, Token, User, Wiki
from wikifold.store.tables.accounts import AppGrant, Invitation

_LIFETIME = timedelta(days=7)
_PASSWORD_LINK_LIFETIME = timedelta(days=1)
_INVALID_LINK = "This link has been used, was withdrawn or has expired. Ask for another."


# Operations on who may reach a wiki. Members change only under the wiki's lock.


class MemberView(BaseModel):
    user_id: str
    name: str
    role: Role
    disabled: bool


class Members(BaseModel):
    wiki_id: str
    members: list[MemberView]
    invitations_withdrawn: int = Field(default=0, description="Open links that would have given the lost role back.")


def _roles_above(role: Role | None) -> tuple[Role, ...]:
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
        is_lowered = member and member.role in _roles_above(role) and user_id != ctx.user_id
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
    higher = delete(Invitation).where(col(Invitation.wiki_id) == wiki.id, col(Invitation.role).in_(_roles_above(above)))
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


# Links that work once: to join, to be given a role in a wiki, or to choose a password.
#
# Opening a link does not use it up, since chat and mail programs open links to preview them.


class InvitationView(BaseModel):
    invitation_id: str
    inviter: str
    note: str
    wiki_id: str | None
    role: Role | None
    user: str | None = Field(description="For a password link, whose password.")
    expires_at: datetime


class NewInvitation(InvitationView):
    url: str = Field(description="Shown only this once.")
    makes_accounts: bool = Field(description="Only an administrator's link does. Another's needs a user to sign in.")


class InvitationList(BaseModel):
    invitations: list[InvitationView]


@dataclass(frozen=True)
class InvitationOffer:
    """What the holder of a link is shown."""

    inviter: str
    makes_accounts: bool
    user_name: str | None
    wiki_name: str | None
    role: Role


def create_invitation(
    ctx: RequestContext,
    wiki: Annotated[Name | None, Field(description="A wiki of yours to share by it")] = None,
    role: Role = "reader",
    note: Annotated[Line, Field(description="Who it is for, to know it in the list")] = "",
) -> NewInvitation:
    """A link by which one person joins, within a week. For administrators, and for a wiki's owners."""
    with ctx.services.database.writing() as session:
        wiki_id = open_wiki(session, ctx, wiki, write=True, owner=True).id if wiki else None
        (require_unlimited if wiki else require_administrator)(ctx)
        invitation = Invitation(hash="", inviter_id=ctx.user_id, wiki_id=wiki_id, role=role, note=note)
        return _issue(session, ctx, invitation, _LIFETIME)


def create_password_link(ctx: RequestContext, user: UserName) -> NewInvitation:
    """A link by which a user chooses a password and is signed in, within a day. For administrators."""
    require_administrator(ctx)
    with ctx.services.database.writing() as session:
        user_id = find_enabled_user(session, user).id
        session.exec(delete(Invitation).where(col(Invitation.user_id) == user_id))
        invitation = Invitation(hash="", inviter_id=ctx.user_id, user_id=user_id)
        return _issue(session, ctx, invitation, _PASSWORD_LINK_LIFETIME)


def list_invitations(ctx: RequestContext) -> InvitationList:
    """Open links: to the wikis that you own, and for an administrator those to no wiki."""
    require_unlimited(ctx)
    with ctx.services.database.reading() as session:
        return InvitationList(
            invitations=[_view(session, invitation) for invitation in _pending_invitations(session, ctx)]
        )


def revoke_invitation(ctx: RequestContext, invitation_id: Name) -> InvitationView:
    """Withdraw a link before it is used."""
    require_unlimited(ctx)
    with ctx.services.database.writing() as session:
        for invitation in _pending_invitations(session, ctx):
            if invitation.id == invitation_id:
                session.delete(invitation)
                return _view(session, invitation)
    raise NotFoundError(f"No open invitation has the id {invitation_id!r}.")


def read_offer(services: Services, code: str) -> InvitationOffer:
    with services.database.reading() as session:
        invitation = _find_invitation(session, code)
        inviter = session.get_one(User, invitation.inviter_id)
        return InvitationOffer(
            inviter=inviter.name,
            makes_accounts=inviter.administrator,
            user_name=_view(session, invitation).user,
            wiki_name=invitation.wiki_id and session.get_one(Wiki, invitation.wiki_id).name,
            role=invitation.role,
        )


def join(services: Services, code: str, name: str | None, password: str, browser: str) -> tuple[str, str | None]:
    """Make the account, or set the password, that a link is for. Returns a browser token and the shared wiki's id."""
    hashed = hash_password(password)
    with services.database.writing() as session:
        lock_accounts(session)
        invitation = _consume(session, code)
        if not session.get_one(User, invitation.inviter_id).administrator:
            raise ForbiddenError("This link is for someone who has an account. An administrator can make you one.")
        if invitation.user_id:
            user = session.get_one(User, invitation.user_id)
        elif name:
            user = add_user(session, name)
        else:
            raise InvalidInputError("name: is required")
        user.password_hash = hashed
        sign_out_browsers(session, user.id)
        if invitation.wiki_id:
            _grant_role(session, user.id, invitation.wiki_id, invitation.role)
        return issue_token(session, user.id, "browser", browser), invitation.wiki_id


def accept(ctx: RequestContext, code: str) -> str:
    """Give the signed-in caller a link's role. Returns the wiki's id."""
    require_unlimited(ctx)
    with ctx.services.database.writing() as session:
        lock_accounts(session)
        invitation = _consume(session, code)
        if invitation.wiki_id is None:
            raise InvalidInputError("This link shares no wiki.")
        _grant_role(session, ctx.user_id, invitation.wiki_id, invitation.role)
        return invitation.wiki_id


def _grant_role(session: Session, user_id: str, wiki_id: str, role: Role) -> None:
    """Give a user a link's role, unless theirs is already as high."""
    member = session.get(Member, (user_id, wiki_id))
    if member is None or role in _roles_above(member.role):
        session.merge(Member(user_id=user_id, wiki_id=wiki_id, role=role))


def _issue(session: Session, ctx: RequestContext, invitation: Invitation, lifetime: timedelta) -> NewInvitation:
    code = new_secret()
    invitation.hash, invitation.expires_at = hash_of(code), now() + lifetime
    session.exec(
        delete(Invitation).where(col(Invitation.inviter_id) == ctx.user_id, col(Invitation.expires_at) < now())
    )
    session.add(invitation)
    url = f"{ctx.services.url}/join?code={code}"
    return NewInvitation(**dict(_view(session, invitation)), url=url, makes_accounts=ctx.administrator)


def _find_invitation(session: Session, code: str) -> Invitation:
    query = select(Invitation).where(Invitation.hash == hash_of(code), Invitation.expires_at > now())
    if invitation := session.exec(query).first():
        return invitation
    raise NotFoundError(_INVALID_LINK)


def _consume(session: Session, code: str) -> Invitation:
    invitation = _find_invitation(session, code)
    session.expunge(invitation)
    if invitation.wiki_id:
        lock_wiki(session, invitation.wiki_id)  # first, as removing a member withdraws links under this lock
    if not session.exec(delete(Invitation).where(col(Invitation.id) == invitation.id)).rowcount:
        raise NotFoundError(_INVALID_LINK)  # withdrawn just now
    return invitation


def _pending_invitations(session: Session, ctx: RequestContext) -> list[Invitation]:
    owned = select(Member.wiki_id).where(Member.user_id == ctx.user_id, Member.role == "owner")
    conditions = [
        col(Invitation.wiki_id).in_(owned),
        *([col(Invitation.wiki_id).is_(None)] if ctx.administrator else []),
    ]
    query = select(Invitation).where(or_(*conditions), Invitation.expires_at > now())
    return list(session.exec(query.order_by(col(Invitation.created_at))))


def _view(session: Session, invitation: Invitation) -> InvitationView:
    return InvitationView(
        invitation_id=invitation.id,
        inviter=session.get_one(User, invitation.inviter_id).name,
        note=invitation.note,
        wiki_id=invitation.wiki_id,
        role=invitation.role if invitation.wiki_id else None,
        user=invitation.user_id and session.get_one(User, invitation.user_id).name,
        expires_at=invitation.expires_at,
    )
