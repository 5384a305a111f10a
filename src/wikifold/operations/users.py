"""Operations on users and their tokens."""

from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field
from sqlmodel import Session, col, delete, func, or_, select

from wikifold.accounts.access import open_wiki, require_administrator, require_unlimited
from wikifold.accounts.apps import destination_of
from wikifold.accounts.tokens import hash_of, issue_token, sign_out_browsers
from wikifold.accounts.users import add_user, first_user, lock_accounts, require_free_name
from wikifold.base.clock import now
from wikifold.base.errors import ConflictError, InvalidInputError, NotFoundError
from wikifold.base.text import Name, name_key
from wikifold.base.vocabulary import Access
from wikifold.services.context import RequestContext, Scope
from wikifold.store.changes import lock_wiki
from wikifold.store.tables import Member, Token, User
from wikifold.store.tables.accounts import App, AppGrant, Invitation

_TOKENS_PER_USER = 1_000


# Operations on users. Administrators manage them, which gives no access to their wikis.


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
        user = _user_view(session.get_one(User, ctx.user_id))
    fields = dict(user) | {"administrator": ctx.administrator}
    return Account(**fields, access=ctx.scope.access, wiki_id=ctx.scope.wiki_id)


def create_user(ctx: RequestContext, name: NewUserName, administrator: bool = False) -> NewUser:
    """Make a user, with an unlimited token. For administrators."""
    require_administrator(ctx)
    with ctx.services.database.writing() as session:
        user = add_user(session, name, administrator=administrator)
        return NewUser(**dict(_user_view(user)), token=issue_token(session, user.id, "api", "First token"))


def list_users(ctx: RequestContext) -> UserList:
    """Every user. For administrators."""
    require_administrator(ctx)
    with ctx.services.database.reading() as session:
        return UserList(users=[_user_view(user) for user in session.exec(select(User).order_by(col(User.name_key)))])


def get_user(ctx: RequestContext, user: UserName) -> UserView:
    """One user. For administrators."""
    require_administrator(ctx)
    with ctx.services.database.reading() as session:
        return _user_view(_find_user(session, user))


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
        row = _find_user(session, user)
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
        return _user_view(row)


def _find_user(session: Session, name_or_id: str) -> User:
    by_name = select(User).where(User.name_key == name_key(name_or_id))
    user = session.get(User, name_or_id) or session.exec(by_name).first()
    if user is None:
        raise NotFoundError(f"There is no user called {name_or_id!r}. Check the spelling, or invite them.")
    return user


def find_enabled_user(session: Session, name_or_id: str) -> User:
    user = _find_user(session, name_or_id)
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


def _user_view(user: User) -> UserView:
    return UserView(
        user_id=user.id,
        name=user.name,
        administrator=user.administrator,
        disabled=user.disabled,
        has_password=user.password_hash is not None,
        created_at=user.created_at,
    )


# Operations on tokens. Signed-in browsers and connected apps are listed and revoked with them.


class SignInLink(BaseModel):
    url: str


class TokenView(BaseModel):
    token_id: str
    kind: Literal["api", "browser", "app"]
    name: str
    access: Access
    wiki_id: str | None = Field(description="The one wiki that it is limited to.")
    created_at: datetime
    expires_at: datetime | None
    used_at: datetime | None = Field(description="To within ten minutes.")
    current: bool = Field(description="This request was made with it.")
    in_home: bool = Field(default=False, description="A service keeps it in its home, and on restarting makes another.")


class NewToken(TokenView):
    token: str = Field(description="Shown only this once.")


class TokenList(BaseModel):
    tokens: list[TokenView]


def create_sign_in_link(ctx: RequestContext) -> SignInLink:
    """A link that signs one browser in as the caller. It works once."""
    require_unlimited(ctx)
    with ctx.services.database.writing() as session:
        code = issue_token(session, ctx.user_id, "sign_in")
    return SignInLink(url=f"{ctx.services.url}/sign-in?code={code}")


def create_token(
    ctx: RequestContext,
    name: Name,
    wiki: Annotated[Name | None, Field(description="Limit it to this wiki")] = None,
    access: Annotated[Access, Field(description="`add` may only add transcripts")] = "full",
    days: Annotated[int | None, Field(ge=1, le=3650, description="Until it expires; never, if left out")] = None,
) -> NewToken:
    """Make a token that acts as you. It can never do more than you can."""
    require_unlimited(ctx)
    with ctx.services.database.writing() as session:
        scope = Scope(access, open_wiki(session, ctx, wiki).id if wiki else None)
        token_count = session.exec(select(func.count()).where(Token.user_id == ctx.user_id, Token.kind == "api")).one()
        if token_count >= _TOKENS_PER_USER:
            raise ConflictError(f"You have {_TOKENS_PER_USER:,} tokens, which is the limit. Revoke some first.")
        secret = issue_token(session, ctx.user_id, "api", name, scope, lifetime=timedelta(days) if days else None)
        return NewToken(**dict(_token_view(session, ctx, session.get_one(Token, hash_of(secret)))), token=secret)


def list_tokens(
    ctx: RequestContext, user: Annotated[Name | None, Field(description="Another user, for an administrator")] = None
) -> TokenList:
    """Your tokens, signed-in browsers and connected apps."""
    (require_administrator if user else require_unlimited)(ctx)
    with ctx.services.database.reading() as session:
        user_id = _find_user(session, user).id if user else ctx.user_id
        tokens = select(Token).where(Token.user_id == user_id, col(Token.kind).in_(["api", "browser"]))
        tokens = tokens.where(or_(col(Token.expires_at).is_(None), col(Token.expires_at) > now()))
        grants = select(AppGrant).where(AppGrant.user_id == user_id, AppGrant.expires_at > now())
        rows: list[Token | AppGrant] = [*session.exec(tokens), *session.exec(grants)]
        return TokenList(
            tokens=[_token_view(session, ctx, row) for row in sorted(rows, key=lambda row: row.created_at)]
        )


def revoke_token(ctx: RequestContext, token_id: Name) -> TokenView:
    """Revoke a token, sign a browser out or disconnect an app. An administrator may revoke anyone's."""
    require_unlimited(ctx)
    with ctx.services.database.writing() as session:
        query = select(Token).where(Token.id == token_id, col(Token.kind).in_(["api", "browser"]))
        row = session.exec(query).first() or session.get(AppGrant, token_id)
        if row is None or not (row.user_id == ctx.user_id or ctx.administrator):
            raise NotFoundError(f"No token has the id {token_id!r}. The list of tokens gives ids.")
        session.delete(row)
        # Whoever held it may have made a sign-in link, which would let them back in.
        session.exec(delete(Token).where(col(Token.user_id) == row.user_id, col(Token.kind) == "sign_in"))
        return _token_view(session, ctx, row)


def _token_view(session: Session, ctx: RequestContext, row: Token | AppGrant) -> TokenView:
    own_fields: dict[str, Any]
    if isinstance(row, AppGrant):
        own_fields = {
            "kind": "app",
            "name": f"{session.get_one(App, row.app_id).name} ({destination_of(row.redirect_uri)})",
        }
    else:
        own_fields = {"kind": row.kind, "name": row.name, "in_home": row.home is not None}
    common_fields = row.model_dump(include={"access", "wiki_id", "created_at", "expires_at", "used_at"})
    return TokenView(**own_fields, **common_fields, token_id=row.id, current=row.id == ctx.token_id)
