"""The commit: pages, statements, timeline, entities, receipts and status, all in one transaction or not at all.

Conversations that shared a model call get a change each, so that each can be undone alone.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from sqlmodel import Session, col, select

from wikifold.base.text import count_words
from wikifold.plans import jobs
from wikifold.plans.applier import PlanApplier
from wikifold.plans.jobs import Job, Outcome, TranscriptCursor
from wikifold.plans.plan import CheckedPlan
from wikifold.plans.splitting import PlanPart, split_by_transcript
from wikifold.plans.staleness import StaleError, cursor_of, plan_targets_changed, reuse_existing_pages, transcripts_at
from wikifold.store.changes import Author, open_change
from wikifold.store.tables import (
    Change,
    Derivation,
    Evidence,
    Message,
    Page,
    Statement,
    Transcript,
    Wiki,
    evidence_from,
)
from wikifold.wiki import lifecycle
from wikifold.wiki.change_set import EVIDENCE_WITH_MESSAGES, ChangeSet, live_evidence, settle_and_save
from wikifold.wiki.grounding import find_quote, sentence_around
from wikifold.wiki.history.log import group_changes, record_filing
from wikifold.wiki.pages.editor import PageEditor, mark_tidied
from wikifold.wiki.pages.lookup import LISTED
from wikifold.wiki.pages.ordering import date_of
from wikifold.wiki.receipts import Receipt, store_receipt, stored_receipt

LIBRARIAN = "Librarian"

# A page is due to be split past this many words, and consolidated past this many bullets under one heading;
# but only once it has grown by so many words since that was last tried.
SPLIT_WORDS = 2_000
_CONSOLIDATE_BULLETS = 15
_GROWTH_WORDS = 400


def commit_plan(session: Session, wiki: Wiki, job: Job, plan: CheckedPlan, author: Author) -> Outcome:
    """Apply a plan to a locked wiki. Raises StaleError, before any write, if it no longer fits."""
    transcripts = transcripts_at(session, job.places)
    adjusted = reuse_existing_pages(session, wiki.id, plan)
    if adjusted is None or wiki.forgot_since(plan.change) or plan_targets_changed(session, adjusted):
        raise StaleError
    before = wiki.change_count
    commit = _Commit(session, wiki, job, adjusted, author)
    parts = split_by_transcript(adjusted)
    while parts:
        part, *parts = parts
        if part.is_last and _would_withdraw_from(session, part, parts):
            part.is_last = False
            parts.append(PlanPart(CheckedPlan(model=plan.model, change=plan.change, ends=part.plan.ends)))
        commit.apply(part)
    if len(transcripts) > 1:
        group_changes(session, wiki.id, before, None)
        commit.spell_out_links()
    return Outcome(
        jobs.FILED,
        statements=commit.kept,
        pages=len(commit.saved),
        finished=sum(transcript.status == "ingested" for transcript in transcripts),
    )


def _would_withdraw_from(session: Session, part: PlanPart, later: list[PlanPart]) -> bool:
    """Whether this part's edited messages support a statement that a later part names, and so still needs."""
    statement_ids = [ref.statement_id for other in later for ref in other.plan.blocks.values()]
    if not statement_ids or part.plan.ends[0].version == 1:
        return False
    conditions = (
        Evidence.transcript_id == part.plan.ends[0].transcript_id,
        col(Evidence.statement_id).in_(statement_ids),
    )
    return session.exec(select(Evidence.statement_id).where(*conditions).limit(1)).first() is not None


