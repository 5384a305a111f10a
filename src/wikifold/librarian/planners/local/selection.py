"""Which sentences carry facts.

There is no quota. A sentence is worth what its words tell, and must clear a threshold. That is low in a
businesslike conversation and rises with the share of pleasantries, among which most apparent facts are none.
"""

import math
from collections.abc import Iterable, Iterator, Sequence

from wikifold.base.language import english
from wikifold.base.language.english import Language
from wikifold.base.language.words import Word, WordKind, is_modifier, is_negation, stems_of
from wikifold.librarian.planners.local.conversation import ParsedConversation, SpokenSentence

# All in word weights: 0.8 for "office", 1.5 for a number, 2.4 for a rare word.
_MIN_THRESHOLD = 1.4
_MAX_THRESHOLD = 3.3
_SPEECH_THRESHOLD = 5.0
_AFTER_A_COURTESY = 4.5  # added to the threshold for the answer to "How was your weekend?"
_MAX_PADDING = 6.0
_ALWAYS_KEPT = 20.0

_PER_SIGN = 1.4  # in a chat, each sign of news multiplies the worth, and each sign of reaction divides it
_USUAL_LENGTH = 14  # words in a sentence
_SHORT_ANSWER = 6  # sentences
_SHORT_CONVERSATION = 1_000  # words
_WORDS_PER_STEP = 300  # beyond a short conversation, the threshold rises by one for this many

_IMMATERIAL = frozenset({"a", "an", "the", "our", "that", "also", "just", "still", "so", "and", "again", "remember"})
# An assistant says "your" for "my", and "now" of what it has just been told.
_IGNORED_IN_REPLY = frozenset({"now", "currently", "indeed"}) | english.FIRST_PERSON_PLURAL
_PAUSES = frozenset(",;:\"'“”‘’()–—…\\，、")
_FULL_STOPS = frozenset(".!?。！？")
_ATTRIBUTION = frozenset({"wiki", "page", "accord", "note", "record"})  # stems of "according to the wiki" and so on


def select_sentences(conversation: ParsedConversation, purpose_stems: frozenset[str]) -> None:
    """Mark the sentences to keep. `purpose_stems` holds the stems of what the wiki is meant to be about."""
    seen_stems: set[str] = set()
    for sentence in conversation.sentences:
        sentence.worth = _worth(sentence, conversation, seen_stems)
        if sentence.worth > 0 and sentence.stems & purpose_stems:
            sentence.worth += 1.0
        seen_stems |= sentence.stems
        sentence.kept = sentence.worth >= _threshold(sentence, conversation)
    for sentence in (
        conversation.sentences if _is_only_pleasantries(conversation) else _small_talk(conversation, purpose_stems)
    ):
        sentence.kept = False


def _worth(sentence: SpokenSentence, conversation: ParsedConversation, seen_stems: set[str]) -> float:
    has_literal = sentence.has_kind(WordKind.LITERAL)
    if sentence.segment.is_block or (has_literal and "://" in sentence.text):
        return _ALWAYS_KEPT
    if sentence.segment.is_label or sentence.is_aside or sentence.is_question or sentence.is_annotation:
        return 0.0
    if not sentence.stems or _only_acknowledges(sentence, conversation):
        return 0.0

    content_words = {word.stem: word for word in sentence.words if word.weight}.values()
    worth = sum(
        word.weight * (1 - conversation.chattiness * _chat_discount(word, conversation, seen_stems))
        for word in content_words
    )
    if len(content_words) == 1 and (len(sentence.text) < 6 or not _is_exact(sentence)):
        # One word is an answer at most, though "I'm vegan." is a fact where the conversation is all business.
        worth = min(worth, _MIN_THRESHOLD if sentence.length > 1 and sentence.text.endswith(".") else 1.0)
    worth -= 0.5 * (1 - conversation.chattiness) * sum(word.kind is WordKind.SOCIAL for word in sentence.words)
    if (has_literal and sentence.length > 1) or sentence.is_correction or sentence.matches_cue(english.DECISION):
        worth += 2.0
    if conversation.is_answer(sentence):
        worth += 1.2
    brevity = math.sqrt(_USUAL_LENGTH / max(sentence.length, _USUAL_LENGTH / 2))
    return worth * math.pow(brevity * _PER_SIGN ** _signs_of_news(sentence, conversation), conversation.chattiness)


def _only_acknowledges(sentence: SpokenSentence, conversation: ParsedConversation) -> bool:
    """Whether an assistant is only repeating what it was just told."""
    previous = [other for other in conversation.turn_before(sentence) if not other.is_question]
    if sentence.message.role != "assistant" or conversation.question_before(sentence) or not previous:
        return False
    if sentence.has_kind(WordKind.SOCIAL) and sentence.text.endswith("!"):  # "Great job on those 22 articles!"
        return sentence.stems <= frozenset().union(*(other.stems for other in previous))
    return any(
        sentence.stems & other.stems and only_repeats([sentence.words], [other.words], conversation.language)
        for other in previous
    )


def _chat_discount(word: Word, conversation: ParsedConversation, seen_stems: set[str]) -> float:
    """How much of its weight a word loses in a chatty conversation."""
    if word.kind is WordKind.PLAIN and conversation.language is english.ENGLISH:
        if word.lower in english.ABSTRACT:
            return 0.7
        if is_modifier(word.lower):
            return 0.5
    return 0.4 if word.stem in seen_stems else 0.0


