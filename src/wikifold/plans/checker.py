"""The checker. Whoever wrote a plan, only the edits that pass here reach a page."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from wikifold.base.text import name_key, new_id, shorten
from wikifold.base.vocabulary import RELATIONS
from wikifold.markdown.compose import escape
from wikifold.markdown.relative_dates import relative_words
from wikifold.plans import wording
from wikifold.plans.briefing import MASK, Briefing
from wikifold.plans.checked import BlockRef, CheckedPlan, CheckedQuote, Write
from wikifold.plans.plan import Add, Confirm, Consolidate, Merge, Move, Name, PageEdit, Plan, Relate, Source, Supersede
from wikifold.plans.wording import InvalidEditError, TextChecker
from wikifold.wiki.grounding import find_quote, is_long_enough
from wikifold.wiki.receipts import LeftOut

_Edit = TypeVar("_Edit")
_NEW_PAGE = re.compile(r"new\d+")
_MAX_TAGS = 8
_LONG_BLOCK = 160  # characters
_SUMMARY_PARAGRAPHS = 3


@dataclass
class Verdict:
    plan: CheckedPlan  # the edits that passed
    errors: list[str] = field(default_factory=list)
    failure: str = ""  # set when too little passed for the plan to be committed


def check(plan: Plan, briefing: Briefing) -> Verdict:
    return PlanChecker(plan, briefing).run()


@dataclass
class _PlanStatement:
    """A statement that an edit may name: one from the briefing, or one that this plan makes."""

    page_id: str
    text: str
    by_hand: bool = False
    replaced_by: str = ""


class PlanChecker:
    def __init__(self, plan: Plan, briefing: Briefing) -> None:
        self._plan = plan
        self._briefing = briefing
        self._messages = briefing.messages
        self._briefed = briefing.statements
        self._statements = {
            handle: _PlanStatement(briefed.page_id, briefed.text, briefed.by_hand)
            for handle, briefed in self._briefed.items()
        }
        self._headings = {briefed.heading for briefed in self._briefed.values()}
        self._titles = {page_id: page.title for page_id, page in briefing.known_pages.items()}
        self._new_pages: dict[str, str] = {}
        self._wording = TextChecker(self._titles, self._new_pages)
        self._checked = CheckedPlan(change=briefing.change, ends=briefing.ends, note=shorten(plan.left_out, 400))
        self._errors: list[str] = []

    def run(self) -> Verdict:
        """Check the edits, in the order in which they are applied."""
        plan = self._plan
        self._check_each("pages", plan.pages, self._check_page)
        self._check_each("add", plan.add, self._check_add)
        self._check_each("confirm", plan.confirm, self._check_confirm)
        self._check_each("supersede", plan.supersede, self._check_supersede)
        self._check_each("relate", plan.relate, self._check_relate)
        self._check_each("move", plan.move, self._check_move)
        self._check_each("consolidate", plan.consolidate, self._check_consolidate)
        self._check_each("merge", plan.merge, self._check_merge)
        self._check_each("name", plan.name, self._check_name)
        self._check_each("pages", plan.pages, self._check_summary)
        failure = self._failure_reason()
        return Verdict(self._checked, self._errors, failure)

    def _check_each(self, kind: str, edits: Sequence[_Edit], check_edit: Callable[[_Edit, int], None]) -> None:
        for index, edit in enumerate(edits):
            try:
                check_edit(edit, index + 1)
            except InvalidEditError as error:
                self._errors.append(f"{kind}[{index}]: {error}.")
                self._leave_out(kind, edit, str(error))

    # The edits

    def _check_page(self, edit: PageEdit, _: int) -> None:
        title = wording.label(edit.title, "title")
        shelf = wording.label(edit.shelf, "shelf")
        tags = [tag for tag in (wording.label(tag.lstrip("# "), "tag").lower() for tag in edit.tags[:_MAX_TAGS]) if tag]
        namesake = next(
            (page for page, page_title in self._titles.items() if name_key(page_title) == name_key(title)), None
        )
        if _NEW_PAGE.fullmatch(edit.page) and edit.page not in self._new_pages:
            if not title:
                raise InvalidEditError("a new page needs a title")
            # A page of that name is the page that was meant.
            self._new_pages[edit.page] = namesake or new_id()
            if not namesake:
                self._checked.new_pages.append(self._new_pages[edit.page])
        page_id = self._resolve_page(edit.page)
        if namesake and self._titles.get(page_id, title) != self._titles[namesake] and namesake != page_id:
            raise InvalidEditError(f"Page:{namesake} already has that title; file there, or merge the two")
        self._titles[page_id] = title or self._titles[page_id]
        self._checked.pages.append(PageEdit(page=page_id, title=title, type=edit.type, shelf=shelf, tags=tags))

    def _check_add(self, edit: Add, number: int) -> None:
        page_id, heading = self._resolve_page(edit.page), wording.heading(edit.heading, self._headings)
        quotes, text = self._check_sourced_text(edit.text, edit.sources)
        self._add_write(
            Write(kind="add", handle=f"a{number}", page_id=page_id, heading=heading, text=text, quotes=quotes)
        )

    def _check_confirm(self, edit: Confirm, number: int) -> None:
        statement, quotes = self._resolve_statement(edit.statement), self._check_quotes(edit.sources)
        self._add_write(
            Write(kind="confirm", handle=f"c{number}", page_id=statement.page_id, target=edit.statement, quotes=quotes)
        )

    def _check_supersede(self, edit: Supersede, number: int) -> None:
        old = self._resolve_statement(edit.statement)
        quotes, text = self._check_sourced_text(edit.text, edit.sources, old.text)
        if old.by_hand and len(old.text) > _LONG_BLOCK and len(text) < len(old.text) / 2:
            raise InvalidEditError(
                "this replaces all of a person's block, so it must repeat every part that still holds"
            )
        old.replaced_by = handle = f"s{number}"
        self._add_write(
            Write(kind="supersede", handle=handle, page_id=old.page_id, target=edit.statement, text=text, quotes=quotes)
        )

    def _check_relate(self, edit: Relate, number: int) -> None:
        page_id, target = self._resolve_page(edit.page), self._resolve_page(edit.target)
        if page_id == target:
            raise InvalidEditError("a page cannot be related to itself")
        text, quotes = f"{edit.relation} Page:{target}", self._check_quotes(edit.sources)
        self._add_write(
            Write(kind="add", handle=f"r{number}", page_id=page_id, heading=RELATIONS, text=text, quotes=quotes)
        )

    def _check_move(self, edit: Move, _: int) -> None:
        page_id, heading = self._resolve_page(edit.page), wording.heading(edit.heading, self._headings)
        handles = [self._latest_handle(handle) for handle in edit.statements]
        for statement in [self._resolve_statement(handle) for handle in handles]:
            statement.page_id = page_id
        self._checked.moves.append(Move(statements=handles, page=page_id, heading=heading))

    def _check_consolidate(self, edit: Consolidate, _: int) -> None:
        handles = list(dict.fromkeys(self._latest_handle(handle) for handle in edit.statements))
        parts = [self._resolve_statement(handle) for handle in handles]
        if len(parts) < 2 or len({part.page_id for part in parts}) > 1:
            raise InvalidEditError("it needs two or more statements, all on one page")
        if any(part.by_hand for part in parts):
            raise InvalidEditError("what a person wrote may not be reworded")
        text = self._wording.consolidation(edit.text, [part.text for part in parts])
        self._checked.consolidations.append(Consolidate(statements=handles, text=text))

    def _check_merge(self, edit: Merge, _: int) -> None:
        page_id, into = self._resolve_page(edit.page), self._resolve_page(edit.into)
        if page_id == into or page_id in self._checked.new_pages:
            raise InvalidEditError("only an existing page can be merged, and only into another")
        if {page_id, into} & {earlier.page for earlier in self._checked.merges}:
            raise InvalidEditError("this plan has already merged one of these pages away")
        for statement in self._statements.values():
            statement.page_id = into if statement.page_id == page_id else statement.page_id
        self._checked.merges.append(Merge(page=page_id, into=into))

    def _check_name(self, edit: Name, _: int) -> None:
        page_id = self._resolve_page(edit.page)
        texts = [message.content for message in self._messages.values()] + [
            statement.text for statement in self._statements.values()
        ]
        speakers = [message.speaker for message in self._messages.values()]
        known_text = name_key(" ".join([*texts, *speakers, *(entity.name for entity in self._briefing.entities)]))
        name, *aliases = [wording.label(text, "name") for text in (edit.name, *filter(str.strip, edit.aliases))]
        if unused := [text for text in (name, *aliases) if not text or name_key(text) not in known_text]:
            raise InvalidEditError(f"nobody used the name {unused[0]!r}")
        self._checked.names.append(Name(name=name, aliases=aliases, type=edit.type, page=page_id))

    def _check_summary(self, edit: PageEdit, _: int) -> None:
        """Check a page's summary. This comes last, because it may rest on what the other edits made."""
        page_id = self._new_pages.get(edit.page, edit.page.removeprefix("Page:"))
        checked = next((page for page in self._checked.pages if page.page == page_id), None)
        if checked is None:
            return
        on_page = {handle: statement for handle, statement in self._statements.items() if statement.page_id == page_id}
        if page_id in self._checked.new_pages and not on_page:
            self._unlink(page_id)
            raise InvalidEditError("the new page has no statement that passed")
        if not edit.summary.strip():
            return
        handles = [self._latest_handle(handle) for handle in edit.rests_on]
        if missing := [handle for handle in handles if handle not in on_page]:
            raise InvalidEditError(f"the summary rests on {missing}, which did not pass or are not on that page")
        old_summary = [opened.summary for opened in self._briefing.open_pages if opened.page.id == page_id]
        evidence = "\n\n".join([*old_summary, *(statement.text for statement in on_page.values())])
        checked.summary = self._wording.prose(edit.summary, evidence, paragraphs=_SUMMARY_PARAGRAPHS)
        checked.rests_on = handles
        for handle in handles:
            self._resolve_statement(handle)

    def _unlink(self, page_id: str) -> None:
        """Remove the links to a new page that got no statement, since it is never stored."""
        checked, link, title = self._checked, f"Page:{page_id}", escape(self._titles[page_id])
        checked.writes = [write for write in checked.writes if not (write.heading == RELATIONS and link in write.text)]
        checked.merges = [merge for merge in checked.merges if merge.into != page_id]
        for write in checked.writes:
            write.text = write.text.replace(link, title)
        for edit in checked.pages:
            edit.summary = edit.summary.replace(link, title)

    # What the edits share

    def _resolve_page(self, page: str) -> str:
        page_id = self._new_pages.get(page.removeprefix("Page:"), page.removeprefix("Page:"))
        if page_id not in self._titles and page_id not in self._checked.new_pages:
            raise InvalidEditError(
                f"{shorten(page, 40)!r} is neither the id of a listed page nor a page that this plan creates"
            )
        return page_id

    def _latest_handle(self, handle: str) -> str:
        while handle in self._statements and self._statements[handle].replaced_by:
            handle = self._statements[handle].replaced_by
        return handle

    def _resolve_statement(self, handle: str) -> _PlanStatement:
        statement = self._statements.get(handle)
        if statement is None:
            raise InvalidEditError(f"there is no statement {shorten(handle, 20)!r}")
        if statement.replaced_by:
            raise InvalidEditError(f"this plan has already replaced {handle} with {statement.replaced_by}")
        if briefed := self._briefed.get(handle):
            self._checked.spots[handle] = BlockRef(
                page_id=briefed.page_id, block_hash=briefed.block_hash, statement_id=briefed.statement_id
            )
        return statement

    def _add_write(self, write: Write) -> None:
        self._checked.writes.append(write)
        if write.text:
            self._statements[write.handle] = _PlanStatement(write.page_id, write.text)

    def _check_sourced_text(
        self, text: str, sources: list[Source], replaced: str = ""
    ) -> tuple[list[CheckedQuote], str]:
        quotes = self._check_quotes(sources)
        source_text = "\n\n".join(self._messages[source.message].content for source in sources)
        text = self._wording.statement(text, "\n\n".join(filter(None, [source_text, replaced])))
        if carried := [
            words for words in relative_words(replaced) & relative_words(text) if words not in source_text.lower()
        ]:
            raise InvalidEditError(
                f"{min(carried)!r} counts from the day of the replaced statement; give its date, or use other words"
            )
        return quotes, text

    def _check_quotes(self, sources: list[Source]) -> list[CheckedQuote]:
        quotes: dict[int, CheckedQuote] = {}
        has_telling_quote = False
        for source in sources:
            message = self._messages.get(source.message)
            quote = _find_unmasked_quote(source.quote, message.content) if message else None
            if message is None or quote is None:
                raise InvalidEditError(self._explain_misquote(source))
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

    def _explain_misquote(self, source: Source) -> str:
        quote = shorten(source.quote, 60)
        if MASK in source.quote:
            return "words quoted from the wiki are no source"
        for label, message in self._messages.items():
            if _find_unmasked_quote(source.quote, message.content):
                return f"the quote {quote!r} is in message {label}, not {source.message}"
        return f"the quote {quote!r} is not in message {source.message}; copy one unbroken run of its words"

    def _leave_out(self, kind: str, edit: object, reason: str) -> None:
        windows = self._briefing.windows
        if not windows:
            return
        sources: list[Source] = getattr(edit, "sources", [])
        cited = {self._messages[source.message].transcript_id for source in sources if source.message in self._messages}
        window = next((window for window in windows if window.transcript_id in cited), windows[0])
        # Only words that this transcript gave rise to: a receipt is forgotten with its own transcript.
        text = (getattr(edit, "text", "") if sources else "") or f"An edit of the kind “{kind}”"
        is_fact = hasattr(edit, "sources") and bool(window.messages)
        entry = LeftOut(
            text=shorten(text, 200), reason=reason, retry_from=window.messages[0].number if is_fact else None
        )
        self._checked.left_out.setdefault(window.transcript_id, []).append(entry)

    def _failure_reason(self) -> str:
        for window in self._briefing.windows:
            writes = self._checked.writes
            passed = sum(any(quote.transcript_id == window.transcript_id for quote in write.quotes) for write in writes)
            failed = [entry for entry in self._checked.left_out.get(window.transcript_id, []) if entry.retry_from]
            if len(failed) > passed:
                share = f"{len(failed)} of its {len(failed) + passed} statements"
                return f"{share} failed their checks; the first because {failed[0].reason}."
            if window.messages and not passed and not self._checked.note:
                reason = f"nothing is filed from message {window.messages[0].label} on, and left_out does not say why"
                self._errors.append(f"{reason}.")
                return f"The plan was empty: {reason}."
        return ""


def _find_unmasked_quote(quote: str, content: str) -> str | None:
    """The quote as it was written, unless it reaches into what was masked as the wiki's own text."""
    return next(filter(None, (find_quote(quote, part) for part in content.split(MASK))), None)
