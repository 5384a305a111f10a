from contextlib import closing
from dataclasses import replace

import pytest

from tests.people.site import Site
from wikifold.core import Core


@pytest.fixture
async def site(desk):
    async with Site(desk.core, desk) as opened:
        yield opened


@pytest.fixture
async def other_node(site, tmp_path, embedder):
    """A second service on the same database, with a home of its own."""
    settings = replace(site.core.settings, home=tmp_path / "other", database_url=site.core.settings.database)
    with closing(Core.open(settings, embedder)) as core:
        async with Site(core) as opened:
            yield opened
