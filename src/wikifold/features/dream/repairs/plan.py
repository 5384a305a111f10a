"""A repair: the librarian's plan, plus edits that rest on what the wiki holds instead of on a new quote.

Like any plan it has no delete. It may wait for days, so it names statements by `address`, not by a briefing's handles.
"""

from typing import Literal

from pydantic import BaseModel

from wikifold.base.vocabulary import Relation
from wikifold.markdown.blocks import hash_text
from wikifold.plans.briefing import BriefedStatement
from wikifold.plans.plan import Plan


def address(statement: BriefedStatement) -> str:
    """Identify a statement by its page and the hash of its wording."""
    return f"{statement.page_id}.{wording_hash(statement)}"


def wording_hash(statement: BriefedStatement) -> str:
    return hash_text(statement.text) if statement.consolidated else statement.block_hash


class SupersedeBy(BaseModel):
    """A statement goes to the timeline in favour of another, which if it says the same gains its evidence."""

    statement: str
    to: str
    because: Literal["outdated", "duplicate"]


class Retire(BaseModel):
    """A statement goes to the timeline, and nothing takes its place."""

    statement: str


class Connect(BaseModel):
    """A relation, which borrows the source of the statement that bears it out. It may replace that statement."""

    basis: str
    page: str
    relation: Relation
    target: str
    replaces_basis: bool = False


class SetStatus(BaseModel):
    page: str
    status: Literal["active", "archived"]


class AddAlias(BaseModel):
    """A page answers to another name, so that a link by that name arrives."""

    page: str
    name: str


class JoinEntities(BaseModel):
    entity: str
    into: str


class Repair(Plan):
    does: str  # a description for people, with pages as `Page:<id>`
    yields: list[SupersedeBy] = []
    retire: list[Retire] = []
    connect: list[Connect] = []
    status: list[SetStatus] = []
    nickname: list[AddAlias] = []
    join: list[JoinEntities] = []
