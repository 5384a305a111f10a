"""Runs an exam against a librarian. It files in this process, so it needs no service and no Temporal."""

import asyncio
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel
from sqlmodel import select

from wikifold.accounts.users import ensure_owner
from wikifold.base.errors import SetupError
from wikifold.base.settings import Settings
from wikifold.base.text import ID_PATTERN, one_line
from wikifold.evals import exam
from wikifold.evals.exam import PURPOSE, Exam, Kind, Planted
from wikifold.librarian.librarian import Librarian
from wikifold.llm.holds import seconds_held
from wikifold.markdown.document import Document
from wikifold.markdown.links import CITATION
from wikifold.operations.transcripts import add_transcript, get_receipt
from wikifold.operations.wikis import create_wiki
from wikifold.services.context import RequestContext, Services
from wikifold.store.tables import Page, Spending, Wiki
from wikifold.wiki.pages.lookup import LISTED

_MAX_WAIT_SECONDS = 120  # of backing off, for each conversation

_PAGE_LINK = re.compile(rf"Page:({ID_PATTERN})")
_THOUSANDS = re.compile(r"(?<=\b\d\d)[,.'’\s](?=\d{3}(?!\d))")
_WORD = re.compile(r"[^\W\d_]+|\d+")
_REFUSAL = re.compile(
    r"\b(?:no|not|never|against|reject\w*|declin\w+|refus\w+|dismiss\w+|veto\w*|dropp\w+|down|ruled)\b|n['’]t\b", re.I
)
_PROJECTS = {name.casefold() for name, _ in exam.PROJECTS}


# Grades the pages as a reader finds them. The timeline doesn't count: old values belong there.


class Mark(BaseModel):
    kind: Kind
    right: bool
    said: str
    on_pages: list[str]  # whatever holds its value, or the one that it replaces


@dataclass(frozen=True)
class _PagePassage:
    text: str
    words: set[str]
    projects: set[str]


def grade(planted: Iterable[Planted], pages: Sequence[Page]) -> list[Mark]:
    passages = list(_passages(pages))
    marks = []
    for item in planted:
        with_value = [passage for passage in passages if item.value.casefold() in passage.words]
        stale = [passage for passage in passages if item.replaces.casefold() in passage.words]
        if item.kind == "fact" or item.replaces:
            right = not stale and any(item.project.casefold() in passage.projects for passage in with_value)
        elif item.kind == "refused_suggestion":  # the prompt lets it be kept, as something that was turned down
            right = all(_REFUSAL.search(passage.text) for passage in with_value)
        else:
            right = not with_value
        on_pages = list(dict.fromkeys(passage.text for passage in (*with_value, *stale)))
        marks.append(Mark(kind=item.kind, right=right, said=item.said, on_pages=on_pages))
    return marks


def _passages(pages: Sequence[Page]) -> Iterator[_PagePassage]:
    titles = {page.id: page.title for page in pages}
    for page in pages:
        document = Document(page.content)
        for label in (page.title, page.shelf, *page.tags, *(piece.title for piece in document.pieces())):
            yield _PagePassage(label, _words(label), set())
        for placed in document.placed():
            text = CITATION.sub("", placed.block.text)
            text = one_line(_PAGE_LINK.sub(lambda link: titles.get(link[1], ""), text))
            # It is about the projects that it names; failing that, those of its heading, and then of its page.
            projects = (_words(label) & _PROJECTS for label in (text, placed.topic, page.title))
            yield _PagePassage(text, _words(text), next(filter(None, projects), set()))


def _words(text: str) -> set[str]:
    return set(_WORD.findall(_THOUSANDS.sub("", text).casefold()))


# Runs an exam against a librarian.


class EvalResult(BaseModel):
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


def run_exam(exam: Exam, settings: Settings, on_filed: Callable[[], object] = lambda: None) -> EvalResult:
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
            return asyncio.run(_run_exam(exam, ensure_owner(services), on_filed))


async def _run_exam(exam: Exam, ctx: RequestContext, on_filed: Callable[[], object]) -> EvalResult:
    wiki_id = create_wiki(ctx, "Projects", PURPOSE).wiki_id
    librarian = Librarian(ctx.services)
    librarian.warm_up()
    started = time.monotonic()
    done, failures, stopped = 0, [], None
    # One at a time: several that wait together may share a call, and then nothing arrives out of order.
    for conversation in exam.conversations:
        added = await add_transcript(ctx, wiki_id, conversation.messages, conversation.title, conversation.occurred_at)
        async for _outcome in librarian.drain(wiki_id, max_wait=_MAX_WAIT_SECONDS):
            pass
        stopped = _why_stopped(ctx.services, wiki_id)
        progress = get_receipt(ctx, added.transcript_id)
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
    with ctx.services.database.reading() as session:
        pages = session.exec(select(Page).where(LISTED)).all()
        spending = session.exec(select(Spending)).all()
        return EvalResult(
            model=ctx.services.settings.model,
            seed=exam.seed,
            conversations=done,
            failures=failures,
            stopped=stopped if done < len(exam.conversations) else None,
            pages=len(pages),
            calls=sum(row.calls for row in spending),
            cost=round(sum(row.cost for row in spending), 6),
            seconds=round(seconds, 1),
            marks=grade((item for item in exam.planted if item.settled_after <= done), pages),
        )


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
