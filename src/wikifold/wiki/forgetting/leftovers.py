"""What every forgetting does besides pages: its change, and the registry, findings, saved plans and receipts."""

from collections.abc import Collection, Iterator

from sqlmodel import Session, col, delete, or_, select

from wikifold.base.language.terms import statement_stems
from wikifold.base.text import name_key
from wikifold.base.vocabulary import WAITING
from wikifold.store.changes import Author, open_change
from wikifold.store.tables import Alias, Change, Cleanup, Entity, Revision, Transcript, Wiki
from wikifold.store.tables.dream import ANY_PAGE, Audited, Finding
from wikifold.wiki.change_set import ChangeSet
from wikifold.wiki.forgetting.statements import Wordings
from wikifold.wiki.forgetting.text.scan import discard_work_in_progress

_FORGOTTEN_ERROR = "It could not be filed. The details were forgotten."
_MOST_SEARCHED_FOR = 10  # pages. The database tries each in turn, so for more a set is quicker


def begin_forgetting(session: Session, wiki: Wiki, author: Author, reason: str) -> ChangeSet:
    """Open a change that can't be undone, and that makes whatever was read before it stale."""
    change = open_change(session, wiki, author, reason)
    change.final, wiki.last_forgetting = True, change.number
    return ChangeSet(session, change)


def finish_forgetting(change_set: ChangeSet) -> None:
    """Drop what may have copied from the changed pages, and have the index and the database's log cleared."""
    session, wiki_id = change_set.session, change_set.change.wiki_id
    _scrub_findings(session, wiki_id, set(change_set.editors))
    discard_work_in_progress(session, wiki_id)
    session.add(Cleanup(wiki_id=wiki_id))


def scrub_registry(session: Session, wiki_id: str, lost_keys: Collection[str]) -> None:
    """Remove names that pages have dropped. An entity takes another name, unless a person gave it the lost one too."""
    unattached = (col(Alias.page_id).is_(None), col(Alias.entity_id).is_(None))
    session.exec(delete(Alias).where(col(Alias.wiki_id) == wiki_id, col(Alias.key).in_(lost_keys), *unattached))
    for entity_id, name in session.exec(select(Entity.id, Entity.name).where(Entity.wiki_id == wiki_id)).all():
        if name_key(name) in lost_keys:
            names = session.exec(select(Alias.name).where(Alias.entity_id == entity_id).order_by(col(Alias.id))).all()
            entity = session.get_one(Entity, entity_id)
            if not names:
                session.delete(entity)
            elif name_key(name) not in map(name_key, names):
                entity.name = names[0]


def scrub_finding(session: Session, finding: Finding) -> bool:
    """Delete an open finding, to be found afresh, and return True. A closed one is emptied, and stays closed."""
    if finding.state in ("mended", "dismissed"):
        finding.body, finding.drawn_from = {}, ""
        return False
    session.delete(finding)
    return True


def _scrub_findings(session: Session, wiki_id: str, page_ids: set[str]) -> None:
    """Scrub the findings that drew on these pages."""
    with_text = select(Finding.id, Finding.drawn_from).where(Finding.wiki_id == wiki_id, Finding.drawn_from != "")
    if len(page_ids) <= _MOST_SEARCHED_FOR:
        with_text = with_text.where(or_(*map(col(Finding.drawn_from).contains, [ANY_PAGE, *page_ids])))
    for finding_id, drawn_from in session.exec(with_text).all():
        if drawn_from == ANY_PAGE or not page_ids.isdisjoint(drawn_from.split()):
            finding = session.get_one(Finding, (wiki_id, finding_id))
            if scrub_finding(session, finding) and finding.by_model:
                session.exec(delete(Audited).where(col(Audited.page_id).in_(finding.body["page_ids"])))


def scrub_receipts(session: Session, transcript: Transcript, wordings: Wordings) -> None:
    """Blank the notes in receipts that may have the transcript's words.

    A planner's note may speak of any transcript that shared its model call, or of anything that it saw on a page.
    """
    filing_changes = select(Revision.change).where(Revision.subject_id == transcript.id, Revision.kind == "filing")
    filings = session.exec(filing_changes).all()
    touched = select(Revision.subject_id).where(Revision.wiki_id == transcript.wiki_id, Revision.kind != "page")
    changes = select(Change.number).where(Change.wiki_id == transcript.wiki_id)
    group_ids = changes.with_only_columns(col(Change.group_id)).where(col(Change.number).in_(filings))
    same_call_changes = session.exec(
        changes.where(col(Change.group_id).in_(list(filter(None, session.scalars(group_ids)))))
    ).all()
    transcript_ids = set(session.exec(touched.where(col(Revision.change).in_([*filings, *same_call_changes]))))
    if wordings.particulars:
        # Only a plan made since can have seen its words. But an import brings receipts along, in no such order.
        since = wordings.since if wordings.since in filings else 0
        later = set(session.exec(touched.where(Revision.change >= since)))
        unfiled = (Transcript.wiki_id == transcript.wiki_id, col(Transcript.status).in_([*WAITING, "failed"]))
        later.update(session.exec(select(Transcript.id).where(*unfiled)))
        transcript_ids.update(_find_receipts_with(session, later, wordings.particulars))
    for other in session.exec(select(Transcript).where(col(Transcript.id).in_(transcript_ids))).all():
        left_out = [entry | {"text": "", "reason": "forgotten"} for entry in other.receipt.get("left_out", [])]
        other.receipt = other.receipt | {
            "note": "",
            "left_out": left_out,
            "error": other.receipt.get("error") and _FORGOTTEN_ERROR,
        }


def _find_receipts_with(session: Session, transcript_ids: set[str], stems: set[str]) -> Iterator[str]:
    receipts = select(Transcript.id, Transcript.receipt).where(col(Transcript.id).in_(transcript_ids))
    for transcript_id, receipt in session.exec(receipts):
        texts = [receipt.get("note"), receipt.get("error")]
        texts += [entry[part] for entry in receipt.get("left_out", []) for part in ("text", "reason")]
        if any(not stems.isdisjoint(statement_stems(text)) for text in texts if text):
            yield transcript_id
