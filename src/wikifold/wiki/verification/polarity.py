"""Whether a statement denies what its source affirms or the reverse, and whether it is surer than its source."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from wikifold.base.language.english import AUXILIARIES, REQUEST
from wikifold.base.language.words import verb_share
from wikifold.wiki.verification import cues
from wikifold.wiki.verification.reading import (
    LIGHT,
    Clause,
    Reading,
    Said,
    Sentence,
    Stretch,
    Word,
    read,
    total_weight,
    zipf,
)

_SHORT_REPLY = 5  # words
_NEAR = 3  # words of substance after a "not" that it is taken to bear on
_SHOWN = 8  # words on each side of the one that a planner is pointed to
_CONDITIONS = cues.folded("if unless wenn falls si se если")
_FORBIDDING = cues.folded("never must mustn should shouldn")
_HAVING = cues.folded("has have had hasn haven there")
_HEDGING = cues.CONSTRAINTS | cues.UNFINISHED
_ASKS_WHETHER = cues.folded("is are was were do does should shall will")


class _Clause(NamedTuple):
    words: Clause
    sentence: Sentence
    is_refused: bool  # the next thing said was a bare "no"

    @property
    def may_deny(self) -> bool:
        return self.is_refused or _may_deny(self.words)

    def around(self, word: Word) -> str:
        """A few of its words each way from this one, as they were written and in quotation marks."""
        at, offset = self.words.words.index(word), self.sentence.start
        shown = self.words.words[max(at - _SHOWN, 0) : at + _SHOWN + 1]
        return f"“{self.sentence.text[shown[0].start - offset : shown[-1].start + len(shown[-1].text) - offset]}”"


def _may_deny(stretch: Stretch) -> bool:
    return any(
        word.is_negation
        or word.plain in cues.SOFT_NEGATIONS
        or (word.key in cues.SOFT_NEGATIONS and word.plain != "quite")  # which has the stem of "quit"
        or _negated_base(word)
        for word in stretch.words
    )


def _negated_base(word: Word) -> str:
    """The word that an affix denies, as "happy" in "unhappy"."""
    match = cues.NEGATING_AFFIX.fullmatch(word.plain) if word.weight > 1 else None
    base = (match[1] or match[2]) if match else ""
    return base if base and zipf(base, "en") > max(zipf(word.plain, "en"), 3) else ""


def _is_bare_denial(sentence: Sentence) -> bool:
    """Whether a sentence says no to the one before: "No, we can't", "Hmm, not yet", "I haven't done that"."""
    for clause in sentence.clauses[:2]:
        if total_weight(clause.words) >= 1 or len(clause.words) > _SHORT_REPLY:
            return False
        if clause.negates:
            return True
    return False


def _clauses(readings: Sequence[Reading]) -> list[_Clause]:
    sentences = [sentence for reading in readings for sentence in reading.sentences]
    refused = [*map(_is_bare_denial, sentences[1:]), False]
    return [
        _Clause(clause, sentence, is_refused)
        for sentence, is_refused in zip(sentences, refused, strict=False)
        for clause in sentence.clauses
    ]


def _quote(statement: Reading, words: Sequence[Word]) -> str:
    return statement.text[words[0].start : words[-1].start + len(words[-1].text)]


def reversed_words(
    statement: Reading,
    sources: Sequence[Reading],
    context: Sequence[Reading],
    replaced: Sequence[Reading],
    is_task: bool,
) -> Iterator[tuple[str, str]]:
    """The clauses of a statement that say the opposite of those that they rest on, each with the reason to think so."""
    everything = _clauses([*context, *sources])
    cited = everything[sum(len(sentence.clauses) for reading in context for sentence in reading.sentences) :]
    for sentence in statement.sentences:
        if sentence.is_question:
            continue
        for clause in sentence.clauses:
            start = clause.words[0].start
            if sentence.negates and not clause.negates and "(" in statement.text[max(start - 2, 0) : start]:
                continue  # an aside stands under its sentence's denial
            if _is_kept(clause, replaced, cited):
                continue
            # What came before may be the very thing that the source corrects, so it counts only where that is silent.
            said = cited if any(other.words.weigh(clause.content) > 0.5 for other in cited) else everything
            if clause.negates:
                cause = _where_undenied(clause, said) if _adds_denial(clause, sentence, said) else ""
            else:
                is_order = is_task or (statement.language == "en" and _is_imperative(sentence))
                cause = _drops_denial(clause, sentence, said, is_order) or _says_opposite(clause, said)
                cause = cause or _changes_timing(clause, said)
            if cause:
                yield _quote(statement, clause.words), cause


def _is_kept(clause: Clause, replaced: Sequence[Reading], cited: list[_Clause]) -> bool:
    """Whether a clause repeats one of the statement that is replaced, and the sources only brush against it."""
    return any(other.words.plain_words == clause.plain_words for other in _clauses(replaced)) and not any(
        other.words.weigh(clause.content) >= 0.4 * total_weight(clause.content)
        or clause.weigh(_telling(other.words.denied)[:1])
        for other in cited
    )


def _telling(words: list[Word]) -> list[Word]:
    return [word for word in words if word.weight > LIGHT]


def _adds_denial(clause: Clause, sentence: Sentence, said: list[_Clause]) -> bool:
    """Whether nothing that was said of the denied words denies them."""
    near = clause.denied[:_NEAR]
    if near and not _telling(near):
        heads = Stretch([word for other in said for word in other.words.denied[:1]])
        if heads.has(near[0]) or (heads.words and "up" in clause.plain_words):
            return False
    for words in (_telling(clause.denied)[:_NEAR], _telling(clause.content), sentence.content):
        scores = [other.words.weigh(words) for other in said]
        if best := max(scores, default=0):
            break
    else:
        return not any(other.words.negates for other in said)
    # Where it has its own words for what it denies, the denial may be anywhere in the sentence.
    is_reworded = words[0] not in clause.denied or not any(other.words.has(words[0]) for other in said)
    if _answers_a_question(clause, words, said):
        return False
    whole = [other.words.weigh(clause.content) for other in said]
    best_fit = max(whole)
    is_contrast = clause.words[0].is_negation or (clause.words[0].plain == "and" and clause.words[1].is_negation)
    if is_contrast and any(cues.CHANGES & other.words.keys for other in said):
        return False  # "per invoice, not per line", where it used to be per line
    if all(other.words.negates and fit > best for other, fit in zip(said, whole, strict=True) if fit == best_fit):
        return False
    is_outdone = any(
        score >= best and fit >= best_fit and not other.may_deny and not other.sentence.is_question
        for other, score, fit in zip(said, scores, whole, strict=True)
    )
    for other, score, fit in zip(said, scores, whole, strict=True):
        if score < 0.4 * best:
            continue
        if other.is_refused:
            return False
        # "Allergic to cats, but not allergic to nuts" is no ground for "not allergic to cats".
        bears_on_it = (
            is_reworded or Stretch(other.words.denied).weigh(clause.content) or not _telling(other.words.denied)
        )
        if other.words.negates and bears_on_it and (score >= best or not is_outdone or fit >= 0.8 * best_fit):
            return False
        # A "lost" or "stopped" that the statement has too is no ground for a "not" on top of it.
        own = Stretch([word for word in other.words.words if word.key not in clause.keys and not word.is_negation])
        if _may_deny(own) or ("yet" in clause.plain_words and cues.UNFINISHED & other.sentence.keys):
            return False
        if is_reworded and score >= best and other.sentence.negates:
            return False
    return not ("yet" in clause.plain_words and any("open" in other.words.plain_words for other in said))


def _where_undenied(clause: Clause, said: list[_Clause]) -> str:
    """What a clause denies, and where that was said with no denial."""
    for word in _telling(clause.denied) or clause.denied:
        for other in said:
            if theirs := [theirs for theirs in other.words.content if Stretch([word]).has(theirs)]:
                return f"it denies “{word.text}”, and no such denial was found in {other.around(theirs[0])}"
    negation = next(word for word in clause.words if word.is_negation)
    return f"nothing that was said matches its “{negation.text}”"


def _answers_a_question(clause: Clause, words: list[Word], said: list[_Clause]) -> bool:
    """Whether the words were only asked about, and a reply denies the verb: "Did you try X?" "That we didn't try"."""
    verb = clause.denied[:1]
    rest = [word for word in words if word not in verb]
    about = [other for other in said if other.words.weigh(rest)]
    return (
        any(other.words.weigh(verb) for other in about)
        and all(other.sentence.is_question for other in about)
        and any(Stretch(other.words.denied[:1]).weigh(verb) and not other.sentence.is_question for other in said)
    )


def _is_imperative(sentence: Sentence) -> bool:
    first = sentence.words[0]
    is_verb = first.weight > 0 and not first.plain.endswith(("ing", "ed", "s")) and verb_share(first.plain) > 0.15
    return (
        is_verb
        and not any(word.plain.endswith("ed") for word in sentence.words[1:2])
        and AUXILIARIES.isdisjoint(sentence.clauses[0].plain_words)
    )


def _forbids(clause: Clause) -> bool:
    return clause.words[0].plain in ("don", "do") or not clause.plain_words.isdisjoint(_FORBIDDING)


def _is_beside_the_point(denial: Clause, clause: Clause, sentence: Sentence, said: list[_Clause]) -> bool:
    """Whether a denial of the clause's words leaves its claim standing."""
    at = next((index for index, word in enumerate(denial.words) if word.is_negation), None)
    if at is None:
        return False
    plain = [word.plain for word in denial.words]
    twice = cues.DENIED_TWICE.match(" ".join(plain[at + 1 :]))
    if twice and not any(clause.has(word) for word in denial.words if word.plain == twice[1].split()[0]):
        return True
    # "Could we not…" may also ask to leave a thing, so it is no ground for more than a proposal.
    if cues.OPEN.search(sentence.plain) and any(
        cues.NEGATIVE_QUESTION.search(" ".join(plain[max(at - 2, 0) : end])) for end in (at + 1, at + 2)
    ):
        return True
    # That nobody has a thing is a reason to propose it.
    around = {word.plain for word in denial.words[max(at - 2, 0) : at + 2]}
    is_lack = bool(around & _HAVING) and not denial.keys & cues.PROPOSING and "to" not in denial.plain_words
    if is_lack and cues.PROPOSING & {word.key for word in sentence.words} and not _forbids(denial):
        return True
    # "No screens" agrees with "a screen is too dear", if that was said too.
    if not at and denial.words[0].plain == "no" and "too" in clause.plain_words:
        complaint = [word for before, word in pairwise(clause.words) if before.plain == "too"]
        return any(other.words.weigh(complaint) and not other.words.negates for other in said)
    return False


