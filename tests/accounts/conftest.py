from contextlib import closing
from dataclasses import replace

import pytest

from tests.accounts.site import Site
from wikifold.services.context import Services


@pytest.fixture
async def site(desk):
    async with Site(desk.services, desk) as opened:
        yield opened


@pytest.fixture
async def other_node(site, tmp_path, embedder):
    """A second service on the same database, with a home of its own."""
    settings = replace(site.services.settings, home=tmp_path / "other", database_url=site.services.settings.database)
    with closing(Services.open(settings, embedder)) as services:
        async with Site(services) as opened:
            yield opened
