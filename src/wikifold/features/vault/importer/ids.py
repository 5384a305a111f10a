"""The ids that an export's pages and transcripts have in the wiki that it is imported into."""

from collections.abc import Collection, Mapping

from sqlmodel import col, select

from wikifold.base.errors import InvalidInputError
from wikifold.base.text import id_from, new_id
from wikifold.features.vault.importer.forgotten import phrases_forgotten_since, wikis_whose_forgetting_applies
from wikifold.features.vault.importer.transaction import ImportTransaction
from wikifold.features.vault.importer.upload import Upload
from wikifold.store.paging import batches
from wikifold.store.tables import Revision, Tombstone
from wikifold.wiki.files.links import REF
from wikifold.wiki.files.records import PageRecord
from wikifold.wiki.forgetting.text.eraser import eraser_of


class IdMap:
    """Maps a folder's ids to the wiki's.

    An id is kept if this home has never used it. Otherwise another is derived, the same one at every import.
    """

    def __init__(
        self,
        transaction: ImportTransaction,
        upload: Upload,
        page_ids: Collection[str],
        records: Mapping[str, PageRecord],
    ) -> None:
        pages, transcripts = set(page_ids), {transcript.id for transcript in upload.transcripts.values()}
        merged: dict[str, str] = {}
        if not upload.is_partial:  # or else the rest are this wiki's already
            pages |= {key for key, entry in upload.manifest.files.items() if entry.kind == "page"}
            transcripts |= {key for key, entry in upload.manifest.files.items() if entry.kind == "transcript"}
            transcripts |= {
                transcript_id for record in records.values() for transcript_id in record.transcript_ids
            } - pages
            merged = {merged_id: record.id for record in records.values() for merged_id in record.merged}
        if shared := pages & transcripts:
            raise InvalidInputError(f"A page and a transcript both have the id {min(shared)}. Take it out of the page.")
        self.local = _choose_ids(transaction, dict.fromkeys(pages, "page") | dict.fromkeys(transcripts, "transcript"))
        others = {merged_id: self(successor) for merged_id, successor in merged.items()}
        others |= {upload.manifest.wiki_id: transaction.wiki.id} if upload.manifest.wiki_id else {}
        self.local = others | self.local

        wikis = wikis_whose_forgetting_applies(transaction)
        self.phrases = phrases_forgotten_since(transaction, upload, records.values(), wikis)
        tombstones = select(Tombstone.transcript_id).where(col(Tombstone.wiki_id).in_(wikis)).distinct()
        self.forgotten = set(transaction.session.exec(tombstones)) if wikis else set()
        self.forgotten |= {
            self(transcript_id)
            for transcript_id in transcripts
            if not self.forgotten.isdisjoint([transcript_id, *(id_from(wiki_id, transcript_id) for wiki_id in wikis)])
            and not transaction.has_transcript(self(transcript_id))
        }

    def __call__(self, folder_id: str) -> str:
        return self.local.get(folder_id, folder_id)

    def in_text(self, text: str) -> str:
        """The text as this wiki would have it: with its ids, and without the phrases that it has forgotten."""
        text = eraser_of(self.phrases).blank_around_citations(text) if self.phrases else text
        return REF.sub(lambda ref: ref[0].replace(ref[2], self(ref[2])), text) if self.local and ":" in text else text


def _choose_ids(transaction: ImportTransaction, kinds: Mapping[str, str]) -> dict[str, str]:
    """Choose a local id for each of a folder's. An id that was ever used has a revision, even after forgetting."""
    wiki_id = transaction.wiki.id
    derived = {folder_id: id_from(wiki_id, folder_id) for folder_id in kinds}
    uses: dict[str, tuple[str, str]] = {}
    query = select(Revision.subject_id, Revision.wiki_id, Revision.kind).where(Revision.kind != "filing").distinct()
    for batch in batches([*derived, *derived.values()]):
        rows = transaction.session.exec(query.where(col(Revision.subject_id).in_(batch)))
        uses |= {subject_id: (used_in, kind) for subject_id, used_in, kind in rows}
    chosen = {}
    for folder_id, derived_id in derived.items():
        in_this_wiki = [
            candidate for candidate in (folder_id, derived_id) if uses.get(candidate) == (wiki_id, kinds[folder_id])
        ]
        free = [candidate for candidate in (folder_id, derived_id) if candidate not in uses]
        chosen[folder_id] = next(iter(in_this_wiki + free), None) or new_id()
    return chosen
