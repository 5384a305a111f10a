"""How alike two texts are in subject: by the embedding of their key words, or else by the words alone."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from wikifold.base.language.english import ENGLISH, Language
from wikifold.base.language.words import Word, WordKind, stems_of, with_code_spelt_out
from wikifold.search.embedder import Embedder, EmbedderUnavailableError, Vectors, unit

_CACHED_VECTORS = 4_000  # 6 MB
_SHARED_WORDS_BONUS = 0.6  # what having every word in common adds to a cosine
_KEY_WORDS_BONUS = 0.2  # what using an area's own key words adds to the nearness of that area
_CLEARLY_IN_AREA = 0.32
_AREA_PULL = 0.7
_AREA_TEMPERATURE = 0.05

_GIST_WORDS = 16  # embedding takes time by the word, and the rest add little


# A text reduced to the words that tell its subject.


class BagOfWords:
    """A text's topical words, weighed by rarity and repetition."""

    def __init__(self, words: Iterable[Word], language: Language, ignore: frozenset[str] = frozenset()) -> None:
        self.language = language
        self.counts: dict[str, int] = {}
        self._words: dict[str, Word] = {}
        for word in with_code_spelt_out(words, language):
            if word.is_topical and word.lower not in ignore:
                self.counts[word.stem] = self.counts.get(word.stem, 0) + 1
                if word.stem not in self._words or word.kind is WordKind.NAME:
                    self._words[word.stem] = word
        self._weights = {stem: self._words[stem].weight * math.sqrt(count) for stem, count in self.counts.items()}
        self._norm = math.hypot(*self._weights.values()) or 1.0

    @cached_property
    def gist(self) -> str:
        """The words with the highest weights, in the order in which they came."""
        top_stems = set(sorted(self._weights, key=self._weights.__getitem__, reverse=True)[:_GIST_WORDS])
        return ", ".join(word.lower for stem, word in self._words.items() if stem in top_stems)

    @cached_property
    def area_shares(self) -> list[float]:
        """For each of SUBJECT_AREAS, from 0 to 1, how much of the bag is that area's key words."""
        shares = [0.0] * len(SUBJECT_AREAS)
        for stem, weight in self._weights.items():
            for index in _areas_by_stem().get(stem, ()):
                shares[index] += weight / self._norm
        return [min(share, 1.0) for share in shares]

    def overlap(self, other: "BagOfWords") -> float:
        """The cosine similarity of two bags, from 0 to 1."""
        shared = self._weights.keys() & other._weights
        return math.fsum(self._weights[stem] * other._weights[stem] for stem in shared) / (self._norm * other._norm)


@cache
def _areas_by_stem() -> dict[str, list[int]]:
    areas: dict[str, list[int]] = {}
    for index, area in enumerate(SUBJECT_AREAS):
        for stem in stems_of(area.key_words, ENGLISH):
            areas.setdefault(stem, []).append(index)
    return areas


# Broad subject areas. Two conversations with no word in common are still related if they fall in the same area.
#
# An area's name serves as a heading on a person's page, and as the title of a page that has outgrown a list of
# subjects.


class SubjectArea(NamedTuple):
    shelf: str
    name: str
    key_words: str


