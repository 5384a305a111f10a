"""Keeps Temporal's schedules in step with the database."""

from temporalio.client import Client

from wikifold.core import Core


async def keep_schedules(core: Core, client: Client) -> None:
    """Until cancelled. Any number of nodes may run it."""
