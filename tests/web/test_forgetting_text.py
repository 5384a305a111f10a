import pytest
from playwright.async_api import expect

from tests.web.examples import said

pytestmark = pytest.mark.asyncio(loop_scope="session")

CODE = "The gate code is <b>zebracorn</b>."


async def test_a_text_is_previewed_and_then_forgotten_and_is_never_in_an_address(user, open_tab):
    async with user.mcp() as tools:
        wiki = await tools.create_wiki(name="Team")
        await tools.add_transcript(wiki="Team", messages=said(f"{CODE} The roof is flat."))
        await tools.drained("Team")
    tab = await open_tab(user)
    addresses = []
    tab.on("request", lambda request: addresses.append(request.url))
    await tab.goto(wiki["url"])
    await tab.get_by_text("More", exact=True).click()
    await tab.get_by_role("link", name="Forget a fact").click()
    for text, answer in (
        ("the", "too common"),
        ("zebra", "nowhere in this wiki"),
        ("Zebracorn", "Nothing has changed"),
    ):
        await tab.get_by_label("The text to forget").fill(text)
        await tab.get_by_role("button", name="Show what would go").click()
        await expect(tab.get_by_role("main")).to_contain_text(answer)
    await expect(tab.locator(".rows").first).to_contain_text(CODE)

    await tab.get_by_role("button", name="Forget for good").click()
    await expect(tab.get_by_role("heading", level=1)).to_have_text("Forgotten")
    await tab.get_by_role("link", name="Message #1").click()
    await expect(tab.locator(".messages")).to_contain_text("[forgotten]")
    assert "zebra" not in (await tab.content() + "".join(addresses)).lower()
