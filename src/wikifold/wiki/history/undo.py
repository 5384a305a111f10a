"""Undo: who may ask for one, the change that inverts an old one, and the refusal that names what is in its way."""

from collections import defaultdict
from collections.abc import Callable, Collection
from functools import partial
from itertools import pairwise
from typing import Any

from sqlmodel import Session, col, func, select, update

from wikifold.base.errors import ConflictError, InvalidInputError
from wikifold.base.text import name_key
from wikifold.markdown.document import Document
from wikifold.store.changes import WIKI_FIELDS, Author, state_of
from wikifold.store.tables import (
    Alias,
    Change,
    Entity,
    Evidence,
    Message,
    Revision,
    Statement,
    TimelineEntry,
    Transcript,
    Wiki,
    evidence_from,
)
from wikifold.wiki import lifecycle
from wikifold.wiki.change_set import ChangeSet
from wikifold.wiki.history.evidence import EvidenceRemoval, trim_names
from wikifold.wiki.history.log import (
    group_of,
    is_undo,
    later_revisions,
    open_undo,
    record_filing,
    record_messages,
    revise_wiki,
    revisions_of,
    state_before,
)
from wikifold.wiki.history.reverting import RevertConflictError, revert_text
from wikifold.wiki.pages.editor import SNAPSHOT_FIELDS, is_by_hand, predecessors
from wikifold.wiki.pages.summaries import DerivedSummary, librarians_summary, repair_summary, replace_summary
from wikifold.wiki.receipts import LeftOut, store_receipt, stored_receipt
from wikifold.wiki.transcripts.intake import requeue

_POSITION_FIELDS = ("page_id", "block_hash", "state", "successor_id")
_CHANGES_NAMED = 10
_WHOLE_IMPORT_ADVICE = (
    " Or undo its whole import, with all that was filed from it: whole_import=true (`wikifold undo --whole-import`)."
)
_UNDONE = LeftOut(text="What one change filed", reason="that change was undone", retry_from=1)

_OWNERS_FIELDS = ("name", "description", "guide", "time_zone")


def undo_change(session: Session, wiki: Wiki, old: Change, author: Author) -> Change:
    """Undo a change in a locked wiki. On a refusal the transaction must be rolled back."""
    if old.final:
        raise InvalidInputError("Forgetting can't be undone. To have a conversation back, add it again on purpose.")
    if old.number == 1:
        raise InvalidInputError("That change created the wiki. Deleting the wiki takes it back.")
    if old.undone_by:
        undoing = session.get_one(Change, (wiki.id, old.undone_by))
        raise ConflictError(f"That change was already undone, by {undoing.id}. Undo that one to have it back.")
    change = open_undo(session, wiki, author, old)
    if _shares_statements(session, old):
        _Undo(session, wiki, old, change).remove_evidence()
    else:
        _Undo(session, wiki, old, change).run()
    return change


def _shares_statements(session: Session, filing: Change) -> bool:
    """Whether another conversation that was filed in the same model call bears on the same statements."""
    statement_ids = _statements_touched(filing)
    others = (other for other in group_of(session, filing) if other is not filing) if statement_ids else ()
    return any(statement_ids & _statements_touched(other) for other in others)


def _statements_touched(change: Change) -> set[str]:
    """The ids of the statements that a change wrote or altered, and of those that outdated its own."""
    journal = change.journal.get("statements", {})
    return {*journal, *(after["successor_id"] for _, after in journal.values())} - {None}


