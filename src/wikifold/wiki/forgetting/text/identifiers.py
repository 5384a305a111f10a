"""Reports addresses, handles and identifiers that have a forgotten name inside them.

They are not erased, since "martinez@example.com" may have nothing to do with Martin.
"""

import re
from collections.abc import Sequence
from functools import partial

from sqlmodel import Session

from wikifold.store.tables import Message, Page
from wikifold.wiki.forgetting.report import ForgottenText
from wikifold.wiki.forgetting.text.eraser import Eraser
from wikifold.wiki.forgetting.text.phrases import is_identifying_word
from wikifold.wiki.forgetting.text.scan import rows_holding
from wikifold.wiki.forgetting.text.spans import ErasedSpan
from wikifold.wiki.forgetting.text.transcripts import may_be_shown
from wikifold.wiki.forgetting.words import squash, words_of

_TOKEN = re.compile(r"[\w@#](?:[\w@#.+/:-]*\w)?")
_NO_PLAIN_WORD = re.compile(r"[@#_/\d]|\w\.\w|[a-z][A-Z]")
_WORDS_OF_A_NAME = 3
_SHORTEST_NAME = 3


def report_identifiers(session: Session, wiki_id: str, given: Sequence[str], report: ForgottenText) -> None:
    """Report the identifiers that still hold a name. Call this once the `given` phrases are erased."""
    short = (words for words in map(words_of, given) if len(words) <= _WORDS_OF_A_NAME)
    names = {word for words in short for word in words if is_identifying_word(word) and len(word) >= _SHORTEST_NAME}
    if not names:
        return
    find = partial(_find_identifiers, names)
    holders = [
        (f"Page:{page.id}", f"{page.title}\n{page.content}")
        for page in rows_holding(session, wiki_id, Page, Eraser(find))
    ]
    holders += [
        (f"Transcript:{message.transcript_id}#m{message.number}", message.content)
        for message in rows_holding(session, wiki_id, Message, Eraser(find))
        if may_be_shown(session, message)
    ]
    for where, text in holders:
        for start, end, _ in find(text):
            report.add("to_check", where, text[start:end])


def _find_identifiers(names: set[str], text: str) -> list[ErasedSpan]:
    squashed = squash(text)
    if not (present := [name for name in names if name in squashed]):
        return []
    tokens = (token for token in _TOKEN.finditer(text) if _NO_PLAIN_WORD.search(token[0]))
    return [
        ErasedSpan(*token.span())
        for token in tokens
        if any(name in word for word in words_of(token[0]) for name in present)
    ]
