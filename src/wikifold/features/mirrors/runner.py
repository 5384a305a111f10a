"""Bringing a mirror up to date, in short turns that any node may take, one at a time."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import timedelta

from pydantic import BaseModel, Field
from sqlmodel import Session, col, or_, select

from wikifold.accounts.access import open_wiki, require_administrator
from wikifold.base import limits
from wikifold.base.clock import now
from wikifold.base.errors import ForbiddenError, ForgottenError, NotFoundError, SetupError, WikifoldError
from wikifold.base.redaction import redact
from wikifold.base.settings import Settings
from wikifold.base.telemetry import describe_exception
from wikifold.base.text import ID_PATTERN, digest, name_key, new_id, storable
from wikifold.base.urls import transcript_path
from wikifold.features.mirrors.interface import BusyError, Memory, PageCopy, RefusedError, Remote
from wikifold.markdown.blocks import hash_text, parse
from wikifold.markdown.comments import without_comments
from wikifold.markdown.compose import escape
from wikifold.services.context import RequestContext, Services
from wikifold.store.changes import Author
from wikifold.store.tables import Evidence, Message, Page, Statement, Transcript, Wiki
from wikifold.store.tables.copies import Mirror, MirroredMemory, MirroredPage
from wikifold.wiki import mirror_ledger
from wikifold.wiki.files.links import REF, FoundLink, replace_links, with_line_feeds
from wikifold.wiki.files.records import merged_into, read_records
from wikifold.wiki.files.schema_v3 import with_fence_closed, write_timeline
from wikifold.wiki.forgetting.passages import blocks_with_lost_sentences
from wikifold.wiki.pages.lookup import LISTED, pages_by_id, pages_by_name, pages_linking_to
from wikifold.wiki.pages.marks import marks_on, with_marks, without_marks
from wikifold.wiki.transcripts.conversation import Conversation, NewMessage, public_text
from wikifold.wiki.transcripts.intake import replace_messages, store_conversation
from wikifold.wiki.transcripts.visibility import IS_VISIBLE

TURN_SECONDS = 10.0
_LEASE = timedelta(minutes=5)  # renewed at every step; how long a killed run keeps the next one waiting
_PAGES_AT_ONCE = 100
_SETTLED = timedelta(minutes=1)  # a memory's time comes in whole seconds, from another clock

_SPEAKER = "Memory"
_CITATION = re.compile(rf"\]\(\S{{0,200}}{transcript_path(ID_PATTERN)}\b")  # as a copy spells it


class MirrorRun(BaseModel):
    created: int = 0
    updated: int = 0
    removed: int = 0
    memories: int = Field(default=0, description="Brought in, new or changed.")
    refused: dict[str, str] = Field(default_factory=dict, description="Why, for each page or memory.")
    done: bool = Field(default=False, description="If not, run it again to go on.")


def remote_for(settings: Settings, mirror: Mirror, wiki: Wiki) -> Remote:
    """Build a mirror's Remote. URLs and tokens come only from the settings, so no caller can aim it elsewhere.

    Each kind is imported only when it is used, as it may need an extra.
    """
    if mirror.kind == "openviking":
        from wikifold.features.mirrors.openviking import OpenViking

        return OpenViking(settings, mirror, wiki)
    try:
        from wikifold.features.mirrors.notion import Notion
    except ModuleNotFoundError:
        raise SetupError("The Notion mirror needs Wikifold's `notion` extra: pip install '.[notion]'") from None
    return Notion(settings, mirror, wiki)


def run_mirror_turn(
    ctx: RequestContext, mirror_id: str, *, everything: bool = False, must_stop: Callable[[], bool] = lambda: False
) -> MirrorRun:
    """Sync a mirror for about ten seconds. An error is stored on the mirror's row, and raised."""
    turn = _MirrorTurn(ctx, mirror_id, must_stop)
    turn.begin()
    try:
        turn.work(everything)
    except RefusedError as refusal:  # a listing was refused, and nothing can go on without it
        turn.end(problem := f"The other service won't list what it holds ({refusal}).")
        raise SetupError(problem) from None
    except Exception as error:
        turn.end(
            str(error) if isinstance(error, WikifoldError) else f"An internal error ({describe_exception(error)})."
        )
        raise
    turn.end("")
    return turn.report


