"""Guesses about an English word's part of speech, from how common its other forms are.

"Deployed" and "deploying" outnumber "deploy", so it is mostly a verb; "quietly" exists, so "quiet" is an adjective.
"""

from functools import lru_cache

from wikifold.base.language.frequency import frequencies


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
