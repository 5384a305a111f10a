"""What every route shares: who is reading, their form, the headers and the error page."""

from collections.abc import Callable, Coroutine, Mapping
from typing import Annotated, Any, TypeVar
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError

from wikifold.base.errors import ForbiddenError, InvalidInputError, UnauthenticatedError, WikifoldError
from wikifold.operations.operation import unexpected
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

_Model = TypeVar("_Model", bound=BaseModel)


def view(template: str, status: int | None = None, /, **context: Any) -> Response:
    """A screen that shows an `error` has its status."""
    error: WikifoldError | None = context.get("error")
    headers = _HEADERS | (error.headers if error else {})
    return HTMLResponse(render(template, **context), status or (error.status if error else 200), headers)


def error_page(request: Request, error: WikifoldError, typed: str = "") -> Response:
    """Someone who is not signed in is asked to, and then goes on to where they were going."""
    if isinstance(error, UnauthenticatedError):
        wanted = request.scope["raw_path"].decode("latin-1") + (f"?{request.url.query}" if request.url.query else "")
        then = wanted if request.method == "GET" and request.scope["path"] != "/sign-in" else "/"
        return view("sign_in.html", error=error, typed=typed, then=then, name="")
    return view("error.html", error=error, typed=typed, anonymous=request.state.ctx is None)


def see(path: str) -> Response:
    return RedirectResponse(path, 303)


def checked(model: type[_Model], fields: Mapping[str, Any]) -> _Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise InvalidInputError.of(error.errors()) from None


def cookie_name(services: Services) -> str:
    """Browsers share cookies between ports, and several homes may be running."""
    return f"wikifold_{services.installation_id}"


def refuse_forgery(request: Request) -> None:
    """Browsers name the origin of every POST, and the guard has refused any but our own. So one must be named."""
    if request.method == "POST" and "origin" not in request.headers:
        raise ForbiddenError("That form did not say which site it came from, so nothing was changed.")


async def _reader(request: Request) -> RequestContext:
    ctx: RequestContext | None = request.state.ctx
    if ctx is None:
        raise UnauthenticatedError("You are not signed in to this Wikifold.")
    if request.state.by_cookie:
        refuse_forgery(request)
    return ctx


async def _form(request: Request) -> dict[str, str]:
    """Starlette's parser has a limit on each field that a long page would pass. The guard limits the whole."""
    if not request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded"):
        return {}
    try:
        body = (await request.body()).decode(errors="replace")
        return dict(parse_qsl(body, keep_blank_values=True, max_num_fields=_FORM_FIELDS))
    except ValueError:
        raise InvalidInputError("That form has too many fields.") from None


Reader = Annotated[RequestContext, Depends(_reader)]
Form = Annotated[dict[str, str], Depends(_form)]


class _WebRoute(APIRoute):
    """Answers a refusal with a page instead of JSON."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_refusals(request: Request) -> Response:
            try:
                return await handle(request)
            except WikifoldError as refusal:
                error = refusal
            except RequestValidationError as invalid:
                error = InvalidInputError.of([{**fault, "loc": fault["loc"][1:]} for fault in invalid.errors()])
            except Exception as fault:
                error = unexpected(self.name, fault)
            return error_page(request, error, await _typed(request))

        return handle_refusals


async def _typed(request: Request) -> str:
    """What someone wrote, to give back if their page was deleted or their sign-in ran out meanwhile."""
    if request.method != "POST" or request.url.path.endswith("/uploads"):  # an upload's body is still unread
        return ""
    try:
        return (await _form(request)).get("content", "")
    except InvalidInputError:
        return ""


def new_router() -> APIRouter:
    """Routes are plain functions wherever they can be, so that FastAPI runs their database work in threads."""
    return APIRouter(route_class=_WebRoute)
