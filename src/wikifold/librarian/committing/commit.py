"""The commit: pages, statements, timeline, entities, receipts and status, all in one transaction or not at all."""

from collections import Counter

from sqlmodel import Session

from wikifold.librarian import jobs
from wikifold.librarian.briefing.briefer import StaleError, transcripts_at
from wikifold.librarian.briefing.windows import place_of
from wikifold.librarian.checking.checked import CheckedPlan
from wikifold.librarian.committing import withdrawal
from wikifold.librarian.committing.apply import Application
from wikifold.librarian.committing.overlap import named_things_changed, reuse_namesakes
from wikifold.librarian.committing.workbench import Workbench
from wikifold.librarian.jobs import Job, Outcome, Place
from wikifold.librarian.receipts import Receipt, store_receipt, stored_receipt
from wikifold.pages.editor import PageEditor, is_by_hand
from wikifold.settings import LOCAL
from wikifold.store.changes import Author, open_change, record
from wikifold.store.tables import Transcript, Wiki
from wikifold.text import count_words

LIBRARIAN = "Librarian"

# A page is due to be split past this many words, and consolidated past this many bullets under one heading;
# but only once it has grown by so many words since that was last tried.
SPLIT_WORDS = 2_000
_CONSOLIDATE_BULLETS = 15
_GROWTH_WORDS = 400


def commit_plan(session: Session, wiki: Wiki, job: Job, plan: CheckedPlan, author: Author) -> Outcome:
    """Apply a plan to a locked wiki. Raises StaleError, before any write, if it no longer fits."""
    transcripts = transcripts_at(session, job.places)
    reusing = reuse_namesakes(session, wiki.id, plan)
    if reusing is None or plan.change < wiki.last_forgetting or named_things_changed(session, reusing):
        raise StaleError
    plan = reusing

    subjects = job.label if job.page_id else ", ".join(f"Transcript:{transcript.id}" for transcript in transcripts)
    change = open_change(session, wiki, author, f"{'Tidied' if job.page_id else 'Filed'} {subjects}")
    bench = Workbench(session, change)
    application = Application(bench, plan)
    application.apply_edits()
    for transcript, end in zip(transcripts, plan.ends, strict=True):
        receipt = application.receipts[transcript.id]
        if plan.model != LOCAL and transcript.refiling:
            receipt.withdrawn += withdrawal.withdraw_quotes(bench, plan, place_of(transcript), end)
        if transcript.version > 1 and end.number > transcript.last_number:
            receipt.withdrawn += withdrawal.withdraw_retired(bench, transcript.id)
    application.describe_pages()

    if job.page_id:
        bench.editor(job.page_id)
    saved = sum(
        save_page(editor, tidied=bool(job.page_id), by_model=plan.model != LOCAL) for editor in bench.editors.values()
    )
    for transcript, end in zip(transcripts, plan.ends, strict=True):
        window = [[transcript.next_number, transcript.next_offset], [end.number, end.offset]]  # for `wikifold check`
        _advance(transcript, end, plan, application.receipts[transcript.id])
        record(session, change, "filing", transcript.id, transcript.version, {"window": window})
    return Outcome(
        jobs.FILED,
        statements=sum(receipt.kept for receipt in application.receipts.values()),
        pages=saved,
        finished=sum(transcript.status == "ingested" for transcript in transcripts),
    )


def save_page(editor: PageEditor, *, tidied: bool, by_model: bool) -> bool:
    page = editor.page
    if editor.is_new and not editor.statements and not editor.page.merged_into:
        return False
    editor.withdraw_unfounded_summary()
    editor.document.set_quoted_notice(shown=editor.has_quotes())
    emptied = not any(editor.document.placed()) and page.words > 0
    if emptied and not is_by_hand(editor.session, page.id, "title", page.title):
        page.status = "archived"
    saved = editor.save()
    if tidied:
        page.untidy, page.tidied_words = False, page.words
    elif page.words >= page.tidied_words + _GROWTH_WORDS:
        page.untidy = _needs_tidying(editor, by_model=by_model)
    return saved


def _needs_tidying(editor: PageEditor, *, by_model: bool) -> bool:
    """Only the librarian's own statements count: a long page that a person wrote is as they want it."""
    filed = {statement.block_hash for statement in editor.statements if not statement.by_hand}
    blocks = [placed for placed in editor.document.facts() if placed.block.hash in filed]
    if sum(count_words(placed.block.text) for placed in blocks) >= SPLIT_WORDS:
        return True
    bullets = Counter(
        placed.topic for placed in blocks if placed.block.kind == "item" and "\n" not in placed.block.text
    )
    return by_model and max(bullets.values(), default=0) >= _CONSOLIDATE_BULLETS


def _advance(transcript: Transcript, end: Place, plan: CheckedPlan, window: Receipt) -> None:
    """Messages may have been added since the window was cut, so the cursor decides whether filing is over."""
    window.left_out += plan.left_out.get(transcript.id, [])
    window.note = plan.note
    receipt = stored_receipt(transcript)
    receipt.include(window)
    finished = end.number > transcript.last_number
    receipt.model, receipt.error = plan.model, None
    receipt.outcome = "filing" if not finished else "filed" if receipt.kept or receipt.withdrawn else "nothing_kept"
    store_receipt(transcript, receipt)
    transcript.next_number, transcript.next_offset = end.number, end.offset
    transcript.status, transcript.reserved_until = "ingested" if finished else "pending", None
    transcript.refiling = transcript.refiling and not finished
