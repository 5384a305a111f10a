"""Which sentences carry facts.

There is no quota. A sentence is worth what its words tell, and must clear a bar that is low in a businesslike talk
and rises with the share of the talk that is pleasantries, where most sentences that look like facts are not.
"""

import math

from wikifold.base.language import english
from wikifold.base.language.inflection import is_modifier
from wikifold.base.language.words import Word, WordKind, stems_of
from wikifold.librarian.planners.local.claims import gives_back
from wikifold.librarian.planners.local.conversation import ParsedConversation, SpokenSentence

# All in word weights: 0.8 for "office", 1.5 for a number, 2.4 for a rare word.
_LOWEST_BAR = 1.4
_HIGHEST_BAR = 3.3
_SPOKEN_BAR = 5.0
_AFTER_A_COURTESY = 4.5  # added to the bar for the answer to "How was your weekend?"
_MOST_PADDING = 6.0
_ALWAYS = 20.0

_PER_SIGN = 1.4  # in a chatty talk each sign of news multiplies the worth, and each sign of reaction divides it
_USUAL_LENGTH = 14  # words in a sentence
_SHORT_ANSWER = 6  # sentences
_SHORT_TALK = 1_000  # words
_WORDS_PER_STEP = 300  # beyond a short talk, the bar rises by one for this many


def select(talk: ParsedConversation, wanted: frozenset[str]) -> None:
    """Mark the sentences to keep. `wanted` holds the stems of what the wiki is meant to be about."""
    said: set[str] = set()
    for sentence in talk.sentences:
        sentence.worth = _worth(sentence, talk, said)
        if sentence.worth > 0 and sentence.stems & wanted:
            sentence.worth += 1.0
        said |= sentence.stems
        sentence.kept = sentence.worth >= _bar(sentence, talk)
    for sentence in talk.sentences if _is_idle(talk) else _small_talk(talk, wanted):
        sentence.kept = False


def _worth(sentence: SpokenSentence, talk: ParsedConversation, said: set[str]) -> float:
    has_literal = sentence.has_kind(WordKind.LITERAL)
    if sentence.piece.is_block or (has_literal and "://" in sentence.text):
        return _ALWAYS
    if sentence.piece.is_label or sentence.is_aside or sentence.is_question or sentence.is_annotation:
        return 0.0
    if not sentence.stems or _only_acknowledges(sentence, talk):
        return 0.0

    telling = {word.stem: word for word in sentence.words if word.weight}.values()
    worth = sum(word.weight * (1 - talk.chattiness * _emptiness(word, talk, said)) for word in telling)
    if len(telling) == 1 and (len(sentence.text) < 6 or not _is_exact(sentence)):
        # One word is an answer at most, though "I'm vegan." is a fact where the talk is all business.
        worth = min(worth, _LOWEST_BAR if sentence.length > 1 and sentence.text.endswith(".") else 1.0)
    worth -= 0.5 * (1 - talk.chattiness) * sum(word.kind is WordKind.SOCIAL for word in sentence.words)
    if (has_literal and sentence.length > 1) or sentence.is_correction or sentence.says(english.DECISION):
        worth += 2.0
    if talk.is_answer(sentence):
        worth += 1.2
    brevity = math.sqrt(_USUAL_LENGTH / max(sentence.length, _USUAL_LENGTH / 2))
    return worth * math.pow(brevity * _PER_SIGN ** _signs_of_news(sentence, talk), talk.chattiness)


def _only_acknowledges(sentence: SpokenSentence, talk: ParsedConversation) -> bool:
    """As an assistant does when it says back what it was told."""
    told = [other for other in talk.turn_before(sentence) if not other.is_question]
    if sentence.message.role != "assistant" or talk.question_before(sentence) or not told:
        return False
    if sentence.has_kind(WordKind.SOCIAL) and sentence.text.endswith("!"):  # "Great job on those 22 articles!"
        return sentence.stems <= frozenset().union(*(other.stems for other in told))
    return any(
        sentence.stems & other.stems and gives_back(sentence.words, other.words, talk.language) for other in told
    )


def _emptiness(word: Word, talk: ParsedConversation, said: set[str]) -> float:
    """How much of its weight a word loses in a chatty talk."""
    if word.kind is WordKind.PLAIN and talk.language is english.ENGLISH:
        if word.lower in english.ABSTRACT:
            return 0.7
        if is_modifier(word.lower):
            return 0.5
    return 0.4 if word.stem in said else 0.0


