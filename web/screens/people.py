"""Settings: one's own tokens and password, the service's users, and who a wiki is shared with."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import Response

from wikifold.accounts.users import SHORTEST_PASSWORD, set_password
from wikifold.base.errors import ConflictError, InvalidInputError, NotFoundError, RateLimitedError
from wikifold.base.text import Name
from wikifold.base.urls import MCP_PATH, wiki_path
from wikifold.operations import sharing, users
from wikifold.services.context import RequestContext
from wikifold.web.handling import Caller, Form, new_router, redirect, render_screen, submit
from wikifold.web.views.overviews import read_sharing, wiki_names

router = new_router()

_PEOPLE = "/settings/people"

_RenderScreen = Callable[..., Response]


@router.get("/settings")
def settings(ctx: Caller, saved: bool = False) -> Response:
    return _render_settings(ctx, saved=saved)


@router.post("/settings/tokens")
def create_token(ctx: Caller, form: Form) -> Response:
    return _submit(ctx, users.create_token, form, _render_settings)


@router.post("/settings/tokens/{token_id}/revoke")
def revoke_token(ctx: Caller, token_id: Name, form: Form) -> Response:
    users.revoke_token(ctx, token_id)
    return redirect(f"{_PEOPLE}/{users.get_user(ctx, form['of']).user_id}" if form.get("of") else "/settings")


@router.post("/settings/password")
def change_password(ctx: Caller, form: Form) -> Response:
    return _submit(ctx, set_password, form, _render_settings, then="/settings?saved=1")


@router.get(_PEOPLE)
def people(ctx: Caller) -> Response:
    return _render_people(ctx)


@router.post(_PEOPLE)
def create_user(ctx: Caller, form: Form) -> Response:
    return _submit(ctx, users.create_user, form, _render_people)


@router.post("/settings/invitations")
def invite(ctx: Caller, form: Form) -> Response:
    return _submit(ctx, sharing.create_invitation, form, _render_people)


@router.post("/settings/invitations/{invitation_id}/revoke")
def revoke_invitation(ctx: Caller, invitation_id: Name, form: Form) -> Response:
    wiki_id = sharing.revoke_invitation(ctx, invitation_id).wiki_id
    return redirect(f"{wiki_path(wiki_id)}/sharing" if wiki_id and "in_wiki" in form else _PEOPLE)


@router.get(_PEOPLE + "/{user}")
def person(ctx: Caller, user: Name) -> Response:
    return _render_person(ctx, user)


@router.post(_PEOPLE + "/{user}")
def update_user(ctx: Caller, user: Name, form: Form) -> Response:
    then = f"{_PEOPLE}/{users.get_user(ctx, user).user_id}"
    return _submit(ctx, users.update_user, form | {"user": user}, partial(_render_person, user=user), then)


@router.post(_PEOPLE + "/{user}/password-link")
def create_password_link(ctx: Caller, user: Name) -> Response:
    return _submit(ctx, sharing.create_password_link, {"user": user}, partial(_render_person, user=user))


@router.get("/wikis/{wiki}/sharing")
def members(ctx: Caller, wiki: Name) -> Response:
    return _render_sharing(ctx, wiki)


@router.post("/wikis/{wiki}/sharing")
def share(ctx: Caller, wiki: Name, form: Form) -> Response:
    then = f"{wiki_path(read_sharing(ctx, wiki)[0].wiki_id)}/sharing"
    return _submit(ctx, sharing.share_wiki, form | {"wiki": wiki}, partial(_render_sharing, wiki=wiki), then)


@router.post("/wikis/{wiki}/sharing/remove")
def unshare(ctx: Caller, wiki: Name, form: Form) -> Response:
    sharing_path = f"{wiki_path(read_sharing(ctx, wiki)[0].wiki_id)}/sharing"
    then = "/" if form.get("user") == ctx.user_id else sharing_path
    return _submit(ctx, sharing.unshare_wiki, form | {"wiki": wiki}, partial(_render_sharing, wiki=wiki), then)


@router.post("/wikis/{wiki}/sharing/invitations")
def invite_to_wiki(ctx: Caller, wiki: Name, form: Form) -> Response:
    return _submit(ctx, sharing.create_invitation, form | {"wiki": wiki}, partial(_render_sharing, wiki=wiki))


def _submit(
    ctx: RequestContext, operation: Callable[..., Any], form: dict[str, str], screen: _RenderScreen, then: str = ""
) -> Response:
    """Run an operation on a form, and redirect to `then`. Without one, show what was created: a secret, this once."""
    try:
        created = submit(ctx, operation, form)
    except (ConflictError, InvalidInputError, NotFoundError, RateLimitedError) as error:
        return screen(ctx, error=error, form=form)
    return redirect(then) if then else screen(ctx, created=created)


def _render(template: str, ctx: RequestContext, state: dict[str, Any], /, **context: Any) -> Response:
    return render_screen(
        template, **{"created": None, "form": {}, "saved": False, **state}, account=users.get_account(ctx), **context
    )


def _render_settings(ctx: RequestContext, **state: Any) -> Response:
    return _render(
        "settings.html",
        ctx,
        state,
        tokens=users.list_tokens(ctx).tokens,
        wikis=wiki_names(ctx),
        mcp_url=ctx.services.url + MCP_PATH,
        shortest=SHORTEST_PASSWORD,
    )


def _render_people(ctx: RequestContext, **state: Any) -> Response:
    all_users, links = users.list_users(ctx).users, sharing.list_invitations(ctx).invitations
    return _render("people.html", ctx, state, users=all_users, invitations=links, wikis=wiki_names(ctx))


def _render_person(ctx: RequestContext, user: str, **state: Any) -> Response:
    user_tokens = users.list_tokens(ctx, user).tokens
    return _render("person.html", ctx, state, user=users.get_user(ctx, user), tokens=user_tokens, wikis=wiki_names(ctx))


def _render_sharing(ctx: RequestContext, wiki: str, **state: Any) -> Response:
    frame, owner = read_sharing(ctx, wiki)
    links = (
        [link for link in sharing.list_invitations(ctx).invitations if link.wiki_id == frame.wiki_id] if owner else []
    )
    member_list = sharing.list_members(ctx, frame.wiki_id).members
    return _render("sharing.html", ctx, state, frame=frame, owner=owner, members=member_list, invitations=links)
