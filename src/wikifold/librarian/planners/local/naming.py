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
from wikifold.librarian.planners.local.meaning import Similarity
from wikifold.librarian.planners.local.topics import Topic
from wikifold.markdown.links import refs_in

_CANDIDATES = 6
TITLE_CHARACTERS = 64
_SEPARATORS = re.compile(r"_|\.\w{2,5}$")  # of a file name
_UNFIT_FOR_A_TITLE = re.compile(r"[?？…`*_\[\]<>|#/\\]|\.\.\.|\d{4}-\d\d|\.\w{2,5}$")


def topic_phrases(topic: Topic, meaning: Similarity, title: str = "") -> list[KeyPhrase]:
    """What a topic is about, best first. Its opening counts most, since people begin by naming their subject."""
    talk = topic.talk
    sentences = [*topic.questions, *(sentence for note in topic.notes for sentence in note.all_sentences)]
    sentences.sort(key=lambda sentence: sentence.turn)
    first = next((sentence for sentence in sentences if any(word.is_topical for word in sentence.words)), None)
    opening = min(1.6 + 0.08 * len(sentences), 3.5)
    passages = [(title_words(title, talk.language), opening + 0.7)]
    passages += [(s.telling_words, opening if s is first else 1.2 if s.is_question else 1.0) for s in sentences]
    return most_central(key_phrases(passages, talk.language, talk.names), topic.bag, meaning)


def page_phrases(page: DraftPage, meaning: Similarity, count: int) -> list[KeyPhrase]:
    """What a page's statements are about, favouring what its title and headings say."""
    sample = page.sample()
    named = stems_of(", ".join([page.title, *page.sections()]), page.language)
    phrases = key_phrases(((entry.reading.words, 1.0) for entry in sample), page.language, first_names(sample))
    phrases = [phrase._replace(score=phrase.score * (2 if phrase.stems & named else 1)) for phrase in phrases]
    phrases = most_central(phrases, page.bag(), meaning, count + 3)
    least = 0.08 if page.language is english.ENGLISH else 0.18
    return [phrase for phrase in phrases[:count] if phrase.score >= least * phrases[0].score]


def most_central(
    phrases: list[KeyPhrase], bag: BagOfWords, meaning: Similarity, count: int = _CANDIDATES
) -> list[KeyPhrase]:
    """The best few, weighed again by how well each stands for the whole."""
    field = meaning.field(bag)
    general = stems_of(field.name, bag.language) if field else frozenset()
    usual = stems_of(field.key_words, bag.language) if field else frozenset()
    best = [p._replace(names_field=bool(p.stems & general), is_usual=bool(p.stems & usual)) for p in ranked(phrases)]
    best = best[:count] + [phrase for phrase in best[count:] if phrase.names_field]
    centrality = meaning.centrality(bag, [phrase.text.lower() for phrase in best])
    return ranked(p._replace(score=p.score * (0.15 + max(c, 0))) for p, c in zip(best, centrality, strict=True))


def heading_from(phrases: list[KeyPhrase], page: DraftPage, former_title: str = "") -> str:
    """A heading should tell its topic from the rest of the page, so the page's own words are avoided."""
    general = stems_of(former_title or page.title, page.language)
    specific = ranked(
        p._replace(score=p.as_topic * (0.4 if p.stems <= general or (p.names_field and former_title) else 1))
        for p in phrases
    )
    return name_from(specific, page.language)


def given_title(talk: ParsedConversation) -> str:
    """The talk's own title, if it would do for a page: a subject, not an occasion, a question or a file name."""
    title = one_line(talk.title).rstrip(".!")
    words = [word for word in read_words(title, talk.language) if word.kind is not WordKind.MARK]
    if not words or len(words) > 6 or len(title) > TITLE_CHARACTERS or _UNFIT_FOR_A_TITLE.search(title):
        return ""
    if refs_in(title) or any(
        word.lower in english.OCCASIONS or word.lower in talk.language.first_person for word in words
    ):
        return ""
    if (
        words[-1].kind is WordKind.NUMBER
        and len(words) == 2
        and not any(words[0].stem in s.stems for s in talk.sentences)
    ):
        return ""
    subject = [word for word in title_words(title, talk.language) if word.is_topical and word.lower not in talk.names]
    return capitalised(title) if subject else ""


def fallback_title(topic: Topic) -> str:
    """For a topic in which no phrase stands out: its first few words, without addresses or markup."""
    language, opening = topic.talk.language, topic.notes[0].sentences[0]
    if opening.piece.is_block or "://" in opening.text or refs_in(opening.text.replace("`", "")):
        return "Links and snippets"
    words = [word.text.strip("`") for word in opening.words if word.kind is not WordKind.MARK]
    return capitalised(shorten((" " if language.spaced else "").join(words), 48)) or "Notes"


def title_words(title: str, language: Language) -> list[Word]:
    """Without those that name the occasion, and without the capitals that would make a name of each."""
    words = _SEPARATORS.sub(" ", title).split()
    if language.code != "de":
        is_title_case = sum(word.istitle() for word in words) > len(words) / 2
        words = [w.lower() if w.istitle() and (is_title_case or not at) else w for at, w in enumerate(words)]
    return [
        word._replace(kind=WordKind.VAGUE)
        if word.lower in english.OCCASIONS | english.FACETS or _is_serial(word)
        else word
        for word in read_words(" ".join(words), language)
    ]


def _is_serial(word: Word) -> bool:
    return sum(character.isdigit() for character in word.text) > 2
