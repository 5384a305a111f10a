"""What an import must leave out because it was forgotten, in the wiki itself or in the one that was exported."""

from collections import Counter
from collections.abc import Collection, Mapping

from sqlmodel import col, select

from wikifold.accounts.access import readable_wikis
from wikifold.base.text import plural
from wikifold.features.vault.importer.transaction import ImportTransaction
from wikifold.features.vault.importer.upload import Upload
from wikifold.store.tables import Page
from wikifold.store.tables.wikis import WHOLE_WIKI, Fingerprint, FormerWiki
from wikifold.wiki.files.pages import NoteFile
from wikifold.wiki.files.records import PageRecord
from wikifold.wiki.forgetting.fingerprints import PhraseFinder
from wikifold.wiki.forgetting.report import Forgotten
from wikifold.wiki.forgetting.stale import StaleCopy


def wikis_whose_forgetting_applies(transaction: ImportTransaction) -> list[str]:
    """The ids of the wikis whose forgetting applies to this import.

    That is the wiki itself and, if its owner is importing, their other wikis: what they had one forget does not come
    back into another.
    """
    session, wiki = transaction.session, transaction.wiki
    wiki_ids = {wiki.id} if wiki.has_forgotten else set()
    if wiki.owner_id == transaction.ctx.user_id:
        owned = (other for other in readable_wikis(session, transaction.ctx) if other.owner_id == wiki.owner_id)
        wiki_ids.update(other.id for other in owned if other.has_forgotten)
        wiki_ids.update(session.exec(select(FormerWiki.id).where(FormerWiki.owner_id == wiki.owner_id)))
    return sorted(wiki_ids)


def is_stray_copy(transaction: ImportTransaction, note: NoteFile) -> bool:
    """Whether a file that the folder doesn't know is an old state of a page, saved again after a forgetting."""
    page = transaction.session.get(Page, note.page_id) if note.revision and transaction.wiki.has_forgotten else None
    if page is None or page.wiki_id != transaction.wiki.id:
        return False
    return StaleCopy(transaction.session, transaction.wiki, page, note.revision).is_stale


def left_out_notices(report: Forgotten, titles: Mapping[str, str]) -> list[str]:
    """Notices for the imported pages that lost statements with a forgotten transcript, or were left out whole."""
    lost = Counter(entry.page_id for entry in report.removed)
    notices = [f"Left out the page {titles[key]!r}" for key in report.pages_deleted if key in titles]
    for key in (key for key in report.pages_changed if key in titles):
        amount = plural(lost[key], "statement") if lost[key] and not report.more else "words"
        notices.append(f"Left out {amount} of the page {titles[key]!r}")
    return [f"{notice}, from a conversation that had been forgotten on purpose." for notice in notices]


def phrases_forgotten_since(
    transaction: ImportTransaction, upload: Upload, records: Collection[PageRecord], wiki_ids: Collection[str]
) -> PhraseFinder:
    """The phrases forgotten since an export was made. A sync's files and a person's notes are judged one by one."""
    exported_wiki_id = upload.manifest.wiki_id
    times = [
        *(record.updated_at for record in records),
        *(transcript.created_at for transcript in upload.transcripts.values()),
    ]
    if upload.is_partial or not (times and wiki_ids):
        return PhraseFinder(())
    query = select(Fingerprint).where(Fingerprint.subject_id == WHOLE_WIKI, col(Fingerprint.wiki_id).in_(wiki_ids))
    return PhraseFinder(
        phrase
        for phrase in transaction.session.exec(query)
        if (phrase.at > max(times) if phrase.wiki_id == exported_wiki_id else phrase.wiki_id == transaction.wiki.id)
    )


def remove_phrases(
    transaction: ImportTransaction, upload: Upload, records: Collection[PageRecord], phrases: PhraseFinder
) -> None:
    """Remove forgotten phrases from an upload.

    Texts whose blocks are known by hash are left alone here: they lose the phrases as their ids are mapped.
    """
    if not phrases:
        return
    paths = []
    for path, transcript in upload.transcripts.items():
        before = transcript.model_dump_json()
        transcript.title = phrases.remove(transcript.title)
        if transcript.external_id and phrases.spans(transcript.external_id):
            transcript.external_id = None
        if transcript.receipt and phrases.spans(transcript.receipt.model_dump_json()):
            transcript.receipt = transcript.receipt.model_copy(update={"note": "", "left_out": [], "error": None})
        for message in transcript.messages:
            message.content, message.name = (
                phrases.remove(message.content),
                message.name and phrases.remove(message.name),
            )
        paths += [path] if transcript.model_dump_json() != before else []
    for record in records:
        if record.id in upload.manifest.files and phrases.spans(f"{record.title}\n{record.content}"):
            paths.append(upload.manifest.files[record.id].path)
        remove_from_names(record, phrases)
        for evidence in (evidence for statement in record.all_statements for evidence in statement.evidence):
            evidence.quote = phrases.remove(evidence.quote)
        for derivation in record.derivations:
            derivation.previous = phrases.remove(derivation.previous)
    for file in upload.pages:
        remove_from_names(file.note, phrases)
    upload.entities = [entity for entity in upload.entities if not phrases.spans(entity.name)]
    for entity in upload.entities:
        entity.aliases = [alias for alias in entity.aliases or () if alias and not phrases.spans(alias)]
    if upload.wiki:
        upload.wiki.description, upload.wiki.guide = map(phrases.remove, (upload.wiki.description, upload.wiki.guide))
    transaction.report.notices += map(phrases_left_out_notice, paths)


def phrases_left_out_notice(path: str) -> str:
    return f"{path}: words in it that had been forgotten on purpose were left out."


def remove_from_names(page: PageRecord | NoteFile, phrases: PhraseFinder) -> None:
    page.title = page.title and phrases.remove(page.title)
    page.shelf = "" if page.shelf and phrases.spans(page.shelf) else page.shelf
    page.tags = [tag for tag in page.tags if not phrases.spans(tag)]
    page.aliases = [alias for alias in page.aliases if not phrases.spans(alias)]
    page.properties = phrases.remove(page.properties)