class _Commit:
    """Commits one plan, as a change for each of its parts."""

    def __init__(self, session: Session, wiki: Wiki, job: Job, plan: CheckedPlan, author: Author) -> None:
        self._session, self._wiki, self._job, self._plan, self._author = session, wiki, job, plan, author
        self._statements: dict[str, Statement] = {}  # by handle
        self._receipts: dict[str, Receipt] = defaultdict(Receipt)
        self.saved: dict[str, PageEditor] = {}
        self.kept = 0

    def apply(self, part: PlanPart) -> None:
        session, job = self._session, self._job
        reason = f"Tidied {job.label}" if job.page_id else f"Filed Transcript:{part.plan.ends[0].transcript_id}"
        change_set = ChangeSet(session, open_change(session, self._wiki, self._author, reason))
        applier = PlanApplier(change_set, self._adjust_for_earlier_parts(part.plan), self._statements)
        for end in part.plan.ends if self._plan.only_quotes else ():
            self._receipts[end.transcript_id].withdrawn += _clear_for_refiling(change_set, end.transcript_id)
        applier.apply_edits()
        for end in part.plan.ends if part.is_last else ():
            self._receipts[end.transcript_id].withdrawn += self._withdraw(change_set, end)
        applier.describe_pages()
        self._credit_other_sources(change_set.change, part.plan)

        if job.page_id:
            change_set.editor(job.page_id)
        for page_id, editor in change_set.editors.items():
            if save_page(editor, tidied=bool(job.page_id), by_model=not self._plan.only_quotes):
                self.saved[page_id] = editor
        for end in part.plan.ends:
            transcript, receipt = session.get_one(Transcript, end.transcript_id), self._receipts[end.transcript_id]
            receipt.include(applier.receipts[transcript.id])
            self.kept += applier.receipts[transcript.id].kept
            # Recorded for `wikifold check`.
            window = [[transcript.next_number, transcript.next_offset], [end.number, end.offset]]
            if part.is_last:
                _advance(transcript, end, self._plan, receipt)
            snapshot = {"window": window} if part.is_last else {}
            record_filing(session, change_set.change, transcript, snapshot)
        session.flush()  # into this change's journal

    def spell_out_links(self) -> None:
        """Rebuild the one-line summaries that link to a page, since a later part may have created it."""
        for editor in self.saved.values():
            if "Page:" in editor.page.summary:
                editor.refresh_summary()

    def _adjust_for_earlier_parts(self, plan: CheckedPlan) -> CheckedPlan:
        """Adjust a part's plan for earlier parts, which may have created its pages and moved its statements."""
        if not self.saved:
            return plan
        for handle, ref in plan.blocks.items():
            if ref.statement_id:
                self._statements[handle] = self._session.get_one(Statement, ref.statement_id)
        created = self.saved.keys() & set(plan.new_pages)
        done = [edit for edit in plan.pages if edit.page in created and not edit.summary]
        return plan.model_copy(
            update={
                "blocks": {handle: ref for handle, ref in plan.blocks.items() if handle not in self._statements},
                "new_pages": [page_id for page_id in plan.new_pages if page_id not in created],
                "edits": [edit for edit in plan.edits if edit not in done],
            }
        )

    def _withdraw(self, change_set: ChangeSet, end: TranscriptCursor) -> int:
        transcript, withdrawn = self._session.get_one(Transcript, end.transcript_id), 0
        if transcript.refiling and not self._plan.only_quotes:
            withdrawn += _withdraw_quotes(change_set, self._plan, cursor_of(transcript), end)
        if transcript.version > 1 and end.number > transcript.last_number:
            withdrawn += _withdraw_retired(change_set, transcript.id)
        return withdrawn

    def _credit_other_sources(self, change: Change, part: CheckedPlan) -> None:
        """Record, for forgetting, that a title or summary may draw on any conversation filed on its page."""
        if part is self._plan or not part.pages:
            return
        pages = col(Derivation.page_id).in_([edit.page for edit in part.pages])
        for derivation in self._session.exec(select(Derivation).where(pages, Derivation.change == change.number)).all():
            writes = (write for write in self._plan.writes if write.page_id == derivation.page_id)
            sources = {quote.transcript_id for write in writes for quote in write.quotes} - {derivation.transcript_id}
            if derivation.kind not in ("heading", "alias"):
                fields = derivation.model_dump(exclude={"id", "transcript_id"})
                self._session.add_all(Derivation(**fields, transcript_id=source) for source in sorted(sources))


def save_page(editor: PageEditor, *, tidied: bool, by_model: bool) -> bool:
    page = editor.page
    if editor.is_new and not editor.statements and not editor.page.merged_into:
        return False
    saved = settle_and_save(editor)
    if tidied:
        mark_tidied(page)
    elif page.words >= page.tidied_words + _GROWTH_WORDS:
        editor.mark_untidy(untidy=_needs_tidying(editor, by_model=by_model))
    return saved


def _needs_tidying(editor: PageEditor, *, by_model: bool) -> bool:
    """Whether the page is due to be tidied. Only filed statements count: a person's long page is as they want it."""
    filed = {statement.block_hash for statement in editor.statements if not statement.by_hand}
    blocks = [placed for placed in editor.document.facts() if placed.block.hash in filed]
    if sum(count_words(placed.block.text) for placed in blocks) >= SPLIT_WORDS:
        return True
    bullets = Counter(
        placed.topic for placed in blocks if placed.block.kind == "item" and "\n" not in placed.block.text
    )
    return by_model and max(bullets.values(), default=0) >= _CONSOLIDATE_BULLETS


def _advance(transcript: Transcript, end: TranscriptCursor, plan: CheckedPlan, window_receipt: Receipt) -> None:
    """Move the cursor and update the receipt. Messages may have been added, so the cursor decides if it is done."""
    window_receipt.left_out += plan.left_out.get(transcript.id, [])
    window_receipt.note = plan.note
    receipt = stored_receipt(transcript)
    receipt.include(window_receipt)
    finished = end.number > transcript.last_number
    receipt.model, receipt.error = plan.model, None
    receipt.outcome = "filing" if not finished else "filed" if receipt.kept or receipt.withdrawn else "nothing_kept"
    store_receipt(transcript, receipt)
    transcript.next_number, transcript.next_offset = end.number, end.offset
    transcript.status, transcript.reserved_until = "ingested" if finished else "pending", None
    transcript.refiling = transcript.refiling and not finished


