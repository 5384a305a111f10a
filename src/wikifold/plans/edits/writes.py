"""Edits that rest on quotes from a transcript. Once checked, each is a `Write`."""

from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from wikifold.base.text import SafeText, shorten
from wikifold.base.vocabulary import RELATIONS, SECTIONS, TASKS, Relation, StatementKind
from wikifold.markdown.blocks import hash_text
from wikifold.markdown.compose import escape
from wikifold.markdown.tasks import Task, read_task, without_checkbox
from wikifold.plans.edits.base import Edit
from wikifold.plans.edits.sources import CheckedQuote, Source, Sourced
from wikifold.plans.wording import InvalidEditError, UnsupportedEditError, explain, label
from wikifold.store.tables import Evidence, Statement
from wikifold.wiki import lifecycle
from wikifold.wiki.grounds import Grounds, claim_of, is_about_the_same, share_words
from wikifold.wiki.pages.editor import PageEditor
from wikifold.wiki.pages.ordering import displaces
from wikifold.wiki.receipts import LeftOut
from wikifold.wiki.verification import Said, share_a_matter

if TYPE_CHECKING:
    from wikifold.plans.applier import PlanApplier
    from wikifold.plans.checker import PlanChecker

_LONG_BLOCK = 160  # characters
_QUOTED_INSTEAD = "its source's own sentence was filed instead"
# What the timeline says, by whether it is a question and how it ended.
_CLOSED = {
    (False, "done"): "Done",
    (True, "done"): "Answered",
    (False, "dropped"): "Dropped",
    (True, "dropped"): "Dropped",
}


class Add(Edit):
    """A new statement."""

    id: SafeText = ""
    page: SafeText
    heading: SafeText = Field(default="", description="Its topic under Key Facts, or empty.")
    kind: Literal["fact", "decision", "rule", "idea"] = "fact"
    text: SafeText
    sources: list[Source]

    def check(self, checker: "PlanChecker") -> "Write":
        page_id, heading = checker.page_id(self.page), checker.heading(self.heading)
        found = checker.sources.check_text(self.text, self.sources, page_id)
        if found.faults:
            _note_faults(checker, found)
            return _quote(checker, "a", found, page_id, heading, chosen=self.id, is_idea=self.kind == "idea")
        text, quotes = found.text, found.quotes
        handle = checker.new_statement("a", page_id, text, self.id, quotes, heading)
        return Write(
            kind="add", handle=handle, page_id=page_id, heading=heading, text=text, quotes=quotes, files_as=self.kind
        )


class Confirm(Edit):
    """A statement was said again."""

    statement: SafeText
    sources: list[Source]

    def check(self, checker: "PlanChecker") -> "Write":
        old = checker.statement(self.statement)
        found = checker.sources.check_claim(claim_of(old.text), self.sources, old.page_id)
        if found.faults and not _repeats_part_of(old.as_source(), found):
            details = explain([*found.faults, *found.grounds.causes(found.text)])
            error = InvalidEditError("its source doesn't say the same as the statement", details)
            checker.note_fallback("A confirmation", found.quotes, error, _QUOTED_INSTEAD)
            return _quote(checker, "c", found, old.page_id, old.heading, against=self.statement)
        handle = checker.handle("c")
        return Write(kind="confirm", handle=handle, page_id=old.page_id, target=self.statement, quotes=found.quotes)


