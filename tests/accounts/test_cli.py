import io
import json
from functools import partial

import httpx2
import pytest
from click.testing import CliRunner

from wikifold.base.errors import ForbiddenError, RateLimitedError, UnauthenticatedError
from wikifold.base.settings import Settings
from wikifold.cli.main import wikifold
from wikifold.client import rest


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


def test_the_command_line_waits_out_a_limit_and_sends_the_whole_body_again(monkeypatch):
    waits, bodies, slept = [7, 2, None, 9_999], [], []

    def answer(request):
        bodies.append(request.read())
        if wait := waits.pop(0):
            return httpx2.Response(429, headers={"Retry-After": str(wait)}, json={"code": "rate_limited"})
        return httpx2.Response(200, json={})

    monkeypatch.setattr(rest.time, "sleep", slept.append)
    monkeypatch.setattr(httpx2, "Client", partial(httpx2.Client, transport=httpx2.MockTransport(answer)))
    service = rest.ServiceClient(Settings(url="http://127.0.0.1:1", token="any"))
    assert service.upload("import_folder", io.BytesIO(b"zip"), wiki="a") == {}
    assert (bodies, slept) == ([b"zip"] * 3, [7, 2])
    with pytest.raises(RateLimitedError):  # longer than anyone would wait
        service.call("list_wikis")
