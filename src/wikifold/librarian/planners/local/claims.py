"""A statement as it is compared with others: its words, its values and its parts."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import dropwhile, pairwise, takewhile

from wikifold.base.language.english import DETERMINERS, FIRST_PERSON_PLURAL, MONTHS, PREPOSITIONS, Language, cue
from wikifold.base.language.sentences import split_sentences
from wikifold.base.language.words import Word, WordKind, base_form, is_negation, read_words, verb_share

_CHARACTERS_READ = 3_000  # the rest of a statement is compared as code is, letter by letter
_FENCE = re.compile(r"\n *(?:```|~~~)")
VALUES = (WordKind.NUMBER, WordKind.TIME, WordKind.NAME, WordKind.LITERAL)
# What follows is a value that no longer holds.
_FORMER = cue(
    r"""\b(?:not|from|instead\ of|rather\ than|no\ longer|was|were|used\ to\ be|off|dropped|replac\w+|remov\w+|out)
    \ (?P<value>(?:(?!to\b|with\b)[^\s,;]+(?:,\d+)*\ ?){1,4})"""
)
# What it names is no longer used at all.
_GIVEN_UP = cue(
    r"""\b(?:replaced|dropped|removed|uninstalled|ditched|(?:moved|migrated|switched)\ (?:off|away\ from)
        |(?:migrated|switched)\ from
        |no\ longer\ use)\ (?P<object>[\w.-]+(?:\ and\ [\w.-]+)?)
    |(?P<subject>(?:[\w.-]+\ and\ )?[\w.-]+)\ (?:is|are|has\ been|have\ been)\ (?:removed|uninstalled|gone|retired)\b"""
)
_DID = cue(r"(?:i|we)(?:'ve|\ have)?\ (?!got\b|was\b|were\b|am\b|are\b)")
_IRREGULAR_PAST = cue(r"\S+\ (?:\w+\ )?(?:bought|spent|paid|made|met|took|sent|wrote|sold|won|lost|gave|saw)\b")
_PLANNED = cue(r"\b(?:(?:re)?scheduled|booked|planned|arranged|moved|postponed|deadline|due)\b")
_ON_A_DATE = cue(rf"\bon\ (?:the\ )?(?:\d|{'|'.join(sorted(MONTHS))})")
# A bare "and" also joins two claims, if each has a figure: "staging runs 14 and production runs 15".
_CLAUSE_JOINT = re.compile(r"[,;] (?:(?:and|but) )?(?!\d{4}\b)| (?:and|but) (?=(?:the|my|our|I|i|we)\b)")
_AND_BETWEEN_FIGURES = re.compile(r"(?<=\S) and (?=(?:\S+ ){2,}\W?\d|\W?\d\S* for )")
_FIGURES = (WordKind.NUMBER, WordKind.TIME)
_RARE = 2.3  # the weight of a word that may be a name, though it has no capital
_MOSTLY_A_VERB = 0.4
_NEAR = 3  # words of substance
_MOST_PARTS = 12
_IMMATERIAL = frozenset({"a", "an", "the", "our", "that", "also", "just", "still", "so", "and", "again", "remember"})
_PAUSES = frozenset(",;:\"'“”‘’()–—…\\，、.!?。！？")


@dataclass(frozen=True)
class Claim:
    prose: str
    code: str
    language: Language

    @cached_property
    def words(self) -> list[Word]:
        return read_words(self.prose, self.language)

    @cached_property
    def weights(self) -> dict[str, float]:
        return {word.stem: word.weight for word in self.words if word.weight}

    @cached_property
    def wording(self) -> tuple[str, ...]:
        """What must match for two statements to be the same one.

        One word turns a claim round: private and public, before and after, may and must. So all but a few count, in
        their order, and so do signs and capitals: "!= 200" is not "= 200", nor ".5" "5", nor "MB" "Mb".
        """
        signs = re.findall(r"!=|(?<!\w)\.\d", self.prose)
        material = (word for word in self.words if word.lower not in _IMMATERIAL and word.text not in _PAUSES)
        return *(word.text if word.text[1:].isupper() else word.lower for word in material), *signs, self.code

    @cached_property
    def impersonal_wording(self) -> tuple[str, ...]:
        """The same for an assistant, which says "your" for "my", and "now" of what it has just been told."""
        language = self.language
        ignored = language.first_person | language.second_person | FIRST_PERSON_PLURAL | {"now", "currently"}
        return tuple(word for word in self.wording if word not in ignored)

    @cached_property
    def former(self) -> frozenset[str]:
        """The stems of what it says is no longer so: the "Tuesdays" of "on Mondays, not Tuesdays"."""
        values = " . ".join(match["value"] for match in _FORMER.finditer(self.prose))
        return frozenset(word.stem for word in read_words(values, self.language) if word.weight) | self.given_up

    @cached_property
    def given_up(self) -> frozenset[str]:
        """The stems of the named things that it says are out of use: "Celery and Redis are removed"."""
        things = " . ".join(match["object"] or match["subject"] for match in _GIVEN_UP.finditer(self.prose))
        words = read_words(things, self.language)
        return frozenset(
            word.stem for word in words if word.is_topical and word.weight > (_RARE if word.text.islower() else 1.5)
        )

    def uses(self, given_up: frozenset[str]) -> bool:
        """Whether it speaks of something given up as if it were still in use."""
        in_code = {word.stem for word in read_words(self.code[:_CHARACTERS_READ], self.language)}
        return bool(given_up & (self.weights.keys() | in_code) - self.former)

    @cached_property
    def names(self) -> set[str]:
        return self.stems(WordKind.NAME)

    @cached_property
    def is_first_person(self) -> bool:
        return any(word.lower in self.language.first_person for word in self.words)

    def adds_nothing_to(self, other: "Claim") -> bool:
        """Whether it has no value that the other lacks, and agrees with it in what it denies."""
        return self.stems(*VALUES) <= other.weights.keys() and self.denials == other.denials and self.code in other.code

    def stems(self, *kinds: WordKind) -> set[str]:
        return {word.stem for word in self.words if word.kind in kinds}

    @cached_property
    def parts(self) -> list["Claim"]:
        """Itself, and each of its sentences and clauses."""
        sentences = [sentence for line in self.prose.split("\n") for sentence in split_sentences(line)]
        texts = dict.fromkeys([*sentences, *(clause for each in sentences for clause in clauses_of(each))])
        parts = [Claim(text, "", self.language) for text in texts if text != self.prose and text.count(" ") > 1]
        return [self, *parts[:_MOST_PARTS]]

    @cached_property
    def is_event(self) -> bool:
        """Whether it tells of something that its speaker did, other than making a plan."""
        verb = next((word.lower for word in self.words[1:] if word.kind in (WordKind.PLAIN, WordKind.VAGUE)), "")
        is_past = base_form(verb) != verb and not verb.endswith(("s", "ing"))
        is_past = is_past or bool(_IRREGULAR_PAST.match(self.prose))
        return bool(_DID.match(self.prose)) and is_past and not _PLANNED.search(self.prose)

    @cached_property
    def measures(self) -> dict[str, set[str]]:
        """Its figures and days, by what they measure: "$", "%", the "minutes" after one or the "port" before it."""
        found: dict[str, set[str]] = {}
        for before, word, after in zip([None, *self.words], self.words, [*self.words[1:], None], strict=False):
            units = []
            if word.kind is WordKind.NUMBER:
                units = [each.stem for each in (before, after) if each and (each.weight or each.text in "$€£¥%")]
                units += [after.stem] if after and after.kind is WordKind.VAGUE else []
                units += [":"] * (":" in word.text or word.lower.endswith(("am", "pm")))
                units += ["date"] * any(
                    each and (each.stem in MONTHS or each.text == "May") for each in (before, after)
                )
            elif word.stem in MONTHS or (word.kind is WordKind.TIME and word.stem.endswith("day")):
                units = ["date" if word.stem in MONTHS else "weekday"]
            if "date" in units and self.is_event and _ON_A_DATE.search(self.prose):
                continue  # when something happened is not a value that can change
            for unit in units:
                found.setdefault(unit, set()).add(word.stem)
        return found

    def differs_in_measure(self, old: "Claim") -> bool:
        """Whether it gives another figure or day for something that an older claim gives one for."""
        shared = self.measures.keys() & old.measures
        return any(
            self.measures[unit] - old.measures[unit] and old.measures[unit] - (self.measures[unit] - self.former)
            for unit in shared
        )

    def differs_in_value(self, old: "Claim") -> bool:
        """Whether each has a value of one kind that the other lacks, or one denies what the other says."""
        is_swapped = (
            old.stems(kind) - self.weights.keys() and self.stems(kind) - old.weights.keys() for kind in VALUES
        )
        return any(is_swapped) or self.differs_in_measure(old) or (self.denials > 0) != (old.denials > 0)

    def revalues(self, old: "Claim") -> bool:
        """Whether it names a thing that an older claim speaks of, and straight after gives that another value."""
        thing: list[Word] = []
        for before, word in zip([None, *self.words], self.words, strict=False):
            is_value = word.kind in VALUES or (before and before.lower in PREPOSITIONS and word.weight >= _RARE)
            is_new = is_value and word.stem not in old.weights and word.stem not in self.former
            if is_new and any(each.stem in old.weights for each in thing[-_NEAR:]) and self._has_other_value(word, old):
                return True
            if word.weight and word.kind not in _FIGURES and not _is_verb(word):
                thing.append(word)
        return False

    def _has_other_value(self, value: Word, old: "Claim") -> bool:
        if value.kind in _FIGURES:
            units = [unit for unit, values in self.measures.items() if value.stem in values]
            if shared := [unit for unit in units if unit in old.measures]:
                return any(old.measures[unit] - (self.measures[unit] - self.former) for unit in shared)
            return (
                value.kind is WordKind.NUMBER
                and not old.is_event
                and "." in value.text
                and any("." in s for s in old.stems(value.kind))
            )
        others = (word for word in old.words if word.stem not in self.weights or word.stem in self.former)
        return any(word.kind is value.kind and word.weight >= _RARE for word in others)

    @cached_property
    def denials(self) -> int:
        return sum(is_negation(word, self.language) for word in self.words)

    @cached_property
    def announces(self) -> bool:
        """Whether it has a word by which people say that something has changed."""
        return bool(self.language.correction.search(self.prose))

    @cached_property
    def qualifiers(self) -> dict[str, set[str]]:
        """For each word, those that narrow it down: the "staging" of "staging server"."""
        found: dict[str, set[str]] = {}
        words = [word for word in self.words if word.kind is not WordKind.MARK or word.text in ",.;:"]
        for first, second in pairwise(words):
            if first.is_topical and second.is_topical and not first.lower.endswith("ed"):
                found.setdefault(second.stem, set()).add(first.stem)
        return found

    @cached_property
    def subject(self) -> list[Word]:
        """The words of substance with which it opens, as far as its verb."""
        words = dropwhile(lambda word: word.lower in DETERMINERS, self.words)
        return list(takewhile(lambda word: word.weight and not (word.kind is WordKind.TIME or _is_verb(word)), words))

    def is_of_another(self, old: "Claim") -> bool:
        """Whether the two narrow one word down differently, as "staging server" and "mail server" do, or "Ward 6" and
        "Ward 8"."""
        own, others = self.qualifiers, old.qualifiers
        is_qualified = any(
            own[stem] - old.weights.keys() and others[stem] - self.weights.keys() for stem in own.keys() & others
        )
        labels = (
            any(word.kind in VALUES and word.stem not in other.weights for word in claim.subject)
            for claim, other in ((self, old), (old, self))
        )
        return is_qualified or all(labels)

    def has_frame_of(self, old: "Claim") -> bool:
        """Whether it has all that an older claim has but its figures and days, and narrows none of that down."""
        frame = old.weights.keys() - old.stems(WordKind.NUMBER, WordKind.TIME)
        is_narrowed = any(self.qualifiers.get(stem, set()) - frame for stem in frame)
        return bool(frame) and frame <= self.weights.keys() and not is_narrowed and not self.names - frame


def clauses_of(sentence: str) -> list[str]:
    clauses = _CLAUSE_JOINT.split(sentence)
    halves = (_AND_BETWEEN_FIGURES.split(clause, maxsplit=1) for clause in clauses)
    return [
        part
        for clause, two in zip(clauses, halves, strict=True)
        for part in (two if re.search(r"\d", two[0]) and "between" not in two[0] else [clause])
    ]


def _is_verb(word: Word) -> bool:
    """A bare "report" or "consult" is as likely a noun."""
    is_inflected = word.kind is WordKind.PLAIN and base_form(word.lower) != word.lower
    return is_inflected and (verb_share(word.lower) > _MOSTLY_A_VERB or word.lower.endswith("ed"))


@lru_cache(maxsize=8_000)
def claim_of(text: str, speakers: tuple[str, ...], language: Language) -> Claim:
    for speaker in speakers:
        text = text.replace(f"{speaker}: ", "").replace(f"{speaker.capitalize()}: ", "")
    prose, *code = _FENCE.split("\n" + text, maxsplit=1)
    return Claim(prose[:_CHARACTERS_READ].strip(), "".join([*code, prose[_CHARACTERS_READ:]]), language)
