"""A finding: a problem in the wiki, its evidence, and the repairs on offer."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal, get_args

from pydantic import BaseModel

from wikifold.base.clock import UNDATED
from wikifold.base.text import digest, shorten
from wikifold.features.dream.repairs import address, check_repair
from wikifold.plans.briefing import BriefedStatement, OpenPage
from wikifold.plans.plan import Repair
from wikifold.store.tables.dream import FindingState
from wikifold.wiki.pages.ordering import TimeSpan

# In the order in which they are shown and repaired: statements before the pages and summaries that rest on them.
Kind = Literal[
    "contradiction",
    "outdated_statement",
    "source_gone",
    "unverified_statement",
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
    "dispute",
]
# Ranks are stored, so a dispute shares the first and shifts none.
RANKS: dict[str, int] = {kind: rank for rank, kind in enumerate(get_args(Kind))} | {"dispute": 0}

_EVIDENCE_CHARACTERS = 400


class FindingEvidence(BaseModel):
    """Words on a page. Its sources are looked up when it is shown."""

    page_id: str
    text: str
    said_on: date | None = None
    by_hand: bool = False
    address: str = ""
    statement_id: str | None = None

    @classmethod
    def of(cls, statement: BriefedStatement) -> "FindingEvidence":
        return cls(
            page_id=statement.page_id,
            text=shorten(statement.text, _EVIDENCE_CHARACTERS),
            said_on=None if statement.said_at == UNDATED else statement.said_at.date(),
            by_hand=statement.by_hand,
            address=address(statement),
            statement_id=statement.statement_id,
        )

    @classmethod
    def words(cls, page_id: str, text: str, *, by_hand: bool = False) -> "FindingEvidence":
        return cls(page_id=page_id, text=shorten(text, _EVIDENCE_CHARACTERS), by_hand=by_hand)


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
    drawn_from: str = ""  # ids of the pages that its text may come from, if more than its own


def new_finding(
    kind: Kind,
    about: Iterable[str],
    says: str,
    *,
    pages: Iterable[str] = (),
    statements: Sequence[BriefedStatement] = (),
    evidence: Sequence[FindingEvidence] = (),
    repairs: Sequence[Repair] = (),
    doubtful: bool = False,
) -> NewFinding:
    """Build a finding. `about` makes its id, so a dismissal holds for that. A `doubtful` repair waits for review."""
    body = FindingBody(
        says=says,
        page_ids=list(dict.fromkeys([*pages, *(statement.page_id for statement in statements)])),
        evidence=[*map(FindingEvidence.of, statements), *evidence],
        repairs=list(repairs),
    )
    state: FindingState = "note" if not repairs else "review" if doubtful or len(repairs) > 1 else "due"
    return NewFinding(finding_id(kind, about), kind, state, body)


def finding_id(kind: Kind, about: Iterable[str]) -> str:
    return digest(kind, *about)[:12]


def statement_key(statement: BriefedStatement) -> str:
    """Identify a statement from run to run. A handwritten block has no row until it is moved, so it goes by address."""
    return address(statement) if statement.by_hand or not statement.statement_id else statement.statement_id


class RepairValidator:
    """Runs the checker on findings' repairs."""

    def __init__(self, pages: Mapping[str, OpenPage], spans: Mapping[str, TimeSpan]) -> None:
        self._pages, self._spans = pages, spans
        self._indexed: dict[str, dict[str, list[BriefedStatement]]] = {}

    def validate(self, finding: NewFinding) -> list[str]:
        """Return the errors in a finding's repairs, and set it to "review" if one needs a person's consent."""
        errors = []
        for repair in finding.body.repairs:
            pages = [self._page_for(page_id, repair) for page_id in finding.body.page_ids if page_id in self._pages]
            verdict = check_repair(repair, pages, self._spans)
            errors += verdict.errors
            if verdict.needs_consent:
                finding.state = "review"
        return errors

    def _page_for(self, page_id: str, repair: Repair) -> OpenPage:
        """Return the page with only the statements that a repair names, since each of them may have a finding."""
        page = self._pages[page_id]
        named = [edit.statement for edit in repair.retire] + [edit.statement for edit in repair.requote]
        named += [handle for edit in repair.yields for handle in (edit.statement, edit.to)]
        if not named:
            return page
        if page_id not in self._indexed:
            self._indexed[page_id] = defaultdict(list)
            for statement in page.statements:
                self._indexed[page_id][address(statement)].append(statement)
        return replace(
            page, statements=[statement for handle in set(named) for statement in self._indexed[page_id][handle][:2]]
        )
