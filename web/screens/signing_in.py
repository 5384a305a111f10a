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
from wikifold.operations.users import NewUserName
from wikifold.services.context import Services
from wikifold.web.handling import Form, Reader, checked, cookie_name, new_router, refuse_forgery, see, view

router = new_router()

_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")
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
    if code and (secret := tokens.sign_in(services, code, _browser(request))):
        return _signed_in(request, secret, "/")
    if request.state.ctx:
        return see(_own_path(then))
    if code:
        raise UnauthenticatedError("This sign-in link has been used, or has expired.")
    return view("sign_in.html", then=then, name="", typed="")


@router.post("/sign-in")
def sign_in_with_password(request: Request, form: Form) -> Response:
    refuse_forgery(request)
    then = form.get("then", "/")
    try:
        given = checked(_Credentials, form)
        secret = passwords.sign_in_with_password(
            request.app.state.services, given.name, given.password, _browser(request)
        )
    except (InvalidInputError, RateLimitedError, UnauthenticatedError) as error:
        return view("sign_in.html", then=then, name=form.get("name", ""), typed="", error=error, failed=True)
    return _signed_in(request, secret, _own_path(then))


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    refuse_forgery(request)
    services: Services = request.app.state.services
    tokens.sign_out(services, request.cookies.get(cookie_name(services), ""))
    response = see("/")
    response.delete_cookie(cookie_name(services))
    return response


@router.get("/join")
def invitation(request: Request, code: str = "") -> Response:
    return _invitation(request, code)


@router.post("/join")
def join(request: Request, form: Form) -> Response:
    refuse_forgery(request)
    code = form.get("code", "")
    try:
        given = checked(_JoinForm, form)
        secret, wiki_id = invitations.join(
            request.app.state.services, code, given.name, given.password, _browser(request)
        )
    except (ConflictError, InvalidInputError) as error:
        return _invitation(request, code, form.get("name", ""), error)
    return _signed_in(request, secret, wiki_path(wiki_id) if wiki_id else "/")


@router.post("/join/accept")
def accept(ctx: Reader, form: Form) -> Response:
    return see(wiki_path(invitations.accept(ctx, form.get("code", ""))))


def _invitation(request: Request, code: str, name: str = "", error: WikifoldError | None = None) -> Response:
    offer = invitations.read_offer(request.app.state.services, code)
    reader = request.state.ctx and request.state.ctx.user_name
    return view("join.html", offer=offer, code=code, reader=reader, name=name, error=error, shortest=SHORTEST_PASSWORD)


def _signed_in(request: Request, secret: str, path: str) -> Response:
    services: Services = request.app.state.services
    if earlier := request.cookies.get(cookie_name(services)):
        tokens.sign_out(services, earlier)
    response, lifetime = see(path), int(tokens.LIFETIMES["browser"].total_seconds())
    secure = services.url.startswith("https:")
    response.set_cookie(cookie_name(services), secret, lifetime, httponly=True, samesite="lax", secure=secure)
    return response


def _own_path(path: str) -> str:
    """So that a link to our sign-in screen can't lead on to another site."""
    return path if _OWN_PATH.fullmatch(path) else "/"


def _browser(request: Request) -> str:
    """Enough for its user to know it in a list."""
    agent = request.headers.get("user-agent", "")
    browser = next((name for mark, name in _BROWSERS.items() if mark in agent), "A browser")
    return next((f"{browser} on {name}" for mark, name in _SYSTEMS.items() if mark in agent), browser)