class _MirrorTurn:
    """One turn of syncing a mirror. No transaction is open while it waits for the other service."""

    _remote: Remote
    _wiki_id: str
    _ends_at: float

    def __init__(self, ctx: RequestContext, mirror_id: str, must_stop: Callable[[], bool]) -> None:
        self.report = MirrorRun()
        self._ctx = ctx
        self._database = ctx.services.database
        self._mirror_id = mirror_id
        self._must_stop = must_stop
        self._runner = new_id()

    def begin(self) -> None:
        with self._database.writing() as session:
            mirror = self._lock(session)
            if mirror.runner_until and mirror.runner_until > now():
                raise BusyError("This mirror is being run already. `wikifold mirror list` shows how far it is.")
            mirror.unsure |= bool(mirror.runner)  # the last turn was killed
            mirror.runner, mirror.runner_until = self._runner, now() + _LEASE

    def work(self, everything: bool) -> None:
        with self._transaction() as (session, mirror):
            wiki = self._open_wiki(session, mirror.wiki_id)
            if everything:
                mirror_ledger.force_resync(session, mirror)
            if not mirror.midway:
                mirror_ledger.retry_refused(session, mirror)
            mirror_ledger.mark_changes(session, mirror)
        self._wiki_id = wiki.id
        with closing(remote_for(self._ctx.services.settings, mirror, wiki)) as self._remote:
            self._find_copies(mirror.place)
            self._ends_at = time.monotonic() + TURN_SECONDS
            self.report.done = self._send_pages() and (not mirror.memories or self._import_memories(mirror.kind))

    def end(self, error: str) -> None:
        with suppress(NotFoundError, BusyError), self._transaction() as (_, mirror):
            mirror.runner, mirror.runner_until = "", None
            mirror.error, mirror.ran_at = error, now()
            mirror.midway = not (error or self.report.done)
            mirror.unsure |= bool(error)  # a request that failed may still have been carried out

    def _find_copies(self, known_place: str) -> None:
        place = self._remote.open(known_place)
        with self._transaction() as (session, mirror):
            if place != mirror.place:
                mirror.place = place
                mirror_ledger.force_resync(session, mirror, moved=True)
                mirror_ledger.mark_changes(session, mirror)
            if not mirror.unsure:
                return
            recorded = {row.remote_id for row in mirror_ledger.rows_of(session, mirror.id).values()}
        remote_ids: dict[str, str] = {}
        for page_id, remote_id in sorted(
            dict.fromkeys(self._remote.list_copies()), key=lambda pair: pair[1] not in recorded
        ):
            if remote_ids.setdefault(page_id, remote_id) != remote_id:
                with suppress(RefusedError):
                    self._remote.remove(remote_id)  # a duplicate
        with self._transaction() as (session, mirror):
            mirror_ledger.reconcile(session, mirror, remote_ids)

    def _send_pages(self) -> bool:
        """Send the pages that are due. Returns False if the time ran out first."""
        while True:
            with self._transaction() as (session, mirror):
                due = mirror_ledger.next_due(session, mirror.id, _PAGES_AT_ONCE)
                if not (due or mirror_ledger.retry_loose_links(session, mirror)):
                    return True
            unchanged = []
            for row in due:
                copy, loose_links = self._build_copy(row.page_id)
                if copy and copy.fingerprint == row.fingerprint:
                    unchanged.append(row.page_id)
                else:
                    self._send(row, copy, loose_links)
                if self._should_stop():
                    break
            with self._transaction() as (session, mirror):
                for row in mirror_ledger.rows_of(session, mirror.id, col(MirroredPage.page_id).in_(unchanged)).values():
                    row.due = False
            if due and self._should_stop():
                return False

    def _build_copy(self, page_id: str) -> tuple[PageCopy | None, bool]:
        """Return a page's copy (None if it should have none), and whether it links a copy with no address yet."""
        services, loose = self._ctx.services, []
        with self._database.reading() as session:

            def address_of(target: str) -> str:
                if not session.exec(select(Page.id).where(Page.id == target, LISTED)).first():
                    return services.page_url(target)
                row = session.get(MirroredPage, (self._mirror_id, target))
                if not (address := self._remote.address(target, row.remote_id if row else "")):
                    loose.append(target)
                return address or services.page_url(target)

            page = session.exec(select(Page).where(Page.id == page_id, LISTED)).first()
            if not page or page.wiki_id != self._wiki_id:  # the id may come from the other side
                return None, False
            markdown = portable_markdown(services, session, page, address_of)
        return PageCopy(page.id, page.title, page.type, page.status, tuple(page.tags), page.shelf, markdown), bool(
            loose
        )

    def _send(self, row: MirroredPage, copy: PageCopy | None, loose_links: bool) -> None:
        if row.fingerprint:  # so that half of a page is never taken for the whole
            self._update_row(row, fingerprint="")
        try:
            if copy:
                self._put(row, copy, loose_links)
            else:
                self._remove(row)
        except RefusedError as refusal:
            self.report.refused[f"Page:{row.page_id}"] = str(refusal)
            with self._transaction() as (session, mirror):
                mirror.unsure = True  # its first part may be there
                session.merge(row).sqlmodel_update({"due": False, "problem": str(refusal)})

    def _put(self, row: MirroredPage, copy: PageCopy, loose_links: bool) -> None:
        previous_id, remote_id = row.remote_id, self._remote.put(copy, row.remote_id)
        self._update_row(
            row, remote_id=remote_id, fingerprint=copy.fingerprint, loose_links=loose_links, due=False, problem=""
        )
        if previous_id == remote_id:
            self.report.updated += 1
            return
        self.report.created += 1
        if previous_id:  # someone deleted it, and links still lead there
            with self._transaction() as (session, mirror):
                if page := session.get(Page, row.page_id):
                    mirror_ledger.mark_due(session, mirror.id, [other.id for other in pages_linking_to(session, page)])

    def _remove(self, row: MirroredPage) -> None:
        if row.remote_id:
            self._remote.remove(row.remote_id)
            self.report.removed += 1
        with self._transaction() as (session, _):
            session.delete(session.merge(row))

    def _import_memories(self, kind: str) -> bool:
        """Import new and changed memories. Returns False if the time ran out first."""
        stamps = select(MirroredMemory.key, MirroredMemory.stamp).where(MirroredMemory.mirror_id == self._mirror_id)
        with self._database.reading() as session:
            stored_stamps = dict(session.exec(stamps).all())
        for memory in self._remote.memories():
            key, stamp = digest(memory.address), f"{memory.changed_at.timestamp()} {memory.size}"
            if stored_stamps.get(key) == stamp:
                continue
            settled = now() - memory.changed_at > _SETTLED  # or it may change again and keep its stamp
            try:
                changed = self._import_memory(kind, memory, MirroredMemory(key=key, stamp=stamp if settled else ""))
            except RefusedError as refusal:
                self.report.refused[memory.address] = str(refusal)
                continue
            if (changed or settled) and self._should_stop():
                return False
        return True

    def _import_memory(self, kind: str, memory: Memory, row: MirroredMemory) -> bool:
        text, author = self._remote.read_memory(memory), Author(self._ctx.user_name, "agent", self._ctx.user_id)
        with self._transaction(lock_wiki=True) as (session, mirror):
            wiki = session.get_one(Wiki, self._wiki_id)
            changed = store_memory(session, wiki, author, f"{kind}:{row.key}", memory, text)
            row.mirror_id = mirror.id
            session.merge(row)
        if changed:
            self.report.memories += 1
            self._ctx.services.wake(wiki.id)
        return changed

    def _should_stop(self) -> bool:
        return time.monotonic() > self._ends_at or self._must_stop()

    def _update_row(self, row: MirroredPage, **values: object) -> None:
        row.sqlmodel_update(values)
        with self._transaction() as (session, _):
            session.merge(row)

    @contextmanager
    def _transaction(self, *, lock_wiki: bool = False) -> Iterator[tuple[Session, Mirror]]:
        """Open a transaction and renew the lease. Raises BusyError if another turn has taken the mirror over."""
        with self._database.writing() as session:
            if lock_wiki:  # before the mirror, as everyone does who takes both
                self._open_wiki(session, self._wiki_id, write=True)
            mirror = self._lock(session)
            if mirror.runner != self._runner:
                raise BusyError("Another run has taken this mirror over.")
            mirror.runner_until = now() + _LEASE
            yield session, mirror

    def _open_wiki(self, session: Session, wiki_id: str, *, write: bool = False) -> Wiki:
        """Open the wiki as its owner. All members see the error, so it must not name the user's other wikis."""
        try:
            require_administrator(self._ctx)
            return open_wiki(session, self._ctx, wiki_id, write=write, owner=True)
        except (ForbiddenError, NotFoundError):
            raise ForbiddenError(
                "Whoever set this mirror up is no longer an administrator who owns the wiki. One must add it again."
            ) from None

    def _lock(self, session: Session) -> Mirror:
        if not (mirror := session.get(Mirror, self._mirror_id, with_for_update=True)):
            raise NotFoundError("This mirror has been removed.")
        return mirror


