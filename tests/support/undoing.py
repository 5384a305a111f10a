"""Finding changes to undo, and reading what is left."""

from wikifold.markdown.document import Document
from wikifold.store.tables import Change


def change_that(desk, reason):
    (change,) = desk.rows(Change, Change.wiki_id == desk.wiki, Change.reason == reason)
    return change.id


async def undo_filing(desk, transcript_id):
    return await desk.undo(change_id=change_that(desk, f"Filed Transcript:{transcript_id}"))


async def facts(desk, title="Notes"):
    page = (await desk.pages()).get(title)
    return [placed.block.text for placed in Document(page.content).facts()] if page else []


async def all_facts(desk):
    """Those of every page, whatever its title, and without the summaries that quote them."""
    return [placed.block.text for page in (await desk.pages()).values() for placed in Document(page.content).facts()]


async def summary(desk):
    (page,) = (await desk.pages()).values()
    return Document(page.content).summary()
