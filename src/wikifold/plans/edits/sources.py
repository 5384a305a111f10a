"""Checks an edit's quotes against the briefing's messages, and its text against those."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from pydantic import BaseModel, Field

from wikifold.base.clock import offset_minutes
from wikifold.base.language.terms import count_stems, statement_stems
from wikifold.base.text import SafeText, shorten
from wikifold.markdown.relative_dates import relative_words
from wikifold.plans.briefing import MASK, BriefedMessage
from wikifold.plans.edits.base import PlanModel
from wikifold.plans.wording import InvalidEditError
from wikifold.store.tables import Evidence
from wikifold.wiki.grounding import find_quote, is_long_enough, sentence_around, updated_code
from wikifold.wiki.grounds import MESSAGES_BEFORE, Grounds, as_context, is_about_the_same, near_quote, quoted_sentence
from wikifold.wiki.verification import Said, likeliest_source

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


class _MisquoteError(InvalidEditError):
    """A quote that is in no message."""


class Cited(NamedTuple):
    """A message of the briefing, and words of it exactly as they were written."""

    message: BriefedMessage
    quote: str

    def checked(self) -> CheckedQuote:
        message = self.message
        return CheckedQuote(
            transcript_id=message.transcript_id,
            message=message.number,
            quote=self.quote,
            speaker=message.speaker,
            said_at=message.said_at,
            date_assumed=message.date_assumed,
            undated=message.undated,
        )

    @property
    def passage(self) -> str:
        """The part of the message around the quote that is not masked as the wiki's own text."""
        return next(part for part in self.message.content.split(MASK) if self.quote in part)

    @property
    def sentence(self) -> str:
        return sentence_around(self.quote, self.passage)

    def as_statement(self) -> str:
        return quoted_sentence(self.message.speaker, self.quote, self.passage)


@dataclass
class Sourced:
    """An edit's text with its real sources, and what it says that they don't."""

    text: str
    cited: list[Cited]
    grounds: Grounds
    faults: list[str]

    @property
    def quotes(self) -> list[CheckedQuote]:
        return [cited.checked() for cited in self.cited]

    def closest_source(self) -> Cited:
        """The source whose sentence best stands in for the text. A person's word comes before an assistant's."""
        words = statement_stems(self.text)

        def rank(cited: Cited) -> tuple[bool, int]:
            shared = len(words & statement_stems(cited.sentence))
            return bool(shared) and cited.message.role != "assistant", shared

        return max(self.cited, key=rank)


