"""Settings: one's own tokens and password, the service's users, and who a wiki is shared with."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from fastapi import Response
from pydantic import BaseModel

from wikifold.accounts import passwords
from wikifold.base.errors import ConflictError, InvalidInputError, NotFoundError, RateLimitedError
from wikifold.base.text import Name
from wikifold.base.urls import MCP_PATH, wiki_path
from wikifold.operations import invitations, sharing, tokens, users
from wikifold.operations.operation import Operation
from wikifold.services.context import RequestContext
from wikifold.web.handling import Form, Reader, checked, new_router, see, view
from wikifold.web.views.overviews import read_sharing, wiki_names

router = new_router()

_PEOPLE = "/settings/people"

_Screen = Callable[..., Response]


@router.get("/settings")
def settings(ctx: Reader, saved: bool = False) -> Response:
    return _settings(ctx, saved=saved)


@router.post("/settings/tokens")
def create_token(ctx: Reader, form: Form) -> Response:
    return _submit(ctx, tokens.create_token, form, _settings)


@router.post("/settings/tokens/{token_id}/revoke")
def revoke_token(ctx: Reader, token_id: Name, form: Form) -> Response:
    tokens.revoke_token(ctx, token_id)
    return see(f"{_PEOPLE}/{users.get_user(ctx, form['of']).user_id}" if form.get("of") else "/settings")


@router.post("/settings/password")
def set_password(ctx: Reader, form: Form) -> Response:
    return _submit(ctx, passwords.set_password, form, _settings, then="/settings?saved=1")


@router.get(_PEOPLE)
def people(ctx: Reader) -> Response:
    return _people(ctx)


@router.post(_PEOPLE)
def create_user(ctx: Reader, form: Form) -> Response:
    return _submit(ctx, users.create_user, form, _people)


@router.post("/settings/invitations")
def invite(ctx: Reader, form: Form) -> Response:
    return _submit(ctx, invitations.create_invitation, form, _people)


@router.post("/settings/invitations/{invitation_id}/revoke")
def revoke_invitation(ctx: Reader, invitation_id: Name, form: Form) -> Response:
    wiki_id = invitations.revoke_invitation(ctx, invitation_id).wiki_id
    return see(f"{wiki_path(wiki_id)}/sharing" if wiki_id and "in_wiki" in form else _PEOPLE)


@router.get(_PEOPLE + "/{user}")
def person(ctx: Reader, user: Name) -> Response:
    return _person(ctx, user)


@router.post(_PEOPLE + "/{user}")
def update_user(ctx: Reader, user: Name, form: Form) -> Response:
    then = f"{_PEOPLE}/{users.get_user(ctx, user).user_id}"
    return _submit(ctx, users.update_user, form | {"user": user}, partial(_person, user=user), then)


@router.post(_PEOPLE + "/{user}/password-link")
def create_password_link(ctx: Reader, user: Name) -> Response:
    return _submit(ctx, invitations.create_password_link, {"user": user}, partial(_person, user=user))


@router.get("/wikis/{wiki}/sharing")
def members(ctx: Reader, wiki: Name) -> Response:
    return _sharing(ctx, wiki)


@router.post("/wikis/{wiki}/sharing")
def share(ctx: Reader, wiki: Name, form: Form) -> Response:
    then = f"{wiki_path(read_sharing(ctx, wiki)[0].wiki_id)}/sharing"
    return _submit(ctx, sharing.share_wiki, form | {"wiki": wiki}, partial(_sharing, wiki=wiki), then)


@router.post("/wikis/{wiki}/sharing/remove")
def unshare(ctx: Reader, wiki: Name, form: Form) -> Response:
    staying = f"{wiki_path(read_sharing(ctx, wiki)[0].wiki_id)}/sharing"
    then = "/" if form.get("user") == ctx.user_id else staying
    return _submit(ctx, sharing.unshare_wiki, form | {"wiki": wiki}, partial(_sharing, wiki=wiki), then)


@router.post("/wikis/{wiki}/sharing/invitations")
def invite_to_wiki(ctx: Reader, wiki: Name, form: Form) -> Response:
    return _submit(ctx, invitations.create_invitation, form | {"wiki": wiki}, partial(_sharing, wiki=wiki))


def _submit(
    ctx: RequestContext, operation: Callable[..., Any], form: dict[str, str], screen: _Screen, then: str = ""
) -> Response:
    """Runs an operation on a form. With nowhere to go `then`, the screen shows what was made: a secret, this once."""
    arguments = _arguments(operation)
    filled = {name: value for name, value in form.items() if value and name in arguments.model_fields}
    try:
        made = operation(ctx, **dict(checked(arguments, filled)))
    except (ConflictError, InvalidInputError, NotFoundError, RateLimitedError) as error:
        return screen(ctx, error=error, form=form)
    return see(then) if then else screen(ctx, made=made)


@cache
def _arguments(operation: Callable[..., Any]) -> type[BaseModel]:
    return Operation(operation, "POST", "").model()


def _screen(template: str, ctx: RequestContext, state: dict[str, Any], /, **context: Any) -> Response:
    return view(
        template, **{"made": None, "form": {}, "saved": False, **state}, account=users.get_account(ctx), **context
    )


def _settings(ctx: RequestContext, **state: Any) -> Response:
    return _screen(
        "settings.html",
        ctx,
        state,
        tokens=tokens.list_tokens(ctx).tokens,
        wikis=wiki_names(ctx),
        mcp_url=ctx.services.url + MCP_PATH,
        shortest=passwords.SHORTEST_PASSWORD,
    )


def _people(ctx: RequestContext, **state: Any) -> Response:
    everyone, links = users.list_users(ctx).users, invitations.list_invitations(ctx).invitations
    return _screen("people.html", ctx, state, users=everyone, invitations=links, wikis=wiki_names(ctx))


def _person(ctx: RequestContext, user: str, **state: Any) -> Response:
    theirs = tokens.list_tokens(ctx, user).tokens
    return _screen("person.html", ctx, state, user=users.get_user(ctx, user), tokens=theirs, wikis=wiki_names(ctx))


def _sharing(ctx: RequestContext, wiki: str, **state: Any) -> Response:
    frame, owner = read_sharing(ctx, wiki)
    links = (
        [one for one in invitations.list_invitations(ctx).invitations if one.wiki_id == frame.wiki_id] if owner else []
    )
    everyone = sharing.list_members(ctx, frame.wiki_id).members
    return _screen("sharing.html", ctx, state, frame=frame, owner=owner, members=everyone, invitations=links)
