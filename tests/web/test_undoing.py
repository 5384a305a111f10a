import json

import pytest
from playwright.async_api import expect

from tests.web.examples import said
from tests.web.test_inbox import DROP, FACT

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_a_wrong_file_is_taken_back_and_forgotten(user, open_tab):
    tab = await open_tab(user)
    main = tab.get_by_role("main")
    await tab.evaluate(DROP, ["talk.json", json.dumps({"title": "Deploys", "messages": said(FACT)})])
    await expect(tab.locator("#filed")).to_contain_text("1 added")
    await tab.get_by_role("link", name="Take it back").click()
    await tab.get_by_role("button", name="Take it back, with what was filed").click()
    await expect(main).to_contain_text("Out of sight, but still stored: 1 conversation")
    await tab.get_by_role("link", name="Forget for good").click()
    await tab.get_by_role("button", name="Forget for good").click()
    await expect(main).to_contain_text("Erased 1 conversation")
