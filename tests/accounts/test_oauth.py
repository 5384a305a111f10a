"""OAuth with the MCP SDK's own client, and then by hand for what a well-behaved client never sends."""

import base64
import hashlib
import itertools
from datetime import timedelta

import httpx2
import pytest
from mcp import Client
from mcp.client.oauth import AuthorizationRequiredError, InMemoryOAuthStore, OAuthApp
from mcp.client.streamable_http import streamable_http_client
from sqlmodel import update

from tests.accounts.site import URL, holder, rpc
from wikifold.accounts import apps
from wikifold.base.clock import now
from wikifold.store.tables import Token
from wikifold.store.tables.accounts import App, AppGrant

BACK = "https://chat.example/callback?tenant=7"
VERIFIER = "v" * 50
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")


class Balancer(httpx2.AsyncBaseTransport):
    """Sends each request to the next node."""

    def __init__(self, *nodes):
        self._nodes = itertools.cycle([httpx2.ASGITransport(node.app) for node in nodes])

    async def handle_async_request(self, request):
        return await next(self._nodes).handle_async_request(request)


def backdate(site, table, column, *conditions):
    with site.services.database.writing() as session:
        session.exec(update(table).where(*conditions).values({column: now() - timedelta(minutes=1)}))


@pytest.mark.both_databases
@pytest.mark.parametrize("method", ["none", "client_secret_basic"])
async def test_the_sdks_client_connects_refreshes_and_revokes_across_two_nodes(site, other_node, method):
    balancer, browser = Balancer(site, other_node), await site.browser(site.desk)
    app = OAuthApp(
        "Chat",
        store=InMemoryOAuthStore(),
        redirect_uri="https://chat.example/oauth/{issuer_hash}/callback",
        registration_params={"token_endpoint_auth_method": method},
        http_client_factory=lambda: httpx2.AsyncClient(transport=balancer),
    )
    auth = app.auth(f"{URL}/mcp", user_id="me")
    with pytest.raises(AuthorizationRequiredError) as required:
        await httpx2.AsyncClient(transport=balancer, auth=auth).post(f"{URL}/mcp")
    started = await auth.start_authorization(required.value.challenge, session_id="tab")
    assert "Access goes to <strong>chat.example</strong>" in (await browser.get(started.url)).text
    allowed = await browser.post(started.url, data={"allow": "", "access": "read", "wiki": site.desk.wiki})
    await app.finish_authorization(allowed.headers["location"], user_id="me", session_id="tab")

    await site.desk.create_wiki(name="Other")
    first = await auth.get_tokens()
    http = httpx2.AsyncClient(transport=balancer, auth=auth)
    async with Client(streamable_http_client(f"{URL}/mcp", http_client=http)) as client:
        assert (await client.call_tool("create_page", {"wiki": "Notes", "title": "T", "content": ""})).is_error
        backdate(site, Token, "expires_at", Token.kind == "app")
        listed = await client.call_tool("list_wikis", {})
    assert [wiki["name"] for wiki in listed.structured_content["wikis"]] == ["Notes"]
    second = await auth.get_tokens()
    assert first.refresh_token != second.refresh_token
    assert [one.name for one in (await site.desk.list_tokens()).tokens if one.kind == "app"] == ["Chat (chat.example)"]

    await auth.delete_tokens(revoke=True)
    assert site.desk.rows(AppGrant) == site.desk.rows(Token, Token.kind.in_(["app", "refresh"])) == []


