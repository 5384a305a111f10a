"""Issuing, checking and revoking tokens. Only a token's hash is stored, and it is looked up on every request."""

import hashlib
import secrets
from datetime import timedelta

from sqlalchemy import bindparam
from sqlmodel import Session, col, delete, select, update

from wikifold.base.clock import now
from wikifold.services.context import UNLIMITED, RequestContext, Scope, Services
from wikifold.store.tables import Token, User
from wikifold.store.tables.accounts import AppGrant, Invitation, TokenKind

LIFETIMES: dict[TokenKind, timedelta] = {
    "sign_in": timedelta(hours=12),
    "browser": timedelta(days=30),
    "app": timedelta(hours=1),
    "refresh": timedelta(days=90),
}

_HOLDER = (
    select(User.id, User.name, User.administrator)
    .add_columns(*map(col, (Token.id, Token.kind, Token.access, Token.wiki_id, Token.grant_id, Token.expires_at)))
    .join(Token)
    .where(col(Token.hash) == bindparam("hash"), ~col(User.disabled))
)


def new_secret() -> str:
    """A random secret, with a prefix by which redaction recognises it if it is pasted into a conversation."""
    return f"wf_{secrets.token_urlsafe(32)}"


def hash_of(secret: str) -> str:
    # Secrets are long and random, so a fast hash is as safe as a slow one.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue_token(
    session: Session,
    user_id: str,
    kind: TokenKind,
    name: str = "",
    scope: Scope = UNLIMITED,
    *,
    lifetime: timedelta | None = None,
    grant_id: str | None = None,
    home: str | None = None,
) -> str:
    secret, lifetime = new_secret(), lifetime or LIFETIMES.get(kind)
    session.exec(delete(Token).where(col(Token.user_id) == user_id, col(Token.expires_at) < now()))
    token = Token(hash=hash_of(secret), user_id=user_id, kind=kind, name=name, grant_id=grant_id, home=home)
    token.access, token.wiki_id = scope.access, scope.wiki_id
    token.expires_at = now() + lifetime if lifetime else None
    session.add(token)
    return secret


def authenticate(services: Services, secret: str, *kinds: TokenKind) -> RequestContext | None:
    """The request context for a valid token, or None. Unless other kinds are named, only an API token will do."""
    with services.database.reading() as session:
        return context_for_token(session, services, secret, *(kinds or ("api",)))


def context_for_token(session: Session, services: Services, secret: str, *kinds: TokenKind) -> RequestContext | None:
    row = session.connection().execute(_HOLDER, {"hash": hash_of(secret)}).first()
    if row is None:
        return None
    user_id, name, administrator, token_id, kind, access, wiki_id, grant_id, expires_at = row
    if kind not in kinds or (expires_at and expires_at < now()):
        return None
    scope = Scope(access, wiki_id, app=grant_id is not None)
    return RequestContext(
        services,
        user_id,
        name,
        scope=scope,
        administrator=administrator and not scope.limited,
        token_id=grant_id or token_id,
    )


def record_token_use(ctx: RequestContext) -> None:
    table = AppGrant if ctx.scope.app else Token
    with ctx.services.database.writing() as session:
        session.exec(update(table).where(col(table.id) == ctx.token_id).values(used_at=now()))


def revoke(session: Session, secret: str) -> bool:
    return bool(session.exec(delete(Token).where(col(Token.hash) == hash_of(secret))).rowcount)


def sign_out_browsers(session: Session, user_id: str, *, but: str = "") -> None:
    """Sign a user's browsers out, and end their sign-in and password links, which would sign one in again."""
    delete_tokens = delete(Token).where(col(Token.user_id) == user_id, col(Token.id) != but)
    session.exec(delete_tokens.where(col(Token.kind).in_(["browser", "sign_in"])))
    session.exec(delete(Invitation).where(col(Invitation.user_id) == user_id))


def sign_in(services: Services, code: str, browser: str) -> str | None:
    """Trade a sign-in link's code, once, for a browser's token."""
    with services.database.writing() as session:
        ctx = context_for_token(session, services, code, "sign_in")
        if ctx is None or not revoke(session, code):
            return None
        return issue_token(session, ctx.user_id, "browser", browser)


def sign_out(services: Services, secret: str) -> None:
    with services.database.writing() as session:
        revoke(session, secret)
