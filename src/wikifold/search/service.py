"""Search as the rest of Wikifold sees it. Every method blocks, and is safe to call from any thread."""

import heapq
import math
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import bindparam
from sqlmodel import Session, col, or_, select

from wikifold.base.errors import NotFoundError
from wikifold.base.language.terms import STOP_WORDS, analyse, pack, split, stem
from wikifold.base.text import estimate_tokens, shorten
from wikifold.search.embedder import Embedder
from wikifold.search.index_folder import IndexFolder, IndexUpdater, OpenIndexes
from wikifold.search.passages import Kind, Passage, PassagePart
from wikifold.search.query import Filters, Query
from wikifold.search.ranking import Hit, Ranking
from wikifold.search.wiki_index import WikiIndex
from wikifold.store.database import Database
from wikifold.store.tables import Change, Evidence, Statement, Vector, Wiki

_KEY_WORDS = 20
_SHORT_CHARACTERS = 200
_STRETCH_WORDS = 600  # a long conversation wanders, so each stretch of it gets a query
_MAX_STRETCHES = 3
_FULL_WEIGHT_LETTERS = 6  # short words are mostly common ones, which a young wiki has no counts to show
# One passage in a hundred. Without a limit, words that a large wiki lacks crowd out those that can find a page.
_MAX_RARITY = math.log(100)

_WARMED_WIKIS = 4
_LIVE_PAGES = Filters.of(kind="page")

_OUTDATED_FACTOR = 0.9  # of the hit's score: low enough to fall behind the correction, not to be lost
_MAX_SUCCESSORS = 50

_SUPERSEDED = (
    select(Evidence.transcript_id, Evidence.message, Evidence.quote, Statement)
    .join(Statement, col(Statement.id) == Evidence.statement_id)
    .where(col(Evidence.transcript_id).in_(bindparam("ids", expanding=True)), Statement.state == "superseded")
)

_SNIPPET_TOKENS = 130
_MIN_NEIGHBOUR_TOKENS = 15  # less of a neighbour than this says nothing


def key_queries(text: str, rarity: Callable[[str], float]) -> list[Query]:
    words = [word for word in split(text)[0] if word not in STOP_WORDS]
    if len(text) <= _SHORT_CHARACTERS:
        return [Query(text, tuple(words))]
    size = max(_STRETCH_WORDS, math.ceil(len(words) / _MAX_STRETCHES))
    stretches = (_key_words(words[start : start + size], rarity) for start in range(0, len(words), size))
    return [Query(" ".join(chosen), tuple(chosen)) for chosen in stretches]


def _key_words(words: list[str], rarity: Callable[[str], float]) -> list[str]:
    """Pick the most distinctive words, in order of first appearance."""
    counts: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for word, count in Counter(words).items():
        if not word.isdigit():
            counts[stem(word)] += count
            spellings.setdefault(stem(word), word)

    def weight(term: str) -> float:
        letters = min(len(spellings[term].encode()), _FULL_WEIGHT_LETTERS)
        return (1 + math.log(counts[term])) * min(rarity(term), _MAX_RARITY) * letters

    chosen = set(sorted(counts, key=weight, reverse=True)[:_KEY_WORDS])
    return [word for term, word in spellings.items() if term in chosen]


