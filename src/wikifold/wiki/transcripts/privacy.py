"""What of a conversation may be kept: no private text, no model's reasoning, and no title made from either."""

import re
from collections.abc import Sequence

from wikifold.base.redaction.private import drop_private
from wikifold.base.redaction.reasoning import drop_reasoning

# A few letters stand for a word, so that "divorcing" gives "Divorce" away. Chinese and Japanese go by character.
_WORD_START = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|\b[^\W_]{3,5}")


def public_text(role: str, content: str) -> str:
    """A message's text without private text and reasoning. Its secrets are still in it."""
    # Reasoning that names the private tag must not hide the reply, nor private text be ended by reasoning's tags.
    return drop_private(drop_reasoning(drop_private(content, closed_only=True), by_model=role != "user"))


def public_title(title: str | None, written: Sequence[str], public: Sequence[str]) -> str | None:
    """The title, unless it tells of what only private text says. Chat programs make theirs from all that was typed.

    `written` has each message's text as it came, and `public` what `public_text` left of it.
    """
    title = title and drop_private(title).strip()
    changed = [text for text, left in zip(written, public, strict=True) if text != left and drop_private(text) != text]
    if not (title and changed):
        return title or None
    private_words = _word_starts(changed) - _word_starts(public)
    return title if any(map(str.strip, public)) and private_words.isdisjoint(_word_starts([title])) else None


def _word_starts(texts: Sequence[str]) -> set[str]:
    return {start for text in texts for start in _WORD_START.findall(text.casefold())}
