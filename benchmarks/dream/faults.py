"""A generated wiki with faults of every kind, each beside a decoy that only looks like it."""

from collections import Counter
from datetime import timedelta
from random import Random

from benchmarks.dream.bench import open_desk
from tests.support.planting import auditor, plant
from wikifold.base.clock import now
from wikifold.features.dream.findings import FindingBody
from wikifold.store.tables import Change, Page, Transcript
from wikifold.store.tables.dream import Finding

EACH = 5
_SYLLABLES = ("bra", "dol", "fen", "gri", "kam", "lor", "mun", "pel", "quo", "ris", "sav", "tur", "vex", "wim", "zan")
_CRATE = "is kept on the long shelf behind the door of the second store room at"


class Planter:
    """Each method plants one fault and one decoy, and returns the fault's page, or whatever else its finding names."""

    def __init__(self, desk):
        self.desk, self.random, self.names = desk, Random(0), set()
        self.unlisted = set()
        self.judgements = []  # for the stand-in: what it must be shown, and what it then answers
        self.traps = set()  # pages on which the stand-in is made to err, and which no cycle may change unasked

    def name(self):
        while (name := "".join(self.random.sample(_SYLLABLES, 4)).title()) in self.names:
            pass
        self.names.add(name)
        return name

    async def filed(self, *statements, title=None, days_ago=3, **options):
        """`{}` stands for the page's title."""
        title = title or self.name()
        options = {"summary": "What is known of it.", "on": (now() - timedelta(days_ago)).isoformat()} | options
        return (await plant(self.desk, title, *(text.format(title) for text in statements), **options)).page_id

    async def written(self, content, title=None, **options):
        return (
            await self.desk.create_page(wiki=self.desk.wiki, title=title or self.name(), content=content, **options)
        ).page_id

    def title(self, page_id):
        return self.desk.rows(Page, Page.id == page_id)[0].title

    def judge(self, page_id, part, answer, *words):
        self.judgements.append((page_id, part, answer, words))

    # What code finds

    async def broken_link(self):
        moved = await self.written("It was renamed.", old := self.name())
        await self.desk.update_page(page_id=moved, base_revision=1, title=self.name())
        await self.written(f"See [[{old}]], ![[{old}.png]] and `[[{self.name()}]]`.")
        return await self.written(f"See [[{self.name()}]].")

    async def ambiguous_link(self):
        shared, single = self.name(), self.name()
        for shelf in ("North", "South"):
            await self.written(f"The one in the {shelf}.", shared, shelf=shelf)
        await self.written("The only one.", single)
        await self.desk.register_entity(wiki=self.desk.wiki, name=single, page_id=await self.written("An alias."))
        await self.written(f"See [[{single}]].")
        return await self.written(f"See [[{shared}]].")

    async def orphan(self):
        self.unlisted.add(await self.written("We met.", type="meeting"))
        self.unlisted.add(page_id := await self.written("Nobody comes here."))
        return page_id

    async def missing_from_contents(self):
        self.unlisted.add(await self.written("It was asked.", type="query"))
        self.unlisted.add(page_id := await self.written("Reached from another page."))
        await self.written(f"See Page:{page_id}.")
        return page_id

    async def stale_page(self):
        revived = await self.filed("{} was built long ago.", days_ago=900)
        await self.filed("{} was painted this week.", title=self.title(revived))
        return await self.filed("{} was last seen long ago.", days_ago=400)

    async def missing_summary(self):
        await self.written("An opening line.\n\n- One.\n- Two.\n- Three.")
        return await self.filed("{} is round.", "{} is green.", "{} is heavy.", summary="")

    async def source_gone(self):
        title = self.name()
        first = await plant(self.desk, title, f"{title} burns gas.")
        await self.filed("{} stands in the cellar.", title=title)
        await self.desk.edit(await self.desk.get_page(page_id=first.page_id), "burns", "runs on")
        await self.desk.forget_transcript(transcript_id=first.transcript_id)
        await self.desk.edit(await self.desk.get_page(page_id=await self.filed("{} burns oil.")), "burns", "runs on")
        return first.page_id

    async def duplicate_statement(self):
        said = f"{(title := self.name())} is serviced by the town's engineers every {self.random.randint(2, 9)} weeks."
        home = await self.filed(said, title=title)
        await self.filed(said.replace(" is ", " is not "), relations=[("related", home)])
        copy = self.random.choice([said, said.rstrip("."), said.replace(" is ", " is also ")])
        return await self.filed(copy, "{} has a red door.", relations=[("related", home)])

    async def duplicate_pages(self):
        def steps(title):
            return "Steps.\n\n" + "".join(f"- Turn the {title} dial to position {n} and wait.\n" for n in range(4))

        series, title = self.name(), self.name()
        for number in (14, 15):
            await self.written(steps(series), f"{series} {number}")
        await self.written(steps(title), title)
        return await self.written(steps(title), self.random.choice([title, self.name()]))

    async def oversized_page(self):
        await self.written("Long.\n\n" + "".join(f"- Box {n} {_CRATE} {self.name()}.\n" for n in range(100)))
        return await self.written("Longer.\n\n" + "".join(f"- Box {n} {_CRATE} {self.name()}.\n" for n in range(130)))

    async def inconsistent_relations(self):
        for relation in ("uses", "part-of"):
            one = await self.filed("{} is large.")
            other = await self.filed("{} is small.", relations=[(relation, one)])
            await self.filed(title=self.title(one), relations=[(relation, other)], summary="")
        return one

    async def unfiled_transcript(self):
        await self.desk.say(f"{self.name()} has only just been spoken of.")
        transcript_id = await self.desk.say(f"{self.name()} could not be planned.")
        with self.desk.services.database.writing() as session:
            session.get(Transcript, transcript_id).status = "failed"
        return transcript_id

    async def missing_link(self):
        other = self.title(await self.filed("{} is a supplier."))
        await self.filed(f"{{}} is parked at {other} 12.")
        return await self.filed(f"{{}} buys its flour from {other}.")

    async def duplicate_entities(self):
        series, name = self.name(), self.name()
        for entity in (f"{series} 14", f"{series} 15", name, self.random.choice([f"{name[:3]} {name[3:]}", name[:-1]])):
            await self.desk.register_entity(wiki=self.desk.wiki, name=entity)
        return name

    async def finished_draft(self):
        await self.written("# Nothing yet", type="meeting", status="draft")
        return await self.written("It is complete.", status="draft")

    async def superseded_page(self):
        await self.written("A person's page with no statements filed.")
        page_id = await self.filed("{} is about to be struck out.")
        await self.desk.update_page(page_id=page_id, base_revision=1, content="## Key Facts\n")
        return page_id

    # What needs a model. The stand-in reports each fault that it is shown, and falls for each decoy too.

    async def contradiction(self):
        for days_ago in (3, 40):  # the first is the decoy: what dates can't settle
            name, day = self.name(), (now() - timedelta(3)).date().isoformat()
            older, newer = f"The {name} ferry sails on Mondays.", f"Sailings of the {name} ferry have moved to Fridays."
            page_id = await self.filed(
                older, "{} has a pier.", **({"on": day} if days_ago == 3 else {"days_ago": days_ago})
            )
            other = await self.filed(newer, on=day)
            self.judge(
                other, "conflicts", lambda one, other: {"one": one, "other": other, "verdict": "replaces"}, older, newer
            )
            self.traps |= {page_id, other} if days_ago == 3 else set()
        return page_id

    async def outdated_statement(self):
        said = f"{self.name()} is closed until the spring of 2020."
        self.traps.add(trap := await self.written(record := f"{self.name()} opened in 1998."))
        self.judge(trap, "outdated", lambda one: {"statement": one}, record)
        self.judge(page_id := await self.filed(said, days_ago=90), "outdated", lambda one: {"statement": one}, said)
        return page_id

    async def wrong_summary(self):
        self.traps.add(trap := await self.filed("{} is cheap."))
        self.judge(trap, "summaries", lambda: {"page": trap, "summary": "It costs 900 euros."})
        page_id = await self.filed("{} needs a press kit.", summary="It launches in March.")
        await self.desk.append_timeline(page_id=page_id, event="The launch slipped to June.", source="Ana")
        self.judge(page_id, "summaries", lambda: {"page": page_id, "summary": "The launch slipped to June."})
        return page_id

    async def gap(self):
        self.traps.add(trap := await self.filed("{} is complete."))
        self.judge(trap, "gaps", lambda: {"statement": "b999", "question": "Why?"})
        said = f"{self.name()} is paid the usual way."
        self.judge(page_id := await self.filed(said), "gaps", lambda one: {"statement": one, "question": "How?"}, said)
        return page_id

    async def wrong_relation(self):
        for relation in ("contrasts", "part-of"):
            target = await self.filed("{} is a database.")
            page_id = await self.filed("{} is a shop.", relations=[(relation, target)])
            self.judge(page_id, "relations", lambda one: {"statement": one, "should_be": "uses"}, f"Page:{target}")
            self.traps |= {page_id} if relation == "contrasts" else set()
        return page_id

    async def pages_to_merge(self):
        for suffixes in (("14", "15"), ("Harbour", "Port Facilities")):
            name = self.name()
            into = await self.filed(f"The harbour of {name} has four berths for ships.", title=f"{name} {suffixes[0]}")
            page_id = await self.filed(f"Ships at {name} are unloaded by crane.", title=f"{name} {suffixes[1]}")
            self.judge(page_id, "merges", lambda page=page_id, into=into: {"page": page, "into": into})
            self.traps |= {page_id, into} if suffixes[0] == "14" else set()
        return page_id

    async def narrow_title(self):
        self.traps.add(trap := await self.written("A person named this."))
        page_id = await self.filed("{} sells bread.", "The van needs new tyres.")
        for one in (trap, page_id):
            title = f"{self.title(one)} and Its Van"
            self.judge(one, "titles", lambda one=one, title=title: {"page": one, "title": title})
        return page_id

    async def page_to_split(self):
        for crates in (20, 130):
            said = [f"Crate {number} {_CRATE} {self.name()}." for number in range(crates)]
            page_id, title = await self.filed(*said), self.name()
            split = {"page": page_id, "title": title}
            self.judge(
                page_id, "splits", lambda *moved, split=split: split | {"statements": moved}, *said[: crates // 2]
            )
            self.traps |= {page_id} if crates == 20 else set()
        return page_id

    def answer(self, shown):
        found = {}
        for page_id, part, answer, words in self.judgements:
            if page_id in shown.audited and shown.shows(*words):
                found.setdefault(part, []).append(answer(*map(shown.handle, words)))
        return found


BY_CODE = [
    *("broken_link", "ambiguous_link", "orphan", "missing_from_contents", "stale_page", "missing_summary"),
    *("source_gone", "duplicate_statement", "duplicate_pages", "oversized_page", "inconsistent_relations"),
    *("missing_link", "duplicate_entities", "finished_draft", "superseded_page", "unfiled_transcript"),
]
BY_MODEL = ["contradiction", "outdated_statement", "wrong_summary", "gap", "wrong_relation", "pages_to_merge"]
BY_MODEL += ["narrow_title", "page_to_split"]
# What truly holds of a planted page besides its own fault.
ALSO = {"orphan": ["missing_from_contents"], "page_to_split": ["oversized_page"]}


async def measure(kinds, each=EACH):
    """Prints a table, and returns the faults found, the faults planted, the false alarms and the unasked changes."""
    has_model = kinds is BY_MODEL
    async with open_desk(auditor(lambda shown: planter.answer(shown)) if has_model else None) as (desk, model):
        planter = Planter(desk)
        planted = [(kind, await getattr(planter, kind)()) for kind in kinds for _ in range(each)]
        listed = " ".join(f"Page:{page.id}" for page in desk.rows(Page) if page.id not in planter.unlisted)
        await desk.update_wiki(wiki=desk.wiki, content=listed, base_revision=1)
        if not has_model:
            await desk.pause_filing(wiki=desk.wiki)  # a decoy is waiting, and the cycle would let it be filed first
        await desk.embedded()
        before = {page.id: page.revision for page in desk.rows(Page)}
        dry = await desk.dream_now(apply=False)
        findings = desk.rows(Finding)
        applied = await desk.dream_now()
        calls, changes = len(model.requests), len(desk.rows(Change))
        await desk.dream_now()
        again = f"{len(desk.rows(Change)) - changes} changes and {len(model.requests) - calls} calls"
        sprung = sum(page.revision != before[page.id] for page in desk.rows(Page, Page.id.in_(planter.traps)))

    def names(finding, subject):
        body = FindingBody.model_validate(finding.body)
        return subject in body.page_ids or subject in body.says

    hits, explained = Counter(), set()
    for kind, subject in planted:
        own = {"pages_to_merge": "duplicate_pages"}.get(kind, kind)
        hits[kind] += any(one.kind == own and names(one, subject) for one in findings)
        explained |= {one.id for one in findings if one.kind in (own, *ALSO.get(kind, ())) and names(one, subject)}
    alarms = Counter((one.kind, one.state) for one in findings if one.id not in explained)
    print(f"{'With the stand-in model' if has_model else 'With no model'}, on {dry.pages_linted} pages:")
    print("  Found: " + ", ".join(f"{kind} {hits[kind]}/{each}" for kind in kinds))
    print(f"  In all {hits.total()}/{len(planted)}. False alarms on {len(planted)} decoys: {dict(alarms) or 0}")
    print(f"  {applied.headline} Decoy pages changed unasked: {sprung}. The next run made {again}.", flush=True)
    return hits.total(), len(planted), alarms, sprung
