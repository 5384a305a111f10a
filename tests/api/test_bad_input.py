import json

import pytest
from mcp import MCPError
from mcp.types import INVALID_PARAMS

from tests.support.service import ToolFailedError
from wikifold.base import limits
from wikifold.base.settings import SettingError, Settings

TALK = [{"role": "user", "content": "The gate is green."}]
MCP_HEADERS = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-11-25"}

BAD_TRANSCRIPTS = [
    ({}, "messages: is required"),
    ({"messages": []}, "no messages"),
    ({"messages": [{"role": "user", "content": " \x00"}]}, "no messages with any text"),
    ({"messages": "hello"}, "messages: Input should be a valid list"),
    ({"messages": ["hello"]}, "messages[0]: must be an object"),
    ({"messages": [*TALK, {"role": "user"}]}, "messages[1].content: is required"),
    ({"messages": [{"role": "user", "content": 7}]}, "messages[0].content: Input should be a valid string"),
    ({"messages": [{"role": "user", "content": [7]}]}, "each content block must be text"),
    ({"messages": [{"role": " ", "content": "x"}]}, "messages[0].role: must not be blank"),
    ({"messages": TALK, "occurred_at": "last week"}, "occurred_at: Input should be a valid datetime"),
    ({"messages": TALK, "occurred_at": "0001-01-01T00:00:00+14:00"}, "the year must lie between"),
    ({"messages": TALK, "titel": "x"}, "nknown argument"),
    ({"messages": TALK * (limits.MESSAGES + 1)}, "at most 100000 items"),
]


@pytest.fixture
def wiki(service, request):
    with service.http() as http:
        return http.post("/api/v1/wikis", json={"name": request.node.name}).json()["wiki_id"]


@pytest.mark.parametrize(("arguments", "cause"), BAD_TRANSCRIPTS, ids=[cause for _, cause in BAD_TRANSCRIPTS])
async def test_a_bad_transcript_is_refused_by_name_and_nothing_is_stored(service, wiki, arguments, cause):
    async with service.mcp() as tools:
        with pytest.raises(ToolFailedError) as refusal:
            await tools.add_transcript(wiki=wiki, **arguments)
    assert cause in str(refusal.value)
    with service.http() as http:
        response = http.post(f"/api/v1/wikis/{wiki}/transcripts", json=arguments)
        assert (response.status_code, cause in response.json()["detail"]) == (422, True)
        assert http.get(f"/api/v1/wikis/{wiki}/transcripts").json()["transcripts"] == []


async def test_unknown_things_are_named(service, wiki):
    async with service.mcp() as tools:
        for call, cause in [
            (tools.add_transcript(wiki="Nowhere", messages=TALK), "No wiki is called 'Nowhere'"),
            (tools.get_page(page_id="Page:nope"), "No page has the id 'Page:nope'"),
            (tools.get_transcript(transcript_id="' OR 1=1 --"), "No transcript has the id"),
            (tools.get_wiki(wiky=wiki), "Did you mean 'wiki'"),
            (tools.list_pages(wiki=wiki, type="novel"), "'person', 'project'"),
            (tools.create_page(wiki=wiki, title="x" * 201, content=""), "at most 200 characters"),
        ]:
            with pytest.raises(ToolFailedError, match=cause):
                await call
        with pytest.raises(MCPError, match="no tool 'burn_wiki'") as unknown:
            await tools.burn_wiki()
        assert unknown.value.code == INVALID_PARAMS
    with service.http() as http:
        assert http.get("/api/v1/pages/nope").status_code == 404
        assert http.get(f"/api/v1/wikis/{wiki}/pages?typo=1").json()["detail"] == "typo: unknown argument"
        assert "not valid JSON" in http.post("/api/v1/wikis", content="{oops").json()["detail"]
        assert http.post("/api/v1/wikis", content="[" * 100_000).status_code == 400


def test_a_path_that_leads_nowhere_is_refused_by_its_settings_name():
    with pytest.raises(SettingError, match="WIKIFOLD_HOME must be a path"):
        Settings.from_environment({"WIKIFOLD_HOME": "~no-such-user"})


async def test_a_list_sent_as_a_json_string_is_understood(service, wiki):
    async with service.mcp() as tools:
        assert (await tools.add_transcript(wiki=wiki, messages=json.dumps(TALK)))["arrival"] == "new"


@pytest.mark.parametrize("interface", ["rest", "mcp"])
def test_nul_and_half_characters_are_cleaned_and_the_rest_is_kept(service, wiki, interface):
    arguments = {"title": "a\x00b", "messages": [{"role": "user", "content": "x\x00y \ud83d \ude00 🙂 \\ud83d"}]}
    call = {"name": "add_transcript", "arguments": arguments | {"wiki": wiki}}
    with service.http() as http:
        if interface == "rest":
            added = http.post(f"/api/v1/wikis/{wiki}/transcripts", content=json.dumps(arguments)).json()
        else:
            request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
            added = http.post("/mcp", content=request, headers=MCP_HEADERS).json()["result"]["structuredContent"]
        stored = http.get(f"/api/v1/transcripts/{added['transcript_id']}").json()
    assert (stored["title"], stored["messages"][0]["content"]) == ("ab", "xy \ufffd \ufffd 🙂 \\ud83d")


async def test_twenty_megabytes_are_accepted_and_a_body_past_the_limit_is_refused(service, wiki):
    async with service.mcp() as tools:
        large = [{"role": "tool", "content": "word " * 4_200_000}]
        assert (await tools.add_transcript(wiki=wiki, messages=large))["arrival"] == "new"
        with pytest.raises(Exception, match="the limit is 32 MiB"):
            await tools.add_transcript(wiki=wiki, messages=large * 2)
    with service.http() as http:
        unannounced = (b" " * 2**20 for _ in range(33))
        response = http.post(f"/api/v1/wikis/{wiki}/transcripts", content=unannounced)
    assert (response.status_code, response.json()["code"]) == (413, "too_large")
