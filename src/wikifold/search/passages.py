"""Cuts pages and transcripts into passages, the unit that is indexed, embedded and scored."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, tzinfo
from itertools import accumulate, count, groupby
from typing import Literal, NamedTuple

from sqlalchemy import BindParameter, bindparam
from sqlmodel import Session, col, select

from wikifold.base.clock import UNDATED, stored_in_zone
from wikifold.base.language.sentences import possible_ends
from wikifold.base.language.terms import analyse, pack
from wikifold.base.text import digest, estimate_tokens, name_key, one_line, shorten
from wikifold.base.vocabulary import RELATIONS, SECTIONS, SUMMARY
from wikifold.markdown.blocks import Piece, parse
from wikifold.store.paging import batches
from wikifold.store.tables import Alias, Change, Message, Page, Revision, Statement, Transcript, Wiki
from wikifold.wiki.pages.editor import written_at
from wikifold.wiki.pages.lookup import EXISTS, properties_of
from wikifold.wiki.pages.ordering import local_dates
from wikifold.wiki.pages.statements import (
    DISPUTES_ACROSS_PAGES,
    StatementRow,
    disputed_statements,
    rows_by_page,
    traits_in,
)
from wikifold.wiki.transcripts.conversation import UNSPOKEN_ROLES
from wikifold.wiki.transcripts.visibility import IS_VISIBLE

Kind = Literal["page", "transcript"]
Key = tuple[str, int]  # a passage's subject id, and its position in that subject

NO_DAY = UNDATED.toordinal()
PASSAGE_TOKENS = 100  # a passage ends with the part that brings it to this size
_PART_TOKENS = 75
_SECTIONS = {name_key(section) for section in SECTIONS}
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_GAP = re.compile(r"[ ，、；]")

_BATCH = 200
_MESSAGES_AT_ONCE = 200

_IDS: BindParameter[list[str]] = bindparam("ids", expanding=True)
_CHANGES_FROM = (
    select(Change.number, Change.id, Revision.kind, Revision.subject_id)
    .outerjoin(Revision, (col(Revision.wiki_id) == Change.wiki_id) & (col(Revision.change) == Change.number))
    .where(Change.wiki_id == bindparam("wiki"), Change.number >= bindparam("number"))
    .order_by(col(Change.number))
)
_PAGES = select(Page, Alias.name).outerjoin(Alias).where(col(Page.id).in_(_IDS), EXISTS)
_TRANSCRIPTS = select(Transcript).where(col(Transcript.id).in_(_IDS), IS_VISIBLE)
_MESSAGES = (
    select(Message)
    .where(col(Message.transcript_id).in_(_IDS), ~col(Message.retired), col(Message.role).not_in(UNSPOKEN_ROLES))
    .order_by(col(Message.transcript_id), col(Message.position))
)


class PassagePart(NamedTuple):
    """A block or a message, or a few sentences of a long one."""

    text: str
    day: int  # a date's ordinal, or NO_DAY
    speaker: str = ""
    message: int = 0
    terms: str = ""  # packed, without stop words
    arrived: int = 0  # the day on which a part with NO_DAY came into the wiki
    mentions: Sequence[int] = ()  # the days that its "yesterday" and the like come to
    statement: int = 0  # if it is or has a statement, a number that no other on its page has
    traits: str = ""  # that statement's kind and states, between spaces


class Subject(NamedTuple):
    """A page or a transcript."""

    id: str
    kind: Kind
    title: str
    labels: Sequence[str]  # what filters match
    names: Sequence[str]  # the packed terms of its whole title, then of each alias
    title_terms: str
    alias_terms: str
    opening: str = ""  # shown for a transcript that has no title


class Passage(NamedTuple):
    subject: Subject
    position: int
    heading: str
    heading_terms: str
    in_summary: bool
    parts: Sequence[PassagePart]
    following: PassagePart | None  # shown in snippets, since an answer comes after its question
    length: int  # in terms
    vector_hash: str

    @property
    def key(self) -> Key:
        return self.subject.id, self.position

    @property
    def labels(self) -> Sequence[str]:
        """Its subject's labels, and the traits of its statements."""
        return [*self.subject.labels, *{trait for part in self.parts if part.traits for trait in part.traits.split()}]

    @property
    def days(self) -> tuple[int, int]:
        days = [part.day for part in self.parts]
        return min(days), max(days)

    @property
    def wording(self) -> list[str]:
        """The lines that are embedded: one for the title and heading, then one for each part."""
        return _wording(self.subject, self.heading, self.parts)


