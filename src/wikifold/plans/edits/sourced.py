"""Edits that rest on quotes from a transcript. Once checked, each is a `Write`."""

from datetime import datetime
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, Field

from wikifold.base.clock import offset_minutes
from wikifold.base.text import SafeText, shorten
from wikifold.base.vocabulary import RELATIONS, Relation
from wikifold.markdown.blocks import hash_text
from wikifold.markdown.relative_dates import relative_words
from wikifold.plans.briefing import MASK
from wikifold.plans.edits.base import Edit, PlanModel
from wikifold.plans.wording import InvalidEditError
from wikifold.store.tables import Evidence
from wikifold.wiki import lifecycle
from wikifold.wiki.grounding import find_quote, is_long_enough
from wikifold.wiki.pages.editor import PageEditor
from wikifold.wiki.receipts import LeftOut

if TYPE_CHECKING:
    from wikifold.plans.applier import PlanApplier
    from wikifold.plans.checker import PlanChecker

_LONG_BLOCK = 160  # characters


class Source(PlanModel):
    message: int = Field(description="The message's number in the briefing.")
    quote: SafeText = Field(description="Words copied exactly from that message.")


class Add(Edit):
    """A new statement. The first has the handle a1, the second a2, and so on."""

    page: SafeText
    heading: SafeText = Field(default="", description="Its topic under Key Facts, or empty.")
    text: SafeText
    sources: list[Source]

    def check(self, checker: "PlanChecker") -> "Write":
        page_id, heading = checker.page_id(self.page), checker.heading(self.heading)
        quotes, text = _check_sourced_text(checker, self.text, self.sources)
        handle = checker.new_statement("a", page_id, text)
        return Write(kind="add", handle=handle, page_id=page_id, heading=heading, text=text, quotes=quotes)


class Confirm(Edit):
    """A statement was said again."""

    statement: SafeText
    sources: list[Source]

    def check(self, checker: "PlanChecker") -> "Write":
        page_id, quotes = checker.statement(self.statement).page_id, _check_quotes(checker, self.sources)
        return Write(kind="confirm", handle=checker.handle("c"), page_id=page_id, target=self.statement, quotes=quotes)


class Supersede(Edit):
    """A statement conflicts with what was said. The first replacement has the handle s1, and so on."""

    statement: SafeText
    text: SafeText
    sources: list[Source]

    def check(self, checker: "PlanChecker") -> "Write":
        old = checker.statement(self.statement)
        quotes, text = _check_sourced_text(checker, self.text, self.sources, old.text)
        if old.by_hand and len(old.text) > _LONG_BLOCK and len(text) < len(old.text) / 2:
            raise InvalidEditError(
                "this replaces all of a person's block, so it must repeat every part that still holds"
            )
        old.replaced_by = checker.new_statement("s", old.page_id, text)
        return Write(
            kind="supersede",
            handle=old.replaced_by,
            page_id=old.page_id,
            target=self.statement,
            text=text,
            quotes=quotes,
        )


class Relate(Edit):
    page: SafeText
    relation: Relation
    target: SafeText
    sources: list[Source]

    def check(self, checker: "PlanChecker") -> "Write":
        page_id, target = checker.related_page_ids(self.page, self.target)
        text, quotes = f"{self.relation} Page:{target}", _check_quotes(checker, self.sources)
        handle = checker.new_statement("r", page_id, text)
        return Write(kind="add", handle=handle, page_id=page_id, heading=RELATIONS, text=text, quotes=quotes)


class CheckedQuote(BaseModel):
    """A quote in the message's own words, with who said it and when."""

    transcript_id: str
    message: int
    quote: str
    speaker: str
    said_at: datetime
    date_assumed: bool
    undated: bool = False

    def as_evidence(self) -> Evidence:
        return Evidence(statement_id="", utc_offset=offset_minutes(self.said_at), **dict(self))


class Write(Edit):
    """A checked edit that rests on quotes. A relation is an `add` under Relations."""

    kind: Literal["add", "confirm", "supersede"]
    handle: str  # by which later edits name its result
    page_id: str
    heading: str = ""
    target: str = ""  # the handle of what it confirms or supersedes
    text: str = ""
    quotes: list[CheckedQuote]

    def without_page(self, page_id: str, title: str) -> "Write | None":
        link = f"Page:{page_id}"
        if self.heading == RELATIONS and link in self.text:
            return None
        return self.model_copy(update={"text": self.text.replace(link, title)})

    @property
    def page_ids(self) -> list[str]:
        return [self.page_id]

    @property
    def handles(self) -> list[str]:
        return [self.target]

    def apply(self, applier: "PlanApplier") -> None:
        change_set, editor = applier.change_set, applier.editor(self.page_id)
        target = applier.current_version(applier.statements.get(self.target))
        if self.kind != "confirm":
            if self._was_settled_by_hand(applier, editor):
                left_out = LeftOut(text=shorten(self.text, 200), reason="a person has deleted or reworded this")
                applier.receipts[self.quotes[0].transcript_id].left_out.append(left_out)
                return
            # Words that the page has, or once had, need no judgement: they are a repeat, or a known conflict.
            if target is None and (duplicate := editor.document.find(hash_text(self.text))):
                target = change_set.adopt(editor, duplicate.block)
            earlier = (
                statement
                for statement in applier.statements_worded(self.text)
                if statement.page_id == self.page_id and statement.state in ("current", "superseded")
            )
            target = target or applier.current_version(next(earlier, None))

        evidence = [quote.as_evidence() for quote in self.quotes]
        if target is None:
            if self.kind == "confirm":
                return
            statement, outcome = change_set.add(editor, self.heading, self.text, evidence), "added"
        elif self.kind == "confirm" or hash_text(self.text) in (target.text_hash, target.block_hash):
            statement, outcome = target, "confirmed" if change_set.confirm(target, evidence) else ""
        else:
            statement = change_set.supersede(target, self.text, evidence)
            outcome = "superseded" if statement.state == "current" else "outdated"
        if not applier.plan.only_quotes:
            lifecycle.mark_quoted(statement, quoted=False)
        elif outcome in ("added", "superseded", "outdated"):
            lifecycle.mark_quoted(statement, quoted=True)
        applier.statements[self.handle] = statement
        if outcome:
            applier.tally(statement.page_id, self.quotes, outcome)

    def _was_settled_by_hand(self, applier: "PlanApplier", editor: PageEditor) -> bool:
        """Whether a person removed or reworded this when it was filed before."""
        if editor.document.find(hash_text(self.text)):
            return False
        if any(earlier.state == "removed" or earlier.reworded for earlier in applier.statements_worded(self.text)):
            return True
        return any(
            (old.transcript_id, old.message) == (new.transcript_id, new.message)
            and (old.quote in new.quote or new.quote in old.quote)
            for old in applier.quotes_settled_by_hand
            for new in self.quotes
        )


def _check_sourced_text(
    checker: "PlanChecker", text: str, sources: list[Source], replaced: str = ""
) -> tuple[list[CheckedQuote], str]:
    quotes = _check_quotes(checker, sources)
    source_text = "\n\n".join(checker.messages[source.message].content for source in sources)
    text = checker.wording.statement(text, "\n\n".join(filter(None, [source_text, replaced])))
    carried = [words for words in relative_words(replaced) & relative_words(text) if words not in source_text.lower()]
    if carried:
        raise InvalidEditError(
            f"{min(carried)!r} counts from the day of the replaced statement; give its date, or use other words"
        )
    return quotes, text


def _check_quotes(checker: "PlanChecker", sources: list[Source]) -> list[CheckedQuote]:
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
