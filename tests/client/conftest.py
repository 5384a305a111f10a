import json
import os

import pytest
from click.testing import CliRunner

from wikifold.cli.main import wikifold

_FOLDERS = ("XDG_", "APPDATA", "LOCALAPPDATA", "CODEX_HOME", "CLAUDE_", "GEMINI_CLI_HOME")


@pytest.fixture(autouse=True)
def user_home(tmp_path, monkeypatch):
    """Every test here has a home folder of its own, so none can touch a real client's settings."""
    home = tmp_path.resolve() / "user"
    (home / "project").mkdir(parents=True)
    for name in [name for name in os.environ if name.startswith(_FOLDERS)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    monkeypatch.chdir(home / "project")
    return home


@pytest.fixture
def project(user_home):
    return user_home / "project"


@pytest.fixture
def run():
    """Runs a command with --json and returns what it prints. Its refusals are raised."""

    def run_(*arguments, status=0):
        result = CliRunner().invoke(wikifold, [*map(str, arguments), "--json"], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if result.stdout else result.stderr

    return run_
