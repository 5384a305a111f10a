"""The auditor's answer, and the findings made of it. The model only points at things; code writes the repairs."""

import re
from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

from wikifold.base.clock import day
from wikifold.base.text import SafeText, count_words, name_key, shorten
from wikifold.base.vocabulary import Relation
from wikifold.features.dream.audit.context import AuditContext
from wikifold.features.dream.findings import FindingEvidence, NewFinding, RepairValidator, new_finding, statement_key
from wikifold.features.dream.lint.duplicates import duplicate_pages
from wikifold.features.dream.repairs import address
from wikifold.features.dream.snapshot import claims_of, is_relation_statement
from wikifold.markdown.links import refs_in
from wikifold.plans.briefing import BriefedStatement, OpenPage
from wikifold.plans.checker import PlanStatement
from wikifold.plans.commit import SPLIT_WORDS
from wikifold.plans.edits.base import PlanModel
from wikifold.plans.edits.pages import PageEdit
from wikifold.plans.edits.statements import Connect, Move, Retire, SupersedeBy
from wikifold.plans.plan import Repair
from wikifold.plans.wording import InvalidEditError, explain
from wikifold.wiki.entities.scanning import is_common
from wikifold.wiki.forgetting.fingerprints import particulars, stems_of
from wikifold.wiki.grounds import Grounds, without_pointers
from wikifold.wiki.pages.ordering import TimeSpan, is_surely_later
from wikifold.wiki.verification import Said, find_faults

_Part = TypeVar("_Part")

# A merged page must stay well below the size at which pages are split, or merges and splits would alternate.
_MERGED_WORDS = SPLIT_WORDS * 3 // 4
_SMALLEST_SPLIT = 0.15
_EXPLANATION_CHARACTERS = 300


# The auditor's output schema. It is flat, like the librarian's plan; prompt.md explains each part.


class Conflict(PlanModel):
    one: SafeText
    other: SafeText
    verdict: Literal["replaces", "partly", "same"]
    why: SafeText = ""


class Outdated(PlanModel):
    statement: SafeText
    why: SafeText = ""


class Summary(PlanModel):
    page: SafeText
    summary: SafeText
    rests_on: list[SafeText] = []
    why: SafeText = ""


class Gap(PlanModel):
    statement: SafeText
    question: SafeText


class WrongRelation(PlanModel):
    statement: SafeText
    should_be: Literal[Relation, "none"]
    why: SafeText = ""


class OneSubject(PlanModel):
    page: SafeText
    into: SafeText
    why: SafeText = ""


class Title(PlanModel):
    page: SafeText
    title: SafeText
    why: SafeText = ""


class Split(PlanModel):
    page: SafeText
    statements: list[SafeText]
    title: SafeText
    why: SafeText = ""


class Audit(PlanModel):
    conflicts: list[Conflict] = []
    outdated: list[Outdated] = []
    summaries: list[Summary] = []
    gaps: list[Gap] = []
    relations: list[WrongRelation] = []
    merges: list[OneSubject] = []
    titles: list[Title] = []
    splits: list[Split] = []


# Turns the auditor's answer into findings. The model only points at things; code writes and checks the repairs.


