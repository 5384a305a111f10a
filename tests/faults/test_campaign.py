"""The campaign in short. `python -m benchmarks.faults` and `python -m benchmarks.fuzzing` run it at length."""

import re

import pytest

from tests.faults.campaign import Campaign
from tests.faults.faults import FAULTS
from tests.faults.fuzzing import fuzz
from tests.faults.model import keep_silent
from tests.faults.site import Site
from tests.support.service import Service

pytestmark = pytest.mark.slow

# Every fault once. tests/server/test_crashes.py kills a plain `serve`.
SHORT = {
    "sqlite": ["fill_disk", "model_garbage", "delete_index", "model_429", "freeze_worker", "model_cut_off", "kill_api"],
    "postgres": [
        *("kill_postgres", "model_401", "kill_worker", "model_529"),
        *("delete_temporal_state", "model_silence", "kill_temporal"),
    ],
}
assert {name for names in SHORT.values() for name in names} == FAULTS.keys()


@pytest.mark.parametrize("layout", SHORT)
def test_every_promise_outlasts_every_fault(layout, tmp_path):
    with Site(layout, tmp_path) as site:
        result = Campaign(site, seed=1).strike(SHORT[layout], transcripts_per_fault=8)
    assert result.problems == []
    assert len(result.strikes) == len(SHORT[layout])
    assert result.done["added"] >= 56
    assert result.done["dreams done"] and result.done.keys() & {"undone", "forgotten"}


def test_the_ledger_and_the_check_each_find_a_planted_bug(tmp_path, monkeypatch):
    def kill_in_a_model_call(site, random):
        with site.model.misbehaving(keep_silent):
            assert site.model.misbehaved.wait(120), "the model was never called"
            site.kill(site.worker)

    monkeypatch.setitem(FAULTS, "aimed", kill_in_a_model_call)
    with Site("sqlite", tmp_path, bug="take_interrupted_for_done") as site:
        problems = "\n".join(Campaign(site, seed=2).strike(["aimed"], transcripts_per_fault=2).problems)
    assert "should stand once with its citation, and stands as []" in problems
    assert re.search("wikifold check: .* counts as filed", problems)


def test_64_clients_at_once_never_find_sqlite_locked(tmp_path):
    """With the API and the worker apart, so that the two contend for the file."""
    with Site("sqlite", tmp_path) as site:
        result = Campaign(site, seed=1, clients=64).crowd(transcripts=64)
    assert result.problems == []
    assert result.done["added"] >= 64


def test_no_request_that_the_spec_suggests_meets_a_server_error(tmp_path):
    with Service(tmp_path / "home") as service:
        failures, statuses = fuzz(service, examples=4)
    assert failures == {}
    assert statuses[200] > statuses.total() / 5, "too few requests get past their arguments' checks"