class _Undo:
    def __init__(self, session: Session, wiki: Wiki, old: Change, change: Change) -> None:
        self._session, self._wiki, self._old, self._change = session, wiki, old, change
        self._revisions = revisions_of(session, old)
        self._change_set = ChangeSet(session, change)
        # By page: its former summary, and the facts that are taken back.
        self._summaries: dict[str, tuple[DerivedSummary | None, list[str]]] = {}
        self._is_filing = old.author_kind in ("librarian", "dream") or any(
            revision.kind == "filing" for revision in self._revisions
        )

    def run(self) -> None:
        self._restore_statements()
        self._restore_evidence()
        self._restore_names()
        reverts = {
            "page": self._revert_page,
            "wiki": self._revert_wiki,
            "transcript": self._revert_messages,
            "filing": self._revert_receipt,
        }
        for revision in self._revisions:
            reverts[revision.kind](revision)
        for revision in self._revisions:
            if revision.kind == "page":
                self._save_page(revision)
        for page_id in self._change_set.editors.keys() - {revision.subject_id for revision in self._revisions}:
            self._change_set.editor(page_id).save()

    def remove_evidence(self) -> None:
        """Undo a filing by its evidence alone.

        Conversations that shared a model call come in no order that a person chose, so none blocks another's undo.
        """
        filed = [revision for revision in self._revisions if revision.kind == "filing"]
        added = select(Evidence).where(col(Evidence.transcript_id).in_([revision.subject_id for revision in filed]))
        evidence = self._session.exec(added).all()
        # Evidence that an undo has copied or put back carries that undo's number.
        refiled = {change.number for _, change in later_revisions(self._session, filed[0]) if not is_undo(change)}
        own_evidence = [
            source for source in evidence if source.change >= self._old.number and source.change not in refiled
        ]
        EvidenceRemoval(self._change_set, [self._old]).run(own_evidence)
        for revision in filed:
            self._revert_receipt(revision)

    # Statements

    def _restore_statements(self) -> None:
        moved: dict[str, list[str]] = defaultdict(list)
        journal = self._old.journal.get("statements", {})
        backdated = []
        for statement_id, (before, after) in journal.items():
            statement = self._session.get(Statement, statement_id)
            if statement is None:
                continue  # it has been forgotten
            current = state_of(statement)
            before = before or after | {"state": "undone", "successor_id": None}
            altered = {field: value for field, value in before.items() if value != after[field]}
            is_displaced = any(current[field] != after[field] for field in _POSITION_FIELDS)
            if is_displaced and not altered.keys().isdisjoint(_POSITION_FIELDS):
                raise self._conflict(partial(_altered_statement, statement_id))
            if altered.get("state") == "undone":
                self._require_no_dependents(statement, journal.keys())
            if current["said_at"] != after["said_at"]:
                altered.pop("said_at", None)  # it has been confirmed or edited since
            lifecycle.revert(statement, altered)
            if "said_at" in altered:
                backdated.append(statement)
            if "page_id" in altered:
                moved[statement.page_id].append(statement.id)
        for statement in backdated:
            self._require_still_newest(statement, journal.keys())
        for page_id, statement_ids in moved.items():
            lifecycle.move_timeline_entries(self._session, statement_ids, page_id)

    def _require_no_dependents(self, statement: Statement, own_ids: Collection[str]) -> None:
        """Refuse to remove a statement while later evidence, or a later statement on the same matter, depends on it."""
        session, number = self._session, self._old.number
        later = set(
            session.exec(select(Evidence.change).where(Evidence.statement_id == statement.id, Evidence.change > number))
        )
        superseded = select(Statement.change).where(
            Statement.successor_id == statement.id, Statement.state == "superseded"
        )
        later |= set(session.exec(superseded.where(col(Statement.id).not_in(list(own_ids)))))
        if later:
            raise self._conflict(lambda change: change.number in later)

    def _require_still_newest(self, statement: Statement, own_ids: Collection[str]) -> None:
        """Refuse if a statement that arrived since was found outdated only by the date that is being taken back."""
        earlier = predecessors(self._session, statement)
        if newer := {
            other.ended_change for other in earlier if other.said_at > statement.said_at and other.id not in own_ids
        }:
            raise self._conflict(lambda change: change.number in newer)

    def _restore_evidence(self) -> None:
        """Remove the evidence that the change added, and restore what it deleted.

        A statement that the change made keeps its first evidence, in case the undo is undone.
        """
        session, number = self._session, self._old.number
        filed = [revision.subject_id for revision in self._revisions if revision.kind == "filing"]
        pages = [revision.subject_id for revision in self._revisions if revision.kind == "page"]
        # The Dream Cycle files nothing, but gives a statement the evidence of its duplicate.
        where = col(Evidence.transcript_id).in_(filed) if filed else col(Statement.page_id).in_(pages)
        added = select(Evidence, Statement).join(Statement).where(where)
        for evidence, statement in session.exec(
            added.where(Evidence.change == number, Statement.change != number)
        ).all():
            sources = session.exec(select(func.count()).where(Evidence.statement_id == statement.id)).one()
            if sources > 1 or statement.by_hand:  # the others may have been forgotten since
                lifecycle.drop_evidence(session, [evidence])
        for statement_id, transcript_id, message_number, start, end in self._old.journal.get("struck", []):
            message = session.get(Message, (transcript_id, message_number))
            is_back = session.get(Evidence, (statement_id, transcript_id, message_number))
            if message and not is_back and (quoted := session.get(Statement, statement_id)):
                evidence = evidence_from(message, message.content[start:end])
                lifecycle.add_evidence(session, quoted, [evidence], self._change.number)

    def _restore_names(self) -> None:
        """Restore aliases and entities. A name that the change added is detached, not deleted, for a later redo."""
        session, old = self._session, self._old
        for table, row_id, before, after in reversed(old.journal.get("names", [])):
            row = session.get(Alias, row_id) if table == "Alias" else session.get(Entity, row_id)
            if row is None:
                continue  # it has been forgotten
            altered = {field: value for field, value in before.items() if value != after[field]}
            if any(getattr(row, field) not in (after[field], before[field]) for field in altered):
                later = session.exec(select(Change).where(Change.wiki_id == old.wiki_id, Change.number > old.number))
                raise self._conflict_naming([change for change in later if _altered_name(table, row_id, change)], [])
            row.sqlmodel_update(altered)
        for alias in session.exec(select(Alias).where(Alias.wiki_id == old.wiki_id, Alias.change == old.number)):
            if alias.page_id and all(revision.subject_id != alias.page_id for revision in self._revisions):
                self._change_set.editor(alias.page_id).touch()  # the name has moved there since
            alias.page_id = alias.entity_id = None

    # Pages, the wiki and transcripts

    def _revert_page(self, revision: Revision) -> None:
        editor = self._change_set.editor(revision.subject_id)
        page, before = editor.page, state_before(self._session, revision)
        if page.merged_into != revision.snapshot["merged_into"]:
            raise self._field_conflict(revision, "merged_into")
        created = before is None
        before = before or revision.snapshot | {"content": ""}
        restored = self._fields_to_restore(page.model_dump(include=SNAPSHOT_FIELDS), before, revision)
        summary, fact_blocks = librarians_summary(editor), [placed.block for placed in editor.document.facts()]
        content = restored.pop("content", page.content)
        editor.replace_document(content)
        if self._is_filing and (content != before["content"] or self._old.group_id):
            # The summary that the change found does not cover later work, or the others that shared its call.
            taken_back = [block.text for block in fact_blocks if not editor.document.find(block.hash)]
            self._summaries[page.id] = (summary, taken_back)
            if taken_back and self._old.group_id:
                restored.pop("title", None)  # it may name those others too, so it is trimmed instead
        page.sqlmodel_update(restored)
        # The filing that made the page may have been undone already, when there was still more on it.
        had_facts = self._is_filing and bool(Document(before["content"]).facts()) and not page.merged_into
        may_be_deleted = created or (had_facts and not is_by_hand(self._session, page.id, "title", page.title))
        if may_be_deleted and not editor.document.facts():
            page.status = "deleted"
        elif self._session.exec(select(TimelineEntry.id).filter_by(page_id=page.id, change=self._old.number)).first():
            editor.note(f"Change {self._old.id} was undone", self._change.at)

    def _save_page(self, revision: Revision) -> None:
        editor = self._change_set.editor(revision.subject_id)
        present = editor.fact_hashes()
        for statement in [statement for statement in editor.statements if statement.block_hash not in present]:
            # A person's block gets a row just by being moved, which is no reason to keep it.
            if not statement.by_hand or editor.evidence_of([statement]) or predecessors(self._session, statement):
                raise self._field_conflict(revision, "content")
            lifecycle.undo(editor, statement)
        if editor.page.merged_into and editor.statements:
            raise self._field_conflict(revision, "content")
        summary, taken_back = self._summaries.get(editor.page.id, (None, []))
        if taken_back and not is_undo(self._old):
            trim_names(editor, [self._old.number], taken_back, hides=False)
        if summary and not editor.document.summary():
            replace_summary(editor, summary, taken_back)
        else:
            repair_summary(editor, taken_back)
        if self._is_filing:
            editor.document.set_quoted_notice(shown=editor.has_quotes())
        editor.save(force=True)

    def _revert_wiki(self, revision: Revision) -> None:
        wiki, before = self._wiki, state_before(self._session, revision)
        assert before
        restored = self._fields_to_restore(wiki.model_dump(include=WIKI_FIELDS), before, revision)
        key = name_key(restored.get("name", wiki.name))
        namesakes = select(Wiki.id).where(Wiki.owner_id == wiki.owner_id, Wiki.name_key == key, Wiki.id != wiki.id)
        if self._session.exec(namesakes).first():
            raise ConflictError("Another wiki now has this one's former name.")
        revise_wiki(self._session, self._change, wiki, restored)

    def _fields_to_restore(self, current: dict[str, Any], before: dict[str, Any], revision: Revision) -> dict[str, Any]:
        """The fields to put back. A later title or shelf outlives the undoing of a filing, which is about facts."""
        restored = {}
        before = {"time_zone": ""} | before  # older revisions have none
        for field, after in revision.snapshot.items():
            if before[field] in (after, current[field]):
                continue
            if field == "content":
                try:
                    restored[field] = revert_text(before[field], after, current[field], is_filing=self._is_filing)
                except RevertConflictError as error:
                    raise self._field_conflict(revision, field, error.words) from None
            elif current[field] == after:
                restored[field] = before[field]
            elif not self._is_filing:
                raise self._field_conflict(revision, field)
        return restored

    def _revert_messages(self, revision: Revision) -> None:
        transcript = self._session.get(Transcript, revision.subject_id)
        if transcript is None:
            if len(self._revisions) > 1 and not is_undo(self._old):
                return  # the rest of its import can still be taken back
            raise ConflictError("That transcript has been forgotten.")
        later = [change for _, change in later_revisions(self._session, revision)]
        if standing := [change for change in later if self._is_in_force(change) and not change.final]:
            advice = "" if is_undo(self._old) else _WHOLE_IMPORT_ADVICE
            raise ConflictError(f"{self._conflict_naming(standing, later)}{advice}")
        snapshot = revision.snapshot
        swap_messages(self._session, self._change, transcript, retire=snapshot["added"], revive=snapshot["retired"])

    def _revert_receipt(self, revision: Revision) -> None:
        """Mark a filing as undone or redone in its receipt. The cursor stays, so the transcript is not filed again."""
        if transcript := self._session.get(Transcript, revision.subject_id):
            redone = revision.snapshot.get("undid", False)
            receipt = stored_receipt(transcript)
            receipt.left_out = [entry for entry in receipt.left_out if entry != _UNDONE] + [_UNDONE] * (not redone)
            if transcript.status == "ingested":
                receipt.outcome = "filed" if redone else "undone"
            store_receipt(transcript, receipt)
            record_filing(self._session, self._change, transcript, {"undid": not redone})

    # Refusing

    def _is_in_force(self, later: Change) -> bool:
        """Whether a later change is still in force. A change and its undo cancel out."""
        later_changes = select(Change.number).where(Change.wiki_id == later.wiki_id, Change.number > self._old.number)
        cancels_another = self._session.exec(later_changes.where(Change.undone_by == later.number)).first()
        return not (later.undone_by or cancels_another)

    def _conflict(self, is_to_blame: Callable[[Change], bool]) -> ConflictError:
        later = [change for revision in self._revisions for _, change in later_revisions(self._session, revision)]
        return self._conflict_naming([change for change in later if is_to_blame(change) or change.final], later)

    def _field_conflict(self, revision: Revision, field: str, words: str = "") -> ConflictError:
        """A refusal that names the later changes that altered this field or, if `words` are given, removed them."""
        later = later_revisions(self._session, revision)
        values = [version.snapshot[field] for version in (revision, *(other for other, _ in later))]
        values = [words in value for value in values] if words else values
        altering = [change for (_, change), (old, new) in zip(later, pairwise(values), strict=True) if old != new]
        return self._conflict_naming(altering, [change for _, change in later])

    def _conflict_naming(self, suspects: list[Change], later: list[Change]) -> ConflictError:
        for changes in (suspects, later):
            if by_number := {change.number: change for change in changes if change is not self._change}:
                break
        newest_first = [by_number[number] for number in sorted(by_number, reverse=True)]
        standing = (list(filter(self._is_in_force, newest_first)) or newest_first)[:_CHANGES_NAMED]
        listing = "; ".join(f"{change.id} ({change.reason}, by {change.author})" for change in standing)
        return ConflictError(f"Nothing was undone, because later changes build on it. Undo these first: {listing}.")


