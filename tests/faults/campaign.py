"""A campaign: fault after fault while clients work, and then the reckoning.

The seed fixes the faults, their order and what each client sets out to do. It can't fix how processes interleave.
"""

import contextlib
import json
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from random import Random

from tests.faults import faults
from tests.faults.api import Api, RefusedError
from tests.faults.clients import Client
from tests.faults.ledger import Ledger

_WIKIS = 2
_STUCK_SECONDS = 150
_FAULTS_PER_CHECK = 40


@dataclass
class Strike:
    fault: str
    resumed: float  # seconds from the restart, or the fault's end, until all is up and every wiki has filed again
    load: float  # the machine's, over the last minute


@dataclass
class Result:
    strikes: list[Strike] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    done: dict = field(default_factory=dict)
    statuses: dict = field(default_factory=dict)


def shuffled_faults(layout, count, seed):
    """Every fault comes once before any comes again."""
    random, names, drawn = Random(seed), faults.faults_of(layout), []
    while len(drawn) < count:
        drawn += random.sample(names, len(names))
    return drawn[:count]


class Campaign:
    def __init__(self, site, seed, clients=4):
        self._site, self._random = site, Random(seed)
        self._api, self._ledger, self._result = Api(site.api), Ledger(), Result()
        self._wikis = [self._api("POST", "/wikis", name=f"Wiki {number}")["wiki_id"] for number in range(_WIKIS)]
        self._prober, *self._clients = (
            Client(self._api, self._ledger, self._wikis, Random(f"{seed} {number}"), f"client {number}")
            for number in range(clients + 1)
        )

    def strike(self, names, transcripts_per_fault=10, until=None, report=lambda strike: None):
        """With these faults in turn, and with none after the moment `until` of `time.monotonic`."""
        strikes = self._result.strikes
        with self._reckoned():
            self._prober.dream()  # clients do so rarely, and even a short campaign should have one
            for name in names:
                if until and time.monotonic() > until:
                    break
                strikes.append(self._strike(faults.FAULTS[name], transcripts_per_fault))
                report(strikes[-1])
                if len(strikes) % _FAULTS_PER_CHECK == 0:
                    self._check()
        return self._result

    def crowd(self, transcripts):
        """All clients at once, with no fault. So nothing excuses a request that must be sent again."""
        with self._reckoned():
            for one in self._set_to_work(transcripts):
                one.result()
        problems = self._result.problems
        if again := {status: count for status, count in self._api.statuses.items() if status in ("none", "503")}:
            problems.append(f"Requests had to be sent again: {again}")
        for node in self._site.nodes:
            problems += re.findall(r"^.*(?: ERROR |database is locked).*", node.log.read_text(), re.MULTILINE)
        return self._result

    @contextlib.contextmanager
    def _reckoned(self):
        result = self._result
        with ThreadPoolExecutor(len(self._clients)) as self._threads, contextlib.closing(self._api):
            try:
                self._await_filing(datetime.now(UTC))
                yield
                self._settle()
                result.problems += self._ledger.differences(self._api, self._wikis)
                result.problems += self._ledger.traces_of_the_forgotten({node.home for node in self._site.nodes})
            except (AssertionError, RefusedError) as error:
                result.problems.append(f"After {len(result.strikes)} faults: {error}")
            self._check()
        result.problems += self._api.errors
        result.done, result.statuses = dict(self._ledger.done), dict(self._api.statuses)

    def _set_to_work(self, transcripts):
        shares = (len(range(number, transcripts, len(self._clients))) for number in range(len(self._clients)))
        return [self._threads.submit(_work, *pair) for pair in zip(self._clients, shares, strict=True)]

    def _strike(self, fault, transcripts):
        site, random = self._site, self._random
        site.model.asked.clear()
        work = self._set_to_work(transcripts)
        if fault in faults.OF_THE_MACHINE:  # with a plan under way, and some way into its commit
            assert site.model.asked.wait(_STUCK_SECONDS), "nothing is being filed"
            time.sleep(random.uniform(0, 0.4))
        for node in site.nodes:
            assert node.process.poll() is None, f"`wikifold {node.role[0]}` has ended by itself"
        fault(site, random)
        ended = datetime.now(UTC)
        site.restart_the_dead()
        restarted = (datetime.now(UTC) - ended).total_seconds()
        if fault is faults.model_401:  # a refused key waits for a person
            for wiki in self._wikis:
                self._api("POST", f"/wikis/{wiki}/pause", paused=False)
        resumed = max(restarted, self._await_filing(ended))
        strike = Strike(fault.__name__, round(resumed, 2), round(os.getloadavg()[0], 1))
        for one in work:
            one.result()
        self._retry_failed(excused=fault in faults.MAY_FAIL_TRANSCRIPTS)
        return strike

    def _await_filing(self, since):
        """Seconds until the last wiki filed. One that has work must find it without being woken by a new transcript."""
        filed, started = {}, time.monotonic()
        while waiting := [wiki for wiki in self._wikis if wiki not in filed]:
            assert time.monotonic() - started < _STUCK_SECONDS, f"filing has not resumed in {_STUCK_SECONDS} s"
            self._site.restart_the_dead()  # a full disk may have taken its time to kill a server
            pending = {wiki["wiki_id"]: wiki["pending"] for wiki in self._api("GET", "/status")["wikis"]}
            for wiki in waiting:
                changes = self._api("GET", "/history", wiki=wiki)["changes"]
                moments = [datetime.fromisoformat(one["at"]) for one in changes if one["reason"].startswith("Filed")]
                if later := [moment for moment in moments if moment > since]:
                    filed[wiki] = min(later)
                elif not pending[wiki]:
                    self._prober.add(wiki)
            if len(filed) < len(self._wikis):
                time.sleep(0.3)
        return (max(filed.values()) - since).total_seconds()

    def _retry_failed(self, *, excused):
        for wiki in self._wikis:
            failed = self._api("GET", f"/wikis/{wiki}/transcripts", status="failed")["transcripts"]
            for one in failed:
                if "internal error" in one["error"] or not (excused or "The model" in one["error"]):
                    self._result.problems.append(f"Transcript:{one['transcript_id']} failed: {one['error']}")
            if failed:
                self._ledger.done["retried"] += self._api("POST", f"/wikis/{wiki}/retry")["requeued"]

    def _settle(self):
        """Until nothing is pending and every Dream Cycle has ended."""
        least, gained = None, time.monotonic()
        while left := sum(wiki["pending"] + wiki["failed"] for wiki in self._api("GET", "/status")["wikis"]):
            if least is None or left < least:
                least, gained = left, time.monotonic()
            assert time.monotonic() - gained < _STUCK_SECONDS, f"{left} transcripts stay unfiled"
            self._retry_failed(excused=False)
            time.sleep(0.3)
        for wiki, run_id in self._ledger.dreams:
            for _ in range(_STUCK_SECONDS // 30):
                if (report := self._api("GET", f"/wikis/{wiki}/dream", run_id=run_id, wait=30))["finished_at"]:
                    break
            self._ledger.done[f"dreams {report['status']}"] += 1
            self._ledger.done["mended"] += sum(report["counts"].get("mended", {}).values())
            if report["status"] != "done":
                self._result.problems.append(f"The Dream Cycle {run_id} is {report['status']}: {report['hindrance']}")

    def _check(self):
        checked = self._site.api.cli("check", "--strict", "--json")
        breaches = json.loads(checked.stdout or "{}").get("breaches", [])
        self._result.problems += [f"wikifold check: {one['subject']} {one['detail']}" for one in breaches]
        if checked.returncode and not breaches:
            self._result.problems.append(checked.stderr)


def _work(client, turns):
    for _ in range(turns):
        client.take_a_turn()
