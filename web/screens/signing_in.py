"""Signing in and out, joining by invitation, and letting an app in."""

import re
from typing import Annotated, Literal

from fastapi import Request, Response
from mcp.server.auth.handlers.authorize import AuthorizationRequest
from mcp.server.auth.provider import construct_redirect_uri
from mcp.server.auth.routes import AUTHORIZATION_PATH
from pydantic import AnyHttpUrl, BaseModel, StringConstraints, ValidationError

from wikifold.accounts import apps, tokens, users
from wikifold.accounts.access import require_unlimited
from wikifold.accounts.users import SHORTEST_PASSWORD, NewPassword, Password
from wikifold.base.errors import ConflictError, InvalidInputError, RateLimitedError, UnauthenticatedError, WikifoldError
from wikifold.base.text import Description, Line, Name
from wikifold.base.urls import MCP_PATH, wiki_path
from wikifold.base.vocabulary import Access
from wikifold.operations import sharing
from wikifold.operations.operation import validate
from wikifold.operations.users import NewUserName
from wikifold.services.context import RequestContext, Services
from wikifold.web.handling import Caller, Form, cookie_name, new_router, redirect, render_screen, require_origin
from wikifold.web.views.overviews import wiki_names

router = new_router()

_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")
# In this order, because most browsers also claim to be those after them.
_BROWSERS = {"Edg": "Edge", "Firefox": "Firefox", "Chrome": "Chrome", "Safari": "Safari"}
_SYSTEMS = {"iPhone": "iPhone", "Android": "Android", "Windows": "Windows", "Mac OS": "macOS", "Linux": "Linux"}


class _Credentials(BaseModel):
    name: Name
    password: Password


class _JoinForm(BaseModel):
    name: NewUserName | None = None
    password: NewPassword


@router.get("/sign-in")
def sign_in(request: Request, code: str = "", then: str = "/") -> Response:
    services: Services = request.app.state.services
    if code and (secret := tokens.sign_in(services, code, _browser_name(request))):
        return _redirect_signed_in(request, secret, "/")
    if request.state.ctx:
        return redirect(_safe_redirect_path(then))
    if code:
        raise UnauthenticatedError("This sign-in link has been used, or has expired.")
    return render_screen("sign_in.html", then=then, name="", typed="")


@router.post("/sign-in")
def sign_in_with_password(request: Request, form: Form) -> Response:
    require_origin(request)
    then = form.get("then", "/")
    try:
        fields = validate(_Credentials, form)
        secret = users.sign_in_with_password(
            request.app.state.services, fields.name, fields.password, _browser_name(request)
        )
    except (InvalidInputError, RateLimitedError, UnauthenticatedError) as error:
        return render_screen("sign_in.html", then=then, name=form.get("name", ""), typed="", error=error, failed=True)
    return _redirect_signed_in(request, secret, _safe_redirect_path(then))


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    require_origin(request)
    services: Services = request.app.state.services
    tokens.sign_out(services, request.cookies.get(cookie_name(services), ""))
    response = redirect("/")
    response.delete_cookie(cookie_name(services))
    return response


@router.get("/join")
def invitation(request: Request, code: str = "") -> Response:
    return _render_invitation(request, code)


@router.post("/join")
def join(request: Request, form: Form) -> Response:
    require_origin(request)
    code = form.get("code", "")
    try:
        fields = validate(_JoinForm, form)
        secret, wiki_id = sharing.join(
            request.app.state.services, code, fields.name, fields.password, _browser_name(request)
        )
    except (ConflictError, InvalidInputError) as error:
        return _render_invitation(request, code, form.get("name", ""), error)
    return _redirect_signed_in(request, secret, wiki_path(wiki_id) if wiki_id else "/")


@router.post("/join/accept")
def accept(ctx: Caller, form: Form) -> Response:
    return redirect(wiki_path(sharing.accept(ctx, form.get("code", ""))))


def _render_invitation(request: Request, code: str, name: str = "", error: WikifoldError | None = None) -> Response:
    offer = sharing.read_offer(request.app.state.services, code)
    reader = request.state.ctx and request.state.ctx.user_name
    return render_screen(
        "join.html", offer=offer, code=code, reader=reader, name=name, error=error, shortest=SHORTEST_PASSWORD
    )


def _redirect_signed_in(request: Request, secret: str, path: str) -> Response:
    services: Services = request.app.state.services
    if old_secret := request.cookies.get(cookie_name(services)):
        tokens.sign_out(services, old_secret)
    response, lifetime = redirect(path), int(tokens.LIFETIMES["browser"].total_seconds())
    secure = services.url.startswith("https:")
    response.set_cookie(cookie_name(services), secret, lifetime, httponly=True, samesite="lax", secure=secure)
    return response


def _safe_redirect_path(path: str) -> str:
    """The path if it is on this site, else `/`, so that a link to our sign-in screen can't lead on to another site."""
    return path if _LOCAL_PATH.fullmatch(path) else "/"


def _browser_name(request: Request) -> str:
    """A name such as "Firefox on Linux", by which a user can tell this browser in a list."""
    agent = request.headers.get("user-agent", "")
    browser = next((name for marker, name in _BROWSERS.items() if marker in agent), "A browser")
    return next((f"{browser} on {name}" for marker, name in _SYSTEMS.items() if marker in agent), browser)


# OAuth's authorization endpoint: a user lets an app in, and chooses how far.
#
# An invalid request gets an error page and no redirect. Anyone may register an address, so sending people there unasked
# would lend our name to any site.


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
