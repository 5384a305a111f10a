"""Rate limits on tokens, anonymous requests and logins, and a cap on concurrent answers. Each node counts its own."""

import asyncio
import math
import threading
import time

from cachetools import LRUCache

from wikifold.base import limits
from wikifold.base.errors import RateLimitedError
from wikifold.base.settings import Settings

_MAX_KEYS = 50_000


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
