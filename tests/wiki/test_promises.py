"""Add, file, edit, undo and forget in any order, with the design's five promises checked after every step."""

import asyncio
import contextlib
import itertools
import os
from random import Random

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from tests.support.awkward import awkward_markdown
from tests.support.desk import Desk
from tests.support.invariants import assert_sound
from tests.support.random_plans import RandomWiki
from tests.support.traces import rows_with
from wikifold.base.errors import ConflictError
from wikifold.base.text import estimate_tokens
from wikifold.librarian.briefing.briefer import Briefer
from wikifold.librarian.briefing.text import briefing_text
from wikifold.llm.budgets import Budget
from wikifold.store.tables import Change, Evidence, Page, Statement, TimelineEntry, Transcript

SMALL_BUDGET = Budget(window=500, page_list=60, statements=100, output=0)


@pytest.mark.slow
def test_the_five_promises_hold_after_every_step(open_services, database_kind):
    services, numbers = open_services(), itertools.count()

    class Wiki(RuleBasedStateMachine):
        @initialize(content=awkward_markdown(), seed=st.integers(0, 2**32))
        def start(self, content, seed):
            self.desk = asyncio.run(Desk(services).open(f"Wiki {next(numbers)}"))
            self.random = Random(seed)
            self.wiki = RandomWiki(self.desk, self.random)
            self.timeline = set()
            asyncio.run(self.desk.create_page(wiki=self.desk.wiki, title="Mine", content=content))
            for _ in range(2):
                self.file()

        @rule()
        def file(self):
            asyncio.run(self.wiki.file_a_plan())

        @rule()
        def file_again(self):
            self.file()

        @rule()
        def edit(self):
            asyncio.run(self.wiki.edit_by_hand())

        @rule()
        def add_and_take_back(self):
            """Promise 5: whatever the wiki holds by now, a briefing keeps to its budget."""
            asyncio.run(self.desk.say(f"A fact about mark{next(numbers)}y."))
            (job,) = self.desk.librarian.claim(self.desk.wiki, 1).jobs
            assert estimate_tokens(briefing_text(Briefer(services).brief(job, SMALL_BUDGET))) < 700
            asyncio.run(self.desk.undo(change_id=self.changes()[-1].id))

        @rule()
        def undo_any(self):
            """Promise 4: it is undone, or refused with the changes in its way named and nothing altered."""
            change = self.random.choice([change for change in self.changes()[1:] if not change.final])
            if "Transcript" in change.reason and not change.reason.startswith("Filed"):
                return
            before = self.state()
            try:
                asyncio.run(self.desk.undo(change_id=change.id))
            except ConflictError as refusal:
                assert self.state() == before
                assert "forgotten" in str(refusal) or any(
                    later.id in str(refusal) for later in self.changes()[change.number :]
                )
            self.drop_pending()

        @rule(by_hand=st.booleans())
        def undo_and_redo_at_once(self, by_hand):
            before, last = self.state(), self.changes()[-1].number
            self.edit() if by_hand else self.file()
            after, change = self.state(), self.changes()[-1]
            if change.number > last:
                undoing = asyncio.run(self.desk.undo(change_id=change.id))
                assert self.state() == before
                asyncio.run(self.desk.undo(change_id=undoing.change_id))
                assert self.state() == after

        @rule()
        def forget(self):
            """Promise 4: its words are in no row, and every statement with other evidence is still there."""
            if not self.wiki.markers:
                return
            transcript_id = self.random.choice(list(self.wiki.markers))
            marker = self.wiki.markers.pop(transcript_id)
            others = {
                item.statement_id for item in self.desk.rows(Evidence, Evidence.transcript_id.in_(self.wiki.markers))
            }
            before = self.state()
            preview = asyncio.run(self.desk.forget_transcript(transcript_id=transcript_id, preview=True))
            assert self.state() == before
            report = asyncio.run(self.desk.forget_transcript(transcript_id=transcript_id))
            assert report.model_copy(update={"preview": True}) == preview
            assert others == {statement.id for statement in self.desk.rows(Statement, Statement.id.in_(others))}
            if not any(marker in kept.text for kept in report.kept_by_hand):
                assert rows_with(services, marker) == []
            self.timeline = set()

        @rule(ending=st.sampled_from(["a", "b", "1", ""]))
        def forget_text(self, ending):
            """Promise 4: the word is in no row, and every statement without it is still there."""
            word = self.random.choice(list(self.wiki.markers.values()) or ["nowhere"]) + ending
            in_wiki = Statement.wiki_id == self.desk.wiki
            others = {one.id for one in self.desk.rows(Statement, in_wiki) if word not in one.text}
            asyncio.run(self.desk.forget_text(wiki=self.desk.wiki, text=word))
            assert others <= {statement.id for statement in self.desk.rows(Statement, in_wiki)}
            assert not ending or rows_with(services, word) == []
            self.timeline = set()

        @invariant()
        def nothing_is_lost_all_is_sourced_and_the_newer_wins(self):
            assert_sound(self.desk)
            pages = [page.id for page in self.desk.rows(Page, Page.wiki_id == self.desk.wiki)]
            entries = {
                (entry.id, entry.event) for entry in self.desk.rows(TimelineEntry, TimelineEntry.page_id.in_(pages))
            }
            assert entries >= self.timeline, "only forgetting shortens a timeline"
            self.timeline = entries
            assert [change.number for change in self.changes()] == list(range(1, len(self.changes()) + 1))

        def teardown(self):
            with contextlib.suppress(AttributeError):
                asyncio.run(
                    self.desk.delete_wiki(
                        wiki=self.desk.wiki, confirm=asyncio.run(self.desk.find_wiki(wiki=self.desk.wiki)).name
                    )
                )

        def drop_pending(self):
            for pending in self.desk.rows(Transcript, Transcript.status == "pending"):
                self.wiki.markers.pop(pending.id, None)
                asyncio.run(self.desk.forget_transcript(transcript_id=pending.id))
                self.timeline = set()

        def changes(self):
            return sorted(self.desk.rows(Change, Change.wiki_id == self.desk.wiki), key=lambda change: change.number)

        def state(self):
            pages = self.desk.rows(Page, Page.wiki_id == self.desk.wiki, Page.status == "active")
            current = self.desk.rows(Statement, Statement.wiki_id == self.desk.wiki, Statement.state == "current")
            filed = [statement for statement in current if statement.reworded or not statement.by_hand]
            evidence = self.desk.rows(Evidence, Evidence.statement_id.in_([statement.id for statement in current]))
            return (
                {page.id: (page.title, page.shelf, page.tags, page.content) for page in pages},
                {(statement.id, statement.page_id, statement.block_hash, statement.said_at) for statement in filed},
                {(item.statement_id, item.transcript_id, item.message, item.quote) for item in evidence},
            )

    # The rules are the same on both databases, so PostgreSQL needs only enough to run their SQL.
    examples = int(os.environ.get("EXAMPLES", "20" if database_kind == "sqlite" else "5"))
    run_state_machine_as_test(
        Wiki,
        settings=settings(
            max_examples=examples, stateful_step_count=12, phases=[Phase.generate], report_multiple_bugs=False
        ),
    )
