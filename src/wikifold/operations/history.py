"""Operations on a wiki's history."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, Field, TypeAdapter
from sqlalchemy import Row, bindparam
from sqlmodel import Session, col, select

from wikifold.accounts.access import WikiName, open_page, open_wiki
from wikifold.base.clock import UNDATED, day, localize, stored_in_zone
from wikifold.base.diff import Matcher
from wikifold.base.errors import InvalidInputError, NotFoundError
from wikifold.base.text import Name, Text, name_key, plural, shorten
from wikifold.base.vocabulary import AuthorKind
from wikifold.markdown.blocks import split_lines
from wikifold.markdown.document import Document
from wikifold.services.context import RequestContext
from wikifold.store.paging import REPLY_CHARACTERS, Cursor, decode_cursor, encode_cursor
from wikifold.store.tables import Change, Evidence, Page, Revision, Statement, Wiki
from wikifold.wiki.history.evidence import kept_by_hand
from wikifold.wiki.history.imports import hidden_by, undo_import
from wikifold.wiki.history.log import REVISION_CHANGE_JOIN, revisions_of, state_before
from wikifold.wiki.history.undo import needs_owner, undo_change
from wikifold.wiki.pages.editor import current_statements, predecessors, relative_dates_by_source, written_at

_CHANGES_PER_REPLY = 30
_QUOTES_SHOWN = 20
_REPLACED_SHOWN = 10
_CURSOR = TypeAdapter(Annotated[int, Field(ge=0, lt=2**31)])
_PAGES_SHOWN = 20
_SUBJECTS_PER_CHANGE = 200  # an import touches thousands
_KEPT_SHOWN = 25
_KEPT_CHARACTERS = 200
_KEPT_NOTE = "Edited by hand, so still on the pages: {}."
_HIDDEN_NOTE = "Out of sight, but still stored: {}. To erase for good, use forget_undone (`wikifold forget-undone {}`)."

_IS_REQUESTED = (col(Change.wiki_id) == bindparam("wiki"), col(Change.number).in_(bindparam("numbers")))
_SUBJECT_PAST_LIMIT = (
    select(Revision.subject_id).where(REVISION_CHANGE_JOIN).offset(_SUBJECTS_PER_CHANGE).limit(1).scalar_subquery()
)
_LARGE_CHANGES = select(Change.number).where(*_IS_REQUESTED, _SUBJECT_PAST_LIMIT.is_not(None))
# Without the snapshots, which are whole pages.
_TOUCHED = (
    select(Revision.change, Revision.kind, Revision.subject_id, Revision.number)
    .add_columns(col(Page.title))
    .outerjoin(Page, col(Page.id) == Revision.subject_id)
    .where(col(Revision.wiki_id) == bindparam("wiki"), col(Revision.change).in_(bindparam("numbers")))
    .order_by(col(Revision.change), col(Revision.subject_id))
    .limit(bindparam("limit"))
)


class TouchedPage(BaseModel):
    page_id: str
    title: str
    revision: int


class ChangeHead(BaseModel):
    change_id: str
    at: datetime
    author: str
    author_kind: AuthorKind
    reason: str
    pages: list[TouchedPage]
    transcripts: list[str]
    undone: bool


class History(BaseModel):
    changes: list[ChangeHead]
    next_cursor: str | None


class ChangeView(ChangeHead):
    wiki_id: str
    diff: str = Field(description="Unified, over each page and the wiki's own text.")
    next_cursor: str | None


class Undone(ChangeView):
    hidden: int = Field(description="Conversations that it took out of sight. They are still stored.")
    kept_by_hand: list[str] = Field(description="Statements that stay because a person edited them: check these.")
    note: str | None


class Quote(BaseModel):
    quote: str
    speaker: str
    date: str
    date_assumed: bool
    undated: bool = Field(description="Its age is unknown, and `date` is only when it was added.")
    relative_dates: list[str] = Field(description="What the statement's “yesterday” and the like come to from `date`.")
    source: str


class Claim(BaseModel):
    text: str
    date: str
    undated: bool
    by_hand: bool
    quotes: list[Quote]


class Explanation(Claim):
    replaced: list[Claim] = Field(description="What it superseded, newest first.")


class Explanations(BaseModel):
    statements: list[Explanation]


def get_history(
    ctx: RequestContext, wiki: WikiName | None = None, page_id: Name | None = None, cursor: Cursor = None
) -> History:
    """Who changed a wiki, or one page, and why; newest first."""
    with ctx.services.database.reading() as session:
        if page_id:
            subject_id, number = open_page(session, ctx, page_id, deleted=True).id, col(Revision.change)
            query = select(Change).join(Revision, REVISION_CHANGE_JOIN).where(Revision.subject_id == subject_id)
        elif wiki:
            wiki_id, number = open_wiki(session, ctx, wiki).id, col(Change.number)
            query = select(Change).where(Change.wiki_id == wiki_id)
        else:
            raise InvalidInputError("Give a wiki or a page_id.")
        if cursor:
            query = query.where(number < decode_cursor(_CURSOR, cursor))
        changes = session.exec(query.order_by(number.desc()).limit(_CHANGES_PER_REPLY + 1)).all()
        shown = changes[:_CHANGES_PER_REPLY]
        next_cursor = encode_cursor(_CURSOR, shown[-1].number) if len(changes) > len(shown) else None
        return History(changes=_heads(session, shown), next_cursor=next_cursor)


def get_change(ctx: RequestContext, change_id: Name, cursor: Cursor = None) -> ChangeView:
    """One change, with its diff."""
    with ctx.services.database.reading() as session:
        _, change = open_change_by_id(session, ctx, change_id)
        return _view(session, change, decode_cursor(_CURSOR, cursor) if cursor else 0)


def undo(
    ctx: RequestContext,
    change_id: Name,
    whole_import: Annotated[bool, Field(description="All that was imported with it, and filed from that")] = False,
) -> Undone:
    """Take back one change, keeping later work. If later changes build on it, it is refused and they are named."""
    with ctx.services.database.writing() as session:
        wiki, original = open_change_by_id(session, ctx, change_id, write=True)
        if needs_owner(session, original):
            open_wiki(session, ctx, wiki.id, write=True, owner=True)
        change = (undo_import if whole_import else undo_change)(session, wiki, original, ctx.author)
        hidden = len(hidden_by(session, change))
        kept = kept_by_hand(session, change)
        shown = [shorten(text, _KEPT_CHARACTERS) for text in kept[:_KEPT_SHOWN]]
        notes = [_KEPT_NOTE.format(plural(len(kept), "statement"))] if kept else []
        notes += [_HIDDEN_NOTE.format(plural(hidden, "conversation"), change.id)] if hidden else []
        view = _view(session, change, 0)
        undone = Undone(**dict(view), hidden=hidden, kept_by_hand=shown, note=" ".join(notes) or None)
    ctx.services.wake(wiki.id)
    return undone


def explain_statement(
    ctx: RequestContext,
    page_id: Name,
    words: Annotated[Text, Field(min_length=1, description="Any words of the statement")],
) -> Explanations:
    """The quotes, speakers and dates behind a statement on a page, and what it replaced."""
    with ctx.services.database.reading() as session:
        page = open_page(session, ctx, page_id)
        blocks = [
            fact.block for fact in Document(page.content).facts() if name_key(words) in name_key(fact.block.source)
        ]
        if not blocks:
            raise NotFoundError(f"No statement on this page holds {shorten(words, 60)!r}.")
        statements = current_statements(session, page.id)
        explanations = []
        for block in blocks[:5]:
            matching = [statement for statement in statements if statement.block_hash == block.hash]
            for statement in matching:
                claim = _claim(session, statement, block.text if statement.by_hand else statement.text)
                explanations.append(Explanation(**dict(claim), replaced=_replaced_claims(session, statement)))
            if not matching:
                date_fields = _date_fields(session, page, written_at(page, block.hash))
                explanations.append(
                    Explanation(text=shorten(block.text, 2000), **date_fields, by_hand=True, quotes=[], replaced=[])
                )
        return Explanations(statements=explanations)


def open_change_by_id(
    session: Session, ctx: RequestContext, change_id: str, *, write: bool = False
) -> tuple[Wiki, Change]:
    not_found = NotFoundError(f"No change has the id {change_id!r}. The history gives ids.")
    change = session.exec(select(Change).where(Change.id == change_id.lower())).first()
    if change is None:
        raise not_found
    try:
        wiki = open_wiki(session, ctx, change.wiki_id, write=write)
    except NotFoundError:
        raise not_found from None
    session.refresh(change)
    return wiki, change


def _heads(session: Session, changes: Sequence[Change]) -> list[ChangeHead]:
    if not changes:
        return []
    zone = session.get_one(Wiki, changes[0].wiki_id).zone
    pages, transcripts = defaultdict(list), defaultdict(list)
    for row in _touched_subjects(session, changes[0].wiki_id, [change.number for change in changes]):
        if row.kind == "page":
            pages[row.change].append(TouchedPage(page_id=row.subject_id, title=row.title, revision=row.number))
        elif row.kind != "wiki":
            transcripts[row.change].append(row.subject_id)
    return [
        ChangeHead(
            at=localize(change.at, zone),
            **change.model_dump(include={"author", "author_kind", "reason"}),
            change_id=change.id,
            pages=pages[change.number][:_PAGES_SHOWN],
            transcripts=transcripts[change.number],
            undone=change.undone_by is not None,
        )
        for change in changes
    ]


def _touched_subjects(session: Session, wiki_id: str, numbers: list[int]) -> Iterator[Row[Any]]:
    """The subjects that these changes touched: in one query, and one more for each change with too many to read."""
    large = session.exec(_LARGE_CHANGES, params={"wiki": wiki_id, "numbers": numbers}).all()
    for group in ([number for number in numbers if number not in large], *([number] for number in large)):
        parameters = {"wiki": wiki_id, "numbers": group, "limit": _SUBJECTS_PER_CHANGE * len(group)}
        yield from session.connection().execute(_TOUCHED, parameters)


def _view(session: Session, change: Change, start: int) -> ChangeView:
    diffs, end, length = [], start + REPLY_CHARACTERS, 0
    for revision in revisions_of(session, change):
        if length <= end + 1 and revision.kind in ("page", "wiki"):
            name = f"{revision.kind.capitalize()}:{revision.subject_id}"
            lines = list(_unified_diff(name, _as_lines(state_before(session, revision)), _as_lines(revision.snapshot)))
            diffs += lines
            length += sum(map(len, lines)) + len(lines)
    diff = "\n".join(diffs)
    next_cursor = encode_cursor(_CURSOR, end) if end < len(diff) else None
    return ChangeView(
        **dict(_heads(session, [change])[0]), wiki_id=change.wiki_id, diff=diff[start:end], next_cursor=next_cursor
    )


def _unified_diff(name: str, old: list[str], new: list[str]) -> Iterator[str]:
    """Diff lines as `difflib.unified_diff` does. That function can't be given another matcher."""
    if old != new:
        yield from (f"--- {name}", f"+++ {name}")
    for hunk in Matcher(old, new).get_grouped_opcodes(1):
        yield f"@@ -{_hunk_range(hunk[0][1], hunk[-1][2])} +{_hunk_range(hunk[0][3], hunk[-1][4])} @@"
        for step, old_start, old_end, new_start, new_end in hunk:
            yield from ((" " if step == "equal" else "-") + line for line in old[old_start:old_end])
            yield from ("+" + line for line in new[new_start:new_end] if step != "equal")


