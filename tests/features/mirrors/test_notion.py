"""The Notion mirror, through the real SDK, against the stand-in."""

import asyncio
import logging
from contextlib import closing
from copy import deepcopy
from datetime import timedelta
from functools import partial
from pathlib import Path

import pytest
from sqlmodel import update

from tests.features.mirrors.conftest import MirroredDesk
from tests.features.mirrors.notion_stand_in import PARENT, TOKEN, ApiError, plain
from tests.support.traces import files_holding
from wikifold.base.clock import now
from wikifold.base.errors import ConflictError, ForbiddenError, InvalidInputError, NotFoundError, SetupError
from wikifold.base.settings import Settings
from wikifold.features.backups.making import back_up
from wikifold.features.backups.restoring import find_backup, restore
from wikifold.features.mirrors import runner
from wikifold.operations.mirrors import run_scheduled_mirror
from wikifold.services.context import Services
from wikifold.store.tables import Member, User
from wikifold.store.tables.copies import Mirror


def fail_once(when, *fault):
    failed = []

    def hook(*request):
        if not failed and when(*request):
            failed.append(request)
            raise ApiError(*fault)

    return hook


@pytest.mark.both_databases
async def test_pages_are_created_updated_and_archived(to_notion, notion):
    desk = to_notion
    first = await desk.write("Deploys", "On Tuesdays.", type="project", tags=["ops", "ci"], shelf="Work")
    second, third = await desk.write("Refunds"), await desk.write("Empty", "")
    assert await desk.sync() == (3, 0, 0)
    row = notion.live()["Deploys"]
    assert row["properties"]["Type"]["select"] == {"name": "project"}
    assert plain(row["properties"]["Tags"]["rich_text"]) == "ops, ci"

    await desk.change(first, title="Releases", content="On Fridays.")
    await desk.change(second, status="archived")
    await desk.delete_page(page_id=third.page_id)
    assert await desk.sync() == (0, 1, 2)
    assert notion.live() == {"Releases": row}
    assert notion.text("Releases") == "On Fridays.\n"

    await desk.restore_page(page_id=third.page_id)
    await desk.append_timeline(page_id=first.page_id, event="Shipped", source="Ana")
    assert await desk.sync() == (1, 1, 0)
    assert "Shipped" in notion.text("Releases")
    assert notion.refusals == []


async def test_work_follows_what_changed(to_notion, notion, monkeypatch):
    desk = to_notion
    pages = [await desk.write(f"Page {number}") for number in range(8)]
    await desk.sync()
    rendered, render = [], runner.portable_markdown
    monkeypatch.setattr(runner, "portable_markdown", lambda *given: rendered.append(given[2].id) or render(*given))
    notion.requests.clear()
    assert await desk.sync() == (0, 0, 0)
    assert (len(notion.requests), rendered) == (1, [])
    await desk.change(pages[3], content="Other words.")
    assert await desk.sync() == (0, 1, 0)
    assert (len(notion.requests), rendered) == (4, [pages[3].page_id])


async def test_links_lead_to_the_copies_and_follow_their_titles(to_notion, notion, monkeypatch):
    monkeypatch.setattr(runner, "TURN_SECONDS", 0)
    desk = to_notion
    ana = await desk.write("Ana", "Works with [[Ben]].")
    await desk.write("Ben", f"Works with Page:{ana.page_id}.")
    assert await desk.sync() == (2, 1, 0)
    assert len(desk.turns) > 2
    address = {title: f"https://notion.so/{row['id'].replace('-', '')}" for title, row in notion.live().items()}
    assert (notion.links("Ana"), notion.links("Ben")) == ([address["Ben"]], [address["Ana"]])
    await desk.change(ana, title="Ana Lima")
    await desk.sync()
    assert notion.text("Ben") == "Works with Ana Lima.\n"


async def test_forgotten_words_leave_even_the_trash(to_notion, notion):
    desk = to_notion
    secret = await desk.file("The launch is in Zanzibar.")
    await desk.sync()
    assert "Zanzibar" in notion.text("Notes")
    await desk.forget_transcript(transcript_id=secret.transcript_id)
    await desk.sync()
    assert "Zanzibar" not in notion.everything()

    await desk.file("We deploy on Tuesdays.")
    secret = await desk.file("The offsite is in Timbuktu.")
    await desk.sync()
    notion.live()["Notes"]["in_trash"] = True
    await desk.forget_transcript(transcript_id=secret.transcript_id)
    await desk.sync()
    assert "Timbuktu" not in notion.everything()
    assert "Tuesdays" in notion.text("Notes")


async def test_a_forgotten_text_leaves_and_its_neighbour_stays(to_notion, notion):
    desk = to_notion
    await desk.file("The launch is in Zanzibar. We deploy on Tuesdays.", title="Zanzibar")
    await desk.sync()
    await desk.forget_text(wiki=desk.wiki, text="Zanzibar")
    await desk.sync()
    assert "Zanzibar" not in notion.everything()
    assert "Tuesdays" in notion.text("Notes")


