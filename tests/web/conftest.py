"""One service, with a stand-in for the model, and one browser. Each test has a user of its own."""

import contextlib
import copy
import itertools

import pytest
import pytest_asyncio
from playwright.async_api import expect

from tests.support.anthropic_stand_in import AnthropicStandIn
from tests.support.browser import chromium
from tests.support.plans import file_each_sentence
from tests.support.service import Service
from tests.web import node_tools
from tests.web.examples import file_examples
from wikifold.accounts.tokens import issue_token
from wikifold.accounts.users import add_user
from wikifold.base.settings import Settings
from wikifold.store.database import Database

expect.set_options(timeout=30_000)

_users = itertools.count(1)


@pytest.fixture(scope="session")
def stand_in():
    with AnthropicStandIn(file_each_sentence()) as running:
        yield running


@pytest.fixture(scope="session")
def site(tmp_path_factory, stand_in):
    with Service(tmp_path_factory.mktemp("web") / "home", **stand_in.environment) as running:
        yield running


@pytest.fixture(scope="session")
def database(site):
    with contextlib.closing(Database(Settings(home=site.home).database)) as opened:
        yield opened


@pytest.fixture(scope="session")
def new_user(site, database):
    """The service as someone new reaches it."""

    def make():
        user = copy.copy(site)
        with database.writing() as session:
            user.id = add_user(session, f"User {next(_users)}").id
            user.token = issue_token(session, user.id, "api")
        return user

    return make


@pytest.fixture
def user(new_user):
    return new_user()


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def examples(new_user):
    """A user whose wiki tests only read, and its addresses."""
    user = new_user()
    async with user.mcp() as tools:
        return user, await file_examples(tools, "Booking team")


@pytest.fixture(scope="session")
def node_folder():
    return node_tools.install()


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def browser():
    async with chromium() as running:
        yield running


@pytest_asyncio.fixture(loop_scope="session")
async def open_tab(browser):
    """Signs a user in. A script's error, a breach of the security policy or a request elsewhere fails the test."""
    contexts, faults = [], []

    async def open_(user, **options):
        contexts.append(await browser.new_context(**options))
        tab = await contexts[-1].new_page()
        tab.on("pageerror", faults.append)
        tab.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        tab.on("request", lambda request: request.url.startswith(user.url) or faults.append(request.url))
        with user.http() as http:
            await tab.goto(http.post("/api/v1/sign-in-links").json()["url"])
        return tab

    yield open_
    for context in contexts:
        await context.close()
    assert not faults
