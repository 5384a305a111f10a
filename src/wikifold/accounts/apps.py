"""What OAuth keeps: registered apps, users' consent to them, and their codes and tokens.

All of it is in the database, so each step of a flow may reach a different node.
"""

import hmac
from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import SplitResult, urlsplit

from sqlmodel import Session, col, delete, select

from wikifold.accounts.access import open_wiki, require_unlimited
from wikifold.accounts.tokens import LIFETIMES, hash_of, issue_token, new_secret
from wikifold.base.clock import now
from wikifold.base.errors import InvalidInputError
from wikifold.base.text import shorten, storable
from wikifold.base.vocabulary import Access
from wikifold.services.context import RequestContext, Scope, Services
from wikifold.store.tables import Token, User
from wikifold.store.tables.accounts import App, AppGrant

LOOPBACK = ("127.0.0.1", "::1", "localhost")

_CODE_LIFETIME = timedelta(minutes=5)
# An app's workers may refresh at the same moment. Later than this, a second use means that the token was copied.
_REFRESH_RACE = timedelta(seconds=30)
_UNAPPROVED_KEPT = 2_000
_MAX_REDIRECT_URIS = 10
_REDIRECT_CHARACTERS = 1_000
# Any other scheme opens a program on the user's computer, as `cursor:` does.
_UNSAFE_SCHEMES = ("javascript", "data", "vbscript", "file", "blob", "about", "ftp", "ws", "wss")


@dataclass(frozen=True)
class AuthorizationRequest:
    """What an app asks a user to consent to."""

    app: App
    redirect_uri: str
    redirect_uri_given: bool
    code_challenge: str
    scope: str


@dataclass(frozen=True)
class IssuedTokens:
    access_token: str
    refresh_token: str
    seconds: int = int(LIFETIMES["app"].total_seconds())


def register_app(services: Services, app_id: str, name: str, redirect_uris: list[str], secret: str | None) -> None:
    if len(redirect_uris) > _MAX_REDIRECT_URIS or any(len(uri) > _REDIRECT_CHARACTERS for uri in redirect_uris):
        raise InvalidInputError(
            f"Give at most {_MAX_REDIRECT_URIS} redirect URIs of {_REDIRECT_CHARACTERS:,} characters."
        )
    if not all(map(_is_safe, redirect_uris)):
        raise InvalidInputError(
            "A redirect URI must be https, http on loopback, or an app's own scheme, with no user or fragment."
        )
    name = shorten("".join(filter(str.isprintable, name)), 60) or "An unnamed app"
    unapproved = select(App.id).where(~col(App.approved)).order_by(col(App.created_at).desc())
    with services.database.writing() as session:
        session.exec(delete(App).where(col(App.id).in_(unapproved.offset(_UNAPPROVED_KEPT - 1)), ~col(App.approved)))
        session.add(App(id=app_id, name=name, redirect_uris=redirect_uris, secret_hash=secret and hash_of(secret)))


def find_app(services: Services, app_id: str) -> App | None:
    with services.database.reading() as session:
        return session.get(App, storable(app_id))


def authenticate_app(services: Services, app_id: str, secret: str) -> App | None:
    app = find_app(services, app_id)
    return app if app and (not app.secret_hash or hmac.compare_digest(app.secret_hash, hash_of(secret))) else None


def redirect_for(app: App, requested_uri: str | None) -> str:
    """The redirect URI to use, which must be exactly as registered.

    Only a program on the user's computer may listen on any port (RFC 8252).
    """
    if requested_uri is None and len(app.redirect_uris) == 1:
        return app.redirect_uris[0]
    if (
        requested_uri
        and _is_safe(requested_uri)
        and _without_loopback_port(requested_uri) in map(_without_loopback_port, app.redirect_uris)
    ):
        return requested_uri
    raise InvalidInputError("The app wants its answer sent to an address that it did not register.")


def destination_of(redirect_uri: str) -> str:
    """Describe who really gets the access, by the redirect URI. An app's name is only what it calls itself."""
    parts = urlsplit(redirect_uri)
    if parts.scheme == "https" and parts.hostname:
        return parts.hostname
    if parts.scheme == "http":
        return "a program on your computer"
    return f"whatever opens {shorten(redirect_uri, 80)}"  # which may be a browser, for a scheme such as `googlechrome:`


