"""What the clients were told had happened, kept on their side, and its comparison with what the service shows."""

import itertools
import re
import threading
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from tests.faults.api import RefusedError

# Every fact holds a mark that is in no other, so it can be looked for anywhere.
MARK = re.compile(r"ref\d{6}x")
_SEARCHED = 100


@dataclass(eq=False)
class Talk:
    wiki: str
    facts: list[str]  # one to a message, as it now runs
    id: str = ""
    shown: set[str] = field(default_factory=set)  # the facts that must stand on a page, once each
    said: set[str] = field(default_factory=set)  # every fact that it has ever had
    is_plain: bool = True  # nothing has happened to it but filing
    is_settled: bool = False  # a person has reworded it


class Ledger:
    def __init__(self):
        self.talks, self.forgotten = {}, {}  # by id
        self.notes = {}  # by page, the lines written there by hand
        self.dreams = set()  # wiki and run
        self.done = Counter()
        self.marks = (f"ref{number:06}x" for number in itertools.count())
        self.lock = threading.Lock()
        self._free = {}  # talks that nobody is working on

    def release(self, talk):
        with self.lock:
            self._free[talk.id] = talk

    def take(self, ids):
        """All of these talks or none, for one client alone until it releases them."""
        with self.lock:
            return [self._free.pop(one) for one in ids] if self._free.keys() >= set(ids) else []

    def take_any(self, random):
        """Mostly a recent one, which may still be on its way through the librarian."""
        with self.lock:
            ids = list(self._free)[-10 if random.random() < 0.7 else 0 :]
            return self._free.pop(random.choice(ids)) if ids else None

    def differences(self, api, wikis):
        """Once nothing is pending."""
        lines = defaultdict(list)  # by mark
        for wiki in wikis:
            for head in api.everything(f"/wikis/{wiki}/pages", "pages"):
                content = api("GET", f"/pages/{head['page_id']}")["content"]
                for line in content.splitlines():
                    for mark in MARK.findall(line):
                        lines[mark].append(line)
            stored = {one["transcript_id"] for one in api.everything(f"/wikis/{wiki}/transcripts", "transcripts")}
            for transcript_id in stored - self.talks.keys():
                yield f"Transcript:{transcript_id} is stored, but was never acknowledged, or was forgotten"
        for talk in self.talks.values():
            yield from _differences_of(talk, api, lines)
        for page_id, notes in self.notes.items():
            if (found := re.findall(r"^- (.*)", api("GET", f"/pages/{page_id}")["content"], re.MULTILINE)) != notes:
                yield f"Page:{page_id} has lost or gained hand edits: {set(found) ^ set(notes) or 'one is doubled'}"
        for mark in lines:
            yield f"{mark} is on a page, though it was withdrawn, undone or forgotten"
        yield from self._differences_in_search(api)

    def traces_of_the_forgotten(self, homes):
        marks = {mark_of(fact) for talk in self.forgotten.values() for fact in talk.said}
        for file in (file for home in homes for file in home.rglob("*") if file.is_file()):
            try:
                found = marks.intersection(MARK.findall(file.read_bytes().decode("latin-1")))
            except FileNotFoundError:
                continue
            if found:
                yield f"{file.name} holds {len(found)} forgotten facts, such as {min(found)}"

    def _differences_in_search(self, api):
        for talks, wanted in ((self.talks, True), (self.forgotten, False)):
            for talk in list(talks.values())[:: len(talks) // _SEARCHED + 1]:
                query = {"wiki": talk.wiki, "query": mark_of(talk.facts[-1]), "mode": "keyword", "kind": "transcript"}
                refs = [hit["ref"] for hit in api("GET", "/search", **query)["results"]]
                if (f"Transcript:{talk.id}" in refs) != wanted:
                    yield f"search {'misses' if wanted else 'still finds'} Transcript:{talk.id}"


def mark_of(fact):
    return MARK.search(fact)[0]


def _differences_of(talk, api, lines):
    """Takes its own facts out of `lines`."""
    name = f"Transcript:{talk.id}"
    try:
        stored = api("GET", f"/transcripts/{talk.id}")
    except RefusedError:
        yield f"{name} was acknowledged, and is lost"
        return
    if [one["content"] for one in stored["messages"] if not one.get("retired")] != talk.facts:
        yield f"{name} doesn't have the messages that were acknowledged"
    numbers = {mark_of(one["content"]): one["number"] for one in stored["messages"]}
    for fact in talk.shown:
        mark = mark_of(fact)
        found = [line for line in lines.pop(mark, []) if line.startswith("- ")]  # a summary may repeat it
        citations = re.findall(r"Transcript:\w+#m\d+", "".join(found))
        if len(found) != 1 or fact not in found[0] or citations != [f"{name}#m{numbers.get(mark)}"]:
            yield f"{mark} of {name} should stand once with its citation, and stands as {found}"
    receipt = stored["receipt"] or {}
    counts = stored["status"], receipt.get("added"), receipt.get("confirmed")
    if talk.is_plain and counts != ("ingested", len(talk.facts), 0):
        yield f"{name} has {len(talk.facts)} facts, but its status and its counts of added and confirmed are {counts}"
