"""Operations on the caller's own account."""

from pydantic import BaseModel

from wikifold.accounts.access import require_unlimited
from wikifold.accounts.tokens import issue_token
from wikifold.core import Call


class SignInLink(BaseModel):
    url: str


def create_sign_in_link(call: Call) -> SignInLink:
    """A link that signs one browser in as the caller. It works once."""
    require_unlimited(call)
    with call.core.database.writing() as session:
        code = issue_token(session, call.user_id, "sign_in")
    return SignInLink(url=f"{call.core.url}/sign-in?code={code}")
