import contextlib
import shutil

import pytest

from tests.features.vault.support import Vault, furnish
from tests.support.desk import Desk
from wikifold.base.settings import DEFAULT_CLAUDE, Settings
from wikifold.features.backups import making
from wikifold.services.context import Services


@pytest.fixture
def vault(desk, tmp_path):
    return Vault(desk, tmp_path / "vault")


@pytest.fixture(scope="session")
def told():
    """The story, its wiki's id and a snapshot of its database, once a test on SQLite has filed it."""
    return []


@pytest.fixture
async def story(desk, model, open_services, told, tmp_path_factory):
    database = desk.services.database
    if not database.is_sqlite:
        return await furnish(desk, model)
    if told:
        _, wiki, snapshot = told
        making.replace_database(snapshot, database)
        desk.__init__(open_services(model=DEFAULT_CLAUDE))
        desk.wiki = wiki
    else:
        told += [await furnish(desk, model), desk.wiki, tmp_path_factory.mktemp("story") / "wikifold.db"]
        making.take(database, told[-1])
    return told[0]


@pytest.fixture
async def elsewhere(tmp_path, embedder, empty_database, model):
    """A desk in another home."""
    home = tmp_path / "elsewhere"
    home.mkdir()
    shutil.copy(empty_database, home)
    with contextlib.closing(Services.open(Settings(home=home, model=DEFAULT_CLAUDE), embedder)) as services:
        yield await Desk(services).open()
