"""The whole HTTP application in this process, without Temporal."""

import asyncio
from dataclasses import replace

import httpx2

from tests.support.desk import Caller
from wikifold.accounts.tokens import authenticate
from wikifold.api.app import create_app
from wikifold.web.routes import router as web

URL = "http://127.0.0.1:8764"


def holder(services, token):
    return Caller(authenticate(services, token))


class Site:
    def __init__(self, services, desk=None):
        services = replace(services, url=URL)
        if desk:
            desk.__init__(services)
        self.services, self.desk = services, desk
        self.app = create_app(services, "127.0.0.1", web)

    async def __aenter__(self):
        # In a task of its own, because a fixture is set up in one task and torn down in another.
        started, self._done = asyncio.Event(), asyncio.Event()

        async def live():
            async with self.app.router.lifespan_context(self.app):
                started.set()
                await self._done.wait()

        self._living = asyncio.create_task(live())
        await started.wait()
        return self

    async def __aexit__(self, *_):
        self._done.set()
        await self._living

    def client(self, token=None):
        """With a token it is a program, and without one a browser."""
        headers = {"Authorization": f"Bearer {token}"} if token else {"Origin": URL, "Accept": "text/html"}
        transport = httpx2.ASGITransport(self.app, raise_app_exceptions=False)
        return httpx2.AsyncClient(transport=transport, base_url=URL, headers=headers)

    async def browser(self, caller):
        client = self.client()
        await client.get((await caller.create_sign_in_link()).url)
        return client


async def rpc(client, method, **params):
    headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-11-25"}
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return await client.post("/mcp?tools=all", json=request, headers=headers)
