import json
import shlex
import stat
import sys
import tomllib

import pytest
from mcp import Client, StdioServerParameters

from tests.support.service import Tools
from wikifold.base.errors import ConflictError, InvalidInputError
from wikifold.base.settings import Settings
from wikifold.client import address
from wikifold.client.connect.clients import CLIENTS

PROGRAM, *ARGUMENTS = [*address.command(), "mcp"]
PLAIN = {"command": PROGRAM, "args": ARGUMENTS}
TYPED = {"type": "stdio", **PLAIN}


def read(path):
    return (tomllib if path.suffix == ".toml" else json).loads(path.read_text())


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize(
    ("client", "platform", "file", "expected"),
    [
        ("claude-code", "linux", ".claude.json", {"mcpServers": {"wikifold": TYPED}}),
        ("cursor", "linux", ".cursor/mcp.json", {"mcpServers": {"wikifold": TYPED}}),
        ("vscode", "linux", ".config/Code/User/mcp.json", {"servers": {"wikifold": TYPED}}),
        ("codex", "linux", ".codex/config.toml", {"mcp_servers": {"wikifold": PLAIN}}),
        ("gemini-cli", "linux", ".gemini/settings.json", {"mcpServers": {"wikifold": PLAIN}}),
        (
            "claude-desktop",
            "darwin",
            "Library/Application Support/Claude/claude_desktop_config.json",
            {"mcpServers": {"wikifold": PLAIN}},
        ),
    ],
)
def test_each_client_gets_its_own_shape(run, user_home, monkeypatch, client, platform, file, expected):
    monkeypatch.setattr(sys, "platform", platform)
    preview = run("connect", client, "--dry-run")
    assert PROGRAM in preview["files"][0]["diff"]
    assert [path.name for path in user_home.iterdir()] == ["project"]

    assert run("connect", client)["applied"]
    assert read(user_home / file) == expected
    assert stat.S_IMODE((user_home / file).stat().st_mode) == 0o600
    assert not run("connect", client)["applied"]

    assert run("connect", client, "--remove")["applied"]
    assert "wikifold" not in (user_home / file).read_text()
    assert not run("connect", client, "--remove")["applied"]