def _drops_denial(clause: Clause, sentence: Sentence, said: list[_Clause], is_order: bool) -> str:
    """The denial, if it affirms words that were said only to be denied. An order may well ask for what is missing."""
    scores = [other.words.weigh(clause.content) for other in said]
    best = max(scores, default=0)
    # For each word, how well the best clause that affirms it fits.
    affirmed: dict[str, float] = {}
    for other, score in zip(said, scores, strict=True):
        if score and not other.sentence.is_question:
            for key in other.words.keys - Stretch(other.words.denied).keys:
                affirmed[key] = max(score, affirmed.get(key, 0))
    spoken = {key for other in said for key in other.words.keys}
    own = Stretch([word for word in sentence.content if word.key not in spoken])
    # "Never X or Y" may be put in two clauses.
    is_list = clause.words[0].plain == "and" or len(clause.content) < 2
    if _may_deny(own) or _HEDGING & own.keys or (is_list and sentence.negates):
        return ""
    for other, score in zip(said, scores, strict=True):
        if not score or score < 0.5 * best or other.words.words[0].plain in _CONDITIONS:
            continue
        if other.sentence.is_question:
            is_answered = other.is_refused and score >= 0.6 * total_weight(clause.content)
            denied = other.words.content if is_answered and not cues.OPEN.search(sentence.plain) else []
            denied = [word for word in denied if clause.has(word)]
        else:
            denied = other.words.denied[:_NEAR]
        head = (_telling(denied) or denied)[:1]
        if not clause.weigh(head) or clause.weigh(denied) < 0.5 * total_weight(denied):
            continue
        if (is_order and not _forbids(other.words)) or (not _telling(denied) and score < best):
            continue
        if _is_beside_the_point(other.words, clause, sentence, said):
            continue
        rest = Stretch([word for word in clause.words if word.key not in other.words.keys])
        if all(affirmed.get(key, 0) < score for key in head[0].keys) and not (_may_deny(rest) or _HEDGING & rest.keys):
            if other.sentence.is_question:
                return f"the reply to {other.around(head[0])} was read as a no"
            negation = next(word for word in other.words.words if word.is_negation)
            return f"“{negation.text}” in {other.around(negation)} was read as denying “{head[0].text}”"
    return ""


