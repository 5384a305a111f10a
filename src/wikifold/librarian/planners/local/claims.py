"""Tells whether two wordings make the same claim.

Sharing most words shows nothing, since one word turns a claim round: private and public, before and after, may and
must. So every word counts, in its order, but for the few that are listed here.
"""

from collections.abc import Iterable, Iterator, Sequence

from wikifold.base.language import english
from wikifold.base.language.language import Language
from wikifold.base.language.words import Word, is_negation

_IMMATERIAL = frozenset({"a", "an", "the", "our", "that", "also", "just", "still", "so", "and", "again", "remember"})
# An assistant says "your" for "my", and "now" of what it has just been told.
_IGNORED_IN_REPLY = frozenset({"now", "currently", "indeed"}) | english.FIRST_PERSON_PLURAL
_PAUSES = frozenset(",;:\"'“”‘’()–—…\\，、")
_FULL_STOPS = frozenset(".!?。！？")
_ATTRIBUTION = frozenset({"wiki", "page", "accord", "note", "record"})  # stems of "according to the wiki" and so on


def wording(words: Sequence[Word]) -> list[str]:
    """The words that make up a claim, normalised for comparison.

    Signs and capitals count: "!= 200" is not "= 200", nor ".5" "5", nor "50%" "50€", nor "MB" "Mb".
    """
    material = (word for word in words if word.lower not in _IMMATERIAL and word.text not in _PAUSES)
    kept = [word.text if word.text[1:].isupper() else word.lower for word in material]
    while kept and kept[-1] in _FULL_STOPS:
        kept.pop()
    return kept


def only_repeats(reply: Iterable[Sequence[Word]], known: Iterable[Sequence[Word]], language: Language) -> bool:
    """Whether each sentence of a reply only says what a known sentence does, perhaps after a "Noted:"."""
    claims = [_reply_wording(sentence, language) for sentence in known]
    replies = (
        [_reply_wording(words, language) for words in _with_and_without_lead_in(sentence, language)]
        for sentence in reply
    )
    return all(any(form in claims for form in forms) for forms in replies)


def _reply_wording(words: Sequence[Word], language: Language) -> list[str]:
    persons = (language.first_person, language.second_person, _IGNORED_IN_REPLY)
    return wording([word for word in words if not any(word.lower in group for group in persons)])


def _with_and_without_lead_in(sentence: Sequence[Word], language: Language) -> Iterator[Sequence[Word]]:
    yield sentence
    for index, word in enumerate(sentence):
        if (word.weight and word.stem not in _ATTRIBUTION) or is_negation(word, language):
            return
        if word.text in _PAUSES or word.lower == "that":
            yield sentence[index + 1 :]
