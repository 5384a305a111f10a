"""Finds the names on a wiki's pages that the registry lacks."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from pydantic import BaseModel
from sqlmodel import Session, col, select

from wikifold.base.language.terms import STOP_WORDS
from wikifold.base.text import name_key
from wikifold.base.vocabulary import ABOUT_ONE_THING, PageType
from wikifold.markdown.blocks import parse
from wikifold.store.tables import Alias, Page
from wikifold.wiki.entities.spotting import is_a_date, is_common, opens_a_sentence
from wikifold.wiki.pages.lookup import LISTED

_WORD = r"[^\W\d_a-zà-ÿа-я][^\W_]*[+#]*(?:[-'’][^\W\d_a-z][^\W_]*)*"
_NAME = re.compile(
    rf"(?<![\w/.:@-]){_WORD}(?: (?:(?:de|da|van|von|del|al) )?{_WORD}){{0,3}}(?: \d{{1,3}}\b(?![.,:-]\d))?"
)
_NOT_PROSE = re.compile(r"`[^`\n]*`|\]\([^()\s]*\)|\b(?:https?://|Page:|Transcript:|Wiki:)\S+")
_NON_NAMES = STOP_WORDS | {"ok", "okay", "yeah", "hey", "hi", "oh", "wow", "thanks", "user", "assistant"}
_MIN_MENTIONS = 3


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
                if opens_a_sentence(match) and is_common(match[0].split()[0]):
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
    return text[:1].isupper() and len(text) > 1 and not is_a_date(text) and text.lower() not in _NON_NAMES
