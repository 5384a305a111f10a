"""The core in this process, on a real database, with the librarian's steps taken by hand instead of by Temporal."""

from functools import partial

from sqlmodel import select

from wikifold.accounts.users import add_user, ensure_owner
from wikifold.features.dream.cycle import DreamCycle
from wikifold.features.dream.steps import MOST_ROUNDS, ROUND, Step
from wikifold.librarian.librarian import Librarian
from wikifold.operations.catalogue import OPERATIONS
from wikifold.services.context import RequestContext

_OPERATIONS = {operation.name: (operation, operation.model()) for operation in OPERATIONS}


class Caller:
    """`await caller.get_page(page_id=…)` checks the arguments as the API does, and runs that operation."""

    def __init__(self, ctx):
        self.ctx = ctx

    def __getattr__(self, name):
        operation, arguments = _OPERATIONS[name]

        async def run(**given):
            return await operation.run(self.ctx, dict(arguments.model_validate(given)))

        return run


class Desk(Caller):
    """The owner of a wiki called Notes."""

    def __init__(self, services):
        super().__init__(ensure_owner(services))
        self.services = services
        self.librarian = Librarian(services)
        self.cycle = DreamCycle(services)

    async def open(self, name="Notes"):
        self.wiki = (await self.create_wiki(name=name)).wiki_id
        return self

    def stranger(self, name="Stranger"):
        with self.services.database.writing() as session:
            user = add_user(session, name)
        return Caller(RequestContext(self.services, user.id, user.name))

    async def say(self, *texts, on=None, role="user", name="Ana", **options):
        """Add a transcript, and return its id."""
        messages = [{"role": role, "name": name, "content": text} if isinstance(text, str) else text for text in texts]
        return (await self.add_transcript(wiki=self.wiki, messages=messages, occurred_at=on, **options)).transcript_id

    async def file(self, *texts, **options):
        """Add a transcript, file it, and return it as it then stands."""
        transcript_id = await self.say(*texts, **options)
        await self.drain()
        return await self.get_transcript(transcript_id=transcript_id)

    async def round(self, slots=1):
        return await self.librarian.run_round(self.librarian.claim(self.wiki, slots).jobs)

    async def drain(self, slots=1):
        outcomes = []
        async for outcome in self.librarian.drain(self.wiki, slots):
            outcomes.append(outcome)
            assert len(outcomes) < 2000, "filing does not come to an end"
        return outcomes

    async def dream_now(self, apply=True):
        """What the Dream Cycle's workflow does, and its report."""
        cycle, run_id = self.cycle, (await self.dream(wiki=self.wiki, apply=apply, wait=0)).run_id
        assert not cycle.begin(self.wiki, run_id, f"dream-of-wiki-{self.wiki}-{run_id}").code
        for number in range(1, MOST_ROUNDS + 1):
            steps = {"lint": cycle.lint, "mend": partial(cycle.mend, round=number), "audit": cycle.audit}
            progress = 0
            for name in ROUND:
                step = Step(more=True)
                while step.more:
                    step = await steps[name](run_id) if name == "audit" else steps[name](run_id)
                    progress += step.done
            if not progress:
                break
        cycle.finish(run_id, "")
        return await self.get_dream_report(wiki=self.wiki, run_id=run_id)

    async def pages(self):
        """By title."""
        heads = (await self.list_pages(wiki=self.wiki)).pages
        return {head.title: await self.get_page(page_id=head.page_id) for head in heads}

    async def page(self, title="Notes"):
        return (await self.pages())[title]

    async def edit(self, page, old, new):
        assert old in page.content
        content = page.content.replace(old, new)
        return await self.update_page(page_id=page.page_id, base_revision=page.revision, content=content)

    def rows(self, table, *conditions):
        with self.services.database.reading() as session:
            return session.exec(select(table).where(*conditions)).all()
