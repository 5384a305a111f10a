"""What wikis cost when nothing happens to them, and when they are only opened."""

import asyncio
import time

from benchmarks.cluster.rig import megabytes, say, wait_for
from wikifold.base.settings import Settings
from wikifold.plans.jobs import librarian_id
from wikifold.server.temporal_client import connect

_WATCH_SECONDS = 30
_QUIET_SECONDS = 5
_REPORT_LAG_SECONDS = 11  # how long PostgreSQL may sit on an idle connection's counts


def watch_idle(rig):
    """Transactions a second, and the number of events that all librarians' histories gained."""
    wait_for(lambda: _is_quiet(rig), 0)
    time.sleep(_REPORT_LAG_SECONDS)
    events = _history_events(rig)
    transactions, cpu = _transactions(rig), rig.cpu_seconds()
    time.sleep(_WATCH_SECONDS)
    rate, used = (_transactions(rig) - transactions) / _WATCH_SECONDS, rig.cpu_seconds() - cpu
    gained = _history_events(rig) - events
    shares = ", ".join(f"{name} {spent / _WATCH_SECONDS:.1%}" for name, spent in used.items())
    say(
        f"Idle with {len(rig.wikis):,} wikis: {rate:.1f} transactions a second, {gained} workflow events; CPU: {shares}"
    )
    say(f"  Temporal takes {megabytes(rig.temporal)} MB, and its histories hold {events:,} events")
    return rate, gained


def open_wikis(rig):
    """A new node, with no index, searches each wiki in turn."""
    for api in rig.apis:
        api.stop()
    rig.apis, _ = rig.cluster.start(apis=1)
    (api,), sizes, count = rig.apis, {}, len(rig.wikis)
    for visit in ("first", "second"):
        started = time.monotonic()
        for opened, wiki in enumerate(rig.wikis, start=1):
            assert rig.search(0, wiki, "release invoice flower", "hybrid")
            if visit == "first" and opened in (1, count // 10, count // 4, count // 2, count):
                sizes[opened] = megabytes(api)
        say(f"A wiki's {visit} search on a node takes {(time.monotonic() - started) / count * 1e3:.0f} ms")
    say("Memory by wikis opened: " + ", ".join(f"{opened:,}: {size} MB" for opened, size in sizes.items()))
    on_disk = sum(file.stat().st_blocks for file in (api.home / "index").rglob("*") if file.exists()) * 512
    say(f"After a second round: {megabytes(api)} MB, and {on_disk / 1e6:.0f} MB of index files")


def _is_quiet(rig):
    """Indexes and vectors follow in the background, and are done once nothing is written any more."""
    written = "SELECT count(*) FROM vector"
    before, cpu = rig.sql(written), rig.cpu_seconds()
    time.sleep(_QUIET_SECONDS)
    used = rig.cpu_seconds() - cpu
    return rig.sql(written) == before and used["workers"] + used["API nodes"] < _QUIET_SECONDS * 0.05


def _transactions(rig):
    counts = "SELECT xact_commit + xact_rollback FROM pg_stat_database WHERE datname LIKE 'wikifold%'"
    return rig.postgres.run(counts)[0][0]


def _history_events(rig):
    async def count():
        client = await connect(Settings.from_environment(rig.temporal.environment))
        return sum(
            [(await client.get_workflow_handle(librarian_id(one)).describe()).history_length for one in rig.wikis]
        )

    return asyncio.run(count())
