"""Creating users, including the first user, who owns the home folder."""

import getpass
import os
import socket

from sqlmodel import Session, col, delete, select, update

from wikifold.accounts.tokens import context_for_token, issue_token, sign_out_browsers
from wikifold.base.errors import ConflictError
from wikifold.base.text import digest, name_key
from wikifold.services.context import RequestContext, Services
from wikifold.store.database import lock_name
from wikifold.store.tables import Token, User


def lock_accounts(session: Session) -> None:
    """Take the lock under which users are created or altered, by one node at a time."""
    lock_name(session, "accounts")


def require_free_name(session: Session, name: str, but: str = "") -> None:
    lock_accounts(session)
    if session.exec(select(User.id).where(User.name_key == name_key(name), User.id != but)).first():
        raise ConflictError(f"There is already a user called {name!r}.")


def add_user(session: Session, name: str, *, administrator: bool = False) -> User:
    require_free_name(session, name)
    user = User(name=name, name_key=name_key(name), administrator=administrator)
    session.add(user)
    session.flush()
    return user


def first_user(session: Session) -> User | None:
    """The earliest user, who is always an administrator and never disabled, as the home's token is theirs."""
    return session.exec(select(User).order_by(col(User.created_at), col(User.id)).limit(1)).first()


def ensure_owner(services: Services) -> RequestContext:
    """The first user, whose token is kept in the home.

    If that file holds none that works, the home's last token is replaced and their browsers are signed out.
    """
    path = services.settings.token_file
    saved_token = path.read_text(encoding="utf-8", errors="replace").strip() if path.exists() else ""
    machine = socket.gethostname()
    home = digest(machine, str(services.settings.home))
    with services.database.writing() as session:
        lock_accounts(session)
        if (ctx := context_for_token(session, services, saved_token, "api")) and ctx.administrator:
            # The home may have been moved, or its token may predate the `home` column.
            session.exec(update(Token).where(col(Token.id) == ctx.token_id, col(Token.home) != home).values(home=home))
            return ctx
        owner = first_user(session) or add_user(session, _login_name(), administrator=True)
        # A database server has other homes too, whose tokens must go on working.
        replaced = col(Token.home).in_([home, ""]) if services.settings.database_url else col(Token.home).is_not(None)
        if session.exec(delete(Token).where(replaced)).rowcount:
            sign_out_browsers(session, owner.id)
        secret = issue_token(session, owner.id, "api", f"Command line on {machine}", home=home)
    path.unlink(missing_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8") as file:
        file.write(secret + "\n")
    return RequestContext(services, owner.id, owner.name, administrator=True)


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "owner"
