"""OAuth's authorization endpoint: a user lets an app in, and chooses how far.

A faulty request gets an error page and no redirect. Anyone may register an address, so sending people there
unasked would lend our name to any site.
"""

from typing import Annotated, Literal

from fastapi import Request, Response
from mcp.server.auth.handlers.authorize import AuthorizationRequest
from mcp.server.auth.provider import construct_redirect_uri
from mcp.server.auth.routes import AUTHORIZATION_PATH
from pydantic import AnyHttpUrl, BaseModel, StringConstraints, ValidationError

from wikifold.accounts import apps
from wikifold.accounts.access import require_unlimited
from wikifold.base.errors import InvalidInputError
from wikifold.base.text import Description, Line
from wikifold.base.urls import MCP_PATH
from wikifold.base.vocabulary import Access
from wikifold.services.context import RequestContext, Services
from wikifold.web.handling import Form, Reader, checked, new_router, see, view
from wikifold.web.views.overviews import wiki_names

router = new_router()


class _Request(AuthorizationRequest):
    code_challenge: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{43}$")]
    code_challenge_method: Literal["S256"]  # left out, it would mean `plain`
    scope: Description | None = None


class _Choice(BaseModel):
    wiki: Line = ""
    access: Access


@router.get(AUTHORIZATION_PATH)
def ask(ctx: Reader, request: Request) -> Response:
    asked = _asked(ctx, request)
    response = view(
        "consent.html",
        app=asked.app.name,
        destination=apps.destination_of(asked.redirect_uri),
        reader=ctx.user_name,
        wikis=wiki_names(ctx),
        action=f"{AUTHORIZATION_PATH}?{request.url.query}",
    )
    # Browsers hold every redirect that follows a form to this rule, and here they lead to the app.
    policy = response.headers["Content-Security-Policy"]
    response.headers["Content-Security-Policy"] = policy.replace("form-action 'self'; ", "")
    return response


@router.post(AUTHORIZATION_PATH)
def answer(ctx: Reader, request: Request, form: Form) -> Response:
    asked = _asked(ctx, request)
    if "allow" in form:
        choice = checked(_Choice, form)
        outcome = {"code": apps.consent(ctx, asked, choice.wiki, choice.access)}
    else:
        outcome = {"error": "access_denied"}
    state = request.query_params.get("state")
    return see(construct_redirect_uri(asked.redirect_uri, **outcome, state=state, iss=ctx.services.url))


def _asked(ctx: RequestContext, request: Request) -> apps.AuthorizationRequest:
    require_unlimited(ctx)
    try:
        given = checked(_Request, request.query_params)
    except InvalidInputError as error:
        raise InvalidInputError(f"The app’s request is faulty ({error}). Try connecting from the app again.") from None
    app = apps.find_app(ctx.services, given.client_id)
    if app is None:
        raise InvalidInputError("That app is not registered here. Remove Wikifold from it, and add it again.")
    if given.resource and not _is_ours(ctx.services, given.resource):
        raise InvalidInputError(f"The app asks for access to another server. Give it {ctx.services.url}{MCP_PATH}.")
    redirect_uri = apps.redirect_for(app, str(given.redirect_uri) if given.redirect_uri else None)
    return apps.AuthorizationRequest(
        app, redirect_uri, given.redirect_uri is not None, given.code_challenge, given.scope or ""
    )


def _is_ours(services: Services, resource: str) -> bool:
    """Another server must not be able to send its clients here for tokens, and then use them on us (RFC 8707)."""
    try:
        asked, own = AnyHttpUrl(resource), AnyHttpUrl(services.url)
    except ValidationError:
        return False
    hosts = {(url.host or "").strip("[]") for url in (asked, own)}
    same_server = (len(hosts) == 1 or hosts <= set(apps.LOOPBACK)) and asked.port == own.port
    return same_server and asked.scheme == own.scheme and (asked.path or "").rstrip("/") in ("", MCP_PATH)