class Chat:
    """A hosted app, and its user's browser."""

    def __init__(self, site, browser):
        self.site, self.browser, self.http = site, browser, site.client()
        self.http.headers.clear()

    async def register(self, **metadata):
        response = await self.http.post("/register", json={"client_name": "Chat", "redirect_uris": [BACK], **metadata})
        self.credentials = {name: response.json().get(name) for name in ("client_id", "client_secret")}
        return response

    async def authorize(self, answer="allow", **changes):
        query = {
            "response_type": "code",
            "client_id": self.credentials["client_id"],
            "redirect_uri": BACK,
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
            "state": "a b&c",
            "scope": "claudeai offline_access",
            "resource": f"{URL}/mcp",
        } | changes
        given = {name: value for name, value in query.items() if value is not None}
        return await self.browser.post("/authorize", params=given, data={answer: "", "access": "full"})

    async def code(self):
        return httpx2.URL((await self.authorize()).headers["location"]).params["code"]

    async def redeem(self, code, **changes):
        form = {"grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER, "redirect_uri": BACK}
        return (await self.http.post("/token", data=form | self.credentials | changes)).json()

    async def refresh(self, tokens, **changes):
        form = {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"], "scope": "claudeai"}
        return (await self.http.post("/token", data=form | self.credentials | changes)).json()

    async def gets_in(self, token):
        return (await rpc(self.site.client(token), "ping")).status_code == 200


@pytest.fixture
async def chat(site):
    ana = holder(site.services, (await site.desk.create_user(name="Ana")).token)
    chat = Chat(site, await site.browser(ana))
    await chat.register()
    return chat


async def test_an_app_with_all_access_edits_but_never_acts_as_an_owner(site):
    chat = Chat(site, await site.browser(site.desk))
    await chat.register()
    client = site.client((await chat.redeem(await chat.code()))["access_token"])

    async def result_of(tool, **arguments):
        return (await rpc(client, "tools/call", name=tool, arguments={"wiki": "Notes", **arguments})).json()["result"]

    assert not (await result_of("create_page", title="Plan", content="Go.")).get("isError")
    owners_only = {
        "delete_wiki": {"confirm": "Notes"},
        "describe_wiki": {"guide": "Keep nothing."},
        "schedule_dream": {"enabled": False},
        "reindex": {},
    }
    for tool, arguments in owners_only.items():
        assert "A connected app may not" in (await result_of(tool, **arguments))["content"][0]["text"]
    assert owners_only.keys().isdisjoint(
        tool["name"] for tool in (await rpc(client, "tools/list")).json()["result"]["tools"]
    )
    assert list(await site.desk.pages()) == ["Plan"]


async def test_a_refusal_goes_back_with_its_state_and_grants_nothing(chat):
    back = httpx2.URL((await chat.authorize("deny")).headers["location"])
    assert dict(back.params) == {"tenant": "7", "error": "access_denied", "state": "a b&c", "iss": URL}
    assert chat.site.desk.rows(AppGrant) == []


async def test_a_faulty_request_is_shown_to_the_user_and_sent_nowhere(chat):
    for fault in (
        {"client_id": "unknown\x00"},
        {"redirect_uri": "https://chat.example/elsewhere"},
        {"redirect_uri": "https://chat.example:8443/callback?tenant=7"},
        {"code_challenge": None},
        {"code_challenge_method": "plain"},
        {"code_challenge_method": None},
        {"response_type": "token"},
        {"resource": "https://other.example/mcp"},
        {"resource": "http://[/"},
    ):
        assert (await chat.authorize(**fault)).status_code == 422, fault
    del chat.browser.headers["origin"]
    assert (await chat.authorize()).status_code == 403


async def test_only_safe_addresses_are_registered_and_a_local_one_may_change_its_port(chat):
    for uri in (
        "javascript:alert(1)",
        "http://chat.example/",
        "https://chat.example/#x",
        "https://claude.ai@x.example",
    ):
        assert (await chat.register(redirect_uris=[uri])).json()["error"] == "invalid_redirect_uri"
    await chat.register(redirect_uris=["http://127.0.0.1:1234/back", "cursor://anysphere.cursor-mcp/oauth/callback"])
    for uri in ("http://127.0.0.1:5678/back", "cursor://anysphere.cursor-mcp/oauth/callback"):
        assert (await chat.authorize(redirect_uri=uri)).headers["location"].startswith(f"{uri}?code=")


async def test_a_code_needs_its_verifier_and_its_client_and_works_once(chat):
    code, other = await chat.code(), Chat(chat.site, None)
    await other.register()
    assert (await chat.redeem(code, code_verifier="w" * 50))["error"] == "invalid_grant"
    assert (await other.redeem(code))["error"] == "invalid_grant"
    stolen_hash = chat.site.desk.rows(App, App.id == chat.credentials["client_id"])[0].secret_hash
    for secret in ("", stolen_hash):
        assert (await chat.redeem(code, client_secret=secret))["error"] == "invalid_client"
    tokens = await chat.redeem(code)
    assert [await chat.gets_in(one) for one in (tokens["access_token"], tokens["refresh_token"], code)] == [1, 0, 0]

    assert (await chat.redeem(code))["error"] == "invalid_grant"
    assert not await chat.gets_in(tokens["access_token"])
    late = await chat.code()
    backdate(chat.site, AppGrant, "expires_at")
    assert (await chat.redeem(late))["error"] == "invalid_grant"


async def test_a_refresh_token_works_once_and_a_late_copy_disconnects_the_app(chat):
    first = await chat.redeem(await chat.code())
    second = await chat.refresh(first)
    assert (await chat.refresh(first))["error"] == "invalid_grant"
    assert await chat.gets_in(second["access_token"])
    backdate(chat.site, Token, "used_at", Token.kind == "refresh", Token.used_at.is_not(None))
    assert (await chat.refresh(first))["error"] == "invalid_grant"
    assert not await chat.gets_in(second["access_token"])


async def test_an_app_stops_when_its_user_is_disabled_or_disconnects_it(chat):
    desk, tokens = chat.site.desk, await chat.redeem(await chat.code())
    await desk.update_user(user="Ana", disabled=True)
    assert not await chat.gets_in(tokens["access_token"])
    assert (await chat.refresh(tokens))["error"] == "invalid_grant"
    await desk.update_user(user="Ana", disabled=False)
    tokens = await chat.refresh(tokens)
    assert await chat.gets_in(tokens["access_token"])

    await desk.revoke_token(token_id=desk.rows(AppGrant)[0].id)
    refused = await rpc(chat.site.client(tokens["access_token"]), "ping")
    assert refused.headers["www-authenticate"].endswith('/oauth-protected-resource/mcp", error="invalid_token"')
    assert (await chat.refresh(tokens))["error"] == "invalid_grant"


@pytest.mark.both_databases
async def test_registrations_that_nobody_approved_do_not_pile_up(chat, monkeypatch):
    monkeypatch.setattr(apps, "_UNAPPROVED_KEPT", 3)
    await chat.code()
    for number in range(5):
        await chat.register(client_name=f"Junk\u202e {number}")
    assert sorted(app.name for app in chat.site.desk.rows(App)) == ["Chat", "Junk 2", "Junk 3", "Junk 4"]
