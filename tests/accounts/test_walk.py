"""Tries every route, tool, resource and prompt as each kind of caller who should get less than everything.

Nothing needs listing here to be tried. A door that names a wiki or an id must refuse outsiders as it refuses an
unknown id, and one that names none must be for administrators. The sets below are the exceptions.
"""

import re

import pytest
from fastapi import Request
from sqlalchemy import event
from sqlmodel import SQLModel

from tests.accounts import doors
from tests.accounts.site import holder
from wikifold.accounts import apps
from wikifold.api.mcp_server import McpEndpoint
from wikifold.store.tables import Change, Page
from wikifold.store.tables.dream import Finding

# These need no token. Each shows nothing, or takes a secret of its own.
OPEN = {
    *("GET /healthz", "GET /api/v1/openapi.json", "GET /static/{name}"),
    *("GET /sign-in", "POST /sign-in", "POST /sign-out", "GET /join", "POST /join"),
    *("POST /register", "POST /token", "POST /revoke", "GET /.well-known/oauth-authorization-server"),
    *("GET /.well-known/oauth-protected-resource", "GET /.well-known/oauth-protected-resource/mcp"),
}
# Naming no wiki, these show any caller what that caller may read.
SPANNING = {
    *(
        "list_wikis",
        "redact_secrets",
        "search",
        "get_status",
        "get_history",
        "get_account",
        "list_mirrors",
        "resources/list",
        "completion/complete",
    ),
    *("GET /", "GET /search", "GET /mcp", "POST /mcp", "DELETE /mcp"),
}
# These concern the caller's own account, so they are for anyone whose token is not limited.
OWN_ACCOUNT = {
    *("create_sign_in_link", "create_token", "list_tokens", "set_password", "list_invitations"),
    *("GET /settings", "POST /settings/tokens", "POST /settings/password"),
    *("GET /authorize", "POST /authorize", "POST /join/accept"),
}
MAKING_WIKIS = {"create_wiki", "POST /wikis", "POST /uploads"}
# Not GET, and yet open to readers.
READING = {"ask", "get_folder_news", "create_token", "POST /wikis/{wiki}/ask", "POST /wikis/{wiki}/preview"}
# All that a token which only adds transcripts can do in a wiki.
ADDING = {"add_transcript", "add_transcripts", "upload", "get_receipt", "find_wiki"}
# The web view stores what is added before it refuses to show the inbox.
ADDING_UNSEEN = {"POST /wikis/{wiki}/inbox", "POST /wikis/{wiki}/uploads"}
MCP_METHODS = {
    *("ping", "server/discover", "tools/list", "tools/call", "prompts/list", "prompts/get", "completion/complete"),
    *("resources/list", "resources/templates/list", "resources/read"),
}

WORDS, WIKI_NAME = "zanzibar", "quokka"  # said in the private wiki, and its name
UNKNOWN = "abcdefgh22"


