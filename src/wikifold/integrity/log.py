"""Checks a wiki's change log against the wiki itself."""

from collections.abc import Iterator

from sqlmodel import Session, col, exists, func, select

from wikifold.history.revisions import OF_ITS_CHANGE
from wikifold.integrity.breaches import Breach
from wikifold.store.tables import Change, Page, Revision, Transcript, Wiki


def check_log(session: Session, wiki_id: str) -> Iterator[Breach]:
    wiki = session.exec(select(Wiki.change_count, Wiki.content).where(Wiki.id == wiki_id)).first()
    if wiki is None:
        return  # deleted meanwhile
    (counter, content), name = wiki, f"Wiki:{wiki_id}"
    count, last = session.exec(select(func.count(), func.max(Change.number)).where(Change.wiki_id == wiki_id)).one()
    if not count == last == counter:
        yield Breach("whole", name, f"has made {counter} changes, but its log holds {count}, up to number {last}.")
    texts = select(Revision.snapshot).where(Revision.subject_id == wiki_id).order_by(col(Revision.change).desc())
    if (session.exec(texts.limit(1)).first() or {}).get("content") != content:
        yield Breach("whole", name, "has a text that its last revision doesn't have.")
    filings = select(Change.id).where(Change.wiki_id == wiki_id, col(Change.reason).startswith("Filed Transcript:"))
    for change_id in session.exec(filings.where(~exists().where(OF_ITS_CHANGE, col(Revision.kind) == "filing"))):
        yield Breach("whole", name, f"has a filing, change {change_id}, that names no transcript as filed.")

    touched = select(Revision.subject_id).where(Revision.wiki_id == wiki_id).distinct()
    pages = touched.where(Revision.kind == "page").outerjoin(Page, col(Page.id) == Revision.subject_id)
    for page_id in session.exec(pages.where(col(Page.id).is_(None))):
        yield Breach("kept", f"Page:{page_id}", "is in the change log, but is gone.")
    transcripts = touched.where(col(Revision.kind).in_(["transcript", "filing"]))
    gone = transcripts.outerjoin(Transcript, col(Transcript.id) == Revision.subject_id)
    forgotten = set(session.exec(transcripts.join(Change, OF_ITS_CHANGE).where(col(Change.final))))
    for transcript_id in session.exec(gone.where(col(Transcript.id).is_(None))):
        if transcript_id not in forgotten:
            yield Breach("kept", f"Transcript:{transcript_id}", "was accepted and never forgotten, but is gone.")
