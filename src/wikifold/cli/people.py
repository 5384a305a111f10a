"""Commands for users, sharing and tokens."""

import click

from wikifold.cli.common import argument_default, argument_option, show, table, wiki_option, wikifold
from wikifold.client.rest import call

_ACCESS = {"full": "read and change", "read": "only read", "add": "only add transcripts"}

_role_option = argument_option("share_wiki", "role", help="Their role in the wiki.")


@wikifold.group()
def user() -> None:
    """Add, invite, list and disable users. For administrators."""


@user.command(name="add")
@click.argument("name")
@click.option("--administrator", is_flag=True, help="They may manage users and the service.")
def add_user(name: str, administrator: bool) -> None:
    """Make a user, and print their token this once."""
    created = call("create_user", name=name, administrator=administrator)
    show(created, f"Added {created['name']}. Their token is shown only this once:\n{created['token']}")


@user.command(name="list")
def list_users() -> None:
    """List every user."""
    listing = call("list_users")
    rows = [
        [
            account["user_id"],
            account["name"],
            ", ".join(flag for flag in ("administrator", "disabled") if account[flag]),
        ]
        for account in listing["users"]
    ]
    show(listing, table(rows))


@user.command()
@click.argument("name")
@click.option("--heir", help="A user who becomes an owner of the wikis that they own.")
def disable(name: str, heir: str | None) -> None:
    """Stop a user's password, tokens and apps from working. Their wikis stay."""
    changed = call("update_user", user=name, disabled=True, heir=heir)
    handover = f", and {heir} owns their wikis" if heir else ""
    show(changed, f"{changed['name']} is disabled{handover}.")


@user.command()
@click.argument("name")
def enable(name: str) -> None:
    """Let a disabled user back in, with the tokens that they had."""
    changed = call("update_user", user=name, disabled=False)
    show(changed, f"{changed['name']} is enabled.")


@user.command()
@click.argument("name")
@click.option("--name", "new_name", help="A new name. Past changes keep the old one.")
@click.option("--administrator/--no-administrator", default=None, help="Whether they manage users and the service.")
def edit(name: str, new_name: str | None, administrator: bool | None) -> None:
    """Rename a user, or make them an administrator."""
    if new_name is None and administrator is None:
        raise click.UsageError("Give --name, --administrator or --no-administrator.")
    changed = call("update_user", user=name, name=new_name, administrator=administrator)
    show(changed, f"{changed['name']} is {'an administrator' if changed['administrator'] else 'a user'}.")


@user.command(name="password-link")
@click.argument("name")
def password_link(name: str) -> None:
    """Print a link by which a user chooses a password, within a day."""
    link = call("create_password_link", user=name)
    show(link, link["url"])


@wikifold.command()
@click.argument("note", default="")
@click.option("--wiki", help="A wiki of yours to share by it.")
@_role_option
@click.option("--list", "only_list", is_flag=True, help="List the open links instead.")
@click.option("--withdraw", metavar="ID", help="Withdraw that link instead.")
def invite(note: str, wiki: str | None, role: str, only_list: bool, withdraw: str | None) -> None:
    """Print a link by which one person joins, within a week. NOTE says who it is for."""
    if role != argument_default("share_wiki", "role") and not wiki:
        raise click.UsageError("A role is in a wiki, so give --wiki too.")
    if withdraw:
        show(call("revoke_invitation", invitation_id=withdraw), "Withdrawn.")
    elif only_list:
        listing = call("list_invitations")
        rows = [
            [
                invitation["invitation_id"],
                f"password for {invitation['user']}" if invitation["user"] else invitation["note"],
                f"{invitation['role']} of Wiki:{invitation['wiki_id']}" if invitation["wiki_id"] else "",
                f"expires {invitation['expires_at'][:10]}",
            ]
            for invitation in listing["invitations"]
        ]
        show(listing, table(rows, "No link is open."))
    else:
        link = call("create_invitation", wiki=wiki, role=role, note=note)
        show(link, link["url"])


@wikifold.command()
@click.argument("name", required=False)
@wiki_option
@_role_option
@click.option("--remove", is_flag=True, help="Take them out instead. With your own name, leave.")
def share(name: str | None, wiki: str, role: str, remove: bool) -> None:
    """Share a wiki with the user NAME, or without one list who it is shared with."""
    if remove and name is None:
        raise click.UsageError("Say whom to remove.")
    if name is None:
        result = call("list_members", wiki=wiki)
    elif remove:
        result = call("unshare_wiki", wiki=wiki, user=name)
    else:
        result = call("share_wiki", wiki=wiki, user=name, role=role)
    rows = [[member["name"], member["role"], "disabled" if member["disabled"] else ""] for member in result["members"]]
    lines = [table(rows)]
    if withdrawn := result.get("invitations_withdrawn"):
        lines.append(
            f"Open invitations withdrawn, since {name} might hold one: {withdrawn:,}. Make new ones if needed."
        )
    show(result, *lines)


@wikifold.group()
def token() -> None:
    """Make, list and revoke your tokens."""


@token.command(name="add")
@click.argument("name")
@click.option("--wiki", help="Limit it to this wiki.")
@argument_option("create_token", "access", help="`read` only reads, and `add` only adds transcripts.")
@click.option("--days", type=int, help="Until it expires. By default it never does.")
def add_token(**arguments: str | int | None) -> None:
    """Make a token that acts as you, and print it this once."""
    created = call("create_token", **arguments)
    show(created, created["token"])


@token.command(name="list")
@click.option("--user", "user_name", help="Another user's. For administrators.")
def list_tokens(user_name: str | None) -> None:
    """List your tokens, connected apps and signed-in browsers."""
    listing = call("list_tokens", user=user_name)
    rows = [
        [
            *(entry[field] for field in ("token_id", "kind", "name")),
            _ACCESS[entry["access"]] + (f" in Wiki:{entry['wiki_id']}" if entry["wiki_id"] else ""),
            "in use now" if entry["current"] else f"used {entry['used_at'][:10]}" if entry["used_at"] else "never used",
            f"expires {entry['expires_at'][:10]}" if entry["expires_at"] else "",
        ]
        for entry in listing["tokens"]
    ]
    show(listing, table(rows))


@token.command()
@click.argument("token_id", metavar="ID")
def revoke(token_id: str) -> None:
    """Revoke a token, disconnect an app or sign a browser out, by its id in the list."""
    revoked = call("revoke_token", token_id=token_id)
    show(revoked, f"Revoked {revoked['name']}.")


@wikifold.command()
def whoami() -> None:
    """Say whose token is in use, and how it is limited."""
    account = call("get_account")
    where = f"in Wiki:{account['wiki_id']}" if account["wiki_id"] else "in all of their wikis"
    title = ", an administrator" if account["administrator"] else ""
    show(account, f"{account['name']}{title}. This token may {_ACCESS[account['access']]} {where}.")