# One page as Markdown that needs no Wikifold to be read, for copies that are kept in other programs.


def portable_markdown(
    services: Services, session: Session, page: Page, address_of: Callable[[str], str] | None = None
) -> str:
    """Render a page's content and timeline, without its title.

    Links lead to the web view, except that `address_of`, if given, maps page ids to their addresses.
    """
    page_url = address_of or services.page_url
    (record,) = read_records(session, [page.id], merged_into(session, page.id))

    def destination(ref: re.Match[str]) -> tuple[str, str] | None:
        kind, target, message = ref.groups()
        if kind == "Page" and (target_page := pages_by_id(session, page.wiki_id, [target]).get(target)):
            return target_page.title, page_url(target_page.id)
        cited = select(Transcript).where(Transcript.id == target, Transcript.wiki_id == page.wiki_id, IS_VISIBLE)
        if kind == "Transcript" and (transcript := session.exec(cited).first()):
            return transcript.label, services.transcript_url(target, int(message) if message else None)
        if kind == "Wiki" and target == page.wiki_id:
            return session.get_one(Wiki, target).name, services.wiki_url(target)
        return None

    def replacement(link: FoundLink) -> str | None:
        if link.form == "wikilink":
            named = pages_by_name(session, page.wiki_id, [name_key(link.target)]).get(name_key(link.target))
            return f"[{link.label or escape(link.target)}]({page_url(named.id)})" if named else None
        if not ((ref := REF.fullmatch(link.target)) and (resolved := destination(ref))):
            return None
        return resolved[1] if link.form == "address" else f"[{escape(resolved[0])}]({resolved[1]})"

    parts = [
        with_fence_closed(with_line_feeds(without_comments(with_marks(record.content, marks_on(session, page))))),
        write_timeline(entry._replace(event=without_comments(entry.event)) for entry in record.events)
        if record.timeline
        else "",
    ]
    return replace_links("\n\n".join(filter(None, parts)).rstrip("\n") + "\n", replacement)


