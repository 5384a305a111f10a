"""A client that adds, edits, undoes, forgets, searches and dreams, and notes in the ledger what was acknowledged."""

import contextlib

from tests.faults.api import RefusedError
from tests.faults.ledger import Talk, mark_of

_TOWNS = "Arles Bergen Cadiz Derry Erfurt Faro Ghent Hanko Izmir Jena Kotor Lecce Malmo Nancy Opole Pisa".split()  # noqa: SIM905
_PLACES = "bakery harbour library orchard quarry school station theatre clinic foundry market stable".split()  # noqa: SIM905
_THINGS = "roof boiler ledger gate pump ladder lantern cellar banner crane kiln awning drain clock safe".split()  # noqa: SIM905
_DEEDS = "repainted insured replaced inspected sold measured rented moved sealed cleaned ordered weighed".split()  # noqa: SIM905
_MARKS_PER_TOWN = 160  # so that pages stay of an ordinary length, however long the campaign

# How often each follows the adding of a transcript.
_ODDS = {
    "extend": 0.1,
    "correct": 0.1,
    "write_note": 0.15,
    "reword": 0.05,
    "undo_filing": 0.1,
    "forget": 0.1,
    "search": 0.2,
    "dream": 0.02,
}


class Client:
    def __init__(self, api, ledger, wikis, random, name):
        self._api, self._ledger, self._wikis, self._random = api, ledger, wikis, random
        self._wiki = random.choice(wikis)
        page = api("POST", f"/wikis/{self._wiki}/pages", title=f"Notes of {name}", content="The last of 0 notes.\n")
        self._page = page["page_id"]
        self._notes = ledger.notes[self._page] = []

    def take_a_turn(self):
        self.add()
        for action, odds in _ODDS.items():
            if self._random.random() < odds:
                getattr(self, action)()

    def add(self, wiki=None):
        talk = Talk(wiki or self._random.choice(self._wikis), [])
        talk.facts = [self._fact(talk) for _ in range(self._random.randint(1, 2))]
        talk.id = self._send(talk)
        self._ledger.talks[talk.id] = talk
        self._ledger.release(talk)
        self._note("added")

    def extend(self):
        with self._any_talk() as talk:
            if talk:
                talk.facts.append(self._fact(talk))
                assert self._send(talk) == talk.id, f"Transcript:{talk.id} was acknowledged, and is lost"
                talk.is_plain = False
                self._note("extended")

    def correct(self):
        with self._any_talk() as talk:
            if talk:
                talk.shown.discard(talk.facts.pop())
                talk.facts.append(self._fact(talk))
                self._api("PUT", f"/transcripts/{talk.id}", messages=_messages(talk))
                talk.is_plain = False
                self._note("corrected")

    def forget(self):
        if talk := self._ledger.take_any(self._random):
            with self._done_unless_refused_at_once(404):
                self._api("DELETE", f"/transcripts/{talk.id}")
            self._ledger.forgotten[talk.id] = self._ledger.talks.pop(talk.id)
            self._note("forgotten")

    def write_note(self):
        """Each edit replaces the text that it finds, so one that is sent again is refused."""
        count, note = len(self._notes), f"The {self._random.choice(_THINGS)} is item {len(self._notes)} on my list."
        text = f"- {note}\n\nThe last of {count + 1} notes."
        with self._done_unless_refused_at_once(409):
            self._api("POST", f"/pages/{self._page}/edit", find=f"The last of {count} notes.", text=text)
        self._notes.append(note)
        self._note("edited")
        if self._random.random() < 0.3:
            changes = self._api("GET", "/history", page_id=self._page)["changes"]
            if self._undo(next(change for change in changes if change["reason"].startswith("Edited"))):
                self._notes.pop()

    def reword(self):
        """The talk is then left alone, since a person's words outlast it."""
        with self._any_talk() as talk:
            receipt = talk and talk.is_plain and self._api("GET", f"/transcripts/{talk.id}/receipt")["receipt"]
            if not (receipt and receipt["pages"]):
                return
            path, old = f"/pages/{receipt['pages'][0]['page_id']}", talk.facts[0]
            new = old.replace(" was ", " has been ")
            with contextlib.suppress(RefusedError):
                self._api("POST", f"{path}/edit", find=old, text=new)
                assert new in self._api("GET", path)["content"], f"an acknowledged edit of {path} is lost"
            if new in self._api("GET", path)["content"]:
                talk.shown, talk.is_settled = talk.shown - {old} | {new}, True
                self._note("reworded")

    def undo_filing(self):
        changes = self._api("GET", "/history", wiki=self._random.choice(self._wikis))["changes"]
        for change in (change for change in changes if change["reason"].startswith("Filed")):
            talks = self._ledger.take(change["transcripts"])
            if talks and all(talk.is_plain for talk in talks) and self._undo(change):
                for talk in talks:
                    talk.shown, talk.is_plain = set(), False
                return  # they stay taken: whatever is said next may be briefed with what was undone
            for talk in talks:
                self._ledger.release(talk)

    def search(self):
        with self._any_talk() as talk:
            if talk:
                query = {"wiki": talk.wiki, "query": mark_of(talk.facts[-1]), "mode": "keyword", "kind": "transcript"}
                refs = [hit["ref"] for hit in self._api("GET", "/search", **query)["results"]]
                assert f"Transcript:{talk.id}" in refs, f"search misses Transcript:{talk.id}"
                self._note("searched")

    def dream(self):
        wiki = self._random.choice(self._wikis)
        self._ledger.dreams.add((wiki, self._api("POST", f"/wikis/{wiki}/dream", apply=True, wait=0)["run_id"]))
        self._note("dreamt")

    def _undo(self, change):
        """False if later changes stand in its way."""
        try:
            self._api("POST", f"/changes/{change['change_id']}/undo")
        except RefusedError as refusal:
            if refusal.status != 409:
                raise
            if not (refusal.repeated and self._api("GET", f"/changes/{change['change_id']}")["undone"]):
                return False
        self._note("undone")
        return True

    def _send(self, talk):
        named = {"external_id": f"talk-{min(map(mark_of, talk.said))[3:-1]}"}
        return self._api("POST", f"/wikis/{talk.wiki}/transcripts", messages=_messages(talk), **named)["transcript_id"]

    def _fact(self, talk):
        with self._ledger.lock:
            mark = next(self._ledger.marks)
        choose, turn = self._random.choice, int(mark[3:-1]) // _MARKS_PER_TOWN
        page = f"{_TOWNS[turn % len(_TOWNS)]} {choose(_PLACES[turn // len(_TOWNS) % 4 :: 4])}"
        if talk.facts:
            page = talk.facts[0].partition(":")[0]
        fact = f"{page}: the {choose(_THINGS)} {mark} was {choose(_DEEDS)} for {self._random.randrange(9999)} crowns."
        talk.shown.add(fact)
        talk.said.add(fact)
        return fact

    @contextlib.contextmanager
    def _any_talk(self):
        talk = self._ledger.take_any(self._random)
        yield talk
        if talk and not talk.is_settled:
            self._ledger.release(talk)

    @contextlib.contextmanager
    def _done_unless_refused_at_once(self, status):
        try:
            yield
        except RefusedError as refusal:
            if not (refusal.repeated and refusal.status == status):
                raise

    def _note(self, deed):
        with self._ledger.lock:
            self._ledger.done[deed] += 1


def _messages(talk):
    return [{"role": "user", "name": "Ana", "content": fact} for fact in talk.facts]
