"""Settings: one's own tokens and password, the service's users, and who a wiki is shared with."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from fastapi import Response
from pydantic import BaseModel

from wikifold.accounts import invitations, passwords, sharing, users
from wikifold.accounts import operations as tokens
from wikifold.addresses import wiki_path
from wikifold.api.operation import Operation
from wikifold.api.paths import MCP_PATH
from wikifold.core import Call
from wikifold.errors import ConflictError, InvalidInputError, NotFoundError, RateLimitedError
from wikifold.reading.settings import read_sharing, wiki_names
from wikifold.text import Name
from wikifold.web.handling import Form, Reader, checked, new_router, see, view

router = new_router()

_PEOPLE = "/settings/people"

_Screen = Callable[..., Response]


@router.get("/settings")
def settings(call: Reader, saved: bool = False) -> Response:
    return _settings(call, saved=saved)


@router.post("/settings/tokens")
def create_token(call: Reader, form: Form) -> Response:
    return _submit(call, tokens.create_token, form, _settings)


@router.post("/settings/tokens/{token_id}/revoke")
def revoke_token(call: Reader, token_id: Name, form: Form) -> Response:
    tokens.revoke_token(call, token_id)
    return see(f"{_PEOPLE}/{users.get_user(call, form['of']).user_id}" if form.get("of") else "/settings")


@router.post("/settings/password")
def set_password(call: Reader, form: Form) -> Response:
    return _submit(call, passwords.set_password, form, _settings, then="/settings?saved=1")


@router.get(_PEOPLE)
def people(call: Reader) -> Response:
    return _people(call)


@router.post(_PEOPLE)
def create_user(call: Reader, form: Form) -> Response:
    return _submit(call, users.create_user, form, _people)


@router.post("/settings/invitations")
def invite(call: Reader, form: Form) -> Response:
    return _submit(call, invitations.create_invitation, form, _people)


@router.post("/settings/invitations/{invitation_id}/revoke")
def revoke_invitation(call: Reader, invitation_id: Name, form: Form) -> Response:
    wiki_id = invitations.revoke_invitation(call, invitation_id).wiki_id
    return see(f"{wiki_path(wiki_id)}/sharing" if wiki_id and "in_wiki" in form else _PEOPLE)


@router.get(_PEOPLE + "/{user}")
def person(call: Reader, user: Name) -> Response:
    return _person(call, user)


@router.post(_PEOPLE + "/{user}")
def update_user(call: Reader, user: Name, form: Form) -> Response:
    then = f"{_PEOPLE}/{users.get_user(call, user).user_id}"
    return _submit(call, users.update_user, form | {"user": user}, partial(_person, user=user), then)


@router.post(_PEOPLE + "/{user}/password-link")
def create_password_link(call: Reader, user: Name) -> Response:
    return _submit(call, invitations.create_password_link, {"user": user}, partial(_person, user=user))


@router.get("/wikis/{wiki}/sharing")
def members(call: Reader, wiki: Name) -> Response:
    return _sharing(call, wiki)


@router.post("/wikis/{wiki}/sharing")
def share(call: Reader, wiki: Name, form: Form) -> Response:
    then = f"{wiki_path(read_sharing(call, wiki)[0].wiki_id)}/sharing"
    return _submit(call, sharing.share_wiki, form | {"wiki": wiki}, partial(_sharing, wiki=wiki), then)


@router.post("/wikis/{wiki}/sharing/remove")
def unshare(call: Reader, wiki: Name, form: Form) -> Response:
    staying = f"{wiki_path(read_sharing(call, wiki)[0].wiki_id)}/sharing"
    then = "/" if form.get("user") == call.user_id else staying
    return _submit(call, sharing.unshare_wiki, form | {"wiki": wiki}, partial(_sharing, wiki=wiki), then)


@router.post("/wikis/{wiki}/sharing/invitations")
def invite_to_wiki(call: Reader, wiki: Name, form: Form) -> Response:
    return _submit(call, invitations.create_invitation, form | {"wiki": wiki}, partial(_sharing, wiki=wiki))


def _submit(
    call: Call, operation: Callable[..., Any], form: dict[str, str], screen: _Screen, then: str = ""
) -> Response:
    """Runs an operation on a form. With nowhere to go `then`, the screen shows what was made: a secret, this once."""
    arguments = _arguments(operation)
    filled = {name: value for name, value in form.items() if value and name in arguments.model_fields}
    try:
        made = operation(call, **dict(checked(arguments, filled)))
    except (ConflictError, InvalidInputError, NotFoundError, RateLimitedError) as error:
        return screen(call, error=error, form=form)
    return see(then) if then else screen(call, made=made)


@cache
def _arguments(operation: Callable[..., Any]) -> type[BaseModel]:
    return Operation(operation, "POST", "").model()


def _screen(template: str, call: Call, state: dict[str, Any], /, **context: Any) -> Response:
    return view(
        template, **{"made": None, "form": {}, "saved": False, **state}, account=users.get_account(call), **context
    )


def _settings(call: Call, **state: Any) -> Response:
    return _screen(
        "settings.html",
        call,
        state,
        tokens=tokens.list_tokens(call).tokens,
        wikis=wiki_names(call),
        mcp_url=call.core.url + MCP_PATH,
        shortest=passwords.SHORTEST_PASSWORD,
    )


def _people(call: Call, **state: Any) -> Response:
    everyone, links = users.list_users(call).users, invitations.list_invitations(call).invitations
    return _screen("people.html", call, state, users=everyone, invitations=links, wikis=wiki_names(call))


def _person(call: Call, user: str, **state: Any) -> Response:
    theirs = tokens.list_tokens(call, user).tokens
    return _screen("person.html", call, state, user=users.get_user(call, user), tokens=theirs, wikis=wiki_names(call))


def _sharing(call: Call, wiki: str, **state: Any) -> Response:
    frame, owner = read_sharing(call, wiki)
    links = (
        [one for one in invitations.list_invitations(call).invitations if one.wiki_id == frame.wiki_id] if owner else []
    )
    everyone = sharing.list_members(call, frame.wiki_id).members
    return _screen("sharing.html", call, state, frame=frame, owner=owner, members=everyone, invitations=links)
