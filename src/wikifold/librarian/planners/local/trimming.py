"""Strip from a sentence what only belongs in conversation: lead-ins, fillers, stutters and a closing exclamation."""

import re

from wikifold.base.language import english
from wikifold.base.language.frequency import frequencies
from wikifold.base.language.words import is_negation, read_words
from wikifold.markdown.sentences import Segment

_FILLER = re.compile(r"(?:, ?)?\b(?:[Uu][hm]+|[Ee]rm|[Mm]m(?:-hmm)?)\b(?!-)(?: ?,)?|\{[a-z]{3,12}\}")
_HEDGE = re.compile(r"(?:^|, ?)(?:you know|I mean|like) ?,", re.IGNORECASE)
_STUTTER = re.compile(r"\b((?:[a-z']{1,12} ){0,2}[a-z']{1,12})(?:,? \1\b)+(?!')", re.IGNORECASE)
_FALSE_START = re.compile(r"(?<![\w'])([a-z]{1,4}) (?=\1[a-z])")
_LOOSE_MARK = re.compile(r" (?=[,.?!;:](?: |$)|'(?:s|re|ve|ll|d|m|t)\b|n't\b)")

_AFTER_OPENER = re.compile(r"(?:,? (?P<name>[^\W\d]{2,20}))? ?(?:[,!]|(?P<label>:|[-–—] ))\s*")
_BARE_OPENER = re.compile(r"(?:so(?= (?:i|we|you|they|he|she|it|the|my|our|if)\b)|and|oh|yeah|okay|btw|fyi) ", re.I)
_ADDRESS = re.compile(r"(?P<name>[^\W\d]{2,20}), (?=(?:I|we|you|my|that|it|this|the)\b)")
_EVERYONE = frozenset({"all", "team", "everyone", "folks"})
_MAY_BE_LABELS = frozenset({"morning", "right", "man", "plus", "well", "yes", "cool", "agreed"})  # "Morning: 9 to 12"
_EVERYDAY_ZIPF = 4.3


def sounds_spoken(prose: str) -> bool:
    return len(_FILLER.findall(prose)) > 2 + len(prose) / 1_000


def trim_sentence(segment: Segment, names: frozenset[str], is_spoken: bool) -> str:
    """The sentence without its lead-in and fillers. `names` are what the speakers call each other."""
    text = segment.text
    if segment.is_label:
        return text.replace("**", "").rstrip(": ") + ":"
    if segment.is_block or (segment.in_list and text[0].islower()):
        return text
    if is_spoken and "`" not in text and "://" not in text:
        text = _LOOSE_MARK.sub("", " ".join(_FILLER.sub(" ", text).split()))
        text = _STUTTER.sub(r"\1", _HEDGE.sub("", _FALSE_START.sub(_unless_a_word, text))).lstrip(",. ")
    while (rest := _without_opener(text, names)) and rest != text:
        text = rest
    if text.count("**") % 2 and "`" not in text:  # emphasis that ran across sentences
        text = text.replace("**", "")
    # Only an everyday word gets a capital: "npm" is spelt so.
    if frequencies("en").get(text.partition(" ")[0].rstrip(","), 0) > _EVERYDAY_ZIPF:
        text = text[0].upper() + text[1:]
    return _without_afterthought(text)


def _unless_a_word(start: re.Match[str]) -> str:
    """Drop the "scro" of "scro scroll", but not the "in" of "in India"."""
    is_word = start[1] == "a" or (len(start[1]) > 1 and frequencies("en").get(start[1], 0) > _EVERYDAY_ZIPF)
    return start[0] if is_word else ""


def _without_opener(text: str, names: frozenset[str]) -> str:
    if (opener := english.OPENER.match(text)) and (after := _AFTER_OPENER.match(text, opener.end())):
        if after["label"] and opener[0].lower() in _MAY_BE_LABELS:
            return text
        if not after["name"] or after["name"].lower() in names | _EVERYONE or after.end() == len(text):
            return text[after.end() :]
        if text[opener.end()] == ",":
            return text[opener.end() + 1 :].lstrip()
    if (address := _ADDRESS.match(text)) and address["name"].lower() in names:
        return text[address.end() :]
    return text[bare.end() :] if (bare := _BARE_OPENER.match(text)) else text


def _without_afterthought(text: str) -> str:
    clause = english.AFTERTHOUGHT.search(text, max(len(text) - 70, 20))
    if not clause or text.endswith("?") or any(mark in text for mark in '"“`(*'):
        return text
    words = read_words(text[clause.end() :], english.ENGLISH)
    is_feeling = any(word.lower in english.FEELINGS for word in words) and not any(word.weight for word in words)
    is_qualified = any(is_negation(word, english.ENGLISH) or word.lower in ("but", "if", "when") for word in words)
    return text[: clause.start()].rstrip(", ") + "." if is_feeling and not is_qualified else text