class Supersede(Edit):
    """A statement conflicts with what was said."""

    statement: SafeText
    kind: Literal["fact", "decision", "rule", "idea", ""] = Field(default="", description="Empty: as it was.")
    text: SafeText
    as_of: SafeText = Field(default="", description="YYYY-MM-DD, if the words tell of an earlier time. Else empty.")
    sources: list[Source]

    def check(self, checker: "PlanChecker") -> "Write":
        old = checker.statement(self.statement)
        if read_task(old.text):
            raise InvalidEditError("that is a task or question: `close` it, or `open` one that `replaces` it")
        replaced = Said(old.text, day=old.day, is_replaced=True)
        found = checker.sources.check_text(self.text, self.sources, old.page_id, replaced)
        if found.faults:
            _note_faults(checker, found)
            is_idea = (self.kind or self._old_kind(checker)) == "idea"
            return _quote(checker, "s", found, old.page_id, old.heading, against=self.statement, is_idea=is_idea)
        text, quotes = found.text, found.quotes
        if old.by_hand and len(old.text) > _LONG_BLOCK and len(text) < len(old.text) / 2:
            raise InvalidEditError(
                "this replaces all of a person's block, so it must repeat every part that still holds"
            )
        is_doubtful = checker.verifies and not self._is_on_its_subject(checker, old.text, found)
        if as_of := _parse_day(self.as_of, "as_of"):
            later = [quote for quote in quotes if quote.undated or as_of < quote.said_at.date()]
            if checker.verifies and later and not found.grounds.give_start(as_of):
                error = InvalidEditError(f"its sources don't give the as_of date {as_of}")
                checker.note_fallback(f"As of {as_of}", quotes, error, "both statements were kept, for review")
                later, is_doubtful = [], True
            for quote in later:
                quote.as_of = datetime.combine(as_of, time(), quote.said_at.tzinfo)
        return _replacement(checker, "s", self.statement, text, quotes, self.kind or None, is_doubtful=is_doubtful)

    def _old_kind(self, checker: "PlanChecker") -> StatementKind | None:
        briefed = checker.briefed.get(self.statement)
        return briefed.kind if briefed else None

    def _is_on_its_subject(self, checker: "PlanChecker", old_text: str, found: Sourced) -> bool:
        briefed, kind = checker.briefed.get(self.statement), self._old_kind(checker)
        # What is decided seldom has the words of the idea that it rules out, and an idea was never a claim.
        if kind == "idea":
            return True
        # A planner that was shown a dispute, and gives one text for both sides, has judged them to be one matter.
        if briefed and briefed.rivals & checker.superseded_by[self.text]:
            return True
        # A decision is mostly its reasons, which the next on the same matter doesn't repeat.
        are_decisions = kind == "decision" and self.kind in ("decision", "")
        if are_decisions and share_a_matter(old_text, found.text, found.grounds.subjects):
            return True
        return is_about_the_same(old_text, found.text, found.grounds.sources)


class Open(Edit):
    """A task that is still to be done, or a question that is still to be answered."""

    id: SafeText = ""
    page: SafeText
    kind: Literal["task", "question"] = "task"
    text: SafeText
    owner: SafeText = ""
    due: SafeText = Field(default="", description="YYYY-MM-DD, or empty.")
    replaces: SafeText = Field(default="", description="The handle of one that it changes or reopens, or empty.")
    sources: list[Source]

    def check(self, checker: "PlanChecker") -> "Write":
        replaced = _task_named(checker, self.replaces) if self.replaces else None
        page_id = checker.statement(self.replaces).page_id if replaced else checker.page_id(self.page)
        found = checker.sources.check_text(
            without_checkbox(self.text),
            self.sources,
            page_id,
            Said(str(replaced), is_replaced=True) if replaced else None,
        )
        if "\n" in found.text:
            raise InvalidEditError("a task or question is one line; add its details as a statement")
        owner = escape(label(self.owner, "owner")).translate(str.maketrans(";", ",", "()"))
        task, quotes = Task(found.text, "open", owner, _parse_day(self.due, "due")), found.quotes
        wrong = found.grounds.detail_faults(task, replaced) if checker.verifies else {}
        if found.faults:
            found.faults += wrong.values()
            _note_faults(checker, found)
            return _quote(checker, "o", found, page_id, "", chosen=self.id)
        if wrong:
            checker.note_fallback(
                str(task), quotes, InvalidEditError(explain(wrong.values())), "the task was filed without that"
            )
            kept = replaced or Task("")
            task = replace(task, **{detail: getattr(kept, detail) for detail in wrong})
        text = str(task)
        if replaced:
            is_doubtful = checker.verifies and not is_about_the_same(replaced.words, task.words, found.grounds.sources)
            return _replacement(checker, "o", self.replaces, text, quotes, self.kind, is_doubtful=is_doubtful)
        handle = checker.new_statement("o", page_id, text, self.id, quotes)
        return Write(
            kind="add", handle=handle, page_id=page_id, heading=TASKS, text=text, quotes=quotes, files_as=self.kind
        )


