"""The review queue, reports and entities, in a browser."""

import pytest
from playwright.async_api import expect

from tests.support.planting import auditor
from tests.web.axe import barriers

pytestmark = pytest.mark.asyncio(loop_scope="session")

OLD, NEW = "The <b>shop</b> opens at nine.", "The shop opens at ten."


async def test_a_person_runs_a_cycle_decides_its_findings_and_keeps_the_registry(
    user, open_tab, stand_in, node_folder, monkeypatch
):
    monkeypatch.setattr(
        stand_in, "respond", auditor(lambda shown: {"conflicts": shown.conflict("nine", "ten")}, stand_in.respond)
    )
    async with user.mcp() as tools:
        wiki = await tools.create_wiki(name="Shop")
        for title, content in (("Hours", OLD), ("Soup", "It needs [[Salt]]."), ("Soup", "It needs [[Salt]].")):
            await tools.create_page(wiki="Shop", title=title, content=content)
        await tools.add_transcript(wiki="Shop", messages=[{"role": "user", "name": "Ana", "content": NEW}])
        await tools.drained("Shop")
    tab = await open_tab(user)

    async def press(name, **options):
        await tab.get_by_role("button", name=name, **options).first.click()

    async def check():
        assert not await barriers(tab, node_folder)

    await tab.goto(wiki["url"])
    await tab.get_by_role("link", name="Review").click()
    await press("Dry run")
    await expect(tab.get_by_role("status")).to_have_text("Dry run: 1 fault to repair, 1 for your review.")
    await check()
    await press("Repair these now")
    await expect(tab.get_by_role("status")).to_have_text("Repaired 1 fault, 1 for your review.")

    await tab.get_by_role("link", name="Review 1").click()
    await expect(tab.locator(".finding blockquote")).to_contain_text([f"Ana: “{NEW}”", OLD])
    await check()
    await tab.locator(".repair", has_text="ten").get_by_role("button").click()
    await tab.get_by_role("link", name="See the change, or undo it").click()
    await expect(tab.locator(".diff .old").first).to_contain_text("nine")

    await tab.goto(f"{wiki['url']}/review?state=note&kind=broken_link")
    await press("Dismiss")
    await expect(tab.get_by_role("status")).to_contain_text("Dismissed")
    await tab.get_by_label("Time of day").fill("22:15")
    await tab.get_by_label("Time zone").fill("asia/tokyo")
    await press("Save")
    await expect(tab.get_by_label("Time zone")).to_have_value("Asia/Tokyo")

    await tab.get_by_text("More", exact=True).click()
    await tab.get_by_role("link", name="Entities").click()
    for name in ("Sourdough", "Sour Dough"):
        await tab.get_by_label("Name", exact=True).fill(name)
        await press("Register", exact=True)
        await expect(tab.locator(".entities")).to_contain_text(name)
    await tab.get_by_role("link", name="Scan the pages").click()
    await check()
    await press("Merge as Sourdough")
    await expect(tab.locator(".entities li")).to_contain_text(["Sourdough also Sour Dough"])
