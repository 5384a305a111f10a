"""The phrases that a user asks to forget: which are allowed, and finding them quickly in much text."""

import re
from collections import defaultdict
from functools import cache, lru_cache

from sqlmodel import Session

from wikifold.base.errors import InvalidInputError
from wikifold.base.language.frequency import commonest_words
from wikifold.base.language.terms import STOP_WORDS
from wikifold.markdown.blocks import parse
from wikifold.markdown.citations import CITATION_AND_SPACE
from wikifold.store.tables import Change
from wikifold.wiki.forgetting.fingerprints import MARKER, ForgottenPhrases, PhraseFinder, remember_phrase
from wikifold.wiki.forgetting.text.spans import ErasedSpan
from wikifold.wiki.forgetting.words import squash, words_of

_FEWEST_BYTES = 3  # three letters or digits, and fewer in scripts that say more with each
_COMMONEST = {"en": 120, "de": 40, "es": 40, "fr": 40, "pt": 40, "ru": 40, "ja": 20, "zh": 20}
_WORDS_OF_A_SENTENCE = 4
_LONGEST_CACHED = 1_000
_DIGITS_OF_A_LONG_NUMBER = 7
# Citations as they are copied from a rendered page: footnote numbers in the web view, and labels elsewhere.
_SHOWN_CITATIONS = re.compile(
    r"(?<=[^\W\d]{2}[.!?])\d{1,2}(?:,? ?\d{1,2}){0,5}$"
    r"|(?<=[.!?”。])(?:\s+[^.!?,\n]{1,60}, (?:\d{4}-\d\d-\d\d|undated)(?: \(assumed\))?(?:; from that day, .*)?)+$"
)


def phrases_in(text: str) -> list[str]:
    """What a user means by the text that they pasted: each bullet by itself, and no citations."""
    text = CITATION_AND_SPACE.sub("", text).strip()
    pieces = parse(text + "\n")
    is_list = text.startswith(("- ", "* ", "+ ")) and all(piece.kind == "item" for piece in pieces)
    phrases = [piece.text for piece in pieces] if is_list else [text]
    phrases = [_SHOWN_CITATIONS.sub("", phrase) if " " in phrase else phrase for phrase in phrases]
    for words in map(words_of, phrases):
        if len("".join(words).encode()) < _FEWEST_BYTES or len("".join(words)) < 2:
            raise InvalidInputError(
                "That text is too short to forget: give at least three letters or digits, or add the words around it."
            )
        if len(words) <= _WORDS_OF_A_SENTENCE and _common_words().issuperset(words):
            raise InvalidInputError(
                "That text is too common to forget: it would damage unrelated sentences. Add the words around it, "
                "or give the whole statement."
            )
    return phrases


def is_distinctive(text: str) -> bool:
    """Whether a sentence is unusual enough to be erased wherever it occurs, which "Yes, I do." is not."""
    words = words_of(text)
    return len(words) >= _WORDS_OF_A_SENTENCE and not _common_words().issuperset(words)


def is_identifying_word(word: str) -> bool:
    """Whether a word from `words_of` may give its text away by itself."""
    return word.isdecimal() or (len(word) > 1 and word not in _common_words())


@cache
def _common_words() -> frozenset[str]:
    common = (word for code, count in _COMMONEST.items() for word in commonest_words(code, count))
    return STOP_WORDS.union(map(squash, common), words_of(MARKER))


class Phrases:
    """The phrases that one change erases. Their hashes are kept, so that older copies can be cleared of them too."""

    def __init__(self, session: Session, change: Change) -> None:
        self._session, self._change = session, change
        self._finder = PhraseFinder([])
        self._phrases: dict[str, set[frozenset[str]]] = defaultdict(set)  # their words, by the longest
        self._numbers: list[re.Pattern[str]] = []
        self._number_forms: set[str] = set()
        # A page's revisions share most of their lines and blocks.
        self._clean_lines: set[int] = set()
        self._spans = lru_cache(maxsize=4096)(self._find)

    def add(self, *phrases: str) -> None:
        for phrase in phrases:
            remember_phrase(self._session, self._change, phrase)
            words = words_of(phrase)
            self._phrases[max(words, key=len)].add(frozenset(words))
            if (digits := "".join(words)).isdecimal() and len(digits) >= _DIGITS_OF_A_LONG_NUMBER:
                # People group the digits of a phone or card number in any way.
                grouped = r"[\s().-]{0,2}".join(digits)
                self._numbers.append(re.compile(rf"{digits[0]}(?<![^\W_].){grouped[1:]}(?![^\W_])"))
        self._finder = ForgottenPhrases(self._session, self._change.wiki_id, since=self._change.number - 1)
        self._clean_lines.clear()
        self._spans.cache_clear()

    def remember_number_forms(self) -> None:
        for form in self._number_forms:
            remember_phrase(self._session, self._change, form)

    def __call__(self, text: str) -> list[ErasedSpan]:
        return self._spans(text) if len(text) < _LONGEST_CACHED else self._find(text)

    def _find(self, text: str) -> list[ErasedSpan]:
        numbers = [match for pattern in self._numbers for match in pattern.finditer(text)]
        self._number_forms.update(match[0] for match in numbers)
        spans = [ErasedSpan(*span) for span in self._finder.spans(text)] if self._may_hold_phrase(text) else []
        return [*spans, *(ErasedSpan(*match.span()) for match in numbers)]

    def _may_hold_phrase(self, text: str) -> bool:
        """Whether a text may hold a phrase. Substring checks are many times quicker than splitting it into words."""
        unseen = [line for line in text.split("\n") if hash(line) not in self._clean_lines]
        squashed = squash("\n".join(unseen))
        suspects = [words for longest, phrases in self._phrases.items() if longest in squashed for words in phrases]
        if not suspects:
            self._clean_lines.update(map(hash, unseen))
            return False
        squashed = squash(text)
        return any(all(word in squashed for word in words) for words in suspects)