async def test_a_lost_answer_makes_no_duplicate(to_notion, notion):
    desk = to_notion
    await desk.write("Long", "\n\n".join(f"Line {number}." for number in range(250)))
    for request in ("pages", "children"):
        notion.after = fail_once(lambda _, path, body, end=request: path.endswith(end), 504, "gateway_timeout", "")
        with pytest.raises(SetupError, match="504"):
            await desk.sync()
        assert "504" in (await desk.list_mirrors()).mirrors[0].error
    await desk.sync()
    assert len(notion.rows) == 1
    assert notion.text("Long").count("Line") == 250
    assert (await desk.list_mirrors()).mirrors[0].error == ""


async def test_adding_it_again_adopts_the_copies_past_every_paging_limit(to_notion, notion):
    desk, notion.query_limit = to_notion, 105
    await desk.write("Kept")
    await desk.sync()
    row = notion.live()["Kept"]
    del notion.rows[row["id"]]
    for number in range(130):
        gone = {"Wikifold ID": {"rich_text": [{"text": {"content": f"gone{number}"}}]}}
        notion._post_pages({"data_source_id": row["source"]}, row["properties"] | gone)
    for _ in range(2):  # as two runs at once might have left it
        notion._post_pages({"data_source_id": row["source"]}, row["properties"])
    await desk.remove_mirror(wiki=desk.wiki, kind="notion")
    await desk.set_mirror(
        wiki=desk.wiki, kind="notion", parent=f"https://app.notion.com/p/Cafe-{PARENT.replace('-', '')}?a=b"
    )
    assert await desk.sync() == (0, 1, 130)
    assert (len(notion.databases), list(notion.live())) == (1, ["Kept"])


async def test_after_a_restore_the_copy_is_the_restored_wiki(to_notion, notion, open_services):
    desk, settings = to_notion, to_notion.services.settings
    page = await desk.write("Deploys", "On Tuesdays.")
    await desk.sync()
    await desk.write("Waiting")
    back_up(settings, None)
    await desk.change(page, content="On Fridays.")
    await desk.write("Later")
    await desk.sync()
    desk.services.close()
    assert restore(settings, find_backup(settings, None), lambda consequence: None).paused_mirrors == []
    restored = MirroredDesk(open_services(**notion.settings))
    restored.wiki, restored.kind = desk.wiki, "notion"
    assert await restored.sync() == (0, 2, 1)
    assert (set(notion.live()), notion.text("Deploys")) == ({"Deploys", "Waiting"}, "On Tuesdays.\n")


async def test_a_restored_copy_leaves_the_originals_mirror_alone(to_notion, notion, tmp_path, embedder):
    desk = to_notion
    secret = await desk.file("The launch is in Zanzibar.")
    backup = Path(back_up(desk.services.settings, None).path)
    await desk.forget_transcript(transcript_id=secret.transcript_id)
    await desk.write("Later")
    await desk.sync()
    copy = Settings(home=tmp_path / "look", **notion.settings)
    for _ in range(2):  # the second time, it replaces the same installation
        assert restore(copy, backup, lambda consequence: None).paused_mirrors == [("notion", "Notes")]
        with closing(Services.open(copy, embedder)) as services:
            run_scheduled_mirror(services, desk.wiki, "notion", lambda: False)
        assert "Later" in notion.live() and "Zanzibar" not in notion.everything()


@pytest.mark.parametrize("stop", ["pause", "remove"])
async def test_a_stopped_mirror_sends_no_more_even_after_a_restore(to_notion, notion, open_services, monkeypatch, stop):
    monkeypatch.setattr(runner, "TURN_SECONDS", 0)
    desk, settings = to_notion, to_notion.services.settings
    for title in ("One", "Two", "Three"):
        await desk.write(title)
    backup = Path(back_up(settings, None).path)
    assert not run_scheduled_mirror(desk.services, desk.wiki, "notion", lambda: False).done
    stopping = partial(desk.set_mirror, enabled=False) if stop == "pause" else desk.remove_mirror
    await stopping(wiki=desk.wiki, kind="notion")
    notion.requests.clear()
    assert run_scheduled_mirror(desk.services, desk.wiki, "notion", lambda: False).done
    desk.services.close()
    restore(settings, backup, lambda consequence: None)
    assert run_scheduled_mirror(open_services(**notion.settings), desk.wiki, "notion", lambda: False).done
    assert notion.requests == []


async def test_what_people_do_in_notion_is_mended(to_notion, notion):
    desk = to_notion
    await desk.write("Ana", "Works with [[Ben]].")
    await desk.write("Ben")
    await desk.sync()
    (database,) = notion.databases.values()
    del notion.rows[notion.live()["Ben"]["id"]], database["columns"]["Tags"]
    await desk.sync(everything=True)
    assert notion.links("Ana") == [f"https://notion.so/{notion.live()['Ben']['id'].replace('-', '')}"]
    database["in_trash"] = True
    notion.rows.clear()
    assert (await desk.sync())[0] == 2
    assert len(notion.databases) == 2


