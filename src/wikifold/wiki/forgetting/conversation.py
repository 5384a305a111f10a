"""Erases one conversation, and all that was filed from it, from a locked wiki."""

from sqlmodel import Session, col, delete, func, select

from wikifold.base.text import name_key
from wikifold.markdown.document import Document
from wikifold.store.changes import Author, record_revision
from wikifold.store.tables import (
    Change,
    Derivation,
    Evidence,
    Mention,
    Message,
    Revision,
    Transcript,
    Wiki,
)
from wikifold.wiki.change_set import ChangeSet
from wikifold.wiki.forgetting.fingerprints import stems_of
from wikifold.wiki.forgetting.leftovers import (
    begin_forgetting,
    finish_forgetting,
    scrub_receipts,
    scrub_registry,
)
from wikifold.wiki.forgetting.pages import ForgottenSource, PageScrubber
from wikifold.wiki.forgetting.passages import Relabeller, relabel_links, remember_passages
from wikifold.wiki.forgetting.report import Forgotten
from wikifold.wiki.forgetting.statements import Retraction, Wordings, scrub_past, scrub_present
from wikifold.wiki.forgetting.text.scan import blank_quotes_of
from wikifold.wiki.history.log import history_of, revise_wiki
from wikifold.wiki.pages.lookup import pages_by_name
from wikifold.wiki.transcripts import tombstones


def forget(session: Session, author: Author, transcript: Transcript, report: Forgotten) -> None:
    wiki = session.get_one(Wiki, transcript.wiki_id)
    first_change = _find_first_filing(session, transcript)
    quotes = session.exec(select(Evidence.message, Evidence.quote).where(Evidence.transcript_id == transcript.id)).all()
    change_set = begin_forgetting(session, wiki, author, f"Forgot Transcript:{transcript.id}")
    retraction = Retraction(change_set, transcript.id, report)
    retraction.run()

    messages = session.exec(select(Message.content, Message.name).where(Message.transcript_id == transcript.id)).all()
    report.messages = len(messages)
    sources = [transcript.id, *retraction.wordings.borrowers]
    page_ids = {
        *change_set.editors,
        *session.exec(select(Mention.page_id).where(col(Mention.transcript_id).in_(sources))),
    }
    page_ids |= set(session.exec(select(Derivation.page_id).where(Derivation.transcript_id == transcript.id)))
    texts = [transcript.title, *retraction.wordings.lost_texts, *(text or "" for pair in messages for text in pair)]
    relabel = None
    if page_ids:
        source = ForgottenSource(transcript.id, stems_of(texts), first_change)
        relabel = _scrub_pages(change_set, source, page_ids, retraction.wordings, report)

    _scrub_wiki_text(session, wiki, change_set.change, retraction.wordings, relabel, report)
    scrub_receipts(session, transcript, retraction.wordings)
    blank_quotes_of(session, wiki.id, texts)
    tombstones.create_tombstone(session, transcript, quotes)
    session.exec(delete(Mention).where(col(Mention.transcript_id) == transcript.id))
    session.delete(transcript)
    record_revision(session, change_set.change, "transcript", transcript.id)
    finish_forgetting(change_set)


def _find_first_filing(session: Session, transcript: Transcript) -> int:
    """The number of the first change that may have put the transcript's words on a page. Imported words count as 0."""
    queries = (
        select(func.min(Revision.change)).where(Revision.subject_id == transcript.id, Revision.kind == "filing"),
        select(func.min(Evidence.change)).where(Evidence.transcript_id == transcript.id),
        select(func.min(Derivation.change)).where(Derivation.transcript_id == transcript.id),
    )
    return min((number for query in queries if (number := session.exec(query).one()) is not None), default=0)


def _scrub_pages(
    change_set: ChangeSet, source: ForgottenSource, page_ids: set[str], wordings: Wordings, report: Forgotten
) -> Relabeller | None:
    """Scrub and save the pages. Returns a relabeller for links if any page has lost a name."""
    session, wiki_id = change_set.session, change_set.change.wiki_id
    for page_id in list(page_ids):
        # A page's names went along to whatever it was merged into, even if that was undone.
        snapshots = select(Revision.snapshot["merged_into"].as_string()).where(Revision.subject_id == page_id)
        pending = set(filter(None, session.exec(snapshots)))
        while pending - page_ids:
            page_ids |= pending
            pending = {into for other in pending if (into := change_set.editor(other).page.merged_into)}
    lost_names: set[str] = set()
    scrubs = {
        page_id: PageScrubber(change_set.editor(page_id), source, wordings, lost_names) for page_id in sorted(page_ids)
    }
    for scrub in scrubs.values():
        scrub.judge(report)
    for scrub in scrubs.values():
        scrub.apply(report)
    if lost_names:
        scrub_registry(session, wiki_id, lost_names)
    renamed = {page_id: scrub for page_id, scrub in scrubs.items() if scrub.former_names}
    relabel, relabelled = _relabel_links(change_set, renamed) if renamed else (None, set())
    report.pages_changed += sorted(relabelled - page_ids)
    for page_id in sorted(page_ids | relabelled):
        change_set.editor(page_id).save(force=True)
    for page_id in renamed:
        change_set.refresh_summaries_linking(page_id)
    return relabel


def _relabel_links(change_set: ChangeSet, renamed: dict[str, PageScrubber]) -> tuple[Relabeller, set[str]]:
    """Take lost names out of links. Returns the relabeller, and the ids of the pages whose links changed."""
    session, wiki_id = change_set.session, change_set.change.wiki_id
    page_ids_by_name = {name: page_id for page_id, scrub in renamed.items() for name in scrub.former_names}
    for name, page in pages_by_name(session, wiki_id, page_ids_by_name).items():
        if page.id not in renamed:
            del page_ids_by_name[name]  # such a link leads to an unaffected page of the same name
    relabel = Relabeller(
        lambda title: page_ids_by_name.get(name_key(title)),
        lambda page_id, label: page_id in renamed and renamed[page_id].is_given_away_by(label),
    )
    return relabel, relabel_links(change_set, relabel, renamed, page_ids_by_name)


def _scrub_wiki_text(
    session: Session, wiki: Wiki, change: Change, wordings: Wordings, relabel: Relabeller | None, report: Forgotten
) -> None:
    transcript_id, rewrite = report.transcript_id, relabel or str
    document = Document(wiki.content)
    for block, remainder in scrub_present(document, transcript_id, wordings):
        report.add("kept_by_hand" if remainder else "removed", "", (remainder or block).text)
    before, after = [{"content": wiki.content}], [{"content": document.render()}]
    has_changed = False
    for revision in history_of(session, wiki.id):
        content = original = revision.snapshot["content"]
        if transcript_id in content:
            past = Document(content)
            scrub_past(past, transcript_id, wordings)
            content = past.render()
            before.append({"content": original})
            after.append({"content": content})
        if (content := rewrite(content)) != original:
            revision.snapshot, has_changed = revision.snapshot | {"content": content}, True
    remember_passages(session, change, wiki.id, before, after)
    if has_changed:
        revise_wiki(session, change, wiki, {"content": rewrite(document.render())})
