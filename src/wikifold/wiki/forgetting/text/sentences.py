"""Makes prose read well once words in it have been replaced by the marker."""

import re
from collections.abc import Collection

from wikifold.base.language.terms import STOP_WORDS
from wikifold.markdown.sentences import split_segments
from wikifold.wiki.forgetting.fingerprints import MARKER
from wikifold.wiki.forgetting.words import words_of

# A sentence stays if so many words besides "the" and "is" are left. In a list, the other members are worth more.
_SUBSTANCE = 6
_SUBSTANCE_OF_A_LIST = 3
_SUBSTANCE_OF_A_CLAUSE = 2

_MARKER = re.escape(MARKER)
_IN_A_LIST = re.compile(rf"(?:,| and| or| &) {_MARKER}|{_MARKER}(?:,| and | or | & |、)")
_VERB = "(?:is|are|was|were|has|have|had)"
_SUBJECT = "(?:the|my|his|her|its|our|their|he|she|it|we|they|I) "
_OWN_SUBJECT = re.compile(rf"{_SUBJECT}|[A-Z\d]|(?!{_VERB} )(?:\S+ ){{1,4}}{_VERB} ")
_CLAUSE_BREAK = re.compile(rf"(;\s+|,\s+(?:and|but)\s+|\s+and\s+(?={_SUBJECT}|(?:\S+ ){{0,4}}{_VERB} ))")
_ONLY_A_VALUE = re.compile(rf"[^,]*(?:\b{_VERB}(?: now)?|\bto|[:=])\s+\W{{0,3}}{_MARKER}\W*")
_ASIDE = re.compile(rf"\s+\([^()]{{0,30}}{_MARKER}[^()]{{0,30}}\)")
_LEAD = re.compile(r"(\[[ xX]\] )?(?:([^:\n]{1,60}): )?")
_ENDING = re.compile(r"[.!?。！？”]*$")
_DANGLING = re.compile(r"^(?:['’]s\b)?[\s,;:/&|–—-]*|[\s,;:/&|–—-]+$|(?<=\s)['’]s\b|\(\s*\)|\*\*\s*\*\*|“\s*”")


def content_words(text: str) -> list[str]:
    return [word for word in words_of(text.replace(MARKER, " ")) if word not in STOP_WORDS and word != "s"]


def sentences_of(text: str) -> list[str]:
    return [piece.text for piece in split_segments(text)]


def without_hollow_sentences(text: str, original: str, speakers: Collection[str]) -> str:
    """Drops each sentence or clause that has lost its substance, such as "Ana has [forgotten]". May leave nothing."""
    lead = _LEAD.match(text)
    assert lead
    prefix = lead[0] if lead[2] in speakers else lead[1] or ""
    body = text[len(prefix) :]
    for sentence in sentences_of(body):
        if MARKER in sentence and sentence not in original and (trimmed := _trim_sentence(sentence)) != sentence:
            body = replace_sentence(body, sentence, trimmed)
    if not content_words(body):
        return ""
    if body.count("“") != body.count("”"):
        body = body.replace("“", "").replace("”", "")
    if body.count("**") % 2:
        body = body.replace("**", "")
    return prefix + body.strip()


def is_hollow(sentence: str) -> bool:
    """Whether the point of a sentence has been forgotten."""
    return MARKER in sentence and not _trim_sentence(sentence)


def replace_sentence(text: str, sentence: str, replacement: str = "") -> str:
    """Replace a sentence, however it is wrapped. One that is removed takes the space after it along."""
    pattern = r"\s+".join(map(re.escape, sentence.split())) + ("" if replacement else r"[ \t]*\n?")
    return re.sub(pattern, lambda _: replacement, text, count=1).strip()


def tidy_name(name: str) -> str:
    """A title or name out of which words were cut, without the "and" or comma that joined them. May be empty."""
    words = _DANGLING.sub("", name.strip()).split()
    while words and words[-1].lower().strip(",") in STOP_WORDS:
        words.pop()
    while words and words[0] in ("and", "or", "of", "for", "with", "in", "on", "to", "at"):
        words.pop(0)
    tidied = _DANGLING.sub("", " ".join(words).replace(" ,", ",").replace(",,", ","))
    return tidied if content_words(tidied) else ""


def _trim_sentence(sentence: str) -> str:
    """The sentence without the clauses that have lost their substance. May be empty."""
    sentence = _ASIDE.sub("", sentence)
    parts = _CLAUSE_BREAK.split(sentence)
    clauses = list(zip(["", *parts[1::2]], parts[::2], strict=True))
    kept = [(separator, clause) for separator, clause in clauses if MARKER not in clause or _has_substance(clause)]
    if len(kept) == len(clauses):
        return sentence
    lacks_subject = kept and kept[0][0] and not _OWN_SUBJECT.match(kept[0][1])
    if lacks_subject or not any(_can_stand_alone(clause) for _, clause in kept):
        return sentence if _has_substance(sentence) else ""
    text = "".join(separator + clause for separator, clause in kept).removeprefix(kept[0][0])
    ending = _ENDING.search(sentence)
    assert ending
    return (text[0].upper() if sentence[0].isupper() else text[0]) + text[1:].removesuffix(ending[0]) + ending[0]


def _can_stand_alone(clause: str) -> bool:
    """Whether a clause reads as a sentence, unlike the "Ana Lima" of "Ana Lima and Tom are away"."""
    return len(content_words(clause)) >= _SUBSTANCE_OF_A_CLAUSE and any(map(str.islower, clause.split()[1:]))


def _has_substance(text: str) -> bool:
    if _ONLY_A_VALUE.fullmatch(text) and " and " not in text:
        return False
    return len(content_words(text)) >= (_SUBSTANCE_OF_A_LIST if _IN_A_LIST.search(text) else _SUBSTANCE)
