"""Random plans and hand edits, sent through the same checker and commit as any others."""

import itertools

from tests.support.plans import add, source, supersede
from wikifold.librarian.briefing.briefer import Briefer
from wikifold.markdown.document import Document
from wikifold.plans.checker import check
from wikifold.plans.commit import commit_plan
from wikifold.plans.edits.pages import Merge
from wikifold.plans.plan import Plan
from wikifold.store.changes import Author, lock_wiki
from wikifold.store.tables import Page

_FORMS = [
    "Fact {0}.",
    "Fact {0}, run so:\n\n```\nrun {0}\n```",
    "```\nrun {0}\n```",
    "|fact|\n|-|\n|{0}|",
    "1. Fact {0}",
]
_HEADINGS = ["", "", "Topic", "History", "C#"]
_EDITS = ["add", "add", "add", "confirm", "supersede", "supersede", "move", "split", "merge", "consolidate", "describe"]


class RandomWiki:
    """Each transcript's words hold a marker of its own, `mark<number>x`."""

    def __init__(self, desk, random):
        self.desk, self.random = desk, random
        self.markers = {}  # by transcript id
        self._numbers = itertools.count()

    def pages(self):
        return sorted(
            self.desk.rows(Page, Page.wiki_id == self.desk.wiki, Page.status == "active"), key=lambda p: p.created_at
        )

    async def file_a_plan(self):
        """Returns the (page id, block hash) of every block that the plan may have touched."""
        desk, random = self.desk, self.random
        marker = f"mark{next(self._numbers)}x"
        texts = [random.choice(_FORMS).format(f"{marker}{letter}") for letter in "abcdef"]
        transcript_id = await desk.say(*texts, on=f"{random.choice([2020, 2025, 2030])}-0{random.randint(1, 9)}-01")
        self.markers[transcript_id] = marker
        (job,) = desk.librarian.claim(desk.wiki, 1).jobs
        briefer = Briefer(desk.services)
        briefing = briefer.brief(job, desk.librarian.planner.budget())
        for page in self.pages():
            briefer.open_page(briefing, page.id)
        facts = sorted(briefing.statements.values(), key=lambda fact: fact.text)

        plan, named = self._plan(marker, texts, facts)
        checked = check(Plan.model_validate(plan), briefing).plan.model_copy(update={"model": "random"})
        with desk.services.database.writing() as session:
            commit_plan(session, lock_wiki(session, desk.wiki), job, checked, Author("Librarian"))
        merged = {merge.page for merge in checked.edits_of(Merge)}
        moved = {fact.block_hash for fact in facts if fact.handle in named or fact.page_id in merged}
        return {
            (fact.page_id, fact.block_hash)
            for fact in facts
            if fact.block_hash in moved or (merged and fact.heading == "Relations")
        }

    def _plan(self, marker, texts, facts):
        random = self.random
        plan = {kind: [] for kind in ("pages", "add", "confirm", "supersede", "move", "merge", "consolidate", "name")}
        pages = [page.id for page in self.pages()]
        handles = [fact.handle for fact in facts]
        named = set()

        def some(most):
            chosen = random.sample(handles, min(len(handles), most))
            named.update(chosen)
            return chosen

        for number, text in enumerate(texts[: random.randint(1, 6)], start=1):
            edit = random.choice(_EDITS) if handles and pages else "add"
            if edit == "split" or not pages:
                pages.append(f"new{number}")
                plan["pages"].append({"page": pages[-1], "title": f"Page {marker}{number}"})
            page = pages[-1] if edit == "split" else random.choice(pages)
            heading = random.choice([*_HEADINGS, f"On {marker}"])
            if edit == "add":
                plan["add"].append(add(page, text, number, heading=heading))
                handles.append(f"a{len(plan['add'])}")
            elif edit == "confirm":
                plan["confirm"].append({"statement": some(1)[0], "sources": source(number, text)})
            elif edit == "supersede":
                plan["supersede"].append(supersede(some(1)[0], text, number))
            elif edit in ("move", "split"):
                plan["move"].append({"statements": some(3), "page": page, "heading": heading})
            elif edit == "merge":
                plan["merge"].append({"page": random.choice(pages), "into": page})
            elif edit == "consolidate":
                parts = _plain(facts, page)[: random.randint(2, 4)]
                named.update(part.handle for part in parts)
                text = "Together: " + " ".join(part.text for part in parts)
                plan["consolidate"].append({"statements": [part.handle for part in parts], "text": text})
            else:
                basis = _plain(facts, page)
                summary = {"summary": f"In short: {basis[0].text}", "rests_on": [basis[0].handle]} if basis else {}
                words = {"title": f"Broader {marker}{number}", "shelf": f"Shelf {marker}", "tags": [marker]}
                plan["pages"].append({"page": page} | words | summary)
                plan["name"].append({"name": f"{marker}a", "page": page})
        return plan | {"left_out": f"The rest of {marker}."}, named

    async def edit_by_hand(self):
        if not (pages := self.pages()):
            return
        page = self.random.choice(pages)
        blocks = [placed.block for placed in Document(page.content).facts()]
        edit = self.random.choice(["delete", "reword", "append"]) if blocks else "append"
        if edit == "append":
            content = f"Typed {next(self._numbers)}.\n\n{page.content}"
        else:
            block = self.random.choice(blocks)
            new = "" if edit == "delete" else block.source.replace("Fact", "Reworded fact")
            content = page.content.replace(block.source, new, 1)
        await self.desk.update_page(page_id=page.id, base_revision=page.revision, content=content)


def _plain(facts, page):
    """That page's filed statements of one line."""
    return [fact for fact in facts if fact.page_id == page and not fact.by_hand and "\n" not in fact.text]