class Walk:
    """A private wiki, with one of everything in it, and the faults found by trying doors on it."""

    def __init__(self, site):
        self.site, self.desk, self.services = site, site.desk, site.services
        self.faults, self._written = [], True
        event.listen(self.services.database.engine, "before_cursor_execute", self._note_writing)

    async def furnish(self, monkeypatch):
        desk = self.desk
        await desk.describe_wiki(wiki=desk.wiki, name=WIKI_NAME)
        transcript = await desk.file(f"The {WORDS} ledger is kept in the {WORDS} vault by Ana.", title=WORDS)
        page = await desk.create_page(wiki=desk.wiki, title=WORDS, content=f"The {WORDS} key is kept. [[Nowhere]]")
        await desk.share_wiki(wiki=desk.wiki, user=(await desk.create_user(name="Editor")).name, role="editor")
        await desk.register_entity(wiki=desk.wiki, name="Ledger", aliases=[f"{WORDS} book"], page_id=page.page_id)
        run = await desk.dream_now(apply=False)
        self.ids = {
            "run_id": run.run_id,
            "finding_id": desk.rows(Finding)[0].id,
            "wiki": desk.wiki,
            "page_id": page.page_id,
            "transcript_id": transcript.transcript_id,
            "change_id": desk.rows(Change)[-1].id,
            "import_id": desk.rows(Change)[-1].id,
            "token_id": (await desk.create_token(name=WORDS)).token_id,
            "invitation_id": (await desk.create_invitation(wiki=desk.wiki, note=WORDS)).invitation_id,
        }
        self.owner = self.site.client(self.services.settings.token_file.read_text().strip())
        self.doors = [*doors.routes(self.site.app), *await doors.mcp_doors(self.owner, monkeypatch)]
        self._rows = self._private_rows()
        return self

    async def user(self, name, role=None, **options):
        made = await self.desk.create_user(name=name, **options)
        if role:
            await self.desk.share_wiki(wiki=self.desk.wiki, user=name, role=role)
        return made

    async def app_token(self, **limits):
        apps.register_app(self.services, "app", "App", ["https://app.example/back"], None)
        asked = apps.AuthorizationRequest(apps.find_app(self.services, "app"), "https://app.example/back", True, "", "")
        code = apps.consent(self.desk.ctx, asked, limits.get("wiki"), limits.get("access", "full"))
        return apps.redeem_code(self.services, apps.grant_of_code(self.services, code).id).access_token

    def fault(self, door, what):
        self.faults.append(f"{door.kind} {door.name}: {what}")

    def ids_for(self, door):
        if missing := door.subjects - self.ids.keys():
            self.fault(door, f"the private wiki has no {', '.join(missing)}: make one in Walk.furnish")
        return {name: self.ids.get(name, UNKNOWN) for name in door.subjects}

    async def attempt(self, door, client, ids, *, hidden=(), may_write=False):
        self._written = False
        reply = await door.knock(client, door.arguments(ids))
        if reply.status >= 500:
            self.fault(door, f"failed with {reply.status}")
        for word in hidden:
            if word in reply.text.lower():
                self.fault(door, f"showed {word!r}")
        if self._written and (rows := self._private_rows()) != self._rows:
            if not may_write:
                self.fault(door, f"changed {sorted({table for table, _ in rows ^ self._rows})}")
            self._rows = rows
        return reply

    def expect(self, door, reply, *statuses):
        if reply.status not in statuses:
            said = re.sub(r"(?s).*role=.alert.>|</p>.*", "", reply.text)[:150] if reply.status >= 400 else ""
            self.fault(door, f"answered {reply.status}, not {' or '.join(map(str, statuses))}. {said}")

    async def as_nobody(self, client, among=None):
        for door in self._begin(among):
            reply = await self.attempt(door, client, self.ids_for(door), hidden=(WORDS, WIKI_NAME))
            if door.name not in OPEN:
                self.expect(door, reply, 401)

    async def as_outsider(self, client, own_wiki, among=None):
        """Each private id is also tried alone, and beside a wiki of the caller's own."""
        for door in self._begin(among):
            if not (ids := self.ids_for(door)):
                continue
            needed = {name: own_wiki if name == "wiki" else ids[name] for name in ids if name in door.required}
            tries = [ids, *(needed | {name: ids[name]} for name in ids)]
            for given in {frozenset(one.items()): one for one in tries}.values():
                private = [value for value in given.values() if value != own_wiki]
                real = await self.attempt(door, client, given, hidden=(WORDS, WIKI_NAME))
                unknown = await self.attempt(
                    door, client, {k: UNKNOWN if v in private else v for k, v in given.items()}
                )
                if (real.status, re.sub("|".join(private), UNKNOWN, real.text)) != (unknown.status, unknown.text):
                    self.fault(door, f"tells another's id from an unknown one ({real.status}, {unknown.status})")
                if given == ids and door.kind != "prompt":  # a prompt only repeats the name that it is given
                    self.expect(door, real, 403, 404)

    async def as_reader(self, client):
        for door in self._begin():
            if ids := self.ids_for(door):
                reply = await self.attempt(door, client, ids, may_write=door.name == "create_token")
                if not (door.reads or door.name in READING):
                    self.expect(door, reply, 403, *([404] if ids.keys() & {"token_id", "invitation_id"} else []))

    async def as_adder(self, client):
        for door in self._begin():
            if ids := self.ids_for(door):
                adds = door.name in ADDING | ADDING_UNSEEN
                reply = await self.attempt(door, client, ids, hidden=[WORDS], may_write=adds)
                self.expect(door, reply, 200 if door.name in ADDING or door.kind == "prompt" else 403)

    async def naming_nothing(self, client, allowed, hidden, among=None):
        for door in self._begin(among):
            if not door.subjects & door.required:
                reply = await self.attempt(door, client, {}, hidden=hidden)
                if door.name not in OPEN | SPANNING | allowed:
                    self.expect(door, reply, 403)

    def _begin(self, among=None):
        self._rows = self._private_rows()
        return filter(among, self.doors)

    def _note_writing(self, _connection, _cursor, statement, *_):
        self._written |= not statement.lstrip().upper().startswith("SELECT")

    def _private_rows(self):
        """Every row that names something private, less what reading leaves behind."""
        private = re.compile("|".join(self.ids.values()))
        with self.services.database.engine.connect() as connection:
            rows = {
                (table.name, repr({name: value for name, value in row.items() if name != "used_at"}))
                for table in SQLModel.metadata.tables.values()
                if table.name not in ("vector", "spending")
                for row in connection.execute(table.select()).mappings()
            }
        return {row for row in rows if private.search(row[1])}


@pytest.fixture
async def walk(site, monkeypatch):
    return await Walk(site).furnish(monkeypatch)


def is_mcp(door):
    return door.kind not in ("rest", "web")


def report(walk):
    return "\n".join(dict.fromkeys(walk.faults))


