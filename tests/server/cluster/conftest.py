import contextlib

import pytest

from tests.support.desk import Desk
from wikifold.base.settings import DEFAULT_CLAUDE, Settings
from wikifold.services.context import Services


@pytest.fixture
def other_node(desk, tmp_path, embedder):
    """Opens another node on the desk's database and wiki, in this process: in a home of its own, unless given one."""
    with contextlib.ExitStack() as opened:

        def open_(home=tmp_path / "other"):
            settings = Settings(home=home, database_url=desk.services.settings.database, model=DEFAULT_CLAUDE)
            other = Desk(opened.enter_context(contextlib.closing(Services.open(settings, embedder))))
            other.wiki = desk.wiki
            return other

        yield open_
