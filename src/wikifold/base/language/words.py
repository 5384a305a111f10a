"""Text to words, each with a kind and a weight: roughly, how much it tells a reader."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from enum import IntEnum, auto
from functools import lru_cache
from typing import NamedTuple

from wikifold.base.language import english
from wikifold.base.language.english import ENGLISH, Language
from wikifold.base.language.lexicon import UNLISTED, frequencies, stemmer_for


class WordKind(IntEnum):
    MARK = auto()  # punctuation
    GRAMMAR = auto()
    VAGUE = auto()
    SOCIAL = auto()
    TIME = auto()
    NUMBER = auto()
    LITERAL = auto()  # code, a path or an address
    NAME = auto()
    PLAIN = auto()


_TOPICAL = (WordKind.PLAIN, WordKind.NAME)


class Word(NamedTuple):
    text: str
    lower: str
    stem: str
    kind: WordKind
    weight: float

    @property
    def is_topical(self) -> bool:
        return self.kind in _TOPICAL


# `\w` leaves out the vowel signs of Indic scripts and Thai.
_LETTER = r"(?:[^\W\u3040-\u30ff\u3400-\u9fff]|[\u0900-\u0963\u0966-\u0e4e])"
_TOKEN = re.compile(
    rf"""(?P<literal>`[^`\n]{{1,500}}`|https?://[^\s<>)\]]+|(?<![\w-])--[a-z][\w-]*)
    |\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?\b
    |(?P<katakana>[\u30a1-\u30fa\u30fc]+)
    |(?P<unspaced>[\u3040-\u309f\u3400-\u9fff]+)
    |{_LETTER}+(?:['’./:@&-]{_LETTER}+)*(?:\+\+|\#)?
    |[^\s*]""",
    re.VERBOSE,
)
_IDENTIFIER = re.compile(r"_|\w\w[./@]\w\w|(?:Page|Transcript|Wiki):")
_WORD_IN_CODE = re.compile("[a-z]{4,20}")
_HAN_NUMBER = re.compile("[二两三四五六七八九十百千]")
_HAN_DAY = re.compile("曜日|星期|^每?周[一二三四五六日末]?$|小时|分钟")
_HIRAGANA = re.compile("[\u3040-\u309f]+")
_ELISION = re.compile(r"^(?:[cdjlmnst]|qu|dell|all|nell)['’]", re.IGNORECASE)
_SENTENCE_MARKS = frozenset('.!?:"“(-–—|¿¡')
_LONGEST_UNSPACED_WORD = 5
_LONE_ZIPF = 5.6
_GRAMMAR_ZIPF = 5.55  # in a language with no list of its grammar words, anything commoner is taken for one

_LITERAL_WEIGHT = 3.0
_NUMBER_WEIGHT = 1.5
_TIME_WEIGHT = 1.0
_NAME_WEIGHT = 2.5


def read_words(text: str, language: Language) -> list[Word]:
    words: list[Word] = []
    for match in _TOKEN.finditer(text):
        token = match[0]
        if match.lastgroup == "literal":
            words.append(Word(token, token, token.strip("`").rstrip(".,"), WordKind.LITERAL, _LITERAL_WEIGHT))
        elif match.lastgroup == "unspaced":
            words.extend(_look_up(piece, language) for piece in _segment(token, language))
        else:
            word = _look_up(token[:80], language)
            if _is_name(word, words, language):
                word = word._replace(kind=WordKind.NAME, weight=_NAME_WEIGHT)
            words.append(word)
            if language is ENGLISH and word.lower in english.PARTICLES:
                _join_phrasal_verb(words)
    return words


def _is_name(word: Word, before: list[Word], language: Language) -> bool:
    if word.kind is not WordKind.PLAIN or word.text.islower() or word.text == word.text.upper() == word.lower:
        return False
    if not word.text[1:].islower():
        return len(word.text) > 1 and "-" not in word.text
    # German gives every noun a capital.
    return bool(before) and before[-1].text not in _SENTENCE_MARKS and language.code != "de"


