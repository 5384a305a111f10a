"""Where PostgreSQL by itself would answer differently from SQLite, and setting it up."""

import asyncio
import base64
import contextlib
import random
import subprocess
import sys

import pytest

from tests.support.traces import files_holding
from wikifold.base.errors import InvalidInputError, SetupError, WikifoldError
from wikifold.base.settings import Settings
from wikifold.base.text import name_key
from wikifold.store.opening import open_database
from wikifold.store.tables import Page

OPEN = """
import sys
from wikifold.base.settings import Settings
from wikifold.store.opening import open_database
import alembic.command, psycopg
print(flush=True), input()
print(open_database(Settings(database_url=sys.argv[1]))[1])
"""


def test_nodes_that_start_at_once_migrate_once(new_postgres_url):
    command = [sys.executable, "-c", OPEN, new_postgres_url(migrated=False).replace("postgresql:", "postgres:")]
    nodes = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    for node in nodes:
        node.stdout.readline()
    for node in nodes:
        print(file=node.stdin, flush=True)
    assert len({node.communicate()[0] for node in nodes}) == 1, "one installation"
    assert [node.returncode for node in nodes] == [0, 0, 0]


def test_what_is_wrong_with_a_url_is_said_in_one_line_without_its_password(new_postgres_url):
    good = new_postgres_url(migrated=False)
    latin = new_postgres_url(migrated=False, options="ENCODING LATIN1 LOCALE_PROVIDER libc")
    for url, cause in [
        (good.replace("wikifold:", "wikifold:hunter2"), "password authentication failed"),
        (good + "_missing", "does not exist"),
        (latin, "encoding is LATIN1"),
        ("postgresql://me:hunter2/wikifold", "malformed"),
        ("hunter2", "Could not parse"),
        ("mysql://me:hunter2@127.0.0.1/wikifold", "must begin with postgresql://"),
    ]:
        with pytest.raises(SetupError, match=cause) as refusal:
            open_database(Settings(database_url=url))
        assert not any(part in str(refusal.value) for part in ("hunter2", "\n"))


@pytest.mark.both_databases
async def test_pages_come_in_the_order_of_their_code_points(desk):
    titles = ["a b", "ab", "A-c", "_x", "Émile", "Zoe", "日本", "10", "9", "a.b", "éa", "eb"]
    for title in titles:
        await desk.create_page(wiki=desk.wiki, title=title, content="Words.")
    assert [head.title for head in (await desk.list_pages(wiki=desk.wiki)).pages] == sorted(titles, key=name_key)


@pytest.mark.both_databases
async def test_nul_is_no_internal_error(desk):
    filed = await desk.file("The hedge\x00 was trimmed.", title="A\x00B", external_id="x\x00" + "🦀" * 490)
    assert (filed.status, filed.title) == ("ingested", "AB")

    def cursor(place):
        return base64.urlsafe_b64encode(place.encode()).decode()

    with contextlib.suppress(InvalidInputError):
        await desk.list_pages(wiki=desk.wiki, cursor=cursor('["\\u0000", ""]'))


@pytest.mark.both_databases
async def test_the_longest_names_fit_an_index_or_are_refused_by_name(desk):
    chance = random.Random(1)

    def drawn(first, last, count=200):
        return "".join(chr(chance.randint(first, last)) for _ in range(count))

    widest = drawn(0x20000, 0x2A000)
    await desk.create_page(wiki=desk.wiki, title=widest, shelf=widest, content=f"[[{drawn(0x20000, 0x2A000, 300)}]]")
    # Each of these characters stands for a whole word, which a name's key spells out.
    swelling = f"[[{drawn(0x3300, 0x3357, 300)}]]"
    try:
        await desk.create_page(wiki=desk.wiki, title=drawn(0x3300, 0x3357), shelf=widest, content=swelling)
    except WikifoldError as refusal:
        assert "too long" in str(refusal)
        assert len(desk.rows(Page)) == 1


@pytest.mark.postgres_only
async def test_connections_that_the_server_has_dropped_are_replaced_unnoticed(desk, postgres):
    await asyncio.gather(*(desk.say(f"Crate {number} was counted.") for number in range(4)))
    assert postgres.run(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = 'wikifold' "
        f"AND datname = '{desk.services.database.engine.url.database}'"
    )
    assert (await desk.file("The hedge was trimmed.")).status == "ingested"


@pytest.mark.postgres_only
async def test_the_documented_steps_clear_forgotten_words_from_the_servers_tables(desk, postgres, storage):
    secret = (await desk.file("The xylophone is in the attic.", "The xylophone is blue.")).transcript_id
    await desk.file("The hedge was trimmed.")
    postgres.run("ANALYZE", storage.url)  # as autovacuum would, which keeps samples
    await desk.forget_transcript(transcript_id=secret)
    ((number,),) = postgres.run("SELECT oid FROM pg_database WHERE datname = current_database()", storage.url)
    tables = postgres.folder / f"data/base/{number}"
    postgres.run("CHECKPOINT")
    assert files_holding(tables, "xylophone"), "deleted rows stay in the server's files"
    for step in ("ANALYZE", "VACUUM FULL", "CHECKPOINT"):
        postgres.run(step, storage.url)
    assert not files_holding(tables, "xylophone")