def _says_opposite(clause: Clause, said: list[_Clause]) -> str:
    """The words, if it has "hates" for "loves", or "unsafe" for "safe"."""
    for word in clause.content:
        base = _negated_base(word)
        alike, opposites = cues.OPPOSITES.get(word.key, (frozenset([word.key]), frozenset[str]()))
        if not (base or opposites or word.key in cues.REFUSALS) or any(alike & other.words.keys for other in said):
            continue
        if word.plain in cues.OBJECTING and any("object" in other.words.plain_words for other in said):
            continue
        rest = [other for other in clause.content if other is not word and other is not clause.words[0]]
        # A dislike must be voiced of the thing itself, but a rejection may lie in choosing something else.
        about = [
            other for other in said if other.sentence.weigh(_telling(rest)[:_NEAR]) or word.key == "reject"
        ] or said
        if word.key in cues.REFUSALS and not any(o.may_deny or cues.COMPLAINTS & o.words.keys for o in about):
            return f"“{word.text}” was read as a refusal, and none was found"
        for other in said:
            is_plain = not other.words.negates and not other.is_refused and not other.sentence.is_question
            contrary = [theirs for theirs in other.words.content if theirs.key in opposites or theirs.plain == base]
            if is_plain and contrary and other.words.weigh(rest) >= 0.4 * total_weight(rest):
                return f"it has “{word.text}” for the “{contrary[0].text}” in {other.around(contrary[0])}"
    return ""


