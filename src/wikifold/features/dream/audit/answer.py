"""The auditor's output schema. It is flat, like the librarian's plan; prompt.md explains each part."""

from typing import Literal

from wikifold.base.text import SafeText
from wikifold.base.vocabulary import Relation
from wikifold.plans.plan import Part


class Conflict(Part):
    one: SafeText
    other: SafeText
    verdict: Literal["replaces", "partly", "same"]
    why: SafeText = ""


class Outdated(Part):
    statement: SafeText
    why: SafeText = ""


class Summary(Part):
    page: SafeText
    summary: SafeText
    rests_on: list[SafeText] = []
    why: SafeText = ""


class Gap(Part):
    statement: SafeText
    question: SafeText


class WrongRelation(Part):
    statement: SafeText
    should_be: Literal[Relation, "none"]
    why: SafeText = ""


class OneSubject(Part):
    page: SafeText
    into: SafeText
    why: SafeText = ""


class Title(Part):
    page: SafeText
    title: SafeText
    why: SafeText = ""


class Split(Part):
    page: SafeText
    statements: list[SafeText]
    title: SafeText
    why: SafeText = ""


class Audit(Part):
    conflicts: list[Conflict] = []
    outdated: list[Outdated] = []
    summaries: list[Summary] = []
    gaps: list[Gap] = []
    relations: list[WrongRelation] = []
    merges: list[OneSubject] = []
    titles: list[Title] = []
    splits: list[Split] = []
