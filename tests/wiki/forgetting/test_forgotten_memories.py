from tests.support.traces import rows_with
from wikifold.base.clock import now
from wikifold.features.mirrors.interface import Memory
from wikifold.features.mirrors.runner import store_memory
from wikifold.store.changes import lock_wiki


async def test_a_mirrors_memory_of_a_forgotten_statement_is_not_read_back(desk):
    private = "The gate code is zebracorn."
    await desk.forget_transcript(transcript_id=(await desk.file(private)).transcript_id)
    with desk.services.database.writing() as session:
        wiki, memory = lock_wiki(session, desk.wiki), Memory("house.md", "House", now(), 1)
        assert store_memory(
            session, wiki, desk.ctx.author, "openviking:house", memory, f"- {private}\n- The roof is flat."
        )
    assert (rows_with(desk.services, "zebracorn"), "message" in rows_with(desk.services, "roof")) == ([], True)
