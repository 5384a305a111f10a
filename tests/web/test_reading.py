import pytest
from playwright.async_api import expect

from tests.web.examples import id_in, said

pytestmark = pytest.mark.asyncio(loop_scope="session")

RELEASES = "Deploying and Rolling Back"


@pytest.mark.parametrize("script", [True, False])
async def test_a_citation_shows_its_own_quote_and_leads_to_it(examples, open_tab, script):
    tab = await open_tab(examples[0], java_script_enabled=script)
    await tab.get_by_role("link", name="Booking team").click()
    await tab.get_by_role("main").get_by_role("link", name=RELEASES).first.click()
    citation = tab.locator("article li", has_text="goes to staging first").get_by_role("link", name="Marco")
    await citation.hover()
    tip = tab.get_by_role("tooltip")
    await expect(tip.locator("q")).to_have_text("Every deploy goes to staging first")
    await expect(tip).to_contain_text("Marco, 2026-10-06")
    await expect(tip).to_be_in_viewport(ratio=1)

    await citation.click()
    message = tab.locator("li:target")
    await expect(message.locator("mark")).to_have_text("Every deploy goes to staging first.")
    await expect(message.locator("mark")).to_be_in_viewport()
    await expect(message.locator(".taken li", has_text="Tuesdays")).to_contain_text("Superseded")
    await expect(tab.get_by_role("region", name="Receipt")).to_contain_text("6 added")
    await tab.get_by_role("button", name="Sign out").click()
    await expect(tab.get_by_role("heading")).to_have_text("Sign in")


async def test_a_page_has_its_surroundings_and_works_by_keyboard(examples, open_tab):
    user, urls = examples
    tab = await open_tab(user)
    await tab.goto(urls["Handbook"])
    await expect(tab.locator(".missing")).to_have_text("On call")
    await expect(tab.locator("article img")).to_have_count(0)
    await expect(tab.locator("a.image")).to_have_attribute("href", "https://example.com/architecture.png")
    for key in ("Tab", "Enter", *["Tab"] * 7):  # skip the navigation, then pass the buttons and labels
        await tab.keyboard.press(key)
    await expect(tab.get_by_role("tooltip")).to_contain_text("Mondays and Wednesdays")
    await tab.keyboard.press("Escape")
    await expect(tab.get_by_role("tooltip")).to_have_count(0)
    await tab.keyboard.press("Enter")

    await expect(tab.locator(".backlinks a")).to_have_text("Handbook")
    superseded = tab.locator(".timeline li", has_text="Tuesdays and Thursdays")
    await expect(superseded).to_be_hidden()
    await tab.get_by_role("navigation", name="On this page").get_by_role("link", name="Timeline").click()
    await expect(superseded).to_be_visible()
    await tab.get_by_role("link", name="#releases").click()
    await expect(tab.locator(".contents strong")).to_have_text([RELEASES])


async def test_the_run_link_names_a_real_workflow(site, examples, open_tab):
    user, urls = examples
    tab = await open_tab(user)
    await tab.goto(urls["Refunds"])
    address = await tab.get_by_role("link", name="in Temporal").get_attribute("href")
    assert address.startswith(site.places["temporal_ui"])
    async with user.mcp() as tools:
        await tools.create_wiki(name="Run")  # whose filing shows that the workflows have started
        await tools.add_transcript(wiki="Run", messages=said("The gate is green."), wait_seconds=120)
    assert await (await site.temporal()).get_workflow_handle(id_in(address)).describe()


async def test_search_as_you_type_and_with_filters(examples, open_tab):
    user, urls = examples
    tab = await open_tab(user)
    await tab.goto(urls["wiki"])
    await tab.keyboard.press("/")
    await tab.keyboard.type("lisb")
    await expect(tab.locator(".palette .results strong").first).to_have_text("Lisbon Offsite")
    await tab.keyboard.press("ArrowDown")
    await tab.keyboard.press("Enter")
    await tab.wait_for_url(urls["Lisbon Offsite"])

    await tab.keyboard.press("Control+k")
    await tab.keyboard.type("refunded\n")
    await expect(tab.locator("#results .snippet mark").first).to_contain_text("efund")
    await tab.get_by_text("Filters").click()
    await tab.locator("[name=kind]").select_option("transcript")
    await expect(tab.locator("#results .facts > :first-child", has_text="Page")).to_have_count(0)
    await tab.wait_for_url("**kind=transcript*")


async def test_search_ask_and_history_need_no_script(examples, open_tab, stand_in):
    user, urls = examples
    tab = await open_tab(user, java_script_enabled=False)
    await tab.goto(urls["wiki"])
    await tab.get_by_role("link", name="Search").click()
    await tab.get_by_role("searchbox").fill("On which days do we deploy?")
    await tab.get_by_role("button", name="Search").click()
    await expect(tab.locator("#results")).to_contain_text(RELEASES)
    stand_in.script = [{"sentences": [{"text": "On Mondays and Wednesdays.", "passages": [1, 2, 3]}]}]
    await tab.get_by_role("button", name="Ask").click()
    await expect(tab.get_by_role("region", name="Answer")).to_contain_text("On Mondays and Wednesdays.")
    await tab.locator(".answer .citation").first.focus()
    await expect(tab.get_by_role("tooltip").locator("q").first).to_be_visible()

    await tab.goto(urls[RELEASES] + "/history")
    await tab.get_by_role("link", name="Changes").first.click()
    await expect(tab.locator(".diff .old").first.locator("del")).to_have_text(["Tuesdays", "Thursdays"])
    await expect(tab.locator(".diff .new").first.locator("ins")).to_have_text(["Mondays", "Wednesdays"])
    await tab.goto(urls[RELEASES] + "?revision=1")
    await expect(tab.locator("article")).to_contain_text("Tuesdays and Thursdays")
    await tab.get_by_role("link", name="Compare with now").click()
    await expect(tab.locator(".diff")).to_contain_text("Rolling back")


async def test_long_wikis_and_transcripts_come_in_parts(user, open_tab):
    async with user.mcp("/mcp?tools=all") as tools:
        wiki = await tools.create_wiki(name="Long")
        await tools.pause_filing(wiki="Long")
        talk = await tools.add_transcript(wiki="Long", messages=said(*(f"Line {n}" for n in range(1, 451))))
        for number in range(102):
            await tools.create_page(wiki="Long", title=f"{number:03}", content="")
    tab = await open_tab(user)
    await tab.goto(wiki["url"])
    await tab.get_by_role("link", name="Next").click()
    await expect(tab.locator(".contents strong")).to_have_text(["100", "101"])

    await tab.goto(talk["url"])
    await tab.get_by_role("link", name="Later").first.click()
    await expect(tab.locator(".messages .prose").first).to_have_text("Line 201")
    await tab.get_by_role("link", name="Earlier").first.click()
    await expect(tab.locator(".cited .prose")).to_have_text("Line 200")
    await tab.get_by_label("Go to message").fill("449")
    await tab.keyboard.press("Enter")
    await expect(tab.locator(".cited", has_text="Line 449")).to_be_in_viewport()
