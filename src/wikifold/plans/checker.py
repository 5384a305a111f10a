"""The checker. Whoever wrote a plan, only the edits that pass here reach a page. Each kind's rules are in `edits/`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from wikifold.base.clock import UNDATED
from wikifold.base.text import new_id, shorten
from wikifold.markdown.compose import escape
from wikifold.plans.briefing import BriefedStatement, Briefing
from wikifold.plans.edits.base import Edit
from wikifold.plans.edits.sources import CheckedQuote, Source, SourceChecker
from wikifold.plans.plan import BlockRef, CheckedPlan, Plan
from wikifold.plans.wording import InvalidEditError, TextChecker, UnsupportedEditError, heading
from wikifold.wiki.grounds import Grounds, names_of
from wikifold.wiki.pages.ordering import TimeSpan
from wikifold.wiki.receipts import LeftOut
from wikifold.wiki.verification import Said


@dataclass
class Verdict:
    plan: CheckedPlan  # the edits that passed
    errors: list[str] = field(default_factory=list)
    failure: str = ""  # set when too little passed for the plan to be committed
    needs_consent: bool = False  # as a repair: it alters a person's words, or decides what dates can't settle
    unread_writes: int = 0  # statements for pages that the planner had not been shown


def check(
    plan: Plan, briefing: Briefing, spans: Mapping[str, TimeSpan] | None = None, *, verify: bool = True
) -> Verdict:
    """Check a plan. `spans` says when each statement was last said, by id, for a repair that compares two.

    There is no need to `verify` one whose words code has copied from the messages.
    """
    return PlanChecker(briefing, spans or {}, verify=verify).run(plan)


@dataclass
class PlanStatement:
    """A statement that an edit may name: one from the briefing, or one that this plan makes."""

    page_id: str
    text: str
    by_hand: bool = False
    replaced_by: str = ""
    heading: str = ""
    speakers: tuple[str, ...] = ()
    day: date | None = None
    date_note: str = ""

    @classmethod
    def of(cls, briefed: BriefedStatement) -> "PlanStatement":
        day = None if briefed.said_at == UNDATED else briefed.said_at.date()
        return cls(
            briefed.page_id,
            briefed.text,
            briefed.by_hand,
            "",
            briefed.heading,
            briefed.speakers,
            day,
            briefed.date_note,
        )

    def as_source(self) -> Said:
        return Said(f"{self.text} ({self.date_note})" if self.date_note else self.text, day=self.day)


class PlanChecker:
    """The briefed part of a wiki, as the edits that have passed so far would leave it."""

    def __init__(self, briefing: Briefing, spans: Mapping[str, TimeSpan], *, verify: bool) -> None:
        self.briefing, self.messages, self.briefed = briefing, briefing.messages, briefing.statements
        self.open_pages = {opened.page.id: opened for opened in briefing.open_pages}
        self.statements = {handle: PlanStatement.of(briefed) for handle, briefed in self.briefed.items()}
        self.known_pages, self.verifies = briefing.known_pages, verify
        self.titles = {page_id: page.title for page_id, page in self.known_pages.items()}
        self.people = {page_id: page.title for page_id, page in self.known_pages.items() if page.type == "person"}
        self.full_names = [[entity.name, *entity.aliases] for entity in briefing.entities]
        self.new_page_ids: dict[str, str] = {}  # by new1, new2…
        self.wording = TextChecker(self.titles, self.new_page_ids)
        self.sources = SourceChecker(self)
        self.checked = CheckedPlan(change=briefing.change, ends=briefing.ends)
        self.needs_consent = False
        self.superseded_by: dict[str, set[str | None]] = defaultdict(set)  # statements' ids, by the plan's new text
        self._spans = spans
        self._headings = {briefed.heading for briefed in self.briefed.values()}
        self._errors: list[str] = []
        self._chosen_ids: set[str] = set()
        self._list_name, self._index = "", 0  # of the edit in hand

    def run(self, plan: Plan) -> Verdict:
        self.checked.note = shorten(plan.left_out, 400)
        edits = list(plan.edits())
        self._chosen_ids = {getattr(edit, "id", "") for _, _, edit in edits}
        for replacement in plan.supersede:
            if briefed := self.briefed.get(replacement.statement):
                self.superseded_by[replacement.text].add(briefed.statement_id)
        # Names are checked last, but the plan's statements may already use them.
        self.full_names += [names for edit in plan.name if (names := edit.names_to_trust(self, plan.pages))]
        for self._list_name, self._index, edit in edits:
            try:
                self.checked.edits.append(edit.check(self))
            except InvalidEditError as error:
                self._reject(edit, error)
        for self._list_name, self._index, edit in edits:
            try:
                edit.check_last(self)
            except InvalidEditError as error:
                self._reject(edit, error)
        return Verdict(self.checked, self._errors, self._failure_reason(), self.needs_consent)

    # Pages

    def page_id(self, page: str) -> str:
        page_id = self.new_page_ids.get(page.removeprefix("Page:"), page.removeprefix("Page:"))
        if page_id not in self.titles and page_id not in self.checked.new_pages:
            raise InvalidEditError(
                f"{shorten(page, 40)!r} is neither the id of a listed page nor a page that this plan creates"
            )
        return page_id

    def related_page_ids(self, page: str, target: str) -> tuple[str, str]:
        page_id, target_id = self.page_id(page), self.page_id(target)
        if page_id == target_id:
            raise InvalidEditError("a page cannot be related to itself")
        return page_id, target_id

    def new_page(self, placeholder: str, namesake: str | None) -> None:
        """Give new1, new2… an id. If a page already has that title, it is the page that was meant."""
        self.new_page_ids[placeholder] = namesake or new_id()
        if not namesake:
            self.checked.new_pages.append(self.new_page_ids[placeholder])

    def abandon_page(self, page_id: str) -> None:
        """Remove the links to a new page that got no statement, since it is never stored."""
        title = escape(self.titles[page_id])
        self.checked.edits = [kept for edit in self.checked.edits if (kept := edit.without_page(page_id, title))]

    def heading(self, text: str) -> str:
        return heading(text, self._headings)

    # Statements

    def statement(self, handle: str) -> PlanStatement:
        """The statement that a handle names. The commit will make sure that its block is still there."""
        statement = self.statements.get(handle)
        if statement is None:
            raise InvalidEditError(f"there is no statement {shorten(handle, 20)!r}")
        if statement.replaced_by:
            raise InvalidEditError(f"this plan has already replaced {handle} with {statement.replaced_by}")
        if briefed := self.briefed.get(handle):
            self.checked.blocks[handle] = BlockRef(
                page_id=briefed.page_id, block_hash=briefed.block_hash, statement_id=briefed.statement_id
            )
        return statement

    def latest_handle(self, handle: str) -> str:
        while handle in self.statements and self.statements[handle].replaced_by:
            handle = self.statements[handle].replaced_by
        return handle

    def handle(self, letter: str) -> str:
        """The handle of what the edit in hand makes: a1 for the first add, unless the plan gave that to another."""
        handle = f"{letter}{self._index + 1}"
        return f"{handle}'" if handle in self._chosen_ids else handle

    def new_statement(
        self,
        letter: str,
        page_id: str,
        text: str,
        chosen: str = "",
        quotes: Sequence[CheckedQuote] = (),
        heading: str = "",
    ) -> str:
        """Let later edits name a statement that the edit in hand makes. Returns its handle: `chosen`, if given."""
        if chosen in self.statements:
            raise InvalidEditError(f"the id {shorten(chosen, 20)!r} is taken")
        handle = chosen or self.handle(letter)
        speakers = tuple(dict.fromkeys(quote.speaker for quote in quotes))
        day = max((quote.said_at.date() for quote in quotes if not quote.undated), default=None)
        self.statements[handle] = PlanStatement(page_id, text, heading=heading, speakers=speakers, day=day)
        return handle

    def last_said(self, handle: str) -> TimeSpan | None:
        return self.briefed[handle].span_in(self._spans)

    # Faults

    def faults_in_retelling(self, text: str, statements: Iterable[PlanStatement], context: str = "") -> list[str]:
        """What a summary or a paragraph says that its statements don't. It may name their page, topics and speakers."""
        if not self.verifies:
            return []
        statements = list(statements)
        subjects = [
            name
            for statement in statements
            for name in (self.titles.get(statement.page_id, ""), statement.heading, *statement.speakers)
        ]
        speakers = {speaker for statement in statements for speaker in statement.speakers}
        subjects += [name for speaker in sorted(speakers) for name in names_of(speaker, self.full_names)]
        grounds = Grounds(
            sources=[statement.as_source() for statement in statements],
            context=[Said(context)] if context else [],
            subjects=list(filter(None, dict.fromkeys(subjects))),
        )
        faults = grounds.faults(text)
        return faults and [*faults, *grounds.causes(text)]

    def note_fallback(self, text: str, quotes: Sequence[CheckedQuote], error: InvalidEditError, instead: str) -> None:
        """Tell the planner the fault of the edit in hand, and the receipt what is filed `instead` if it stays."""
        self._errors.append(f"{self._list_name}[{self._index}]: {error}.")
        entry = LeftOut(text=shorten(text, 200), reason=f"{error.reason}; {instead}")
        self.checked.left_out.setdefault(quotes[0].transcript_id, []).append(entry)

    def _reject(self, edit: Edit, error: InvalidEditError) -> None:
        name, reason = self._list_name, error.reason
        self._errors.append(f"{name}[{self._index}]: {error}.")
        windows = self.briefing.windows
        if not windows:
            return
        sources: list[Source] = getattr(edit, "sources", [])
        cited = {self.messages[source.message].transcript_id for source in sources if source.message in self.messages}
        window = next((window for window in windows if window.transcript_id in cited), windows[0])
        # Only words that this transcript gave rise to: a receipt is forgotten with its own transcript.
        text = (getattr(edit, "text", "") if sources else "") or f"An edit of the kind “{name}”"
        is_fact = hasattr(edit, "sources") and bool(window.messages) and not isinstance(error, UnsupportedEditError)
        entry = LeftOut(
            text=shorten(text, 200), reason=reason, retry_from=window.messages[0].number if is_fact else None
        )
        self.checked.left_out.setdefault(window.transcript_id, []).append(entry)

    def _failure_reason(self) -> str:
        for window in self.briefing.windows:
            writes = self.checked.writes
            passed = sum(any(quote.transcript_id == window.transcript_id for quote in write.quotes) for write in writes)
            failed = [entry for entry in self.checked.left_out.get(window.transcript_id, []) if entry.retry_from]
            if len(failed) > passed:
                share = f"{len(failed)} of its {len(failed) + passed} statements"
                return f"{share} failed their checks; the first because {failed[0].reason}."
            if window.messages and not passed and not self.checked.note:
                reason = f"nothing is filed from message {window.messages[0].label} on, and left_out does not say why"
                self._errors.append(f"{reason}.")
                return f"The plan was empty: {reason}."
        return ""
