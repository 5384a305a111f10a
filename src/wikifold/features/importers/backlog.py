"""The conversations of one import, held on disk between reading and storing.

The whole import must be read before any is stored: its cost is agreed first, and filing starts with the oldest while
the rest are still arriving. On disk, that takes no more memory for a large export than for a small one.
"""

import sqlite3
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, tzinfo

from wikifold.base import limits
from wikifold.base.clock import localize, zone_named
from wikifold.base.errors import ReadProblem
from wikifold.base.text import estimate_tokens, name_key, shorten
from wikifold.wiki.transcripts.conversation import Conversation, Provenance

# A batch is one transaction, for which other writers wait.
BATCH_CONVERSATIONS = 50
_BATCH_BYTES = 1024 * 1024
_LARGEST_BYTES = limits.BODY_BYTES - 1024  # leaves room for the rest of a request

_OUTCOMES = ("new", "extended", "edited", "unchanged", "skipped")


@dataclass(frozen=True)
class ImportFilter:
    since: datetime | None = None
    title: str | None = None
    zone: tzinfo = field(default_factory=zone_named)  # the wiki's, for times that have none

    def wants(self, conversation: Conversation) -> bool:
        """Whether a conversation passes. An old one that went on after `since` does, and so does one with no date."""
        if self.title and name_key(self.title) not in name_key(conversation.title or ""):
            return False
        ended = self.since and _last_message_time(conversation, self.zone)
        return not (self.since and ended) or ended >= localize(self.since, self.zone)


def _last_message_time(conversation: Conversation, zone: tzinfo) -> datetime | None:
    times = filter(None, [conversation.occurred_at, *[message.at for message in conversation.messages]])
    return max((at if at.tzinfo else localize(at, zone) for at in times), default=None)


def tokens_in(conversation: Conversation) -> int:
    return estimate_tokens("\n".join([message.content for message in conversation.messages]))


def display_title(conversation: Conversation) -> str:
    return conversation.title or shorten(conversation.messages[0].content, 70)


class ImportQueue:
    def __init__(self, selection: ImportFilter) -> None:
        self.problems: list[ReadProblem] = []
        self.filtered = 0
        self.zone = selection.zone
        self._selection = selection
        self._count = 0
        self._began = time.time()
        self._database = sqlite3.connect("")  # a file that is gone once it is closed, even by a crash
        # The body comes last, so that sorting by the other columns reads none of it.
        self._database.execute(
            "CREATE TABLE queue (began REAL, ended REAL, tokens INTEGER, provenance BLOB, body BLOB)"
        )

    def __len__(self) -> int:
        return self._count

    def close(self) -> None:
        self._database.close()

    @property
    def skipped(self) -> int:
        return self.filtered + sum(problem.skipped for problem in self.problems)

    def gather(self, results: Iterable[Conversation | ReadProblem]) -> None:
        for result in results:
            if isinstance(result, ReadProblem):
                self.problems.append(result)
            elif self._selection.wants(result):
                self._add(result)
            else:
                self.filtered += 1

    def token_counts(self) -> Iterator[int]:
        return (tokens for (tokens,) in self._database.execute("SELECT tokens FROM queue"))

    def as_read(self) -> Iterator[bytes]:
        """Each conversation as JSON, in the order of its file, and without its provenance."""
        return (body for (body,) in self._database.execute("SELECT body FROM queue"))

    def batches(self) -> Iterator[list[bytes]]:
        """The conversations as JSON, oldest first. Of two copies of one, the later comes last, so that it stands."""
        batch: list[bytes] = []
        size = 0
        for row in self._database.execute("SELECT rowid FROM queue ORDER BY began, ended, rowid"):
            provenance, body = self._database.execute(
                "SELECT provenance, body FROM queue WHERE rowid = ?", row
            ).fetchone()
            body = b'{"provenance":%s,%s' % (provenance, body[1:])
            if batch and (len(batch) == BATCH_CONVERSATIONS or size + len(body) > _BATCH_BYTES):
                yield batch
                batch, size = [], 0
            batch.append(body)
            size += len(body)
        if batch:
            yield batch

    def _add(self, conversation: Conversation) -> None:
        body = conversation.model_dump_json(exclude={"provenance"}).encode()
        provenance = (conversation.provenance or Provenance()).model_dump_json(exclude_defaults=True).encode()
        if (size := len(body) + len(provenance)) > _LARGEST_BYTES:
            reason = (
                f"this conversation is {size / 2**20:,.0f} MiB, and one may be {limits.BODY_BYTES // 2**20} MiB "
                "at most. Split it into several."
            )
            self.problems.append(ReadProblem(display_title(conversation), reason))
            return
        began = conversation.occurred_at and localize(conversation.occurred_at, self.zone)
        ended = _last_message_time(conversation, self.zone)
        times = (began.timestamp() if began else self._began, ended.timestamp() if ended else self._began)
        self._database.execute(
            "INSERT INTO queue VALUES (?, ?, ?, ?, ?)", (*times, tokens_in(conversation), provenance, body)
        )
        self._count += 1


def outcome_counts(arrivals: Counter[str], left_out: int) -> dict[str, int]:
    """The count of each outcome: the service's for the conversations sent, with those never sent as skipped."""
    total = arrivals + Counter(skipped=left_out)
    return {outcome: total[outcome] for outcome in _OUTCOMES}


def in_words(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items() if count) or "Nothing added"
