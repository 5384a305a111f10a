"""Keep a page's title true as subjects come and go: "Deploying" becomes "Deploying and rolling back"."""

import re

from wikifold.base.language import english
from wikifold.base.language.inflection import gerund
from wikifold.base.language.phrases import KeyPhrase, capitalised, key_phrases
from wikifold.base.language.words import read_words, stems_of
from wikifold.librarian.planners.local.drafts import DraftPage
from wikifold.librarian.planners.local.naming import TITLE_CHARACTERS, page_phrases, title_words
from wikifold.librarian.planners.local.similarity import Similarity
from wikifold.librarian.planners.local.subject_areas import SUBJECT_AREAS

_MAX_PARTS = 3
_TOPICS_OF_AN_AREA = 4  # a page with this many headings and a full title may be named for its whole area
_SURELY_IN_AREA = 0.52


def broaden_title(
    page: DraftPage, phrases: list[KeyPhrase], given_title: str, statement_count: int, similarity: Similarity
) -> str:
    """The title once the page gains statements with these key phrases, from a conversation titled `given_title`."""
    subject = _new_subject(page, phrases, given_title, statement_count)
    if subject is None or (
        len(page.sections()) >= _TOPICS_OF_AN_AREA and any(page.title == area.name for area in SUBJECT_AREAS)
    ):
        return page.title
    parts = _title_parts(page) or [phrase.text for phrase in page_phrases(page, similarity, count=1)]
    if len(parts) >= _MAX_PARTS:
        if len(page.sections()) >= _TOPICS_OF_AN_AREA and (area := similarity.area(page.bag(), _SURELY_IN_AREA)):
            return area.name
        # The first part anchors the title. Another gives way unless it heads a topic that outweighs the new one.
        weakest = min(parts[1:], key=lambda part: (_count_under_heading(part, page), _count_mentions(part, page)))
        if _count_under_heading(weakest, page) >= statement_count:
            return page.title
        parts.remove(weakest)
    title = capitalised(page.language.listing([*parts, subject.text]))
    return title if parts and len(title) <= TITLE_CHARACTERS else page.title


def narrow_title(page: DraftPage) -> str:
    """The title without the parts that nothing on the page speaks of any more."""
    parts = _title_parts(page)
    remaining = [part for part in parts if _count_mentions(part, page)]
    return capitalised(page.language.listing(remaining)) if remaining and remaining != parts else page.title


def _new_subject(page: DraftPage, phrases: list[KeyPhrase], given_title: str, statement_count: int) -> KeyPhrase | None:
    """The best phrase that the title lacks, if it is a subject and not a detail."""
    covered = stems_of(page.title, page.language)
    given_stems = frozenset(word.stem for word in title_words(given_title, page.language) if word.is_topical)

    def strength(phrase: KeyPhrase) -> float:
        return phrase.as_topic * (
            1.4 if phrase.stems & given_stems else 0.5 if _count_mentions(phrase.text, page) else 1
        )

    subject = max((phrase for phrase in phrases if not phrase.stems & covered), key=strength, default=None)
    if subject is None:
        return None
    if len(given_stems) == 1 and given_stems <= subject.stems and " " not in given_title:
        return subject._replace(text=given_title if subject.text[0].isupper() else given_title.lower())
    if subject.stems & given_stems or (subject.position == 0 and subject.mentions > 1):
        return subject
    is_familiar = _count_mentions(subject.text, page) >= max(3, len(page.statements) / 3)
    is_strong = subject.as_topic >= phrases[0].score * (0.75 if given_stems and given_stems <= covered else 0.4)
    is_passing = subject is not phrases[0] and subject.mentions == 1 and statement_count > 4
    return subject if is_strong and not is_familiar and not is_passing else None


def _title_parts(page: DraftPage) -> list[str]:
    """The subjects that a title lists, each fit to stand in a longer list."""
    language = page.language
    parts = re.split(f"{re.escape(language.comma)}|{re.escape(language.conjunction)}| & ", page.title)
    is_clause = any(word.lower in english.BEFORE_VERBS - {"to"} for word in read_words(page.title, language))
    if not is_clause and all(len(part.split()) <= 4 for part in parts):
        return parts
    words = title_words(page.title, language)
    phrases = key_phrases([(words, 1.0)], language)[: _MAX_PARTS - 1]
    if is_clause and not phrases:
        return [gerund(word.lower) for word in words if word.is_topical][:1]
    return [phrase.text for phrase in sorted(phrases, key=lambda phrase: phrase.position)]


def _count_under_heading(part: str, page: DraftPage) -> int:
    stems = stems_of(part, page.language)
    return sum(
        len(statements) for heading, statements in page.sections().items() if stems <= stems_of(heading, page.language)
    )


def _count_mentions(part: str, page: DraftPage) -> int:
    stems = stems_of(part, page.language)
    return sum(bool(stems & statement.parsed.stems) for statement in page.statements)