async def test_the_owner_gets_through_every_door_that_reads(walk):
    """So the ids and arguments are good, and a refusal of anyone else means something."""
    shown = set()
    for door in walk.doors:
        if door.reads and door.subjects:
            ids = walk.ids_for(door)
            needed = ids.keys() & door.required or ids.keys() & {"wiki"} or ids.keys()
            reply = await walk.attempt(door, walk.owner, {name: ids[name] for name in needed})
            shown |= {door.kind} if WORDS in reply.text else set()
            if door.name != "GET /wikis/{wiki}/pages/{title}":
                walk.expect(door, reply, 200, 303)
    assert not walk.faults, report(walk)
    assert shown == {"rest", "web", "tool", "resource"}


async def test_no_token_a_revoked_one_and_a_disabled_users_open_nothing(walk):
    desk, site = walk.desk, walk.site
    revoked = await desk.create_token(name="Old")
    await desk.revoke_token(token_id=revoked.token_id)
    disabled = await walk.user("Gone", "owner", administrator=True)
    browser = await site.browser(holder(walk.services, disabled.token))
    await desk.update_user(user="Gone", disabled=True)

    for client in (site.client(), site.client(revoked.token), site.client(disabled.token)):
        await walk.as_nobody(client)
    await walk.as_nobody(browser, among=lambda door: door.kind == "web" and door.name not in OPEN)
    assert not walk.faults, report(walk)


async def test_a_stranger_can_not_tell_the_wiki_from_one_that_does_not_exist(walk):
    token = (await walk.user("Stranger")).token
    own = (await holder(walk.services, token).create_wiki(name="Own")).wiki_id
    await walk.as_outsider(walk.site.client(token), own)
    await walk.naming_nothing(walk.site.client(token), OWN_ACCOUNT | MAKING_WIKIS, (WORDS, WIKI_NAME))
    assert not walk.faults, report(walk)


async def test_an_administrator_is_a_stranger_to_a_wiki_that_is_not_shared_with_them(walk):
    token = (await walk.user("Admin", administrator=True)).token
    own = (await holder(walk.services, token).create_wiki(name="Own")).wiki_id
    await walk.as_outsider(walk.site.client(token), own, among=lambda door: "token_id" not in door.subjects)
    assert not walk.faults, report(walk)


async def test_a_reader_changes_nothing(walk):
    await walk.as_reader(walk.site.client((await walk.user("Reader", "reader")).token))
    assert not walk.faults, report(walk)


async def test_an_administrators_token_for_reading_changes_nothing(walk):
    client = walk.site.client((await walk.desk.create_token(name="Reads", access="read")).token)
    await walk.as_reader(client)
    await walk.naming_nothing(client, set(), ())
    assert not walk.faults, report(walk)


async def test_an_administrators_token_for_one_wiki_is_a_stranger_to_the_rest(walk):
    own = (await walk.desk.create_wiki(name="Own")).wiki_id
    client = walk.site.client((await walk.desk.create_token(name="One", wiki=own)).token)
    await walk.as_outsider(client, own)
    await walk.naming_nothing(client, set(), (WORDS, WIKI_NAME))
    assert not walk.faults, report(walk)


async def test_an_administrators_token_for_adding_reads_nothing(walk):
    client = walk.site.client((await walk.desk.create_token(name="Adds", access="add")).token)
    await walk.as_adder(client)
    await walk.naming_nothing(client, set(), [WORDS])
    assert not walk.faults, report(walk)


async def test_an_administrators_app_reaches_only_mcp_and_administers_nothing(walk):
    client = walk.site.client(await walk.app_token())
    await walk.as_nobody(client, among=lambda door: not is_mcp(door) and not door.name.endswith(" /mcp"))
    await walk.naming_nothing(client, MAKING_WIKIS, (), among=is_mcp)
    assert not walk.faults, report(walk)


async def test_the_walk_finds_a_new_route_that_lacks_its_check(site, monkeypatch):
    @site.app.get("/api/v1/pages/{page_id}/raw", include_in_schema=False)
    def unchecked(page_id: str):
        return [page.content for page in site.desk.rows(Page, Page.id == page_id)]

    @site.app.post("/restart")
    def for_anyone(request: Request):
        return {}

    walk = await Walk(site).furnish(monkeypatch)
    walk.doors = [door for door in walk.doors if door.name.endswith(("/raw", "/restart"))]
    stranger = site.client((await walk.user("Stranger")).token)
    await walk.as_nobody(site.client())
    await walk.as_outsider(stranger, None)
    await walk.naming_nothing(stranger, set(), ())
    assert report(walk).splitlines() == [
        "web POST /restart: answered 200, not 401. ",
        "rest GET /api/v1/pages/{page_id}/raw: showed 'zanzibar'",
        "rest GET /api/v1/pages/{page_id}/raw: tells another's id from an unknown one (200, 200)",
        "rest GET /api/v1/pages/{page_id}/raw: answered 200, not 403 or 404. ",
        "web POST /restart: answered 200, not 403. ",
    ]


def test_mcp_answers_no_method_that_the_walk_does_not_know():
    assert McpEndpoint().server._request_handlers.keys() == MCP_METHODS
