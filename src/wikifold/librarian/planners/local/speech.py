"""Transcribed speech: how to tell it, how to tidy it, and which of its sentences can be read on a page."""

import re
from itertools import pairwise

from wikifold.base.language import english
from wikifold.base.language.english import ENGLISH, cue
from wikifold.base.language.lexicon import frequencies
from wikifold.base.language.phrases import capitalised
from wikifold.base.language.words import Word, WordKind

_FILLER = re.compile(r"(?:, ?)?\b(?:[Uu][hm]+|[Ee]rm?|[Mm]m(?:-hmm)?)\b(?!-)(?: ?,)?|\{[a-z]{3,14}\}")
HEDGE = re.compile(r"(?:^|, ?)(?:you know|I mean|like) ?(?:,|(?=[.?]?$))", re.IGNORECASE)
_STUTTER = re.compile(r"\b((?:[a-z']{1,12} ){0,2}[a-z']{1,12})(?:,? \1\b)+(?!')", re.IGNORECASE)
_RESTART = re.compile(r"\b(we|i|it|you|they|that),? (?=\1')", re.IGNORECASE)
_FALSE_START = re.compile(r"(?<![\w'])([a-z]{1,7}) (?=\1[a-z])")
_SHORT_WORD = re.compile(r"(?:^[B-HJ-Z]|(?<![\w'.-])[a-z]{1,3}) (?=[a-z])")
_LOOSE_MARK = re.compile(r" (?=[,.?!;:](?: |$)|'(?:s|re|ve|ll|d|m|t)\b|n't\b)")
_LOOSE_HYPHEN = re.compile(r"(?<=[a-z]{3}) - (?=[a-z]{3})")
_SPELT_OUT = re.compile(r"\b(?:[A-Z]_){2,8}")  # "L_C_D_", as transcribers write letters
_RUN_UP = cue(r"(?:(?:yeah|okay|ok|'kay|right|alright|well|oh|so|and|but|now|only|anyway|basically|i\ mean)\b,?\ )+")
_TRAILING_OFF = cue(r",?\ (?:so|yeah|okay|basically)(?=\.$)")

# It points at what only the room could see, or breaks off.
_UNREADABLE = cue(
    r"""\b(?:i\ (?:mean|guess|dunno)|maybe|wait|sorry|(?:this|that|these|those)\ (?:ones?|things?|bits?)|here|slides?)\b
    |\b(?:the|an?)\ (?:the|an?|we|i|it|you|they|all|in)\b|\ -\ |\b(?:the|an?|and|but|or|of|to)\W*$
    |^(?:except|or|which|if|is|who\W|\W)|—\W*$"""
)
# It goes on from something, or is not quite meant. That can be borne if it plainly settles a matter.
_LOOSE = cue(
    r"""^(?:then|because|'?cause|cuz|while|with|as|like|what)\b
    |\b(?:(?:sort|kind)\ of|or\ something|stuff|whatever|hopefully|these)\b"""
)
_EVERYDAY_ZIPF = 4.3
_RAREST_SHORT_ZIPF = 3.3
_SHORT_WORDS = ENGLISH.grammar | ENGLISH.vague | ENGLISH.social | english.UNITS | {"mr", "ms", "dr", "tv"}
_IN_FIGURES = ("point", "percent")
_SHORT_REPLY = 3  # words
_LONGEST = 36  # words
_LEAST_SAID = 3.0  # the weight of a sentence's words


def sounds_spoken(prose: str) -> bool:
    return len(_FILLER.findall(prose)) > 2 + len(prose) / 1_000


def tidied(text: str) -> str:
    """A sentence without its fillers and stutters, and without the "Yeah, so" by which its speaker took the floor."""
    if "`" in text or "://" in text:
        return text
    text = _LOOSE_HYPHEN.sub("-", _LOOSE_MARK.sub("", " ".join(_FILLER.sub(" ", text).split())))
    text = _SPELT_OUT.sub(lambda letters: letters[0].replace("_", ""), text)
    text = HEDGE.sub("", _FALSE_START.sub(_unless_a_word, text))
    text = _SHORT_WORD.sub(_unless_broken_off, text)
    text = _RESTART.sub("", _STUTTER.sub(r"\1", text)).lstrip(",. ")
    rest = text[run_up.end() :] if (run_up := _RUN_UP.match(text)) else text
    return capitalised(_TRAILING_OFF.sub("", rest)) if rest.count(" ") >= _SHORT_REPLY else text


def _unless_a_word(start: re.Match[str]) -> str:
    """Drop the "scro" of "scro scroll", but not the "in" of "in India"."""
    is_word = start[1] == "a" or (len(start[1]) > 1 and frequencies("en").get(start[1], 0) > _EVERYDAY_ZIPF)
    return start[0] if is_word else ""


def _unless_broken_off(word: re.Match[str]) -> str:
    """Drop the start of a word that its speaker broke off: "th", "eas"."""
    lower = word[0].strip().lower()
    is_word = lower in _SHORT_WORDS or (len(lower) == 3 and frequencies("en").get(lower, 0) > _RAREST_SHORT_ZIPF)
    return word[0] if is_word or word.string[: word.start()].rstrip()[-1:].isdigit() else ""


def is_readable(text: str, words: list[Word], *, is_sure: bool = False) -> bool:
    """Whether a tidied sentence is whole and steady enough to be read by someone who wasn't there."""
    # A transcriber's capital shows where the speaker began again.
    restarts = (
        word.text[0].isupper() and not word.weight and word.lower[:2] not in ("i", "i'")
        for before, word in pairwise(words)
        if before.kind is not WordKind.MARK
    )
    things = sum(word.is_topical and word.lower not in _IN_FIGURES for word in words)
    has_substance = things + any(word.kind is WordKind.TIME for word in words) > 1
    is_whole = text.endswith((".", "?")) or (is_sure and words[-1].is_topical)
    is_steady = not (_UNREADABLE.search(text) or any(restarts) or (_LOOSE.search(text) and not is_sure))
    is_weighty = has_substance and sum(word.weight for word in words) >= _LEAST_SAID
    return is_whole and is_steady and is_weighty and text.count(" ") < _LONGEST and not text[0].islower()
