import json
from datetime import timedelta

import pytest
from sqlmodel import update

from tests.support.anthropic_stand_in import Refuse
from tests.support.plans import read_briefing, supersede
from tests.support.service import eventually
from wikifold.base.clock import now
from wikifold.base.errors import ForbiddenError, NotFoundError
from wikifold.store.schedules import DREAM, record_schedule_run, set_schedule
from wikifold.store.tables import Transcript
from wikifold.store.tables.copies import Mirror
from wikifold.store.tables.dream import DreamRun, Finding

pytestmark = pytest.mark.both_databases


def named(health, name):
    return next(check for check in health.checks if check.name == name)


async def test_counts_are_of_one_wiki_or_of_all(desk, model):
    await desk.file("We deploy on Tuesdays. Marco owns the pipeline.", on="2026-01-01")

    def replace(request):
        return {"supersede": [supersede(read_briefing(request.briefing).handle("Tuesdays"), "We deploy on Fridays.")]}

    model.script = [replace]
    await desk.file("We deploy on Fridays.", on="2026-02-01")
    await desk.say("This one waits.")
    content = "[[Notes]], [[Nowhere]]\n\n## Relations\n\n- uses: [[Old]]\n"
    await desk.create_page(wiki=desk.wiki, title="Marco", content=content, type="person")
    old = await desk.create_page(wiki=desk.wiki, title="Old", content="Gone by.")
    await desk.update_page(page_id=old.page_id, base_revision=1, status="archived")
    with desk.services.database.writing() as session:
        session.add(Finding(wiki_id=desk.wiki, id="one", kind="orphan", rank=1, state="review"))
        session.add(DreamRun(wiki_id=desk.wiki, workflow_id="w", apply=True, status="done", finished_at=now()))
    stranger = desk.stranger()
    await stranger.create_wiki(name="Theirs")
    await stranger.create_page(wiki="Theirs", title="Elsewhere", content="Three more words.", type="idea")

    mine = await desk.get_wiki_health(wiki="notes")
    counts = mine.counts
    assert (sum(counts.pages.values()), counts.pages["archived"]) == (3, 1)
    assert counts.page_types == {"concept": 1, "person": 1}
    assert (counts.transcripts, counts.statements) == ({"ingested": 2, "pending": 1}, {"current": 2, "superseded": 1})
    assert (counts.findings, counts.dream_runs, counts.model_calls) == ({"review": 1}, 1, 2)
    assert counts.spent == counts.spent_today > 0
    assert (mine.links, mine.relations, mine.broken_links, mine.backlog.pending) == (2, 1, 1, 1)
    assert mine.last_dream_at

    theirs = (await stranger.get_wiki_health(wiki="Theirs")).counts
    assert (theirs.words, theirs.transcripts, theirs.findings, theirs.spent) == (3, {}, {}, 0)
    service = await desk.get_service_health()
    assert (service.users, service.wikis, service.counts.words) == (2, 2, counts.words + 3)
    assert service.database.bytes > 0
    with pytest.raises(ForbiddenError):
        await stranger.get_service_health()
    with pytest.raises(NotFoundError):
        await stranger.get_wiki_health(wiki=desk.wiki)


async def test_the_backlogs_age_is_how_long_it_has_really_waited(local_desk):
    desk = local_desk
    talk = {"messages": [{"role": "user", "content": "Said years ago."}], "occurred_at": "2020-01-01"}
    await desk.add_transcripts(wiki=desk.wiki, conversations=[talk])
    assert desk.rows(Transcript)[0].backlog
    live = await desk.say("Said just now.")
    health = await desk.get_service_health()
    assert max(health.backlog.live_seconds, health.backlog.imported_seconds) < 300
    assert named(health, "filing").state == "ok"

    with desk.services.database.writing() as session:
        session.exec(update(Transcript).where(Transcript.id == live).values(queued_at=now() - timedelta(hours=1)))
    assert "waited 60 minutes" in named(await desk.get_service_health(), "filing").detail

    await desk.pause_filing(wiki=desk.wiki)
    health = await desk.get_service_health()
    assert (health.backlog.live_seconds, health.backlog.holds) == (0, {"paused_by_hand": 1})
    assert "wikifold resume" in named(health, "filing").mend


async def test_a_wikis_faults_show_in_the_services_report_without_its_words(desk, model):
    stranger = desk.stranger()
    await stranger.create_wiki(name="Theirs")
    model.script = [Refuse(401, "PRIVATE")]
    await desk.file("We deploy on Tuesdays.")
    with desk.services.database.writing() as session:
        set_schedule(session, DREAM, desk.wiki)
        record_schedule_run(session, DREAM, desk.wiki, "PRIVATE")
        session.add(Mirror(wiki_id=desk.wiki, kind="notion", user_id=desk.ctx.user_id, error="PRIVATE"))

    service = await desk.get_service_health()
    assert (service.state, named(service, "model").state, named(service, "schedules").state) == ("fail", "fail", "warn")
    assert "dream (1), notion (1)" in named(service, "schedules").detail
    assert "PRIVATE" not in service.model_dump_json()
    assert "PRIVATE" in (await desk.get_wiki_health(wiki=desk.wiki)).librarian.paused.reason
    theirs = await stranger.get_wiki_health(wiki="Theirs")
    assert (named(theirs, "model").state, named(theirs, "schedules").state) == ("ok", "ok")


@pytest.mark.sqlite_only
async def test_over_mcp_rest_and_the_command_line(service):
    async with service.mcp("/mcp?tools=all") as tools:
        await tools.create_wiki(name="Health / check")
        await tools.create_page(wiki="Health / check", title="One", content="[[Two]]")
        wiki = await eventually(
            lambda: tools.get_wiki_health(wiki="Health / check"), lambda it: it["state"] == "ok", 90
        )
        assert (await tools.get_service_health())["workers"] == 1
    with service.http() as http:
        assert http.get(f"/api/v1/wikis/{wiki['wiki_id']}/health").json()["counts"] == wiki["counts"]

    shown = service.cli("health", "--wiki", "Health / check")
    assert (shown.returncode, "1 broken" in shown.stdout) == (0, True)
    checks = json.loads(service.cli("health", "--json").stdout)["checks"]
    assert {check["name"] for check in checks} >= {"database", "temporal", "index", "model", "disk", "filing"}
