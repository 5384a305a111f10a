"""OAuth's authorization endpoint: a user lets an app in, and chooses how far.

An invalid request gets an error page and no redirect. Anyone may register an address, so sending people there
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
from wikifold.operations.operation import validate
from wikifold.services.context import RequestContext, Services
from wikifold.web.handling import Caller, Form, new_router, redirect, render_screen
from wikifold.web.views.overviews import wiki_names

router = new_router()


class _AuthorizationParams(AuthorizationRequest):
    code_challenge: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{43}$")]
    code_challenge_method: Literal["S256"]  # left out, it would mean `plain`
    scope: Description | None = None


class _ConsentForm(BaseModel):
    wiki: Line = ""
    access: Access


@router.get(AUTHORIZATION_PATH)
def ask(ctx: Caller, request: Request) -> Response:
    authorization = _parse_request(ctx, request)
    response = render_screen(
        "consent.html",
        app=authorization.app.name,
        destination=apps.destination_of(authorization.redirect_uri),
        reader=ctx.user_name,
        wikis=wiki_names(ctx),
        action=f"{AUTHORIZATION_PATH}?{request.url.query}",
    )
    # Browsers hold every redirect that follows a form to this rule, and here they lead to the app.
    policy = response.headers["Content-Security-Policy"]
    response.headers["Content-Security-Policy"] = policy.replace("form-action 'self'; ", "")
    return response


@router.post(AUTHORIZATION_PATH)
def answer(ctx: Caller, request: Request, form: Form) -> Response:
    authorization = _parse_request(ctx, request)
    if "allow" in form:
        choice = validate(_ConsentForm, form)
        outcome = {"code": apps.consent(ctx, authorization, choice.wiki, choice.access)}
    else:
        outcome = {"error": "access_denied"}
    state = request.query_params.get("state")
    return redirect(construct_redirect_uri(authorization.redirect_uri, **outcome, state=state, iss=ctx.services.url))


def _parse_request(ctx: RequestContext, request: Request) -> apps.AuthorizationRequest:
    require_unlimited(ctx)
    try:
        params = validate(_AuthorizationParams, request.query_params)
    except InvalidInputError as error:
        raise InvalidInputError(f"The app’s request is invalid ({error}). Try connecting from the app again.") from None
    app = apps.find_app(ctx.services, params.client_id)
    if app is None:
        raise InvalidInputError("That app is not registered here. Remove Wikifold from it, and add it again.")
    if params.resource and not _is_ours(ctx.services, params.resource):
        raise InvalidInputError(f"The app asks for access to another server. Give it {ctx.services.url}{MCP_PATH}.")
    redirect_uri = apps.redirect_for(app, str(params.redirect_uri) if params.redirect_uri else None)
    return apps.AuthorizationRequest(
        app, redirect_uri, params.redirect_uri is not None, params.code_challenge, params.scope or ""
    )


def _is_ours(services: Services, resource: str) -> bool:
    """Whether the resource that an app asks for is this server (RFC 8707).

    Another server must not be able to send its clients here for tokens, and then use them on us.
    """
    try:
        requested, own = AnyHttpUrl(resource), AnyHttpUrl(services.url)
    except ValidationError:
        return False
    hosts = {(url.host or "").strip("[]") for url in (requested, own)}
    same_server = (len(hosts) == 1 or hosts <= set(apps.LOOPBACK)) and requested.port == own.port
    return same_server and requested.scheme == own.scheme and (requested.path or "").rstrip("/") in ("", MCP_PATH)