class _Section(NamedTuple):
    headings: list[str]  # outermost first
    parts: list[PassagePart]


def label(field: str, value: str) -> str:
    return f"{field}:{name_key(value)}"


def _page_passages(
    page: Page,
    aliases: Sequence[str],
    rows: Mapping[str, list[StatementRow]],
    disputed: Collection[str],
    dates: Mapping[str, datetime],
    zone: tzinfo,
    properties: str,
) -> list[Passage]:
    """Cut a page into passages. `rows` are its statements by block hash, and `dates` their local dates by id."""
    labels = [label("type", page.type), label("status", page.status), *(label("tag", tag) for tag in page.tags)]
    subject = _build_subject(page.id, "page", page.title, labels, aliases, page.tags)
    created = stored_in_zone(page.created_at, zone).toordinal()
    sections = [_Section([], [])]
    above: dict[int, str] = {}
    numbers, in_relations, in_summary = count(1), False, False
    for piece in parse(page.content):
        if piece.level:
            key = name_key(piece.title) if piece.level > 1 else ""
            in_relations, in_summary = key == name_key(RELATIONS), key == name_key(SUMMARY)
            above = {level: title for level, title in above.items() if level < piece.level}
            if name_key(piece.title) != name_key(page.title):
                above[piece.level] = shorten(piece.title, 200)
            sections.append(_Section(list(above.values()), []))
        elif piece.is_block:
            block_hash = piece.hash if rows or page.written_at else ""  # hashing is a tenth of the work
            own_rows = rows.get(block_hash, ())
            said_at = [dates.get(row.id) or stored_in_zone(row.said_at, zone) for row in own_rows]
            day = (max(said_at) if said_at else stored_in_zone(written_at(page, block_hash), zone)).toordinal()
            stated = () if in_summary else own_rows  # a summary may repeat a statement word for word
            for text, traits in [(piece.text, "")] if in_relations else traits_in(page, piece, stated, disputed):
                parts = _cut_parts(text, day, created, statement=next(numbers) if traits else 0, traits=traits)
                sections[-1].parts.extend(_with_resolved_dates(parts, piece))
    # A heading with nothing under it, and a page with nothing on it, must still be found.
    own_day = NO_DAY if UNDATED.isoformat() in page.written_at.values() else created
    for section, below in zip(sections, [*sections[1:], None], strict=True):
        if section.headings and not section.parts and (not below or len(below.headings) <= len(section.headings)):
            section.parts.extend(_cut_parts(section.headings[-1], own_day, created))
    sections.append(_Section([], list(_cut_parts(properties, own_day, created))))
    return _build_passages(subject, sections, created)


def _transcript_passages(transcript: Transcript, messages: Iterable[Message]) -> list[Passage]:
    subject = _build_subject(transcript.id, "transcript", transcript.title, [], [], [])._replace(
        opening=transcript.label
    )
    parts = [
        part
        for message in messages
        for part in _cut_parts(
            message.content,
            message.dated_at.toordinal(),
            message.local_time.toordinal(),
            message.speaker,
            message.number,
        )
    ]
    return _build_passages(subject, [_Section([], parts)], transcript.said_at.toordinal())


def _build_subject(
    subject_id: str, kind: Kind, title: str, labels: list[str], aliases: Sequence[str], tags: Sequence[str]
) -> Subject:
    names = [pack(analyse(name).every) for name in (title, *aliases)]
    labels = [label("kind", kind), *labels]
    return Subject(subject_id, kind, title, labels, names, _terms(title), _terms(*aliases, *tags))


def _terms(*texts: str) -> str:
    return pack([term for text in texts for term in analyse(text).telling])