def _signs_of_news(sentence: SpokenSentence, talk: ParsedConversation) -> int:
    """Among friends, one tells their news while the other reacts, and both end by wishing each other well."""
    turn = talk.turns[sentence.turn]
    reply = talk.turns[sentence.turn + 1] if sentence.turn + 1 < len(talk.turns) else []
    news = (
        sentence.has_kind(WordKind.NAME, WordKind.NUMBER),
        sentence.has_kind(WordKind.TIME),
        sentence.is_first_person or sentence.has_any(english.FIRST_PERSON_PLURAL),
        talk.question_before(sentence) is not None,
        any(sentence.stems & other.stems for other in reply[:6]),
    )
    reaction = (
        sentence.has_any(sentence.language.second_person),
        sentence.is_about_listener,
        sentence.says(english.REACTION),
        any(other.is_question for other in turn[-2:]),
        len(talk.turns) >= 10 and sentence.turn >= len(talk.turns) - 3,
    )
    return sum(news) - sum(reaction)


def _bar(sentence: SpokenSentence, talk: ParsedConversation) -> float:
    if talk.is_spoken:
        return _bar_for_speech(sentence, talk)
    bar = _LOWEST_BAR + (_HIGHEST_BAR - _LOWEST_BAR) * talk.chattiness
    is_courtesy = _answers_a_courtesy(sentence, talk) and not _is_exact(sentence)
    return bar + (_AFTER_A_COURTESY if is_courtesy else _padding(sentence, talk)) * (1 - talk.chattiness)


def _bar_for_speech(sentence: SpokenSentence, talk: ParsedConversation) -> float:
    """Speech wanders and breaks off, and what is left of such a sentence can't be read alone."""
    stumbles = len(sentence.piece.text.split()) - len(sentence.text.split())
    bar = _LOWEST_BAR + (_SPOKEN_BAR - _LOWEST_BAR) * min(talk.length / _SHORT_TALK, 1)
    bar += 0.12 * sentence.length + 0.1 * stumbles - _is_exact(sentence)
    return bar if sentence.text.endswith((".", "!")) else 2 * bar


def _padding(sentence: SpokenSentence, talk: ParsedConversation) -> float:
    """A long answer is mostly padding around what was asked, and a long meeting mostly the way to its conclusions."""
    if sentence.piece.in_list or sentence.piece.opens_section or sentence.has_kind(WordKind.NUMBER, WordKind.LITERAL):
        return 0.0
    of_answer = (len(talk.turns[sentence.turn]) - _SHORT_ANSWER) / 2 if sentence.message.role == "assistant" else 0
    of_talk = (talk.length - _SHORT_TALK) / _WORDS_PER_STEP
    if sentence.is_first_person or sentence.says(english.HEDGE):
        of_talk *= 2
    padding = min(max(of_answer, of_talk, 0), _MOST_PADDING + 0.1 * sentence.length)
    return padding / 2 if _is_exact(sentence) else padding


def _is_exact(sentence: SpokenSentence) -> bool:
    has_particulars = sentence.has_kind(WordKind.NUMBER, WordKind.LITERAL, WordKind.NAME)
    return has_particulars or sentence.piece.is_block or sentence.is_correction or sentence.says(english.DECISION)


def _answers_a_courtesy(sentence: SpokenSentence, talk: ParsedConversation) -> bool:
    question = talk.question_before(sentence)
    return question is not None and question.says(english.COURTESY)


def _is_idle(talk: ParsedConversation) -> bool:
    """Whether it is pleasantries, and all that cleared the bar is a stray remark or two among them."""

    def is_stray(sentence: SpokenSentence) -> bool:
        is_sociable = sentence.has_kind(WordKind.SOCIAL) or _answers_a_courtesy(sentence, talk) or talk.chattiness > 0.5
        return not _is_exact(sentence) and sentence.worth < (5.0 if is_sociable else 2.0)

    return talk.social_words >= 3 and all(is_stray(sentence) for sentence in talk.sentences if sentence.kept)


def _small_talk(talk: ParsedConversation, wanted: frozenset[str]) -> list[SpokenSentence]:
    """Remarks on the speaker's day, in a talk that is about something else and never takes them up."""
    remarks = {sentence for sentence in talk.sentences if sentence.kept and _is_about_the_day(sentence, talk)}
    business = [sentence for sentence in talk.sentences if sentence.kept and sentence not in remarks]
    # Between friends, how their days went is the news.
    if not remarks or not business or talk.chattiness > 0.5:
        return []
    subject = wanted.union(stems_of(talk.title, talk.language), *(sentence.stems for sentence in business))
    return [
        remark
        for remark in remarks
        if not any(word.is_topical and word.weight >= 1 and word.stem in subject for word in remark.words)
    ]


def _is_about_the_day(sentence: SpokenSentence, talk: ParsedConversation) -> bool:
    if not sentence.has_any(english.EVERYDAY) or not sentence.says(english.IN_PASSING) or talk.is_answer(sentence):
        return False
    return not (
        sentence.has_kind(WordKind.NUMBER, WordKind.LITERAL)
        or sentence.is_correction
        or sentence.says(english.DECISION)
    )
