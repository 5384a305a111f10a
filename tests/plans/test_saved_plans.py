import json
from pathlib import Path

from tests.plans.test_checker import PAGE, verdict
from tests.support.plans import add
from wikifold.plans.jobs import Job, TranscriptCursor
from wikifold.plans.saved_plans import load_plan, save_plan
from wikifold.store.tables import SavedPlan

CURSORS = [TranscriptCursor("k7nhz4aaxf", 2, 3, 40), TranscriptCursor("nfya957a9v", 1, 1, 0)]
EDITS = {
    "pages": [{"page": "new1", "title": "Shipping", "summary": "We ship on Fridays.", "rests_on": ["a1"]}],
    "add": [add("new1", "We ship on Fridays.", 1, "ship on")],
    "move": [{"statements": ["b3"], "page": "new1"}],
    "consolidate": [{"statements": ["b1", "b2"], "text": "Port 80 is open, says `nmap`, and port 443 is shut."}],
    "merge": [{"page": PAGE, "into": "new1"}],
    "name": [{"name": "Ana", "page": "new1"}],
}


async def test_a_saved_plan_comes_back_with_every_kind_of_edit(desk):
    job, plan = Job(desk.wiki, CURSORS), verdict(verify=False, **EDITS).plan
    assert len({type(edit) for edit in plan.edits}) == len(EDITS)
    with desk.services.database.writing() as session:
        save_plan(session, job, plan)
    with desk.services.database.reading() as session:
        assert load_plan(session, job) == plan


async def test_a_plan_that_the_first_release_saved_is_found_and_read(desk):
    """The file and the key are what that release made of `EDITS` and `CURSORS`."""
    plan = verdict(verify=False, **EDITS).plan
    plan.writes[0].files_as = None  # it knew no kinds
    saved = Path(__file__).with_name("saved_by_0.1.json").read_text().replace("abcdefgh24", plan.new_pages[0])
    with desk.services.database.writing() as session:
        key = "e68e32c8635594577e415afe"
        session.add(SavedPlan(subject_id="k7nhz4aaxf", wiki_id=desk.wiki, job_key=key, plan=json.loads(saved)))
    with desk.services.database.reading() as session:
        assert load_plan(session, Job(desk.wiki, CURSORS)) == plan
