"""Finds the names on a wiki's pages that the registry lacks."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from pydantic import BaseModel
from sqlmodel import Session, col, select

from wikifold.base.language.lexicon import frequencies
from wikifold.base.language.terms import STOP_WORDS
from wikifold.base.text import name_key
from wikifold.base.vocabulary import ABOUT_ONE_THING, PageType
from wikifold.markdown.blocks import parse
from wikifold.store.tables import Alias, Page
from wikifold.wiki.pages.lookup import LISTED

_NAME_WORD = r"[^\W\d_a-zà-ÿа-я][^\W_]*[+#]*(?:[-'’][^\W\d_a-z][^\W_]*)*"
_NAME = re.compile(
    rf"(?<![\w/.:@-]){_NAME_WORD}(?: (?:(?:de|da|van|von|del|al) )?{_NAME_WORD}){{0,3}}(?: \d{{1,3}}\b(?![.,:-]\d))?"
)
_NOT_PROSE = re.compile(r"`[^`\n]*`|\]\([^()\s]*\)|\b(?:https?://|Page:|Transcript:|Wiki:)\S+")
_NON_NAMES = STOP_WORDS | {"ok", "okay", "yeah", "hey", "hi", "oh", "wow", "thanks", "user", "assistant"}
_MIN_MENTIONS = 3

# Scripts without spaces are read a character at a time.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+[+#]*")
_SHORTEST_UNSPACED = 3
_COMMON_ZIPF = 3.5
_CALENDAR = re.compile(
    r"((mon|tues|wednes|thurs|fri|satur|sun)days?|january|february|march|april|may|june|july|august|september|october"
    r"|november|december)( \d+)?"
)


class Unregistered(BaseModel):
    name: str
    type: PageType
    page_id: str  # the page that is about it, or that mentions it most
    page_title: str
    mentions: int
    is_title: bool


def find_unregistered(session: Session, wiki_id: str) -> list[Unregistered]:
    """Names missing from the registry: titles of pages about one thing, then recurring names, most mentioned first."""
    registered_keys = set(
        session.exec(select(Alias.key).where(Alias.wiki_id == wiki_id, col(Alias.entity_id).is_not(None)))
    )
    pages = session.exec(select(Page).where(Page.wiki_id == wiki_id, LISTED).order_by(col(Page.created_at))).all()
    mentions = _count_mentions(pages)
    by_id, by_title = {page.id: page for page in pages}, {page.title_key: page for page in reversed(pages)}
    candidates = {}
    titles = (page.title for page in pages if page.type in ABOUT_ONE_THING)
    for name in (*titles, *(name for name, counts in mentions.items() if counts.total() >= _MIN_MENTIONS)):
        if (key := name_key(name)) not in registered_keys and key not in candidates:
            page = by_title.get(key) or by_id[mentions[name].most_common(1)[0][0]]
            is_title = page.title_key == key
            candidates[key] = Unregistered(
                name=name,
                type=page.type if is_title and page.type in ABOUT_ONE_THING else "entity",
                page_id=page.id,
                page_title=page.title,
                mentions=mentions[name].total(),
                is_title=is_title,
            )
    return sorted(
        candidates.values(), key=lambda candidate: (not candidate.is_title, -candidate.mentions, candidate.name)
    )


def _count_mentions(pages: Sequence[Page]) -> dict[str, Counter[str]]:
    """Mention counts by name, then by page.

    A sentence's first word has a capital anyway, so a name that opens one is judged by its other mentions.
    """
    mentions: dict[str, Counter[str]] = defaultdict(Counter)
    doubtful = []
    for page in pages:
        for text in (piece.text for piece in parse(page.content) if piece.ends_in_prose):
            for match in _NAME.finditer(_NOT_PROSE.sub("|", text)):
                if _opens_a_sentence(match) and is_common(match[0].split()[0]):
                    doubtful.append((match[0], page.id))
                elif _may_be_a_name(match[0]):
                    mentions[match[0]][page.id] += 1
    certain = set(mentions)
    for phrase, page_id in doubtful:
        first, _, rest = phrase.partition(" ")
        name = (
            rest if phrase not in certain and (rest in certain or first.lower() in _NON_NAMES or not rest) else phrase
        )
        if _may_be_a_name(name):
            mentions[name][page_id] += 1
    return mentions


def _may_be_a_name(text: str) -> bool:
    """Whether a text looks like a name. Names in scripts without capitals are never detected."""
    return text[:1].isupper() and len(text) > 1 and not _is_a_date(text) and text.lower() not in _NON_NAMES


# Telling names from other words in running text.


def name_pattern(names: Iterable[str]) -> re.Pattern[str]:
    """Matches any of one subject's names as whole words. "Tom Baker" is somebody else than "Tom", for all we know."""
    letter = rf"[^\W{_UNSPACED}]"
    return re.compile(rf"(?<!{letter})(?:{'|'.join(map(re.escape, names))})(?!{letter}| [A-Z][a-z])")


class NameFinder:
    """Finds known names in texts, in time that follows the text and not the number of names."""

    def __init__(self, names: Iterable[tuple[str, str]]) -> None:
        self._owners: dict[tuple[str, ...], tuple[str, str]] = {}
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for name, owner_id in names:
            words = tuple(_WORD.findall(name.casefold()))
            if len("".join(words)) >= _SHORTEST_UNSPACED and not _is_a_date(name):
                self._owners[words] = (name, owner_id)
                self._lengths[words[0]].add(len(words))

    def find(self, text: str) -> list[str]:
        """The ids for the longest names in a text. "Gate 1" is not in "Gate 14", nor "Gate" in "Gate 14"."""
        matches = list(_WORD.finditer(text))
        words = [match[0].casefold() for match in matches]
        owner_ids, next_free = [], 0
        for start, word in enumerate(words):
            for length in sorted(self._lengths.get(word, ()), reverse=True) if start >= next_free else ():
                name, owner_id = self._owners.get(tuple(words[start : start + length]), ("", ""))
                if owner_id and not _adjacent_word(matches, start + length - 1, 1).isdigit():
                    adjacent_initials = _adjacent_word(matches, start, -1)[:1] + _adjacent_word(matches, start, 1)[:1]
                    if length > 1 or (
                        _is_a_name(matches[start], name) and adjacent_initials == adjacent_initials.lower()
                    ):
                        owner_ids.append(owner_id)
                        next_free = start + length
                        break
        return owner_ids


def _adjacent_word(matches: list[re.Match[str]], index: int, side: int) -> str:
    """The word before or after, if only a space is between. "Michael Jordan" is not the Jordan whom we know."""
    first, second = sorted((index, index + side))
    are_close = first >= 0 and second < len(matches) and matches[second].start() - matches[first].end() == 1
    return matches[index + side][0] if are_close and matches[first].string[matches[first].end()] == " " else ""


def _is_a_name(word: re.Match[str], name: str) -> bool:
    """Whether a lone word is this name, which only its capital can show."""
    return word[0] == name and not name.islower() and not (_opens_a_sentence(word) and is_common(name))


def _opens_a_sentence(word: re.Match[str]) -> bool:
    before = word.string[max(word.start() - 8, 0) : word.start()].rstrip(" (*_[")[-1:]
    return not (before.isalnum() or before == ",")


def _is_a_date(name: str) -> bool:
    return _CALENDAR.fullmatch(name.lower()) is not None


def is_common(word: str) -> bool:
    """Whether a word is everyday English, so that its capital at the start of a sentence means nothing."""
    return word[1:].islower() and frequencies("en").get(word.casefold(), 0) >= _COMMON_ZIPF