class Close(Edit):
    """A task was done, a question answered, or either dropped."""

    statement: SafeText
    state: Literal["done", "dropped"] = "done"
    sources: list[Source]

    def check(self, checker: "PlanChecker") -> "Write":
        task, cited = _task_named(checker, self.statement), checker.sources.find(self.sources)
        quotes = [source.checked() for source in cited]
        is_mentioned = not checker.verifies or checker.sources.grounds(cited, "").mention(task.words)
        if not is_mentioned and not self._is_overtaken(checker, task, quotes):
            raise UnsupportedEditError(
                f"its sources are not about {self.statement}; cite the message that names it too. If a decision has "
                "overtaken it, file that on its page, cite the same message in both, and close it as `dropped`. "
                "Otherwise leave it open"
            )
        # Its closed form supersedes it, so dates, undo and forgetting treat this like any other change of mind.
        return _replacement(checker, "x", self.statement, str(replace(task, progress=self.state)), quotes, None)

    def _is_overtaken(self, checker: "PlanChecker", task: Task, quotes: list[CheckedQuote]) -> bool:
        """Whether a statement that this plan files from the same message shows that it bears on the task."""
        messages = {(quote.transcript_id, quote.message) for quote in quotes}
        page_id = checker.statement(self.statement).page_id
        for write in checker.checked.writes:
            is_sound = write.text and not (write.is_fallback or write.is_doubtful or read_task(write.text))
            if not is_sound or messages.isdisjoint((quote.transcript_id, quote.message) for quote in write.quotes):
                continue
            replaced = checker.statements[write.target].text if write.target else ""
            if share_words(task.words, f"{write.text}\n{replaced}"):
                return True
            # A decision seldom has the words of the work that it makes needless.
            if self.state == "dropped" and write.files_as == "decision" and write.page_id == page_id:
                return True
        return False


class Relate(Edit):
    page: SafeText
    relation: Relation
    target: SafeText
    sources: list[Source]

    def check(self, checker: "PlanChecker") -> "Write":
        page_id, target = checker.related_page_ids(self.page, self.target)
        text, cited = f"{self.relation} Page:{target}", checker.sources.find(self.sources)
        grounds, quotes = checker.sources.grounds(cited, ""), [source.checked() for source in cited]
        if checker.verifies and not all(_bears_on(checker, grounds, page) for page in (page_id, target)):
            raise UnsupportedEditError("its sources are not about both pages; cite a message that links their subjects")
        handle = checker.new_statement("r", page_id, text)
        return Write(kind="add", handle=handle, page_id=page_id, heading=RELATIONS, text=text, quotes=quotes)


class Write(Edit):
    """A checked edit that rests on quotes. A relation is an `add` under Relations."""

    kind: Literal["add", "confirm", "supersede"]
    handle: str  # by which later edits name its result
    page_id: str
    heading: str = ""
    target: str = ""  # the handle of what it confirms or supersedes
    text: str = ""
    quotes: list[CheckedQuote]
    files_as: StatementKind | None = None  # unset: the kind of what it supersedes
    is_doubtful: bool = False  # it may be about something other than what it would supersede
    is_fallback: bool = False  # its source's own sentence, in place of a wording that could not be verified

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
            known = applier.current_version(next(earlier, None))
            target = target or (None if known and applier.will_be_refiled(known) else known)

        evidence = [quote.as_evidence() for quote in self.quotes]
        if target is None:
            if self.kind == "confirm":
                return
            statement, outcome = change_set.add(editor, self.heading, self.text, evidence), "added"
        elif self.kind == "confirm" or hash_text(self.text) in (target.text_hash, target.block_hash):
            statement, outcome = target, "confirmed" if change_set.confirm(target, evidence) else ""
        else:
            statement, outcome = self._contend(applier, target, evidence)
        is_new = outcome not in ("confirmed", "")
        if is_new or self.files_as not in (None, "fact", statement.kind):  # a model that refiles a quote knows its kind
            lifecycle.set_kind(statement, self.files_as or (target.kind if target else "fact"))
            change_set.editor(statement.page_id).touch()
        if not applier.plan.only_quotes:
            lifecycle.mark_quoted(statement, quoted=False)
        elif is_new:
            lifecycle.mark_quoted(statement, quoted=True)
        applier.statements[self.handle] = statement
        if outcome:
            applier.tally(statement.page_id, self.quotes, outcome)
        if is_new and self.is_fallback:
            applier.tally(statement.page_id, self.quotes, "quoted")

    def _contend(self, applier: "PlanApplier", old: Statement, evidence: list[Evidence]) -> tuple[Statement, str]:
        """File these words against a statement that they conflict with. Returns their statement, and the outcome."""
        change_set, task = applier.change_set, read_task(self.text)
        old_task = read_task(change_set.placed(old).block.text) if task else None
        only_ticks = task and old_task and replace(old_task, progress=task.progress) == task
        if only_ticks:
            may_replace = True  # it keeps every word, whoever wrote them
        elif old.by_hand:
            may_replace = not (self.is_doubtful or displaces(evidence, old))  # then it goes to the timeline itself
        else:
            may_replace = not (self.is_doubtful or change_set.cannot_order(evidence, old))
        if not may_replace:
            return change_set.dispute(old, self.text, evidence), "disputed"
        closes = task is not None and task.progress != "open"
        why = "Superseded" if not (task and closes) else _CLOSED[old.kind == "question", task.progress]
        statement = change_set.supersede(old, self.text, evidence, why)
        if statement.state != "current":
            return statement, "outdated"
        if task:
            change_set.keep_open_tasks_first(statement)
        return statement, "closed" if closes else "superseded"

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


