"""What a finding is: a fault, its evidence, and the repairs on offer."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal, get_args

from pydantic import BaseModel

from wikifold.base.clock import UNDATED
from wikifold.base.text import digest, shorten
from wikifold.features.dream.repairs.checker import RepairChecker
from wikifold.features.dream.repairs.plan import Repair, address
from wikifold.plans.briefing import BriefedStatement, OpenPage
from wikifold.store.tables.dream import FindingState
from wikifold.wiki.pages.ordering import TimeSpan

# In the order in which they are shown, and mended: statements before the pages and summaries that rest on them.
Kind = Literal[
    "contradiction",
    "outdated_statement",
    "source_gone",
    "duplicate_statement",
    "wrong_relation",
    "inconsistent_relations",
    "broken_link",
    "ambiguous_link",
    "duplicate_pages",
    "page_to_split",
    "narrow_title",
    "wrong_summary",
    "missing_summary",
    "duplicate_entities",
    "unfiled_transcript",
    "unaudited_page",
    "gap",
    "superseded_page",
    "missing_link",
    "finished_draft",
    "oversized_page",
    "empty_page",
    "missing_from_contents",
    "orphan",
    "stale_page",
]
RANKS: dict[str, int] = {kind: rank for rank, kind in enumerate(get_args(Kind))}

_EXHIBIT_CHARACTERS = 400


class FindingEvidence(BaseModel):
    """Words on a page. Its sources are looked up when it is shown."""

    page_id: str
    text: str
    said_on: date | None = None
    by_hand: bool = False
    address: str = ""
    statement_id: str | None = None

    @classmethod
    def of(cls, fact: BriefedStatement) -> "FindingEvidence":
        return cls(
            page_id=fact.page_id,
            text=shorten(fact.text, _EXHIBIT_CHARACTERS),
            said_on=None if fact.said_at == UNDATED else fact.said_at.date(),
            by_hand=fact.by_hand,
            address=address(fact),
            statement_id=fact.statement_id,
        )

    @classmethod
    def words(cls, page_id: str, text: str, *, by_hand: bool = False) -> "FindingEvidence":
        return cls(page_id=page_id, text=shorten(text, _EXHIBIT_CHARACTERS), by_hand=by_hand)


class FindingBody(BaseModel):
    """All of a finding that may hold people's words."""

    says: str = "Its details were forgotten."  # with pages as `Page:<id>`, so that their titles stay current
    page_ids: list[str] = []
    evidence: list[FindingEvidence] = []
    repairs: list[Repair] = []  # where there are several, a person chooses


@dataclass
class NewFinding:
    id: str
    kind: Kind
    state: FindingState
    body: FindingBody
    drawn_from: str = ""  # beyond its own pages


def found(
    kind: Kind,
    about: Iterable[str],
    says: str,
    *,
    pages: Iterable[str] = (),
    facts: Sequence[BriefedStatement] = (),
    evidence: Sequence[FindingEvidence] = (),
    repairs: Sequence[Repair] = (),
    doubtful: bool = False,
) -> NewFinding:
    """`about` makes its id, and so is what a dismissal holds for. A `doubtful` repair always waits for a person."""
    body = FindingBody(
        says=says,
        page_ids=list(dict.fromkeys([*pages, *(fact.page_id for fact in facts)])),
        evidence=[*map(FindingEvidence.of, facts), *evidence],
        repairs=list(repairs),
    )
    state: FindingState = "note" if not repairs else "review" if doubtful or len(repairs) > 1 else "due"
    return NewFinding(digest(kind, *about)[:12], kind, state, body)


def identity(fact: BriefedStatement) -> str:
    """What a statement is known by from run to run. A person's block has no row, until a move gives it one."""
    return address(fact) if fact.by_hand or not fact.statement_id else fact.statement_id


class RepairValidator:
    """Puts findings' repairs to the checker, which may reserve them for a person."""

    def __init__(self, pages: Mapping[str, OpenPage], spans: Mapping[str, TimeSpan]) -> None:
        self._pages, self._spans = pages, spans
        self._indexed: dict[str, dict[str, list[BriefedStatement]]] = {}

    def faults(self, finding: NewFinding) -> list[str]:
        faults = []
        for repair in finding.body.repairs:
            pages = [self._part(page_id, repair) for page_id in finding.body.page_ids if page_id in self._pages]
            checker = RepairChecker(repair, pages, self._spans)
            faults += checker.run().faults
            if checker.overrides:
                finding.state = "review"
        return faults

    def _part(self, page_id: str, repair: Repair) -> OpenPage:
        """One page may have a finding for every statement, so those repairs are shown only what they name."""
        page = self._pages[page_id]
        named = [one.statement for one in repair.retire] + [
            end for one in repair.yields for end in (one.statement, one.to)
        ]
        if not named:
            return page
        if page_id not in self._indexed:
            self._indexed[page_id] = defaultdict(list)
            for fact in page.statements:
                self._indexed[page_id][address(fact)].append(fact)
        return replace(page, statements=[fact for one in set(named) for fact in self._indexed[page_id][one][:2]])