_BY_SHELF = {
    "Engineering": {
        "Deployment": "software deployment, release, staging, production, CI pipeline, smoke tests, rollback",
        "Incidents": "incident, outage, on-call, alerts, monitoring, logs, postmortem",
        "Databases": "database, SQL query, schema, index, backup, restore, migration",
        "Infrastructure": "servers, cloud, network, DNS, containers, Kubernetes, Linux",
        "Security": "security, authentication, login, passwords, tokens, permissions, encryption",
        "Frontend": "web frontend, browser, CSS, JavaScript, React components",
        "Programming": "programming, code, function, class, library, compiler error, Python",
        "Testing": "unit tests, test coverage, mocks, flaky tests, bugs",
        "Version control": "git, branches, pull requests, code review, commits",
        "APIs": "API, endpoints, requests, webhooks, rate limits",
        "Performance": "performance, cache, latency, memory, queue, throughput",
        "Machine learning": "machine learning, AI model, training data, prompts, neural network",
        "Analytics": "data analytics, dashboard, metrics, spreadsheet, reports",
        "Mobile apps": "mobile app, iOS, Android, app store",
        "Electronics": "electronics, hardware, device, battery, chip, buttons",
    },
    "Business": {
        "Hiring": "hiring, candidates, interviews, job offer, recruiter",
        "Work": "job, career, promotion, colleagues, boss, internship",
        "Employment": "employees, onboarding, HR policy, vacation leave, benefits, salary",
        "Payments": "billing, payments, invoices, refunds, pricing, subscriptions",
        "Marketing": "marketing, advertising campaign, newsletter, social media, audience",
        "Sales": "sales, leads, deals, clients, customer support tickets",
        "Planning": "product roadmap, features, sprint planning, milestones",
        "Design": "graphic design, logo, brand, fonts, colours, mockups",
        "Legal matters": "legal, contract, licence, compliance, privacy, lawyer",
        "Business": "business, startup, shop, customers, investors, funding, revenue",
        "The office": "office, desks, meeting rooms, equipment, supplies",
        "Logistics": "shipping, warehouse, inventory, suppliers, manufacturing",
    },
    "Money": {
        "Taxes": "taxes, tax return, deductions, accountant",
        "Savings": "savings, investing, stocks, pension, budget",
        "Housing": "mortgage, loan, rent, buying a house, landlord",
        "Insurance": "insurance policy, premium, claim",
    },
    "Food": {
        "Breads and cakes": "baking, bread, dough, flour, yeast, cake, dessert, oven",
        "Cooking": "cooking, recipe, dinner, ingredients, sauce, restaurant",
        "Drinks": "drinks, coffee, tea, wine, beer, brewing",
    },
    "Health": {
        "Health": "medicine, doctor, symptoms, injury, treatment, medication",
        "Fitness": "fitness, running, gym, workout, training, yoga",
        "Wellbeing": "mental health, stress, sleep, therapy, meditation",
    },
    "Home": {
        "Gardening": "gardening, plants, vegetables, soil, pests, watering",
        "Home": "home renovation, repairs, plumbing, kitchen, furniture",
        "Pets": "pets, dog, cat, puppy, animals, vet",
        "Family": "family, children, parenting, baby, parents, marriage",
        "Vehicles": "car, engine, tyres, driving, bicycle, maintenance",
        "Clothes": "clothes, fashion, shoes, jewellery, shopping",
    },
    "Travel and events": {
        "Travel": "travel, trip, flights, hotel, itinerary, sightseeing",
        "Friends and occasions": "friends, party, wedding, event, venue, guests, gifts",
    },
    "Leisure": {
        "Outdoors": "hiking, camping, nature, mountains, beach, fishing",
        "Sport": "sports, football, basketball, team, match",
        "Music": "music, guitar, piano, songs, concert",
        "Dance and theatre": "dance, theatre, stage, rehearsal, performance",
        "Art and crafts": "art, painting, photography, crafts, pottery",
        "Books and writing": "books, reading, novel, writing, story, characters",
        "Film and television": "movies, film, TV series, actors, watching",
        "Games": "video games, gaming, board games, chess",
    },
    "Learning": {
        "Education": "school, university, course, exams, teaching",
        "Languages": "learning a language, grammar, vocabulary, translation",
        "Science": "scientific research, experiment, physics, chemistry, biology",
        "Mathematics": "mathematics, equations, proof, statistics",
    },
    "Society": {
        "Politics and history": "politics, government, election, history, war",
        "Community": "community, volunteering, charity, activism, rights",
        "Religion": "religion, faith, church, prayer, philosophy",
    },
}
SUBJECT_AREAS = [SubjectArea(shelf, name, words) for shelf, areas in _BY_SHELF.items() for name, words in areas.items()]


# How alike two texts are in subject.


