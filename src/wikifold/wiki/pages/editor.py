"""One page, open for change within a transaction. It keeps the content and the statement rows in step."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, tzinfo
from functools import cached_property
from typing import Literal, TypedDict, Unpack

from sqlmodel import Session, col, delete, insert, select

from wikifold.base.clock import day, localize
from wikifold.base.language.sentences import sentence_spans
from wikifold.base.text import ID_PATTERN, count_words, name_key, shorten
from wikifold.base.vocabulary import PageType, StoredPageStatus
from wikifold.markdown import compose
from wikifold.markdown.blocks import Piece
from wikifold.markdown.document import Document, relations_in
from wikifold.markdown.links import Citation, refs_in
from wikifold.markdown.relative_dates import RelativeDate, resolve_relative_dates
from wikifold.store.changes import record_revision
from wikifold.store.tables import (
    Alias,
    Change,
    Derivation,
    Entity,
    Evidence,
    Link,
    Mention,
    Page,
    Statement,
    TimelineEntry,
    Wiki,
)
from wikifold.store.tables.copies import Properties
from wikifold.wiki.pages.lookup import properties_of, spell_out, target_of

DerivedKind = Literal["title", "shelf", "tag", "heading", "summary", "alias"]

SNAPSHOT_FIELDS = {"title", "content", "type", "status", "tags", "shelf", "merged_into"}
_SUMMARY_CHARACTERS = 160
_TRANSCRIPT = re.compile(f"Transcript:({ID_PATTERN})")


class PageFields(TypedDict, total=False):
    title: str
    type: PageType
    status: StoredPageStatus
    tags: list[str]
    shelf: str


def cited_day(local_time: datetime, *, assumed: bool, undated: bool) -> str:
    """A message's date as its citations give it."""
    return "undated" if undated else day(local_time) + " (assumed)" * assumed


def cite(evidence: Evidence, dates: Sequence[RelativeDate] = ()) -> Citation:
    said_on = cited_day(evidence.local_time, assumed=evidence.date_assumed, undated=evidence.undated)
    notes = (str(date) for date in dates if date.meaning != day(evidence.local_time))  # "today" needs none
    return Citation.of(evidence.transcript_id, evidence.message, evidence.speaker, said_on, notes)


def citations_for(text: str, evidence: Sequence[Evidence]) -> list[Citation]:
    """The citations of a statement, which also say what its relative dates come to."""
    return list(map(cite, evidence, relative_dates_by_source(text, evidence)))


def relative_dates_by_source(text: str, evidence: Sequence[Evidence]) -> list[list[RelativeDate]]:
    """For each source, the text's relative dates that count from its day.

    They count from each source that quotes them, or else from the first, if all are of one day.
    """
    quotes = [source.quote.lower() for source in evidence]
    of_one_day = len({day(source.dated_at) for source in evidence}) == 1

    def counts_from(words: str, index: int) -> bool:
        return words in quotes[index] or (index == 0 and of_one_day and not any(words in quote for quote in quotes))

    return [
        [
            date
            for date in resolve_relative_dates(text, source.local_time.date())
            if counts_from(date.words.lower(), index)
        ]
        if not source.undated
        else []
        for index, source in enumerate(evidence)
    ]


def current_statements(session: Session, page_id: str) -> list[Statement]:
    query = select(Statement).where(Statement.page_id == page_id, Statement.state == "current")
    return list(session.exec(query.order_by(col(Statement.said_at), col(Statement.change))))


def predecessors(session: Session, statement: Statement) -> list[Statement]:
    """All the statements that this one has superseded, directly or by way of others."""
    statements: list[Statement] = []
    latest: Sequence[Statement] = [statement]
    while latest:
        replaced = col(Statement.successor_id).in_([successor.id for successor in latest])
        latest = session.exec(select(Statement).where(replaced, Statement.state == "superseded")).all()
        statements += latest
    return statements


def latest_version(session: Session, statement: Statement) -> Statement:
    """The last in a statement's chain of successors, which may be the statement itself."""
    while statement.state == "superseded" and statement.successor_id:
        statement = session.get_one(Statement, statement.successor_id)
    return statement


