"""A text as the verifier sees it: sentences, their clauses, and words that each have a weight."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, lru_cache

from wikifold.base.language.english import ABSTRACT, ENGLISH
from wikifold.base.language.languages import language_of
from wikifold.base.language.lexicon import UNLISTED, frequencies
from wikifold.base.language.sentences import sentence_spans
from wikifold.base.language.terms import fold, stem
from wikifold.wiki.verification import cues


@dataclass(frozen=True)
class Said:
    """A message, or a statement that a summary answers to."""

    text: str
    speaker: str = ""
    day: date | None = None
    role: str = "user"
    is_replaced: bool = False  # it is the statement that is superseded, of which a part may be kept


_HAN = "\u3005\u3400-\u9fff"
_KANA = "\u3040-\u30ff"
_THAI = "\u0e00-\u0e7f"
_LETTER = rf"(?:[^\W_{_HAN}{_KANA}{_THAI}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"
_SPELT = re.compile(r"(?<!\w)(?:[A-Z]_){2,}(?:['’]?s)?(?!\w)")  # "T_V_s", as transcribers write letters
_TOKEN = re.compile(
    rf"(?P<mark>{cues.TRANSCRIBERS_MARK})|(?P<word>{_SPELT.pattern}|--[a-z][\w-]*|[{_HAN}]|[\u30a1-\u30fa\u30fc]+|[\u3040-\u309f]+|[{_THAI}]{{1,2}}"
    rf"|{_LETTER}+(?:['’]{_LETTER}+)?)|[;:()—–，、；：|]|,(?!\d)|-\s"
)
_PLURAL_ACRONYM = re.compile(r"[A-Z]{2,}s")
_UNSPACED = re.compile(f"[{_HAN}{_KANA}{_THAI}]")
_HIRAGANA = re.compile("[\u3040-\u309f]")
_ELISION = re.compile(r"^([cdjlmnst]|qu|dell|all|nell)'(?=\w\w|[ay])")
_LINES = re.compile(r"[^\n]+(?:\n(?=[a-z])[^\n]+)*")  # a line that starts in lower case is a wrap
_WORDS = re.compile(r"[^\W\d_]+")
_SCRIPTS = {"CYRILLIC": "ru", "HANGUL": "ko", "GREEK": "el", "ARABIC": "ar", "HEBREW": "he", "DEVANAGARI": "hi"}
_DENIAL_COMES_LAST = frozenset(["ja", "ko", "tr", "hi"])
UNKNOWN = ""  # a language with no word list
_SAMPLE = 600
_GRAMMAR_ZIPF = 5.55
_ROOT = 5  # letters that an inflected word keeps
LIGHT = 0.4  # the weight of a word that would fit any sentence


@dataclass(slots=True)
class Word:
    text: str
    plain: str  # folded, and without "'s"
    key: str  # the same for each of its forms
    weight: float  # how much it claims: nothing for grammar, most for a rare word
    start: int
    is_negation: bool = False

    @property
    def keys(self) -> tuple[str, ...]:
        """Everything by which a paraphrase of the word is recognised."""
        return self.key, cues.MEANINGS.get(self.key, self.key), self.plain[:_ROOT]


@dataclass
class Stretch:
    """Words that stand together."""

    words: list[Word]

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(key for word in self.words for key in word.keys)

    @cached_property
    def plain_words(self) -> frozenset[str]:
        return frozenset(word.plain for word in self.words)

    @cached_property
    def negates(self) -> bool:
        return any(word.is_negation for word in self.words)

    @cached_property
    def letters(self) -> str:
        return " ".join(self.plain_words)

    @cached_property
    def content(self) -> list[Word]:
        return [word for word in self.words if word.weight]

    def has(self, word: Word) -> bool:
        return not self.keys.isdisjoint(word.keys)

    def weigh(self, words: Iterable[Word]) -> float:
        """The weight of those of the words that it has."""
        return sum({word.key: word.weight for word in words if self.has(word)}.values())


@dataclass
class Clause(Stretch):
    denied: list[Word] = field(default_factory=list)  # the words of substance that its "not" bears on, nearest first


@dataclass
class Sentence(Stretch):
    text: str = ""
    start: int = 0
    clauses: list[Clause] = field(default_factory=list)

    @property
    def is_question(self) -> bool:
        return self.text.rstrip("\"'”’)*_ ").endswith(("?", "？"))

    @cached_property
    def plain(self) -> str:
        return fold(self.text)


@dataclass
class Reading(Stretch):
    text: str = ""
    language: str = "en"
    sentences: list[Sentence] = field(default_factory=list)

    @cached_property
    def plain(self) -> str:
        return fold(self.text)


def total_weight(words: Iterable[Word]) -> float:
    return sum({word.key: word.weight for word in words}.values())


def is_unspaced(text: str) -> bool:
    return _UNSPACED.match(text) is not None


def with_letters_joined(text: str) -> str:
    """The text with "TVs" for "T_V_s"."""
    return _SPELT.sub(lambda match: match[0].replace("_", ""), text)


def zipf(word: str, language: str) -> float:
    return frequencies(language).get(word.casefold(), UNLISTED) if language else UNLISTED


def detect_language(text: str, likely: str = "en") -> str:
    """The text's language. One sentence says little, so it is taken for the likely one unless another fits better."""
    return _detect_language(text[:_SAMPLE], likely)