def _changes_timing(clause: Clause, said: list[_Clause]) -> str:
    """The words, if it has "before meals" for "after meals", or "weekly" for "daily"."""
    order = ("before", "after")
    if clause.words[0].plain in order and (event := _telling(clause.content)[:1]):
        openers = {other.words.words[0].plain for other in said if Stretch(other.words.content[:1]).weigh(event)}
        if openers and openers <= set(order) - {clause.words[0].plain}:
            return f"it has “{clause.words[0].text}” for “{min(openers)}”"
    for word in clause.content:
        if word.plain in cues.FREQUENCIES and not any(other.words.has(word) for other in said):
            for other in said:
                if (theirs := cues.FREQUENCIES & other.words.plain_words) and other.words.weigh(clause.content):
                    return f"it has “{word.text}” for “{min(theirs)}”"
    return ""


def adds_denial_in_translation(statement: Reading, said: Sequence[Reading]) -> Iterator[str]:
    """Without a dictionary, a denial can be faulted only if nothing at all was denied."""
    is_known = all(reading.language in cues.NEGATIONS or reading.language in cues.NEGATING_PARTS for reading in said)
    if is_known and not any(map(_may_deny, said)):
        for sentence in statement.sentences:
            yield from (_quote(statement, clause.words) for clause in sentence.clauses if clause.negates)


def overstated_words(
    statement: Reading, sources: Sequence[Said], context: Sequence[Said], language: str
) -> Iterator[str]:
    """The words that give as settled what was only guessed, suggested or asked."""
    messages = [*context, *sources]
    spoken = [(at, other) for at, said in enumerate(messages) for other in read(said.text, language).sentences]
    for sentence in statement.sentences:
        scores = [other.weigh(sentence.content) for _, other in spoken]
        if not (best := max(scores, default=0)):
            continue
        at, basis = [pair for pair, score in zip(spoken, scores, strict=True) if score == best][-1]
        if any(_takes_up(reply, language) for reply in messages[max(at + 1, len(context)) :]):
            continue
        firm = {
            messages[index].role
            for (index, other), score in zip(spoken, scores, strict=True)
            if score >= 0.5 * best and not _is_tentative(other)
        }
        if (settled := cues.SETTLED.search(sentence.plain)) and not sentence.negates:
            # An assistant that reports what it did on a person's word does speak for a decision.
            is_ordered = settled[0] in ("decided", "chose") and any(_takes_up(s, language) for s in messages[:at][-2:])
            is_reported = is_ordered or cues.SETTLED.search(basis.plain) or "assistant" in sentence.plain_words
            if not firm or (firm == {"assistant"} and not is_reported):
                yield settled[0]
        elif language == "en" and at >= len(context) and not firm and not cues.OPEN.search(sentence.plain):
            is_guess = any(_guessed(clause).weigh(sentence.content) >= 0.5 * best for clause in basis.clauses)
            is_advice = messages[at].role == "assistant" and cues.SUGGESTION.search(basis.plain)
            is_asked = basis.is_question and len(sources) == 1 and basis.words[0].plain in _ASKS_WHETHER
            is_asked = is_asked and not (REQUEST.match(basis.plain) or _may_deny(sentence) or _is_imperative(sentence))
            if is_guess or is_advice or is_asked:
                yield sentence.text


def _guessed(clause: Clause) -> Stretch:
    """The words of a clause from just before its "probably" on."""
    plain = " ".join(word.plain for word in clause.words)
    guess = cues.GUESS.search(plain)
    return Stretch(clause.words[max(plain.count(" ", 0, guess.start()) - _SHORT_REPLY, 0) :] if guess else [])


def _takes_up(reply: Said, language: str) -> bool:
    """Whether a message is a person's, and neither only asks, nor says no, nor puts the matter off."""
    reading = read(reply.text, language)
    if not reading.sentences:
        return reply.role == "user" and "hmm" in reply.text.lower()  # "Mm-hmm"
    if reply.role != "user" or all(sentence.is_question for sentence in reading.sentences):
        return False
    return not (_is_bare_denial(reading.sentences[0]) or cues.PUTTING_OFF.search(reading.plain))


def _is_tentative(sentence: Sentence) -> bool:
    return sentence.is_question or bool(cues.GUESS.search(sentence.plain) or cues.SUGGESTION.search(sentence.plain))
