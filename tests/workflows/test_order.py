"""The order in which the local Temporal server hands out waiting work."""

import asyncio
from datetime import timedelta

import pytest
from temporalio import activity, workflow
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.common import Priority
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from tests.support.service import eventually


@workflow.defn
class Backlog:
    @workflow.run
    async def run(self, wiki: str, priority: int, count: int) -> None:
        options = {"start_to_close_timeout": timedelta(minutes=1), "priority": Priority(priority, fairness_key=wiki)}
        await asyncio.gather(*(workflow.start_activity("note", wiki, **options) for _ in range(count)))


@pytest.mark.slow
async def test_live_work_goes_first_and_wikis_take_turns_at_the_rest(local_temporal):
    client, order, handles = local_temporal, [], []

    @activity.defn
    async def note(wiki: str) -> None:
        order.append(wiki)

    async def waiting():
        kind = TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY
        asking = DescribeTaskQueueRequest(
            namespace=client.namespace, task_queue=TaskQueue(name="q"), task_queue_type=kind, report_stats=True
        )
        return (await client.workflow_service.describe_task_queue(asking)).stats.approximate_backlog_count

    async with Worker(client, task_queue="q", workflows=[Backlog], workflow_runner=UnsandboxedWorkflowRunner()):
        for *arguments, total in [("big", 4, 20, 20), ("small", 4, 3, 23), ("live", 1, 8, 31)]:
            handles.append(await client.start_workflow("Backlog", args=arguments, id=arguments[0], task_queue="q"))
            await eventually(waiting, total.__le__, seconds=60)
        async with Worker(client, task_queue="q", activities=[note], max_concurrent_activities=1):
            await asyncio.gather(*(handle.result() for handle in handles))
    assert order[:8] == ["live"] * 8
    assert order[8:18].count("small") == 3
