"""How fast tokens may call and send, strangers knock, and questions be answered. Every node counts for itself."""

import asyncio
import math
import threading
import time

from cachetools import LRUCache

from wikifold.base import limits
from wikifold.base.errors import RateLimitedError
from wikifold.base.settings import Settings

_KEYS_KEPT = 50_000


class Rate:
    """For each key, a bucket that holds a minute's worth and refills steadily."""

    def __init__(self, per_minute: int, refusal: str) -> None:
        self._seconds_each = 60 / per_minute
        self._refusal = refusal
        self._full_at: LRUCache[str, float] = LRUCache(_KEYS_KEPT)
        self._lock = threading.Lock()

    def take(self, key: str, amount: int = 1) -> None:
        with self._lock:
            moment = time.monotonic()
            full_at = max(self._full_at.get(key, moment), moment) + amount * self._seconds_each
            if (wait := full_at - moment - 60) > 1e-6:
                seconds = math.ceil(wait)
                raise RateLimitedError(f"{self._refusal} Try again in {seconds} s.", retry_after=seconds)
            self._full_at[key] = full_at

    def owe(self, key: str, amount: int) -> None:
        """Takes it even from an empty bucket, and the debt holds up what comes next."""
        with self._lock:
            moment = time.monotonic()
            self._full_at[key] = max(self._full_at.get(key, moment), moment) + amount * self._seconds_each


class RateLimits:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        requests = settings.requests_per_minute or limits.REQUESTS_PER_MINUTE
        megabytes = settings.megabytes_per_minute or limits.MEGABYTES_PER_MINUTE
        self._requests = Rate(requests, f"A token may make {requests:,} requests a minute.")
        self._bytes = Rate(megabytes * 10**6, f"A token may send {megabytes:,} MB a minute.")
        self._knocks = Rate(limits.KNOCKS_PER_MINUTE, "Too many attempts have come from your address.")
        self._guesses = Rate(limits.GUESSES_PER_MINUTE, "Too many passwords were tried for that name.")
        # Held while a model answers a question. A call is paid for when it ends, so all under way overshoot the budget.
        self.answering = asyncio.Semaphore(settings.concurrency)

    def admit(self, token_id: str, *, administrator: bool) -> None:
        """An administrator is held only to limits that were set on purpose."""
        if self._settings.megabytes_per_minute or not administrator:
            self._bytes.take(token_id, 0)
        if self._settings.requests_per_minute or not administrator:
            self._requests.take(token_id)

    def count_sent(self, token_id: str, size: int) -> None:
        """A request that was admitted is never cut short, so one upload may be larger than a minute's worth."""
        self._bytes.owe(token_id, size)

    def admit_knock(self, address: str) -> None:
        """For what needs no token: signing in, joining, and OAuth's endpoints."""
        self._knocks.take(address)

    def admit_guess(self, name_key: str) -> None:
        self._guesses.take(name_key)
