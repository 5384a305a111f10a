"""Checks an edit's quotes against the briefing's messages, and its text against those."""

from datetime import datetime
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from wikifold.base.clock import offset_minutes
from wikifold.base.text import SafeText, shorten
from wikifold.markdown.relative_dates import relative_words
from wikifold.plans.briefing import MASK
from wikifold.plans.edits.base import PlanModel
from wikifold.plans.wording import InvalidEditError
from wikifold.store.tables import Evidence
from wikifold.wiki.grounding import find_quote, is_long_enough

if TYPE_CHECKING:
    from wikifold.plans.checker import PlanChecker


class Source(PlanModel):
    message: int = Field(description="The message's number in the briefing.")
    quote: SafeText = Field(description="Words copied exactly from that message.")


class CheckedQuote(BaseModel):
    """A quote in the message's own words, with who said it and when."""

    transcript_id: str
    message: int
    quote: str
    speaker: str
    said_at: datetime
    date_assumed: bool
    undated: bool = False
    as_of: datetime | None = None

    def as_evidence(self) -> Evidence:
        return Evidence(statement_id="", utc_offset=offset_minutes(self.said_at), **dict(self))


def check_sourced_text(
    checker: "PlanChecker", text: str, sources: list[Source], replaced: str = ""
) -> tuple[list[CheckedQuote], str]:
    quotes = check_quotes(checker, sources)
    source_text = "\n\n".join(checker.messages[source.message].content for source in sources)
    text = checker.wording.statement(text, "\n\n".join(filter(None, [source_text, replaced])))
    carried = [words for words in relative_words(replaced) & relative_words(text) if words not in source_text.lower()]
    if carried:
        raise InvalidEditError(
            f"{min(carried)!r} counts from the day of the replaced statement; give its date, or use other words"
        )
    return quotes, text


def check_quotes(checker: "PlanChecker", sources: list[Source]) -> list[CheckedQuote]:
    quotes: dict[int, CheckedQuote] = {}
    has_telling_quote = False
    for source in sources:
        message = checker.messages.get(source.message)
        quote = _find_unmasked_quote(source.quote, message.content) if message else None
        if message is None or quote is None:
            raise InvalidEditError(_explain_misquote(checker, source))
        has_telling_quote = has_telling_quote or is_long_enough(quote, message.content)
        quotes.setdefault(
            source.message,
            CheckedQuote(
                transcript_id=message.transcript_id,
                message=message.number,
                quote=quote,
                speaker=message.speaker,
                said_at=message.said_at,
                date_assumed=message.date_assumed,
                undated=message.undated,
            ),
        )
    if not has_telling_quote:
        raise InvalidEditError("it needs a source with a quote of a few words at least")
    return list(quotes.values())


def _explain_misquote(checker: "PlanChecker", source: Source) -> str:
    quote = shorten(source.quote, 60)
    if MASK in source.quote:
        return "words quoted from the wiki are no source"
    for label, message in checker.messages.items():
        if _find_unmasked_quote(source.quote, message.content):
            return f"the quote {quote!r} is in message {label}, not {source.message}"
    return f"the quote {quote!r} is not in message {source.message}; copy one unbroken run of its words"


def _find_unmasked_quote(quote: str, content: str) -> str | None:
    """The quote as it was written, unless it reaches into what was masked as the wiki's own text."""
    return next(filter(None, (find_quote(quote, part) for part in content.split(MASK))), None)