class Search:
    def __init__(self, database: Database, folder: Path, embedder: Embedder) -> None:
        self._database = database
        self._embedder = embedder
        stopping = threading.Event()
        self.folder = IndexFolder(folder)
        self.clearing = threading.Lock()  # held by whoever is following erasures
        own_folder = self.folder.path
        self._indexes = OpenIndexes(
            lambda wiki_id: WikiIndex(wiki_id, database, own_folder / wiki_id, embedder, stopping)
        )
        self._updater = IndexUpdater(self._indexes, embedder, stopping)

    def start(self) -> None:
        """Start indexing the latest changed wikis, and those with another model's vectors. Others open on demand."""
        last_change = (col(Change.wiki_id) == Wiki.id) & (col(Change.number) == Wiki.change_count)
        latest = select(Wiki.id).join(Change, last_change).order_by(col(Change.at).desc())
        # Asked of the two ends of each wiki's keys, so that a start doesn't read every vector.
        stored, model = select(Vector.model).where(Vector.wiki_id == Wiki.id), self._embedder.model
        ends = (stored.order_by(order).limit(1) for order in (col(Vector.model).asc(), col(Vector.model).desc()))
        outdated = select(Wiki.id).where(or_(*(end.scalar_subquery() != model for end in ends)))
        with self._database.reading() as session:
            for wiki_id in [*session.exec(outdated), *session.exec(latest.limit(_WARMED_WIKIS))]:
                self._updater.resume(wiki_id)
        self._updater.start()

    def close(self) -> None:
        """Stop the background thread. Whatever is unsaved is rebuilt from the change log."""
        self._updater.stop()
        self.folder.release()

    def notice(self, wiki_id: str) -> None:
        """Hint that a wiki has changed. Searches don't rely on it."""
        self._updater.notice(wiki_id)

    def health(self) -> dict[str, str | int]:
        ready, problem = self._embedder.is_ready(), self._embedder.problem
        return {
            "vectors": "ready" if ready else "unavailable" if problem else "loading",
            "embedding_model": self._embedder.model,
            "problem": f"Search goes by keyword only. {problem}" if problem else "",
            "passages_waiting": sum(index.vectors.count_waiting() for index in self._indexes.all()),
        }

    def can_use_embeddings(self) -> bool:
        return self._embedder.is_ready(wait=True)

    def find(self, wikis: Mapping[str, int], query: Query, filters: Filters, count: int, *, hybrid: bool) -> list[Hit]:
        """Return the first `count` hits. `wikis` maps the ids of the wikis to search to their change counters."""
        embed = cache(self._embedder.read)
        kinds: list[Kind] = [kind for kind in ("page", "transcript") if filters.matches_kind(kind)]
        rankings = []
        for wiki_id, change_count in wikis.items():
            with self._current(wiki_id, change_count, embedded=kinds if hybrid else ()) as index:
                corrected = query.corrected(index.keywords.frequency)
                ranking = Ranking(index, corrected, embed(corrected.text) if hybrid else None, filters)
                rankings.append(self._first_hits(index, ranking, filters, count))
        return list(islice(heapq.merge(*rankings, key=lambda hit: -hit.score), count))

    def related_pages(self, wiki_id: str, text: str, limit: int) -> list[tuple[str, float]]:
        """Return the live pages that best fit a text of any length, with 0-1 scores that compare between calls."""
        hybrid = self.can_use_embeddings()
        scores: dict[str, float] = {}
        # Filing calls this after every commit. A page that only gained a statement is found by its older vectors.
        current_index = self._current(wiki_id, None, embedded=("page",) if hybrid else (), openings_only=True)
        with suppress(NotFoundError), current_index as index:
            for query in key_queries(text, index.keywords.rarity):
                ranking = Ranking(index, query, self._embedder.read(query.text) if hybrid else None, _LIVE_PAGES)
                for hit in islice(chain.from_iterable(ranking.rounds(everything=True)), limit):
                    page_id = hit.passage.subject.id
                    scores[page_id] = max(scores.get(page_id, 0), min(hit.score, 1))
        return sorted(scores.items(), key=lambda item: -item[1])[:limit]

    def rebuild(self, wiki_id: str) -> int:
        """Index the wiki afresh, and return its number of passages."""
        with self._indexes.use(wiki_id) as index:
            passages = index.rebuild()
        self._updater.resume(wiki_id)
        return passages

    def indexed_wikis(self) -> set[str]:
        return self.folder.wiki_ids() | {index.wiki_id for index in self._indexes.all()}

    def purge(self, wiki_id: str) -> None:
        """Clear this node's index files and the stored vectors of all text that the database no longer holds."""
        with suppress(NotFoundError), self._indexes.use(wiki_id) as index:  # a deleted wiki's index drops itself
            index.purge()

    def drop(self, wiki_id: str) -> None:
        """Delete this node's index of a wiki."""
        with self._indexes.use(wiki_id) as index:
            index.drop()

    @contextmanager
    def _current(
        self, wiki_id: str, change_count: int | None, embedded: Sequence[Kind], openings_only: bool = False
    ) -> Iterator[WikiIndex]:
        """Hold a wiki's index, up to date, after giving recent passages of these kinds their vectors."""
        with self._indexes.use(wiki_id) as index:
            with index.current(change_count):
                if index.needs_upkeep:
                    self._updater.resume(wiki_id)
                if not (urgent := index.count_urgent(embedded)):
                    yield index
                    return
            index.embed_waiting(embedded, urgent, newest=True, openings_only=openings_only)
            with index.current(change_count):
                yield index

    def _first_hits(self, index: WikiIndex, ranking: Ranking, filters: Filters, count: int) -> list[Hit]:
        hits: dict[tuple[str, int], Hit] = {}
        for batch in ranking.rounds():
            if any(hit.passage.subject.kind == "transcript" for hit in batch):
                with self._database.reading() as session:
                    batch = _put_current_first(session, index, batch, filters)
            for hit in batch:
                hits.setdefault(hit.key, hit)
            if len(hits) >= count:
                break
        return list(hits.values())


