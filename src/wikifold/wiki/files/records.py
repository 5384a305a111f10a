"""All that is known of a page, of which its file shows only a part. A folder keeps one record for each page.

It is the base against which an edit of the file is merged, and what an import restores the page from.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from difflib import SequenceMatcher
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, Field, ModelWrapValidatorHandler, TypeAdapter, model_validator
from sqlalchemy import select
from sqlalchemy.orm import aliased
from sqlmodel import Session, SQLModel, col

from wikifold.base.text import Line, Name, PageText, SafeText, storable
from wikifold.base.vocabulary import PageStatus, PageType, Progress, StatementKind, StatementState
from wikifold.markdown.blocks import hash_text, parse
from wikifold.store.paging import batches
from wikifold.store.tables import Alias, Derivation, Evidence, Page, Statement, TimelineEntry, Transcript
from wikifold.wiki.files.links import REF
from wikifold.wiki.files.manifest import Count, Id
from wikifold.wiki.files.schema_v3 import TimelineLine
from wikifold.wiki.pages.editor import DerivedKind
from wikifold.wiki.pages.lookup import properties_of
from wikifold.wiki.pages.timeline import Point, tell_events
from wikifold.wiki.transcripts.conversation import Instant
from wikifold.wiki.transcripts.visibility import IS_VISIBLE, IS_VISIBLE_ENTRY

Hash = Annotated[str, Field(pattern="^[0-9a-f]{24}$")]
Order = Annotated[int, Field(gt=-(2**30), lt=2**30)]  # a change's number, of which only the order counts elsewhere
Day = Annotated[str, Field(pattern=r"^\d{4}-\d\d(-\d\d)?$")]

_INSTANT: TypeAdapter[datetime] = TypeAdapter(Instant)
_Record = TypeVar("_Record", bound=BaseModel)


def _normalize_instant(moment: str) -> str:
    return _INSTANT.validate_python(moment).isoformat()


class EvidenceRecord(BaseModel):
    transcript_id: Id
    message: Count
    quote: SafeText
    change: Order
    as_of: Instant | None = None
    said_at: Instant | None = None  # only for the timeline's words. Version 0.1 wrote none, and its files have counts


class StatementRecord(BaseModel):
    id: Id
    text: SafeText
    text_hash: Hash
    block_hash: Hash
    state: StatementState
    successor_id: Id | None
    said_at: Instant
    by_hand: bool
    reworded: bool
    quoted: bool
    change: Order
    evidence: list[EvidenceRecord] = []
    kind: StatementKind = "fact"
    progress: Progress | None = None
    disputes_id: Id | None = None


class EventRecord(BaseModel):
    at: Instant
    day: Day
    event: SafeText
    transcript_id: Id | None
    message: Count | None
    statement_id: Id | None
    by_hand: bool


class DerivationRecord(BaseModel):
    kind: DerivedKind
    value: SafeText
    previous: SafeText
    transcript_id: Id | None
    rests_on: list[Hash]


class PageRecord(BaseModel):
    id: Id
    title: Name
    type: PageType
    status: PageStatus
    tags: list[Name]
    shelf: Line
    content: PageText
    revision: Count
    created_at: Instant
    updated_at: Instant
    written_at: dict[Hash, Annotated[str, AfterValidator(_normalize_instant)]]
    copied_at: Instant | None = None  # if it was imported from another wiki, when it had last changed there
    merged: list[Id] = []  # pages whose ids now lead to it
    properties: PageText = ""
    aliases: list[Name] = []
    statements: list[StatementRecord] = []
    successors: list[StatementRecord] = []  # statements on deleted pages that superseded this page's
    timeline: list[EventRecord] = []
    derivations: list[DerivationRecord] = []

    @model_validator(mode="wrap")
    @classmethod
    def _follow_redaction(cls, fields: Any, validate: ModelWrapValidatorHandler["PageRecord"]) -> "PageRecord":
        """Update the block hashes when validation redacts text that laxer rules had let through."""
        record = validate(fields)
        if not isinstance(fields, dict) or (written := fields["content"]) == record.content:
            return record
        before, after = ([piece.hash for piece in parse(text)] for text in (storable(written), record.content))
        hashes: dict[str, str] = {}
        for tag, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
            if tag == "replace":
                hashes.update(zip(before[start:end], after[new_start:new_end], strict=False))
        for statement in record.statements:
            if statement.block_hash in hashes:
                statement.text_hash = hashes.setdefault(statement.text_hash, hash_text(statement.text))
                statement.block_hash = hashes[statement.block_hash]
        for derivation in record.derivations:
            derivation.rests_on = [hashes.get(wording, wording) for wording in derivation.rests_on]
        record.written_at = {hashes.get(block_hash, block_hash): at for block_hash, at in record.written_at.items()}
        return record

    @property
    def events(self) -> list[TimelineLine]:
        """The timeline as it is read."""
        points = (
            Point(
                *(source.transcript_id, source.message, source.said_at, source.change, statement.change),
                *(statement.text, statement.kind, statement.state, statement.successor_id, statement.reworded),
            )
            for statement in self.statements
            for source in statement.evidence
            if source.said_at
        )
        return [
            TimelineLine(entry.day, event, entry.transcript_id, entry.message)
            for entry, event in zip(self.timeline, tell_events(self.timeline, points), strict=True)
        ]

    @property
    def all_statements(self) -> list[StatementRecord]:
        return [*self.statements, *self.successors]

    @property
    def transcript_ids(self) -> set[str]:
        """The ids of every transcript that the page cites or is derived from."""
        texts = [self.content, *(entry.event for entry in self.timeline)]
        cited = {ref[2] for text in texts for ref in REF.finditer(text) if ref[1] == "Transcript"}
        cited |= {item.transcript_id for statement in self.all_statements for item in statement.evidence}
        cited |= {entry.transcript_id for entry in self.timeline if entry.transcript_id}
        return cited | {derivation.transcript_id for derivation in self.derivations if derivation.transcript_id}

    def as_json(self) -> bytes:
        return self.model_dump_json(indent=1, exclude_defaults=True).encode() + b"\n"


def read_records(session: Session, page_ids: Collection[str], merged: Mapping[str, str]) -> Iterator[PageRecord]:
    """The records of these pages.

    `merged` maps each merged page to its successor, which shows its timeline and has its names as aliases.
    """
    sources: dict[str, list[str]] = defaultdict(list)
    for source, successor in merged.items():
        sources[successor].append(source)
    for ids in batches(page_ids):
        with_sources = [*ids, *(source for page_id in ids for source in sources.get(page_id, ()))]
        statements = _read_statements(session, ids)
        properties = properties_of(session, ids)
        aliases = _rows_by_page(session, Alias, ids, {}, Alias.key)
        timelines = _rows_by_page(
            session, TimelineEntry, with_sources, merged, TimelineEntry.at, TimelineEntry.id, only=IS_VISIBLE_ENTRY
        )
        derivations = _rows_by_page(session, Derivation, with_sources, merged, Derivation.id)
        source_transcripts = select(col(Derivation.transcript_id)).where(col(Derivation.page_id).in_(with_sources))
        hidden = set(
            session.scalars(select(col(Transcript.id)).where(col(Transcript.id).in_(source_transcripts), ~IS_VISIBLE))
        )
        for page in session.connection().execute(select(Page).where(col(Page.id).in_(ids))).mappings():
            page_id = page["id"]
            if any(row["transcript_id"] in hidden for row in derivations[page_id]):
                derivations[page_id] = _derivations_in_use(derivations[page_id], page, aliases[page_id])
            yield _from_row(
                PageRecord,
                page,
                copied_at=None,
                merged=sources.get(page_id, []),
                properties=properties.get(page_id, ""),
                aliases=[alias["name"] for alias in aliases[page_id] if alias["key"] != page["title_key"]],
                statements=statements[page_id],
                successors=[],
                timeline=[_from_row(EventRecord, entry) for entry in timelines[page_id]],
                derivations=list(_derivation_records(page_id, derivations[page_id])),
            )


def merged_into(session: Session, page_id: str) -> dict[str, str]:
    """Every page that merges have brought to this one, in the form that `read_records` takes."""
    merged: dict[str, str] = {}
    latest = [page_id]
    while latest := list(session.scalars(select(col(Page.id)).where(col(Page.merged_into).in_(latest)))):
        merged |= dict.fromkeys(latest, page_id)
    return merged


def with_successors(session: Session, wiki_id: str, records: Iterable[PageRecord]) -> Iterator[PageRecord]:
    """Add to each record the statements on deleted pages that superseded its own.

    Deleted pages have no records, but forgetting a statement on one still brings back what it superseded.
    """
    successor = aliased(Statement)
    query = select(col(Page.id)).where(col(Page.wiki_id) == wiki_id, col(Page.status) == "deleted").distinct()
    query = query.join(successor, col(successor.page_id) == Page.id).join(
        Statement, col(Statement.successor_id) == successor.id
    )
    pages = _read_statements(session, list(session.scalars(query)))
    deleted = {statement.id: statement for statements in pages.values() for statement in statements}
    for record in records:
        successors: dict[str, StatementRecord] = {}
        for statement in record.statements:
            key = statement.successor_id
            while key in deleted and key not in successors:
                successors[key] = deleted[key]
                key = deleted[key].successor_id
        record.successors = list(successors.values())
        yield record


def _read_statements(session: Session, ids: list[str]) -> dict[str, list[StatementRecord]]:
    evidence: dict[str, list[EvidenceRecord]] = defaultdict(list)
    query = select(Evidence).join(Statement).where(col(Statement.page_id).in_(ids))
    for item in session.connection().execute(query.order_by(col(Evidence.said_at), col(Evidence.message))).mappings():
        evidence[item["statement_id"]].append(_from_row(EvidenceRecord, item))
    statements: dict[str, list[StatementRecord]] = defaultdict(list)
    for page_id, rows in _rows_by_page(session, Statement, ids, {}, Statement.change, Statement.id).items():
        live_rows = (row for row in rows if row["state"] != "undone")
        statements[page_id] = [_from_row(StatementRecord, row, evidence=evidence[row["id"]]) for row in live_rows]
    return statements


def _derivations_in_use(
    derivations: Sequence[Mapping[Any, Any]], page: Mapping[Any, Any], aliases: Sequence[Mapping[Any, Any]]
) -> list[Mapping[Any, Any]]:
    """The derivations without the page's former names and summaries, which may reveal a hidden transcript."""
    names = {page["title"], page["shelf"], *page["tags"], *(alias["name"] for alias in aliases)}
    shown = (row for row in derivations if row["value"] in names or row["value"] in page["content"])
    return [{**row, "previous": ""} for row in shown]


