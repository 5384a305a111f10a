import json
import subprocess
import sys
from unittest.mock import Mock

import httpx2
import pytest

from tests.support.anthropic_stand_in import Refuse, Say
from tests.support.service import Service
from wikifold.base.errors import NotFoundError
from wikifold.base.settings import Settings
from wikifold.client import rest

TALK = [{"role": "user", "name": "Zoë", "content": "We deploy the café’s billing service to production on Tuesdays."}]
OTHER = [{"role": "user", "content": "Feed the sourdough starter twice a day."}]


def write(path, value):
    path.write_text(json.dumps(value))
    return path


def test_add_makes_the_wiki_waits_and_can_be_repeated(service, tmp_path):
    file = write(tmp_path / "talk.json", {"title": "Deploys", "messages": TALK})
    (added,) = json.loads(service.cli("add", file, "--wiki", "a/b?c", "--wait", "--json").stdout)["transcripts"]
    assert (added["arrival"], added["status"], added["receipt"]["added"]) == ("new", "ingested", 1)
    assert service.cli("add", "-", "--wiki", "A/B?C", input=file.read_text()).stdout.startswith("1 unchanged.")
    assert "a/b?c: 1 page, 0 pending, 0 failed" in service.cli("status").stdout
    assert "Tuesdays" in service.cli("ask", "when", "do", "we", "deploy?", "--wiki", "a/b?c").stdout


def test_a_bad_conversation_costs_only_itself(service, tmp_path):
    broken = {"messages": [{"role": "user", "contnet": "Hello"}]}
    file = write(tmp_path / "talks.json", [{"messages": TALK}, broken, {"messages": OTHER}])
    result = service.cli("add", file, write(tmp_path / "other.json", {"a": 1}), "--wiki", "Partly")
    assert (result.returncode, result.stdout) == (1, "2 new, 2 skipped.\n")
    assert "conversation 2: messages[0].content: is required" in result.stderr
    assert "other.json: not a conversation" in result.stderr


def test_a_dry_run_needs_no_service(tmp_path):
    (found,) = json.loads(
        Service(tmp_path / "home").cli("add", "-", "--dry-run", "--json", input=json.dumps(TALK)).stdout
    )
    assert found.keys() == {"title", "external_id", "occurred_at", "messages"}


@pytest.mark.parametrize(
    ("environment", "cause"),
    [
        ({}, "Start it with `wikifold serve`"),
        ({"WIKIFOLD_CONCURRENCY": "many"}, "WIKIFOLD_CONCURRENCY must be a whole number"),
        ({"WIKIFOLD_URL": "http://127.0.0.1:1"}, "Set WIKIFOLD_TOKEN"),
        ({"WIKIFOLD_URL": "http://127.0.0.1:1", "WIKIFOLD_TOKEN": "“pasted”"}, "the token is not ASCII"),
    ],
)
def test_a_failure_is_one_line_that_says_what_to_do(tmp_path, environment, cause):
    result = Service(tmp_path / "home", **environment).cli("status")
    assert (result.returncode, result.stderr.count("\n"), cause in result.stderr) == (1, 1, True)


@pytest.mark.parametrize("name", ["", "..", "Ana/Lee"])
def test_a_name_cannot_lead_to_another_route(name):
    with pytest.raises(NotFoundError, match="Nothing has the name"):
        rest.build_request("get_user", {"user": name})


@pytest.mark.parametrize("scheme", ["https", "HTTPS"])
def test_certificates_are_checked_however_the_address_is_spelt(scheme, monkeypatch):
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, json={}))
    monkeypatch.setattr(httpx2, "Client", Mock(return_value=httpx2.Client(transport=transport)))
    rest.ServiceClient(Settings(url=f"{scheme}://127.0.0.1:1", token="any")).call("list_wikis")
    assert httpx2.Client.call_args.kwargs["verify"] is True


def test_waiting_ends_at_a_pause_or_a_failure_and_both_can_be_mended(tmp_path, model):
    file = write(tmp_path / "talk.json", TALK)
    model.script = [Refuse(401), *[Say("No.")] * 3]
    with Service(tmp_path / "home", **model.environment) as service:
        assert "refused the API key" in service.cli("add", file, "--wiki", "Notes", "--wait").stderr
        assert "Paused: The provider refused" in service.cli("status").stdout
        service.cli("resume", "--wiki", "Notes")
        assert "did not answer with a plan" in service.cli("add", file, "--wiki", "Notes", "--wait").stderr
        assert service.cli("retry", "--wiki", "Notes").stdout == "1 queued again.\n"
        assert service.cli("add", file, "--wiki", "Notes", "--wait").returncode == 0


def test_help_loads_no_heavy_library():
    script = "import sys, wikifold.cli.main; print({'pydantic', 'sqlalchemy', 'httpx2', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
