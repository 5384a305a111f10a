"""Takes what a correction has changed out of the statement that it corrects, so that the rest can stay."""

import re

from wikifold.base.language.english import AUXILIARIES, DETERMINERS, PREPOSITIONS
from wikifold.base.language.phrases import capitalised
from wikifold.base.language.sentences import split_sentences
from wikifold.base.language.words import read_words, verb_share
from wikifold.librarian.planners.local.claims import VALUES, Claim, clauses_of

_SPEAKER = re.compile(r"[^\W\d][\w .'-]{0,40}: (?=\S)")
_FORMER_VALUE = re.compile(r",? (?:not|instead of|rather than) (?P<value>[^,;:—]{1,60}?)(?=[.!]?$|\. )")
_ASIDE = re.compile(r"(?:so|which|because|since|as|same|like|that's)\b")  # it falls with the clause that it is about
_SUBJECTS = DETERMINERS | {"i", "we", "i'm", "we're", "i've", "we've"}
_MOSTLY_A_VERB = 0.15
_WORTH_KEEPING = 2.4  # the weight of the words that the correction lacks


def without_former_value(correction: str, old: Claim) -> str:
    """A correction without its closing "not on Tuesdays", which the timeline will have."""
    tail = _FORMER_VALUE.search(correction)
    stems = {word.stem for word in read_words(tail["value"], old.language) if word.weight} if tail else set()
    is_former = tail and stems and stems <= old.weights.keys() and (tail[0][0] == "," or not tail[0].startswith(" not"))
    return correction[: tail.start()] + correction[tail.end() :] if tail and is_former else correction


def still_holding(text: str, correction: Claim) -> str | None:
    """The sentences, list items and clauses of a statement that a correction leaves alone.

    Empty if there are none, and None if they can't be made to stand without the rest.
    """
    speaker = match[0] if (match := _SPEAKER.match(text)) else ""
    text, language = text[len(speaker) :], correction.language
    if "```" in text or " — " in text:
        return ""
    is_list = "\n" in text
    parts = text.split("\n") if is_list else split_sentences(text)
    outdated = _outdated(text, correction)
    touched = _most_touched(parts, correction, outdated)
    if is_list:
        rest = [line for line in parts if line is not touched or line is parts[0]]
        return speaker + "\n".join(rest) if 1 < len(rest) < len(parts) else ""
    remainder = _rest_of(touched, correction, outdated)
    rest = [remainder or "" if part is touched else part for part in parts]
    rest = [part for part in rest if part and _has_news(part, correction) and not _stems(part, correction) & outdated]
    is_orphan = rest and language.back_reference.search(rest[0]) and not language.back_reference.search(text)
    if remainder is None or is_orphan:
        return None
    return speaker + " ".join(rest) if rest else ""


def _outdated(text: str, correction: Claim) -> set[str]:
    """The old values: those that the correction names, or else those of a measure or kind that it gives anew."""
    words = read_words(text, correction.language)
    stems = {word.stem for word in words}
    if named := {word.stem for word in words if word.kind in VALUES} & correction.former:
        return named
    old = Claim(text, "", correction.language).measures
    if (
        measured := {value for unit in old.keys() & correction.measures for value in old[unit]}
        - correction.weights.keys()
    ):
        return measured
    kinds = {word.kind for word in correction.words if word.kind in VALUES and word.stem not in stems}
    return {word.stem for word in words if word.kind in kinds and word.stem not in correction.weights} or (
        stems & correction.former
    )


def _stems(text: str, correction: Claim) -> set[str]:
    return {word.stem for word in read_words(text, correction.language) if word.weight}


def _most_touched(parts: list[str], correction: Claim, outdated: set[str]) -> str:
    return max(
        parts,
        key=lambda part: (
            len((stems := _stems(part, correction)) & correction.weights.keys()) + 3 * bool(stems & outdated)
        ),
    )


def _has_news(text: str, correction: Claim) -> bool:
    words = read_words(text, correction.language)
    return sum(word.weight for word in words if word.stem not in correction.weights) >= _WORTH_KEEPING or any(
        word.kind in VALUES and word.stem not in correction.weights for word in words
    )


def _rest_of(sentence: str, correction: Claim, outdated: set[str]) -> str | None:
    clauses = clauses_of(sentence.rstrip(".!"))
    touched = _most_touched(clauses, correction, outdated)
    after = clauses[clauses.index(touched) + 1 :]
    asides = [clause for clause in after[:1] if _ASIDE.match(clause)]
    others = [clause for clause in clauses if clause not in (touched, *asides) and _has_news(clause, correction)]
    outdated &= _stems(touched, correction)  # a like value in another clause is another matter
    if not others:
        return ""
    has_same_subject = others[0].lower().startswith(tuple(sentence.lower().partition(" ")[0] + end for end in " '"))
    if _stands_alone(others[0], correction) or has_same_subject or others[0] is clauses[0]:
        return capitalised(", ".join(others)) + "."
    # "We deploy on Tuesdays, never after 16:00" loses "on Tuesdays".
    tokens = touched.split(" ")
    places = [index for index, token in enumerate(tokens) if _stems(token, correction) & outdated]
    if not places or places[0] == 0:
        return None
    if others[0].lstrip("$€£")[0].isdigit():  # "The limit is 100 for some and 1000 for others"
        return f"{' '.join(tokens[: places[0]])} … {', '.join(others)}."
    *opening, preposition = tokens[: places[0]]
    return f"{' '.join(opening)}, {', '.join(others)}." if preposition.lower() in PREPOSITIONS and opening else None


def _stands_alone(clause: str, correction: Claim) -> bool:
    words = read_words(clause, correction.language)
    has_verb = len(words) > 1 and (words[1].lower in AUXILIARIES or verb_share(words[1].lower) > _MOSTLY_A_VERB)
    has_subject = words[0].lower in _SUBJECTS or words[0].text[0].isupper() or (words[0].is_topical and has_verb)
    return has_subject and (len(words) > 3 or any(word.lower in AUXILIARIES for word in words))