def _derivation_records(page_id: str, rows: Sequence[Mapping[Any, Any]]) -> Iterator[DerivationRecord]:
    """A page's derivations. Of a page merged into it, the title becomes an alias; summary and shelf are dropped."""
    for row in rows:
        if row["page_id"] == page_id or row["kind"] in ("alias", "tag", "heading"):
            yield _from_row(DerivationRecord, row)
        elif row["kind"] == "title":
            yield _from_row(DerivationRecord, row, kind="alias", previous="")


def _rows_by_page(
    session: Session, table: type[SQLModel], ids: list[str], merged: Mapping[str, str], *order: Any, only: Any = True
) -> dict[str, list[Mapping[Any, Any]]]:
    """A table's rows by page id. Plain rows load several times faster than objects."""
    query = select(table).where(vars(table)["page_id"].in_(ids), only).order_by(*order)
    groups: dict[str, list[Mapping[Any, Any]]] = defaultdict(list)
    for row in session.connection().execute(query).mappings():
        groups[merged.get(row["page_id"], row["page_id"])].append(row)
    return groups


def _from_row(model: type[_Record], row: Mapping[Any, Any], **overrides: Any) -> _Record:
    """Build a record without validation, as what is stored was validated and redacted on its way in."""
    return model.model_construct(
        **{name: overrides[name] if name in overrides else row[name] for name in model.model_fields}
    )
