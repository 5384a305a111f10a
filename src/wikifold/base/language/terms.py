"""Text to terms: the one analysis, with its stop words, that search and the librarian share."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from wikifold.base.language.english import word_set
from wikifold.base.language.lexicon import stemmer_for

# Scripts that put no spaces between words, or that glue particles to them. They are matched two characters at a time.
_UNSPACED = "\u0e00-\u0e7f\u3005\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"
# `\w` leaves out the vowel signs of Indic scripts.
_LETTERS = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+"
_EMOJI = "[\u2600-\u27bf\U0001f300-\U0001faff]"
_SIGN = r"(?:(?:\+\+|#)(?![a-z+#]))?"  # C++ and C# are not C
_JOINER = "[-_./:@']"
_TOKEN = re.compile(rf"(([{_UNSPACED}]+)|{_LETTERS}(?:{_JOINER}{_LETTERS})*{_SIGN}|{_EMOJI})")
_ASCII_TOKEN = re.compile(rf"([a-z0-9]+(?:{_JOINER}[a-z0-9]+)*{_SIGN})()")
_WORD_CHARACTER = re.compile("[\u3400-\u9fff\uac00-\ud7af]")  # one of these can be a word by itself
_JOINERS = re.compile(f"({_JOINER})")
_CONTRACTION = re.compile(r"(?<=\w)'(?:s|d|ll|m|re|ve)\b|\b[a-z]{1,7}n't\b")
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}\b)")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u0652]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"})
_LONGEST_WORD = 64

_stem_english = stemmer_for("english")

STOP_WORDS = word_set(
    """a about am an and any are as at be been being but by can could did do does doing for from had has have having
    he her him his how i if in into is it its me might my no not of on or our she should so some than that the their
    them then there these they this those to was we were what when where which who whom whose why will with would
    you your"""
)

# A question has "did she buy" where the answer has "bought". Forms that are other words too (left, saw) stay apart.
# A lemmatiser would take 30 MB, and make "AWS" a plural.
_IRREGULAR = """
    become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought catch/caught child/children
    choose/chose/chosen come/came draw/drew/drawn drink/drank drive/drove/driven eat/ate/eaten fall/fell/fallen feed/fed
    feel/felt fight/fought find/found fly/flew/flown forget/forgot/forgotten freeze/froze/frozen get/got/gotten
    give/gave/given go/went/gone/goes grow/grew/grown hear/heard hide/hid/hidden hold/held keep/kept know/knew/known
    lead/led learn/learnt lose/lost make/made man/men mean/meant meet/met pay/paid ride/rode/ridden run/ran say/said
    see/seen sell/sold send/sent show/shown sing/sang/sung sleep/slept speak/spoke/spoken spend/spent stand/stood
    steal/stole/stolen swim/swam take/took/taken teach/taught tell/told think/thought throw/threw/thrown
    understand/understood wake/woke wear/wore/worn win/won woman/women write/wrote/written"""
_BASE_FORMS = {form: base for base, *forms in (entry.split("/") for entry in _IRREGULAR.split()) for form in forms}


def fold(text: str) -> str:
    """The text without case, accents or compatibility forms."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).casefold().translate(_PLAIN_LETTERS)


def split(text: str) -> tuple[list[str], list[str]]:
    """The folded words in order, and the joined pairs among them: `foo-bar` is `foo`, `bar` and that pair."""
    text = _THOUSANDS.sub("", fold(text))
    if "'" in text:
        text = _CONTRACTION.sub("", text)
    words: list[str] = []
    joined: list[str] = []
    for token, unspaced in (_ASCII_TOKEN if text.isascii() else _TOKEN).findall(text):
        if unspaced:
            words += [token[start : start + 2] for start in range(max(1, len(token) - 1))]
        elif token.isalnum():
            words.append(token[:_LONGEST_WORD])
        else:
            parts = [part[:_LONGEST_WORD] for part in _JOINERS.split(token)]
            words += parts[::2]
            joined += ["".join(parts[start : start + 3]) for start in range(0, len(parts) - 2, 2)]
    return words, joined


def stem_uncached(word: str) -> str:
    return _stem_english(_BASE_FORMS.get(word, word))


stem = lru_cache(maxsize=30_000)(stem_uncached)


class Terms(NamedTuple):
    every: tuple[str, ...]  # the stem of each word in order, stop words too, for matching phrases and names
    telling: tuple[str, ...]  # the stems without stop words, then joined pairs and lone characters


@lru_cache(maxsize=2048)  # a page comes again after each edit, with most of its blocks as they were
def analyse(text: str) -> Terms:
    words, extra_terms = split(text)
    if not text.isascii():
        extra_terms += _WORD_CHARACTER.findall(text)
    every = tuple(map(stem, words))
    return Terms(
        every, (*[term for word, term in zip(words, every, strict=True) if word not in STOP_WORDS], *extra_terms)
    )


def pack(terms: Iterable[str]) -> str:
    """Terms as one string, in which `str.count` finds any packed term or run of terms at the speed of C."""
    return f" {'  '.join(terms)} "


def count_stems(text: str) -> Counter[str]:
    return Counter(stem(word) for word in split(text)[0] if word not in STOP_WORDS)


@lru_cache(maxsize=4096)
def statement_stems(text: str) -> frozenset[str]:
    return frozenset(count_stems(text))
