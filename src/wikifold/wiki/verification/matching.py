"""Which words a statement most likely rests on, and whether two statements are about one thing."""

import re
from collections.abc import Sequence
from itertools import pairwise

from wikifold.wiki.verification import cues
from wikifold.wiki.verification.dates import read_dates
from wikifold.wiki.verification.faults import prose_of
from wikifold.wiki.verification.names import names_in
from wikifold.wiki.verification.quantities import is_amount, read_quantities
from wikifold.wiki.verification.reading import LIGHT, Reading, Said, Stretch, Word, detect_language, read, total_weight

_LEAST_SHARE = 0.25  # of a statement's weight, for a passage to be its source
_WORTH_A_SENTENCE = 0.15  # what another sentence must add to that share
_MOST_SENTENCES = 3

# What a person or a thing has one of at a time, so that news of it replaces the old with no word in common.
_ATTRIBUTES = [
    cues.stems(words)
    for words in (
        "live move relocate based reside settle address home",
        "job work employ employer join hire quit resign retire promote role",
        "married marry engaged divorce single dating separate wedding",
        "vegetarian vegan pescatarian diet eat meat",
        "allergic allergy intolerant",
        "own owner lead responsible charge manage head maintain",
        "cost price budget fee pay charge",
        "drive car",
        "prefer preference favorite favourite",
        "host run deploy serve listen port",
        "due deadline postpone reschedule schedule delay",
    )
]
_ENDED = cues.stems(
    "remove drop cancel replace retire abandon close shut end stop delete uninstall sell die longer"
) | {"gone"}  # whose stem is "go"
_GIVING_UP = cues.stems("omit drop remove ditch scrap abandon cancel discard reject")
_PERSONAL = cues.stems("allergic allergy live born like love prefer favorite favourite married birthday age")
_REPLACING = re.compile(r"\b(?:replac|switch|migrat|swap|remov|ditch|dropp|instead)")
_CHANGE = re.compile(
    r"\b(?:instead|replac|switch|mov(?:e|ing)|migrat|chang|swap|no longer|any ?more|not|now|drop|remov|rip|ditch|gone"
    r"|sold|gave up|quit|stop|rather|statt|jetzt|ahora|maintenant|теперь|вместо)|n't|改|换|変"
)


def likeliest_source(text: str, candidates: Sequence[Said]) -> tuple[int, str] | None:
    """The index of the message that a text most likely rests on, and the exact sentences."""
    prose = prose_of(text)
    language = detect_language(prose, detect_language("\n".join(said.text[:200] for said in candidates[:8])))
    statement = read(prose, language)
    speakers = read(" ".join({said.speaker for said in candidates}), language)
    claim = [word for word in statement.content if word.plain not in speakers.plain_words]
    total = total_weight(claim)
    best: tuple[float, int, str] | None = None
    for index, said in enumerate(candidates):
        reading = read(said.text, language)
        if not total or reading.weigh(claim) < _LEAST_SHARE * total:
            continue
        is_named = read(said.speaker, language).weigh(statement.content) > 0
        found = [{word.key: word.weight for word in claim if sentence.has(word)} for sentence in reading.sentences]
        for start, first in enumerate(reading.sentences):
            shared: dict[str, float] = {}
            for extra, last in enumerate(reading.sentences[start : start + _MOST_SENTENCES] if found[start] else ()):
                shared |= found[start + extra]
                share = sum(shared.values()) / total
                # An answer is a better source than its question, and a person than the assistant that repeats them.
                score = (
                    share
                    - _WORTH_A_SENTENCE * (extra + last.is_question)
                    + 0.1 * is_named
                    + 0.02 * (said.role == "user")
                )
                if share >= _LEAST_SHARE and (best is None or score > best[0]):
                    best = score, index, said.text[first.start : last.start + len(last.text)]
    return best[1:] if best else None