@lru_cache(maxsize=256)
def _detect_language(sample: str, likely: str) -> str:
    words = _WORDS.findall(sample)
    if not sample.isascii():
        scripts = Counter(unicodedata.name(letter, "?").split()[0] for word in words for letter in word)
        latin = scripts.pop("LATIN", 0)
        # Technical talk in any script is full of Latin names.
        if scripts.total() * 4 > latin:
            script = scripts.most_common(1)[0][0]
            if script in ("CJK", "HIRAGANA", "KATAKANA"):
                return "ja" if scripts["HIRAGANA"] else "zh"
            if script == "CYRILLIC" and re.search("[іїє]", sample):
                return "uk"
            return _SCRIPTS.get(script, UNKNOWN)
    common = [word for word in words if word.islower()] or words

    def fit(language: str) -> float:
        return sum(zipf(word, language) for word in common) + (language == likely)

    if likely == "en" and sum(word in cues.GRAMMAR and len(word) > 2 for word in common) * 5 > len(common):
        return "en"
    return max(dict.fromkeys([likely or "en", "en", language_of(sample).code]), key=fit)


@lru_cache(maxsize=64)  # a plan cites the same few messages again and again
def read(text: str, language: str) -> Reading:
    sentences = [
        sentence
        for line in _LINES.finditer(text)
        for start, end in sentence_spans(line[0])
        if (sentence := _read_sentence(line[0][start:end], line.start() + start, language)).words
    ]
    return Reading([word for sentence in sentences for word in sentence.words], text, language, sentences)


def _read_sentence(text: str, offset: int, language: str) -> Sentence:
    clauses: list[list[Word]] = [[]]
    has_hesitated = False
    for token, start in _tokens(text, language):
        if not token:
            clauses.append([])
            continue
        if token[0] in "{[" or (language == "en" and token.lower() in cues.FILLERS and not token.isupper()):
            has_hesitated = True
            continue
        plain, key, weight, is_negation = _look_up(token, language)
        if language == "en" and clauses[-1] and (plain == "i" or not token.isupper()):  # but "no IT staff" denies
            clauses[-1:] = _cut_before(plain, clauses[-1], has_hesitated)
        has_hesitated = False
        if pattern := cues.NEGATING_PARTS.get(language) if is_unspaced(token) else None:
            found = pattern.search(text, start, start + len(token) + 2)
            is_negation = found is not None and found.start() < start + len(token)
        if is_negation:
            before = max(start - 6, 0)
            idiom = cues.IDIOM.search(fold(text[before : start + 30]))
            is_negation = not (idiom and idiom.start() < start - before + len(token) and start - before < idiom.end())
        # "Celery and Redis are gone" is one clause.
        if plain in cues.CLAUSE_OPENERS and (plain not in ("and", "und") or len(clauses[-1]) > 2):
            clauses.append([])
        clauses[-1].append(Word(token, plain, key, 0 if is_negation else weight, offset + start, is_negation))
    words = [word for clause in clauses for word in clause]
    return Sentence(words, text, offset, [Clause(clause, _denied(clause, language)) for clause in clauses if clause])


