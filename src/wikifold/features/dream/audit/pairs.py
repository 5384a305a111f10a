"""Finds statements on other pages that a statement may contradict. A model can judge only what it is shown."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from heapq import nlargest

from wikifold.base.clock import now
from wikifold.base.language.terms import statement_stems
from wikifold.base.text import count_words, one_line
from wikifold.features.dream.snapshot import claims_of
from wikifold.markdown.links import plain
from wikifold.plans.briefing import BriefedStatement, OpenPage
from wikifold.search.embedder import EmbedderUnavailableError, Vectors
from wikifold.search.query import Filters, Query
from wikifold.search.scoring import Hit
from wikifold.services.context import Services

_PAGES_SEARCHED = 5
_BY_WORDS_PER_PAGE = 2
_PAIRS_PER_STATEMENT = 3
_MIN_SIMILARITY = 0.3  # low, since a contradiction may share hardly a word with what it contradicts
_MIN_WORD_OVERLAP = 0.15  # used when there is no embedding model
_MAX_CHARACTERS = 400
_MIN_WORDS = 3
_LIVE_PAGES = Filters.of(kind="page")


class PairFinder:
    def __init__(
        self, services: Services, wiki_id: str, change: int, open_page: Callable[[str], OpenPage | None]
    ) -> None:
        self._services, self._wikis, self._open = services, {wiki_id: change}, open_page
        self._hybrid = services.search.can_use_embeddings()
        self._vectors: dict[str, Vectors] = {}

    def counterparts(self, statement: BriefedStatement) -> list[BriefedStatement]:
        if count_words(statement.text) < _MIN_WORDS or statement.text.startswith("```"):
            return []
        text = self._with_title(statement)
        # Quote marks would ask for the very phrase, and a date for that period: a contradiction has neither.
        query = replace(Query.parse(text, now().date()), phrases=(), period=None)
        hits = self._services.search.find(self._wikis, query, _LIVE_PAGES, _PAGES_SEARCHED + 1, hybrid=self._hybrid)
        candidates = [
            other
            for hit in hits
            if hit.passage.subject.id != statement.page_id
            for other in self._candidates_in(hit, text)
        ]
        scored = [(self._similarity(text, self._with_title(other)), other) for other in candidates]
        threshold = _MIN_SIMILARITY if self._hybrid else _MIN_WORD_OVERLAP
        return [
            other
            for score, other in nlargest(_PAIRS_PER_STATEMENT, scored, key=lambda pair: pair[0])
            if score >= threshold
        ]

    def _candidates_in(self, hit: Hit, text: str) -> list[BriefedStatement]:
        """Return the statements in the hit's passage, and those on its page that share most words with `text`."""
        page = self._open(hit.passage.subject.id)
        claims = claims_of(page) if page and page.page.type != "query" else []
        passage = " ".join(part.text for part in hit.passage.parts)
        by_words = nlargest(_BY_WORDS_PER_PAGE, claims, key=lambda other: _word_overlap(text, other.text))
        return list(dict.fromkeys([*by_words, *(other for other in claims if one_line(other.text)[:60] in passage)]))

    def _with_title(self, statement: BriefedStatement) -> str:
        """Prefix a statement with its page's title, since "It runs on port 80" says little alone."""
        page, text = self._open(statement.page_id), plain(statement.text[:_MAX_CHARACTERS])
        return f"{page.page.title}: {text}" if page else text

    def _similarity(self, text: str, other: str) -> float:
        if self._hybrid:
            with suppress(EmbedderUnavailableError):
                return float(self._vector(text) @ self._vector(other))
        return _word_overlap(text, other)

    def _vector(self, text: str) -> Vectors:
        if text not in self._vectors:
            self._vectors[text] = self._services.embedder.embed([text])[0]
        return self._vectors[text]


def _word_overlap(text: str, other: str) -> float:
    ours, theirs = statement_stems(text), statement_stems(other)
    return len(ours & theirs) / (len(ours | theirs) or 1)