def is_same_subject(old: str, new: str, sources: Sequence[Said] = ()) -> bool:
    """Whether the new statement speaks of what the old one did, so that it may take its place."""
    language = detect_language(f"{old}\n{new}")
    earlier, later = read(prose_of(old), language), read(prose_of(new), language)
    if not earlier.content or not later.content:
        return earlier.plain == later.plain
    speakers = read(" ".join(said.speaker for said in sources), language).plain_words
    people = [_opening_name(reading) for reading in (earlier, later)]
    if all(people) and not later.weigh(people[0]) and not earlier.weigh(people[1]) and _PERSONAL & earlier.keys:
        return False
    if all(people) and [word.key for word in earlier.words[1:]] == [word.key for word in later.words[1:]]:
        return True  # someone else in the same role

    # That both are about Priya, or about the API, is not enough: they must say the same kind of thing of it.
    subject = [word for word in _subject(earlier) if later.has(word)]
    left, right = (
        [word for word in _topic(reading) if word.plain not in speakers and not Stretch(subject).has(word)]
        for reading in (earlier, later)
    )
    shared = Stretch(right).weigh(left)
    needed = (0.3 if subject else 0.45) * min(total_weight(left), total_weight(right))
    if shared > LIGHT and shared + 0.5 * total_weight(subject) >= needed:
        return True
    if _gives_up(later, earlier) and not _PERSONAL & earlier.keys:
        return True
    if subject:
        is_person = subject[0].plain in speakers or (people[0] and people[0][0].text[1:].islower())
        if not is_person and subject[0].weight > LIGHT and _kinds_of_value(earlier) & _kinds_of_value(later):
            return True
        if any(attribute & earlier.keys and attribute & later.keys for attribute in _ATTRIBUTES):
            return True
        if _ENDED & later.keys and total_weight(word for word in right if word.key not in _ENDED) < 1:
            return not _PERSONAL & earlier.keys
        # "The team replaced Redis" ends whatever was said of Redis.
        change = _REPLACING.search(later.plain)
        if change and subject[0].weight > 1 and subject[0].plain in later.plain[change.end() :]:
            return not _PERSONAL & earlier.keys
    # Where something was replaced, the same measure of its successor takes the place of its own.
    is_same_measure = shared > LIGHT and _kinds_of_value(earlier) & _kinds_of_value(later)
    if is_same_measure and any(_REPLACING.search(read(said.text, language).plain) for said in sources):
        return True
    if all(map(earlier.has, _topic(later))) and all(map(later.has, _topic(earlier))):
        return True
    return _is_linked(left, right, sources, language)


def share_a_matter(old: str, new: str, titles: Sequence[str]) -> bool:
    """Whether two statements have a telling word in common, besides their subjects, names and these titles."""
    language = detect_language(f"{old}\n{new}")
    earlier, later = read(prose_of(old), language), read(prose_of(new), language)
    if not earlier.content or not later.content:
        return False
    setting = Stretch(
        [*_subject(earlier), *_subject(later), *names_in(earlier), *read("\n".join(titles), language).words]
    )
    return any(word.weight > 1 and later.has(word) and not setting.has(word) for word in _topic(earlier))


def _gives_up(later: Reading, earlier: Reading) -> bool:
    """Whether it gives up a thing that the earlier one speaks of: "The team will omit the awning"."""
    return any(
        verb.key in _GIVING_UP and thing.weight > 1 and earlier.has(thing)
        for sentence in later.sentences
        for clause in sentence.clauses
        if not clause.negates
        for verb, thing in pairwise(word for word in clause.content if word.weight > LIGHT or word.key in _GIVING_UP)
    )


def _opening_name(reading: Reading) -> list[Word]:
    return [word for word in names_in(reading)[:1] if word is reading.words[0]]


def _subject(reading: Reading) -> list[Word]:
    """The first word of substance, with the rest of the name that it starts."""
    first, *rest = reading.content[:3]
    if reading.language in ("zh", "ja"):
        return reading.content[:2]
    if rest and first.text.istitle() and rest[0].text.istitle() and rest[0].start == first.start + len(first.text) + 1:
        return [first, rest[0]]
    return [first]


def _topic(reading: Reading) -> list[Word]:
    """The words that say what a statement is about, without the values that a newer one would change."""
    rest = read_dates(reading.text, reading.language).rest
    return [word for word in reading.content if word.plain in rest and not is_amount(word.plain, reading.language)]


def _kinds_of_value(reading: Reading) -> set[str]:
    mentions = read_dates(reading.text, reading.language)
    quantities = read_quantities(mentions.rest, reading.language)
    kinds = {quantity.measure or f"count of {quantity.counted}" for quantity in quantities if not quantity.is_loose}
    return kinds | ({"date"} if mentions.dates or mentions.weekdays else set())


def _is_linked(left: list[Word], right: list[Word], sources: Sequence[Said], language: str) -> bool:
    """Whether a source puts the one in the other's place: "rip out JWT and use sessions"."""
    old, new = ([word for word in words if word.weight > 1] for words in (left, right))
    return any(
        sentence.weigh(old) and sentence.weigh(new) and _CHANGE.search(sentence.plain)
        for said in sources
        for sentence in read(said.text, language).sentences
    )
