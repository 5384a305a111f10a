"""Workflows that a released version started must carry on."""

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
