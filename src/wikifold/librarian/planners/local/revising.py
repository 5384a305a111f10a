"""Sets a note against what the pages already say. It may repeat a statement, change one, or finish a task."""

from collections.abc import Callable
from dataclasses import replace
from heapq import nlargest
from typing import Any, cast

from wikifold.base.clock import UNDATED
from wikifold.base.language.words import WordKind
from wikifold.librarian.planners.local.claims import VALUES, Claim, claim_of
from wikifold.librarian.planners.local.classifier import flags_of
from wikifold.librarian.planners.local.comparing import ANNOUNCED, Bearing, Pair, bearings
from wikifold.librarian.planners.local.drafts import DraftPage, Drafts, DraftStatement
from wikifold.librarian.planners.local.naming import STANDING_INSTRUCTIONS
from wikifold.librarian.planners.local.notes import Note
from wikifold.librarian.planners.local.remainders import still_holding, without_former_value
from wikifold.librarian.planners.local.tasks import as_task
from wikifold.markdown.tasks import read_task
from wikifold.plans.edits.quotes import KeepPart, MarkEarlier
from wikifold.plans.edits.writes import Add, Close, Confirm, Open, Supersede

_RESTATED = 0.6  # the cosine from which the background to a request says nothing new
_LITTLE_NEWS = 0.35  # of the weight of its words
_TASK_MOVED = 0.6  # the odds of a change, from which a due date is news and not a promise
_COMPARED = 6
_LEAD_IN_WORDS = 4  # as in "According to the wiki"


