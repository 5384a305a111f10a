"""Ranks one wiki's pages and transcripts for a query: gathers candidates, and has them scored."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wikifold.base.language.terms import analyse, pack
from wikifold.search.embedder import EmbeddedText, QueryMeaning, signs_of
from wikifold.search.passages import NO_DAY, Passage, PassagePart
from wikifold.search.query import Filters, Period, Query
from wikifold.search.wiki_index import WikiIndex

_BY_WORDS = 32
_BY_WORDS_ALONE = 20  # scoring changes their order less, so fewer will do
_BY_MEANING = 24
_BY_PERIOD = 16
_CORRECTION_WEIGHT = 0.5  # the weight of a word that is only a guess at what was meant

Scores = NDArray[np.floating[Any]]

# BM25F: how many mentions in the text one mention elsewhere is worth.
_TITLE, _ALIAS, _HEADING, _SUMMARY = 3, 2, 2, 1.5
_SATURATION, _LENGTH_EFFECT, _USUAL_LENGTH = 1.2, 0.5, 50

# A passage that has none of the query's words must be at least this close, in the mean of whole and words.
_MIN_COSINE = 0.28
# A passage with no vector yet is given the cosines that are usual for a word that it has, and for one that it lacks.
_SAME_WORD, _OTHER_WORD = 0.7, 0.25
_BLUR = 0.1  # a whole passage is less close than its nearest words
_OTHER_SPEAKER, _NEIGHBOUR = 0.8, 0.8  # what is left of a word said by someone else, or in the next passage


# Scores a pool of candidate passages, and from them their pages and transcripts.
#
# Every signal runs from 0 to about 1 whatever the pool holds, so scores compare across wikis and across calls.
# docs/benchmarks.md says what each is worth.


class Signals(NamedTuple):
    """The signals that make up a score. An instance holds a weight for each."""

    words: float  # BM25F of the passage
    words_overall: float  # the same over all of its subject's passages in the pool
    pairs: float  # neighbours in the query that are neighbours in the passage
    literals: float  # numbers and identifiers, just as the query has them; a model can't tell 14 from 15
    name: float  # the query is the subject's title or alias
    period: float  # it dates from when the query says
    links: float  # PageRank
    meaning: float = 0  # the passage's vector
    near_words: float = 0  # each word's nearest counterpart in the passage
    near_words_overall: float = 0  # or in any passage of the subject


_KEYWORD = Signals(words=0.5, words_overall=0.2, pairs=0.2, literals=0.3, name=0.5, period=0.3, links=0.01)
_HYBRID = Signals(
    words=0.1,
    words_overall=0.1,
    pairs=0.1,
    literals=0.3,
    name=0.5,
    period=0.2,
    links=0.005,
    meaning=0.15,
    near_words=0.4,
    near_words_overall=0.15,
)


class Hit(NamedTuple):
    """A page or transcript, by its best passage. Under a filter for statements, it is one statement."""

    score: float
    passage: Passage
    wiki_id: str
    weights: Mapping[str, float]  # of the query's terms, for choosing a snippet
    superseded_on: str | None = None  # the page whose statement has replaced these words
    statement: int = 0  # its number on its page

    @property
    def key(self) -> tuple[str, int]:
        return self.passage.subject.id, self.statement


class CandidatePool:
    """Candidate passages, in the order of their keys, and their signals."""

    def __init__(self, passages: Sequence[Passage], query: Query, weights: Mapping[str, float]) -> None:
        self.passages = passages
        self._query = query
        self._weights = weights
        self._texts = ["|".join([part.terms for part in passage.parts]) for passage in passages]
        numbers: dict[str, int] = {}
        self._subjects = np.array([numbers.setdefault(passage.subject.id, len(numbers)) for passage in passages])
        self._signals: dict[str, Scores] = {}
        self._in_text, self._elsewhere = self._count_mentions()
        self._mentions = self._in_text + self._elsewhere
        self.relevant = np.atleast_1d(self._mentions.any(axis=1) | bool(query.phrases))
        self._weigh_words()
        self._signals["name"] = np.array([_name_fit(query.name, passage.subject.names) for passage in passages])
        if query.period:
            self._weigh_period()

    def add_links(self, ranks: Mapping[str, float]) -> None:
        if ranks:
            self._signals["links"] = np.array([ranks.get(passage.subject.id, 0) for passage in self.passages])

    def add_meaning(self, meaning: QueryMeaning, vectors: Mapping[str, bytes], *, in_part: bool = False) -> None:
        """Add meaning's signals. With `in_part`, each passage is one statement, whose neighbours don't count."""
        # The model cuts words in its own way, so its terms are matched to ours by their spelling.
        same = np.array(
            [[query_term == model_term for model_term in meaning.terms] for query_term in self._weights], np.float64
        )
        same = same.reshape(-1, len(meaning.terms))
        nearest = np.where(self._mentions @ same, _SAME_WORD, _OTHER_WORD)
        cosines = nearest @ meaning.weights - _BLUR
        if rows := [row for row, passage in enumerate(self.passages) if passage.vector_hash in vectors]:
            embedded = [self.passages[row] for row in rows]
            data = [vectors[passage.vector_hash] for passage in embedded]
            cosines[rows], nearest[rows] = meaning.compare(data, self._line_weights(embedded))
            if in_part:  # the vector is the whole passage's, so take off what its other lines have added
                _, anywhere = meaning.compare(data, [[1] * (len(passage.parts) + 1) for passage in embedded])
                cosines[rows] -= (anywhere - nearest[rows]) @ meaning.weights
        # Aliases, tags and outer headings are not embedded.
        nearest = np.maximum(nearest, _SAME_WORD * (self._elsewhere @ same > 0))
        if not in_part:
            nearest = self._with_neighbours(nearest)
        if meaning.is_intelligible:
            self.relevant |= (cosines + nearest @ meaning.weights) / 2 >= _MIN_COSINE
        self._signals["meaning"] = cosines
        self._signals["near_words"] = nearest @ meaning.weights
        self._signals["near_words_overall"] = self._combine_by_subject(np.maximum, nearest) @ meaning.weights

    def scores(self, weights: Signals) -> Scores:
        total: Scores = np.dot([getattr(weights, name) for name in self._signals], list(self._signals.values()))
        return total

    def _line_weights(self, passages: Sequence[Passage]) -> list[list[float]]:
        """Weight each passage's lines: when the query names a speaker, what the others said counts for less."""
        speakers = {part.speaker for passage in passages for part in passage.parts if part.speaker}
        named = {speaker: sum(term in self._weights for term in analyse(speaker).telling) for speaker in speakers}
        most = max(named.values(), default=0)
        weights = {speaker: _OTHER_SPEAKER for speaker, words in named.items() if words < most}
        return [
            [1, *(weights.get(part.speaker, 1) if part.text else 0 for part in passage.parts)] for passage in passages
        ]

    def _with_neighbours(self, nearest: Scores) -> Scores:
        """Credit a passage with most of its neighbours' matches, since the cut between them is arbitrary."""
        keys = [passage.key for passage in self.passages]
        adjacent = np.array([after == (key[0], key[1] + 1) for key, after in pairwise(keys)], np.bool_)
        shares = _NEIGHBOUR * adjacent[:, np.newaxis]
        widened = nearest.copy()
        widened[1:] = np.maximum(widened[1:], shares * nearest[:-1])
        widened[:-1] = np.maximum(widened[:-1], shares * nearest[1:])
        return widened

    def _count_mentions(self) -> tuple[Scores, Scores]:
        """Count each term in each passage, weighted: in its text, and in the names and headings above it."""
        packed = [pack([term]) for term in self._weights]
        in_text: list[int] = []
        elsewhere: list[int] = []
        scales = []
        for passage, text in zip(self.passages, self._texts, strict=True):
            subject = passage.subject
            head = subject.title_terms * _TITLE + subject.alias_terms * _ALIAS + passage.heading_terms * _HEADING
            in_text += map(text.count, packed)
            elsewhere += map(head.count, packed)
            length = 1 - _LENGTH_EFFECT + _LENGTH_EFFECT * passage.length / _USUAL_LENGTH
            scales.append([(_SUMMARY if passage.in_summary else 1) / length])
        shape = (len(self.passages), len(packed))
        return np.reshape(in_text, shape) * np.array(scales), np.array(elsewhere, np.float64).reshape(shape)

    def _weigh_words(self) -> None:
        weights = self._weights
        total = sum(weights.values()) or 1
        shares = np.array(list(weights.values())) / total
        overall = self._combine_by_subject(np.add, self._in_text) + self._elsewhere
        self._signals["words"] = self._mentions / (self._mentions + _SATURATION) @ shares
        self._signals["words_overall"] = overall / (overall + _SATURATION) @ shares
        if any(literal := [not term.isalpha() for term in weights]):
            self._signals["literals"] = (self._mentions > 0) @ (shares * literal)
        if pairs := [(pack(pair), (weights[pair[0]] + weights[pair[1]]) / 2 / total) for pair in self._query.pairs]:
            texts = [
                f"{passage.subject.title_terms}|{passage.heading_terms}|{text}"
                for passage, text in zip(self.passages, self._texts, strict=True)
            ]
            self._signals["pairs"] = np.array([sum([share for pair, share in pairs if pair in text]) for text in texts])

    def _weigh_period(self) -> None:
        """Score how well passages fit the query's period. Mentioning the date counts as much as being said then."""
        assert self._query.period
        period = self._query.period
        mention = pack(filter(str.isalnum, analyse(period.words).telling)) if period.words else None
        self._signals["period"] = np.array(
            [
                1 if mention and mention in text else max(_period_fit(period, part) for part in passage.parts)
                for passage, text in zip(self.passages, self._texts, strict=True)
            ]
        )
        self.relevant |= self._signals["period"] == 1  # "what happened yesterday?" has no other clue

    def _combine_by_subject(self, combine: np.ufunc, values: Scores) -> Scores:
        """Combine each passage's row with those of its subject's other passages."""
        combined = np.zeros_like(values)
        combine.at(combined, self._subjects, values)
        return combined.take(self._subjects, axis=0)


