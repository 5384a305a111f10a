import json

import pytest
from click.testing import CliRunner

from tests.support.service import Service
from wikifold.cli.main import wikifold
from wikifold.errors import ForbiddenError, UnauthenticatedError


def runner(service, token=""):
    def run(*arguments):
        environment = {"WIKIFOLD_HOME": str(service.home), "WIKIFOLD_TOKEN": token}
        return CliRunner().invoke(wikifold, list(map(str, arguments)), env=environment, catch_exceptions=False).stdout

    return run


def test_a_team_is_set_up_from_the_command_line(service, tmp_path):
    owner, name = runner(service), "Zoë O’Neil? #2"
    zoe = runner(service, json.loads(service.cli("user", "add", name, "--json").stdout)["token"])
    talk = tmp_path / "talk.txt"
    talk.write_text("Ana: The team's ledger is kept in Oslo.\nBo: Right.\n")
    owner("add", talk, "--wiki", "Team/ledger")
    assert f"{name}  editor" in owner("share", name, "--wiki", "team/ledger", "--role", "editor")
    assert "Oslo" in zoe("search", "ledger")
    with pytest.raises(ForbiddenError):
        zoe("user", "list")

    hook = runner(service, zoe("token", "add", "Hook", "--wiki", "Team/ledger", "--access", "add").strip())
    talk.write_text("Ana: The keys are kept by Bo in Bergen.\nBo: Yes.\n")
    assert "All filed" in hook("add", talk, "--wiki", "Team/ledger", "--wait")
    assert "only add transcripts" in hook("whoami")
    assert zoe("token", "revoke", zoe("token", "list").splitlines()[-1].split()[0]) == "Revoked Hook.\n"
    with pytest.raises(UnauthenticatedError):
        hook("whoami")

    assert "/join?code=" in owner("invite", "For Bo", "--wiki", "Team/ledger")
    assert "/join?code=" in owner("user", "password-link", name)
    assert [one["note"] for one in json.loads(owner("invite", "--list", "--json"))["invitations"]] == ["For Bo", ""]
    owner("user", "disable", name)
    assert f"{name}  disabled" in owner("user", "list")
    with pytest.raises(UnauthenticatedError):
        zoe("whoami")


def test_the_command_line_waits_out_a_limit(tmp_path):
    talk = tmp_path / "talk.json"
    talk.write_text(json.dumps([{"role": "user", "content": "Word. " * 172_000}]))
    with Service(tmp_path / "home", WIKIFOLD_MEGABYTES_PER_MINUTE="1") as service, service.http() as http:
        http.post("/api/v1/wikis", json={"name": "Notes"})
        http.post("/api/v1/wikis/Notes/pause")
        runner(service)("add", talk, "--wiki", "Notes")
        assert json.loads(runner(service)("status", "--json"))["wikis"][0]["pending"] == 1
        assert 'status="429"' in http.get("/metrics").text
