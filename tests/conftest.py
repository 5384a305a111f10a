import contextlib
import os
from functools import partial

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from tests.support.anthropic_stand_in import AnthropicStandIn
from tests.support.cluster import Temporal
from tests.support.desk import Desk
from tests.support.environment import is_cleared
from tests.support.plans import file_each_sentence
from tests.support.service import Service
from wikifold.base.settings import DEFAULT_CLAUDE, Settings
from wikifold.librarian.planners import protocol
from wikifold.search.embedder import Embedder
from wikifold.services.context import Services

pytest_plugins = ["tests.support.databases", "tests.support.pace"]

for _name in filter(is_cleared, list(os.environ)):
    del os.environ[_name]

hypothesis_settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(scope="session")
def embedder():
    settings = Settings.from_environment()
    return Embedder(settings.embedding_model, settings.cache / "models")


@pytest.fixture
def open_services(prepared_home, storage, embedder):
    """Opens this test's home with the given settings; again, to restart it with others."""
    with contextlib.ExitStack() as opened:

        def open_(**settings):
            opened.close()
            chosen = Settings(**{"home": prepared_home, "database_url": storage.url, **settings})
            return opened.enter_context(contextlib.closing(Services.open(chosen, embedder)))

        yield open_


@pytest.fixture
def model(monkeypatch):
    """The stand-in for Claude. Unless scripted, it files every sentence on a page called Notes."""
    with AnthropicStandIn(file_each_sentence()) as stand_in:
        for name, value in stand_in.environment.items():
            monkeypatch.setenv(name, value)
        yield stand_in


@pytest.fixture
def unverified_filing(monkeypatch):
    """Files wordings however far they are from their sources, as version 0.1 did, whose homes still hold them."""
    monkeypatch.setattr(protocol, "check", partial(protocol.check, verify=False))


@pytest.fixture
async def desk(open_services, model):
    return await Desk(open_services(model=DEFAULT_CLAUDE)).open()


@pytest.fixture
async def local_desk(open_services):
    return await Desk(open_services()).open()


@pytest.fixture(scope="session")
def sqlite_service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("service") / "home") as running:
        yield running


@pytest.fixture(scope="session")
def postgres_service(tmp_path_factory, postgres):
    home = tmp_path_factory.mktemp("service") / "home"
    with Service(home, WIKIFOLD_DATABASE_URL=postgres.create_database()) as running:
        yield running


@pytest.fixture
def service(request, database_kind):
    """One running service with the local librarian. Tests that share it each use a wiki of their own."""
    return request.getfixturevalue(f"{database_kind}_service")


@pytest.fixture(scope="session")
def existing_temporal(tmp_path_factory):
    """For nodes that are given a server. Each database has its own task queue, so tests can share it."""
    with Temporal(tmp_path_factory.mktemp("temporal")) as running:
        yield running
