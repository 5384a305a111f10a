"""The operations that can't be undone."""

from typing import Annotated

from pydantic import BaseModel, Field
from sqlmodel import Session, col, delete, select

from wikifold.accounts.access import WikiName, open_transcript, open_wiki
from wikifold.core import Call
from wikifold.errors import InvalidInputError
from wikifold.forgetting.blocks import scrub_past, scrub_present
from wikifold.forgetting.cleanup import finish_cleanups
from wikifold.forgetting.leftovers import scrub_findings, scrub_receipts, scrub_registry
from wikifold.forgetting.pages import PageScrub
from wikifold.forgetting.report import OUT_OF_REACH, Forgotten
from wikifold.forgetting.statements import Retraction, Wordings
from wikifold.forgetting.vocabulary import stems_of
from wikifold.librarian.committing.workbench import Workbench
from wikifold.markdown.document import Document
from wikifold.pages.lookup import WITH_MERGED
from wikifold.schedules.timetable import remove_schedules_of
from wikifold.store.changes import open_change, record
from wikifold.store.tables import (
    Change,
    Cleanup,
    Derivation,
    Link,
    Mention,
    Message,
    Revision,
    SavedPlan,
    Transcript,
    Wiki,
)
from wikifold.text import Name, name_key
from wikifold.transcripts import tombstones
from wikifold.wikis.operations import WIKI_FIELDS


class DeletedWiki(BaseModel):
    wiki_id: str
    name: str
    note: str = OUT_OF_REACH


def forget_transcript(
    call: Call, transcript_id: Name, preview: Annotated[bool, Field(description="Only say what would go")] = False
) -> Forgotten:
    """Erase a conversation and all that was filed from it, keeping later work. This can't be undone."""
    with call.core.database.writing() as session:
        transcript = open_transcript(session, call, transcript_id, write=True)
        report = Forgotten(transcript_id=transcript.id, preview=preview)
        forget(session, call, transcript, report)
        if preview:
            session.rollback()
    if not preview:
        finish_cleanups(call.core)
    return report


def delete_wiki(
    call: Call, wiki: WikiName, confirm: Annotated[Name, Field(description="The wiki's name")]
) -> DeletedWiki:
    """Erase a wiki with all of its pages and transcripts, and end its workflow and schedules. This can't be undone."""
    with call.core.database.writing() as session:
        row = open_wiki(session, call, wiki, write=True, owner=True)
        if name_key(confirm) != row.name_key:
            raise InvalidInputError(f"To delete this wiki for good, confirm with its name, {row.name!r}.")
        deleted = DeletedWiki(wiki_id=row.id, name=row.name)
        session.delete(row)
        session.add(Cleanup(wiki_id=row.id))
        remove_schedules_of(session, row.id)
    call.core.reschedule()
    call.core.wake(deleted.wiki_id)
    finish_cleanups(call.core)
    return deleted


def forget(session: Session, call: Call, transcript: Transcript, report: Forgotten) -> None:
    wiki = session.get_one(Wiki, transcript.wiki_id)
    change = open_change(session, wiki, call.author, f"Forgot Transcript:{transcript.id}")
    change.final, wiki.last_forgetting = True, change.number
    bench = Workbench(session, change)
    retraction = Retraction(bench, transcript.id, report)
    retraction.run()

    messages = session.exec(select(Message.content, Message.name).where(Message.transcript_id == transcript.id)).all()
    report.messages = len(messages)
    sources = [transcript.id, *retraction.wordings.borrowers]
    page_ids = {*bench.editors, *session.exec(select(Mention.page_id).where(col(Mention.transcript_id).in_(sources)))}
    page_ids |= set(session.exec(select(Derivation.page_id).where(Derivation.transcript_id == transcript.id)))
    if page_ids:
        texts = [transcript.title, *retraction.wordings.lost_texts, *(text or "" for pair in messages for text in pair)]
        _scrub_pages(bench, transcript.id, page_ids, stems_of(texts), retraction.wordings, report)

    scrub_findings(session, wiki.id, set(bench.editors))
    _scrub_wiki_text(session, wiki, change, transcript.id, retraction.wordings, report)
    scrub_receipts(session, transcript, retraction.wordings)
    tombstones.bury(session, transcript)
    session.exec(delete(SavedPlan).where(col(SavedPlan.wiki_id) == wiki.id))  # any may have been briefed on its words
    session.exec(delete(Mention).where(col(Mention.transcript_id) == transcript.id))
    session.delete(transcript)
    record(session, change, "transcript", transcript.id)
    session.add(Cleanup(wiki_id=wiki.id))


def _scrub_pages(
    bench: Workbench, transcript_id: str, page_ids: set[str], said: set[str], wordings: Wordings, report: Forgotten
) -> None:
    for page_id in list(page_ids):
        # Its names went along to whatever it was merged into, even if that was undone.
        snapshots = select(Revision.snapshot["merged_into"].as_string()).where(Revision.subject_id == page_id)
        pending = set(filter(None, bench.session.exec(snapshots)))
        while pending - page_ids:
            page_ids |= pending
            pending = {into for other in pending if (into := bench.editor(other).page.merged_into)}
    lost_names: set[str] = set()
    scrubs = {one: PageScrub(bench.editor(one), transcript_id, said, wordings, lost_names) for one in sorted(page_ids)}
    for scrub in scrubs.values():
        scrub.judge(report)
    for scrub in scrubs.values():
        scrub.apply(report)
    if lost_names:
        scrub_registry(bench.session, bench.change.wiki_id, lost_names)
    for page_id in (one for one, scrub in scrubs.items() if scrub.has_lost_a_title):
        # A page's one-line summary spells out the titles of those that it links, as they were when it was saved.
        linking = select(Link.page_id).where(Link.wiki_id == bench.change.wiki_id, col(Link.target).in_(WITH_MERGED))
        for editor in map(bench.editor, bench.session.exec(linking, params={"page": page_id}).all()):
            editor.page.summary = editor.one_line_summary()


def _scrub_wiki_text(
    session: Session, wiki: Wiki, change: Change, transcript_id: str, wordings: Wordings, report: Forgotten
) -> None:
    document = Document(wiki.content)
    scrubbed = scrub_present(document, transcript_id, wordings)
    for before, after in scrubbed:
        report.add("kept_by_hand" if after else "removed", "", (after or before).text)
    for revision in session.exec(select(Revision).where(Revision.subject_id == wiki.id)).all():
        if transcript_id in revision.snapshot["content"]:
            past = Document(revision.snapshot["content"])
            scrub_past(past, transcript_id, wordings)
            revision.snapshot = revision.snapshot | {"content": past.render()}
    if scrubbed:
        wiki.content, wiki.revision = document.render(), wiki.revision + 1
        record(session, change, "wiki", wiki.id, wiki.revision, wiki.model_dump(include=WIKI_FIELDS))
