"""Checks of whole pages, and of the sources behind them."""

import re
from collections.abc import Iterator
from datetime import timedelta
from threading import Lock

from cachetools import LRUCache
from sqlmodel import col, func, select

from wikifold.base.clock import UNDATED, day, localize, now
from wikifold.base.text import plural
from wikifold.base.vocabulary import KEY_FACTS, WAITING
from wikifold.features.dream.findings import FindingEvidence, NewFinding, new_finding
from wikifold.features.dream.repairs import address
from wikifold.features.dream.snapshot import PageSnapshot, WikiSnapshot
from wikifold.plans.commit import SPLIT_WORDS
from wikifold.plans.edits.pages import SetStatus
from wikifold.plans.edits.statements import Requote, Retire
from wikifold.plans.plan import Repair
from wikifold.store.tables import Change, Evidence, Message, Statement, Transcript
from wikifold.wiki.unverified import WikiNames, find_unverified, worded_statements

STALE_AFTER = timedelta(days=180)

_UNFINISHED_MARKER = re.compile(r"\b(?:TODO|TBD|TBC|WIP|FIXME|DRAFT)\b|\?\?\?")
_MIN_INDEX_LINKS = 3
_MIN_STATEMENTS_FOR_SUMMARY = 3  # fewer are read as quickly as a summary of them

_OVERDUE = timedelta(hours=1)

# By wiki, the id and text hash of each statement that passed at its last lint, so that the next verifies only the rest.
_verified: LRUCache[str, frozenset[tuple[str, str]]] = LRUCache(64)
_verified_lock = Lock()


# Checks of a page as a whole: empty, oversized, stale, unlisted, or without a summary.


def page_problems(snapshot: WikiSnapshot) -> Iterator[NewFinding]:
    superseded = select(Statement.page_id).where(Statement.wiki_id == snapshot.wiki.id, Statement.state == "superseded")
    with_superseded, current_time = set(snapshot.session.exec(superseded.distinct())), now()
    for page_id, page_snapshot in snapshot.pages.items():
        page, opened = page_snapshot.page, page_snapshot.opened
        is_used_up = page_id in with_superseded or not (opened.title_by_hand or opened.statements)
        if is_used_up and not (page_snapshot.claims or opened.summary):
            archive = Repair(does="Archive it", status=[SetStatus(page=page_id, status="archived")])
            says = f"Nothing on Page:{page_id} is current any more."
            yield new_finding("superseded_page", [page_id], says, pages=[page_id], repairs=[archive])
            continue
        if not page.words and page.status != "draft":
            yield new_finding("empty_page", [page_id], f"Page:{page_id} has nothing on it.", pages=[page_id])
        if _lacks_summary(page_snapshot):
            yield new_finding("missing_summary", [page_id], f"Page:{page_id} has no summary.", pages=[page_id])
        if page.words > SPLIT_WORDS:
            says = f"Page:{page_id} has {page.words:,} words; past {SPLIT_WORDS:,}, a page is better split."
            yield new_finding("oversized_page", [page_id], says, pages=[page_id])
        newest = max(page_snapshot.claims, key=lambda statement: statement.said_at, default=None)
        if not newest or page_snapshot.is_record:
            continue
        # Undated words are no newer than the page's last change.
        since = localize(page.updated_at, snapshot.wiki.zone) if newest.said_at == UNDATED else newest.said_at
        if current_time - since > STALE_AFTER:
            says = f"Nothing on Page:{page_id} has been said or written since {day(since)}."
            yield new_finding(
                "stale_page", [page_id, day(since)], says, pages=[page_id], evidence=[FindingEvidence.of(newest)]
            )


def missing_from_contents(snapshot: WikiSnapshot) -> Iterator[NewFinding]:
    """Find pages that a handwritten index leaves out. The generated list of contents never does."""
    indexed = snapshot.linked_from_contents & snapshot.pages.keys()
    if len(indexed) >= max(_MIN_INDEX_LINKS, len(snapshot.pages) / 2):
        for page_id, page_snapshot in snapshot.pages.items():
            if page_id not in indexed and not page_snapshot.is_record:
                says = f"The contents, as written, link most pages but not Page:{page_id}."
                yield new_finding("missing_from_contents", [page_id], says, pages=[page_id])


def may_be_finished(page_snapshot: PageSnapshot) -> bool:
    return (
        page_snapshot.page.status == "draft"
        and bool(page_snapshot.claims)
        and not _UNFINISHED_MARKER.search(page_snapshot.page.content)
    )


def finished_draft(page_id: str) -> NewFinding:
    promote = Repair(does="Make it active", status=[SetStatus(page=page_id, status="active")])
    return new_finding(
        "finished_draft", [page_id], f"The draft Page:{page_id} has passed review.", pages=[page_id], repairs=[promote]
    )