# Withdrawal: taking statements off their pages when their source no longer stands. The timeline keeps their words.


def _withdraw_retired(change_set: ChangeSet, transcript_id: str) -> int:
    """Settle the statements that cite messages since edited or rewound. Returns how many had no other source."""
    session = change_set.session
    outdated = session.exec(
        EVIDENCE_WITH_MESSAGES.where(Evidence.transcript_id == transcript_id, col(Message.retired))
    ).all()
    if not outdated:
        return 0
    live = select(Message).where(Message.transcript_id == transcript_id, ~col(Message.retired))
    replacements = session.exec(live.where(Message.number > min(evidence.message for evidence in outdated))).all()
    withdrawn = 0
    for evidence in outdated:
        statement = session.get_one(Statement, evidence.statement_id)
        if statement.state != "current" or statement.by_hand:
            continue
        if renewed := _renew_evidence(
            evidence, session.get_one(Message, (transcript_id, evidence.message)), replacements
        ):
            change_set.confirm(statement, [renewed])
        withdrawn += _settle_statement(change_set, statement, evidence)
    return withdrawn


def _settle_statement(change_set: ChangeSet, statement: Statement, retired: Evidence) -> bool:
    """Update a statement that has lost a message, and return whether it was withdrawn.

    It may be left with no source, or be older than one that it had superseded.
    """
    standing = live_evidence(change_set, statement)
    if not standing:
        change_set.withdraw(statement, "Withdrawn, as its message was edited or rewound")
        return True
    if len(change_set.editor(statement.page_id).statements_in(statement.block_hash)) == 1:
        change_set.uncite(statement, [retired], standing)
    lifecycle.redate(statement, date_of(standing))
    change_set.give_way_if_older(statement)
    return False


def _withdraw_quotes(change_set: ChangeSet, plan: CheckedPlan, start: TranscriptCursor, end: TranscriptCursor) -> int:
    """Withdraw the local librarian's quotes of messages that a model has refiled, unless a person reworded them."""
    filed_quotes = [
        quote for write in plan.writes for quote in write.quotes if quote.transcript_id == end.transcript_id
    ]
    # Only a plan that filed something, and lost nothing to the checker, is trusted to have meant to drop the rest.
    trusted = filed_quotes and not any(entry.retry_from for entry in plan.left_out.get(end.transcript_id, []))
    return sum(
        _withdraw_quote(change_set, statement, evidence, "Refiled by a model")
        for evidence, statement in _quotes_of(change_set.session, end.transcript_id)
        if start.number <= evidence.message < end.number
        and (trusted or any(new.message == evidence.message and new.quote in evidence.quote for new in filed_quotes))
    )


def _clear_for_refiling(change_set: ChangeSet, transcript_id: str) -> int:
    """Withdraw a transcript's quotes as the local librarian starts on it again, since it may choose the same ones.

    They count as undone, since on the timeline they would repeat the whole page. The page's history has them.
    """
    transcript = change_set.session.get_one(Transcript, transcript_id)
    if not transcript.refiling or (transcript.next_number, transcript.next_offset) != (1, 0):
        return 0
    return sum(
        _withdraw_quote(change_set, statement, evidence, why="")
        for evidence, statement in _quotes_of(change_set.session, transcript_id)
        if statement.progress in (None, "open")  # a closed task's words came from another conversation
    )


def _quotes_of(session: Session, transcript_id: str) -> Sequence[tuple[Evidence, Statement]]:
    query = (
        select(Evidence, Statement).join(Statement).join(Page).where(Evidence.transcript_id == transcript_id, LISTED)
    )
    return session.exec(query.where(col(Statement.quoted), ~col(Statement.by_hand), Statement.state == "current")).all()


def _withdraw_quote(change_set: ChangeSet, statement: Statement, evidence: Evidence, why: str) -> bool:
    """Take a source from a quote, and return whether that was its last. If not, it stays until all are refiled."""
    editor = change_set.editor(statement.page_id)
    if statement.state != "current":
        return False
    if len(editor.evidence_of([statement])) > 1:
        lifecycle.drop_evidence(change_set.session, [evidence])
        change_set.uncite(statement, [evidence], editor.evidence_of([statement]))
        return False
    change_set.retire(statement, why)
    return True


def _renew_evidence(evidence: Evidence, old: Message, replacements: Sequence[Message]) -> Evidence | None:
    """The same quote in a replacement message, provided that its whole sentence is unchanged."""
    sentence = sentence_around(evidence.quote, old.content)
    for message in replacements:
        if message.speaker == evidence.speaker and find_quote(sentence, message.content):
            return evidence_from(message, find_quote(evidence.quote, message.content) or evidence.quote)
    return None
