"""The same requests to a service on SQLite and to one on PostgreSQL, in turns; and the time that moving takes."""

import contextlib
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.cluster.rig import say, transcript
from tests.support.postgres import Postgres
from tests.support.service import Service
from wikifold.base.settings import Settings
from wikifold.store.opening import move_to_postgres

_ROUNDS = 150
_STORED = 2_000
_PER_BATCH = 25


def compare_databases():
    with tempfile.TemporaryDirectory() as folder, Postgres(durable=True) as postgres:
        home = Path(folder, "sqlite")
        with (
            Service(home) as small,
            Service(Path(folder, "postgres"), WIKIFOLD_DATABASE_URL=postgres.create_database()) as large,
            contextlib.closing(small.http()) as first,
            contextlib.closing(large.http()) as second,
        ):
            sides = [_requests(first), _requests(second)]
            for name in sides[0]:
                times = [[_timed(side[name], number) for side in sides] for number in range(_ROUNDS)]
                here, there = (median(column) * 1e3 for column in zip(*times, strict=True))
                say(f"{name}: SQLite {here:.1f} ms, PostgreSQL {there:.1f} ms ({there / here:.1f} times)")
        started = time.monotonic()
        rows = sum(move_to_postgres(Settings(home=home, database_url=postgres.create_database())).rows.values())
        say(f"Moving {rows:,} rows took {time.monotonic() - started:.1f} s")


def _requests(http):
    """On a paused wiki, so that no filing competes with them."""

    def call(method, path, **arguments):
        given = {"params" if method == "GET" else "json": arguments}
        return http.request(method, f"/api/v1{path}", **given).raise_for_status().json()

    def messages(number):
        return [{"role": "user", "content": transcript(number)[0]}]

    wiki = call("POST", "/wikis", name="Notes")["wiki_id"]
    call("POST", f"/wikis/{wiki}/pause")
    for first in range(_ROUNDS, _ROUNDS + _STORED, _PER_BATCH):
        batch = [{"messages": messages(number)} for number in range(first, first + _PER_BATCH)]
        call("POST", f"/wikis/{wiki}/transcripts/batch", conversations=batch)
    page = call("POST", f"/wikis/{wiki}/pages", title="Billing", content=transcript(0)[0] * 20)["page_id"]
    return {
        "get_page": lambda _: call("GET", f"/pages/{page}"),
        "search": lambda number: call(
            "GET", "/search", wiki=wiki, query=transcript(number + _ROUNDS)[1], mode="keyword"
        ),
        "add_transcript": lambda number: call("POST", f"/wikis/{wiki}/transcripts", messages=messages(number)),
    }


def _timed(request, number):
    started = time.perf_counter()
    request(number)
    return time.perf_counter() - started
