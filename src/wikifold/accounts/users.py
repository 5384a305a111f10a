"""Users: creating them, and the passwords by which they sign a browser in."""

import getpass
import os
import secrets
import socket
import unicodedata
from typing import Annotated

from cryptography.exceptions import InvalidKey
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id
from pydantic import BaseModel, StringConstraints
from sqlmodel import Session, col, delete, select, update

from wikifold.accounts.access import require_unlimited
from wikifold.accounts.tokens import context_for_token, issue_token, sign_out_browsers
from wikifold.base.errors import ConflictError, InvalidInputError, UnauthenticatedError
from wikifold.base.text import digest, name_key
from wikifold.services.context import RequestContext, Services
from wikifold.store.database import lock_name
from wikifold.store.tables import Token, User

SHORTEST_PASSWORD = 12

Password = Annotated[str, StringConstraints(max_length=1_000)]
NewPassword = Annotated[Password, StringConstraints(min_length=SHORTEST_PASSWORD)]


# Creating users, including the first user, who owns the home folder.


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


# Passwords, by which someone with no terminal signs a browser in. They open nothing but the web view.


class PasswordSet(BaseModel):
    name: str


def set_password(ctx: RequestContext, password: NewPassword, current: Password = "") -> PasswordSet:
    """Set the password with which you sign in to the web view. Your other browsers are signed out."""
    require_unlimited(ctx)
    with ctx.services.database.reading() as session:
        old_hash = session.get_one(User, ctx.user_id).password_hash
    if old_hash:
        ctx.services.rate_limits.admit_login_attempt(name_key(ctx.user_name))
        if not _matches(current, old_hash):
            raise InvalidInputError("The current password is wrong. An administrator can send a link to reset it.")
    new_hash = hash_password(password)
    with ctx.services.database.writing() as session:
        lock_accounts(session)
        user = session.get_one(User, ctx.user_id)
        if user.password_hash != old_hash:
            raise ConflictError("The password was changed just now, from somewhere else. Try again with that one.")
        user.password_hash = new_hash
        sign_out_browsers(session, ctx.user_id, but=ctx.token_id)
    return PasswordSet(name=ctx.user_name)


def sign_in_with_password(services: Services, name: str, password: str, browser: str) -> str:
    """Check a password and return a browser token.

    A wrong name takes as long, and gives the same error, as a wrong password.
    """
    services.rate_limits.admit_login_attempt(name_key(name))
    enabled = select(User).where(User.name_key == name_key(name), ~col(User.disabled))
    with services.database.reading() as session:
        user = session.exec(enabled).first()
    if user is None or user.password_hash is None:
        hash_password(password)
    elif _matches(password, user.password_hash):
        with services.database.writing() as session:
            # Hashing is slow, so it is done outside the transaction, and the password may have changed meanwhile.
            if session.exec(enabled.where(User.password_hash == user.password_hash).with_for_update()).first():
                return issue_token(session, user.id, "browser", browser)
    raise UnauthenticatedError("That name and password don’t match.")


def hash_password(password: str) -> str:
    hasher = Argon2id(salt=secrets.token_bytes(16), length=32, iterations=2, lanes=1, memory_cost=19 * 1024)
    return hasher.derive_phc_encoded(_normalized_bytes(password))


def _matches(password: str, hashed: str) -> bool:
    try:
        Argon2id.verify_phc_encoded(_normalized_bytes(password), hashed)
    except InvalidKey:
        return False
    return True


def _normalized_bytes(password: str) -> bytes:
    """A password as bytes, normalized because keyboards differ in how they compose an accented letter."""
    return unicodedata.normalize("NFKC", password).encode(errors="replace")
