"""Wakes librarians: at once when there is work, and by a sweep when that signal was lost."""

import asyncio
import contextlib
import logging
import random
from itertools import islice

from temporalio.client import Client
from temporalio.service import RPCError

from wikifold.base.tracebacks import log_exception
from wikifold.librarian.queue import wikis_with_work
from wikifold.plans.jobs import librarian_id
from wikifold.server.temporal_client import RPC_TIMEOUT, TASK_TIMEOUT
from wikifold.services.context import Services
from wikifold.workflows.librarian import LibrarianState, LibrarianWorkflow

logger = logging.getLogger(__name__)

_SWEEP_SECONDS = 5
# Behind a long backlog nearly all wikis with work are awake already, and a signal to each would swamp Temporal.
_WIKIS_PER_SWEEP = 16
_SIGNALS_AT_ONCE = 32
_RETRY_SECONDS = 1
_FLUSH_SECONDS = 1


class Waker:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._loop = asyncio.get_running_loop()
        self._due: dict[str, None] = {}  # an ordered set of wiki ids
        self._any_due = asyncio.Event()
        self._all_sent = asyncio.Event()
        self._all_sent.set()

    def wake(self, wiki_id: str) -> None:
        """Have a wiki's librarian woken. Safe from any thread; calls that pile up become one signal."""
        with contextlib.suppress(RuntimeError):  # the node has stopped, and leaves it to a sweep
            self._loop.call_soon_threadsafe(self._enqueue, wiki_id)

    async def run(self, client: Client, *, sweeping: bool = True) -> None:
        """Send wake signals until cancelled. A signal that fails is sent again, so only a node's death loses any."""
        async with asyncio.TaskGroup() as tasks:
            if sweeping:
                tasks.create_task(self._sweep())
            while True:
                await self._any_due.wait()
                while batch := list(islice(self._due, _SIGNALS_AT_ONCE)):
                    if not any(await asyncio.gather(*(self._signal(client, wiki_id) for wiki_id in batch))):
                        await asyncio.sleep(_RETRY_SECONDS)
                self._any_due.clear()
                self._all_sent.set()

    async def flush(self) -> None:
        """Give the last signals a moment to go out."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._all_sent.wait(), _FLUSH_SECONDS)

    def _enqueue(self, wiki_id: str) -> None:
        self._due[wiki_id] = None
        self._any_due.set()
        self._all_sent.clear()

    async def _signal(self, client: Client, wiki_id: str) -> bool:
        del self._due[wiki_id]  # first, so that a waking that comes meanwhile gets a signal of its own
        try:
            await client.start_workflow(
                LibrarianWorkflow.run,
                LibrarianState(wiki_id),
                id=librarian_id(wiki_id),
                task_queue=self._services.task_queue,
                start_signal="wake",
                static_summary=f"Files the transcripts of Wiki:{wiki_id}",
                task_timeout=TASK_TIMEOUT,
                rpc_timeout=RPC_TIMEOUT,
            )
        except RPCError as error:
            logger.debug("Wiki:%s was not woken (%s) and will be tried again", wiki_id, error.status.name)
            self._enqueue(wiki_id)
            return False
        return True

    async def _sweep(self) -> None:
        """Keep waking the wikis that have work. Those whose work is new go first, and the rest take turns."""
        turns: list[str] = []
        while True:
            try:
                turns = next_turns(turns, await asyncio.to_thread(self._find_work))
                for wiki_id in turns[:_WIKIS_PER_SWEEP]:
                    self._enqueue(wiki_id)
                turns = turns[_WIKIS_PER_SWEEP:] + turns[:_WIKIS_PER_SWEEP]
            except Exception as error:
                log_exception(logger, "The sweep failed", error)
            await asyncio.sleep(_SWEEP_SECONDS)

    def _find_work(self) -> set[str]:
        with self._services.database.reading() as session:
            return wikis_with_work(session)


def next_turns(turns: list[str], with_work: set[str]) -> list[str]:
    new = list(with_work.difference(turns))
    random.shuffle(new)  # so that several workers don't all pick the same
    return new + [wiki_id for wiki_id in turns if wiki_id in with_work]
