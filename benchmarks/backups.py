"""python -m benchmarks.backups [TRANSCRIPTS]: backing up and restoring a small home, and one ten times its size.

The yardstick is the usual script: `tar czf` of the stopped home's database, which is neither consistent while the
service runs, nor verified. With --postgres, each home is also restored into a PostgreSQL server, and backed up from it.
"""

import argparse
import asyncio
import random
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import wordfreq

from tests.support.environment import clean_environment
from tests.support.postgres import Postgres
from tests.support.service import WIKIFOLD, Service
from wikifold.accounts.users import ensure_owner
from wikifold.base.settings import Settings
from wikifold.operations.filing import pause_filing
from wikifold.operations.imports import add_transcripts
from wikifold.operations.pages import create_page
from wikifold.operations.wikis import create_wiki
from wikifold.services.context import Services
from wikifold.wiki.transcripts.conversation import Conversation

WORDS = wordfreq.top_n_list("en", 20_000)
BATCH = 100


def fill(home, transcripts):
    """Twenty messages of 60 words in each transcript, and a page of 600 words for every ten."""
    chance = random.Random(transcripts)

    def prose(count):
        return " ".join(WORDS[int(len(WORDS) ** chance.random()) - 1] for _ in range(count)) + "."

    with closing(Services.open(Settings(home=home))) as services:
        call = ensure_owner(services)
        wiki = create_wiki(call, "Bench").wiki_id
        pause_filing(call, wiki)
        for _ in range(transcripts // BATCH):
            talks = [[{"role": "user", "content": prose(60)} for _ in range(20)] for _ in range(BATCH)]
            add_transcripts(call, wiki, [Conversation(messages=messages) for messages in talks])
        for number in range(transcripts // 10):
            create_page(call, wiki, f"Page {number}", "\n\n".join(prose(60) for _ in range(10)))


def timed(*command, **environment):
    started = time.perf_counter()
    subprocess.run(command, env=clean_environment(**environment), check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def measure(folder, transcripts, postgres_url):
    home, backups = folder / "home", folder / "backups"
    fill(home, transcripts)
    size = (home / "wikifold.db").stat().st_size
    tar = timed("tar", "czf", folder / "plain.tgz", "-C", home, "wikifold.db")

    def wikifold(*arguments, at=home, **environment):
        return timed(*WIKIFOLD, *arguments, WIKIFOLD_HOME=str(at), WIKIFOLD_BACKUP_DIR=str(backups), **environment)

    times = {"backup, stopped": wikifold("backup")}
    (backup,) = backups.iterdir()
    times["restore to a new home"] = wikifold("restore", backup, at=folder / "new")
    times["restore over data"] = wikifold("restore", backup, "--yes", at=folder / "new")
    with Service(home, WIKIFOLD_BACKUP_DIR=str(backups)) as service:  # which is busy indexing all that
        asyncio.run(service.temporal())
        times["backup, running"] = wikifold("backup")
    if postgres_url:
        there = {"at": folder / "node", "WIKIFOLD_DATABASE_URL": postgres_url}
        times["restore to PostgreSQL"] = wikifold("restore", backup, **there)
        times["backup of PostgreSQL"] = wikifold("backup", **there)
    print(f"{transcripts:,} transcripts: {size / 1e6:.0f} MB, backed up in {backup.stat().st_size / 1e6:.0f} MB")
    print(f"  {'tar czf':24}{tar:6.2f} s")
    for name, seconds in times.items():
        print(f"  {name:24}{seconds:6.2f} s  {seconds / tar:5.2f} × tar", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", nargs="?", type=int, default=1_000, help="in the small home")
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        server = options.postgres and stack.enter_context(Postgres(durable=True))
        for transcripts in (options.transcripts, options.transcripts * 10):
            with tempfile.TemporaryDirectory() as folder:
                measure(Path(folder), transcripts, server and server.create_database("template0"))


if __name__ == "__main__":
    main()
