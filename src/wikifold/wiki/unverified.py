"""Finds stored statements that don't follow from their sources, by the test that filing applies."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import get_args

from sqlmodel import Session, and_, col, or_, select

from wikifold.base.language.terms import statement_stems
from wikifold.base.vocabulary import Relation
from wikifold.markdown import compose
from wikifold.markdown.links import plain
from wikifold.markdown.tasks import read_task
from wikifold.store.paging import batches
from wikifold.store.tables import Alias, Entity, Evidence, Message, Page, Statement, Transcript
from wikifold.wiki.grounding import find_quote
from wikifold.wiki.grounds import MESSAGES_BEFORE, REACH, Grounds, as_context, claim_of, near_quote
from wikifold.wiki.pages.lookup import LISTED
from wikifold.wiki.transcripts.conversation import UNSPOKEN_ROLES
from wikifold.wiki.verification import Said

STATEMENTS_AT_ONCE = 200

_NUMBERS_BACK = 200  # tool calls may stand between a message and the ones spoken before it
_SOURCES_READ = 20


@dataclass(frozen=True)
class Unverified:
    statement_id: str
    page_id: str
    faults: list[str]


def worded_statements(session: Session, wiki_id: str) -> Sequence[tuple[str, str]]:
    """The id and text hash of each current statement that a planner worded, in the order of their filing.

    A closed task is left out: its words are those of the open one, and its source only closes it.
    """
    query = select(Statement.id, Statement.text_hash).join(Page).where(Statement.wiki_id == wiki_id, LISTED)
    query = query.where(Statement.state == "current", ~col(Statement.by_hand), ~col(Statement.quoted))
    is_open = or_(col(Statement.progress).is_(None), col(Statement.progress) == "open")
    return session.exec(query.where(is_open, Page.type != "query").order_by(col(Statement.change))).all()


class WikiNames:
    """The names that filing may have let a statement use. It may since have moved, and its page been renamed."""

    def __init__(self, session: Session, wiki_id: str) -> None:
        pages = session.exec(select(Page.id, Page.title, Page.type).where(Page.wiki_id == wiki_id)).all()
        self._people = {page_id: title for page_id, title, kind in pages if kind == "person"}
        self._titles = [title for _, title, kind in pages if kind != "person"]
        entities = select(Entity.id, Entity.name).where(Entity.wiki_id == wiki_id)
        self._entities = {entity_id: [name] for entity_id, name in session.exec(entities)}
        aliases = select(Alias.name, Alias.page_id, Alias.entity_id).where(Alias.wiki_id == wiki_id)
        for name, page_id, entity_id in session.exec(aliases):
            if entity_id in self._entities:
                self._entities[entity_id].append(name)
            if page_id and page_id not in self._people:
                self._titles.append(name)

    def added_to(self, grounds: Grounds, text: str) -> Grounds:
        """The grounds, with those of these names that the text has a word of."""
        stems = sorted(statement_stems(text))
        titles = dict.fromkeys(title for stem in stems for title in self._titles_by_stem.get(stem, ()))
        full_names = dict.fromkeys(names for stem in stems for names in self._names_by_stem.get(stem, ()))
        people = {key: title for key, title in self._people.items() if key in text} if "Page:" in text else {}
        return replace(grounds, subjects=[*grounds.subjects, *titles], full_names=list(full_names), people=people)

    @cached_property
    def _titles_by_stem(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for title in self._titles:
            for stem in statement_stems(title):
                index[stem].append(title)
        return index

    @cached_property
    def _names_by_stem(self) -> dict[str, list[tuple[str, ...]]]:
        index = defaultdict(list)
        for names in [*self._entities.values(), *([title, *title.split()] for title in self._people.values())]:
            for stem in statement_stems(" ".join(names)):
                index[stem].append(tuple(names))
        return index


def find_unverified(session: Session, names: WikiNames, statement_ids: Sequence[str]) -> Iterator[Unverified]:
    for ids in batches(statement_ids, STATEMENTS_AT_ONCE):
        batch = _Batch(session, ids)
        for statement in batch.statements:
            if faults := batch.faults(statement, names):
                yield Unverified(statement.id, statement.page_id, faults)


class _Batch:
    """Some statements, with their evidence, the messages around that, and what they replaced or dispute."""

    def __init__(self, session: Session, ids: Sequence[str]) -> None:
        self.statements = session.exec(select(Statement).where(col(Statement.id).in_(ids))).all()
        self._evidence: dict[str, list[Evidence]] = defaultdict(list)
        cited: dict[str, list[int]] = defaultdict(list)
        query = select(Evidence).where(col(Evidence.statement_id).in_(ids))
        for item in session.exec(query.order_by(col(Evidence.change), col(Evidence.message))):
            if len(self._evidence[item.statement_id]) < _SOURCES_READ:
                self._evidence[item.statement_id].append(item)
                cited[item.transcript_id].append(item.message)

        self._messages: dict[str, dict[int, Message]] = defaultdict(dict)
        for transcript_ids in batches(list(cited), STATEMENTS_AT_ONCE):
            stretches = (
                and_(
                    col(Message.transcript_id) == key,
                    col(Message.number).between(min(cited[key]) - _NUMBERS_BACK, max(cited[key])),
                )
                for key in transcript_ids
            )
            for message in session.exec(
                select(Message).where(or_(*stretches), col(Message.role).not_in(UNSPOKEN_ROLES))
            ):
                self._messages[message.transcript_id][message.number] = message
        self._titles = dict(
            session.exec(select(Transcript.id, Transcript.title).where(col(Transcript.id).in_(cited))).all()
        )

        self._replaced = _replaced_by(session, self.statements)

    def faults(self, statement: Statement, names: WikiNames) -> list[str]:
        """Its faults against the sources that it was filed with. Later ones may bear it out instead."""
        # Evidence whose message is gone is damage, which other checks report.
        evidence = [item for item in self._evidence[statement.id] if item.message in self._messages[item.transcript_id]]
        if not evidence or _is_relation(statement.text) or any(self._is_quote(statement, item) for item in evidence):
            return []
        first = [item for item in evidence if item.change == evidence[0].change]
        faults = self._faults_against(statement, first, names)
        if faults and len(first) < len(evidence) and not self._faults_against(statement, evidence, names):
            return []
        return faults

    def _faults_against(self, statement: Statement, evidence: list[Evidence], names: WikiNames) -> list[str]:
        replaced = self._replaced[statement.id]
        # Filing cut a long message at other places, since it saw only a window of it.
        sources = [near_quote(_said(self._message(item)), item.quote, 2 * REACH) for item in evidence]
        before = dict.fromkeys(said for item in evidence for said in self._before(item))
        titles = list(filter(None, dict.fromkeys(self._titles[item.transcript_id] for item in evidence)))
        grounds = names.added_to(Grounds(sources, [*before, *replaced], titles), statement.text)
        faults = grounds.faults(claim_of(statement.text))
        if task := read_task(statement.text):
            earlier = [read_task(said.text) for said in replaced] or [None]
            faults += min((grounds.detail_faults(task, other) for other in earlier), key=len).values()
        return faults

    def _message(self, evidence: Evidence) -> Message:
        return self._messages[evidence.transcript_id][evidence.message]

    def _before(self, evidence: Evidence) -> list[Said]:
        messages, before = self._messages[evidence.transcript_id], list[Said]()
        for number in range(evidence.message - 1, max(evidence.message - _NUMBERS_BACK, 0), -1):
            message = messages.get(number)
            if message and message.content.strip() and (self._message(evidence).retired or not message.retired):
                before.insert(0, _said(message))
                if len(before) == MESSAGES_BEFORE:
                    break
        return as_context(before)

    def _is_quote(self, statement: Statement, evidence: Evidence) -> bool:
        """Whether the statement is its speaker's own sentence, as `quoted_sentence` gives it."""
        opening, text = f"{compose.escape(evidence.speaker)}: “", claim_of(statement.text)
        if not (text.startswith(opening) and text.endswith("”")):
            return False
        return bool(find_quote(plain(text[len(opening) : -1]), self._message(evidence).content))


def _replaced_by(session: Session, statements: Sequence[Statement]) -> dict[str, list[Said]]:
    """What each statement replaced or disputes, once for each day on which that was said."""
    ids = [statement.id for statement in statements]
    disputed = [statement.disputes_id for statement in statements if statement.disputes_id]
    query = select(Statement, Evidence).outerjoin(Evidence)
    query = query.where(or_(col(Statement.successor_id).in_(ids), col(Statement.id).in_(disputed)))
    replaced: dict[str, list[Said]] = defaultdict(list)
    for old, evidence in session.exec(query):
        day = evidence.local_time.date() if evidence and not evidence.undated else None
        said = Said(old.text, day=day, is_replaced=True)
        for statement in statements:
            is_its_own = statement.id == old.successor_id or statement.disputes_id == old.id
            if is_its_own and said not in replaced[statement.id]:
                replaced[statement.id].append(said)
    return replaced


def _said(message: Message) -> Said:
    return Said(message.content, message.speaker, None if message.undated else message.local_time.date(), message.role)


def _is_relation(text: str) -> bool:
    relation, _, target = text.rpartition(" Page:")
    return relation in get_args(Relation) and target.isalnum()
