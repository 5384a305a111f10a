"""Puts a page's current statement above the words in a transcript that it has replaced."""

from collections.abc import Sequence

from sqlalchemy import bindparam
from sqlmodel import Session, col, select

from wikifold.base.language.terms import analyse, pack
from wikifold.search.passages import Passage
from wikifold.search.query import Filters
from wikifold.search.scoring import Hit
from wikifold.search.wiki_index import WikiIndex
from wikifold.store.tables import Evidence, Statement

_OUTDATED_FACTOR = 0.9  # of the hit's score: low enough to fall behind the correction, not to be lost
_MAX_SUCCESSORS = 50

_SUPERSEDED = (
    select(Evidence.transcript_id, Evidence.message, Evidence.quote, Statement)
    .join(Statement, col(Statement.id) == Evidence.statement_id)
    .where(col(Evidence.transcript_id).in_(bindparam("ids", expanding=True)), Statement.state == "superseded")
)


def put_current_first(session: Session, index: WikiIndex, hits: list[Hit], filters: Filters) -> list[Hit]:
    """Rank a page above the transcript that it corrects, even if it shares no word with the query.

    For example, a search for "Heroku" brings in the page that now says "we use Fly".
    """
    by_id = {hit.passage.subject.id: hit for hit in hits}
    transcripts = [subject_id for subject_id, hit in by_id.items() if hit.passage.subject.kind == "transcript"]
    for transcript_id, message, quote, old in session.exec(_SUPERSEDED, params={"ids": transcripts}).all():
        hit = by_id[transcript_id]
        if hit.superseded_on or not _is_about(hit, message, f"{quote}\n{old.text}"):
            continue
        current = _latest_successor(session, old)
        by_id[transcript_id] = hit._replace(score=hit.score * _OUTDATED_FACTOR, superseded_on=current.page_id)
        page = by_id.get(current.page_id)
        if page is None or page.score < hit.score:
            passages = [passage for passage in index.keywords.of(current.page_id) if filters.matches(passage)]
            if passages:
                terms = analyse(current.text).telling
                passage = _best_passage(terms, passages)
                by_id[current.page_id] = Hit(hit.score, passage, hit.wiki_id, dict.fromkeys(terms, 1.0))
    return sorted(by_id.values(), key=lambda hit: -hit.score)


def _is_about(hit: Hit, message: int, words: str) -> bool:
    """Whether the hit owes its place to these words, rather than to something else that was said nearby."""
    parts = [part for part in hit.passage.parts if part.message == message]
    text = "".join(part.terms for part in hit.passage.parts)
    matched = {term: weight for term, weight in hit.weights.items() if pack([term]) in text}
    quoted = sum(weight for term, weight in matched.items() if term in analyse(words).telling)
    return bool(parts) and 2 * quoted >= sum(matched.values())


def _latest_successor(session: Session, statement: Statement) -> Statement:
    for _ in range(_MAX_SUCCESSORS):
        successor = session.get(Statement, statement.successor_id) if statement.successor_id else None
        if successor is None:
            break
        statement = successor
    return statement


def _best_passage(terms: Sequence[str], passages: Sequence[Passage]) -> Passage:
    packed = [pack([term]) for term in terms]
    return max(passages, key=lambda passage: max(sum(term in part.terms for term in packed) for part in passage.parts))
