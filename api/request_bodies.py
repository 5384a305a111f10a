"""Request bodies: how large each may be, and reading one ahead of its route."""

import re
from collections.abc import Callable

from starlette.datastructures import Headers
from starlette.types import Message, Receive, Scope

from wikifold.base import limits
from wikifold.base.errors import TooLargeError
from wikifold.base.urls import PREFIX

# An upload streams through to its route. Any other body is read by the guard, whole.
_UPLOAD_PATH = re.compile(rf"({PREFIX})?/wikis/[^/]+(/folder)?/uploads|/uploads")

UPLOAD_LIMIT = (limits.UPLOAD_BYTES, "Use `wikifold add`, which reads a file of any size where it is.")
BODY_LIMIT = (limits.BODY_BYTES, "Send a long conversation in parts, under one external_id.")
ANONYMOUS_LIMIT = (limits.ANONYMOUS_BODY_BYTES, "")


def is_upload(scope: Scope) -> bool:
    return scope["method"] == "POST" and bool(_UPLOAD_PATH.fullmatch(scope["path"]))


def with_size_limit(
    receive: Receive, headers: Headers, limit: int, advice: str, count: Callable[[int], None]
) -> Receive:
    """Wrap `receive` with a size limit. A body declared too large is refused at once, and any other as it arrives."""

    def check(size: int) -> None:
        if size > limit:
            maximum = f"{limit // 2**20:,} MiB" if limit >= 2**20 else f"{limit // 2**10} KiB"
            raise TooLargeError(f"The request is too large: the limit is {maximum}. {advice}".strip())

    check(int(headers.get("content-length", 0)))
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        if length := len(message.get("body", b"")):
            size += length
            count(length)
            check(size)
        return message

    return counted


def replay(body: bytes, receive: Receive) -> Receive:
    pending: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def replayed() -> Message:
        return pending.pop() if pending else await receive()

    return replayed
