"""Operations on users. Administrators manage them, which gives no access to their wikis."""

from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field
from sqlmodel import Session, col, delete, select

from wikifold.accounts.access import require_administrator
from wikifold.accounts.tokens import issue_token, sign_out_browsers
from wikifold.accounts.users import add_user, first_user, lock_accounts, require_free_name
from wikifold.base.errors import InvalidInputError, NotFoundError
from wikifold.base.text import Name, name_key
from wikifold.base.vocabulary import Access
from wikifold.services.context import RequestContext
from wikifold.store.changes import lock_wiki
from wikifold.store.tables import Member, User
from wikifold.store.tables.accounts import Invitation


def _validate_user_name(name: str) -> str:
    if "/" in name or not name.isprintable() or not any(map(str.isalnum, name)):
        raise ValueError("must have a letter or digit, and no slash or invisible character")
    if name_key(name) in ("librarian", "the librarian"):
        raise ValueError("would be taken for the librarian in a wiki's history")
    return name


NewUserName = Annotated[Name, AfterValidator(_validate_user_name)]
UserName = Annotated[Name, Field(description="A user's name or id")]


class UserView(BaseModel):
    user_id: str
    name: str
    administrator: bool
    disabled: bool
    has_password: bool
    created_at: datetime


class NewUser(UserView):
    token: str = Field(description="Shown only this once.")


class UserList(BaseModel):
    users: list[UserView]


class Account(UserView):
    access: Access = Field(description="Of the token that asked.")
    wiki_id: str | None = Field(description="The one wiki that this token is limited to.")


def get_account(ctx: RequestContext) -> Account:
    """Whose token this is, and how it is limited."""
    with ctx.services.database.reading() as session:
        user = _view(session.get_one(User, ctx.user_id))
    fields = dict(user) | {"administrator": ctx.administrator}
    return Account(**fields, access=ctx.scope.access, wiki_id=ctx.scope.wiki_id)


def create_user(ctx: RequestContext, name: NewUserName, administrator: bool = False) -> NewUser:
    """Make a user, with an unlimited token. For administrators."""
    require_administrator(ctx)
    with ctx.services.database.writing() as session:
        user = add_user(session, name, administrator=administrator)
        return NewUser(**dict(_view(user)), token=issue_token(session, user.id, "api", "First token"))


def list_users(ctx: RequestContext) -> UserList:
    """Every user. For administrators."""
    require_administrator(ctx)
    with ctx.services.database.reading() as session:
        return UserList(users=[_view(user) for user in session.exec(select(User).order_by(col(User.name_key)))])


def get_user(ctx: RequestContext, user: UserName) -> UserView:
    """One user. For administrators."""
    require_administrator(ctx)
    with ctx.services.database.reading() as session:
        return _view(find_user(session, user))


def update_user(
    ctx: RequestContext,
    user: UserName,
    name: NewUserName | None = None,
    administrator: bool | None = None,
    disabled: bool | None = None,
    heir: Annotated[Name | None, Field(description="Who becomes an owner of a disabled user's wikis")] = None,
) -> UserView:
    """Rename, promote, disable or enable a user. A disabled user's tokens stop working. For administrators."""
    require_administrator(ctx)
    with ctx.services.database.writing() as session:
        lock_accounts(session)
        row = find_user(session, user)
        if disabled or administrator is False:
            _require_may_demote(session, ctx, row)
            session.exec(delete(Invitation).where(col(Invitation.inviter_id) == row.id))
        if disabled:
            sign_out_browsers(session, row.id)
            if not row.disabled:
                _withdraw_links_for_new_accounts(session, row)
        if name:
            require_free_name(session, name, but=row.id)
            row.name, row.name_key = name, name_key(name)
        row.administrator = row.administrator if administrator is None else administrator
        row.disabled = row.disabled if disabled is None else disabled
        if heir:
            _transfer_wikis(session, row, find_enabled_user(session, heir))
        return _view(row)


def find_user(session: Session, name_or_id: str) -> User:
    by_name = select(User).where(User.name_key == name_key(name_or_id))
    user = session.get(User, name_or_id) or session.exec(by_name).first()
    if user is None:
        raise NotFoundError(f"There is no user called {name_or_id!r}. Check the spelling, or invite them.")
    return user


def find_enabled_user(session: Session, name_or_id: str) -> User:
    user = find_user(session, name_or_id)
    if user.disabled:
        raise InvalidInputError(f"{user.name} is disabled. An administrator can enable them.")
    return user


def _require_may_demote(session: Session, ctx: RequestContext, user: User) -> None:
    """Refuse to demote or disable the first user, or the caller."""
    if user is first_user(session):
        raise InvalidInputError(f"{user.name} is the first user, whose token the service keeps, and must stay as is.")
    if user.id == ctx.user_id:
        raise InvalidInputError("That would lock you out. Ask another administrator.")


def _withdraw_links_for_new_accounts(session: Session, user: User) -> None:
    """Withdraw the invitations by which a disabled user could come back, or back to their wikis, under a new name."""
    their_wikis = select(Member.wiki_id).where(Member.user_id == user.id)
    session.exec(
        delete(Invitation).where(
            col(Invitation.inviter_id).in_(select(User.id).where(User.administrator)),
            col(Invitation.user_id).is_(None),
            col(Invitation.wiki_id).is_(None) | col(Invitation.wiki_id).in_(their_wikis),
        )
    )


def _transfer_wikis(session: Session, user: User, heir: User) -> None:
    """Make `heir` an owner of each wiki that a disabled user owns."""
    if not user.disabled:
        raise InvalidInputError(f"{user.name} is not disabled, and can share their own wikis.")
    owned = select(Member.wiki_id).where(Member.user_id == user.id, Member.role == "owner")
    for wiki_id in sorted(session.exec(owned)):
        lock_wiki(session, wiki_id)
        session.merge(Member(user_id=heir.id, wiki_id=wiki_id, role="owner"))


def _view(user: User) -> UserView:
    return UserView(
        user_id=user.id,
        name=user.name,
        administrator=user.administrator,
        disabled=user.disabled,
        has_password=user.password_hash is not None,
        created_at=user.created_at,
    )
