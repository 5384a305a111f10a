"""The servers, the stand-in model and the clients that every part uses."""

import contextlib
import itertools
import random
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import httpx2
import psutil

from tests.support.anthropic_stand_in import AnthropicStandIn
from tests.support.cluster import Cluster, Temporal
from tests.support.plans import file_each_sentence
from tests.support.postgres import Postgres

_SUBJECTS = {
    "Billing": "The invoice run {} sends reminders to customers who are late with a payment.",
    "Deploying": "The release {} goes through staging and a smoke test before it reaches production.",
    "Garden": "The flower bed {} needs compost in spring and plenty of water in a dry summer.",
}


def transcript(number):
    """Its one fact, and the word that is in no other."""
    word = f"ref{number:06}x"
    return random.Random(number).choice(list(_SUBJECTS.values())).format(word), word


def _title_for(sentence):
    return next(title for title, text in _SUBJECTS.items() if sentence.startswith(text.partition("{")[0]))


class CountingStandIn(AnthropicStandIn):
    """Keeps no requests, which would be 10,000 briefings. While `gate` is clear, answers wait."""

    def __init__(self):
        super().__init__(self._plan)
        self.gate = threading.Event()
        self.gate.set()
        self._file = file_each_sentence(_title_for)
        self._calls = itertools.count(1)
        self.calls = 0

    @property
    def at_once(self):
        return self._at_once

    def _plan(self, request):
        self.requests.clear()
        self.calls = next(self._calls)
        self.gate.wait()
        return self._file(request)


class Rig(contextlib.ExitStack):
    def __enter__(self):
        super().__enter__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="wikifold-cluster-")))
        self.postgres = self.enter_context(Postgres(durable=True))
        self.url = self.postgres.create_database()
        self.temporal = self.enter_context(Temporal(self.folder / "temporal"))
        self.model = self.enter_context(CountingStandIn())
        environment = {
            "WIKIFOLD_DATABASE_URL": self.url,
            "WIKIFOLD_DAILY_BUDGET": "inf",
            "WIKIFOLD_DRAIN_SECONDS": "25",
        }
        self.cluster = self.enter_context(
            Cluster(self.folder, **environment, **self.temporal.environment, **self.model.environment)
        )
        self.apis, self.workers = [], []
        self.wikis = []
        self.sent = {}  # by a transcript's number: its wiki and its id
        self.retries = 0
        self._http = self.enter_context(httpx2.Client(timeout=120, trust_env=False))
        return self

    def call(self, node, method, path, **arguments):
        """As a load balancer would, it turns to the other node when one doesn't answer."""
        for attempt in range(10):
            api = self.apis[(node + attempt) % len(self.apis)]
            try:
                response = self._http.request(
                    method,
                    f"{api.url}/api/v1{path}",
                    headers={"Authorization": f"Bearer {api.token}"},
                    **{"params" if method == "GET" else "json": arguments},
                )
            except httpx2.TransportError:
                self.retries += 1
            else:
                assert response.is_success, response.text
                return response.json()
        raise AssertionError("neither node answers")

    def create_wiki(self, number):
        return self.call(number, "POST", "/wikis", name=f"Wiki {number}")["wiki_id"]

    def add(self, number, in_a_row=1):
        wiki = self.wikis[number // in_a_row % len(self.wikis)]
        messages = [{"role": "user", "name": "Ana", "content": transcript(number)[0]}]
        added = self.call(number, "POST", f"/wikis/{wiki}/transcripts", messages=messages)
        self.sent[number] = wiki, added["transcript_id"]

    def search(self, node, wiki, query, mode):
        return [one["ref"] for one in self.call(node, "GET", "/search", wiki=wiki, query=query, mode=mode)["results"]]

    def sql(self, statement):
        return self.postgres.run(statement, self.url)

    def waiting(self):
        return self.sql("SELECT count(*) FROM transcript WHERE status IN ('pending', 'ingesting')")[0][0]

    def cpu_seconds(self):
        """By kind of process, of those now running."""
        groups = {"API nodes": self.apis, "workers": self.workers, "Temporal": [self.temporal]}
        used = Counter()
        for name, members in (groups | {"PostgreSQL": [self.postgres]}).items():
            for member in members:
                with contextlib.suppress(psutil.NoSuchProcess):
                    own = psutil.Process(member.process.pid)
                    used[name] += sum(own.cpu_times()[:4])  # with its children that have ended
                    for child in own.children():
                        with contextlib.suppress(psutil.NoSuchProcess):
                            used[name] += sum(child.cpu_times()[:2])
        return used


def megabytes(member):
    return round(psutil.Process(member.process.pid).memory_info().rss / 1e6)


def wait_for(condition, seconds=0.2):
    while not condition():
        time.sleep(seconds)


def say(text):
    print(text, flush=True)
