import os

import pytest

from tests.features.mirrors.notion_stand_in import PARENT, NotionStandIn
from tests.features.mirrors.openviking_servers import OpenVikingStandIn, User, real_server
from tests.support.desk import Desk
from wikifold.base.settings import DEFAULT_CLAUDE


class MirroredDesk(Desk):
    async def start(self, kind, name="Notes", **options):
        self.kind = kind
        await self.open(name)
        await self.set_mirror(wiki=self.wiki, kind=kind, **options)
        return self

    async def sync(self, everything=False):
        """Created, updated and removed, over a whole run."""
        self.turns = [await self.run_mirror(wiki=self.wiki, kind=self.kind, everything=everything)]
        while not self.turns[-1].done:
            self.turns.append(await self.run_mirror(wiki=self.wiki, kind=self.kind))
            assert len(self.turns) < 100, "the run does not come to an end"
        return tuple(sum(getattr(turn, name) for turn in self.turns) for name in ("created", "updated", "removed"))

    async def write(self, title, content="Some words.", **options):
        return await self.create_page(wiki=self.wiki, title=title, content=content, **options)

    async def change(self, page, **changes):
        return await self.update_page(page_id=page.page_id, base_revision=page.revision, **changes)


@pytest.fixture
def notion(monkeypatch):
    monkeypatch.setattr("wikifold.features.mirrors.notion.SECONDS_PER_REQUEST", 0)
    with NotionStandIn() as stand_in:
        yield stand_in


@pytest.fixture
async def to_notion(open_services, model, notion):
    return await MirroredDesk(open_services(model=DEFAULT_CLAUDE, **notion.settings)).start("notion", parent=PARENT)


@pytest.fixture(scope="session")
def real_openviking(tmp_path_factory):
    with real_server(os.environ["REAL_OPENVIKING"], tmp_path_factory.mktemp("openviking")) as new_account:
        yield new_account


@pytest.fixture
def viking_stand_in():
    with OpenVikingStandIn() as stand_in:
        yield stand_in


@pytest.fixture
def viking(request):
    """The real server if REAL_OPENVIKING is the path of its `openviking-server`."""
    if os.environ.get("REAL_OPENVIKING"):
        return request.getfixturevalue("real_openviking")()
    stand_in = request.getfixturevalue("viking_stand_in")
    return User(stand_in.url, stand_in.KEY)


@pytest.fixture
async def to_viking(open_services, model, viking):
    return await MirroredDesk(open_services(model=DEFAULT_CLAUDE, **viking.settings)).start("openviking")
