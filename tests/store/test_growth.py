"""What a request costs the database, counted in SQLite's own steps and in connections, and so without a clock."""

import pytest
from sqlalchemy import event

from tests.support import launch
from tests.support.desk import Desk
from wikifold.base.clock import UNDATED
from wikifold.store.tables import Page, Statement, Transcript
from wikifold.web.views.article import ArticleQuery, TranscriptQuery, read_article, read_transcript_screen
from wikifold.web.views.changes import read_log, read_page_log
from wikifold.web.views.overviews import read_inbox

pytestmark = pytest.mark.sqlite_only

OTHERS = 2_000


class Meter:
    def __init__(self, engine):
        self.steps = self.held = self.most_held = 0
        event.listen(engine, "checkout", self._take)
        event.listen(engine, "checkin", self._give_back)

    def _take(self, connection, *_):
        connection.set_progress_handler(self._step, 1)
        self.held += 1
        self.most_held = max(self.most_held, self.held)

    def _give_back(self, *_):
        self.held -= 1

    def _step(self):
        self.steps += 1


async def visit(desk, name):
    """Writes, reads and takes back a page, and files a transcript."""
    page_id = (await desk.create_page(wiki=desk.wiki, title=name, content="See [[Notes]].", type="person")).page_id
    await desk.update_page(page_id=page_id, base_revision=1, content="See [[Notes]] first.")
    await desk.undo(change_id=(await desk.get_history(page_id=page_id)).changes[0].change_id)
    transcript_id = (await desk.file(f"{name} keeps the ledger.")).transcript_id
    await desk.get_page(page_id=page_id)
    await desk.get_neighbours(page_id=page_id, depth=2)
    await desk.list_pages(wiki=desk.wiki, type="person")
    await desk.list_pages(wiki=desk.wiki, status="draft")
    await desk.list_transcripts(wiki=desk.wiki, status="ingested")
    await desk.list_statements(wiki=desk.wiki)
    await desk.get_page(page_id=page_id, as_of="2999-01-01", dated_by="said")
    read_article(desk.ctx, page_id, ArticleQuery())
    read_transcript_screen(desk.ctx, transcript_id, TranscriptQuery())
    read_page_log(desk.ctx, page_id, None)
    read_log(desk.ctx, desk.wiki)
    read_inbox(desk.ctx, desk.wiki)
    await desk.delete_page(page_id=page_id)


async def test_other_wikis_cost_nothing_and_no_request_holds_two_connections(desk):
    """Requests that each wait for a second connection can empty the pool, and then wait for ever."""
    await visit(desk, "First")
    meter = Meter(desk.services.database.engine)
    await visit(desk, "Second")
    alone = meter.steps

    elsewhere = (await Desk(desk.services).open("Elsewhere")).wiki
    with desk.services.database.writing() as session:
        for number in range(OTHERS):
            session.add_all([Page(wiki_id=elsewhere, title=f"Page {number}"), Transcript(wiki_id=elsewhere)])
    meter.steps = 0
    await visit(desk, "Third")
    assert meter.steps < 1.5 * alone + OTHERS
    assert meter.most_held == 1


async def test_a_list_of_statements_costs_what_it_shows(desk, model):
    await launch.january(desk, model)
    await launch.dispute_budget(desk, model)
    meter = Meter(desk.services.database.engine)

    async def steps():
        meter.steps = 0
        for filters in ({"state": "open"}, {"kind": "decision"}, {"state": "disputed"}, {"since": "2025-01-01"}):
            assert (await desk.list_statements(wiki=desk.wiki, **filters)).statements
        return meter.steps

    alone = await steps()
    with desk.services.database.writing() as session:
        for number in range(OTHERS):
            page = Page(wiki_id=desk.wiki, title=f"Page {number}", content="- A fact.")
            fact = {"text": "A fact.", "text_hash": "", "block_hash": "", "said_at": UNDATED}
            session.add_all([page, Statement(wiki_id=desk.wiki, page_id=page.id, **fact)])
    assert await steps() < alone + OTHERS