def _name_fit(name: str, names: Sequence[str]) -> float:
    """Score an exact match of the query with a subject's names. The first name is the title, and beats an alias."""
    return 0 if name not in names else 1 if name == names[0] else 0.8


def _period_fit(period: Period, part: PassagePart) -> float:
    if any(period.fit(day) == 1 for day in part.mentions):
        return 1
    return 0 if part.day == NO_DAY else period.fit(part.day)


# Ranks one wiki's pages and transcripts for a query.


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
        by_statement = bool(self._filters.traits)
        while passages := self._candidates():
            pool = CandidatePool(passages, self._query, self._weights)
            pool.add_links(self._index.link_ranks)
            if self._meaning:
                vectors = self._index.store.get({passage.vector_hash for passage in passages})
                pool.add_meaning(self._meaning, vectors, in_part=by_statement)
            scores = pool.scores(_HYBRID if self._meaning else _KEYWORD)
            best: dict[tuple[str, int], Hit] = {}
            for row in (-scores).argsort(kind="stable").tolist():
                passage = passages[row]
                key = passage.subject.id, max(part.statement for part in passage.parts) if by_statement else 0
                if (everything or pool.relevant[row]) and key not in best:
                    best[key] = Hit(float(scores[row]), passage, self._index.wiki_id, self._weights, statement=key[1])
            if not best:
                return
            self._seen.update(subject_id for subject_id, _ in best)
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
        if filters.traits:
            return [statement for key in sorted(pool) for statement in filters.statements_in(pool[key], query.phrases)]
        return [pool[key] for key in sorted(pool)]
