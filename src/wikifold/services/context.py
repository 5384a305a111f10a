"""The services that operations work with, and the context that each request carries."""

import asyncio
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from cachetools import LRUCache

from wikifold.base import limits
from wikifold.base.errors import RateLimitedError
from wikifold.base.settings import Settings
from wikifold.base.urls import page_path, transcript_path, wiki_path
from wikifold.base.vocabulary import Access, AuthorKind
from wikifold.search.embedder import Embedder
from wikifold.search.service import Search
from wikifold.store.changes import Author
from wikifold.store.database import Database
from wikifold.store.opening import open_database

_MAX_KEYS = 50_000


# Rate limits on tokens, anonymous requests and logins, and a cap on concurrent answers. Each node counts its own.


class RateLimiter:
    """A token bucket for each key, which holds a minute's worth and refills steadily."""

    def __init__(self, per_minute: int, error_message: str) -> None:
        self._seconds_each = 60 / per_minute
        self._error_message = error_message
        self._full_at: LRUCache[str, float] = LRUCache(_MAX_KEYS)
        self._lock = threading.Lock()

    def take(self, key: str, amount: int = 1) -> None:
        with self._lock:
            moment = time.monotonic()
            full_at = max(self._full_at.get(key, moment), moment) + amount * self._seconds_each
            if (wait := full_at - moment - 60) > 1e-6:
                seconds = math.ceil(wait)
                raise RateLimitedError(f"{self._error_message} Try again in {seconds} s.", retry_after=seconds)
            self._full_at[key] = full_at

    def take_on_credit(self, key: str, amount: int) -> None:
        """Take an amount even from an empty bucket. The debt delays later requests."""
        with self._lock:
            moment = time.monotonic()
            self._full_at[key] = max(self._full_at.get(key, moment), moment) + amount * self._seconds_each


class RateLimits:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        requests = settings.requests_per_minute or limits.REQUESTS_PER_MINUTE
        megabytes = settings.megabytes_per_minute or limits.MEGABYTES_PER_MINUTE
        self._requests = RateLimiter(requests, f"A token may make {requests:,} requests a minute.")
        self._bytes = RateLimiter(megabytes * 10**6, f"A token may send {megabytes:,} MB a minute.")
        self._anonymous_requests = RateLimiter(
            limits.ANONYMOUS_REQUESTS_PER_MINUTE, "Too many attempts have come from your address."
        )
        self._login_attempts = RateLimiter(
            limits.LOGIN_ATTEMPTS_PER_MINUTE, "Too many passwords were tried for that name."
        )
        # Held while a model answers a question. A call is paid for when it ends, so all under way overshoot the budget.
        self.answering = asyncio.Semaphore(settings.concurrency)

    def admit(self, token_id: str, *, administrator: bool) -> None:
        """Count a token's request, or refuse it. An administrator is held only to limits that were set explicitly."""
        if self._settings.megabytes_per_minute or not administrator:
            self._bytes.take(token_id, 0)
        if self._settings.requests_per_minute or not administrator:
            self._requests.take(token_id)

    def count_sent(self, token_id: str, size: int) -> None:
        """Count the bytes that a token sent.

        A request that was admitted is never cut short, so one upload may be larger than a minute's worth.
        """
        self._bytes.take_on_credit(token_id, size)

    def admit_anonymous_request(self, address: str) -> None:
        """Count a request that needs no token, or refuse it: signing in, joining, and OAuth's endpoints."""
        self._anonymous_requests.take(address)

    def admit_login_attempt(self, name_key: str) -> None:
        self._login_attempts.take(name_key)


# The services that operations work with.


def task_queue_of(installation_id: str) -> str:
    return f"wikifold-{installation_id}"


@dataclass(frozen=True)
class Scope:
    """The limits of a token."""

    access: Access = "full"
    wiki_id: str | None = None
    app: bool = False  # given to another party's app, which never acts as an owner or manages the account

    @property
    def limited(self) -> bool:
        return self.app or self.access != "full" or self.wiki_id is not None

    def reaches(self, wiki_id: str) -> bool:
        return self.wiki_id in (None, wiki_id)


UNLIMITED = Scope()


class TemporalStatus:
    """What operations can learn about Temporal. A node's link fills it in; other processes have no Temporal."""

    state = "starting"  # `running`, or a word for what is wrong
    ui_url = ""

    async def count_workers(self, task_queue: str) -> int | None:
        """Count the workers that poll a task queue, or return None if Temporal can't be reached."""
        return None


@dataclass(frozen=True)
class Services:
    """What one process shares between all of its requests."""

    settings: Settings
    database: Database
    embedder: Embedder
    search: Search
    rate_limits: RateLimits
    installation_id: str
    url: str  # where people reach the web view
    temporal: TemporalStatus
    # Tells a wiki's librarian that there is work. It must not block, and may be lost: a sweep makes up for that.
    wake: Callable[[str], None]
    # Tells the scheduler that a schedule has changed, or a Dream Cycle is wanted. It too may be lost.
    reschedule: Callable[[], None]

    @classmethod
    def open(
        cls,
        settings: Settings,
        embedder: Embedder | None = None,
        *,
        url: str = "",
        temporal: TemporalStatus | None = None,
        wake: Callable[[str], None] = lambda wiki_id: None,
        reschedule: Callable[[], None] = lambda: None,
    ) -> "Services":
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Each of these two needs the other, but opening the database changes no wiki.
        database, installation_id = open_database(settings, on_change=lambda wiki_id: search.notice(wiki_id))
        embedder = embedder or Embedder(settings.embedding_model, settings.cache / "models")
        search: Search = Search(database, settings.home / "index", embedder)
        return cls(
            settings=settings,
            database=database,
            embedder=embedder,
            search=search,
            rate_limits=RateLimits(settings),
            installation_id=installation_id,
            url=url,
            temporal=temporal or TemporalStatus(),
            wake=wake,
            reschedule=reschedule,
        )

    def close(self) -> None:
        self.search.close()
        self.database.close()

    @property
    def task_queue(self) -> str:
        return task_queue_of(self.installation_id)

    def wiki_url(self, wiki_id: str) -> str:
        return self.url + wiki_path(wiki_id)

    def page_url(self, page_id: str) -> str:
        return self.url + page_path(page_id)

    def transcript_url(self, transcript_id: str, message: int | None = None) -> str:
        return self.url + transcript_path(transcript_id, message)


@dataclass(frozen=True)
class RequestContext:
    """One request by a known user."""

    services: Services
    user_id: str
    user_name: str
    via: AuthorKind = "person"  # an agent, when it comes over MCP
    scope: Scope = UNLIMITED
    administrator: bool = False  # never with a limited token
    token_id: str = field(default="", compare=False)

    @property
    def author(self) -> Author:
        return Author(self.user_name, self.via, self.user_id)
