"""Signing in by link or password, signing out, and joining by invitation."""

import re

from fastapi import Request, Response
from pydantic import BaseModel

from wikifold.accounts import passwords, tokens
from wikifold.accounts.passwords import SHORTEST_PASSWORD, NewPassword, Password
from wikifold.base.errors import ConflictError, InvalidInputError, RateLimitedError, UnauthenticatedError, WikifoldError
from wikifold.base.text import Name
from wikifold.base.urls import wiki_path
from wikifold.operations import invitations
from wikifold.operations.operation import validate
from wikifold.operations.users import NewUserName
from wikifold.services.context import Services
from wikifold.web.handling import Caller, Form, cookie_name, new_router, redirect, render_screen, require_origin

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
        secret = passwords.sign_in_with_password(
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
        secret, wiki_id = invitations.join(
            request.app.state.services, code, fields.name, fields.password, _browser_name(request)
        )
    except (ConflictError, InvalidInputError) as error:
        return _render_invitation(request, code, form.get("name", ""), error)
    return _redirect_signed_in(request, secret, wiki_path(wiki_id) if wiki_id else "/")


@router.post("/join/accept")
def accept(ctx: Caller, form: Form) -> Response:
    return redirect(wiki_path(invitations.accept(ctx, form.get("code", ""))))


def _render_invitation(request: Request, code: str, name: str = "", error: WikifoldError | None = None) -> Response:
    offer = invitations.read_offer(request.app.state.services, code)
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
