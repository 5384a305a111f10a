"""The ids that an export's pages and transcripts have in the wiki that it is imported into."""

from collections.abc import Collection, Mapping

from sqlmodel import col, select

from wikifold.base.errors import InvalidInputError
from wikifold.base.text import id_from, new_id
from wikifold.features.vault.importer.forgotten import phrases_forgotten_since, wikis_that_bind
from wikifold.features.vault.importer.transaction import ImportTransaction
from wikifold.features.vault.importer.upload import Upload
from wikifold.store.paging import batches
from wikifold.store.tables import Revision, Tombstone
from wikifold.wiki.files.link_syntax import REF
from wikifold.wiki.files.records import PageRecord
from wikifold.wiki.forgetting.text.eraser import eraser_of


class Ids:
    """Each keeps its id if this home has never used it. Otherwise it gets one that the next import will come to too."""

    def __init__(
        self, work: ImportTransaction, upload: Upload, page_ids: Collection[str], records: Mapping[str, PageRecord]
    ) -> None:
        pages, transcripts = set(page_ids), {one.id for one in upload.transcripts.values()}
        merged: dict[str, str] = {}
        if not upload.is_partial:  # or else the rest are this wiki's already
            pages |= {key for key, entry in upload.manifest.files.items() if entry.kind == "page"}
            transcripts |= {key for key, entry in upload.manifest.files.items() if entry.kind == "transcript"}
            transcripts |= {one for record in records.values() for one in record.transcript_ids} - pages
            merged = {one: record.id for record in records.values() for one in record.merged}
        if shared := pages & transcripts:
            raise InvalidInputError(f"A page and a transcript both have the id {min(shared)}. Take it out of the page.")
        self.local = _chosen(work, dict.fromkeys(pages, "page") | dict.fromkeys(transcripts, "transcript"))
        others = {one: self(successor) for one, successor in merged.items()}
        others |= {upload.manifest.wiki_id: work.wiki.id} if upload.manifest.wiki_id else {}
        self.local = others | self.local

        wikis = wikis_that_bind(work)
        self.phrases = phrases_forgotten_since(work, upload, records.values(), wikis)
        tombstones = select(Tombstone.transcript_id).where(col(Tombstone.wiki_id).in_(wikis)).distinct()
        self.forgotten = set(work.session.exec(tombstones)) if wikis else set()
        self.forgotten |= {
            self(one)
            for one in transcripts
            if not self.forgotten.isdisjoint([one, *(id_from(wiki_id, one) for wiki_id in wikis)])
            and not work.has_transcript(self(one))
        }

    def __call__(self, in_folder: str) -> str:
        return self.local.get(in_folder, in_folder)

    def in_text(self, text: str) -> str:
        """The text as this wiki would have it: with its ids, and without the phrases that it has forgotten."""
        text = eraser_of(self.phrases).blank_around_citations(text) if self.phrases else text
        return REF.sub(lambda ref: ref[0].replace(ref[2], self(ref[2])), text) if self.local and ":" in text else text


def _chosen(work: ImportTransaction, kinds: Mapping[str, str]) -> dict[str, str]:
    """Whatever has ever had an id has a revision, even if it has been forgotten since."""
    wiki_id = work.wiki.id
    derived = {one: id_from(wiki_id, one) for one in kinds}
    uses: dict[str, tuple[str, str]] = {}
    query = select(Revision.subject_id, Revision.wiki_id, Revision.kind).where(Revision.kind != "filing").distinct()
    for batch in batches([*derived, *derived.values()]):
        rows = work.session.exec(query.where(col(Revision.subject_id).in_(batch)))
        uses |= {subject_id: (home, kind) for subject_id, home, kind in rows}
    chosen = {}
    for one, other in derived.items():
        here = [candidate for candidate in (one, other) if uses.get(candidate) == (wiki_id, kinds[one])]
        free = [candidate for candidate in (one, other) if candidate not in uses]
        chosen[one] = next(iter(here + free), None) or new_id()
    return chosen
