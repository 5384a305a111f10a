"""Tells whether a text owes any of its words to the transcript that is being forgotten."""

import re
from collections.abc import Iterable

from sqlalchemy import tuple_
from sqlmodel import Session, col, select

from wikifold.forgetting.words import words_of
from wikifold.librarian.briefing.relevance import count_stems
from wikifold.store.tables import Evidence, Message, Statement, Transcript

_ADDED_BY_US = re.compile(r"\b\d{4}-\d\d(?:-\d\d)?\b|\bPage:\w+")  # dates and links, which nobody said
_ROOT_LETTERS = 7


def stems_of(texts: Iterable[str]) -> set[str]:
    return {term for text in texts for term in count_stems(text)}


def roots_of(text: str) -> set[str]:
    """Looser than stems: "diagnosed" and "diagnosis" have one root, and so have "71,300" and "71300"."""
    return {stem[:_ROOT_LETTERS] if stem.isalpha() else stem for stem in stems_of(words_of(text))}


def owes(text: str, lost: set[str], left: set[str]) -> bool:
    """Whether it has a word that was in what is lost, and is not in what is left."""
    return bool((stems_of([text]) & lost) - left)


def is_borne_out(text: str, left: set[str]) -> bool:
    """For what a model made of the transcript, which may give it away in other words: every word must be left."""
    return stems_of([text]) <= left


def particulars(texts: Iterable[str]) -> set[str]:
    """The stems of the names and numbers in statements: what a later one might borrow, and gives most away."""
    words = (word for text in texts for word in _ADDED_BY_US.sub(" ", text).split())
    return stems_of(word for word in words if not (word.isascii() and word.islower()) or any(map(str.isdigit, word)))


def words_of_sources(session: Session, page_id: str) -> set[str]:
    """The stems of all the messages that a page's statements cite, with their speakers and titles."""
    cited = select(Evidence.transcript_id, Evidence.message).join(Statement)
    cited = cited.where(Statement.page_id == page_id, Statement.state == "current")
    query = select(Message.content, Message.name, Transcript.title).join(Transcript)
    rows = session.exec(query.where(tuple_(col(Message.transcript_id), col(Message.number)).in_(cited)))
    return stems_of({text for row in rows for text in row if text})