# Puts a page's current statement above the words in a transcript that it has replaced.


def _put_current_first(session: Session, index: WikiIndex, hits: list[Hit], filters: Filters) -> list[Hit]:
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


# A search result, and the snippet of its passage that it shows.


class Snippet(NamedTuple):
    text: str
    match: PassagePart


def snippet_of(hit: Hit, filters: Filters) -> Snippet:
    """Build a snippet: the best matching block or message, then what follows and precedes it, as far as it fits."""
    passage = hit.passage
    if hit.statement:
        own_parts = [part for part in passage.parts if part.statement]
        return Snippet(" ".join(part.text for part in own_parts), own_parts[0])
    parts = [*passage.parts, passage.following] if passage.following else passage.parts
    packed = [(pack([term]), weight) for term, weight in hit.weights.items()]
    scores = [
        sum([weight for term, weight in packed if term in part.terms]) if filters.matches_day(part.day) else -1
        for part in passage.parts
    ]
    best = scores.index(max(scores))
    shown: dict[int, str] = {}
    tokens_left = _SNIPPET_TOKENS
    for position in sorted(range(len(parts)), key=lambda position: abs(position - best - 0.25)):
        text = parts[position].text
        size = estimate_tokens(parts[position].speaker + text)
        if size > tokens_left and shown:
            if tokens_left >= _MIN_NEIGHBOUR_TOKENS:
                shown[position] = _truncate(text, len(text) * tokens_left // size, keep_end=position < best)
            break
        shown[position] = text
        tokens_left -= size
    lines = []
    for position in sorted(shown):
        part = parts[position]
        opens_turn = part.speaker and (position - 1 not in shown or parts[position - 1].message != part.message)
        lines.append(f"{shorten(part.speaker, 40)}: {shown[position]}" if opens_turn else shown[position])
    return Snippet("\n".join(lines), parts[best])


def _truncate(text: str, length: int, *, keep_end: bool) -> str:
    return shorten(text[::-1], length)[::-1] if keep_end else shorten(text, length)


def _optional() -> Any:
    """Declare a field that is left out of the reply when it is None."""
    return Field(default=None, exclude_if=lambda value: value is None)


class Result(BaseModel):
    ref: str
    title: str
    snippet: str
    date: str
    url: str
    undated: bool | None = _optional()  # so `date` is only when it came into the wiki
    heading: str | None = _optional()
    speaker: str | None = _optional()
    message: int | None = _optional()
    superseded_by: str | None = _optional()  # the page that has since replaced these words
    disputed: bool | None = _optional()  # it shows one side of a conflict that nobody has settled
    edited: bool | None = _optional()  # it shows a statement that a person has reworded
    state: str | None = _optional()  # under a filter for statements
    wiki: str | None = _optional()  # when all wikis were searched
