import pytest

from tests.web.axe import barriers
from tests.web.examples import id_in

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_no_screen_has_a_serious_finding_or_scrolls_sideways(examples, user, open_tab, node_folder):
    found = []

    async def check(tab):
        found.extend(await barriers(tab, node_folder))

    await check(await open_tab(user))
    reader, urls = examples
    wiki, page, talk = urls["wiki"], urls["Deploying and Rolling Back"], urls["Deploying and smoke tests"]
    tab = await open_tab(reader)
    for url in (
        *(reader.url, f"{reader.url}/pages/none", f"{reader.url}/search?q=deploy&kind=page&wiki={id_in(wiki)}"),
        *(wiki + path for path in ("", "/inbox", "/transcripts", "/history")),
        *(page + path for path in ("#timeline", "/history", "/compare?old=1", "/edit")),
        *(talk + "?at=2", talk + "/forget", urls["Handbook"]),
    ):
        await tab.goto(url)
        await check(tab)
    await tab.keyboard.press("/")
    await tab.keyboard.type("refund")
    await tab.locator(".palette .results").wait_for()
    await check(tab)
    assert not found
