"""Filing exact statements with no model, and reading a dossier as the auditor would get it."""

import itertools
import re
from dataclasses import dataclass

from tests.support.plans import add, read_briefing, source
from wikifold.librarian.briefing.briefer import Briefer
from wikifold.llm.budgets import Budget
from wikifold.plans.checker import check
from wikifold.plans.commit import LIBRARIAN, commit_plan
from wikifold.plans.jobs import Job
from wikifold.plans.plan import Plan
from wikifold.plans.staleness import cursor_of
from wikifold.store.changes import Author, lock_wiki
from wikifold.store.tables import Page, Transcript

_NUMBERS = itertools.count()


@dataclass
class Planted:
    page_id: str
    transcript_id: str


async def plant(desk, title, *statements, on=None, summary="", relations=(), heading="", edits=None, **fields):
    """Say the statements, and file them word for word on that page. `relations` are pairs of type and page id."""
    said = [*statements, *(f"It is a case of {relation}, with {target}." for relation, target in relations)]
    transcript_id = await desk.say(*said, on=on, external_id=f"planted {next(_NUMBERS)}")
    job = Job(desk.wiki, [cursor_of(*desk.rows(Transcript, Transcript.id == transcript_id))])
    briefer = Briefer(desk.services)
    briefing = briefer.brief(job, Budget.for_model())
    page = next((one.id for one in desk.rows(Page, Page.wiki_id == desk.wiki, Page.title == title)), "new1")
    for page_id in (page, *(target for _, target in relations)):
        briefer.open_page(briefing, page_id)
    plan = {
        "pages": [{"page": page, "title": title, "summary": summary, **fields}],
        "add": [add(page, text, number, heading=heading) for number, text in enumerate(statements, start=1)],
        "relate": [
            {"page": page, "relation": relation, "target": target, "sources": source(number, said[number - 1])}
            for number, (relation, target) in enumerate(relations, start=len(statements) + 1)
        ],
    }
    verdict = check(Plan.model_validate(plan | (edits(page) if edits else {})), briefing, verify=False)
    assert not verdict.errors, verdict.errors
    with desk.services.database.writing() as session:
        commit_plan(session, lock_wiki(session, desk.wiki), job, verdict.plan, Author(LIBRARIAN))
    return Planted(verdict.plan.pages[0].page, transcript_id)


class Dossier:
    def __init__(self, request):
        self.text = text = "\n".join(request.texts)
        briefed = read_briefing(text)
        self.statements, self.homes, self.pages = briefed.statements, briefed.homes, briefed.pages
        self.handle = briefed.handle
        self.audited = re.search(r"Audit these pages: (.*)", text)[1].split()
        self.pairs = [
            line.split() for part in re.findall(r"<pairs>\n(.*?)\n</pairs>", text, re.S) for line in part.splitlines()
        ]

    def shows(self, *words):
        return all(any(part in text for text in self.statements.values()) for part in words)

    def conflict(self, one, other, verdict="replaces"):
        """As an answer's list, which is empty unless both statements are shown."""
        if not self.shows(one, other):
            return []
        return [{"one": self.handle(one), "other": self.handle(other), "verdict": verdict, "why": "They differ."}]


def auditor(answer, otherwise=None):
    """A stand-in that audits with `answer(dossier)`, and leaves the librarian's calls to `otherwise`."""

    def respond(request):
        return answer(Dossier(request)) if "Audit these pages:" in request.briefing else otherwise(request)

    return respond
