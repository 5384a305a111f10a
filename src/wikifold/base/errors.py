"""Errors that are meant for the caller. Each message names the cause and, where there is one, the remedy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_ERRORS_SHOWN = 5
_PLAIN_MESSAGES = {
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
        """Summarise Pydantic's errors: where and how the input is wrong. It is not echoed, as it may be huge."""
        messages = []
        for error in errors[:_ERRORS_SHOWN]:
            location = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:40]}" for part in error["loc"])
            problem = error["msg"].removeprefix("Value error, ")
            problem = _PLAIN_MESSAGES.get(error["type"], problem)
            messages.append(f"{location.lstrip('.')}: {problem}" if location else problem)
        if (more := len(errors) - len(messages)) > 0:
            messages.append(f"and {more} more")
        return cls("; ".join(messages))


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


# What an import reports instead of a conversation.


@dataclass(frozen=True)
class ReadProblem:
    where: str
    reason: str
    # A notice tells of something that held nothing to keep, such as a blank conversation. It fails no command.
    notice: bool = False
    skipped: int = 1  # how many conversations or files it stands for

    def __str__(self) -> str:
        return f"{self.where}: {self.reason}"


class UnreadableError(InvalidInputError):
    """Ends the reading of one file or entry. Its text is the reason."""