class SourceChecker:
    """Finds an edit's sources among the briefing's messages, and compares its text with them."""

    def __init__(self, checker: "PlanChecker") -> None:
        self._checker, self._messages = checker, checker.messages

    def check_text(self, text: str, sources: list[Source], page_id: str, replaced: Said | None = None) -> Sourced:
        """Check a new statement's text, and return it as it will stand on the page."""
        wording, old_text = self._checker.wording, replaced.text if replaced else ""
        claim = wording.with_page_ids(text)
        found = self.check_claim(claim, sources, page_id, replaced)
        source_text = "\n\n".join(cited.message.content for cited in found.cited)
        updated = updated_code(text, old_text, source_text) if old_text else []
        found.text = wording.statement(text, "\n\n".join(filter(None, [source_text, old_text, *updated])))
        relative = relative_words(old_text) & relative_words(found.text)
        if carried := [words for words in relative if words not in source_text.lower()]:
            raise InvalidEditError(
                f"{min(carried)!r} counts from the day of the replaced statement; give its date, or use other words"
            )
        return found

    def check_claim(self, text: str, sources: list[Source], page_id: str, replaced: Said | None = None) -> Sourced:
        """Compare a text with its sources. If those are beside the point and another message says it, cite that."""

        def against(cited: list[Cited]) -> Sourced:
            grounds = self.grounds(cited, page_id, replaced)
            return Sourced(text, cited, grounds, grounds.faults(text) if self._checker.verifies else [])

        try:
            given = against(self.find(sources, text))
        except _MisquoteError:
            if (likeliest := self._likeliest(text)) and not (found := against([likeliest])).faults:
                return found
            raise
        # A cited sentence on the same subject may be the correction of the one that agrees.
        if given.faults and not any(is_about_the_same(text, cited.sentence, ()) for cited in given.cited):
            likeliest = self._likeliest(text)
            if likeliest and not (found := against([likeliest])).faults:
                return found
        return given

    def find(self, sources: list[Source], text: str = "") -> list[Cited]:
        """Each source's quote in its message, or if it is not there, in the nearest that has it."""
        found: dict[int, Cited] = {}
        has_telling_quote = False
        for source in sources:
            cited = self._locate(source, text)
            has_telling_quote = has_telling_quote or is_long_enough(cited.quote, cited.message.content)
            found.setdefault(cited.message.label, cited)
        if not has_telling_quote:
            raise InvalidEditError("it needs a source with a quote of a few words at least")
        return list(found.values())

    def grounds(self, cited: list[Cited], page_id: str, replaced: Said | None = None) -> Grounds:
        checker = self._checker
        if not checker.verifies:
            return Grounds([])
        cited = sorted(cited, key=lambda source: source.message.label)
        before = dict.fromkeys(said for source in cited for said in self._before[source.message.label])
        transcript_ids = {source.message.transcript_id for source in cited}
        titles = [window.title for window in checker.briefing.windows if window.transcript_id in transcript_ids]
        return Grounds(
            sources=[near_quote(_said(source.message), source.quote) for source in cited],
            context=[*before, *filter(None, [replaced])],
            subjects=list(filter(None, [*titles, *self._titles_of(page_id)])),
            full_names=checker.full_names,
            people=checker.people,
        )

    def _titles_of(self, page_id: str) -> list[str]:
        """What a page's statements may call its subject. A planner can't bring in a name by making it a title."""
        checker = self._checker
        if page_id in checker.people:
            return []
        known, title = checker.known_pages.get(page_id), checker.titles.get(page_id, "")
        is_new_title = not known or known.title != title
        return [known.title if known else "", title if is_new_title and statement_stems(title) <= self._stems else ""]

    def _locate(self, source: Source, text: str) -> Cited:
        message = self._messages.get(source.message)
        if message and (quote := _find_unmasked_quote(source.quote, message.content)):
            return Cited(message, quote)
        if MASK in source.quote:
            raise InvalidEditError("words quoted from the wiki are no source")
        for other in sorted(self._messages.values(), key=lambda other: abs(other.label - source.message)):
            if quote := _find_unmasked_quote(source.quote, other.content):
                return Cited(other, quote)
        if message and text and (cited := _likeliest_in(text, [message])):
            return cited
        raise _MisquoteError(
            f"the quote {shorten(source.quote, 60)!r} is not in message {source.message}; "
            "copy one unbroken run of its words"
        )

    def _likeliest(self, text: str) -> Cited | None:
        return _likeliest_in(text, list(self._messages.values()))

    @cached_property
    def _before(self) -> dict[int, list[Said]]:
        """Each message's context, by its label."""
        before = {}
        for window in self._checker.briefing.windows:
            said = [_said(message) for message in (*window.earlier, *window.messages)]
            for index, message in enumerate(window.messages, len(window.earlier)):
                before[message.label] = as_context(said[max(index - MESSAGES_BEFORE, 0) : index])
        return before

    @cached_property
    def _stems(self) -> frozenset[str]:
        return frozenset(count_stems(" ".join(message.content for message in self._messages.values())))


def _said(message: BriefedMessage) -> Said:
    day = None if message.undated else message.said_at.date()
    return Said(message.content.replace(MASK, "\n\n"), message.speaker, day, message.role)


def _likeliest_in(text: str, messages: list[BriefedMessage]) -> Cited | None:
    if found := likeliest_source(text, [_said(message) for message in messages]):
        message = messages[found[0]]
        if quote := _find_unmasked_quote(found[1], message.content):
            return Cited(message, quote)
    return None


def _find_unmasked_quote(quote: str, content: str) -> str | None:
    """The quote as it was written, unless it reaches into what was masked as the wiki's own text."""
    return next(filter(None, (find_quote(quote, part) for part in content.split(MASK))), None)
