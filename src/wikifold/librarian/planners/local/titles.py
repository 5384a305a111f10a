"""Keep a page's title true as subjects come and go: "Deploying" becomes "Deploying and rolling back"."""

import re

from wikifold.base.language import english
from wikifold.base.language.inflection import gerund
from wikifold.base.language.phrases import KeyPhrase, capitalised, key_phrases
from wikifold.base.language.words import read_words, stems_of
from wikifold.librarian.planners.local.drafts import DraftPage
from wikifold.librarian.planners.local.fields import FIELDS
from wikifold.librarian.planners.local.meaning import Similarity
from wikifold.librarian.planners.local.naming import TITLE_CHARACTERS, page_phrases, title_words

_MOST_PARTS = 3
_TOPICS_OF_A_FIELD = 4  # a page with this many headings and a full title may be named for its whole field
_SURELY_IN_FIELD = 0.52


def broadened(page: DraftPage, phrases: list[KeyPhrase], given: str, statements: int, meaning: Similarity) -> str:
    """The title once the page takes in some statements with these key phrases, from a talk titled `given`."""
    new = _new_subject(page, phrases, given, statements)
    if new is None or (len(page.sections()) >= _TOPICS_OF_A_FIELD and any(page.title == f.name for f in FIELDS)):
        return page.title
    parts = _parts(page) or [phrase.text for phrase in page_phrases(page, meaning, count=1)]
    if len(parts) >= _MOST_PARTS:
        if len(page.sections()) >= _TOPICS_OF_A_FIELD and (field := meaning.field(page.bag(), _SURELY_IN_FIELD)):
            return field.name
        # The first part anchors the title. Another gives way unless it heads a topic that outweighs the new one.
        weakest = min(parts[1:], key=lambda part: (_statements_under(part, page), _statements_on(part, page)))
        if _statements_under(weakest, page) >= statements:
            return page.title
        parts.remove(weakest)
    title = capitalised(page.language.listing([*parts, new.text]))
    return title if parts and len(title) <= TITLE_CHARACTERS else page.title


def narrowed(page: DraftPage) -> str:
    """The title without the parts that nothing on the page speaks of any more."""
    parts = _parts(page)
    left = [part for part in parts if _statements_on(part, page)]
    return capitalised(page.language.listing(left)) if left and left != parts else page.title


def _new_subject(page: DraftPage, phrases: list[KeyPhrase], given: str, statements: int) -> KeyPhrase | None:
    """The best phrase that the title lacks, if it is a subject and not a detail."""
    covered = stems_of(page.title, page.language)
    named = frozenset(word.stem for word in title_words(given, page.language) if word.is_topical)

    def claim(phrase: KeyPhrase) -> float:
        return phrase.as_topic * (1.4 if phrase.stems & named else 0.5 if _statements_on(phrase.text, page) else 1)

    new = max((phrase for phrase in phrases if not phrase.stems & covered), key=claim, default=None)
    if new is None:
        return None
    if len(named) == 1 and named <= new.stems and " " not in given:
        return new._replace(text=given if new.text[0].isupper() else given.lower())
    if new.stems & named or (new.position == 0 and new.mentions > 1):
        return new
    is_familiar = _statements_on(new.text, page) >= max(3, len(page.entries) / 3)
    is_strong = new.as_topic >= phrases[0].score * (0.75 if named and named <= covered else 0.4)
    is_passing = new is not phrases[0] and new.mentions == 1 and statements > 4
    return new if is_strong and not is_familiar and not is_passing else None


def _parts(page: DraftPage) -> list[str]:
    """The subjects that a title lists, each fit to stand in a longer list."""
    language = page.language
    parts = re.split(f"{re.escape(language.comma)}|{re.escape(language.conjunction)}| & ", page.title)
    is_clause = any(word.lower in english.BEFORE_VERBS - {"to"} for word in read_words(page.title, language))
    if not is_clause and all(len(part.split()) <= 4 for part in parts):
        return parts
    words = title_words(page.title, language)
    phrases = key_phrases([(words, 1.0)], language)[: _MOST_PARTS - 1]
    if is_clause and not phrases:
        return [gerund(word.lower) for word in words if word.is_topical][:1]
    return [phrase.text for phrase in sorted(phrases, key=lambda phrase: phrase.position)]


def _statements_under(part: str, page: DraftPage) -> int:
    stems = stems_of(part, page.language)
    return sum(
        len(entries) for heading, entries in page.sections().items() if stems <= stems_of(heading, page.language)
    )


def _statements_on(part: str, page: DraftPage) -> int:
    stems = stems_of(part, page.language)
    return sum(bool(stems & entry.reading.stems) for entry in page.entries)
