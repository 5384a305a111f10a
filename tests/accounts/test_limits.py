"""Rate and size limits, and requests that are still open when their token is revoked."""

import asyncio

import pytest
from fastapi.responses import StreamingResponse
from sqlalchemy.exc import OperationalError

from tests.accounts.site import Site, holder, rpc
from tests.support.desk import Desk
from wikifold.base import limits
from wikifold.base.settings import DEFAULT_CLAUDE
from wikifold.services import context
from wikifold.store.tables import Spending, Transcript

TALK = {"messages": [{"role": "user", "content": "The ledger is kept in Oslo."}]}


@pytest.fixture
def clock(monkeypatch):
    class Clock:
        seconds = 0.0

        def monotonic(self):
            return self.seconds

    monkeypatch.setattr(context, "time", stopped := Clock())
    return stopped


async def test_each_token_has_its_own_rate_and_is_told_when_to_come_back(open_services, clock):
    desk = await Desk(open_services(requests_per_minute=3)).open()
    async with Site(desk.services) as site:
        one, other = [site.client((await desk.create_token(name=name)).token) for name in "AB"]
        browser = await site.browser(desk)
        for client, path in ((one, "/api/v1/wikis"), (browser, "/")):
            answers = [await client.get(path) for _ in range(4)]
            assert [answer.status_code for answer in answers] == [200, 200, 200, 429]
            assert answers[-1].headers["retry-after"] == "20"
        assert "<h1>Too fast</h1>" in answers[-1].text
        refused = await rpc(one, "ping")
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "20")
        assert "3 requests a minute" in refused.json()["error"]["message"]
        assert (await other.get("/api/v1/wikis")).status_code == 200
        clock.seconds += 20
        assert [(await one.get("/api/v1/wikis")).status_code for _ in range(2)] == [200, 429]


@pytest.mark.parametrize("route", ["transcripts", "uploads"])
async def test_a_large_request_goes_through_and_holds_up_the_next(open_services, clock, route):
    desk = await Desk(open_services(megabytes_per_minute=1)).open()
    async with Site(desk.services) as site:
        client, path = site.client((await desk.create_token(name="A")).token), f"/api/v1/wikis/Notes/{route}"
        large = {"messages": [{"role": "user", "content": "Word. " * 250_000}]}
        assert (await client.post(path, json=large)).status_code == 200
        refused = await client.post(path, json=TALK)
        assert (refused.status_code, refused.headers["retry-after"], len(desk.rows(Transcript))) == (429, "31", 1)
        clock.seconds += 31
        assert (await client.post(path, json=TALK)).status_code == 200


async def test_by_default_an_administrator_is_not_limited(open_services, clock, monkeypatch):
    monkeypatch.setattr(limits, "REQUESTS_PER_MINUTE", 2)
    desk = Desk(open_services())
    async with Site(desk.services) as site:
        made = [await desk.create_token(name="A"), await desk.create_user(name="B")]
        for token, last in zip(made, (200, 429), strict=True):
            assert [(await site.client(token.token).get("/api/v1/wikis")).status_code for _ in range(3)][-1] == last


async def test_a_readers_questions_leave_half_of_the_budget_for_filing(desk, open_services, model):
    await desk.file("The ledger is kept in Oslo.")
    budget = 2 * desk.rows(Spending)[0].cost + 1e-9  # so that the next answer passes the half
    token = (await desk.create_token(name="Reads", access="read")).token
    services = open_services(model=DEFAULT_CLAUDE, daily_budget=budget, concurrency=1)
    model.respond, reader = {"sentences": []}, holder(services, token)
    answers = await asyncio.gather(*(reader.ask(wiki="Notes", question="Where is the ledger?") for _ in range(4)))
    assert sum(answer.cost > 0 for answer in answers) == 1
    assert sum("kept for filing" in answer.note and bool(answer.passages) for answer in answers) == 3
    assert (await Desk(services).ask(wiki="Notes", question="Where is the ledger?")).cost > 0


async def test_a_stranger_may_knock_only_so_often_and_with_little(open_services, clock, monkeypatch):
    monkeypatch.setattr(limits, "ANONYMOUS_REQUESTS_PER_MINUTE", 2)
    async with Site(open_services()) as site:
        answers = [await site.client().post("/register", content=b" " * size) for size in (70_000, 1, 1)]
    assert [answer.status_code for answer in answers] == [413, 400, 429]


@pytest.mark.both_databases
@pytest.mark.parametrize("ending", ["revoked", "disabled"])
async def test_a_waiting_call_and_an_open_stream_end_on_another_node(site, other_node, ending):
    desk, sent = site.desk, []

    @other_node.app.get("/stream")
    async def stream():
        async def events():
            while True:
                yield "data: news\n\n"
                await asyncio.sleep(0.02)

        return StreamingResponse(events(), media_type="text/event-stream")

    async def note(message):
        sent.append(message)

    token = (await desk.create_user(name="Ana")).token
    headers = [(b"host", b"localhost"), (b"authorization", f"Bearer {token}".encode())]
    streaming = {"type": "http", "method": "GET", "path": "/stream", "query_string": b"", "headers": headers}
    incoming = asyncio.Queue()
    incoming.put_nowait({"type": "http.request"})
    await desk.share_wiki(wiki=desk.wiki, user="Ana", role="editor")
    client, waiting = other_node.client(token), TALK | {"wait_seconds": 300}
    open_requests = asyncio.gather(
        client.post("/api/v1/wikis/Notes/transcripts", json=waiting),
        rpc(client, "tools/call", name="add_transcript", arguments=waiting | {"wiki": "Notes", "external_id": "b"}),
        other_node.app(streaming, incoming.get, note),
    )
    while not (sent and desk.rows(Transcript, Transcript.external_id == "b")):
        await asyncio.sleep(0.01)
    if ending == "revoked":
        await desk.revoke_token(token_id=holder(site.services, token).ctx.token_id)
    else:
        await desk.update_user(user="Ana", disabled=True)

    rest, mcp, _ = await asyncio.wait_for(open_requests, 30)
    assert (rest.status_code, mcp.status_code) == (401, 401)
    assert sent[-1]["more_body"]  # cut off, so that it can't pass for whole


async def test_a_database_that_is_away_is_not_taken_for_a_bad_token(site, monkeypatch):
    client = site.client((await site.desk.create_token(name="A")).token)

    def away():
        raise OperationalError("SELECT 1", None, ConnectionError())

    monkeypatch.setattr(site.services.database, "reading", away)
    for answer in (await client.get("/api/v1/wikis"), await rpc(client, "ping"), await client.get("/")):
        assert (answer.status_code, answer.headers["retry-after"]) == (503, "5")


async def test_a_limited_token_is_offered_only_the_tools_that_it_can_use(site):
    offered = {}
    for access in ("read", "add"):
        client = site.client((await site.desk.create_token(name=access, access=access)).token)
        offered[access] = {tool["name"] for tool in (await rpc(client, "tools/list")).json()["result"]["tools"]}
    assert offered["add"] == {"list_wikis", "add_transcript"}
    assert offered["read"] & {"search", "ask", "show_page", "add_transcript", "undo"} == {"search", "ask", "show_page"}
