"""The auditor's output schema. It is flat, like the librarian's plan; prompt.md explains each part."""

from typing import Literal

from wikifold.base.text import SafeText
from wikifold.base.vocabulary import Relation
from wikifold.plans.edits.base import PlanModel


class Conflict(PlanModel):
    one: SafeText
    other: SafeText
    verdict: Literal["replaces", "partly", "same"]
    why: SafeText = ""


class Outdated(PlanModel):
    statement: SafeText
    why: SafeText = ""


class Summary(PlanModel):
    page: SafeText
    summary: SafeText
    rests_on: list[SafeText] = []
    why: SafeText = ""


class Gap(PlanModel):
    statement: SafeText
    question: SafeText


class WrongRelation(PlanModel):
    statement: SafeText
    should_be: Literal[Relation, "none"]
    why: SafeText = ""


class OneSubject(PlanModel):
    page: SafeText
    into: SafeText
    why: SafeText = ""


class Title(PlanModel):
    page: SafeText
    title: SafeText
    why: SafeText = ""


class Split(PlanModel):
    page: SafeText
    statements: list[SafeText]
    title: SafeText
    why: SafeText = ""


class Audit(PlanModel):
    conflicts: list[Conflict] = []
    outdated: list[Outdated] = []
    summaries: list[Summary] = []
    gaps: list[Gap] = []
    relations: list[WrongRelation] = []
    merges: list[OneSubject] = []
    titles: list[Title] = []
    splits: list[Split] = []