async def test_a_page_that_a_person_duplicated_is_theirs(to_notion, notion):
    desk = to_notion
    page = await desk.write("Deploys", "On Tuesdays.")
    await desk.sync()
    theirs = deepcopy(notion.live()["Deploys"]) | {"id": "theirs", "created_by": {"object": "user", "id": "ana"}}
    notion.rows["theirs"] = deepcopy(theirs)
    await desk.change(page, content="On Fridays.")
    notion.bot = "another connection"
    assert await desk.sync(everything=True) == (0, 1, 0)
    await desk.delete_page(page_id=page.page_id)
    assert [await desk.sync(), await desk.sync(everything=True)] == [(0, 0, 1), (0, 0, 0)]
    assert notion.rows["theirs"] == theirs


async def test_a_refused_page_is_reported_and_the_rest_go_on(to_notion, notion, caplog):
    desk = to_notion
    caplog.set_level(logging.DEBUG)
    refused, _ = await desk.write("Odd", "Quagga."), await desk.write("Fine")
    notion.before = fail_once(lambda *request: "Quagga" in str(request), 400, "validation_error", "Not Quagga.")
    assert await desk.sync() == (1, 0, 0)
    assert (await desk.list_mirrors()).mirrors[0].refused == {f"Page:{refused.page_id}": "400 validation_error"}
    assert await desk.sync() == (1, 0, 0)
    assert (await desk.list_mirrors()).mirrors[0].refused == {}
    assert "Quagga" not in caplog.text and TOKEN not in caplog.text
    assert files_holding(desk.services.settings.home, TOKEN) == []


async def test_it_keeps_to_three_requests_a_second_and_waits_when_told(to_notion, notion, monkeypatch):
    desk = to_notion
    for number in range(4):
        await desk.write(f"Page {number}")
    monkeypatch.undo()
    notion.rate = 3
    assert await desk.sync() == (4, 0, 0)
    assert notion.refusals == []
    monkeypatch.setattr("wikifold.features.mirrors.notion.SECONDS_PER_REQUEST", 0)
    await desk.write("One more")
    notion.rate, notion.before = None, fail_once(lambda _, path, body: path == "pages", 429, "rate_limited", "")
    assert await desk.sync() == (1, 0, 0)
    assert (notion.refusals, len(notion.rows)) == (["rate_limited"], 5)


@pytest.mark.both_databases
async def test_one_run_at_a_time_and_a_killed_one_is_taken_over(to_notion, notion):
    desk = to_notion
    await desk.write("Deploys")
    outcomes = await asyncio.gather(desk.sync(), desk.sync(), return_exceptions=True)
    assert (1, 0, 0) in outcomes and len(notion.rows) == 1
    with desk.services.database.writing() as session:
        session.exec(update(Mirror).values(runner="killed", runner_until=now() + timedelta(minutes=1)))
    with pytest.raises(ConflictError, match="being run already"):
        await desk.sync()
    with desk.services.database.writing() as session:
        session.exec(update(Mirror).values(runner_until=now()))
    assert await desk.sync() == (0, 0, 0)
    assert notion.requests[-1][1].endswith("/query")


async def test_only_an_administrator_spends_the_token_and_only_on_their_own_wiki(to_notion, notion):
    desk, other = to_notion, to_notion.stranger()
    theirs = (await other.create_wiki(name="Theirs")).wiki_id
    notion.requests.clear()
    with pytest.raises(ForbiddenError):
        await other.set_mirror(wiki=theirs, kind="notion", parent=PARENT)
    with pytest.raises(NotFoundError):
        await desk.set_mirror(wiki=theirs, kind="notion", parent=PARENT)
    assert (await other.list_mirrors()).mirrors == []
    with desk.services.database.writing() as session:
        session.add(Member(user_id=other.ctx.user_id, wiki_id=desk.wiki, role="owner"))
        session.exec(update(User).values(administrator=False))
    with pytest.raises(ForbiddenError):
        await other.run_mirror(wiki=desk.wiki, kind="notion")
    with pytest.raises(ForbiddenError, match="no longer an administrator"):
        run_scheduled_mirror(desk.services, desk.wiki, "notion", lambda: False)
    assert notion.requests == []


@pytest.mark.parametrize(
    ("token", "parent", "error", "advice"),
    [
        ("", PARENT, SetupError, "Set WIKIFOLD_NOTION_TOKEN"),
        ("wrong", PARENT, SetupError, "Check WIKIFOLD_NOTION_TOKEN"),
        ("“quoted”", PARENT, SetupError, "WIKIFOLD_NOTION_TOKEN"),
        (TOKEN, "", InvalidInputError, "--parent"),
        (TOKEN, "../users", InvalidInputError, "Copy link"),
        (TOKEN, "1" * 32, SetupError, "Add the connection"),
    ],
)
async def test_a_wrong_setup_is_told_at_once(open_services, notion, token, parent, error, advice):
    desk = MirroredDesk(open_services(**notion.settings | {"notion_token": token}))
    with pytest.raises(error, match=advice):
        await desk.start("notion", parent=parent)
    assert desk.rows(Mirror) == []
