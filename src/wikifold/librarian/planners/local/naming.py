"""Titles and headings, put together from key phrases."""

import re

from wikifold.base.language import english
from wikifold.base.language.language import Language
from wikifold.base.language.phrases import KeyPhrase, capitalised, key_phrases, name_from, ranked
from wikifold.base.language.words import Word, WordKind, read_words, stems_of
from wikifold.base.text import one_line, shorten
from wikifold.librarian.planners.local.bag_of_words import BagOfWords
from wikifold.librarian.planners.local.conversation import ParsedConversation
from wikifold.librarian.planners.local.drafts import DraftPage, first_names
from wikifold.librarian.planners.local.similarity import Similarity
from wikifold.librarian.planners.local.topics import Topic
from wikifold.markdown.links import refs_in

_CANDIDATES = 6
TITLE_CHARACTERS = 64
_SEPARATORS = re.compile(r"_|\.\w{2,5}$")  # of a file name
_UNFIT_FOR_A_TITLE = re.compile(r"[?？…`*_\[\]<>|#/\\]|\.\.\.|\d{4}-\d\d|\.\w{2,5}$")


def topic_phrases(topic: Topic, similarity: Similarity, title: str = "") -> list[KeyPhrase]:
    """What a topic is about, best first. Its opening counts most, since people begin by naming their subject."""
    conversation = topic.conversation
    sentences = [*topic.questions, *(sentence for note in topic.notes for sentence in note.all_sentences)]
    sentences.sort(key=lambda sentence: sentence.turn)
    first = next((sentence for sentence in sentences if any(word.is_topical for word in sentence.words)), None)
    opening = min(1.6 + 0.08 * len(sentences), 3.5)
    passages = [(title_words(title, conversation.language), opening + 0.7)]
    passages += [
        (sentence.subject_words, opening if sentence is first else 1.2 if sentence.is_question else 1.0)
        for sentence in sentences
    ]
    return most_central(key_phrases(passages, conversation.language, conversation.names), topic.bag, similarity)


def page_phrases(page: DraftPage, similarity: Similarity, count: int) -> list[KeyPhrase]:
    """What a page's statements are about, favouring what its title and headings say."""
    sample = page.sample()
    heading_stems = stems_of(", ".join([page.title, *page.sections()]), page.language)
    phrases = key_phrases(((statement.parsed.words, 1.0) for statement in sample), page.language, first_names(sample))
    phrases = [phrase._replace(score=phrase.score * (2 if phrase.stems & heading_stems else 1)) for phrase in phrases]
    phrases = most_central(phrases, page.bag(), similarity, count + 3)
    min_share = 0.08 if page.language is english.ENGLISH else 0.18
    return [phrase for phrase in phrases[:count] if phrase.score >= min_share * phrases[0].score]


def most_central(
    phrases: list[KeyPhrase], bag: BagOfWords, similarity: Similarity, count: int = _CANDIDATES
) -> list[KeyPhrase]:
    """The best few phrases, weighed again by how well each stands for the whole."""
    area = similarity.area(bag)
    general = stems_of(area.name, bag.language) if area else frozenset()
    usual = stems_of(area.key_words, bag.language) if area else frozenset()
    best = [
        phrase._replace(names_field=bool(phrase.stems & general), is_usual=bool(phrase.stems & usual))
        for phrase in ranked(phrases)
    ]
    best = best[:count] + [phrase for phrase in best[count:] if phrase.names_field]
    centrality = similarity.centrality(bag, [phrase.text.lower() for phrase in best])
    return ranked(
        phrase._replace(score=phrase.score * (0.15 + max(weight, 0)))
        for phrase, weight in zip(best, centrality, strict=True)
    )


def heading_from(phrases: list[KeyPhrase], page: DraftPage, former_title: str = "") -> str:
    """A heading made from key phrases. It avoids the title's words, to set its topic apart from the page's."""
    general = stems_of(former_title or page.title, page.language)
    specific = ranked(
        phrase._replace(
            score=phrase.as_topic * (0.4 if phrase.stems <= general or (phrase.names_field and former_title) else 1)
        )
        for phrase in phrases
    )
    return name_from(specific, page.language)


def given_title(conversation: ParsedConversation) -> str:
    """The conversation's title, if it suits a page: a subject, not an occasion, a question or a file name."""
    title = one_line(conversation.title).rstrip(".!")
    words = [word for word in read_words(title, conversation.language) if word.kind is not WordKind.MARK]
    if not words or len(words) > 6 or len(title) > TITLE_CHARACTERS or _UNFIT_FOR_A_TITLE.search(title):
        return ""
    if refs_in(title) or any(
        word.lower in english.OCCASIONS or word.lower in conversation.language.first_person for word in words
    ):
        return ""
    if (
        words[-1].kind is WordKind.NUMBER
        and len(words) == 2
        and not any(words[0].stem in sentence.stems for sentence in conversation.sentences)
    ):
        return ""
    subject = [
        word
        for word in title_words(title, conversation.language)
        if word.is_topical and word.lower not in conversation.names
    ]
    return capitalised(title) if subject else ""


def fallback_title(topic: Topic) -> str:
    """A title for a topic in which no phrase stands out: its first few words, without addresses or markup."""
    language, opening = topic.conversation.language, topic.notes[0].sentences[0]
    if opening.segment.is_block or "://" in opening.text or refs_in(opening.text.replace("`", "")):
        return "Links and snippets"
    words = [word.text.strip("`") for word in opening.words if word.kind is not WordKind.MARK]
    return capitalised(shorten((" " if language.spaced else "").join(words), 48)) or "Notes"


def title_words(title: str, language: Language) -> list[Word]:
    """A title's words. Those that name the occasion count as vague, and title case does not make names of them."""
    words = _SEPARATORS.sub(" ", title).split()
    if language.code != "de":
        is_title_case = sum(word.istitle() for word in words) > len(words) / 2
        words = [
            word.lower() if word.istitle() and (is_title_case or not index) else word
            for index, word in enumerate(words)
        ]
    return [
        word._replace(kind=WordKind.VAGUE)
        if word.lower in english.OCCASIONS | english.FACETS or _is_serial_number(word)
        else word
        for word in read_words(" ".join(words), language)
    ]


def _is_serial_number(word: Word) -> bool:
    return sum(character.isdigit() for character in word.text) > 2