def consent(ctx: RequestContext, request: AuthorizationRequest, wiki: str | None, access: Access) -> str:
    """Record a user's consent to an app, and return the authorization code."""
    require_unlimited(ctx)
    code = new_secret()
    with ctx.services.database.writing() as session:
        session.exec(delete(AppGrant).where(col(AppGrant.user_id) == ctx.user_id, col(AppGrant.expires_at) < now()))
        session.get_one(App, request.app.id).approved = True
        grant = AppGrant(
            app_id=request.app.id,
            user_id=ctx.user_id,
            access=access,
            wiki_id=open_wiki(session, ctx, wiki).id if wiki else None,
            code_hash=hash_of(code),
            code_challenge=request.code_challenge,
            redirect_uri=request.redirect_uri,
            redirect_uri_given=request.redirect_uri_given,
            asked_scope=request.scope,
            expires_at=now() + _CODE_LIFETIME,
        )
        session.add(grant)
    return code


def grant_of_code(services: Services, code: str) -> AppGrant | None:
    with services.database.reading() as session:
        return session.exec(select(AppGrant).where(AppGrant.code_hash == hash_of(code))).first()


def grant_of_token(services: Services, secret: str, kind: str) -> AppGrant | None:
    with services.database.reading() as session:
        query = select(AppGrant).join(Token, col(Token.grant_id) == AppGrant.id)
        return session.exec(query.where(Token.hash == hash_of(secret), Token.kind == kind)).first()


def redeem_code(services: Services, grant_id: str) -> IssuedTokens | None:
    """Exchange a code for tokens. A code that comes a second time was copied, so its first tokens are revoked."""
    with services.database.writing() as session:
        grant = _lock_grant(session, grant_id)
        if grant is None:
            return None
        if grant.redeemed:
            session.delete(grant)
            return None
        grant.redeemed = True
        return _issue_tokens(session, grant)


def refresh(services: Services, grant_id: str, secret: str) -> IssuedTokens | None:
    """Exchange a refresh token, once, for new tokens. Old access tokens just expire, so calls under way carry on."""
    with services.database.writing() as session:
        grant = _lock_grant(session, grant_id)
        token = session.get(Token, hash_of(secret))
        if grant is None or token is None:
            return None
        if token.used_at:
            if now() - token.used_at > _REFRESH_RACE:
                session.delete(grant)
            return None
        # A used refresh token is kept for a week, to detect its reuse.
        token.used_at, token.expires_at = now(), now() + timedelta(days=7)
        return _issue_tokens(session, grant)


def disconnect(services: Services, grant_id: str) -> None:
    with services.database.writing() as session:
        session.exec(delete(AppGrant).where(col(AppGrant.id) == grant_id))


def _lock_grant(session: Session, grant_id: str) -> AppGrant | None:
    grant = session.get(AppGrant, grant_id, with_for_update=True)
    return grant if grant and grant.expires_at > now() and not session.get_one(User, grant.user_id).disabled else None


def _issue_tokens(session: Session, grant: AppGrant) -> IssuedTokens:
    grant.expires_at = now() + LIFETIMES["refresh"]
    scope = Scope(grant.access, grant.wiki_id)
    return IssuedTokens(
        issue_token(session, grant.user_id, "app", scope=scope, grant_id=grant.id),
        issue_token(session, grant.user_id, "refresh", scope=scope, grant_id=grant.id),
    )


def _is_safe(uri: str) -> bool:
    try:
        parts = urlsplit(uri)
    except ValueError:
        return False
    if "#" in uri or "@" in parts.netloc or parts.scheme in _UNSAFE_SCHEMES:
        return False
    return parts.scheme != "http" or parts.hostname in LOOPBACK


def _without_loopback_port(uri: str) -> SplitResult:
    parts = urlsplit(uri)
    return parts._replace(netloc=parts.hostname or "") if parts.scheme == "http" else parts
