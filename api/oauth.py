"""OAuth 2.1 for MCP clients: discovery, and the SDK's endpoints on our storage. Consent is in the web view."""

import asyncio
import base64
from collections.abc import Awaitable, Callable
from urllib.parse import unquote

from mcp.server.auth.handlers.register import RegistrationHandler
from mcp.server.auth.handlers.revoke import RevocationHandler
from mcp.server.auth.handlers.token import TokenHandler
from mcp.server.auth.middleware.client_auth import AuthenticationError, ClientAuthenticator
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    OAuthAuthorizationServerProvider,
    RefreshToken,
    RegistrationError,
    TokenError,
)
from mcp.server.auth.routes import REGISTRATION_PATH, REVOCATION_PATH, TOKEN_PATH, build_metadata
from mcp.server.auth.settings import ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from pydantic import AnyHttpUrl, AnyUrl
from sqlalchemy.exc import SQLAlchemyError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from wikifold.accounts import apps
from wikifold.base.errors import InvalidInputError
from wikifold.base.urls import MCP_PATH
from wikifold.operations.operation import report_unexpected
from wikifold.services.context import Services
from wikifold.store.tables.accounts import App

ENDPOINTS = (REGISTRATION_PATH, TOKEN_PATH, REVOCATION_PATH)

_RESOURCE_METADATA = "/.well-known/oauth-protected-resource"
_REGISTRATION = ClientRegistrationOptions(enabled=True)

_Client = OAuthClientInformationFull
_Handler = Callable[[Request], Awaitable[Response]]


def oauth_routes(services: Services) -> list[Route]:
    provider = _Provider(services)
    clients = _HashedSecretAuthenticator(provider)
    return [
        Route(_RESOURCE_METADATA, _describe_resource),
        Route(_RESOURCE_METADATA + MCP_PATH, _describe_resource),
        Route("/.well-known/oauth-authorization-server", _describe_server),
        _endpoint(REGISTRATION_PATH, RegistrationHandler(provider, _REGISTRATION).handle),
        _endpoint(TOKEN_PATH, TokenHandler(provider, clients).handle),
        _endpoint(REVOCATION_PATH, RevocationHandler(provider, clients).handle),
    ]


def challenge(request: Request) -> str:
    """The WWW-Authenticate header, which tells a client that has no valid token where to start."""
    error = ', error="invalid_token"' if "authorization" in request.headers else ""
    return f'Bearer resource_metadata="{_base_url(request)}{_RESOURCE_METADATA}{MCP_PATH}"{error}'


def _base_url(request: Request) -> str:
    """The base URL as the client knows it. It insists on its own, which may say localhost for our 127.0.0.1."""
    services: Services = request.app.state.services
    return services.url if services.settings.public_url else str(request.base_url).rstrip("/")


async def _describe_resource(request: Request) -> Response:
    return JSONResponse(
        {
            "resource": _base_url(request) + MCP_PATH,
            "resource_name": "Wikifold",
            "authorization_servers": [request.app.state.services.url],
            "bearer_methods_supported": ["header"],
        }
    )


async def _describe_server(request: Request) -> Response:
    issuer: str = request.app.state.services.url
    metadata = build_metadata(AnyHttpUrl(issuer), None, _REGISTRATION, RevocationOptions(enabled=True))
    metadata.authorization_response_iss_parameter_supported = True
    # Clients compare the issuer letter for letter, and a URL type would add a slash.
    return JSONResponse(metadata.model_dump(mode="json", exclude_none=True) | {"issuer": issuer})


def _endpoint(path: str, handler: _Handler) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            return await handler(request)
        except SQLAlchemyError as error:
            raise report_unexpected(path, error) from None

    return Route(path, endpoint, methods=["POST"])


class _Code(AuthorizationCode):
    grant_id: str


class _Refresh(RefreshToken):
    grant_id: str


class _Access(AccessToken):
    grant_id: str