def _hunk_range(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _as_lines(snapshot: dict[str, Any] | None) -> list[str]:
    if snapshot is None:
        return []
    fields = [f"{field}: {value}" for field, value in sorted(snapshot.items()) if value and field != "content"]
    return [*fields, "", *(line.rstrip("\r\n") for line in split_lines(snapshot["content"]))]


def _claim(session: Session, statement: Statement, text: str) -> Claim:
    query = select(Evidence).where(Evidence.statement_id == statement.id)
    evidence = session.exec(
        query.order_by(col(Evidence.undated), col(Evidence.said_at).desc()).limit(_QUOTES_SHOWN)
    ).all()
    relative_dates = relative_dates_by_source(text, evidence[::-1])[::-1]
    quotes = [
        Quote(
            quote=shorten(item.quote, 500),
            speaker=item.speaker,
            date=day(item.local_time),
            date_assumed=item.date_assumed,
            undated=item.undated,
            relative_dates=list(map(str, dates)),
            source=f"Transcript:{item.transcript_id}#m{item.message}",
        )
        for item, dates in zip(evidence, relative_dates, strict=True)
    ]
    if quotes and not statement.by_hand:
        date_fields = quotes[0].model_dump(include={"date", "undated"})
    else:
        date_fields = _date_fields(session, session.get_one(Page, statement.page_id), statement.said_at)
    return Claim(text=shorten(text, 2000), **date_fields, by_hand=statement.by_hand, quotes=quotes)


def _date_fields(session: Session, page: Page, written: datetime) -> dict[str, Any]:
    """The date fields for words that a person wrote. An undated note is given its page's creation date."""
    moment = page.created_at if written == UNDATED else written
    return {
        "date": day(stored_in_zone(moment, session.get_one(Wiki, page.wiki_id).zone)),
        "undated": written == UNDATED,
    }


def _replaced_claims(session: Session, statement: Statement) -> list[Claim]:
    earlier = sorted(predecessors(session, statement), key=lambda predecessor: predecessor.said_at, reverse=True)
    return [_claim(session, predecessor, predecessor.text) for predecessor in earlier[:_REPLACED_SHOWN]]
