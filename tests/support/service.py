"""A real `wikifold serve` in a process of its own, and real clients for it."""

import asyncio
import contextlib
import inspect
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx2
from mcp import Client
from mcp.client.oauth import BearerAuth

from tests.support.environment import clean_environment
from tests.support.processes import family, kill

WIKIFOLD = [sys.executable, "-m", "wikifold"]


class ToolFailedError(Exception):
    pass


class Tools:
    """`await tools.get_wiki(wiki="Notes")` calls that MCP tool and returns its structured result."""

    def __init__(self, client):
        self.client = client

    def __getattr__(self, name):
        async def call(**arguments):
            result = await self.client.call_tool(name, arguments)
            if result.is_error:
                raise ToolFailedError(result.content[0].text)
            return result.structured_content

        return call

    async def say(self, wiki, text, **options):
        """Add a transcript of one message, and return its id."""
        added = await self.add_transcript(wiki=wiki, messages=[{"role": "user", "content": text}], **options)
        return added["transcript_id"]

    async def assert_filed_once(self, wiki, facts):
        """`facts` has, by transcript id, the one sentence that each holds."""
        assert (await self.drained(wiki, seconds=120))["failed"] == 0
        heads = (await self.list_pages(wiki=wiki))["pages"]
        text = "".join([(await self.get_page(page_id=head["page_id"]))["content"] for head in heads])
        for transcript_id, fact in facts.items():
            receipt = (await self.get_transcript(transcript_id=transcript_id))["receipt"]
            counts = text.count(fact), text.count(transcript_id), receipt["added"], receipt["confirmed"]
            assert counts == (1, 1, 1, 0), f"{fact} {counts}"

    async def drained(self, wiki, seconds=60):
        """The wiki, once nothing in it is pending."""
        return await eventually(lambda: self.get_wiki(wiki=wiki), lambda found: found["pending"] == 0, seconds)


async def eventually(read, accept=bool, seconds=60):
    """The first value of `read()`, awaited if need be, that is accepted."""
    started = time.monotonic()
    while True:
        value = read()
        if accept(value := await value if inspect.isawaitable(value) else value):
            return value
        waited = time.monotonic() - started
        assert waited < seconds, f"still {value!r} after {seconds} s"
        await asyncio.sleep(min(0.02 + waited / 100, 0.25))


class Service:
    """`with Service(home, WIKIFOLD_MODEL=…) as service:` runs it on a free port."""

    def __init__(self, home, command=WIKIFOLD, role=("serve",), **environment):
        self.role = role
        self.port = 0
        self.home = Path(home)
        self.command = command
        self.environment = clean_environment(
            **{"WIKIFOLD_HOME": str(home), "WIKIFOLD_DRAIN_SECONDS": "3", **environment}
        )
        self.log = self.home.with_name(self.home.name + ".log")
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        return self.launch().wait_until_up()

    def launch(self):
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*self.command, *self.role, "--port", str(self.port), "--json"],
                env=self.environment,
                cwd=self.log.parent,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        return self

    def wait_until_up(self):
        announcement = ""
        while not announcement.endswith("}\n"):
            line = self.process.stdout.readline()
            assert line, f"the service did not start:\n{self.log.read_text()}"
            announcement += line
        self.places = json.loads(announcement)
        self.url = self.places["url"]
        self.token = (self.home / "token").read_text().strip() if "serve" in self.role else "none"
        return self

    def stop(self):
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGTERM)
            try:
                self.process.wait(40)
            except subprocess.TimeoutExpired:
                self.kill()
                raise
        self.process.stdout.close()

    def processes(self):
        return family(self.process)

    def kill(self, *, children=True):
        kill(self.processes() if children else self.processes()[:1])
        self.process.wait()
        self.process.stdout.close()

    @contextlib.asynccontextmanager
    async def mcp(self, path="/mcp", **options):
        async with Client(self.url + path, auth=BearerAuth(self.token), **options) as client:
            yield Tools(client)

    def http(self):
        headers = {"Authorization": f"Bearer {self.token}"}
        return httpx2.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)

    def cli(self, *arguments, **options):
        command = [*self.command, *map(str, arguments)]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, timeout=300, **options)

    async def temporal(self):
        from temporalio.client import Client as TemporalClient

        with self.http() as http:
            await eventually(lambda: http.get("/healthz").json()["temporal"], lambda state: state == "running", 300)
        return await TemporalClient.connect(self.places["temporal_address"])
