"""Turns the auditor's answer into findings. It only points at things: code writes the repairs, and checks them."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from wikifold.base.clock import day
from wikifold.base.text import count_words, name_key, shorten
from wikifold.features.dream.audit import answer
from wikifold.features.dream.audit.context import AuditContext
from wikifold.features.dream.findings import FindingEvidence, NewFinding, RepairValidator, found, identity
from wikifold.features.dream.lint.duplicates import duplicate_pages
from wikifold.features.dream.repairs.checker import span_of
from wikifold.features.dream.repairs.plan import Connect, Repair, Retire, SupersedeBy, address
from wikifold.features.dream.snapshot import claims_of, is_a_relation
from wikifold.markdown.links import refs_in
from wikifold.plans.briefing import BriefedStatement, OpenPage
from wikifold.plans.commit import SPLIT_WORDS
from wikifold.plans.plan import Move, PageEdit
from wikifold.plans.wording import InvalidEditError
from wikifold.wiki.entities.spotting import is_common
from wikifold.wiki.forgetting.words import particulars, stems_of
from wikifold.wiki.pages.ordering import TimeSpan, is_surely_later

_Part = TypeVar("_Part")

# A merge must leave a page well short of the size at which it is split, or the two would take turns.
_MERGED_WORDS = SPLIT_WORDS * 3 // 4
_SMALLEST_SPLIT = 0.15
_WHY_CHARACTERS = 300
_NUMBER = re.compile(r"\d+")


class FindingBuilder:
    def __init__(self, dossier: AuditContext, spans: dict[str, TimeSpan]) -> None:
        self._dossier, self._spans = dossier, spans
        self._vetting = RepairValidator(dossier.whole, spans)
        self._facts = dossier.briefing.statements
        self.findings: dict[str, NewFinding] = {}
        self.faults: list[str] = []

    def weigh(self, audit: answer.Audit) -> None:
        self._each("conflicts", audit.conflicts, self._conflict)
        self._each("outdated", audit.outdated, self._outdated)
        self._each("summaries", audit.summaries, self._summary)
        self._each("gaps", audit.gaps, self._gap)
        self._each("relations", audit.relations, self._relation)
        self._each("merges", audit.merges, self._merge)
        self._each("titles", audit.titles, self._title)
        self._each("splits", audit.splits, self._split)

    def _each(self, name: str, parts: Sequence[_Part], weigh_one: Callable[[_Part], NewFinding | None]) -> None:
        for index, part in enumerate(parts):
            try:
                if finding := weigh_one(part):
                    if faults := self._vetting.faults(finding):
                        raise InvalidEditError(faults[0].partition(": ")[2].rstrip("."))
                    finding.drawn_from = " ".join(self._dossier.whole)
                    self.findings[finding.id] = finding
            except InvalidEditError as fault:
                self.faults.append(f"{name}[{index}]: {fault}.")

    def _conflict(self, part: answer.Conflict) -> NewFinding:
        old, new = sorted((self._fact(part.one), self._fact(part.other)), key=lambda fact: fact.said_at)
        if address(old) == address(new):
            raise InvalidEditError("it needs two different statements")
        about = sorted(map(identity, (old, new)))
        if part.verdict == "same":
            # The person's stays, or else the fuller. A model may overlook what the other adds, so a person looks.
            other, kept = sorted((old, new), key=lambda fact: (fact.by_hand, len(fact.text)))
            does = f"Keep it once, on Page:{kept.page_id}, with the sources of both"
            repair = Repair(
                does=does, yields=[SupersedeBy(statement=address(other), to=address(kept), because="duplicate")]
            )
            says = _why(part.why, "Two statements say the same.")
            return found("duplicate_statement", about, says, facts=[other, kept], repairs=[repair], doubtful=True)
        repairs = [
            Repair(
                does=f"Keep “{shorten(kept.text, 80)}”, and move the other to the timeline",
                yields=[SupersedeBy(statement=address(other), to=address(kept), because="outdated")],
            )
            for kept, other in ((new, old), (old, new))
        ]
        if part.verdict == "replaces" and is_surely_later(span_of(new, self._spans), span_of(old, self._spans)):
            del repairs[1]
        pages = f"Page:{new.page_id} " + (
            "contradicts itself" if new.page_id == old.page_id else f"and Page:{old.page_id} disagree"
        )
        says = f"{pages}. {_why(part.why, '')}".strip()
        return found("contradiction", about, says, facts=[new, old], repairs=repairs)

    def _outdated(self, part: answer.Outdated) -> NewFinding:
        fact = self._fact(part.statement)
        repair = Repair(does="Move it to the timeline", retire=[Retire(statement=address(fact))])
        says = _why(part.why, "A statement no longer holds.")
        events = self._events(fact.page_id)
        return found(
            "outdated_statement", [identity(fact)], says, facts=[fact], evidence=events, repairs=[repair], doubtful=True
        )

    def _summary(self, part: answer.Summary) -> NewFinding | None:
        page = self._audited(part.page)
        page_id, basis = page.page.id, [self._fact(handle) for handle in part.rests_on]
        if not part.summary.strip() or name_key(part.summary) == name_key(page.summary):
            return None
        self._require_own_words(part.summary, page)
        edit = PageEdit(page=page_id, summary=part.summary, rests_on=list(map(address, basis)))
        repairs = [Repair(does=f"Summarise it as “{part.summary}”", pages=[edit])]
        if not page.summary:
            says = f"Page:{page_id} has no summary."
            return found("missing_summary", [page_id], says, pages=[page_id], facts=basis[:3], repairs=repairs)
        says = _why(part.why, f"The summary of Page:{page_id} disagrees with the rest of it.")
        evidence = [FindingEvidence.words(page_id, page.summary, by_hand=page.summary_by_hand), *self._events(page_id)]
        return found(
            "wrong_summary",
            [page_id, page.summary],
            says,
            pages=[page_id],
            facts=basis[:3],
            evidence=evidence,
            repairs=repairs,
        )

    def _gap(self, part: answer.Gap) -> NewFinding:
        fact = self._fact(part.statement)
        return found("gap", [identity(fact)], _why(part.question, "A statement leaves a question open."), facts=[fact])

    def _relation(self, part: answer.WrongRelation) -> NewFinding | None:
        fact = self._fact(part.statement)
        targets = refs_in(fact.text)
        if not is_a_relation(fact) or len(targets) != 1:
            raise InvalidEditError(f"{part.statement} is not a single relation")
        if fact.text.startswith(part.should_be):
            return None
        repair, pages = Repair(does="Withdraw the relation", retire=[Retire(statement=address(fact))]), [fact.page_id]
        if part.should_be != "none":
            titled = {name_key(one.page.title): page_id for page_id, one in self._dossier.whole.items()}
            pages.append(self._page(titled.get(targets[0].target, targets[0].target)).page.id)
            link = Connect(
                basis=address(fact), page=pages[0], relation=part.should_be, target=pages[1], replaces_basis=True
            )
            repair = Repair(does=f"Make it “{part.should_be}”", connect=[link])
        says = _why(part.why, "A relation has the wrong type.")
        return found(
            "wrong_relation", [identity(fact)], says, pages=pages, facts=[fact], repairs=[repair], doubtful=True
        )

    def _merge(self, part: answer.OneSubject) -> NewFinding | None:
        page, into = self._page(part.page), self._page(part.into)
        if page.page.words + into.page.words > _MERGED_WORDS:
            return None
        says = f"Page:{page.page.id} and Page:{into.page.id} have one subject. {_why(part.why, '')}".strip()
        return duplicate_pages(page, into, says, doubtful=False)

    def _title(self, part: answer.Title) -> NewFinding | None:
        page = self._audited(part.page)
        if name_key(part.title) in ("", name_key(page.page.title)):
            return None
        self._require_own_words(part.title, page)
        page_id = page.page.id
        repair = Repair(does=f"Call it “{part.title}”", pages=[PageEdit(page=page_id, title=part.title)])
        says = f"Page:{page_id} has outgrown the title “{page.page.title}”. {_why(part.why, '')}".strip()
        unnamed = [fact for fact in claims_of(page) if not stems_of([fact.text]) & stems_of([page.page.title])]
        return found(
            "narrow_title",
            [page_id, name_key(page.page.title)],
            says,
            pages=[page_id],
            facts=unnamed[-3:],
            repairs=[repair],
        )

    def _split(self, part: answer.Split) -> NewFinding | None:
        page = self._audited(part.page)
        page_id, leaving = page.page.id, [self._fact(handle) for handle in dict.fromkeys(part.statements)]
        if page.page.words <= SPLIT_WORDS:
            return None
        share = sum(count_words(fact.text) for fact in leaving) / page.page.words
        if any(fact.page_id != page_id for fact in leaving) or not _SMALLEST_SPLIT <= share <= 1 - _SMALLEST_SPLIT:
            raise InvalidEditError("the statements must be that page's own, and a fair part of it")
        self._require_own_words(part.title, page)
        topics = {fact.heading: [address(one) for one in leaving if one.heading == fact.heading] for fact in leaving}
        repair = Repair(
            does=f"Move {len(leaving)} statements to a new page, “{part.title}”",
            pages=[PageEdit(page="new1", title=part.title, type=page.page.type, shelf=page.page.shelf)],
            move=[Move(statements=moved, page="new1", heading=topic) for topic, moved in topics.items()],
            connect=[Connect(basis=address(leaving[0]), page=page_id, relation="related", target="new1")],
        )
        says = f"Page:{page_id} holds two subjects. {_why(part.why, '')}".strip()
        # Once dismissed, it is proposed again only when the page has grown by as much again.
        about = [page_id, page.page.title, str(page.page.words // SPLIT_WORDS)]
        return found("page_to_split", about, says, facts=leaving[:3], repairs=[repair])

    def _require_own_words(self, text: str, page: OpenPage) -> None:
        """No invented number; and no name from another page, where forgetting its source would not look for it."""
        own = [page.page.title, page.summary, *self._dossier.subjects[page.page.id].events]
        own += [f"{fact.heading} {fact.text} {day(fact.said_at)} {' '.join(fact.speakers)}" for fact in page.statements]
        others = particulars(fact.text for fact in self._facts.values() if fact.page_id != page.page.id)
        unlinked = re.sub(r"\bPage:\w+", "", text)
        names = [word for word in re.findall(r"\w+", unlinked) if _is_a_name(word)]
        numbers = {number.lstrip("0") for said in own for number in _NUMBER.findall(said)}
        strays = [name for name in names if (stems_of([name]) & others) - stems_of(own)]
        strays += [number for number in _NUMBER.findall(unlinked) if number.lstrip("0") not in numbers]
        if strays:
            raise InvalidEditError(f"{strays[:5]} are not on that page")

    def _events(self, page_id: str) -> list[FindingEvidence]:
        subject = self._dossier.subjects.get(page_id)
        return (
            [FindingEvidence.words(page_id, f"Timeline, {event}") for event in subject.events[-2:]] if subject else []
        )

    def _fact(self, handle: str) -> BriefedStatement:
        if handle not in self._facts:
            raise InvalidEditError(f"there is no statement {shorten(handle, 20)!r}")
        return self._facts[handle]

    def _page(self, page: str) -> OpenPage:
        if (opened := self._dossier.whole.get(page.removeprefix("Page:"))) is None:
            raise InvalidEditError(f"{shorten(page, 40)!r} is not the id of a page that you were shown")
        return opened

    def _audited(self, page: str) -> OpenPage:
        opened = self._page(page)
        if opened.page.id not in self._dossier.subjects:
            raise InvalidEditError("that page is only shown for comparison")
        return opened


def _is_a_name(word: str) -> bool:
    return not word.islower() and not is_common(word)


def _why(text: str, otherwise: str) -> str:
    return shorten(text, _WHY_CHARACTERS) or otherwise