def _altered_statement(statement_id: str, change: Change) -> bool:
    return statement_id in change.journal.get("statements", {})


def _altered_name(table: str, row_id: object, change: Change) -> bool:
    return any(entry[:2] == [table, row_id] for entry in change.journal.get("names", []))


def swap_messages(
    session: Session, change: Change, transcript: Transcript, *, retire: list[list[int]], revive: list[list[int]]
) -> None:
    """Retire some messages and revive others. Only forgetting deletes them.

    Each span is a first message's number, and the number after its last.
    """
    in_transcript = col(Message.transcript_id) == transcript.id
    for spans, retired in ((retire, True), (revive, False)):
        for first, end in spans:
            session.exec(
                update(Message)
                .where(in_transcript, col(Message.number).between(first, end - 1))
                .values(retired=retired)
            )
    transcript.version += 1
    unfiled = select(Message.number).where(
        in_transcript, ~col(Message.retired), Message.number >= transcript.next_number
    )
    transcript.status = "ingested"
    if session.exec(unfiled).first():
        requeue(transcript)
    record_messages(session, change, transcript, added=revive, retired=retire)


def needs_owner(session: Session, change: Change) -> bool:
    """Whether only the wiki's owner may undo a change, because only the owner could have made it.

    This goes by what the change altered, so it holds for an import or an undo that did the same.
    """
    revision = session.get(Revision, (change.wiki_id, change.number, change.wiki_id))
    before = state_before(session, revision) if revision else None
    if revision is None or before is None:
        return False
    return any(before.get(field, "") != revision.snapshot.get(field, "") for field in _OWNERS_FIELDS)
