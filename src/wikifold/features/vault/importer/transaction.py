"""One import's transaction: its changes, which are opened only when there is something to change, and its report."""

from collections import Counter
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import insert, select, update
from sqlmodel import Session, col

from wikifold.base.text import digest
from wikifold.services.context import RequestContext
from wikifold.store.changes import open_change
from wikifold.store.tables import Change, Message, Revision, Transcript, Wiki
from wikifold.store.tables.copies import Origin
from wikifold.wiki.change_set import ChangeSet
from wikifold.wiki.files.manifest import ImportReport
from wikifold.wiki.history.log import REVISION_CHANGE_JOIN

# The `folder` of the origins of exported records. They are keyed by page id, so they hold wherever the export lies.
EXPORTS = ""


class FileOrigin(NamedTuple):
    """A file's origin: what an earlier import made of it."""

    page_id: str
    content_hash: str
    revision: int
    as_of: datetime | None  # for a note, set only if it has forgotten phrases: a time by which it had been written
    undone: bool


class ImportTransaction:
    def __init__(self, session: Session, ctx: RequestContext, wiki: Wiki, report: ImportReport) -> None:
        self.session, self.ctx, self.wiki, self.report = session, ctx, wiki, report
        self.counts: Counter[str] = Counter()
        self.reason = ""
        self.dates: dict[str, datetime] = {}  # when new pages had last changed where they come from
        self.wiki_is_revised = False  # in the open change, which can hold only one revision of its text
        self.has_forgotten = False
        self.revived: set[str] = set()  # deleted pages that an import has brought back
        self._change_set: ChangeSet | None = None
        self._transcripts: dict[str, bool] = {}
        self._origins: list[dict[str, Any]] = []

    @property
    def change_set(self) -> ChangeSet:
        """The change set of the open change. If none is open, this opens one with the current `reason`."""
        if self._change_set is None:
            change = open_change(self.session, self.wiki, self.ctx.author, self.reason)
            self.report.change_ids.append(change.id)
            self._change_set = ChangeSet(self.session, change)
        return self._change_set

    def flush(self) -> None:
        """Flush the session and clear the transcript cache. Call it after transcripts were added or removed."""
        self.session.flush()
        self._transcripts = {}

    def end_change(self) -> None:
        """Close the open change, if there is one, and save the pages that it touched."""
        if (change_set := self._change_set) is None:
            return
        # A summary spells out the titles of the pages that it links by id, so those must be stored before it is made.
        linking = {key: editor for key, editor in change_set.editors.items() if "Page:" in editor.page.content}
        others = {key: editor for key, editor in change_set.editors.items() if key not in linking}
        for editors in (others, linking):
            with self.session.no_autoflush:
                for page_id, editor in editors.items():
                    editor.save(as_of=self.dates.get(page_id))
            self.session.flush()
        self.dates, self.wiki_is_revised = {}, False
        if self._origins:
            self.session.connection().execute(insert(Origin), self._origins)
        self._change_set, self._origins = None, []

    def has_transcript(self, transcript_id: str) -> bool:
        if transcript_id not in self._transcripts:
            query = select(col(Transcript.id)).filter_by(id=transcript_id, wiki_id=self.wiki.id)
            self._transcripts[transcript_id] = self.session.connection().execute(query).first() is not None
        return self._transcripts[transcript_id]

    def find_message(self, transcript_id: str, number: int) -> Message | None:
        """A message, if it is this wiki's."""
        return self.session.get(Message, (transcript_id, number)) if self.has_transcript(transcript_id) else None

    def has_forgotten_on(self, page_id: str, *, since: int) -> bool:
        if not self.wiki.forgot_since(since):
            return False
        query = (
            select(col(Change.number)).join(Revision, REVISION_CHANGE_JOIN).where(col(Revision.subject_id) == page_id)
        )
        return self.session.scalar(query.where(col(Change.final), col(Change.number) > since).limit(1)) is not None

    def has_forgotten_since(self, change_id: str | None) -> bool:
        number = self.session.scalar(select(col(Change.number)).filter_by(wiki_id=self.wiki.id, id=change_id))
        return self.wiki.forgot_since(number or 0)

    def remember(
        self,
        folder: str,
        file: str,
        content_hash: str,
        page_id: str = "",
        revision: int = 0,
        as_of: datetime | None = None,
    ) -> None:
        """Record a file's origin, which is stored when the change ends."""
        key = {
            "wiki_id": self.wiki.id,
            "folder": folder,
            "file": digest(file),
            "change": self.change_set.change.number,
        }
        self._origins.append(
            key | {"page_id": page_id, "content_hash": content_hash, "revision": revision, "as_of": as_of}
        )

    def move_origins(self, old: dict[str, str], new: dict[str, str]) -> None:
        self.session.connection().execute(update(Origin).filter_by(wiki_id=self.wiki.id, **old).values(new))

    def origins(self) -> dict[str, dict[str, FileOrigin]]:
        """Each file's last import that stands, or else an undone one, by folder and by the hash of its name."""
        of_its_change = (col(Change.wiki_id) == Origin.wiki_id) & (col(Change.number) == Origin.change)
        query = select(Origin, col(Change.undone_by)).join(Change, of_its_change)
        query = query.where(col(Origin.wiki_id) == self.wiki.id).order_by(col(Origin.change))
        origins: dict[str, dict[str, FileOrigin]] = {}
        for row in self.session.connection().execute(query):
            files = origins.setdefault(row.folder, {})
            if not row.undone_by or row.file not in files:
                files[row.file] = FileOrigin(
                    row.page_id, row.content_hash, row.revision, row.as_of, bool(row.undone_by)
                )
        return origins
