"""Has a librarian sit the exam. It takes the workflow's steps itself, so it needs no service and no Temporal."""

import asyncio
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel
from sqlmodel import select

from wikifold.accounts.enrolment import ensure_owner
from wikifold.core import Call, Core
from wikifold.errors import SetupError
from wikifold.librarian import jobs
from wikifold.librarian.librarian import Librarian
from wikifold.pages.lookup import LISTED
from wikifold.scoring import phrases
from wikifold.scoring.exam import Exam
from wikifold.scoring.marking import Mark, mark
from wikifold.settings import Settings
from wikifold.store.tables import Page, Spending, Wiki
from wikifold.transcripts.operations import add_transcript, get_receipt
from wikifold.wikis.operations import create_wiki

_PATIENCE_SECONDS = 120  # of backing off, for each conversation
_PASSING_HOLDS = ("rate_limited", "provider_down")


class Result(BaseModel):
    model: str
    seed: int
    conversations: int  # that the librarian got through
    failures: list[str]  # why, for each that it could not file
    stopped: str | None  # why it didn't get through them all
    pages: int
    calls: int
    cost: float
    seconds: float
    marks: list[Mark]


def sit(exam: Exam, settings: Settings, on_filed: Callable[[], object] = lambda: None) -> Result:
    with TemporaryDirectory(prefix="wikifold-score-") as scratch:
        # Named one by one, so that no setting can lead to a real database, service or backup folder.
        apart = Settings(
            home=Path(scratch) / "home",
            cache=settings.cache,
            model=settings.model,
            context_tokens=settings.context_tokens,
            daily_budget=settings.daily_budget,
            embedding_model=settings.embedding_model,
        )
        with closing(Core.open(apart)) as core:
            return asyncio.run(_sit(exam, ensure_owner(core), on_filed))


async def _sit(exam: Exam, call: Call, on_filed: Callable[[], object]) -> Result:
    wiki_id = create_wiki(call, "Projects", phrases.PURPOSE).wiki_id
    librarian = Librarian(call.core)
    librarian.warm_up()
    started = time.monotonic()
    done, failures, stopped = 0, [], None
    # One at a time: several that wait together may share a call, and then nothing arrives out of order.
    for talk in exam.conversations:
        added = await add_transcript(call, wiki_id, talk.messages, talk.title, talk.occurred_at)
        stopped = await _drain(call.core, librarian, wiki_id)
        progress = get_receipt(call, added.transcript_id)
        if progress.status in ("ingested", "failed"):
            done += 1
            on_filed()
        if progress.receipt and progress.receipt.error:
            failures.append(progress.receipt.error)
        if stopped:
            break
    if stopped and not done:
        raise SetupError(stopped)
    seconds = time.monotonic() - started
    with call.core.database.reading() as session:
        pages = session.exec(select(Page).where(LISTED)).all()
        spent = session.exec(select(Spending)).all()
        return Result(
            model=call.core.settings.model,
            seed=exam.seed,
            conversations=done,
            failures=failures,
            stopped=stopped if done < len(exam.conversations) else None,
            pages=len(pages),
            calls=sum(day.calls for day in spent),
            cost=round(sum(day.cost for day in spent), 6),
            seconds=round(seconds, 1),
            marks=mark((one for one in exam.planted if one.settled_after <= done), pages),
        )


async def _drain(core: Core, librarian: Librarian, wiki_id: str) -> str | None:
    """File and tidy until nothing is left. Returns the reason if that can't be done."""
    waited = 0.0
    while (claim := librarian.claim(wiki_id, 1)).jobs or claim.hold:
        for job in claim.jobs:
            if (await librarian.plan(job)).result == jobs.PLANNED:
                librarian.commit(job)
        if claim.hold == "budget_reached":
            return (
                f"It reached the cap of ${core.settings.daily_budget:.2f}. Raise WIKIFOLD_DAILY_BUDGET to go further."
            )
        if claim.hold:
            waited += claim.wait_seconds or 0
            if claim.hold not in _PASSING_HOLDS or waited > _PATIENCE_SECONDS:
                with core.database.reading() as session:
                    return session.get_one(Wiki, wiki_id).hold_reason
            await asyncio.sleep(claim.wait_seconds or 0)
    return None
