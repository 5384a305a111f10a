"""Workflows that a released version started must carry on, and none may depend on the database."""

import subprocess
import sys

import pytest
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer

from tests.support.histories import HISTORIES
from wikifold.server.worker import WORKFLOWS


@pytest.mark.parametrize("path", sorted(HISTORIES.glob("*.json")), ids=lambda path: path.stem)
async def test_a_released_versions_history_replays(path):
    await Replayer(workflows=WORKFLOWS).replay_workflow(WorkflowHistory.from_json(path.stem, path.read_text()))


def test_every_workflow_has_a_recorded_history():
    starts = (WorkflowHistory.from_json("", path.read_text()).events[0] for path in HISTORIES.glob("*.json"))
    recorded = {start.workflow_execution_started_event_attributes.workflow_type.name for start in starts}
    assert len(recorded) == len(WORKFLOWS)


def test_workflows_load_no_database_code():
    """They import the activities, whose references to it are for type checkers alone."""
    script = f"import sys, {', '.join(workflow.__module__ for workflow in WORKFLOWS)}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "wikifold.activities.filing" in loaded
    assert not {"sqlalchemy", "wikifold.store", "wikifold.services"} & set(loaded)