# Imports a service's memories as transcripts, without feeding the wiki its own words.


def store_memory(session: Session, wiki: Wiki, author: Author, external_id: str, memory: Memory, text: str) -> bool:
    """Store a memory, and say if anything changed. Each block is a message, so only a rewrite's new ones are filed."""
    transcript = session.exec(select(Transcript).filter_by(wiki_id=wiki.id, external_id=external_id)).first()
    contents = select(Message.content).where(Message.transcript_id == (transcript.id if transcript else ""))
    stored = set(session.exec(contents))  # including messages that it dropped, which may come back
    text = public_text("user", storable(text))
    pieces = [piece for piece in parse(redact(text)) if piece.kind != "other"][: limits.MESSAGES]
    if wiki.has_forgotten:  # a copy of a forgotten statement is an echo that has lost its original
        lost = blocks_with_lost_sentences(
            session, wiki.id, (piece for piece in pieces if piece.text.strip() not in stored)
        )
        pieces = [piece for piece in pieces if piece not in lost]
    kept = [
        piece
        for piece in pieces
        if (words := piece.text.strip()) and (words in stored or not _is_echo(session, wiki.id, external_id, words))
    ]
    if not any(piece.is_block for piece in kept):
        return False
    messages = [
        NewMessage(role="user", name=_SPEAKER, content=piece.text.strip(), at=memory.changed_at) for piece in kept
    ]
    if transcript:
        return replace_messages(session, wiki, author, transcript, messages) != "unchanged"
    conversation = Conversation(title=memory.title, external_id=external_id, messages=messages)
    try:
        return store_conversation(session, wiki, author, conversation, backlog=True)[1] != "unchanged"
    except ForgottenError:
        return False


def _is_echo(session: Session, wiki_id: str, external_id: str, text: str) -> bool:
    """Whether a wiki that is mirrored there says this text, or once did, other than from this same memory.

    If it were filed with the memory's later date, it would replace the statement that superseded it.
    """
    if _CITATION.search(text):
        return True
    mirrored = select(Mirror.wiki_id).where(Mirror.kind == external_id.partition(":")[0])
    same = select(Statement.id).where(
        col(Statement.wiki_id).in_(mirrored), Statement.text_hash == hash_text(without_marks(text))
    )
    sources = select(Evidence.statement_id).join(Transcript, col(Transcript.id) == Evidence.transcript_id)
    read_there = sources.where(Evidence.statement_id == Statement.id, Transcript.external_id == external_id).exists()
    return session.exec(same.where(or_(Statement.wiki_id == wiki_id, ~read_there))).first() is not None
