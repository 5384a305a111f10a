"""The commands and the schedules, on a real service and Temporal server."""

import json

import pytest

from tests.features.mirrors.notion_stand_in import PARENT, TOKEN, NotionStandIn
from tests.support.service import Service, eventually

pytestmark = pytest.mark.slow


def run(service, *arguments):
    done = service.cli(*arguments, "--json", input="")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


async def fire(service, kind):
    """Have Temporal start the schedule's workflow now."""
    temporal = await service.temporal()

    async def listed():
        return [one.id async for one in await temporal.list_schedules() if one.id.startswith(kind)]

    (name,) = await eventually(listed)
    await temporal.get_schedule_handle(name).trigger()


async def test_back_up_while_running_then_restore_and_everything_carries_on(tmp_path, storage, model):
    with NotionStandIn() as notion:
        tokens = {"WIKIFOLD_NOTION_URL": notion.url, "WIKIFOLD_NOTION_TOKEN": TOKEN}
        service = Service(tmp_path / "home", **storage.environment, **model.environment, **tokens)
        service.environment["WIKIFOLD_DAILY_BUDGET"] = "0"  # so that the transcript waits
        with service:
            async with service.mcp("/mcp?tools=all") as tools:
                await tools.create_wiki(name="Notes")
                await tools.say("Notes", "We deploy on Tuesdays.")
                assert run(service, "backup", "schedule", "--at", "4am", "--keep", "2")["at"] == "04:00"
                added = run(service, "mirror", "add", "notion", "--wiki", "Notes", "--parent", PARENT, "--at", "5:00")
                assert added["schedule"]["at"] == "05:00"
                backup = run(service, "backup", "--keep", "1")
                await tools.create_page(wiki="Notes", title="Later", content="About Zanzibar.")
                assert run(service, "mirror", "run", "notion", "--wiki", "Notes")["created"] == 1
                run(service, "mirror", "remove", "notion", "--wiki", "Notes")
            assert "Stop it" in service.cli("restore", "--yes").stderr

        unasked = service.cli("restore", backup["path"], input="")
        assert unasked.returncode == 1 and "--yes" in unasked.stderr
        said = service.cli("restore", "--yes").stdout
        assert "files 1 waiting transcript" in said and "wikifold mirror add notion --wiki Notes --on" in said

        del service.environment["WIKIFOLD_DAILY_BUDGET"]
        with service, service.http() as http:
            assert http.get(service.places["sign_in"]).status_code < 400
            async with service.mcp() as tools:
                await tools.drained("Notes")
                assert (await tools.search(wiki="Notes", query="Tuesdays", kind="page", mode="keyword"))["results"]
                assert not (await tools.search(wiki="Notes", query="Zanzibar", mode="keyword"))["results"]

            def read(path):
                return http.get(f"/api/v1/{path}").json()

            await fire(service, "backup")
            listing = await eventually(lambda: read("backups"), lambda found: found["schedule"]["last_run_at"])
            assert [one["occasion"] for one in listing["backups"]] == ["scheduled", "before-restore", "manual"]
            run(service, "mirror", "add", "notion", "--wiki", "Notes", "--on")
            await fire(service, "notion")
            await eventually(lambda: read("mirrors"), lambda found: found["mirrors"][0]["schedule"]["last_run_at"])
            assert list(notion.live()) == ["Notes"]
    assert TOKEN not in service.log.read_text()
