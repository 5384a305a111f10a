"""Passwords, by which someone with no terminal signs a browser in. They open nothing but the web view."""

import secrets
import unicodedata
from typing import Annotated

from cryptography.exceptions import InvalidKey
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id
from pydantic import BaseModel, StringConstraints
from sqlmodel import col, select

from wikifold.accounts.access import require_unlimited
from wikifold.accounts.tokens import issue_token, sign_out_browsers
from wikifold.accounts.users import lock_accounts
from wikifold.base.errors import ConflictError, InvalidInputError, UnauthenticatedError
from wikifold.base.text import name_key
from wikifold.services.context import RequestContext, Services
from wikifold.store.tables import User

SHORTEST_PASSWORD = 12

Password = Annotated[str, StringConstraints(max_length=1_000)]
NewPassword = Annotated[Password, StringConstraints(min_length=SHORTEST_PASSWORD)]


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
