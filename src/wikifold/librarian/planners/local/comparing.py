"""How a new statement bears on an older one: it replaces it, repeats it, finishes it, or leaves it standing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from itertools import product

import numpy as np

from wikifold.base.language.english import ENGLISH, MONTHS, cue
from wikifold.base.language.words import WordKind
from wikifold.librarian.planners.local.claims import VALUES, Claim
from wikifold.librarian.planners.local.model import Meanings, score_rows, score_terms, softmax

BEARINGS = ("replaces", "updates", "apart", "repeats", "finishes")

_PLAINLY = 0.5  # the odds from which a statement is replaced, or a task closed
_SURELY = 0.7
_POSSIBLY = 0.3
_CONCEIVABLY = 0.15  # with all else in its favour. Look-alikes are far rarer in a wiki than in the training data
_SOME_WORDS, _MANY_WORDS = 0.15, 0.4  # the share of a statement's words that another has
_RAMBLING = 11  # words of substance
_NEARLY_THE_SAME = 0.5
ANNOUNCED = 0.3  # the odds of a change or of finished work, from which words are taken to announce it
_JUST_ONCE = cue(r"\b(?:(?:just|only)\ (?:for\ )?(?:this|today)|(?:this\ \w+|today|tomorrow)\ only|one-off)\b")
_ADDS = cue(r"\b(?:also|too|another|second|as\ well|additional|extra|separate|still)\b")


@dataclass(frozen=True)
class Pair:
    old: Claim
    new: Claim
    is_task: bool  # the old one
    changes: float = 0  # the odds that the new one announces a change
    reports_done: float = 0

    @cached_property
    def focused(self) -> "Pair":
        """The sentence or clause of each that is most like one of the other's. A correction seldom touches more."""

        def likeness(parts: tuple[Claim, Claim]) -> float:
            old, new = (part.weights for part in parts)
            shared = sum(old[stem] for stem in sorted(old.keys() & new)) + 1.5 * parts[1].differs_in_measure(parts[0])
            return float(shared / (1 + sum(old.values()) + sum(new.values())) ** 0.3)

        old, new = max(product(self.old.parts, self.new.parts), key=likeness)
        return replace(self, old=old, new=new)