class FindingBuilder:
    """Collects the valid findings of an audit, and an error for each part that is invalid."""

    def __init__(self, context: AuditContext, spans: dict[str, TimeSpan]) -> None:
        self._context, self._spans = context, spans
        self._validator = RepairValidator(context.whole, spans)
        self._statements = context.briefing.statements
        self.findings: dict[str, NewFinding] = {}
        self.errors: list[str] = []

    def add_audit(self, audit: Audit) -> None:
        self._add_each("conflicts", audit.conflicts, self._conflict)
        self._add_each("outdated", audit.outdated, self._outdated)
        self._add_each("summaries", audit.summaries, self._summary)
        self._add_each("gaps", audit.gaps, self._gap)
        self._add_each("relations", audit.relations, self._relation)
        self._add_each("merges", audit.merges, self._merge)
        self._add_each("titles", audit.titles, self._title)
        self._add_each("splits", audit.splits, self._split)

    def _add_each(self, name: str, parts: Sequence[_Part], build: Callable[[_Part], NewFinding | None]) -> None:
        for index, part in enumerate(parts):
            try:
                if finding := build(part):
                    if errors := self._validator.validate(finding):
                        raise InvalidEditError(errors[0].partition(": ")[2].rstrip("."))
                    finding.drawn_from = " ".join(self._context.whole)
                    self.findings[finding.id] = finding
            except InvalidEditError as error:
                self.errors.append(f"{name}[{index}]: {error}.")

    def _conflict(self, part: Conflict) -> NewFinding:
        old, new = sorted(
            (self._briefed_statement(part.one), self._briefed_statement(part.other)),
            key=lambda statement: statement.said_at,
        )
        if address(old) == address(new):
            raise InvalidEditError("it needs two different statements")
        about = sorted(map(statement_key, (old, new)))
        if part.verdict == "same":
            # Keep the handwritten one, or else the longer. A model may miss what the other adds, so it is reviewed.
            other, kept = sorted((old, new), key=lambda statement: (statement.by_hand, len(statement.text)))
            does = f"Keep it once, on Page:{kept.page_id}, with the sources of both"
            repair = Repair(
                does=does, yields=[SupersedeBy(statement=address(other), to=address(kept), because="duplicate")]
            )
            says = _explanation(part.why, "Two statements say the same.")
            return new_finding(
                "duplicate_statement", about, says, statements=[other, kept], repairs=[repair], doubtful=True
            )
        repairs = [
            Repair(
                does=f"Keep “{shorten(kept.text, 80)}”, and move the other to the timeline",
                yields=[SupersedeBy(statement=address(other), to=address(kept), because="outdated")],
            )
            for kept, other in ((new, old), (old, new))
        ]
        if part.verdict == "replaces" and is_surely_later(new.span_in(self._spans), old.span_in(self._spans)):
            del repairs[1]
        pages = f"Page:{new.page_id} " + (
            "contradicts itself" if new.page_id == old.page_id else f"and Page:{old.page_id} disagree"
        )
        says = f"{pages}. {_explanation(part.why, '')}".strip()
        return new_finding("contradiction", about, says, statements=[new, old], repairs=repairs)

    def _outdated(self, part: Outdated) -> NewFinding:
        statement = self._briefed_statement(part.statement)
        repair = Repair(does="Move it to the timeline", retire=[Retire(statement=address(statement))])
        says = _explanation(part.why, "A statement no longer holds.")
        events = self._events(statement.page_id)
        return new_finding(
            "outdated_statement",
            [statement_key(statement)],
            says,
            statements=[statement],
            evidence=events,
            repairs=[repair],
            doubtful=True,
        )

    def _summary(self, part: Summary) -> NewFinding | None:
        page = self._audited_page(part.page)
        page_id, basis = page.page.id, [self._briefed_statement(handle) for handle in part.rests_on]
        if not part.summary.strip() or name_key(part.summary) == name_key(page.summary):
            return None
        self._verify_summary(part.summary, page)
        edit = PageEdit(page=page_id, summary=part.summary, rests_on=list(map(address, basis)))
        repairs = [Repair(does=f"Summarise it as “{part.summary}”", pages=[edit])]
        if not page.summary:
            says = f"Page:{page_id} has no summary."
            return new_finding(
                "missing_summary", [page_id], says, pages=[page_id], statements=basis[:3], repairs=repairs
            )
        says = _explanation(part.why, f"The summary of Page:{page_id} disagrees with the rest of it.")
        evidence = [FindingEvidence.words(page_id, page.summary, by_hand=page.summary_by_hand), *self._events(page_id)]
        return new_finding(
            "wrong_summary",
            [page_id, page.summary],
            says,
            pages=[page_id],
            statements=basis[:3],
            evidence=evidence,
            repairs=repairs,
        )

    def _gap(self, part: Gap) -> NewFinding:
        statement = self._briefed_statement(part.statement)
        return new_finding(
            "gap",
            [statement_key(statement)],
            _explanation(part.question, "A statement leaves a question open."),
            statements=[statement],
        )

    def _relation(self, part: WrongRelation) -> NewFinding | None:
        statement = self._briefed_statement(part.statement)
        targets = refs_in(statement.text)
        if not is_relation_statement(statement) or len(targets) != 1:
            raise InvalidEditError(f"{part.statement} is not a single relation")
        if statement.text.startswith(part.should_be):
            return None
        repair, pages = (
            Repair(does="Withdraw the relation", retire=[Retire(statement=address(statement))]),
            [statement.page_id],
        )
        if part.should_be != "none":
            titled = {name_key(page.page.title): page_id for page_id, page in self._context.whole.items()}
            pages.append(self._page(titled.get(targets[0].target, targets[0].target)).page.id)
            link = Connect(
                basis=address(statement), page=pages[0], relation=part.should_be, target=pages[1], replaces_basis=True
            )
            repair = Repair(does=f"Make it “{part.should_be}”", connect=[link])
        says = _explanation(part.why, "A relation has the wrong type.")
        return new_finding(
            "wrong_relation",
            [statement_key(statement)],
            says,
            pages=pages,
            statements=[statement],
            repairs=[repair],
            doubtful=True,
        )

    def _merge(self, part: OneSubject) -> NewFinding | None:
        page, into = self._page(part.page), self._page(part.into)
        if page.page.words + into.page.words > _MERGED_WORDS:
            return None
        says = f"Page:{page.page.id} and Page:{into.page.id} have one subject. {_explanation(part.why, '')}".strip()
        return duplicate_pages(page, into, says, doubtful=False)

    def _title(self, part: Title) -> NewFinding | None:
        page = self._audited_page(part.page)
        if name_key(part.title) in ("", name_key(page.page.title)):
            return None
        self._verify_title(part.title, page)
        page_id = page.page.id
        repair = Repair(does=f"Call it “{part.title}”", pages=[PageEdit(page=page_id, title=part.title)])
        says = f"Page:{page_id} has outgrown the title “{page.page.title}”. {_explanation(part.why, '')}".strip()
        unnamed = [
            statement for statement in claims_of(page) if not stems_of([statement.text]) & stems_of([page.page.title])
        ]
        return new_finding(
            "narrow_title",
            [page_id, name_key(page.page.title)],
            says,
            pages=[page_id],
            statements=unnamed[-3:],
            repairs=[repair],
        )

    def _split(self, part: Split) -> NewFinding | None:
        page = self._audited_page(part.page)
        page_id, leaving = page.page.id, [self._briefed_statement(handle) for handle in dict.fromkeys(part.statements)]
        if page.page.words <= SPLIT_WORDS:
            return None
        share = sum(count_words(statement.text) for statement in leaving) / page.page.words
        if (
            any(statement.page_id != page_id for statement in leaving)
            or not _SMALLEST_SPLIT <= share <= 1 - _SMALLEST_SPLIT
        ):
            raise InvalidEditError("the statements must be that page's own, and a fair part of it")
        self._verify_title(part.title, page)
        topics = {
            statement.heading: [address(other) for other in leaving if other.heading == statement.heading]
            for statement in leaving
        }
        repair = Repair(
            does=f"Move {len(leaving)} statements to a new page, “{part.title}”",
            pages=[PageEdit(page="new1", title=part.title, type=page.page.type, shelf=page.page.shelf)],
            move=[Move(statements=moved, page="new1", heading=topic) for topic, moved in topics.items()],
            connect=[Connect(basis=address(leaving[0]), page=page_id, relation="related", target="new1")],
        )
        says = f"Page:{page_id} holds two subjects. {_explanation(part.why, '')}".strip()
        # Once dismissed, it is proposed again only when the page has grown by as much again.
        about = [page_id, page.page.title, str(page.page.words // SPLIT_WORDS)]
        return new_finding("page_to_split", about, says, statements=leaving[:3], repairs=[repair])

    def _verify_summary(self, summary: str, page: OpenPage) -> None:
        """Reject a summary that goes beyond its page's statements and timeline."""
        self._refuse_others_names(summary, page)
        statements = [PlanStatement.of(statement) for statement in page.statements]
        events = map(Said, self._context.subjects[page.page.id].events)
        names = dict.fromkeys(name for statement in statements for name in (statement.heading, *statement.speakers))
        grounds = Grounds([*map(PlanStatement.as_source, statements), *events], subjects=[page.page.title, *names])
        if faults := grounds.faults(without_pointers(summary)):
            raise InvalidEditError("the summary says more than its page does", explain(faults))

    def _verify_title(self, title: str, page: OpenPage) -> None:
        """Reject a title with a number that its page lacks, or another page's name.

        A title is in capitals and more general than any statement, so its other words need not be theirs.
        """
        self._refuse_others_names(title, page)
        faults = find_faults(title.lower(), [Said(text) for text in self._own_texts(page)])
        if numbers := [str(fault) for fault in faults if fault.kind in ("number", "date")]:
            raise InvalidEditError("the title has a number that is not on that page", explain(numbers))

    def _refuse_others_names(self, text: str, page: OpenPage) -> None:
        """Reject names from other pages, wherever they stand in a sentence: forgetting would not look for them here."""
        other_stems = particulars(
            statement.text for statement in self._statements.values() if statement.page_id != page.page.id
        )
        foreign_stems = other_stems - stems_of(self._own_texts(page))
        names = [word for word in re.findall(r"\w+", re.sub(r"\bPage:\w+", "", text)) if _is_name(word)]
        if foreign := [name for name in names if stems_of([name]) & foreign_stems]:
            raise InvalidEditError(f"{foreign[:5]} are not on that page")

    def _own_texts(self, page: OpenPage) -> list[str]:
        statements = (
            f"{statement.heading} {statement.text} {day(statement.said_at)} {' '.join(statement.speakers)}"
            for statement in page.statements
        )
        return [page.page.title, page.summary, *self._context.subjects[page.page.id].events, *statements]

    def _events(self, page_id: str) -> list[FindingEvidence]:
        subject = self._context.subjects.get(page_id)
        return (
            [FindingEvidence.words(page_id, f"Timeline, {event}") for event in subject.events[-2:]] if subject else []
        )

    def _briefed_statement(self, handle: str) -> BriefedStatement:
        if handle not in self._statements:
            raise InvalidEditError(f"there is no statement {shorten(handle, 20)!r}")
        return self._statements[handle]

    def _page(self, page_ref: str) -> OpenPage:
        if (opened := self._context.whole.get(page_ref.removeprefix("Page:"))) is None:
            raise InvalidEditError(f"{shorten(page_ref, 40)!r} is not the id of a page that you were shown")
        return opened

    def _audited_page(self, page_ref: str) -> OpenPage:
        opened = self._page(page_ref)
        if opened.page.id not in self._context.subjects:
            raise InvalidEditError("that page is only shown for comparison")
        return opened


def _is_name(word: str) -> bool:
    return not word.islower() and not is_common(word)


def _explanation(text: str, default: str) -> str:
    return shorten(text, _EXPLANATION_CHARACTERS) or default