class Reviser:
    def __init__(self, drafts: Drafts, search: Callable[[str], list[str]]) -> None:
        """`search` gives the ids of the pages that best fit a text."""
        self._drafts, self._search = drafts, search
        self.self_quotes = 0

    def _is_known(self, note: Note) -> bool:
        """Whether a note says, in nearly the same words, what a page does. If a person said it, that confirms it."""
        claim = self._claim(note)
        for statement in self._statements():
            known = statement.claim
            if statement.is_earlier or not known.weights.keys() <= claim.weights.keys():
                continue
            if note.clauses[0].by_assistant and _says_back(claim, known) and not _has_later_variant(statement):
                self.self_quotes += 1
                return True
            # Two people who each say "I am on call" are not agreeing.
            is_same_subject = not note.is_first_person or note.message.speaker in statement.speakers
            if is_same_subject and known.wording == claim.wording and not read_task(statement.text):
                self._confirm(statement, note)
                return True
        return False

    def revise(self, note: Note, home: tuple[DraftPage, str] | None) -> bool:
        """File a note by what it does to other statements. False if it is still to be placed, at its `home`."""
        if not note.is_tentative and self._is_known(note):
            return True
        if note.chance("change", "done", "wrong") >= ANNOUNCED or self._claim(note).announces:
            for page_id in self._search(note.text()):
                self._drafts.open(page_id)
        compared = self._compare(note)
        if any(
            old.is_open and bearing.postpones and self._move_due_date(old, note) for old, bearing in compared.items()
        ):
            return True
        if note.kind in ("task", "question") and note.chance("change") < _TASK_MOVED:
            return self._is_known_task(note, compared)
        for old, bearing in compared.items():
            if old.is_open and bearing.finishes:
                self._close(old, note)
        facts = sorted((old for old in compared if not read_task(old.text)), key=lambda old: -compared[old].change)
        replaced = [old for old in facts if compared[old].replaces and not old.is_fixed]
        replaced = [old for old in replaced if self._rest(old, note) is not None]
        # One correction is of one matter, which several statements may state.
        replaced = [old for old in replaced if old is replaced[0] or _share_a_value(old.claim, replaced[0].claim)]
        replaced = [old for old in replaced if not note.is_tentative or compared[old].revalues]
        likely = (old for old in facts if self._may_be_changed(old, compared[old], note))
        changed = [] if replaced or note.is_tentative else [*likely][:1]
        changed += [old for old in self._using_what_is_given_up(note) if old not in (*replaced, *changed)]
        self._correct(replaced, changed, note, home, compared)
        # Other words may hide another claim, so a repeat is only left out, and never cited for the statement.
        repeated = (old for old in facts if not _is_newer(old, note) and compared[old].repeats)
        return bool(replaced or changed) or any(repeated) or self._is_restated(note, facts)

    def _is_known_task(self, note: Note, compared: dict[DraftStatement, Bearing]) -> bool:
        """Whether a task is open already, or arrives after the news that it is done."""
        words, said_at = as_task(note).words, note.message.said_at
        closed = (read_task(old.text) for old in self._statements() if not old.is_open and old.said_at >= said_at)
        return any(task and task.words == words for task in closed) or any(
            bearing.repeats if old.is_open else bearing.finishes for old, bearing in compared.items()
        )

    def _correct(
        self,
        replaced: list[DraftStatement],
        changed: list[DraftStatement],
        note: Note,
        home: tuple[DraftPage, str] | None,
        compared: dict[DraftStatement, Bearing],
    ) -> None:
        """Put a note in the old statements' place, but not in the minutes of another meeting."""
        elsewhere = {
            old for old in (*replaced, *changed) if home and old.page.type == "meeting" and old.page is not home[0]
        }
        for old in replaced:
            self._replace(old, note)
            if home and old in elsewhere and isinstance(old.edit, Supersede):
                self._drafts.move([old], *home)
        if changed:
            first = None if replaced or changed[0] in elsewhere else changed[0]
            place = (first.page, first.heading) if first else home or (changed[0].page, changed[0].heading)
            new = replaced[0] if replaced else self._drafts.add(note, *place)
            for old in changed:
                doubt = compared.get(old) if old is changed[0] and not replaced else None
                self._mark_earlier(old, new, note, doubt, keeps_place=old is first)

    def _rest(self, old: DraftStatement, note: Note) -> str | None:
        """What still holds of whichever of the two was said first."""
        if _is_newer(old, note):
            return still_holding(note.text(), old.claim)
        return still_holding(old.text, self._claim(note))

    def _may_be_changed(self, old: DraftStatement, bearing: Bearing, note: Note) -> bool:
        # Someone who contradicts what was said a minute ago says so.
        is_same_day = old.edit is not None and old.said_at.date() == note.message.said_at.date()
        return bearing.replaces or (bearing.may_replace and (not is_same_day or bearing.is_announced))

    def _using_what_is_given_up(self, note: Note) -> list[DraftStatement]:
        given_up = self._claim(note).given_up
        if not given_up or note.chance("change", "done") < ANNOUNCED / 2:
            return []
        filed = (old for old in self._statements() if old.edit is None and not _is_newer(old, note))
        return self._comparable([old for old in filed if old.claim.uses(given_up) and not read_task(old.text)], note)

    def _is_restated(self, note: Note, alike: list[DraftStatement]) -> bool:
        """Whether a note is background that someone gives again with each request, with no new particular."""
        if not note.is_background or note.chance("change", "done") >= ANNOUNCED:
            return False
        claim, meanings = self._claim(note), self._drafts.meanings
        known = {stem for old in alike for stem in old.claim.weights}
        vector = meanings.of(claim.prose, claim.language)
        news = sum(weight for stem, weight in sorted(claim.weights.items()) if stem not in known)
        if vector is None or not claim.stems(*VALUES) <= known or news > _LITTLE_NEWS * sum(claim.weights.values()):
            return False
        others = (meanings.of(old.claim.prose, claim.language) for old in alike if old.claim.denials == claim.denials)
        return any(other is not None and vector @ other >= _RESTATED for other in others)

    def _claim(self, note: Note) -> Claim:
        return claim_of(note.text(), note.speakers, note.conversation.language)

    def _statements(self) -> list[DraftStatement]:
        return [statement for page in self._drafts.pages for statement in page.statements]

    def _comparable(self, statements: list[DraftStatement], note: Note) -> list[DraftStatement]:
        own_messages = {source.message for source in note.sources}

        def is_comparable(old: DraftStatement) -> bool:
            is_same_breath = old.edit and own_messages.issuperset(source.message for source in old.edit.sources)
            is_personal = old.page.type == "person" or (old.claim.is_first_person and note.is_first_person)
            is_anothers = is_personal and not {*old.speakers} & {*note.speakers}
            is_closed = read_task(old.text) and not old.is_open
            return not (old.is_earlier or is_closed or is_same_breath or (is_anothers and not old.is_open))

        return list(filter(is_comparable, statements))

    def _compare(self, note: Note) -> dict[DraftStatement, Bearing]:
        claim, meanings = self._claim(note), self._drafts.meanings
        subjects = claim.weights.keys() - claim.stems(WordKind.TIME, WordKind.NUMBER)

        def shared(statement: DraftStatement) -> float:
            return sum(claim.weights[stem] for stem in sorted(claim.weights.keys() & statement.claim.weights))

        def pair(old: DraftStatement) -> Pair:
            if _is_newer(old, note) and not old.is_open:
                return Pair(claim, old.claim, note.kind == "task", *flags_of(old.claim.prose, meanings))
            return Pair(old.claim, claim, old.is_open, note.chance("change", "wrong"), note.chance("done"))

        alike = self._comparable([old for old in self._statements() if subjects & old.claim.weights.keys()], note)
        alike = [old for old in alike if note.kind == "rule" or old.page.title != STANDING_INSTRUCTIONS]
        nearest = nlargest(_COMPARED, alike[::-1], key=shared)
        return dict(zip(nearest, bearings([pair(old) for old in nearest], meanings), strict=True))

    def _confirm(self, statement: DraftStatement, note: Note) -> None:
        if statement.edit:
            statement.edit.sources += note.sources
        else:
            self._drafts.plan.confirm.append(Confirm(statement=statement.handle, sources=note.sources))

    def _close(self, task: DraftStatement, note: Note) -> None:
        if task.edit:
            self._drafts.discard(task)
        else:
            self._drafts.plan.close.append(Close(statement=task.handle, sources=note.sources))
            task.text = f"[x]{task.text[3:]}"

    def _move_due_date(self, task: DraftStatement, note: Note) -> bool:
        if task.edit or task.is_fixed or _is_newer(task, note) or not as_task(replace(note, kind="task")).due:
            return False
        task.page.statements.remove(task)
        edit = self._drafts.add(replace(note, kind="task", owner=""), task.page, "").edit
        assert isinstance(edit, Open)
        edit.replaces, edit.owner = task.handle, before.owner if (before := read_task(task.text)) else ""
        return True

    def _replace(self, old: DraftStatement, note: Note) -> None:
        drafts, rest, plan = self._drafts, self._rest(old, note), self._drafts.plan
        kind, said_at = cast(Any, "" if note.kind == "fact" else note.kind), note.message.said_at
        if _is_newer(old, note):  # the commit will put the note on the timeline
            plan.supersede.append(Supersede(statement=old.handle, text=note.text(), sources=note.sources))
            old.is_fixed = True
            if rest:
                drafts.add(note, old.page, old.heading, rest)
            return
        text = without_former_value(note.text(page_of=old.page.title if old.page.type == "person" else ""), old.claim)
        if isinstance(old.edit, Add) and rest:
            old.text = old.edit.text = rest
            drafts.add(note, old.page, old.heading)
            return
        if old.edit:  # it was never on a page, so it need not go to the timeline
            old.edit.text, old.edit.sources = text, note.sources
        else:
            old.edit = Supersede(statement=old.handle, kind=kind, text=text, sources=note.sources)
            plan.supersede.append(old.edit)
            plan.keep_part += [KeepPart(statement=old.handle, text=rest)] if rest else []
        old.text, old.speakers, old.said_at, old.page.is_changed = text, note.speakers, said_at, True

    def _mark_earlier(
        self, old: DraftStatement, new: DraftStatement, note: Note, bearing: Bearing | None, keeps_place: bool
    ) -> None:
        """Put two statements together, the newer first. The other is marked as earlier, if dates can tell."""
        drafts, plan = self._drafts, self._drafts.plan
        if UNDATED in (old.said_at, new.said_at) or isinstance(old.edit, Supersede) or new.is_earlier or not new.edit:
            return
        # Only the part in doubt is marked: an allergy must not pass for outdated because a dose beside it is.
        rest = self._rest(old, note) if bearing and bearing.pair.focused.old is not bearing.pair.old else ""
        if rest is None:
            if not old.is_fixed and old.edit is None and keeps_place:
                drafts.move(
                    [new, old] if new.said_at > old.said_at else [old, new], old.page, old.heading, together=True
                )
            return
        part = bearing.pair.focused.old.prose if bearing and rest else ""
        if old.edit is None and old.said_at > new.said_at:
            new.text = new.edit.text = new.marked_earlier(part)
            if isinstance(new.edit, Add) and not old.is_fixed:
                drafts.move([old, new], old.page, old.heading, together=True)
            if rest:
                drafts.add(note, new.page, new.heading, rest)
        elif isinstance(old.edit, Add):
            if not rest:
                old.text = old.edit.text = old.marked_earlier()
            plan.add = sorted(plan.add, key=lambda edit: edit is old.edit)
        elif old.is_quoted and not old.is_fixed:
            old.text, old.is_fixed, old.page.is_changed = old.marked_earlier(part), True, True
            edit = MarkEarlier(statement=old.handle, text=old.text, below=new.handle, keeps_place=keeps_place)
            plan.mark_earlier.append(edit)
            plan.keep_part += [KeepPart(statement=old.handle, text=rest)] if rest else []


def _is_newer(statement: DraftStatement, note: Note) -> bool:
    return statement.edit is None and statement.said_at > note.said_at


def _share_a_value(one: Claim, other: Claim) -> bool:
    return not one.stems(WordKind.NUMBER, WordKind.TIME).isdisjoint(other.weights)


def _has_later_variant(statement: DraftStatement) -> bool:
    """Whether its page goes on to say the same but for one word. Going back to the first is then news."""
    own = statement.claim.weights.keys()
    later = (other for other in statement.page.statements if other.said_at > statement.said_at)
    return any(len(own - other.claim.weights.keys()) == len(other.claim.weights.keys() - own) == 1 for other in later)


def _says_back(reply: Claim, known: Claim) -> bool:
    """Whether an assistant only repeats a statement, perhaps after a "Noted:"."""
    said, wording = reply.impersonal_wording, known.impersonal_wording
    lead_in = said[: len(said) - len(wording)]
    is_denied = any(word in reply.language.negations or word.endswith("n't") for word in lead_in)
    return said[len(lead_in) :] == wording and len(lead_in) <= _LEAD_IN_WORDS and not is_denied
