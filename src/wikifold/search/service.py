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

from sqlmodel import col, or_, select

from wikifold.base.errors import NotFoundError
from wikifold.base.language.terms import STOP_WORDS, split, stem
from wikifold.search.embedder import Embedder
from wikifold.search.index_folder import IndexFolder, OpenIndexes
from wikifold.search.passages import Kind
from wikifold.search.query import Filters, Query
from wikifold.search.ranking import Ranking
from wikifold.search.scoring import Hit
from wikifold.search.superseded import put_current_first
from wikifold.search.updater import IndexUpdater
from wikifold.search.wiki_index import WikiIndex
from wikifold.store.database import Database
from wikifold.store.tables import Change, Vector, Wiki

_KEY_WORDS = 20
_SHORT_CHARACTERS = 200
_STRETCH_WORDS = 600  # a long conversation wanders, so each stretch of it gets a query
_MAX_STRETCHES = 3
_FULL_WEIGHT_LETTERS = 6  # short words are mostly common ones, which a young wiki has no counts to show
# One passage in a hundred. Without a limit, words that a large wiki lacks crowd out those that can find a page.
_MAX_RARITY = math.log(100)

_WARMED_WIKIS = 4
_LIVE_PAGES = Filters.of(kind="page")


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
        hits: dict[str, Hit] = {}
        for batch in ranking.rounds():
            if any(hit.passage.subject.kind == "transcript" for hit in batch):
                with self._database.reading() as session:
                    batch = put_current_first(session, index, batch, filters)
            for hit in batch:
                hits.setdefault(hit.passage.subject.id, hit)
            if len(hits) >= count:
                break
        return list(hits.values())
