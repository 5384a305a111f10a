import json
import shutil
import subprocess
import sys
from urllib.parse import quote

import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.types import INVALID_PARAMS, ResourceTemplateReference
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS, LATEST_PROTOCOL_VERSION

from tests.support.environment import clean_environment
from tests.support.service import WIKIFOLD, ToolFailedError, Tools
from wikifold.client.guidance import skills
from wikifold.operations.catalogue import OPERATIONS

TALK = [{"role": "user", "content": "We deploy the billing service to production on Tuesdays."}]


def bridge(home, **options):
    environment = clean_environment(WIKIFOLD_HOME=str(home))
    return Client(
        StdioServerParameters(command=sys.executable, args=["-m", "wikifold", "mcp"], env=environment), **options
    )


async def all_resources(client):
    part = await client.list_resources()
    resources = list(part.resources)
    while part.next_cursor:
        part = await client.list_resources(cursor=part.next_cursor)
        resources += part.resources
    return resources


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_stdio_offers_what_http_does(service, mode):
    async with service.mcp(mode=mode) as over_http, bridge(service.home, mode=mode) as client:
        assert (await client.list_tools()).tools == (await over_http.client.list_tools()).tools
        newest = LATEST_PROTOCOL_VERSION if mode == "auto" else HANDSHAKE_PROTOCOL_VERSIONS[-1]
        assert client.protocol_version == over_http.client.protocol_version == newest
        assert client.instructions == over_http.client.instructions
        assert all(words in client.instructions for words in ("`search`", "`add_transcript`"))

        tools = Tools(client)
        wiki = (await tools.create_wiki(name=f"Over stdio, {mode}"))["wiki_id"]
        added = await tools.add_transcript(wiki=wiki, messages=TALK, wait_seconds=300)
        assert (added["status"], added["receipt"]["added"]) == ("ingested", 1)
        assert "Tuesdays" in (await tools.get_page(page_id=added["receipt"]["pages"][0]["page_id"]))["content"]
        with pytest.raises(ToolFailedError, match="No wiki is called"):
            await tools.get_wiki(wiki="Nowhere")


async def test_stdio_says_when_the_service_is_not_running_and_works_once_it_is(service, tmp_path):
    async with bridge(tmp_path) as client, service.mcp() as over_http:
        assert (await client.list_tools()).tools == (await over_http.client.list_tools()).tools
        assert (await client.list_prompts()).prompts
        with pytest.raises(ToolFailedError, match="Start it with `wikifold serve`"):
            await Tools(client).list_wikis()
        with pytest.raises(MCPError, match="Start it with `wikifold serve`"):
            await client.list_resources()
        for name in ("address", "token"):
            shutil.copy(service.home / name, tmp_path)
        assert "wikis" in await Tools(client).list_wikis()


def test_stdio_fails_in_one_line_if_the_service_never_answers(tmp_path):
    environment = clean_environment(WIKIFOLD_HOME=str(tmp_path))
    done = subprocess.run([*WIKIFOLD, "mcp"], env=environment, input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == f"wikifold: Wikifold is not running from {tmp_path}. Start it with `wikifold serve`.\n"


@pytest.mark.parametrize("transport", ["http", "stdio"])
async def test_prompts_and_resources(service, transport):
    name = f"Read/over {transport}"
    async with service.mcp() if transport == "http" else bridge(service.home) as connection:
        client = connection.client if transport == "http" else connection
        assert [prompt.name for prompt in (await client.list_prompts()).prompts] == list(skills())
        text = (await client.get_prompt("wiki-lint", {"wiki": name})).messages[0].content.text
        assert text.startswith(skills()["wiki-lint"].body)
        assert name in text

        await Tools(client).create_wiki(name=name)
        long_text = "On Tuesdays.\n\n" * 6_000 + "The end."
        page = await Tools(client).create_page(wiki=name, title="Deploying", content=long_text)
        uris = {resource.name: resource.uri for resource in await all_resources(client)}
        assert long_text in (await client.read_resource(uris[f"{name} › Deploying"])).contents[0].text
        for uri in (uris[name], f"wikifold://wiki/{quote(name, safe='')}"):
            assert f"(Page:{page['page_id']})" in (await client.read_resource(uri)).contents[0].text

        template = (await client.list_resource_templates()).resource_templates[0]
        reference = ResourceTemplateReference(uri=template.uri_template)
        completed = await client.complete(reference, {"name": "wiki", "value": name.upper()})
        assert completed.completion.values == [name]

        for refused in (
            client.read_resource("wikifold://page/none"),
            client.read_resource(service.home.joinpath("token").as_uri()),
            client.list_resources(cursor="nonsense"),
            client.get_prompt("none"),
            client.get_prompt("wiki", {"wikki": name}),
        ):
            with pytest.raises(MCPError) as raised:
                await refused
            assert raised.value.code == INVALID_PARAMS


async def test_a_long_list_of_resources_comes_in_parts(service):
    async with service.mcp() as tools:
        await tools.create_wiki(name="Many resources")
        for number in range(105):
            await tools.create_page(wiki="Many resources", title=f"{number:03}", content="")
        assert (await tools.client.list_resources()).next_cursor
        names = [resource.name for resource in await all_resources(tools.client)]
    assert [name for name in names if name.startswith("Many resources ›")] == [
        f"Many resources › {number:03}" for number in range(105)
    ]


@pytest.mark.parametrize("version", HANDSHAKE_PROTOCOL_VERSIONS)
def test_every_earlier_protocol_version_is_spoken_on_both_transports(service, version):
    hello = {"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    asked = {"initialize": hello, "tools/call": {"name": "list_wikis"}, "prompts/get": {"name": "wiki"}}
    asked |= {method: {} for method in ("ping", "tools/list", "resources/list", "resources/templates/list")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with service.http() as http, subprocess.Popen([*WIKIFOLD, "mcp"], env=service.environment, **pipes) as process:
        http.headers["Accept"] = "application/json, text/event-stream"
        for method, parameters in asked.items():
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}
            result = http.post("/mcp", json=request).json()["result"]
            print(json.dumps(request), file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["result"] == result
            if method == "initialize":
                assert result["protocolVersion"] == version
                print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=process.stdin)
                if version >= "2025-06-18":  # the header came with that version
                    http.headers["MCP-Protocol-Version"] = version


async def test_the_tool_list_is_small_and_says_what_only_reads(service):
    async with service.mcp() as usual, service.mcp("/mcp?tools=all") as with_upkeep:
        tools = {tool.name: tool for tool in (await usual.client.list_tools()).tools}
        assert {tool.name for tool in (await with_upkeep.client.list_tools()).tools} > {*tools, "pause_filing"}
    listing = [
        {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema}
        for tool in tools.values()
    ]
    assert len(json.dumps(listing)) / 4 < 4_500
    assert tools["search"].annotations.read_only_hint
    assert tools["update_page"].annotations.destructive_hint
    assert tools["add_transcript"].input_schema["required"] == ["wiki", "messages"]
    for operation in OPERATIONS:
        if hints := operation.name in tools and tools[operation.name].annotations:
            assert hints.read_only_hint is (operation.method == "GET")
            assert hints.destructive_hint or operation.method not in ("PUT", "DELETE")
