"""Configs as people keep them come through unharmed, or are refused with the reason."""

import json
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wikifold.base.errors import WikifoldError
from wikifold.base.settings import Settings
from wikifold.client.connect import entries, jsonc, toml
from wikifold.client.connect.clients import CLIENTS
from wikifold.client.connect.config import Config

COMMENTED = """\
// Mine. Don't "tidy" it, }
{
\t"theme": "dark", /* "mcpServers": {} */
\t"mcpServers": { // all of them
\t\t// The one for work
\t\t"jira": {"url": "https://example.com//mcp", "headers": {"key": "s3cret,]"},}, // until May
\t},
}
"""
JSON_FILES = [
    COMMENTED,
    '{"mcpServers":{"jira":{"env":{"key":"s3cret"}}},"n":1.10,"name":"Zo\\u00eb 😀"}',
    '{\n    "theme": "dark" // no comma here\n}',
    '{\n  "mcpServers": {\n    // none yet\n  }\n}\n',
    '{\n  "mcpServers": {}\n}\n',
    '{ /* a comment\n of two lines */ "theme": "dark"\n}',
    '{\r\n  "mcpServers": {\n    "jira": {}\r\n  }\n}',
]
TOML_FILES = [
    '# Mine\nmodel = "x"  # now\n\n[mcp_servers.jira]\nenv = { key = "s3cret" }\n\n# Trust\n[projects."/a"]\n\n',
    '[mcp_servers.a]\ncommand = "a"\n[tui]\nx = 1\n[mcp_servers.b]\ncommand = "b"\n\n',
    'model = "x"',
    'mcp_servers.jira.command = "j"\n',
    'mcp_servers = { jira = { command = "j" } }\n',
    'prompt = """\n[mcp_servers.wikifold]\n# not a comment\n"""\n',
    "# Only a comment\n",
]
SAVED_AS = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\r\n", "\n").replace("\n", "\r\n").encode("utf-8-sig"),
}


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize(
    ("client", "text"), [("cursor", text) for text in JSON_FILES] + [("codex", text) for text in TOML_FILES]
)
def test_removal_restores_every_byte(run, tmp_path, client, text, saved_as):
    path, before = tmp_path / "config", SAVED_AS[saved_as](text)
    path.write_bytes(before)
    assert "s3cret" not in json.dumps(run("connect", client, "--config", path))

    after = path.read_bytes()
    data = (toml if client == "codex" else jsonc).load(after.decode("utf-8-sig"))
    assert data[CLIENTS[client].servers_key]["wikifold"]["args"][-1] == "mcp"
    remaining = iter(after)
    assert all(byte in remaining for byte in before)
    if saved_as == "windows" and "\n" in text:
        assert after.count(b"\n") == after.count(b"\r\n")

    run("connect", client, "--config", path, "--remove")
    assert path.read_bytes() == before


def test_removal_keeps_the_comments_of_what_came_after():
    ours = '[mcp_servers.wikifold]\ncommand = "w"\n\n[mcp_servers.wikifold.env]\nA = "b"\n\n'
    config = Config(f"x = 1\n\n{ours}# Added later\n[tui]\ny = 2\n", toml)
    config.remove(["mcp_servers", "wikifold"])
    assert config.text == "x = 1\n\n# Added later\n[tui]\ny = 2\n"

    config = Config('{\n  "a": 1, // one, two\n  "wikifold": {}\n  // the end\n}', jsonc)
    config.remove(["wikifold"])
    assert config.text == '{\n  "a": 1 // one, two\n  // the end\n}'


_GAPS = st.lists(st.sampled_from([" ", "\n", "\t", "\r\n", '/* ,}"\n*/', '// ,]"\n']), max_size=3).map("".join)


@given(st.lists(st.sampled_from("abcw"), unique=True), st.booleans(), st.data())
def test_any_layout_of_json_is_edited_and_keeps_its_comments(names, trailing_comma, data):
    members = [f'"{name}"~:~["//", {{"w": ","}}]~' for name in names]
    layout = '~{~"s"~:~{~' + ",~".join(members) + ",~" * (trailing_comma and bool(names)) + "}~}~"
    text = "".join(part + data.draw(_GAPS) for part in layout.split("~"))
    config = Config(text, jsonc)
    config.put(["s", "new"], {"args": ["x"]})
    config.remove(["s", "new"])
    assert (config.text.count("/* "), config.text.count("// ")) == (text.count("/* "), text.count("// "))
    config.remove(["s", "w"])
    assert list(jsonc.load(config.text)["s"]) == [name for name in names if name != "w"]


@pytest.mark.parametrize(
    ("client", "content", "words"),
    [
        ("cursor", b'/* one\ntwo */ {\n  "a": 1\n  "b": 2\n}', "not valid JSON at line 4, column 3"),
        ("cursor", b'{"mcpServers": {}} /* open', "not valid JSON"),
        ("cursor", b"[]", "its top level should be an object"),
        ("cursor", b'{"mcpServers": []}', '"mcpServers" should be an object'),
        ("cursor", b'{"mcpServers": {"a": {}}, "mcpServers": {}}', '"mcpServers" twice'),
        ("cursor", b"[" * 100_000, "recursion|not valid JSON"),
        ("cursor", "{}".encode("utf-16"), "not UTF-8"),
        ("cursor", '{"a": "é"}'.encode("latin-1"), "not UTF-8"),
        ("codex", b"model = gpt\n", "not valid TOML.*line 1"),
        ("codex", b"[[mcp_servers]]\n", '"mcp_servers" should be an object'),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_cannot_be_edited_is_left_alone(run, tmp_path, client, content, words):
    path = tmp_path / "config"
    path.write_bytes(content)
    with pytest.raises(WikifoldError, match=f"config was left as it is.*({words})"):
        run("connect", client, "--config", path)
    assert path.read_bytes() == content


def test_a_link_stays_a_link_and_the_mode_stays(run, user_home):
    real, link = user_home / "dotfiles/claude.json", user_home / ".claude.json"
    real.parent.mkdir()
    real.write_text("")
    real.chmod(0o640)
    link.symlink_to(real)
    run("connect", "claude-code")
    assert link.is_symlink()
    assert "wikifold" in json.loads(real.read_text())["mcpServers"]
    assert (stat.S_IMODE(real.stat().st_mode), list(real.parent.iterdir())) == (0o640, [real])


@pytest.mark.parametrize(
    ("protect", "words"),
    [(lambda path: path.chmod(0o444), "read-only"), (lambda path: path.with_name("2").hardlink_to(path), "hard links")],
)
def test_a_file_that_must_not_be_replaced_is_refused(run, user_home, protect, words):
    path = user_home / ".claude.json"
    path.write_text("{}")
    protect(path)
    with pytest.raises(WikifoldError, match=words):
        run("connect", "claude-code")
    assert path.read_text() == "{}"


def test_what_the_client_saved_during_the_preview_is_kept(tmp_path):
    path = tmp_path / "config"
    edit = entries.add_server(CLIENTS["claude-code"], path, Settings())
    edit.preview()
    path.write_text('{"numStartups": 2}')
    edit.apply()
    assert json.loads(path.read_text()).keys() == {"numStartups", "mcpServers"}