def _with_resolved_dates(parts: Iterable[PassagePart], block: Piece) -> Iterator[PassagePart]:
    """Give a block's parts the dates that its citations give for relative ones such as "yesterday"."""
    resolved_dates = " ".join(citation.date_note.partition("” is ")[2] for citation in block.citations).strip()
    mentions = []
    for written in _ISO_DAY.findall(resolved_dates):
        with suppress(ValueError):  # a person may have edited the citation
            mentions.append(date.fromisoformat(written).toordinal())
    for part in parts:
        yield part._replace(terms=part.terms + _terms(resolved_dates), mentions=mentions) if resolved_dates else part


def _cut_parts(
    text: str, day: int, arrived: int, speaker: str = "", message: int = 0, statement: int = 0, traits: str = ""
) -> Iterator[PassagePart]:
    name = "" if speaker in ("User", "Assistant") else speaker  # those two would match every transcript
    for piece in _split_text(one_line(text)):
        terms = _terms(name, piece)
        yield PassagePart(piece, day, speaker, message, terms, arrived if day == NO_DAY else 0, (), statement, traits)


def _split_text(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        piece = text[start : start + _PART_TOKENS * 4]
        piece = piece[: len(piece) * (_PART_TOKENS + 1) // estimate_tokens(piece)]
        if start + len(piece) < len(text):
            piece = piece[: _best_cut(piece)]
        start += len(piece)
        yield piece.strip()


def _best_cut(piece: str) -> int:
    """Where to end a piece of a long text: after its last sentence, or else its last word, unless that comes early."""
    earliest = len(piece) // 4
    if (ends := possible_ends(piece)) and ends[-1] > earliest:
        return ends[-1] + piece.startswith(" ", ends[-1])
    return max((gap.end() for gap in _GAP.finditer(piece, earliest)), default=len(piece))


def _build_passages(subject: Subject, sections: list[_Section], created: int) -> list[Passage]:
    non_empty = [section for section in sections if section.parts] or [_Section([], [PassagePart("", created)])]
    passages: list[Passage] = []
    for headings, parts in non_empty:
        heading = headings[-1] if headings else ""
        terms = _terms(*(title for title in headings if name_key(title) not in _SECTIONS))
        in_summary = name_key(heading) == name_key(SUMMARY)
        groups = _group_parts(parts)
        for group, following in zip(groups, [*(group[0] for group in groups[1:]), None], strict=True):
            length = sum(part.terms.count("  ") + 1 for part in group)
            vector_hash = digest(*_wording(subject, heading, group))
            passages.append(
                Passage(subject, len(passages), heading, terms, in_summary, group, following, length, vector_hash)
            )
    return passages


def _group_parts(parts: list[PassagePart]) -> list[list[PassagePart]]:
    """Group parts from the front, so that an addition at the end leaves earlier passages and their vectors alone."""
    groups: list[list[PassagePart]] = []
    tokens = PASSAGE_TOKENS
    for part in parts:
        if tokens >= PASSAGE_TOKENS:
            groups.append([])
            tokens = 0
        groups[-1].append(part)
        tokens += estimate_tokens(part.speaker + part.text)
    return groups


def _wording(subject: Subject, heading: str, parts: Sequence[PassagePart]) -> list[str]:
    lines = [f"{part.speaker}: {part.text}" if part.speaker else part.text for part in parts]
    return [f"{subject.title} {'' if name_key(heading) in _SECTIONS else heading}".strip(), *lines]


# Reads from the database what an index must hold.


class LogPosition(NamedTuple):
    """The last change that an index holds. A restored database reuses numbers, but not ids."""

    number: int = 0
    id: str = ""


class PendingUpdates(NamedTuple):
    """What must be read again to bring an index to a position."""

    position: LogPosition
    page_ids: list[str]
    transcript_ids: list[str]


def changed_since(session: Session, wiki_id: str, position: LogPosition) -> PendingUpdates | None:
    """List the changes after a position. None if the log lacks it, or the wiki's time zone has changed since."""
    rows = session.exec(_CHANGES_FROM, params={"wiki": wiki_id, "number": position.number}).all()
    if not rows or tuple(rows[0][:2]) != position:
        return None
    touched = dict.fromkeys((kind, subject) for number, _, kind, subject in rows if number > position.number)
    if ("wiki", wiki_id) in touched and _zone_at(session, wiki_id, position.number) != _zone_at(
        session, wiki_id, rows[-1][0]
    ):
        return None
    pages, transcripts = ([subject for kind, subject in touched if kind == wanted] for wanted in ("page", "transcript"))
    if pages:  # a dispute ends on both of its pages when either statement goes
        disputes = session.exec(DISPUTES_ACROSS_PAGES, params={"wiki": wiki_id}).all()
        pages += {page_id for pair in disputes if not set(pair).isdisjoint(pages) for page_id in pair}.difference(pages)
    return PendingUpdates(LogPosition(*rows[-1][:2]), pages, transcripts)


def _zone_at(session: Session, wiki_id: str, change: int) -> str:
    snapshots = select(Revision.snapshot).where(Revision.subject_id == wiki_id, Revision.change <= change)
    snapshot = session.exec(snapshots.order_by(col(Revision.change).desc()).limit(1)).first() or {}
    return str(snapshot.get("time_zone", ""))


def everything(session: Session, wiki_id: str) -> PendingUpdates:
    latest = select(Change.number, Change.id).where(Change.wiki_id == wiki_id).order_by(col(Change.number).desc())
    return PendingUpdates(
        LogPosition(*session.exec(latest.limit(1)).first() or ()),
        list(session.exec(select(Page.id).where(Page.wiki_id == wiki_id))),
        list(session.exec(select(Transcript.id).where(Transcript.wiki_id == wiki_id))),
    )


def read_passages(session: Session, pending: PendingUpdates) -> Iterator[tuple[str, list[Passage]]]:
    """Yield each subject's id and passages. One that is merged, deleted or gone has none."""
    for ids in batches(pending.page_ids, _BATCH):
        yield from _read_pages(session, ids)
    for ids in batches(pending.transcript_ids, _BATCH):
        yield from _read_transcripts(session, ids)


def _read_transcripts(session: Session, ids: Sequence[str]) -> Iterator[tuple[str, list[Passage]]]:
    """Yield transcripts' passages. Short ones share a query, which on a database server saves round trips."""
    transcripts = {transcript.id: transcript for transcript in session.exec(_TRANSCRIPTS, params={"ids": ids})}
    messages_so_far = accumulate(
        transcripts[transcript_id].last_number if transcript_id in transcripts else 0 for transcript_id in ids
    )
    for _, pairs in groupby(zip(ids, messages_so_far, strict=True), lambda pair: pair[1] // _MESSAGES_AT_ONCE):
        messages: dict[str, list[Message]] = {transcript_id: [] for transcript_id, _ in pairs}
        for message in session.exec(_MESSAGES, params={"ids": list(messages)}):
            messages[message.transcript_id].append(message)
        for transcript_id, own_messages in messages.items():
            yield (
                transcript_id,
                _transcript_passages(transcripts[transcript_id], own_messages) if transcript_id in transcripts else [],
            )


def _read_pages(session: Session, ids: Sequence[str]) -> Iterator[tuple[str, list[Passage]]]:
    pages: dict[str, Page] = {}
    aliases: dict[str, list[str]] = defaultdict(list)
    for page, alias in session.exec(_PAGES, params={"ids": ids}):
        pages[page.id] = page
        aliases[page.id] += [alias] if alias else []
    zone = session.get_one(Wiki, next(iter(pages.values())).wiki_id).zone if pages else UTC
    rows: dict[str, dict[str, list[StatementRow]]] = {}
    dates: dict[str, datetime] = {}
    disputed: Collection[str] = ()
    if citing := [page.id for page in pages.values() if "Transcript:" in page.content]:
        dates = local_dates(session, col(Statement.page_id).in_(citing))
        rows, disputed = rows_by_page(session, citing), disputed_statements(session, pages[citing[0]].wiki_id)
    properties = properties_of(session, ids)
    for page_id in ids:
        if page_id in pages:
            page, own_rows, own_properties = pages[page_id], rows.get(page_id, {}), properties.get(page_id, "")
            yield page_id, _page_passages(page, aliases[page_id], own_rows, disputed, dates, zone, own_properties)
        else:
            yield page_id, []