class _Provider(OAuthAuthorizationServerProvider[_Code, _Refresh, _Access]):
    """The SDK's provider, on our storage. Scopes are accepted and ignored: the user chooses an app's access."""

    def __init__(self, services: Services) -> None:
        self.services = services

    async def get_client(self, client_id: str) -> _Client | None:
        app = await asyncio.to_thread(apps.find_app, self.services, client_id)
        return _client(app) if app else None

    async def register_client(self, client_info: _Client) -> None:
        name, uris = client_info.client_name or "", [str(uri) for uri in client_info.redirect_uris or []]
        try:
            await asyncio.to_thread(
                apps.register_app, self.services, client_info.client_id, name, uris, client_info.client_secret
            )
        except InvalidInputError as error:
            raise RegistrationError("invalid_redirect_uri", str(error)) from None

    async def authorize(self, client: _Client, params: AuthorizationParams) -> str:
        raise NotImplementedError  # the consent screen answers /authorize itself, since it must know the user

    async def load_authorization_code(self, client: _Client, authorization_code: str) -> _Code | None:
        grant = await asyncio.to_thread(apps.grant_of_code, self.services, authorization_code)
        if grant is None:
            return None
        return _Code(
            grant_id=grant.id,
            code=authorization_code,
            client_id=grant.app_id,
            scopes=grant.asked_scope.split(),
            expires_at=grant.expires_at.timestamp(),
            code_challenge=grant.code_challenge,
            redirect_uri=AnyUrl(grant.redirect_uri),
            redirect_uri_provided_explicitly=grant.redirect_uri_given,
        )

    async def exchange_authorization_code(self, client: _Client, authorization_code: _Code) -> OAuthToken:
        return _tokens(await asyncio.to_thread(apps.redeem_code, self.services, authorization_code.grant_id))

    async def load_refresh_token(self, client: _Client, refresh_token: str) -> _Refresh | None:
        grant = await asyncio.to_thread(apps.grant_of_token, self.services, refresh_token, "refresh")
        if grant is None:
            return None
        return _Refresh(
            grant_id=grant.id, token=refresh_token, client_id=grant.app_id, scopes=grant.asked_scope.split()
        )

    async def exchange_refresh_token(self, client: _Client, refresh_token: _Refresh, scopes: list[str]) -> OAuthToken:
        return _tokens(
            await asyncio.to_thread(apps.refresh, self.services, refresh_token.grant_id, refresh_token.token)
        )

    async def load_access_token(self, token: str) -> _Access | None:
        """Look up an access token, only for revoking it. The guard authenticates requests."""
        grant = await asyncio.to_thread(apps.grant_of_token, self.services, token, "app")
        return _Access(grant_id=grant.id, token=token, client_id=grant.app_id, scopes=[]) if grant else None

    async def revoke_token(self, token: _Access | _Refresh) -> None:
        await asyncio.to_thread(apps.disconnect, self.services, token.grant_id)


class _HashedSecretAuthenticator(ClientAuthenticator):
    """Authenticates clients by a hash of their secret. The SDK's own check needs the secret in the clear."""

    provider: _Provider

    async def authenticate_request(self, request: Request) -> _Client:
        form = await request.form()
        app_id, secret = str(form.get("client_id", "")), str(form.get("client_secret", ""))
        scheme, _, basic = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "basic":
            try:
                app_id, secret = map(unquote, base64.b64decode(basic).decode().split(":", 1))
            except ValueError:
                raise AuthenticationError("The Basic credentials can't be read.") from None
        app = await asyncio.to_thread(apps.authenticate_app, self.provider.services, app_id, secret)
        if app is None:
            raise AuthenticationError("The client is unknown, or its secret is wrong. Register again.")
        return _client(app)


def _client(app: App) -> _Client:
    return _Client(client_id=app.id, client_name=app.name, redirect_uris=list(map(AnyUrl, app.redirect_uris)))


def _tokens(issued: apps.IssuedTokens | None) -> OAuthToken:
    if issued is None:
        raise TokenError("invalid_grant", "That has been used or revoked, or has expired. Connect again.")
    return OAuthToken(access_token=issued.access_token, refresh_token=issued.refresh_token, expires_in=issued.seconds)
