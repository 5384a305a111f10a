"""python -m tests.store.homes.make: dumps a small database of today's version, for later ones to open."""

import asyncio
import contextlib
import os
import sqlite3
import tempfile
from pathlib import Path
from unittest.mock import patch

from tests.features.mirrors.notion_stand_in import PARENT, NotionStandIn
from tests.features.vault.support import Vault
from tests.support.anthropic_stand_in import AnthropicStandIn
from tests.support.desk import Desk
from tests.support.environment import clean_environment
from tests.support.plans import add, read_briefing, source, supersede
from wikifold.base.settings import DEFAULT_CLAUDE, Settings
from wikifold.services.context import Services

PASSWORD = "correct horse battery"
FORGOTTEN = "The safe is behind the painting."


async def furnish_notes(desk, model):
    """What every version's dump holds."""
    facts = ["Mirela owns billing.", "PostgreSQL, or Postgres, holds the orders."]
    model.script = [
        {
            "pages": [{"page": "new1", "title": "Billing"}, {"page": "new2", "title": "Databases"}],
            "add": [add("new1", facts[0]), add("new2", facts[1], 2)],
            "relate": [{"page": "new1", "relation": "uses", "target": "new2", "sources": source(2, "the orders")}],
            "name": [{"name": "PostgreSQL", "aliases": ["Postgres"], "type": "tool", "page": "new2"}],
        }
    ]
    await desk.file(*facts, on="2026-04-01")
    newer = "Osvaldo owns billing now."
    model.script = [lambda asked: {"supersede": [supersede(read_briefing(asked.briefing).handle("Mirela"), newer)]}]
    await desk.file(newer, on="2026-11-01")
    content = "Start with [[Postgres]].\n\n## Relations\n\n- part-of [[Billing]]\n"
    page = await desk.create_page(wiki=desk.wiki, title="Handbook", content=content)
    await desk.update_page(page_id=page.page_id, base_revision=1, title="Team Handbook")
    await desk.say("Refunds are made within a week.", on="2026-12-01")


async def furnish_the_rest(desk, folder):
    """People, a folder, a mirror, a Dream Cycle and a forgetting. Returns the token of the wiki's reader."""
    Vault(desk, folder).write({"Runbook.md": "---\npager: 4411\n---\nSee [[Nowhere]].\n"}).import_into(desk)
    await desk.forget_transcript(transcript_id=await desk.say(FORGOTTEN))
    await desk.set_mirror(wiki=desk.wiki, kind="notion", parent=PARENT)
    await desk.run_mirror(wiki=desk.wiki, kind="notion")
    await desk.schedule_dream(wiki=desk.wiki, at="04:30", zone="Europe/Lisbon")
    await desk.dream_now(apply=False)
    await desk.set_password(password=PASSWORD)
    reader = await desk.create_user(name="Reader")
    await desk.share_wiki(wiki=desk.wiki, user="Reader")
    return reader.token


async def main(scratch, model, notion):
    settings = Settings(home=scratch / "home", model=DEFAULT_CLAUDE, **notion.settings)
    with contextlib.closing(Services.open(settings)) as services:
        await furnish_notes(await Desk(services).open(), model)
        token = await furnish_the_rest(await Desk(services).open("Shared"), scratch / "folder")
    with contextlib.closing(sqlite3.connect(settings.database_file)) as connection:
        (version,) = connection.execute("SELECT version_num FROM alembic_version").fetchone()
        lines = [" ".join(line.split()) if line.startswith("CREATE") else line for line in connection.iterdump()]
    with Path(__file__).with_name(f"{version}.sql").open("x", encoding="utf-8") as dump:
        print(f"-- The reader's token: {token}", *lines, sep="\n", file=dump)


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        AnthropicStandIn(lambda _: {}) as claude,
        NotionStandIn() as stand_in,
        patch.dict(os.environ, clean_environment(LOGNAME="Owner", **claude.environment), clear=True),
    ):
        asyncio.run(main(Path(folder), claude, stand_in))