@lru_cache(maxsize=30_000)
def _look_up(token: str, language: Language) -> Word:
    lower = token.lower().replace("’", "'")
    if not token[0].isalnum():
        return Word(token, lower, lower, WordKind.MARK, 0)
    if lower in language.social or lower in ("ok", "okay"):
        return Word(token, lower, lower, WordKind.SOCIAL, 0)
    if lower in language.grammar or lower in language.first_person:
        return Word(token, lower, lower, WordKind.GRAMMAR, 0)
    if token[0].isdigit() or _HAN_NUMBER.match(token) or (language is ENGLISH and lower in english.NUMBERS):
        return Word(token, lower, lower.replace(",", ""), WordKind.NUMBER, _NUMBER_WEIGHT)
    if _IDENTIFIER.search(token):
        return Word(token, lower, lower, WordKind.LITERAL, _LITERAL_WEIGHT)
    if (language is ENGLISH and lower in english.TIMES) or _HAN_DAY.search(token):
        return Word(token, lower, lower.removesuffix("s"), WordKind.TIME, _TIME_WEIGHT)
    if lower in language.vague:
        return Word(token, lower, _stem(lower, language), WordKind.VAGUE, 0)
    if "'" in lower and (bare := _ELISION.sub("", token).removesuffix("'s").removesuffix("’s")) != token:
        return _look_up(bare, language)

    zipf_by_word = frequencies(language.code)
    zipf = min(zipf_by_word.get(part, UNLISTED) for part in lower.casefold().split("-"))
    is_short = len(lower) == 1 and (language.spaced or zipf > 5)
    if is_short or _HIRAGANA.fullmatch(lower) or (not language.grammar and zipf > _GRAMMAR_ZIPF):
        return Word(token, lower, lower, WordKind.GRAMMAR, 0)
    return Word(token, lower, _stem(lower, language), WordKind.PLAIN, min(max(0.8 * (6 - zipf), 0.5), 2.4))


def _stem(lower: str, language: Language) -> str:
    stem = stemmer_for(language.stemmer)(lower) if language.stemmer else lower
    if not language.spaced:
        return stem
    return "".join(c for c in unicodedata.normalize("NFD", stem) if c != "-" and not unicodedata.combining(c))


def _join_phrasal_verb(words: list[Word]) -> None:
    """Make the closing "rolled it back" one word, "rolling back", with the stem of "rollback"."""
    length = 3 if len(words) > 2 and words[-2].lower in ("it", "them", "that", "this") else 2
    if len(words) < length:
        return
    verb, particle = words[-length], words[-1].lower
    if (verb.kind is not WordKind.PLAIN and verb.lower not in ("back", "backed", "backing")) or verb_share(
        verb.lower
    ) < 0.05:
        return
    joined = base_form(verb.lower) + particle
    if joined in english.PHRASAL_NOUNS:
        text = f"{gerund(verb.lower)} {particle}"
        words[-length:] = [Word(text, text, _stem(joined, ENGLISH), WordKind.PLAIN, 2.4)]


def _segment(run: str, language: Language) -> list[str]:
    """The likeliest way to cut text that has no spaces into listed words."""
    zipf_by_word = frequencies(language.code if not language.spaced else "zh")
    best = [(0.0, 0)]  # for each prefix: its log probability, and where its last word starts
    for end in range(1, len(run) + 1):
        options = []
        for start in range(max(0, end - _LONGEST_UNSPACED_WORD), end):
            piece = run[start:end]
            listed = piece in language.social or piece in language.vague or piece in language.negations
            # Any two characters may be a word too rare for the list.
            zipf = 6.0 if listed else zipf_by_word.get(piece, {1: 2.0, 2: -0.3}.get(len(piece)))
            if zipf is not None:
                options.append((best[start][0] + zipf - 9, start))
        best.append(max(options))
    pieces: list[str] = []
    end = len(run)
    while end:
        start = best[end][1]
        piece, end = run[start:end], start
        # Two lone characters, neither very common, are more likely one unlisted word: 回滚, to roll back.
        pair = piece + pieces[-1] if pieces else ""
        if (
            len(pair) == 2
            and not _HIRAGANA.search(pair)
            and all(zipf_by_word.get(half, 0) < _LONE_ZIPF for half in pair)
        ):
            pieces[-1] = pair
        else:
            pieces.append(piece)
    return pieces[::-1]