@pytest.mark.parametrize(
    ("client", "variable", "file"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", ".claude.json"),
        ("codex", "CODEX_HOME", "config.toml"),
        ("gemini-cli", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("vscode", "XDG_CONFIG_HOME", "Code/User/mcp.json"),
    ],
)
def test_a_moved_config_is_followed(tmp_path, monkeypatch, client, variable, file):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setenv(variable, str(tmp_path))
    assert CLIENTS[client].config() == tmp_path / file


def test_claude_desktop_on_windows_may_be_a_package(user_home, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    name = "Roaming/Claude/claude_desktop_config.json"
    assert CLIENTS["claude-desktop"].config() == user_home / "AppData" / name
    packaged = write(user_home / "AppData/Local/Packages/Claude_abc/LocalCache" / name, "{}")
    assert CLIENTS["claude-desktop"].config() == packaged


@pytest.mark.parametrize("by_url", [False, True])
async def test_the_entry_reaches_the_service_and_holds_no_token(service, run, user_home, monkeypatch, by_url):
    told = {"WIKIFOLD_URL": service.url, "WIKIFOLD_TOKEN": service.token} if by_url else {"WIKIFOLD_HOME": service.home}
    for name, value in told.items():
        monkeypatch.setenv(name, str(value))
    printed = run("connect", "cursor")
    config = user_home / ".cursor/mcp.json"
    assert service.token not in config.read_text() + json.dumps(printed)

    if by_url:
        kept = [Settings.from_environment().home, *Settings.from_environment().home.rglob("*")]
        assert [stat.S_IMODE(path.stat().st_mode) for path in kept] == [0o700, 0o700, 0o600]

    entry = read(config)["mcpServers"]["wikifold"]
    async with Client(StdioServerParameters(command=entry["command"], args=entry["args"], env=entry["env"])) as client:
        assert "wikis" in await Tools(client).list_wikis()


@pytest.mark.parametrize("client", ["gemini-cli", "codex"])
def test_connecting_again_keeps_what_the_user_added(run, monkeypatch, tmp_path, client):
    theirs = {
        "gemini-cli": '{"mcpServers": {"wikifold": {"command": "uvx", "args": ["wikifold", "mcp", "--all-tools"], '
        '"timeout": 9, "env": {"WIKIFOLD_URL": "https://old.example", "TZ": "UTC"}}}}',
        "codex": '[mcp_servers.wikifold]\ncommand = "uvx"\nargs = ["wikifold", "mcp", "--all-tools"]\ntimeout = 9\n'
        '[mcp_servers.wikifold.env]\nWIKIFOLD_URL = "https://old.example"\nTZ = "UTC"\n',
    }
    config = write(CLIENTS[client].config(), theirs[client])
    home = tmp_path.resolve() / 'my "wiki" \\ ü'
    monkeypatch.setenv("WIKIFOLD_HOME", str(home))
    run("connect", client)
    assert read(config)[CLIENTS[client].servers_key]["wikifold"] == {
        "command": PROGRAM,
        "args": [*ARGUMENTS, "--all-tools"],
        "timeout": 9,
        "env": {"WIKIFOLD_HOME": str(home), "TZ": "UTC"},
    }


def test_an_entry_made_by_hand_is_not_overwritten(run):
    text = '{"mcpServers": {"wikifold": {"url": "https://wiki.example/mcp"}}}'
    config = write(CLIENTS["cursor"].config(), text)
    with pytest.raises(ConflictError, match="take it out with --remove"):
        run("connect", "cursor")
    assert config.read_text() == text


def test_a_path_that_the_client_would_expand_is_refused(run, monkeypatch, tmp_path):
    monkeypatch.setenv("WIKIFOLD_HOME", str(tmp_path / "$USER"))
    with pytest.raises(InvalidInputError, match="for a variable"):
        run("connect", "gemini-cli")


def test_hooks_join_the_projects_own_and_leave_without_them(run, project):
    lint = {"matcher": "startup", "hooks": [{"type": "command", "command": "make lint"}]}
    before = json.dumps({"permissions": {"allow": ["Bash(ls)"]}, "hooks": {"SessionStart": [lint]}}, indent=2)
    settings = write(project / ".claude/settings.local.json", before)

    run("connect", "claude-code")
    assert settings.read_text() == before
    run("connect", "claude-code", "--hooks")
    assert "--wiki=project" in settings.read_text()
    run("connect", "claude-code", "--hooks", "--wiki", "Sam's notes")
    hooks = read(settings)["hooks"]
    assert (hooks["SessionStart"][1:], len(hooks["SessionEnd"])) == ([lint], 1)
    words = shlex.split(hooks["SessionEnd"][0]["hooks"][0]["command"])
    assert words == [*address.command(), "hook", "session-end", "--wiki=Sam's notes"]
    assert not run("connect", "claude-code", "--hooks", "--wiki", "Sam's notes")["applied"]

    run("connect", "claude-code", "--hooks", "--remove")
    assert settings.read_text() == before
    assert "wikifold" in read(CLIENTS["claude-code"].config())["mcpServers"]


def test_a_hook_that_shares_a_group_leaves_alone(run, project):
    theirs = {"type": "command", "command": "notify-send bye"}
    ours = {"type": "command", "command": "C:\\bin\\wikifold.exe", "args": ["hook", "session-end", "--wiki=W"]}
    text = json.dumps({"hooks": {"SessionEnd": [{"hooks": [theirs, ours]}]}})
    settings = write(project / ".claude/settings.local.json", text)
    run("connect", "claude-code", "--remove")
    assert read(settings) == {"hooks": {"SessionEnd": [{"hooks": [theirs]}]}}


def test_one_bad_file_stops_every_change(run, project):
    write(project / ".claude/settings.local.json", '{"hooks": {"SessionEnd": "bye"}}')
    with pytest.raises(InvalidInputError, match=r'"hooks\.SessionEnd" should be a list'):
        run("connect", "claude-code", "--hooks")
    assert not CLIENTS["claude-code"].config().exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["cursor", "--hooks"], "Only claude-code"), (["claude-code", "--wiki", "W"], "go with --hooks")],
)
def test_options_that_would_do_nothing_are_refused(run, arguments, words):
    assert words in run("connect", *arguments, status=2)
