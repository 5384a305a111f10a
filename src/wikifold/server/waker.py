"""Wakes librarians: at once when there is work, and by a sweep when that signal was lost."""

import asyncio
import contextlib
import logging
import random
from itertools import islice

from temporalio.client import Client
from temporalio.service import RPCError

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
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._due: dict[str, None] = {}  # an ordered set of wiki ids
        self._any_due = asyncio.Event()
        self._all_sent = asyncio.Event()
        self._all_sent.set()

    def wake(self, wiki_id: str) -> None:
        """Have a wiki's librarian woken. Safe from any thread; calls that pile up become one signal."""
        with contextlib.suppress(RuntimeError):  # the node has stopped, and leaves it to a sweep
            self._loop.call_soon_threadsafe(self._enqueue, wiki_id)

    async def run(self, client: Client, task_queue: str) -> None:
        """Send wake signals until cancelled. A signal that fails is sent again, so only a node's death loses any."""
        while True:
            await self._any_due.wait()
            while batch := list(islice(self._due, _SIGNALS_AT_ONCE)):
                if not any(await asyncio.gather(*(self._signal(client, task_queue, wiki_id) for wiki_id in batch))):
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

    async def _signal(self, client: Client, task_queue: str, wiki_id: str) -> bool:
        del self._due[wiki_id]  # first, so that a waking that comes meanwhile gets a signal of its own
        try:
            await client.start_workflow(
                LibrarianWorkflow.run,
                LibrarianState(wiki_id),
                id=librarian_id(wiki_id),
                task_queue=task_queue,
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


async def sweep(services: Services) -> None:
    """Keep waking the wikis that have work. Those whose work is new go first, and the rest take turns."""

    def find_work() -> set[str]:
        with services.database.reading() as session:
            return wikis_with_work(session)

    turns: list[str] = []
    while True:
        with_work = await asyncio.to_thread(find_work)
        new = list(with_work.difference(turns))
        random.shuffle(new)  # so that several workers don't all pick the same
        turns = new + [wiki_id for wiki_id in turns if wiki_id in with_work]
        for wiki_id in turns[:_WIKIS_PER_SWEEP]:
            services.wake(wiki_id)
        turns = turns[_WIKIS_PER_SWEEP:] + turns[:_WIKIS_PER_SWEEP]
        await asyncio.sleep(_SWEEP_SECONDS)
