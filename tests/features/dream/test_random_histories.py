"""An auditor with no sense at all, among filings, edits, undos and forgetting: the promises hold, and cycles settle."""

import contextlib
import os
from random import Random
from types import SimpleNamespace

import pytest

from tests.support.invariants import assert_sound
from tests.support.planting import auditor
from tests.support.random_plans import RandomWiki
from tests.support.traces import rows_with
from wikifold.base.errors import ConflictError, NotFoundError
from wikifold.markdown.document import Document
from wikifold.store.tables import Change, Evidence, Page, Statement


def senseless(random):
    def answer(shown):
        handles, pages = sorted(shown.statements, key=shown.statements.get), sorted(shown.pages.items())
        if len(handles) < 2:
            return {}
        page = random.choice(shown.audited)
        own = [handle for handle in handles if shown.homes[handle] == page and "```" not in shown.statements[handle]]
        why = " ".join(shown.statements.values())[:250]
        verdicts = random.choices(["replaces", "replaces", "same", "partly"], k=random.randint(0, 3))
        return {
            "conflicts": [
                dict(zip(("one", "other"), random.sample(handles, 2), strict=True), verdict=verdict, why=why)
                for verdict in verdicts
            ],
            "outdated": [{"statement": random.choice(handles), "why": why}] * (random.random() < 0.3),
            "gaps": [{"statement": random.choice(handles), "question": why}],
            "summaries": [{"page": page, "summary": f"So: {shown.statements[h]}", "rests_on": [h]} for h in own[:1]],
            "merges": [{"page": page, "into": random.choice(pages)[1], "why": why}] * (random.random() < 0.2),
            "relations": [{"statement": h, "should_be": "uses"} for h in handles if "related P" in shown.statements[h]],
        }

    return auditor(answer)


def state(desk):
    pages = desk.rows(Page, Page.status == "active")
    current = desk.rows(Statement, Statement.state == "current", ~Statement.by_hand)
    evidence = desk.rows(Evidence, Evidence.statement_id.in_([statement.id for statement in current]))
    # Without summaries: undo rightly leaves out one that rested on words which a person has since changed.
    return (
        {page.id: (page.title, [one.block.source for one in Document(page.content).facts()]) for page in pages},
        {(statement.id, statement.page_id, statement.block_hash, statement.said_at) for statement in current},
        {(item.statement_id, item.transcript_id, item.message) for item in evidence},
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("EXAMPLES", "0"))) or (0, 9, 10, 19))
async def test_cycles_lose_nothing_settle_and_can_be_taken_back(desk, model, seed, monkeypatch):
    # Ids decide the order of repairs.
    monkeypatch.setattr("wikifold.base.text.secrets", SimpleNamespace(randbits=Random(seed).getrandbits))
    random = Random(seed)
    wiki, model.respond = RandomWiki(desk, random), senseless(random)
    for _ in range(3):
        for _ in range(random.randint(1, 3)):
            await wiki.file_a_plan()
        await wiki.edit_by_hand()
        before, last = state(desk), len(desk.rows(Change))
        filed = {statement.id for statement in desk.rows(Statement, Statement.state == "current")}

        await desk.dream_now()
        assert_sound(desk)
        calls, settled = len(model.requests), state(desk)
        await desk.dream_now()
        assert (len(model.requests), state(desk)) == (calls, settled)
        for finding in (await desk.list_findings(wiki=desk.wiki)).findings:
            with contextlib.suppress(ConflictError, NotFoundError):  # one decision may settle another
                choice = random.randint(1, len(finding.repairs))
                await desk.review_finding(
                    wiki=desk.wiki, finding_id=finding.finding_id, decision="accept", choice=choice
                )
            assert_sound(desk)
        assert {one.state for one in desk.rows(Statement, Statement.id.in_(filed))} <= {"current", "superseded"}

        if random.random() < 0.4:
            for change in sorted(desk.rows(Change, Change.number > last), key=lambda change: -change.number):
                await desk.undo(change_id=change.id)
                assert_sound(desk)
            assert state(desk) == before
        if random.random() < 0.6:
            transcript_id = random.choice(list(wiki.markers))
            marker = wiki.markers.pop(transcript_id)
            report = await desk.forget_transcript(transcript_id=transcript_id)
            await desk.dream_now()
            assert_sound(desk)
            assert any(marker in kept.text for kept in report.kept_by_hand) or rows_with(desk.services, marker) == []
