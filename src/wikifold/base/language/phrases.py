"""Key phrases: the nouns, noun pairs and activities that a text keeps coming back to."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from wikifold.base.language import english
from wikifold.base.language.english import ENGLISH, Language
from wikifold.base.language.lexicon import frequencies
from wikifold.base.language.words import (
    Word,
    WordKind,
    base_form,
    gerund,
    is_modifier,
    is_plural,
    verb_share,
    with_code_spelt_out,
)

_MOSTLY_A_VERB = 0.45
_BOUNDARY = Word(".", ".", ".", WordKind.MARK, 0)

_RUNNER_UP_RATIO = 0.6  # how near the best phrase another must come to share a name with it


class KeyPhrase(NamedTuple):
    text: str  # as it would stand in the middle of a sentence
    stems: frozenset[str]
    score: float
    mentions: int
    position: int  # of its first mention among all the phrases


@dataclass
class _PhraseCounts:
    weight: float = 0.0
    mentions: int = 0
    emphasis: float = 0.0
    is_sure: bool = False  # seen at least once where only a noun phrase could stand
    is_compound: bool = False  # of two nouns
    spellings: Counter[str] = field(default_factory=Counter)


class _Mention(NamedTuple):
    words: list[Word]
    is_verb: bool = False
    is_sure: bool = False
    emphasis: float = 1.0


def key_phrases(
    passages: Iterable[tuple[list[Word], float]], language: Language, ignore: frozenset[str] = frozenset()
) -> list[KeyPhrase]:
    """The key phrases of some passages, best first, and no two with a word in common.

    Each passage comes with how much a mention in it counts.
    """
    counts_by_stems: defaultdict[tuple[str, ...], _PhraseCounts] = defaultdict(_PhraseCounts)
    in_code: list[str] = []
    for words, emphasis in passages:
        in_code += [
            word.stem
            for word in with_code_spelt_out((token for token in words if token.kind is WordKind.LITERAL), language)
        ]
        for mention in _mentions(words, language, ignore):
            counts = counts_by_stems[tuple(word.stem for word in mention.words)]
            counts.weight = max(min(word.weight, 2.0) for word in mention.words)
            counts.mentions += 1
            # A name in a title or an opening sentence is seldom there in passing.
            is_announced = emphasis > 1.5 and mention.words[-1].kind is WordKind.NAME
            counts.emphasis += emphasis * mention.emphasis * (1.5 if is_announced else 1)
            counts.is_sure |= mention.is_sure
            counts.is_compound |= mention.is_sure and not is_modifier(mention.words[0].lower)
            spelling, votes = _spelling(mention, language)
            counts.spellings[spelling] += votes

    for stem in in_code:
        if (stem,) in counts_by_stems:
            counts_by_stems[stem,].emphasis += 0.5

    phrases = {
        stems: KeyPhrase(
            counts.spellings.most_common(1)[0][0], frozenset(stems), _score(stems, counts), counts.mentions, position
        )
        for position, (stems, counts) in enumerate(counts_by_stems.items())
    }
    # Two words that met once may have done so by chance, unless they are the two that matter most.
    leading = set(sorted((stems for stems in phrases if len(stems) == 1), key=lambda stems: -phrases[stems].score)[:2])
    ranked = []
    for stems, phrase in phrases.items():
        if len(stems) > 1 and leading == {(stem,) for stem in stems}:
            ranked.append(phrase._replace(score=1.1 * max(phrases[word].score for word in leading)))
        elif (
            len(stems) == 2
            and counts_by_stems[stems].is_compound
            and phrases[stems[1:]].position == phrase.position - 1
        ):
            # People say a thing in full the first time, "my bike chain", and after that "the chain".
            head = phrases[stems[1:]]
            ranked.append(phrase._replace(score=max(phrase.score, 1.05 * head.score), mentions=head.mentions))
        elif len(stems) == 1 or phrase.mentions > 1 or counts_by_stems[stems].is_sure:
            ranked.append(phrase)
    return _without_shared_stems(sorted(ranked, key=lambda phrase: -phrase.score))


def _without_shared_stems(phrases: Iterable[KeyPhrase]) -> list[KeyPhrase]:
    chosen: list[KeyPhrase] = []
    seen: set[str] = set()
    for phrase in phrases:
        if not phrase.stems & seen:
            chosen.append(phrase)
            seen |= phrase.stems
    return chosen


def _score(stems: tuple[str, ...], counts: _PhraseCounts) -> float:
    # A pair says more than either of its words, so it wins unless one of them is often used without the other.
    pairing = 1.0 if len(stems) == 1 else 1.4 if counts.mentions > 1 else 1.05
    return math.sqrt(counts.weight) * math.pow(counts.emphasis, 0.8) * pairing


def _mentions(words: list[Word], language: Language, ignore: frozenset[str]) -> Iterator[_Mention]:
    padded = [_BOUNDARY, *words, _BOUNDARY]
    run: list[Word] = []
    for index in range(1, len(padded)):
        before, word = padded[index - 1], padded[index]
        is_unit = before.kind is WordKind.NUMBER and word.kind is WordKind.PLAIN and word.lower in english.UNITS
        usable = word.is_topical and word.lower not in ignore and len(word.text) < 30 and not is_unit
        is_verb = (
            usable
            and language is ENGLISH
            and (_is_verb(before, word, padded[index + 1]) or _is_main_verb(index - 1, words))
        )
        if usable and not is_verb and " " not in word.text:
            run.append(word)
            continue
        if run:
            yield from _noun_phrases(run, padded[index - len(run) - 1], language)
            run = []
        if usable and (" " in word.text or word.weight >= 1.0):
            yield (
                _Mention([word])
                if " " in word.text
                else _Mention([word], is_verb=True, emphasis=0.35 * min(word.weight, 2.0))
            )


def _is_verb(before: Word, word: Word, after: Word) -> bool:
    if word.kind is WordKind.NAME:
        return False
    if before.lower in english.DETERMINERS:
        return False
    if word.lower.endswith("ed") and not word.lower.endswith("eed"):
        return True
    share = verb_share(word.lower)
    if before.lower in english.BEFORE_VERBS:
        return share > (0.15 if before.lower == "to" else 0.005) or word.weight > 2
    if after.lower in english.DETERMINERS or after.lower in english.OBJECTS or after.kind is WordKind.LITERAL:
        return share > (0.005 if word.lower.endswith("s") and after.lower in ("the", "a", "an") else 0.12)
    if word.lower.endswith("ing") or after.lower in english.AUXILIARIES or before.lower in english.PREPOSITIONS:
        return False
    if (
        before.kind is WordKind.MARK
        and not is_plural(word.lower)
        and after.kind is WordKind.GRAMMAR
        and after.lower != "of"
    ):
        return share > 0.25 and after.lower != "and"  # an order: "Revert to the last tag"
    return share > _MOSTLY_A_VERB and (not after.is_topical or is_plural(word.lower) or share > 0.6)


def _is_main_verb(index: int, words: list[Word]) -> bool:
    """Whether a word is the verb because no other could be, as in "The office closes at six"."""
    word = words[index]
    if index not in (2, 3) or words[0].lower not in english.DETERMINERS or word.kind is WordKind.NAME:
        return False
    if not is_plural(word.lower) or not words[index - 1].is_topical or is_plural(words[index - 1].lower):
        return False
    after = words[index + 1 : index + 2]
    ends_phrase = not after or after[0].kind is WordKind.NUMBER or after[0].lower in english.PREPOSITIONS - {"of"}
    return ends_phrase and not any(other.lower in english.AUXILIARIES for other in words[index:])


def _noun_phrases(run: list[Word], before: Word, language: Language) -> Iterator[_Mention]:
    def can_end(word: Word) -> bool:
        if language is ENGLISH:
            return word.kind is WordKind.NAME or not (
                word.lower in english.FACETS or is_modifier(word.lower) or word.lower.endswith("ed")
            )
        return len(word.text) > 1 and (language.code != "de" or word.text[0].isupper())

    if 2 < len(run) <= 4 and all(word.kind is WordKind.NAME for word in run):
        yield _Mention(run, is_sure=True)
        return
    is_led = before.lower in english.DETERMINERS or before.lower in english.PREPOSITIONS
    # With no way to tell parts of speech, what follows an article or a short preposition is the safest guess at a noun.
    follows_article = before.kind is WordKind.GRAMMAR and len(before.text) <= 3
    may_be_verbs = language.spaced and language.code not in ("en", "de") and not follows_article
    for index, word in enumerate(run):
        if not can_end(word):
            continue
        emphasis = 1.0 if word is run[-1] or word.kind is WordKind.NAME else 0.8
        yield _Mention([word], emphasis=emphasis * (0.3 if may_be_verbs and word.kind is not WordKind.NAME else 1))
        first = run[index - 1]
        if index and not (language is ENGLISH and first.kind is WordKind.PLAIN and _cannot_lead(first)):
            names = first.kind is word.kind is WordKind.NAME
            yield _Mention(
                [first, word],
                is_sure=names or (language is ENGLISH and is_led and index == 1 and not any(map(can_end, run[2:]))),
            )


def _cannot_lead(word: Word) -> bool:
    return is_plural(word.lower) or word.lower.endswith(("ly", "ed"))


def _spelling(mention: _Mention, language: Language) -> tuple[str, int]:
    """How a mention would read in a title, and how well: "deployment" and "deploys" are better than "deploy"."""
    if mention.is_verb:
        return gerund(mention.words[0].lower), 3
    text = (" " if language.spaced else "").join(_cased(word, mention, language) for word in mention.words)
    last = mention.words[-1]
    if language is ENGLISH and (" " in last.text or last.lower in english.PHRASAL_NOUNS):
        return (text, 9) if " " in last.text else (text.lower(), 4)
    if last.kind is WordKind.NAME or language is not ENGLISH:
        return text, 8 if last.kind is WordKind.NAME else 4
    if last.lower.endswith(("ment", "tion")):
        return text, 7
    if verb_share(last.lower) > _MOSTLY_A_VERB and not last.lower.endswith(("s", "ing")):
        return text, 1
    return text, 9 if is_plural(last.lower) else 4 if text.islower() else 2


def _cased(word: Word, mention: _Mention, language: Language) -> str:
    # A bare singular that opens a sentence may well be a name. If not, some other mention will likely outvote it.
    is_bare = len(mention.words) == 1 and base_form(word.lower) == word.lower and not word.lower.endswith("tion")
    is_unlisted = word.lower not in frequencies(language.code) and not word.lower.endswith(("tions", "ments", "ing"))
    may_be_name = language is ENGLISH and (is_bare or is_unlisted)
    return word.text if word.kind is WordKind.NAME or language.code == "de" or may_be_name else word.lower


def title_from(phrases: list[KeyPhrase], language: Language) -> str:
    """The best of some key phrases, with the runner-up if that is nearly as good."""
    chosen = phrases[:1] + [
        phrase for phrase in phrases[1:2] if phrase.mentions > 1 and phrase.score >= _RUNNER_UP_RATIO * phrases[0].score
    ]
    return capitalised(language.listing([phrase.text for phrase in sorted(chosen, key=lambda phrase: phrase.position)]))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text
