"""Refusals that are meant for the caller. Each message names the cause and, where there is one, the way out."""

from collections.abc import Mapping, Sequence
from typing import Any

_FAULTS_SHOWN = 5
_PLAIN_WORDS = {
    "extra_forbidden": "unknown argument",
    "missing": "is required",
    "model_type": "must be an object",
    "model_attributes_type": "must be an object",
}


class WikifoldError(Exception):
    code = "error"
    status = 500  # over HTTP

    def __init__(self, *message: object, retry_after: int | None = None) -> None:
        super().__init__(*message)
        self.headers = {"Retry-After": str(retry_after)} if retry_after else {}


class InvalidInputError(WikifoldError):
    code = "invalid"
    status = 422

    @classmethod
    def of(cls, errors: Sequence[Mapping[str, Any]]) -> "InvalidInputError":
        """From Pydantic's errors: where and how the input is wrong, without echoing it, as it may be megabytes long."""
        faults = []
        for fault in errors[:_FAULTS_SHOWN]:
            place = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:40]}" for part in fault["loc"])
            problem = fault["msg"].removeprefix("Value error, ")
            problem = _PLAIN_WORDS.get(fault["type"], problem)
            faults.append(f"{place.lstrip('.')}: {problem}" if place else problem)
        if (more := len(errors) - len(faults)) > 0:
            faults.append(f"and {more} more")
        return cls("; ".join(faults))


class UnauthenticatedError(WikifoldError):
    code = "unauthenticated"
    status = 401


class ForbiddenError(WikifoldError):
    code = "forbidden"
    status = 403


class NotFoundError(WikifoldError):
    code = "not_found"
    status = 404


class ConflictError(WikifoldError):
    code = "conflict"
    status = 409


class ForgottenError(WikifoldError):
    code = "forgotten"
    status = 410


class TooLargeError(WikifoldError):
    code = "too_large"
    status = 413


class RateLimitedError(WikifoldError):
    code = "rate_limited"
    status = 429


class SetupError(WikifoldError):
    """The service is misconfigured or out of reach."""

    code = "setup"
    status = 503


class InternalError(WikifoldError):
    code = "internal"
