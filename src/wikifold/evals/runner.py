"""Runs an exam against a librarian. It files in this process, so it needs no service and no Temporal."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel
from sqlmodel import select

from wikifold.accounts.users import ensure_owner
from wikifold.base.errors import SetupError
from wikifold.base.settings import Settings
from wikifold.evals.exam import Exam
from wikifold.evals.grading import Mark, conversation_words, grade, page_words
from wikifold.librarian.librarian import Librarian
from wikifold.llm.holds import seconds_held
from wikifold.operations.transcripts import add_transcript, get_receipt
from wikifold.operations.wikis import create_wiki
from wikifold.services.context import RequestContext, Services
from wikifold.store.tables import Page, Spending, Wiki
from wikifold.wiki.pages.lookup import LISTED
from wikifold.wiki.transcripts.conversation import Conversation

_MAX_WAIT_SECONDS = 120  # of backing off, for each conversation


# Files conversations in a home that is thrown away.


@dataclass
class Filing:
    """What became of one wiki's conversations."""

    done: int = 0  # how many the librarian got through
    failures: list[str] = field(default_factory=list)
    stopped: str | None = None
    pages: list[Page] = field(default_factory=list)


class ScratchHome:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._ctx: RequestContext = ensure_owner(services)
        self._librarian = Librarian(services)
        self._librarian.warm_up()

    async def file(
        self, name: str, conversations: Iterable[Conversation], on_filed: Callable[[], object] = lambda: None
    ) -> Filing:
        """File the conversations into a new wiki."""
        wiki_id, filing = create_wiki(self._ctx, name).wiki_id, Filing()
        # One at a time: several that wait together may share a call, and then nothing arrives out of order.
        for one in conversations:
            added = await add_transcript(self._ctx, wiki_id, one.messages, one.title, one.occurred_at)
            async for _outcome in self._librarian.drain(wiki_id, max_wait=_MAX_WAIT_SECONDS):
                pass
            filing.stopped = _why_stopped(self._services, wiki_id)
            progress = get_receipt(self._ctx, added.transcript_id)
            if progress.status in ("ingested", "failed"):
                filing.done += 1
                on_filed()
            if progress.receipt and progress.receipt.error:
                filing.failures.append(progress.receipt.error)
            if filing.stopped:
                break
        with self._services.database.reading() as session:
            filing.pages = list(session.exec(select(Page).where(LISTED, Page.wiki_id == wiki_id)))
            session.expunge_all()
        return filing

    def spending(self) -> tuple[int, float]:
        """The calls and their cost, over all wikis."""
        with self._services.database.reading() as session:
            rows = session.exec(select(Spending)).all()
            return sum(row.calls for row in rows), sum(row.cost for row in rows)


@contextmanager
def scratch_home(settings: Settings) -> Iterator[ScratchHome]:
    with TemporaryDirectory(prefix="wikifold-score-") as scratch:
        # Settings are copied one by one, so that no setting can lead to a real database, service or backup folder.
        isolated = Settings(
            home=Path(scratch) / "home",
            cache=settings.cache,
            model=settings.model,
            context_tokens=settings.context_tokens,
            daily_budget=settings.daily_budget,
            embedding_model=settings.embedding_model,
        )
        with closing(Services.open(isolated)) as services:
            yield ScratchHome(services)


def _why_stopped(services: Services, wiki_id: str) -> str | None:
    with services.database.reading() as session:
        wiki = session.get_one(Wiki, wiki_id)
    if seconds_held(wiki) == 0:
        return None
    if wiki.hold_code == "budget_reached":  # its own reason speaks of midnight and restarts
        return (
            f"It reached the cap of ${services.settings.daily_budget:.2f}. Raise WIKIFOLD_DAILY_BUDGET to go further."
        )
    return wiki.hold_reason


# Runs an exam against a librarian.


class EvalResult(BaseModel):
    model: str
    seed: int
    stories: int = 0  # of which something was filed
    conversations: int = 0  # that the librarian got through
    failures: list[str] = []  # why, for each that it could not file
    stopped: str | None = None  # why it didn't get through them all
    pages: int = 0
    page_words: int = 0
    conversation_words: int = 0
    size: float = 0  # the one over the other
    calls: int = 0
    cost: float = 0
    seconds: float = 0
    marks: list[Mark] = []


def run_exam(exam: Exam, settings: Settings, on_filed: Callable[[], object] = lambda: None) -> EvalResult:
    # One home for all the wikis, so that the cap holds for the whole run.
    with scratch_home(settings) as home:
        return asyncio.run(_run_exam(exam, home, settings.model, on_filed))


async def _run_exam(exam: Exam, home: ScratchHome, model: str, on_filed: Callable[[], object]) -> EvalResult:
    result = EvalResult(model=model, seed=exam.seed)
    started = time.monotonic()
    for number, sitting in enumerate(exam.sittings, 1):
        # A file's name could give the librarian a hint.
        filing = await home.file(f"Notes {number}", sitting.conversations, on_filed)
        result.stories += filing.done > 0
        result.conversations += filing.done
        result.failures += filing.failures
        result.pages += len(filing.pages)
        result.page_words += sum(map(page_words, filing.pages))
        result.conversation_words += conversation_words(sitting.conversations[: filing.done])
        result.marks += grade(sitting, filing.pages, filing.done)
        if filing.stopped and result.conversations < len(exam.conversations):
            result.stopped = filing.stopped
            break
    if result.stopped and not result.conversations:
        raise SetupError(result.stopped)
    result.size = round(result.page_words / max(result.conversation_words, 1), 3)
    result.calls, cost = home.spending()
    result.cost, result.seconds = round(cost, 6), round(time.monotonic() - started, 1)
    return result
