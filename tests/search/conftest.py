import pytest

from tests.support.desk import Desk


class Searcher(Desk):
    async def write(self, title, content="", **options):
        return await self.create_page(wiki=self.wiki, title=title, content=content, **options)

    async def results(self, query, **options):
        return (await self.search(wiki=self.wiki, query=query, **options)).results

    async def titles(self, query, **options):
        return [result.title for result in await self.results(query, **options)]


@pytest.fixture
async def wiki(open_services):
    return await Searcher(open_services()).open()


@pytest.fixture
def restart(open_services, wiki):
    """Stops the core, does something while it is down, and starts it again under the same `wiki`."""

    def restart_(meanwhile=lambda: None, **options):
        wiki.services.close()
        meanwhile()
        Searcher.__init__(wiki, open_services(**options))

    return restart_


@pytest.fixture(params=["keyword", "hybrid"])
def mode(request):
    return request.param


@pytest.fixture(params=["in memory", "on disk"])
def settle(request, wiki):
    """Recent writes and saved ones are found by different code, so tests that use this run against both."""

    async def settle_():
        if request.param == "on disk":
            await wiki.reindex(wiki=wiki.wiki)

    return settle_
