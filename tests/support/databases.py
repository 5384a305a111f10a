"""Which tests run on which database, and the fixtures that give them one.

A test runs on SQLite, and on PostgreSQL too if it is marked `both_databases` or lies in `ON_BOTH`.
`--database=sqlite` or `--database=postgres` runs every test that uses a database on that one alone.
"""

import contextlib
import shutil
from dataclasses import dataclass

import pytest
from sqlalchemy import Engine, event

from tests.support.postgres import Postgres
from wikifold.store.database import Database

KINDS = ("sqlite", "postgres")
ON_BOTH = (
    "tests/api/test_bad_input.py",
    "tests/api/test_mcp.py",
    "tests/features/answers/test_ask.py",
    "tests/librarian/test_queue.py",
    "tests/librarian/test_races.py",
    "tests/librarian/test_windows.py",
    "tests/operations/test_access.py",
    "tests/plans/test_edits.py",
    "tests/search/test_index.py",
    "tests/server/test_story.py",
    "tests/store/test_growth.py",
    "tests/store/test_long_lists.py",
    "tests/store/test_older_homes.py",
    "tests/store/test_store.py",
    "tests/wiki/forgetting/test_forgetting.py",
    "tests/wiki/history/test_history.py",
    "tests/wiki/test_contents.py",
    "tests/wiki/test_new_turns.py",
    "tests/wiki/test_pages.py",
    "tests/wiki/test_promises.py",
    "tests/wiki/test_transcripts.py",
    "tests/workflows/test_librarian.py",
)


@dataclass(frozen=True)
class Storage:
    kind: str
    url: str = ""  # none for SQLite, whose file is in the home

    @property
    def environment(self):
        """For a `Service`."""
        return {"WIKIFOLD_DATABASE_URL": self.url}


class _CompiledStatements(dict):
    """One cache for all engines of a kind. Each test has a new engine, and would spend a seventh of its time compiling.

    SQLAlchemy's keys begin with the engine's own dialect object, for which this puts its name.
    """

    def get(self, key):
        return super().get((key[0].name, *key[1:]))

    def __setitem__(self, key, compiled):
        super().__setitem__((key[0].name, *key[1:]), compiled)


def pytest_addoption(parser):
    parser.addoption("--database", choices=KINDS, help="Run all tests on this database alone.")


def pytest_configure(config):
    cache = _CompiledStatements()
    event.listen(Engine, "engine_connect", lambda connection: connection.execution_options(compiled_cache=cache))
    config.addinivalue_line("markers", "both_databases: run on SQLite and on PostgreSQL")
    config.addinivalue_line("markers", "sqlite_only: it looks at SQLite's own files or settings")
    config.addinivalue_line("markers", "postgres_only: it means nothing on SQLite")


def pytest_generate_tests(metafunc):
    if "database_kind" not in metafunc.fixturenames:
        return
    test, chosen = metafunc.definition, metafunc.config.getoption("database")
    kinds = [kind for kind in KINDS if test.get_closest_marker(f"{kind}_only")] or ([chosen] if chosen else [])
    if not kinds and (test.get_closest_marker("both_databases") or test.nodeid.startswith(ON_BOTH)):
        kinds = KINDS
    if kinds:
        metafunc.parametrize("database_kind", kinds)


@pytest.fixture
def database_kind():
    return "sqlite"


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """A SQLite file, migrated once and copied for each test."""
    path = tmp_path_factory.mktemp("template") / "wikifold.db"
    with contextlib.closing(Database(f"sqlite:///{path}")) as database:
        database.migrate()
    return path


@pytest.fixture(scope="session")
def postgres_template(postgres):
    url = postgres.create_database()
    with contextlib.closing(Database(url)) as database:
        database.migrate()
    return url


@pytest.fixture
def new_postgres_url(postgres, postgres_template):
    """Makes a PostgreSQL database that has the tables and no rows; or with `migrated=False`, nothing at all."""
    with contextlib.ExitStack() as made:

        def make(*, migrated=True, options=""):
            url = postgres.create_database(postgres_template if migrated else "template0", options)
            made.callback(postgres.drop_database, url)
            return url

        yield make


@pytest.fixture
def storage(request, database_kind):
    """This test's database, of whichever kind it is being run on."""
    if database_kind == "sqlite":
        return Storage(database_kind)
    return Storage(database_kind, request.getfixturevalue("new_postgres_url")())


@pytest.fixture
def prepared_home(tmp_path, storage, empty_database):
    home = tmp_path / "home"
    home.mkdir()
    if storage.kind == "sqlite":
        shutil.copy(empty_database, home)
    return home
