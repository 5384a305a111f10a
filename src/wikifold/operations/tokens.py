"""Operations on tokens. Signed-in browsers and connected apps are listed and revoked with them."""

from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field
from sqlmodel import Session, col, delete, func, or_, select

from wikifold.accounts.access import open_wiki, require_administrator, require_unlimited
from wikifold.accounts.apps import destination_of
from wikifold.accounts.tokens import hash_of, issue_token
from wikifold.base.clock import now
from wikifold.base.errors import ConflictError, NotFoundError
from wikifold.base.text import Name
from wikifold.base.vocabulary import Access
from wikifold.operations.users import find_user
from wikifold.services.context import RequestContext, Scope
from wikifold.store.tables import Token
from wikifold.store.tables.accounts import App, AppGrant

_TOKENS_PER_USER = 1_000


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
        return NewToken(**dict(_view(session, ctx, session.get_one(Token, hash_of(secret)))), token=secret)


def list_tokens(
    ctx: RequestContext, user: Annotated[Name | None, Field(description="Another user, for an administrator")] = None
) -> TokenList:
    """Your tokens, signed-in browsers and connected apps."""
    (require_administrator if user else require_unlimited)(ctx)
    with ctx.services.database.reading() as session:
        user_id = find_user(session, user).id if user else ctx.user_id
        tokens = select(Token).where(Token.user_id == user_id, col(Token.kind).in_(["api", "browser"]))
        tokens = tokens.where(or_(col(Token.expires_at).is_(None), col(Token.expires_at) > now()))
        grants = select(AppGrant).where(AppGrant.user_id == user_id, AppGrant.expires_at > now())
        rows: list[Token | AppGrant] = [*session.exec(tokens), *session.exec(grants)]
        return TokenList(tokens=[_view(session, ctx, row) for row in sorted(rows, key=lambda row: row.created_at)])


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
        return _view(session, ctx, row)


def _view(session: Session, ctx: RequestContext, row: Token | AppGrant) -> TokenView:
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
