"""Ranks one wiki's pages and transcripts for a query: gathers candidates, and has them scored."""

from collections.abc import Iterator
from dataclasses import replace

from wikifold.search import scoring
from wikifold.search.embedder import EmbeddedText
from wikifold.search.late_interaction import QueryMeaning, signs_of
from wikifold.search.passages import Passage
from wikifold.search.query import Filters, Query
from wikifold.search.scoring import CandidatePool, Hit
from wikifold.search.wiki_index import WikiIndex

_BY_WORDS = 32
_BY_WORDS_ALONE = 20  # scoring changes their order less, so fewer will do
_BY_MEANING = 24
_BY_PERIOD = 16
_CORRECTION_WEIGHT = 0.5  # the weight of a word that is only a guess at what was meant


class Ranking:
    """One query's ranking. Use it inside `WikiIndex.current`. With no embedding, it goes by keywords alone."""

    def __init__(self, index: WikiIndex, query: Query, embedding: EmbeddedText | None, filters: Filters) -> None:
        keywords = index.keywords
        self._index = index
        self._filters = filters
        self._query = query
        self._weights = {
            term: keywords.rarity(term) * (_CORRECTION_WEIGHT if term in query.corrections else 1)
            for term in query.terms
        }
        self._meaning = QueryMeaning.of(embedding, keywords.rarity) if embedding else None
        self._seen: set[str] = set()
        if query.phrases and query.terms and not keywords.best(self._weights, query.phrases, filters, (), 1):
            self._query = replace(query, phrases=())  # quoted from memory, perhaps: its words may still be there

    def rounds(self, *, everything: bool = False) -> Iterator[list[Hit]]:
        """Yield batches of hits, best first. Each skips the subjects of those before, so paging is stable."""
        while passages := self._candidates():
            pool = CandidatePool(passages, self._query, self._weights)
            pool.add_links(self._index.link_ranks)
            if self._meaning:
                pool.add_meaning(self._meaning, self._index.store.get({passage.vector_hash for passage in passages}))
            scores = pool.scores(scoring.HYBRID if self._meaning else scoring.KEYWORD)
            best: dict[str, Hit] = {}
            for row in (-scores).argsort(kind="stable").tolist():
                if (everything or pool.relevant[row]) and passages[row].subject.id not in best:
                    hit = Hit(float(scores[row]), passages[row], self._index.wiki_id, self._weights)
                    best[passages[row].subject.id] = hit
            if not best:
                return
            self._seen.update(best)
            yield list(best.values())

    def _candidates(self) -> list[Passage]:
        keywords, query, filters, seen = self._index.keywords, self._query, self._filters, self._seen
        matches = keywords.best(
            self._weights, query.phrases, filters, seen, _BY_WORDS if self._meaning else _BY_WORDS_ALONE
        )
        matches += keywords.named(query.name, filters, seen)
        period_filters = query.period and filters.within(*query.period.likely_days)
        if period_filters:
            matches += keywords.best(self._weights, query.phrases, period_filters, seen, _BY_PERIOD)
        pool = {passage.key: passage for passage in matches}
        if self._meaning and not query.phrases:
            vectors, signs = self._index.vectors, signs_of(self._meaning.whole)
            near = vectors.nearest(signs, filters, seen, _BY_MEANING)
            if period_filters:
                near += vectors.nearest(signs, period_filters, seen, _BY_PERIOD)
            passages = keywords.at([key for key in near if key not in pool])
            pool |= {passage.key: passage for passage in passages if filters.matches(passage)}
        return [pool[key] for key in sorted(pool)]
