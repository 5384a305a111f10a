from tests.support.service import eventually
from wikifold.workflows.librarian import LibrarianWorkflow


async def test_a_history_stays_short_enough_to_be_replayed_after_a_restart(desk, workflow):
    first_run, said = None, 0
    while not first_run or (await workflow.describe()).run_id == first_run:
        await desk.say(f"Crate {(said := said + 1)} has arrived.", wait_seconds=60)
        first_run = first_run or (await workflow.describe()).run_id
        assert (await workflow.describe()).history_length <= 250
    await eventually(lambda: workflow.query(LibrarianWorkflow.status), lambda state: state.filed == said)
