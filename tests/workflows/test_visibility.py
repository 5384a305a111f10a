"""What an operator learns from the `temporal` program, by the queries in docs/operating.md."""

import asyncio
import json
import subprocess

import pytest
from temporalio.worker import Replayer

from tests.support.anthropic_stand_in import Refuse, Say
from tests.support.environment import clean_environment
from tests.support.service import Service, eventually
from wikifold.base.settings import Settings
from wikifold.plans.jobs import librarian_id
from wikifold.server.temporal_client import connect, prepare_search_attributes
from wikifold.server.temporal_server import installed_temporal
from wikifold.server.worker import build_worker
from wikifold.workflows.librarian import FAILED_TRANSCRIPTS, LibrarianWorkflow

pytestmark = pytest.mark.slow

MARKER = "zebracorn"


class Operator:
    def __init__(self, address, namespace="default"):
        self._options = ["--address", address, "--namespace", namespace]

    async def run(self, *arguments):
        command = [installed_temporal(Settings.from_environment().cache), *arguments, *self._options]
        result = await asyncio.to_thread(
            subprocess.run, command, env=clean_environment(), capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    async def lists(self, query, *workflow_ids):
        async def listed():
            found = json.loads(await self.run("workflow", "list", "-q", query, "-o", "json"))
            return {workflow["execution"]["workflowId"] for workflow in found}

        await eventually(listed, set(workflow_ids).__eq__)

    async def failures(self, workflow_id):
        shown = await self.run("workflow", "show", "-w", workflow_id, "-o", "json")
        assert MARKER not in shown + await self.run("workflow", "show", "-w", workflow_id, "--detailed")
        failed = (event.get("activityTaskFailedEventAttributes") for event in json.loads(shown)["events"])
        return [
            (entry["failure"]["applicationFailureInfo"]["type"], entry["failure"]["message"])
            for entry in failed
            if entry
        ]


async def test_wikis_are_listed_by_their_state_and_their_histories_say_what_went_wrong(tmp_path, model):
    with Service(tmp_path / "home", **model.environment) as service:
        client, operator = await service.temporal(), Operator(service.places["temporal_address"])
        async with service.mcp("/mcp?tools=all") as tools:
            fine, failing, held = [(await tools.create_wiki(name=name))["wiki_id"] for name in "ABC"]
            for wiki_id, script in ((fine, []), (failing, [Refuse(529, MARKER), *[Say(MARKER)] * 3])):
                model.script = script
                await tools.say(wiki_id, f"The {MARKER} is green.")
                await tools.drained(wiki_id)
            requested = await tools.dream(wiki=fine, apply=False, wait=0)
            await client.get_schedule_handle(f"dream-of-wiki-{fine}").trigger()
            nightly = await eventually(
                client.get_schedule_handle(f"dream-of-wiki-{fine}").describe, lambda found: found.info.recent_actions
            )
            model.respond = lambda request: Refuse(401, MARKER)
            await tools.say(held, f"The {MARKER} is red.")

            await operator.lists("FilingState = 'paused: key_refused'", librarian_id(held))
            await operator.lists("FilingState STARTS_WITH 'paused' AND ExecutionStatus = 'Running'", librarian_id(held))
            await operator.lists("FilingState = 'idle'", librarian_id(fine), librarian_id(failing))
            await operator.lists("FailedTranscripts > 0", librarian_id(failing))
            await operator.lists(
                f"WikiId = '{fine}'",
                librarian_id(fine),
                f"dream-of-wiki-{fine}-{requested['run_id']}",
                nightly.info.recent_actions[0].action.workflow_id,
            )
            assert await operator.failures(librarian_id(fine)) == []
            assert await operator.failures(librarian_id(failing)) == [
                ("held", "provider_down"),
                ("failed", "unplannable"),
            ]
            assert set(await operator.failures(librarian_id(held))) == {("held", "key_refused")}


async def test_an_existing_server_files_without_the_attributes_and_lists_with_them(existing_temporal, tmp_path):
    operator = Operator(existing_temporal.address, "operated")
    await operator.run("operator", "namespace", "create")
    environment = existing_temporal.environment | {"WIKIFOLD_TEMPORAL_NAMESPACE": "operated"}

    async def file_with_a_new_worker(text):
        with Service(tmp_path / "home", **environment) as service:
            async with service.mcp() as tools:
                if not (await tools.list_wikis())["wikis"]:
                    await tools.create_wiki(name="Notes")
                await tools.say("Notes", text)
                wiki = await tools.drained("Notes")
                assert wiki["failed"] == 0
                return wiki["wiki_id"]

    wiki_id = await file_with_a_new_worker("We deploy on Tuesdays.")
    assert "WikiId" not in await operator.run("operator", "search-attribute", "list")

    async def register(name, kind):
        await operator.run("operator", "search-attribute", "create", "--name", name, "--type", kind)

    await register("WikiId", "Keyword")
    await register("FilingState", "Keyword")
    assert not await prepare_search_attributes(
        await connect(Settings.from_environment(environment)), may_register=False
    )
    await register("FailedTranscripts", "Int")
    await file_with_a_new_worker("The office is in Porto.")
    await operator.lists(f"WikiId = '{wiki_id}'", librarian_id(wiki_id))


async def test_a_failure_is_counted_on_the_run_whose_history_holds_it(desk, model, waker, local_temporal):
    """The server is new and no worker has added the attributes, as when its damaged state was thrown away."""
    model.script = [Say(MARKER)] * 3
    latest = local_temporal.get_workflow_handle(librarian_id(desk.wiki))

    async def failures(handle):
        return (await handle.describe()).typed_search_attributes.get(FAILED_TRANSCRIPTS)

    async with build_worker(local_temporal, desk.services, desk.librarian, searchable=True):
        waking = asyncio.create_task(waker.run(local_temporal, desk.services.task_queue))
        await desk.say("The gate is green.", wait_seconds=60)
        first = local_temporal.get_workflow_handle(latest.id, run_id=(await latest.describe()).run_id)
        while (await latest.describe()).run_id == first.run_id:
            await latest.signal(LibrarianWorkflow.wake)
        await eventually(lambda: failures(latest), lambda count: count == 0)
        waking.cancel()
    assert await failures(first) == 1
    history = await first.fetch_history()
    assert sum(event.HasField("upsert_workflow_search_attributes_event_attributes") for event in history.events) <= 3
    await Replayer(workflows=[LibrarianWorkflow]).replay_workflow(history)