def with_code_spelt_out(words: Iterable[Word], language: Language) -> Iterator[Word]:
    """The words, and those inside commands and file names: `./rollback.sh` is about rolling back."""
    for word in words:
        yield word
        if word.kind is WordKind.LITERAL and "://" not in word.text:
            yield from (_look_up(part, language) for part in _WORD_IN_CODE.findall(word.lower)[:4])


def stems_of(text: str, language: Language) -> frozenset[str]:
    return frozenset(word.stem for word in read_words(text, language) if word.is_topical)


def is_negation(word: Word, language: Language) -> bool:
    return word.lower in language.negations or word.lower.endswith("n't")


# Guesses about an English word's part of speech, from how common its other forms are.
#
# "Deployed" and "deploying" outnumber "deploy", so it is mostly a verb; "quietly" exists, so "quiet" is an adjective.


def _frequency(word: str) -> float:
    zipf = frequencies("en").get(word)
    return 10**zipf if zipf else 0.0


def _with_ending(base: str, ending: str) -> str:
    spellings = [base + ending]
    if base.endswith("e"):
        spellings.append(base[:-1] + ending)
    elif base.endswith("y"):
        spellings.append(base[:-1] + "i" + ending)
    else:
        spellings.append(base + base[-1] + ending)
    return max(spellings, key=_frequency)


def base_form(word: str) -> str:
    for ending in ("ing", "ed", "es", "s"):
        root = word.removesuffix(ending)
        if root == word or len(root) < 3 or word.endswith("ss"):
            continue
        spellings = [root] if ending == "s" else [root, root + "e"]
        if ending != "s" and root[-1] == root[-2] and root[-1] not in "ls":
            spellings.append(root[:-1])
        if root.endswith("i"):
            spellings.append(root[:-1] + "y")
        if _frequency(best := max(spellings, key=_frequency)):
            return best
    return word


def gerund(verb: str) -> str:
    base = base_form(verb)
    listed = _with_ending(base, "ing")
    if _frequency(listed):
        return listed
    return verb if verb.endswith(("ed", "s", "ing")) else base.removesuffix("e") + "ing"


def is_plural(word: str) -> bool:
    return word.endswith("s") and not word.endswith(("ss", "us", "is"))


@lru_cache(maxsize=20_000)
def verb_share(word: str) -> float:
    """How often a word is a verb: about 0 for a noun, 0.25 for one that is both ("test"), and over 0.45 for a verb."""
    base = base_form(word)
    inflected = _frequency(_with_ending(base, "ed")) + _frequency(_with_ending(base, "ing"))
    return inflected / (inflected + _frequency(base) + _frequency(base + "s") + 1)


@lru_cache(maxsize=20_000)
def is_modifier(word: str) -> bool:
    """Whether a word is an adjective or adverb, and so can't name a subject alone."""
    if word.endswith("ly"):
        return any(
            _frequency(root) for root in (word[:-2], word[:-3] + "y", word[:-1] + "e", word[:-4])
        ) and not _frequency(word[:-1] + "ies")
    if word.endswith(("ous", "ful", "less", "able", "ible", "ical", "ish", "ic", "ive")) and len(word) > 6:
        return _frequency(word + "s") + _frequency(word + "es") < _frequency(word) / 20
    if (
        word.endswith("y")
        and len(word) > 4
        and not _frequency(word[:-1] + "ies")
        and (_frequency(word[:-1]) or _frequency(word[:-1] + "e"))
    ):
        return True
    if word.endswith(("er", "est")) and (root := word.removesuffix("er").removesuffix("est")):
        return _frequency(root + "er") > 0 and _frequency(root + "est") > 0 and not _frequency(word + "s")
    graded = max(
        _frequency(word + "ly"),
        _frequency(word[:-1] + "ily"),
        _frequency(word + "ness"),
        _frequency(_with_ending(word, "est")),
    )
    return graded > _frequency(word) / 100 and graded > _frequency(word + "s") / 2