@dataclass(frozen=True)
class Bearing:
    """What the newer statement of a pair does to the older."""

    pair: Pair
    odds: dict[str, float]  # of each of BEARINGS

    @cached_property
    def change(self) -> float:
        """The odds that the older no longer holds. "Staging has 4 GB" says nothing of "Production has 8 GB"."""
        old, new = self.pair.focused.old, self.pair.focused.new
        is_another = new.is_of_another(old) and new.differs_in_measure(old)
        if is_another or _JUST_ONCE.search(new.prose) or not self._is_same_matter:
            return 0
        if new.language is not ENGLISH and new.announces:  # the model has learnt little of other languages
            subjects = {
                next((word.stem for word in claim.words if word.is_topical), claim.prose) for claim in (old, new)
            }
            return float(len(subjects) == 1 and new.differs_in_value(old))
        return self.odds["replaces"] + self.odds["updates"]

    @cached_property
    def _is_same_matter(self) -> bool:
        """Whether the words themselves show it. Long, rambling statements share a few names with anything."""
        old, new = self.pair.focused.old, self.pair.focused.new
        shared = old.stems(WordKind.PLAIN) & new.weights.keys()
        topics = [claim.stems(WordKind.PLAIN, WordKind.NAME) for claim in (old, new)]
        share = len(topics[0] & topics[1]) / max(len(topics[0]), min(map(len, topics)) + 1)
        if self._rambles:
            return (self._has_other_figure and self.revalues and share >= _SOME_WORDS) or (
                new.differs_in_measure(old) and share >= _MANY_WORDS
            )
        if shared and old.stems(*VALUES) & new.former:
            return True
        if old.is_event and not new.differs_in_measure(old):
            return False
        if self.revalues:
            return share >= _SOME_WORDS and bool(shared or self._has_other_figure)
        return new.has_frame_of(old) or (share >= _MANY_WORDS and bool(shared or new.language is not ENGLISH))

    @property
    def _has_other_figure(self) -> bool:
        old, new = self.pair.focused.old, self.pair.focused.new
        units = (old.measures.keys() & new.measures) - {"date"}
        return new.differs_in_measure(old) and any(unit not in MONTHS for unit in units)

    @property
    def _rambles(self) -> bool:
        return max(len(self.pair.old.weights), len(self.pair.new.weights)) > _RAMBLING and not self.pair.old.code

    @cached_property
    def is_announced(self) -> bool:
        is_implied = self.odds["replaces"] >= _SURELY and self.revalues  # "Dentals move to Mondays"
        has_cue = self.pair.focused.new.announces and not self._rambles
        return self.pair.changes >= ANNOUNCED or has_cue or (is_implied and not self._rambles)

    @cached_property
    def revalues(self) -> bool:
        return self.pair.focused.new.revalues(self.pair.focused.old)

    @cached_property
    def replaces(self) -> bool:
        """Whether its words say plainly that the older no longer holds."""
        old, new = self.pair.focused.old, self.pair.focused.new
        # What happened stays true, a question settles nothing, and a long statement is seldom about one date.
        is_past = old.is_event and not old.stems(*VALUES) & new.former
        if is_past or self.pair.new.prose.endswith("?") or (self._rambles and not self._has_other_figure):
            return False
        if not new.differs_in_measure(old):
            odds = min(self.change, self.odds["replaces"]) if new.language is ENGLISH else self.change
            needed = _PLAINLY if len(old.weights.keys() & new.weights) > 1 else _SURELY
            return self.is_announced and odds >= (_POSSIBLY if new.has_frame_of(old) or self.revalues else needed)
        needed = _CONCEIVABLY if self.revalues else _POSSIBLY if new.has_frame_of(old) else _PLAINLY
        return self.is_announced and self.change >= needed

    @property
    def may_replace(self) -> bool:
        """Whether it seems to give another value for the same thing."""
        old, new = self.pair.focused.old, self.pair.focused.new
        if self.pair.old.code and self.pair.new.code:  # "Start the worker with:", and another command
            return self.pair.old.wording[:-1] == self.pair.new.wording[:-1] and len(old.weights) > 0
        if old.is_event and not new.differs_in_measure(old):
            return False
        if self.is_announced:
            is_likely = new.differs_in_measure(old) and self.change >= _POSSIBLY
            return is_likely or (self.revalues and self.change >= _CONCEIVABLY / 2)
        shared = len(old.weights.keys() & new.weights)
        is_alike = (shared > max(1, len(old.weights) // 3) or new.has_frame_of(old)) and new.differs_in_value(old)
        return is_alike and self.change >= (_PLAINLY if new.differs_in_measure(old) else _SURELY)

    @property
    def postpones(self) -> bool:
        """Whether it gives a task another date."""
        old, new = self.pair.focused.old, self.pair.focused.new
        is_same_matter = (self.odds["apart"] < _PLAINLY or self.revalues) and not new.is_of_another(old)
        is_moved = self.is_announced and new.differs_in_measure(old) and not new.is_event
        return self.pair.is_task and is_same_matter and is_moved

    @property
    def finishes(self) -> bool:
        task, report = self.pair.focused.old.weights, self.pair.new.weights
        is_on_it = 2 * sum(task[stem] for stem in sorted(task.keys() & report)) >= sum(task.values())
        needed = _POSSIBLY if is_on_it and self.pair.reports_done >= _POSSIBLY else _PLAINLY if is_on_it else _SURELY
        return self.pair.is_task and self.odds["finishes"] >= needed

    @property
    def repeats(self) -> bool:
        old, new = self.pair.old, self.pair.new
        is_contained = " ".join(("", *new.wording[:-1], "")) in " ".join(("", *old.wording))
        # Where nearly all is the same, the little that differs is the point: "before" and "after", "may" and "must".
        is_reworded = SequenceMatcher(None, old.wording, new.wording).ratio() < _NEARLY_THE_SAME
        is_paraphrase = is_reworded and self.odds["repeats"] >= _SURELY and new.language is ENGLISH
        return (is_contained or is_paraphrase) and new.adds_nothing_to(old)


def bearings(pairs: Sequence[Pair], meanings: Meanings) -> list[Bearing]:
    if not pairs:
        return []
    by_terms = softmax(score_terms("pair_words", map(pair_terms, pairs)))
    rows = np.hstack([by_terms, [pair_features(pair, meanings) for pair in pairs]], dtype=np.float32)
    all_odds = softmax(score_rows("pairs", rows)).tolist()
    return [Bearing(pair, dict(zip(BEARINGS, odds, strict=True))) for pair, odds in zip(pairs, all_odds, strict=True)]


def pair_terms(pair: Pair) -> set[str]:
    """The shape of each statement, with every word of substance reduced to its kind and whether the other has it."""
    terms = set()
    for side, own, other in (("old", pair.focused.old, pair.new), ("new", pair.new, pair.old)):
        shape = [
            f"{'=' if word.stem in other.weights else '+'}{word.kind.name}" if word.weight else word.lower
            for word in own.words
        ]
        shape = ["<", *shape, ">"]
        runs = [" ".join(shape[start : start + size]) for size in (1, 2, 3) for start in range(len(shape) - size + 1)]
        unshared = [word.lower for word in own.words if word.kind is WordKind.PLAIN and word.stem not in other.weights]
        terms |= {f"{side} {term}" for term in (*runs, *unshared)}
    return terms


def pair_features(pair: Pair, meanings: Meanings | None) -> list[float]:
    whole, focused = (_features(each.old, each.new, meanings) for each in (pair, pair.focused))
    cues = [pair.is_task, pair.new.announces, pair.changes, pair.reports_done]
    # What a likeness means depends on whether there is a task to finish, or a change is announced.
    given = (pair.is_task, max(pair.changes, pair.new.announces))
    return [*cues, *whole, *focused, *(cue * feature for cue in given for feature in focused)]


def _features(old: Claim, new: Claim, meanings: Meanings | None) -> list[float]:
    vectors = [meanings.of(claim.prose, claim.language) if meanings else None for claim in (old, new)]
    cosine = None if vectors[0] is None or vectors[1] is None else float(vectors[0] @ vectors[1])
    shared = old.weights.keys() & new.weights
    same_measures = old.measures.keys() & new.measures
    features = [cosine is not None, 3 * (cosine or 0), bool(same_measures), new.differs_in_measure(old)]
    features += [np.log1p(sum(old.weights[stem] for stem in sorted(shared)))]
    for kinds in [(WordKind.PLAIN,), *((kind,) for kind in VALUES)]:
        before, after = old.stems(*kinds), new.stems(*kinds)
        lost, gained = before - new.weights.keys(), after - old.weights.keys()
        features += [np.log1p(len(stems)) for stems in ((before | after) & shared, lost, gained)]
        features += [bool(lost and gained), bool(before & new.former)]
    for claim in (old, new):
        plain = {stem: claim.weights[stem] for stem in claim.stems(WordKind.PLAIN)}
        opening = [word.stem for word in claim.words if word.weight][:2]
        features += [
            sum(claim.weights[stem] for stem in sorted(shared)) / (sum(claim.weights.values()) or 1),
            sum(weight for stem, weight in sorted(plain.items()) if stem in shared) / (sum(plain.values()) or 1),
            sum(stem in shared for stem in opening) / 2,
            bool(opening) and opening[0] in shared,
            claim.denials > 0,
        ]
    narrowed = [(old.qualifiers.get(stem, set()), new.qualifiers.get(stem, set())) for stem in shared]
    return [
        *features,
        new.is_of_another(old),
        new.has_frame_of(old),
        any(after - old.weights.keys() for _, after in narrowed),
        any(before & after for before, after in narrowed),
        bool(new.former - old.weights.keys()),
        bool(_ADDS.search(new.prose)),
        revalues := new.revalues(old),
        has_subject := bool(new.subject) and all(word.stem in old.weights for word in new.subject),
        bool(old.subject) and all(word.stem in new.weights for word in old.subject),
        revalues and has_subject,
        revalues and not new.is_of_another(old),
        max((old.weights[stem] for stem in shared & old.stems(WordKind.PLAIN, WordKind.NAME)), default=0) / 2,
    ]