def _lacks_summary(page_snapshot: PageSnapshot) -> bool:
    """Whether a page needs a summary. Outside the standard layout, an opening paragraph counts as one."""
    if page_snapshot.opened.summary or len(page_snapshot.claims) < _MIN_STATEMENTS_FOR_SUMMARY:
        return False
    has_standard_layout = any(piece.title == KEY_FACTS for piece in page_snapshot.document.pieces())
    return has_standard_layout or next(page_snapshot.document.placed()).block.kind not in ("paragraph", "quote")


# Finds statements that have lost their source or go beyond it, and transcripts that have not been filed.


def lost_sources(snapshot: WikiSnapshot) -> Iterator[NewFinding]:
    session, wiki_id = snapshot.session, snapshot.wiki.id
    rows = select(Transcript.id, Transcript.last_number, Transcript.status).where(Transcript.wiki_id == wiki_id)
    transcripts = {transcript_id: (last, status) for transcript_id, last, status in session.exec(rows)}
    replaced = select(Message.transcript_id, Message.number).join(Transcript).where(Transcript.wiki_id == wiki_id)
    retired = set(session.exec(replaced.where(Message.retired)))
    reworded = select(Statement.id).where(
        Statement.wiki_id == wiki_id, Statement.state == "current", Statement.reworded
    )
    sourceless = set(
        session.exec(reworded.where(~select(Evidence).where(Evidence.statement_id == Statement.id).exists()))
    )

    def is_gone(transcript_id: str, message: int) -> bool:
        last, status = transcripts.get(transcript_id, (0, ""))
        # An edited transcript's old messages count as gone only once it has been filed again.
        return message > last or ((transcript_id, message) in retired and status not in WAITING)

    for page_id, page_snapshot in snapshot.pages.items():
        lost = set()
        for placed in page_snapshot.document.facts() if "Transcript:" in page_snapshot.page.content else ():
            citations = placed.block.all_citations
            if citations and all(is_gone(citation.transcript_id, citation.message) for citation in citations):
                lost.add(placed.block.hash)
        for statement in page_snapshot.opened.statements if lost or sourceless else ():
            if statement.block_hash in lost or statement.statement_id in sourceless:
                yield new_finding(
                    "source_gone",
                    [address(statement)],
                    f"A statement on Page:{page_id} rests on a message that was forgotten or edited away.",
                    statements=[statement],
                    repairs=[Repair(does="Move it to the timeline", retire=[Retire(statement=address(statement))])],
                    doubtful=True,
                )


def unverified_statements(snapshot: WikiSnapshot) -> Iterator[NewFinding]:
    session, wiki_id = snapshot.session, snapshot.wiki.id
    with _verified_lock:
        passed = _verified.get(wiki_id, frozenset())
    worded = [(statement_id, text_hash) for statement_id, text_hash in worded_statements(session, wiki_id)]
    due = [wording[0] for wording in worded if wording not in passed]
    found = find_unverified(session, WikiNames(session, wiki_id), due) if due else ()
    faults = {unverified.statement_id: unverified.faults for unverified in found}
    with _verified_lock:
        _verified[wiki_id] = frozenset(wording for wording in worded if wording[0] not in faults)
    for page in snapshot.opened.values() if faults else ():
        for statement in page.statements:
            if statement.statement_id in faults and not statement.by_hand:
                requote = Requote(statement=address(statement))
                yield new_finding(
                    "unverified_statement",
                    [address(statement)],
                    f"A statement on Page:{page.page.id} goes beyond its source: "
                    f"{faults[statement.statement_id][0].rstrip('.')}.",
                    statements=[statement],
                    repairs=[Repair(does="Replace it with its source's own sentence", requote=[requote])],
                    doubtful=True,
                )


def unfiled_transcripts(snapshot: WikiSnapshot) -> Iterator[NewFinding]:
    in_wiki = col(Transcript.wiki_id) == snapshot.wiki.id
    for transcript_id in snapshot.session.exec(select(Transcript.id).where(in_wiki, Transcript.status == "failed")):
        says = f"Transcript:{transcript_id} could not be filed. Its receipt says why, and it can be retried."
        yield new_finding("unfiled_transcript", [transcript_id], says)
    overdue = (in_wiki, col(Transcript.status).in_(WAITING), col(Transcript.created_at) < now() - _OVERDUE)
    waiting = select(func.count(), func.min(Transcript.created_at)).where(*overdue)
    count, since = snapshot.session.exec(waiting).one()
    if count and (snapshot.wiki.hold_code or not _has_filed_lately(snapshot)):
        says = f"Filing is behind: {plural(count, 'transcript')} waiting, the first since {day(since)}."
        yield new_finding("unfiled_transcript", [since.isoformat()], says)


def _has_filed_lately(snapshot: WikiSnapshot) -> bool:
    """Whether the wiki changed recently. A moving backlog is no problem, nor is an old transcript that just grew."""
    latest = snapshot.session.get_one(Change, (snapshot.wiki.id, snapshot.wiki.change_count))
    return latest.at > now() - _OVERDUE
