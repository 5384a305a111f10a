import contextlib
import shutil

import pytest

from tests.support.desk import Desk
from tests.vault.support import Vault, furnish
from wikifold.core import Core
from wikifold.settings import DEFAULT_CLAUDE, Settings


@pytest.fixture
def vault(desk, tmp_path):
    return Vault(desk, tmp_path / "vault")


@pytest.fixture
async def story(desk, model):
    return await furnish(desk, model)


@pytest.fixture
async def elsewhere(tmp_path, embedder, empty_database, model):
    """A desk in another home."""
    home = tmp_path / "elsewhere"
    home.mkdir()
    shutil.copy(empty_database, home)
    with contextlib.closing(Core.open(Settings(home=home, model=DEFAULT_CLAUDE), embedder)) as core:
        yield await Desk(core).open()