def _replacement(
    checker: "PlanChecker",
    letter: str,
    target: str,
    text: str,
    quotes: list[CheckedQuote],
    kind: StatementKind | None,
    *,
    is_doubtful: bool = False,
) -> Write:
    old = checker.statement(target)
    handle = checker.new_statement(letter, old.page_id, text, quotes=quotes, heading=old.heading)
    old.replaced_by = "" if is_doubtful else handle
    return Write(
        kind="supersede",
        handle=handle,
        page_id=old.page_id,
        target=target,
        text=text,
        quotes=quotes,
        files_as=kind,
        is_doubtful=is_doubtful,
    )


def _note_faults(checker: "PlanChecker", found: Sourced) -> None:
    error = InvalidEditError(explain(found.faults), explain(found.grounds.causes(found.text)))
    checker.note_fallback(found.text, found.quotes, error, _QUOTED_INSTEAD)


def _quote(
    checker: "PlanChecker",
    letter: str,
    found: Sourced,
    page_id: str,
    heading: str,
    *,
    chosen: str = "",
    against: str = "",
    is_idea: bool = False,
) -> Write:
    """File a source's own sentence, in place of a text with faults. It replaces nothing.

    If it is on the subject of the statement that it was set `against`, a person is asked whether they conflict.
    """
    source = found.closest_source()
    text, quotes = source.as_statement(), [source.checked()]
    heading = "" if heading in SECTIONS else heading
    handle = checker.new_statement(letter, page_id, text, chosen, quotes, heading)
    write = Write(
        kind="add",
        handle=handle,
        page_id=page_id,
        heading=heading,
        text=text,
        quotes=quotes,
        files_as="idea" if is_idea else "fact",  # "decision" or "rule" would vouch for a reading that was refused
        is_fallback=True,
    )
    old = checker.statement(against).text if against else ""
    if old and not read_task(old) and is_about_the_same(old, source.sentence, found.grounds.sources):
        write.kind, write.target, write.is_doubtful = "supersede", against, True
    return write


def _repeats_part_of(statement: Said, found: Sourced) -> bool:
    """Whether a source's sentence is on a statement's subject, and says nothing other than it does."""
    grounds = replace(found.grounds, sources=[statement], context=())
    return any(
        is_about_the_same(statement.text, cited.sentence, found.grounds.sources) and not grounds.faults(cited.sentence)
        for cited in found.cited
    )


def _bears_on(checker: "PlanChecker", grounds: Grounds, page_id: str) -> bool:
    """Whether what was said touches a page's subject: its names, its summary or its statements."""
    known = checker.known_pages.get(page_id)
    names = [
        name
        for entity in checker.briefing.entities
        if entity.page_id == page_id
        for name in (entity.name, *entity.aliases)
    ]
    statements = [statement.text for statement in checker.statements.values() if statement.page_id == page_id]
    names.append(checker.titles.get(page_id, ""))
    return any(map(grounds.mention, [*names, known.summary if known else "", *statements])) or any(
        map(grounds.use_name, names)
    )


def _task_named(checker: "PlanChecker", handle: str) -> Task:
    if task := read_task(checker.statement(handle).text):
        return task
    raise InvalidEditError(f"{handle} is not a task or question, which starts with a checkbox")


def _parse_day(text: str, field: str) -> date | None:
    if not text.strip():
        return None
    with suppress(ValueError):
        return date.fromisoformat(text.strip())
    raise InvalidEditError(f"{field} must be a day such as 2026-03-09, or empty")
