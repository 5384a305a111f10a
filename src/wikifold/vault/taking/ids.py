"""The ids that an export's pages and transcripts have in the wiki that it is imported into."""

from collections.abc import Collection

from sqlmodel import Session, col, select

from wikifold.accounts.access import readable_wikis
from wikifold.core import Call
from wikifold.store.tables import Revision, Tombstone
from wikifold.text import id_from, new_id
from wikifold.vault.files.link_syntax import REF
from wikifold.vault.records import in_batches


class Ids:
    """Each keeps its id if this home has never used it. Otherwise it gets one that the next import will come to too."""

    def __init__(self, session: Session, call: Call, wiki_id: str, in_folder: Collection[str]) -> None:
        derived = {one: id_from(wiki_id, one) for one in in_folder}
        homes: dict[str, str] = {}
        for batch in in_batches([*derived, *derived.values()]):
            query = select(Revision.subject_id, Revision.wiki_id).where(col(Revision.subject_id).in_(batch))
            homes.update(session.exec(query.distinct()).all())
        self.local: dict[str, str] = {}
        for one, other in derived.items():
            here = [candidate for candidate in (one, other) if homes.get(candidate) == wiki_id]
            free = [candidate for candidate in (one, other) if candidate not in homes]
            self.local[one] = next(iter(here + free), None) or new_id()

        # What someone has had one of their wikis forget does not come back into another.
        wikis = [wiki.id for wiki in readable_wikis(session, call) if wiki.last_forgetting]
        tombstones = select(Tombstone.transcript_id).where(col(Tombstone.wiki_id).in_(wikis)).distinct()
        buried = set(session.exec(tombstones)) if wikis else set()
        self.forgotten = buried | {
            self.local[one]
            for one in (derived if buried else ())
            if one in buried or any(id_from(other, one) in buried for other in wikis)
        }

    def __call__(self, in_folder: str) -> str:
        return self.local.get(in_folder, in_folder)

    def in_text(self, text: str) -> str:
        return REF.sub(lambda ref: ref[0].replace(ref[2], self(ref[2])), text) if ":" in text else text
