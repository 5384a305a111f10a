"""What every route shares: the signed-in caller, their form, the headers and the error page."""

from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, TypeVar
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError

from wikifold.base.errors import ForbiddenError, InvalidInputError, UnauthenticatedError, WikifoldError
from wikifold.operations.operation import argument_fields, call_validated, report_unexpected
from wikifold.services.context import RequestContext, Services
from wikifold.web.templating import render

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_FORM_FIELDS = 50

_Result = TypeVar("_Result")


def render_screen(template: str, status: int | None = None, /, **context: Any) -> Response:
    """Render a screen. One that shows an `error` takes that error's status."""
    error: WikifoldError | None = context.get("error")
    headers = _HEADERS | (error.headers if error else {})
    return HTMLResponse(render(template, **context), status or (error.status if error else 200), headers)


def error_page(request: Request, error: WikifoldError, typed: str = "") -> Response:
    """The page for an error. Someone who is not signed in is asked to, and then goes on to where they were going."""
    if isinstance(error, UnauthenticatedError):
        requested = request.scope["raw_path"].decode("latin-1") + (f"?{request.url.query}" if request.url.query else "")
        then = requested if request.method == "GET" and request.scope["path"] != "/sign-in" else "/"
        return render_screen("sign_in.html", error=error, typed=typed, then=then, name="")
    return render_screen("error.html", error=error, typed=typed, anonymous=request.state.ctx is None)


def redirect(path: str) -> Response:
    return RedirectResponse(path, 303)


def submit(ctx: RequestContext, operation: Callable[..., _Result], form: Mapping[str, str], /, **given: Any) -> _Result:
    """Call an operation with a form's fields, which are named after its arguments, and with those that are `given`.

    Other fields, such as a button's name, are left out. So is a blank one, unless blank is a value of that argument.
    """
    arguments = argument_fields(operation).keys() & form.keys()
    filled = {name: form[name] for name in arguments if form[name] or name in _may_be_blank(operation)}
    return call_validated(operation, ctx, **(filled | given))


@cache
def _may_be_blank(operation: Callable[..., Any]) -> set[str]:
    names = set()
    for name, (annotation, _) in argument_fields(operation).items():
        with suppress(ValidationError):
            TypeAdapter(annotation).validate_python("")
            names.add(name)
    return names


def cookie_name(services: Services) -> str:
    """The session cookie's name. It differs for each installation, since browsers share cookies between ports."""
    return f"wikifold_{services.installation_id}"


def require_origin(request: Request) -> None:
    """Refuse a POST with no Origin. Browsers always send one, and the guard has refused any but our own."""
    if request.method == "POST" and "origin" not in request.headers:
        raise ForbiddenError("That form did not say which site it came from, so nothing was changed.")


async def _require_caller(request: Request) -> RequestContext:
    ctx: RequestContext | None = request.state.ctx
    if ctx is None:
        raise UnauthenticatedError("You are not signed in to this Wikifold.")
    if request.state.by_cookie:
        require_origin(request)
    return ctx


async def _parse_form(request: Request) -> dict[str, str]:
    """Parse a form. Starlette's parser limits each field to less than a long page; the guard limits the whole body."""
    if not request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded"):
        return {}
    try:
        body = (await request.body()).decode(errors="replace")
        return dict(parse_qsl(body, keep_blank_values=True, max_num_fields=_FORM_FIELDS))
    except ValueError:
        raise InvalidInputError("That form has too many fields.") from None


Caller = Annotated[RequestContext, Depends(_require_caller)]
Form = Annotated[dict[str, str], Depends(_parse_form)]


class _WebRoute(APIRoute):
    """A route that answers errors with a page instead of JSON."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_with_error_page(request: Request) -> Response:
            try:
                return await handle(request)
            except WikifoldError as expected:
                error = expected
            except RequestValidationError as invalid:
                error = InvalidInputError.of([{**detail, "loc": detail["loc"][1:]} for detail in invalid.errors()])
            except Exception as exception:
                error = report_unexpected(self.name, exception)
            return error_page(request, error, await _unsaved_text(request))

        return handle_with_error_page


async def _unsaved_text(request: Request) -> str:
    """What someone wrote, to give back if their page was deleted or their sign-in ran out meanwhile."""
    if request.method != "POST" or request.url.path.endswith("/uploads"):  # an upload's body is still unread
        return ""
    try:
        return (await _parse_form(request)).get("content", "")
    except InvalidInputError:
        return ""


def new_router() -> APIRouter:
    """A router for screens. Make its routes plain functions where possible, so that FastAPI runs them in threads."""
    return APIRouter(route_class=_WebRoute)