def _cut_before(plain: str, clause: list[Word], has_hesitated: bool) -> list[list[Word]]:
    """The clauses so far, the last of which takes the next word. Speech has no commas to show where a denial ends."""
    last = clause[-1]
    if last.plain == "no" and last.is_negation and plain in cues.AFTER_A_REPLY:
        return [clause[:-1], [last], []]  # "no we keep it"
    if has_hesitated and plain in cues.SUBJECTS - {"that"} and any(word.is_negation for word in clause[-2:]):
        return [clause, []]  # "we don't uh we keep it"
    return [clause]


def _denied(clause: list[Word], language: str) -> list[Word]:
    at = next((index for index, word in enumerate(clause) if word.is_negation), None)
    if at is None:
        return []
    before, after = ([w for w in side if w.weight and w.plain != "longer"] for side in (clause[:at], clause[at:]))
    return after if after and language not in _DENIAL_COMES_LAST else before[::-1]


def _tokens(text: str, language: str) -> Iterator[tuple[str, int]]:
    """Each word and where it starts. An empty one stands for a mark that ends a clause."""
    for match in _TOKEN.finditer(text):
        token = match["word"] or match["mark"] or ""
        if language != "en" and (elided := _ELISION.match(token.lower().replace("’", "'"))):
            yield token[: elided.end(1)], match.start()
            yield token[elided.end() :], match.start() + elided.end()
        else:
            yield token[:80], match.start()


@lru_cache(maxsize=30_000)
def _look_up(token: str, language: str) -> tuple[str, str, float, bool]:
    token = with_letters_joined(token)
    whole = fold(token) or token  # a lone accent folds to nothing
    plain = whole.partition("'")[0] if language in ("en", "tr") and not re.match(r"[od]'\w\w", whole) else whole
    plain = plain or whole
    if whole.endswith("n't") or whole in cues.NEGATIONS.get(language, ()):
        return plain, plain, 0, True
    if language in ("ko", "tr") and cues.NEGATING_PARTS[language].search(whole):
        return plain, plain[:3], 0, True
    if plain[0].isdigit():
        return plain, plain, 1.0, False
    if language == "en":
        key = plain[:-1] if _PLURAL_ACRONYM.fullmatch(token) else stem("oppose" if plain in cues.OBJECTING else plain)
        if plain in cues.GRAMMAR or len(plain) == 1:
            return plain, key, 0, False
        weight = min(max(6.2 - max(zipf(plain, "en"), zipf(key, "en")), 0.6), 2.4)
        is_light = key in cues.REPORTING or plain in ENGLISH.vague or plain in ENGLISH.social or plain in ABSTRACT
        return plain, key, LIGHT if is_light else weight, False
    frequency = zipf(token, language)
    if is_unspaced(token):
        is_grammar = _HIRAGANA.match(token) or frequency > 6.2
        return plain, plain, 0 if is_grammar else 0.6 if len(token) < 3 else 1.6, False
    # With endings to choose from, each form is rarer than the English word, and a paraphrase matches less often.
    weight = 0 if frequency > _GRAMMAR_ZIPF else min(max(0.7 * (6 - frequency), LIGHT), 1.6)
    root = plain[:2] if language == "ko" else plain[: min(max(len(plain) - 2, 3), _ROOT - 1)]
    return plain, root, weight, False
