"""What can be wrong with a page as a whole."""

import re
from collections.abc import Iterator
from datetime import timedelta

from sqlmodel import select

from wikifold.base.clock import UNDATED, day, localize, now
from wikifold.base.vocabulary import KEY_FACTS
from wikifold.features.dream.findings import FindingEvidence, NewFinding, found
from wikifold.features.dream.repairs.plan import Repair, SetStatus
from wikifold.features.dream.snapshot import PageSnapshot, WikiSnapshot
from wikifold.plans.commit import SPLIT_WORDS
from wikifold.store.tables import Statement

STALE_AFTER = timedelta(days=180)

_UNFINISHED = re.compile(r"\b(?:TODO|TBD|TBC|WIP|FIXME|DRAFT)\b|\?\?\?")
_SHORTEST_INDEX = 3
_NEEDS_NO_SUMMARY = 3  # statements: fewer are read as quickly as a summary of them


def page_faults(survey: WikiSnapshot) -> Iterator[NewFinding]:
    superseded = select(Statement.page_id).where(Statement.wiki_id == survey.wiki.id, Statement.state == "superseded")
    have_a_past, present = set(survey.session.exec(superseded.distinct())), now()
    for page_id, sheet in survey.sheets.items():
        page, opened = sheet.page, sheet.opened
        is_spent = page_id in have_a_past or not (opened.title_by_hand or opened.statements)
        if is_spent and not (sheet.claims or opened.summary):
            archive = Repair(does="Archive it", status=[SetStatus(page=page_id, status="archived")])
            says = f"Nothing on Page:{page_id} is current any more."
            yield found("superseded_page", [page_id], says, pages=[page_id], repairs=[archive])
            continue
        if not page.words and page.status != "draft":
            yield found("empty_page", [page_id], f"Page:{page_id} has nothing on it.", pages=[page_id])
        if _lacks_summary(sheet):
            yield found("missing_summary", [page_id], f"Page:{page_id} has no summary.", pages=[page_id])
        if page.words > SPLIT_WORDS:
            says = f"Page:{page_id} has {page.words:,} words; past {SPLIT_WORDS:,}, a page is better split."
            yield found("oversized_page", [page_id], says, pages=[page_id])
        newest = max(sheet.claims, key=lambda fact: fact.said_at, default=None)
        if not newest or sheet.is_a_record:
            continue
        # Undated words are no newer than the page's last change.
        since = localize(page.updated_at, survey.wiki.zone) if newest.said_at == UNDATED else newest.said_at
        if present - since > STALE_AFTER:
            says = f"Nothing on Page:{page_id} has been said or written since {day(since)}."
            yield found(
                "stale_page", [page_id, day(since)], says, pages=[page_id], evidence=[FindingEvidence.of(newest)]
            )


def missing_from_contents(survey: WikiSnapshot) -> Iterator[NewFinding]:
    """The generated list leaves no page out. But where people keep an index of their own, that can fall behind."""
    indexed = survey.in_own_text & survey.sheets.keys()
    if len(indexed) >= max(_SHORTEST_INDEX, len(survey.sheets) / 2):
        for page_id, sheet in survey.sheets.items():
            if page_id not in indexed and not sheet.is_a_record:
                says = f"The contents, as written, link most pages but not Page:{page_id}."
                yield found("missing_from_contents", [page_id], says, pages=[page_id])


def may_be_finished(sheet: PageSnapshot) -> bool:
    return sheet.page.status == "draft" and bool(sheet.claims) and not _UNFINISHED.search(sheet.page.content)


def finished_draft(page_id: str) -> NewFinding:
    promote = Repair(does="Make it active", status=[SetStatus(page=page_id, status="active")])
    return found(
        "finished_draft", [page_id], f"The draft Page:{page_id} has passed review.", pages=[page_id], repairs=[promote]
    )


def _lacks_summary(sheet: PageSnapshot) -> bool:
    """On a page in people's own form, an opening paragraph serves."""
    if sheet.opened.summary or len(sheet.claims) < _NEEDS_NO_SUMMARY:
        return False
    has_our_form = any(piece.title == KEY_FACTS for piece in sheet.document.pieces())
    return has_our_form or next(sheet.document.placed()).block.kind not in ("paragraph", "quote")
