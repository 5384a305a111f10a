"""Users, sharing and tokens. None is a tool: text that an agent reads must not be able to hand out access."""

from wikifold.accounts import invitations, passwords, sharing, users
from wikifold.accounts import operations as tokens
from wikifold.api.operation import Operation

OPERATIONS = [
    Operation(users.get_account, "GET", "/account", tool="never"),
    Operation(passwords.set_password, "PUT", "/account/password", tool="never"),
    Operation(tokens.create_sign_in_link, "POST", "/sign-in-links", tool="never"),
    Operation(tokens.list_tokens, "GET", "/tokens", tool="never"),
    Operation(tokens.create_token, "POST", "/tokens", tool="never"),
    Operation(tokens.revoke_token, "DELETE", "/tokens/{token_id}", tool="never", destructive=True),
    Operation(users.list_users, "GET", "/users", tool="never"),
    Operation(users.create_user, "POST", "/users", tool="never"),
    Operation(users.get_user, "GET", "/users/{user}", tool="never"),
    Operation(users.update_user, "PATCH", "/users/{user}", tool="never"),
    Operation(invitations.create_password_link, "POST", "/users/{user}/password-links", tool="never"),
    Operation(invitations.list_invitations, "GET", "/invitations", tool="never"),
    Operation(invitations.create_invitation, "POST", "/invitations", tool="never"),
    Operation(invitations.revoke_invitation, "DELETE", "/invitations/{invitation_id}", tool="never", destructive=True),
    Operation(sharing.list_members, "GET", "/wikis/{wiki}/members", tool="never"),
    Operation(sharing.share_wiki, "PUT", "/wikis/{wiki}/members/{user}", tool="never"),
    Operation(sharing.unshare_wiki, "DELETE", "/wikis/{wiki}/members/{user}", tool="never", destructive=True),
]