def _signs_of_news(sentence: SpokenSentence, conversation: ParsedConversation) -> int:
    """Signs of news less signs of reaction. Among friends, one tells and one reacts, and both end on good wishes."""
    turn = conversation.turns[sentence.turn]
    reply = conversation.turns[sentence.turn + 1] if sentence.turn + 1 < len(conversation.turns) else []
    news = (
        sentence.has_kind(WordKind.NAME, WordKind.NUMBER),
        sentence.has_kind(WordKind.TIME),
        sentence.is_first_person or sentence.has_any(english.FIRST_PERSON_PLURAL),
        conversation.question_before(sentence) is not None,
        any(sentence.stems & other.stems for other in reply[:6]),
    )
    reaction = (
        sentence.has_any(sentence.language.second_person),
        sentence.is_about_listener,
        sentence.matches_cue(english.REACTION),
        any(other.is_question for other in turn[-2:]),
        len(conversation.turns) >= 10 and sentence.turn >= len(conversation.turns) - 3,
    )
    return sum(news) - sum(reaction)


def _threshold(sentence: SpokenSentence, conversation: ParsedConversation) -> float:
    if conversation.is_spoken:
        return _speech_threshold(sentence, conversation)
    threshold = _MIN_THRESHOLD + (_MAX_THRESHOLD - _MIN_THRESHOLD) * conversation.chattiness
    is_courtesy = _answers_a_courtesy(sentence, conversation) and not _is_exact(sentence)
    return threshold + (_AFTER_A_COURTESY if is_courtesy else _padding(sentence, conversation)) * (
        1 - conversation.chattiness
    )


def _speech_threshold(sentence: SpokenSentence, conversation: ParsedConversation) -> float:
    """The threshold for transcribed speech, which wanders and breaks off into sentences that can't be read alone."""
    stumbles = len(sentence.segment.text.split()) - len(sentence.text.split())
    threshold = _MIN_THRESHOLD + (_SPEECH_THRESHOLD - _MIN_THRESHOLD) * min(
        conversation.length / _SHORT_CONVERSATION, 1
    )
    threshold += 0.12 * sentence.length + 0.1 * stumbles - _is_exact(sentence)
    return threshold if sentence.text.endswith((".", "!")) else 2 * threshold


def _padding(sentence: SpokenSentence, conversation: ParsedConversation) -> float:
    """How far to raise the threshold in a long answer or meeting, most of which only leads up to the point."""
    if (
        sentence.segment.in_list
        or sentence.segment.opens_section
        or sentence.has_kind(WordKind.NUMBER, WordKind.LITERAL)
    ):
        return 0.0
    answer_padding = (
        (len(conversation.turns[sentence.turn]) - _SHORT_ANSWER) / 2 if sentence.message.role == "assistant" else 0
    )
    conversation_padding = (conversation.length - _SHORT_CONVERSATION) / _WORDS_PER_STEP
    if sentence.is_first_person or sentence.matches_cue(english.HEDGE):
        conversation_padding *= 2
    padding = min(max(answer_padding, conversation_padding, 0), _MAX_PADDING + 0.1 * sentence.length)
    return padding / 2 if _is_exact(sentence) else padding


def _is_exact(sentence: SpokenSentence) -> bool:
    has_particulars = sentence.has_kind(WordKind.NUMBER, WordKind.LITERAL, WordKind.NAME)
    return (
        has_particulars or sentence.segment.is_block or sentence.is_correction or sentence.matches_cue(english.DECISION)
    )


def _answers_a_courtesy(sentence: SpokenSentence, conversation: ParsedConversation) -> bool:
    question = conversation.question_before(sentence)
    return question is not None and question.matches_cue(english.COURTESY)


def _is_only_pleasantries(conversation: ParsedConversation) -> bool:
    """Whether the conversation is all pleasantries, and only a stray remark or two cleared the threshold."""

    def is_stray(sentence: SpokenSentence) -> bool:
        is_sociable = (
            sentence.has_kind(WordKind.SOCIAL)
            or _answers_a_courtesy(sentence, conversation)
            or conversation.chattiness > 0.5
        )
        return not _is_exact(sentence) and sentence.worth < (5.0 if is_sociable else 2.0)

    return conversation.social_words >= 3 and all(
        is_stray(sentence) for sentence in conversation.sentences if sentence.kept
    )


def _small_talk(conversation: ParsedConversation, purpose_stems: frozenset[str]) -> list[SpokenSentence]:
    """Remarks on the speaker's day, in a conversation that is about something else and never takes them up."""
    remarks = {
        sentence for sentence in conversation.sentences if sentence.kept and _is_about_the_day(sentence, conversation)
    }
    business = [sentence for sentence in conversation.sentences if sentence.kept and sentence not in remarks]
    # Between friends, how their days went is the news.
    if not remarks or not business or conversation.chattiness > 0.5:
        return []
    subject = purpose_stems.union(
        stems_of(conversation.title, conversation.language), *(sentence.stems for sentence in business)
    )
    return [
        remark
        for remark in remarks
        if not any(word.is_topical and word.weight >= 1 and word.stem in subject for word in remark.words)
    ]


def _is_about_the_day(sentence: SpokenSentence, conversation: ParsedConversation) -> bool:
    if (
        not sentence.has_any(english.EVERYDAY)
        or not sentence.matches_cue(english.IN_PASSING)
        or conversation.is_answer(sentence)
    ):
        return False
    return not (
        sentence.has_kind(WordKind.NUMBER, WordKind.LITERAL)
        or sentence.is_correction
        or sentence.matches_cue(english.DECISION)
    )


# Tells whether two wordings make the same claim.
#
# Sharing most words shows nothing, since one word turns a claim round: private and public, before and after, may and
# must. So every word counts, in its order, but for the few that are listed here.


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
