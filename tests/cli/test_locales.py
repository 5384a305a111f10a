"""Piped output is UTF-8 whatever the locale, and a pipe that closes early is no error to report."""

import json
import os
import subprocess

import pytest

from tests.support.service import WIKIFOLD

TEXT = "Zoë → 東京 😀"
LOCALES = {
    "cp1252": {"PYTHONIOENCODING": "cp1252"},
    "ascii": {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"},
}


@pytest.fixture(scope="module")
def page(sqlite_service):
    with sqlite_service.http() as http:
        wiki = http.post("/api/v1/wikis", json={"name": "Locales"}).json()["wiki_id"]
        return http.post(f"/api/v1/wikis/{wiki}/pages", json={"title": TEXT, "content": f"Visit {TEXT}."}).json()


def run(service, locale, *arguments, **options):
    environment = service.environment | LOCALES[locale]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([*WIKIFOLD, *arguments], env=environment, timeout=120, **options)


@pytest.mark.parametrize("locale", LOCALES)
def test_text_json_and_mcp_arrive_whole(sqlite_service, page, locale):
    assert TEXT in run(sqlite_service, locale, "page", "show", page["page_id"]).stdout.decode()
    assert json.loads(run(sqlite_service, locale, "page", "show", page["page_id"], "--json").stdout)["title"] == TEXT

    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    search = {"name": "search", "arguments": {"query": "東京", "wiki": "Locales", "mode": "keyword"}}
    environment = sqlite_service.environment | LOCALES[locale]
    with subprocess.Popen([*WIKIFOLD, "mcp"], env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as bridge:
        for number, (method, params) in enumerate({"initialize": hello, "tools/call": search}.items()):
            request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            bridge.stdin.write(json.dumps(request, ensure_ascii=False).encode() + b"\n")
            bridge.stdin.flush()
            reply = json.loads(bridge.stdout.readline())
    assert reply["result"]["structuredContent"]["results"][0]["title"] == TEXT


def test_an_ascii_locale_takes_any_argument_and_file_name(sqlite_service, page, tmp_path):
    assert run(sqlite_service, "ascii", "export", tmp_path / "東京", "--wiki", "Locales").returncode == 0
    (exported,) = (tmp_path / "東京").rglob("*東京*.md")
    assert TEXT in exported.read_text(encoding="utf-8")


@pytest.mark.parametrize("command", ["--help", "page list --wiki Locales", "add - --wiki Locales --dry-run --json"])
def test_a_closed_pipe_is_quiet(sqlite_service, page, command):
    reading, writing = os.pipe()
    os.close(reading)
    done = run(sqlite_service, "cp1252", *command.split(), stdout=writing, input=b"Ana: Hello there.")
    os.close(writing)
    assert done.stderr == b""
