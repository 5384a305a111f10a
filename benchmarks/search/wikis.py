"""Wikifold as a contender: a real service, called over MCP."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

import psutil

from benchmarks.search.datasets import Collection, title_of
from tests.support.service import Service, Tools, eventually


@dataclass(frozen=True)
class Wiki:
    """Its tools, in the form that the benchmarks use for every contender. A page or transcript goes by its ref."""

    tools: Tools
    name: str
    kind: str | None = None

    async def search(self, query: str, mode: str, limit: int) -> list[str]:
        found = await self.tools.search(wiki=self.name, query=query, mode=mode, limit=limit, kind=self.kind)
        assert found["mode"] == mode, "the embedding model is not loaded"
        return [result["ref"] for result in found["results"]]

    async def read(self, ref: str) -> str:
        return (await self.tools.get_page(page_id=ref))["content"]

    async def write(self, title: str, content: str) -> str:
        return "Page:" + (await self.tools.create_page(wiki=self.name, title=title, content=content))["page_id"]

    async def fill(self, pages: Mapping[str, str]) -> None:
        """Write the pages that an earlier run hasn't."""
        if all(wiki["name"] != self.name for wiki in (await self.tools.list_wikis())["wikis"]):
            await self.tools.create_wiki(name=self.name)
        (status,) = [wiki for wiki in (await self.tools.get_status())["wikis"] if wiki["name"] == self.name]
        for markdown in list(pages.values())[status["pages"] :]:
            await self.write(title_of(markdown), markdown)

    async def file(self, collection: Collection) -> dict[str, str]:
        """Add the conversations, and wait until they are filed. Returns their keys by ref."""
        await self.tools.create_wiki(name=self.name)
        keys = {}
        for talk in collection.conversations:
            when = talk.occurred_at and talk.occurred_at.isoformat()
            added = await self.tools.add_transcript(wiki=self.name, messages=talk.messages, occurred_at=when)
            keys[f"Transcript:{added['transcript_id']}"] = talk.key
        await self.tools.drained(self.name, seconds=3600)
        return keys

    async def embedded(self, service: Service) -> None:
        """Wait until every passage has its vector."""

        async def health() -> dict[str, str | int]:
            with service.http() as http:
                return http.get("/healthz").json()["search"]

        await eventually(health, lambda found: found["vectors"] == "ready", seconds=600)
        await self.search("opens the index", "hybrid", 1)
        await eventually(health, lambda found: not found["passages_waiting"], seconds=7200)


async def wait_until_idle() -> None:
    """Until no contender has background work left, which would be charged to the next one."""

    def used() -> float:
        return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))

    for _ in range(1000):
        before = used()
        await asyncio.sleep(0.25)
        if used() - before < 0.04:
            return
