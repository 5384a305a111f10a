"""Fills the wikis while nodes are killed, and then checks every transcript."""

import re
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from benchmarks.cluster.rig import megabytes, say, transcript, wait_for
from wikifold.base.text import ID_PATTERN

CLIENTS = 4
_IN_A_ROW = 5  # a wiki gets so many, and then no more until all the others have had theirs
_SEARCH_EVERY = 7


def create_wikis(rig, count):
    with ThreadPoolExecutor(CLIENTS) as clients:
        rig.wikis = list(clients.map(rig.create_wiki, range(count)))


def fill(rig, count, *, killing):
    started, cpu, calls = time.monotonic(), rig.cpu_seconds(), rig.model.calls
    adds, searches, missed = [], [], []

    def add(number):
        began = time.perf_counter()
        rig.add(number, _IN_A_ROW)
        adds.append(time.perf_counter() - began)
        if number % _SEARCH_EVERY == 0:
            wiki, transcript_id = rig.sent[number]
            began = time.perf_counter()
            found = rig.search(number + 1, wiki, transcript(number)[1], ("keyword", "hybrid")[len(searches) % 2])
            searches.append(time.perf_counter() - began)
            if f"Transcript:{transcript_id}" not in found:
                missed.append(number)

    first = len(rig.sent)
    with ThreadPoolExecutor(CLIENTS + 1) as clients:
        harm = clients.submit(_do_harm, rig, count) if killing else None
        list(clients.map(add, range(first, first + count)))
        say(f"Added {count:,} in {time.monotonic() - started:.0f} s; {rig.waiting():,} are waiting")
        lost_cpu = harm.result() if harm else Counter()
    wait_for(lambda: not rig.waiting(), 1)
    seconds = time.monotonic() - started
    used = rig.cpu_seconds() + lost_cpu - cpu
    say(f"Filed in {seconds:.0f} s ({count / seconds:.1f} a second), with {rig.model.calls - calls:,} model calls")
    say(f"Found by the next search on the other node: {len(searches) - len(missed):,} of {len(searches):,}")
    say(f"Median under this load: add {median(adds) * 1e3:.0f} ms, search {median(searches) * 1e3:.0f} ms")
    say("CPU ms a transcript: " + ", ".join(f"{name} {spent / count * 1e3:.0f}" for name, spent in used.items()))
    assert not missed, missed


def _do_harm(rig, count):
    """Each at its share of the work. Returns the CPU time of the processes that it ended."""
    ended = Counter()
    api, (first, second, third) = rig.apis[0], rig.workers

    def filed():
        return (len(rig.sent) - rig.waiting()) / count

    for ready, node, name, how in [
        (lambda: len(rig.sent) >= count * 0.3, api, "API nodes", signal.SIGKILL),
        (lambda: filed() >= 0.3, first, "workers", signal.SIGKILL),
        (lambda: filed() >= 0.5, second, "workers", signal.SIGTERM),
        (lambda: filed() >= 0.7, third, "workers", signal.SIGKILL),
    ]:
        wait_for(ready, 0.5)
        before, size, began = rig.cpu_seconds()[name], megabytes(node), time.monotonic()
        node.process.send_signal(how)
        code = node.process.wait()
        assert how == signal.SIGKILL or code == 0
        took = time.monotonic() - began
        say(f"{how.name} to {node.home.name} ({size} MB) with {rig.waiting():,} waiting: gone in {took:.1f} s")
        ended[name] += before - rig.cpu_seconds()[name]
        node.process.stdout.close()
        node.start()
    return ended


def verify(rig):
    """From the database itself, so that nothing is taken on a node's word."""
    stored = dict(rig.sql("SELECT id, status FROM transcript"))
    assert stored == {transcript_id: "ingested" for _, transcript_id in rig.sent.values()}, Counter(stored.values())
    assert len(stored) == len(rig.sent)
    text = dict(rig.sql("SELECT wiki_id, string_agg(content, ' ') FROM page GROUP BY wiki_id"))
    filings = dict(rig.sql("SELECT subject_id, count(*) FROM revision WHERE kind = 'filing' GROUP BY subject_id"))
    evidence = dict(rig.sql("SELECT transcript_id, count(*) FROM evidence GROUP BY transcript_id"))
    for number, (wiki, one) in rig.sent.items():
        found = (text[wiki].count(transcript(number)[0]), text[wiki].count(one), filings[one], evidence[one])
        assert found == (1, 1, 1, 1), (number, found)
    numbers = "SELECT count(*), max(number) FROM change WHERE wiki_id = wiki.id"
    assert not rig.sql(f"SELECT id FROM wiki WHERE (change_count, change_count) <> ({numbers})"), "no gaps"
    ((size,),) = rig.sql("SELECT pg_database_size(current_database())")
    say(f"All {len(stored):,} are filed exactly once; {rig.retries} requests were sent again to the other node")
    say(f"The database takes {size / 1e6:.0f} MB; workers " + ", ".join(f"{megabytes(one)} MB" for one in rig.workers))
    lines = (line for node in rig.cluster.nodes for line in node.log.read_text().splitlines())
    errors = Counter(re.sub(ID_PATTERN, "…", line.partition(" ERROR ")[2])[:120] for line in lines if " ERROR " in line)
    say(f"Errors logged: {dict(errors) or 'none'}")