class Similarity:
    """Scores run from about 0.1 for unrelated texts, through 0.5 for related ones, to 0.8 and up for one topic."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vector = lru_cache(_CACHED_VECTORS)(self._embed)

    def topic_scores(self, bag: BagOfWords, others: Sequence[BagOfWords]) -> list[float]:
        """How close each of the other bags is to this one in topic."""
        return [self._topic_score(bag, other) for other in others]

    def area_scores(self, bag: BagOfWords, others: Sequence[BagOfWords]) -> list[float]:
        """How close each of the other bags is in subject area, so that one broad page could hold both."""
        return [self._area_score(bag, other) for other in others]

    def centrality(self, bag: BagOfWords, phrases: Sequence[str]) -> list[float]:
        """How well each phrase stands for the whole. All do equally well if the model can't tell."""
        if (whole := self._subject_vector(bag)) is None:
            return [1.0] * len(phrases)
        return [float(whole @ self._vector(phrase)) for phrase in phrases]

    def nearest_areas(self, bag: BagOfWords, threshold: float = _CLEARLY_IN_AREA) -> list[tuple[SubjectArea, float]]:
        """Up to three subject areas that the bag may belong to, nearest first."""
        nearness = self._nearness(bag)
        return [
            (SUBJECT_AREAS[i], float(nearness[i]))
            for i in np.argsort(-nearness, stable=True)[:3]
            if nearness[i] >= threshold
        ]

    def area(self, bag: BagOfWords, threshold: float = _CLEARLY_IN_AREA) -> SubjectArea | None:
        return next((area for area, _ in self.nearest_areas(bag, threshold)), None)

    def _topic_score(self, bag: BagOfWords, other: BagOfWords) -> float:
        return _score(bag, other, self._topic_vector(bag), self._topic_vector(other))

    def _area_score(self, bag: BagOfWords, other: BagOfWords) -> float:
        vectors = self._subject_vector(bag), self._subject_vector(other)
        score = _score(bag, other, *vectors)
        likely, area = [area for area, _ in self.nearest_areas(bag)[:2]], self.area(other)
        if not likely or not area:
            return score
        if area.shelf != likely[0].shelf:
            return score - 0.15
        has_model = all(vector is not None for vector in vectors)
        return score + (area in likely) * (0.1 if has_model else 0.5)

    def _nearness(self, bag: BagOfWords) -> Vectors:
        """The bag's nearness to each of SUBJECT_AREAS."""
        shares = np.array(bag.area_shares, dtype=np.float32)
        vector = self._topic_vector(bag)
        return shares if vector is None else self._area_vectors @ vector + _KEY_WORDS_BONUS * shares

    def _topic_vector(self, bag: BagOfWords) -> Vectors | None:
        # The default model knows English alone: to it, any two German texts look alike.
        if bag.language is ENGLISH and bag.gist:
            with suppress(EmbedderUnavailableError):
                return self._vector(bag.gist)
        return None

    def _subject_vector(self, bag: BagOfWords) -> Vectors | None:
        """The bag's vector, drawn towards the areas that it most likely belongs to."""
        if (vector := self._topic_vector(bag)) is None:
            return None
        odds = np.exp(self._nearness(bag) / _AREA_TEMPERATURE)
        return unit(vector + _AREA_PULL * (odds / odds.sum()) @ self._area_vectors)

    @cached_property
    def _area_vectors(self) -> Vectors:
        return np.array([self._remove_common_direction(embedded) for embedded in _embed_areas(self._embedder)])

    @cached_property
    def _common_direction(self) -> Vectors:
        """The direction that all lists of key words share, whatever they are about."""
        return unit(np.mean(_embed_areas(self._embedder), axis=0))

    def _remove_common_direction(self, embedded: Vectors) -> Vectors:
        return unit(embedded - (embedded @ self._common_direction) * self._common_direction)

    def _embed(self, text: str) -> Vectors:
        # One at a time: a quantised model's result depends on its batch, so plans would depend on what is cached.
        return self._remove_common_direction(self._embedder.embed([text])[0])


@lru_cache(maxsize=1)
def _embed_areas(embedder: Embedder) -> list[Vectors]:
    return [embedder.embed([area.key_words])[0] for area in SUBJECT_AREAS]


def _score(bag: BagOfWords, other: BagOfWords, vector: Vectors | None, other_vector: Vectors | None) -> float:
    if vector is None or other_vector is None:
        return 1.8 * math.sqrt(bag.overlap(other))
    return float(vector @ other_vector) + _SHARED_WORDS_BONUS * bag.overlap(other)
