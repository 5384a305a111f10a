"""The result of a health check, and helpers that build one."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, Field

State = Literal["ok", "warn", "fail"]


class Check(BaseModel):
    name: str
    state: State = Field(description="With `fail`, something stays broken until a person fixes it.")
    detail: str
    mend: str = Field(default="", description="What to do about it.")


def ok(name: str, detail: str) -> Check:
    return Check(name=name, state="ok", detail=detail)


def warn(name: str, detail: str, fix: str) -> Check:
    return Check(name=name, state="warn", detail=detail, mend=fix)


def fail(name: str, detail: str, fix: str) -> Check:
    return Check(name=name, state="fail", detail=detail, mend=fix)


def fail_from_error(name: str, message: str) -> Check:
    """Build a failure from one of our own errors: its first sentence is the cause, and the rest is the fix."""
    cause, stop, fix = message.partition(". ")
    return fail(name, cause + stop.strip(), fix or "Fix that, and try again.")


def worst(checks: Iterable[Check]) -> State:
    states = {check.state for check in checks}
    return "fail" if "fail" in states else "warn" if "warn" in states else "ok"