def direct_predecessors(session: Session, statement_ids: Collection[str]) -> Sequence[Statement]:
    """The statements whose successor is one of these."""
    return session.exec(select(Statement).where(col(Statement.successor_id).in_(statement_ids))).all()


def written_at(page: Page, block_hash: str) -> datetime:
    """When a person wrote a block that has no statement."""
    return datetime.fromisoformat(page.written_at[block_hash]) if block_hash in page.written_at else page.created_at


def derivation_of(session: Session, page_id: str, kind: DerivedKind, value: str) -> Derivation | None:
    """The latest record of the librarian giving the page this title, shelf or summary."""
    query = select(Derivation).where(Derivation.page_id == page_id, Derivation.kind == kind, Derivation.value == value)
    return session.exec(query.order_by(col(Derivation.id).desc()).limit(1)).first()


def is_by_hand(session: Session, page_id: str, kind: DerivedKind, value: str) -> bool:
    """Whether a person, not the librarian, gave the page this title, shelf or summary."""
    return bool(value) and derivation_of(session, page_id, kind, value) is None


def mark_tidied(page: Page) -> None:
    """Record that tidying a page was tried, so that it is not due again until it has grown."""
    page.untidy, page.tidied_words = False, page.words


class PageEditor:
    """Changes one page. Outside `wiki/`, nothing else may set a page's fields or add to its timeline."""

    def __init__(self, session: Session, page: Page, change: Change) -> None:
        self.session = session
        self.page = page
        self.change = change
        self.document = Document(page.content)
        self.is_new = page.revision == 0
        self._snapshot_before = page.model_dump(include=SNAPSHOT_FIELDS)
        self._changed_outside_snapshot = False  # in its names or timeline
        # Transcripts behind what has moved here, whether or not it shows their citation.
        self.inherited: set[str] = set()

    @cached_property
    def statements(self) -> list[Statement]:
        """The page's current statements, which `wiki/lifecycle.py` keeps up to date."""
        return [] if self.is_new else current_statements(self.session, self.page.id)

    @cached_property
    def properties(self) -> str:
        """Imported front matter, whose links count as the page's."""
        return "" if self.is_new else properties_of(self.session, [self.page.id]).get(self.page.id, "")

    @cached_property
    def zone(self) -> tzinfo:
        return self.session.get_one(Wiki, self.page.wiki_id).zone

    def statements_in(self, block_hash: str) -> list[Statement]:
        return [statement for statement in self.statements if statement.block_hash == block_hash]

    def evidence_of(self, statements: Sequence[Statement]) -> list[Evidence]:
        query = select(Evidence).where(col(Evidence.statement_id).in_([statement.id for statement in statements]))
        return list(self.session.exec(query.order_by(col(Evidence.said_at), col(Evidence.message))))

    def derivations(self) -> Sequence[Derivation]:
        """The page's derivations, oldest first."""
        return self.session.exec(select(Derivation).filter_by(page_id=self.page.id).order_by(col(Derivation.id))).all()

    def derive(self, kind: DerivedKind, value: str, transcript_id: str | None = None) -> None:
        """Record that no person chose these words, and which transcript they came from if any did."""
        page_id, change = self.page.id, self.change.number
        self.session.add(
            Derivation(page_id=page_id, kind=kind, value=value, transcript_id=transcript_id, change=change)
        )

    def block_for(self, statement: Statement, bullet: str = "- ") -> Piece:
        """A block of its own for a statement, in its filed wording."""
        citations = citations_for(statement.text, self.evidence_of([statement]))
        return compose.statement_block(statement.text, citations, bullet=bullet)

    def bullet_at(self, block_hash: str) -> str:
        """The bullet for whatever replaces a block. A consolidated paragraph falls apart into a list."""
        placed, sharing = self.document.find(block_hash), self.statements_in(block_hash)
        falls_apart = len(sharing) > 1 and not any(statement.by_hand for statement in sharing)
        return compose.bullet_of(placed.block) if placed and not falls_apart else "- "

    def hold(self, statement: Statement) -> None:
        """Add a statement to `statements`."""
        self.release(statement)  # the first look at `statements` may already have found it
        self.statements.append(statement)

    def release(self, statement: Statement) -> None:
        """Take a statement out of `statements`, without changing its row."""
        self.statements[:] = [other for other in self.statements if other is not statement]

    def note(
        self, event: str, at: datetime, statement_id: str | None = None, source: Evidence | str | None = None
    ) -> TimelineEntry:
        """Append to the timeline. The source is a message's evidence, or a transcript's id, which has its own day."""
        at = at if source else localize(at, self.zone)
        entry = TimelineEntry(page_id=self.page.id, at=at, day=day(at), event=event, statement_id=statement_id)
        entry.change = self.change.number
        if isinstance(source, Evidence):
            entry.transcript_id, entry.message = source.transcript_id, source.message
        else:
            entry.transcript_id = source
        self.session.add(entry)
        self._changed_outside_snapshot = True
        return entry

    def note_by_hand(
        self, event: str, at: datetime, transcript_id: str | None = None, message: int | None = None, day: str = ""
    ) -> None:
        """Append a person's entry to the timeline. `day` is for one that was dated more vaguely than `at`."""
        entry = self.note(event, at)
        entry.by_hand, entry.day = True, day or entry.day
        entry.transcript_id, entry.message = transcript_id, message

    def update(self, **fields: Unpack[PageFields]) -> None:
        """Set fields of the page. Unlike `rename`, this keeps no former title."""
        self.page.sqlmodel_update(dict(fields))

    def date_blocks(self, written_at: Mapping[str, str]) -> None:
        """Record when a person wrote these blocks, as ISO times by hash."""
        self.page.written_at = {**self.page.written_at, **written_at}

    def set_properties(self, text: str) -> None:
        page = self.page
        self.session.add(Properties(page_id=page.id, change=self.change.number, wiki_id=page.wiki_id, text=text))
        self.properties = text
        self.touch()

    def mark_untidy(self, *, untidy: bool) -> None:
        """Record whether the page is due to be split or consolidated."""
        self.page.untidy = untidy

    def rename(self, title: str) -> None:
        """Retitle the page. The former title stays as an alias, so that links and searches by it still work."""
        if name_key(title) != name_key(self.page.title):
            self.add_alias(self.page.title)
        self.page.title = title

    def add_alias(self, name: str, entity_id: str | None = None) -> bool:
        """Give the page another name. False if it already had it."""
        existing = self.session.exec(select(Alias).filter_by(page_id=self.page.id, key=name_key(name))).all()
        # Two entities on one page may share a nickname, and then each has a row for it.
        if alias := next((row for row in existing if entity_id is None or row.entity_id in (None, entity_id)), None):
            alias.entity_id = alias.entity_id or entity_id
            return False
        self._insert_alias(name, entity_id)
        return not existing

    def add_aliases(self, names: Iterable[str]) -> None:
        """Give the page all its names at once. A new page has none yet, so duplicates need not be looked up."""
        add = self._insert_alias if self.is_new else self.add_alias
        for name in {name_key(name): name for name in names}.values():
            add(name, None)

    def _insert_alias(self, name: str, entity_id: str | None) -> None:
        page, key, change = self.page, name_key(name), self.change.number
        self.session.add(
            Alias(wiki_id=page.wiki_id, page_id=page.id, key=key, name=name, entity_id=entity_id, change=change)
        )
        self.touch()

    def remove_aliases(self, keys: Collection[str]) -> None:
        """Detach aliases from the page. They are not deleted, for undo, and an entity keeps its own name."""
        for alias in self.session.exec(select(Alias).filter_by(page_id=self.page.id)).all() if keys else ():
            if alias.key in keys:
                entity = self.session.get(Entity, alias.entity_id) if alias.entity_id else None
                if entity and entity.name_key == alias.key:
                    entity.page_id = None
                else:
                    alias.entity_id = None
                alias.page_id = None
                self.touch()

    def touch(self) -> None:
        """Force a new revision after the page's names have changed, since the search index learns only from those."""
        self._changed_outside_snapshot = True

    def replace_document(self, content: str) -> None:
        self.document = Document(content)

    def has_quotes(self) -> bool:
        return any(statement.quoted and not statement.by_hand for statement in self.statements)

    def summary_is_by_hand(self) -> bool:
        return is_by_hand(self.session, self.page.id, "summary", self.document.summary())

    def fact_hashes(self) -> set[str]:
        return {placed.block.hash for placed in self.document.facts()}

    def wordings(self) -> set[str]:
        """The hash of everything that the page now states."""
        return self.fact_hashes() | {statement.text_hash for statement in self.statements}

    def save(self, *, force: bool = False, as_of: datetime | None = None) -> bool:
        """Write the page as a new revision. False if nothing about it has changed, unless that is forced.

        `as_of` is when an imported page had last changed where it comes from.
        """
        page = self.page
        page.content = self.document.render()
        snapshot = page.model_dump(include=SNAPSHOT_FIELDS)
        if snapshot == self._snapshot_before and not (
            force or self.is_new or self._changed_outside_snapshot or self.inherited
        ):
            return False
        blocks = [placed.block for placed in self.document.placed()]
        hashes = {block.hash for block in blocks} if page.written_at else set()
        page.written_at = {block_hash: at for block_hash, at in page.written_at.items() if block_hash in hashes}
        page.title_key = name_key(page.title)
        self.refresh_summary()
        page.words = sum(count_words(block.text) for block in blocks)
        page.revision += 1
        self.session.add(page)
        page.change, page.updated_at = self.change.number, min(as_of or self.change.at, self.change.at)
        record_revision(self.session, self.change, "page", page.id, page.revision, snapshot)
        self._save_links(blocks)
        self._save_mentions(
            self.inherited
            | _cited_transcripts(page.content)
            - (set() if self.is_new else _cited_transcripts(self._snapshot_before["content"]))
        )
        return True

    def _save_mentions(self, transcript_ids: set[str]) -> None:
        if transcript_ids:
            existing = set(self.session.exec(select(Mention.transcript_id).where(Mention.page_id == self.page.id)))
            self.session.add_all(
                Mention(transcript_id=transcript_id, page_id=self.page.id)
                for transcript_id in transcript_ids - existing
            )

    def _save_links(self, blocks: list[Piece]) -> None:
        page = self.page
        if not self.is_new:
            self.session.exec(delete(Link).where(col(Link.page_id) == page.id))
        if not any(sign in text for text in (page.content, self.properties) for sign in ("[[", "Page:")):
            return
        texts = [*(block.text for block in blocks), *map(str.strip, self.properties.split("\n"))]
        refs = (ref for text in texts for ref in refs_in(text) if ref.kind in ("Page", "Title"))
        links = {
            (target_of(ref), relation) for placed in self.document.facts() for relation, ref in relations_in(placed)
        }
        plain_links = set(map(target_of, refs)) - {target for target, _ in links}
        rows = [
            {"page_id": page.id, "target": target, "relation": relation, "wiki_id": page.wiki_id}
            for target, relation in [*links, *((target, "") for target in plain_links)]
            if target != page.id
        ]
        if rows:  # as objects, they would cost more than the rest of the page
            self.session.connection().execute(insert(Link), rows)

    def refresh_summary(self) -> None:
        """Take the page's one-line summary from its content again. It spells out the titles of linked pages."""
        self.page.summary = self.one_line_summary()

    def one_line_summary(self) -> str:
        prose = (
            placed.block.text
            for placed in self.document.placed()
            if placed.block.kind in ("paragraph", "item", "quote")
        )
        opening = (self.document.summary() or next(prose, ""))[: _SUMMARY_CHARACTERS * 6]
        line_ends = (end for _, end in sentence_spans(opening) if opening.startswith("\n", end))
        opening = opening[: next(line_ends, None)].removeprefix("> ")  # the rest needs no parsing
        text = spell_out(self.session, self.page.wiki_id, opening)
        _, end = next(sentence_spans(text), (0, 0))
        return shorten(text[:end], _SUMMARY_CHARACTERS)


def _cited_transcripts(content: str) -> set[str]:
    return set(_TRANSCRIPT.findall(content))
