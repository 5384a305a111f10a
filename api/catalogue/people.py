"""Users, sharing and tokens."""

from wikifold.accounts import operations as accounts
from wikifold.api.operation import Operation

OPERATIONS = [
    Operation(accounts.create_sign_in_link, "POST", "/sign-in-links", tool="never"),
]
