"""Basic Memory, from PyPI, in a home of its own with telemetry and update checks off."""

import os
import subprocess
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters

from wikifold.base.settings import Settings

_LAUNCHER = Path(__file__).with_name("basic_memory_launcher.py")
_INHERITED = ("PATH", "HF_", "SSL_", "REQUESTS_CA")


@dataclass(frozen=True)
class Notes:
    """Its tools, in the form that the benchmarks use for every contender. A note goes by its permalink."""

    client: Client

    async def search(self, query: str, mode: str, limit: int) -> list[str]:
        # Its default of 0.55 suits its default model, and would hide most of what this one finds.
        kind = {"search_type": "text"} if mode == "keyword" else {"search_type": "hybrid", "min_similarity": 0}
        found = await self._call("search_notes", query=query, page_size=limit, **kind)
        return [result["permalink"] for result in found["results"]]

    async def read(self, permalink: str) -> str:
        return (await self._call("read_note", identifier=permalink))["content"]

    async def write(self, title: str, content: str) -> str:
        return (await self._call("write_note", title=title, content=content, directory="written"))["permalink"]

    async def _call(self, tool: str, **arguments: Any) -> Any:
        result = await self.client.call_tool(tool, {**arguments, "output_format": "json"})
        assert not result.is_error, result.content
        return result.structured_content["result"]


@dataclass(frozen=True)
class BasicMemory:
    python: Path  # of an environment that has `basic-memory` installed
    home: Path

    def prepare(self, notes: Mapping[str, str], *, vectors: bool = True) -> None:
        """Import Markdown by relative path. That takes long, so a finished home is used again."""
        finished = self.home / "imported"
        if finished.exists():
            return
        for name, markdown in notes.items():
            file = self.home / "notes" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(markdown, encoding="utf-8")
        command = [self.python, "-P", _LAUNCHER, "reindex", *([] if vectors else ["--search"])]
        subprocess.run(command, env=self._environment(), stdout=sys.stderr, check=True)
        finished.touch()

    @asynccontextmanager
    async def connect(self) -> AsyncIterator["Notes"]:
        """Over stdio, its default transport."""
        arguments = ["-P", str(_LAUNCHER), "mcp"]
        server = StdioServerParameters(command=str(self.python), args=arguments, env=self._environment())
        async with Client(server) as client:
            yield Notes(client)

    def _environment(self) -> dict[str, str]:
        settings = Settings()
        return {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)} | {
            "HOME": str(self.home),
            "BASIC_MEMORY_HOME": str(self.home / "notes"),
            "BASIC_MEMORY_NO_PROMOS": "1",
            "BASIC_MEMORY_AUTO_UPDATE": "false",
            "BASIC_MEMORY_LOGFIRE_ENABLED": "false",
            "BASIC_MEMORY_SEMANTIC_EMBEDDING_MODEL": settings.embedding_model,
            "BASIC_MEMORY_SEMANTIC_EMBEDDING_CACHE_DIR": str(self.home.parent / "models"),
            "BASIC_MEMORY_SEMANTIC_EMBEDDING_THREADS": "1",
            "FASTMCP_CHECK_FOR_UPDATES": "off",
            "FASTMCP_SHOW_SERVER_BANNER": "false",
            "HF_HUB_DISABLE_TELEMETRY": "1",
        }
