import pytest
from playwright.async_api import expect

from tests.web.examples import id_in

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def new_page(user, content, **fields):
    async with user.mcp() as tools:
        await tools.create_wiki(name="Team")
        return await tools.create_page(wiki="Team", title="Gate", content=content, **fields)


def stored(user, page):
    with user.http() as http:
        return http.get(f"/api/v1/pages/{page['page_id']}").json()


async def retype(tab, old, new):
    box = tab.get_by_label("Markdown")
    await box.fill((await box.input_value()).replace(old, new))


async def save(tab):
    async with tab.expect_navigation():
        await tab.get_by_role("button", name="Save").click()


@pytest.mark.parametrize("script", [True, False])
async def test_saving_changes_only_what_was_typed(user, open_tab, script):
    content = "\nOne  \nTwo\r\n\r\n\t</textarea> &amp;\u2028\x0c\rThe end"
    page = await new_page(user, content, tags=["a, b"])
    tab = await open_tab(user, java_script_enabled=script)
    await tab.goto(page["url"] + "/edit")
    await save(tab)
    assert stored(user, page)["revision"] == 1

    await tab.get_by_role("link", name="Edit").click()
    await retype(tab, "One", "**Three**")
    if not script:
        await tab.get_by_role("button", name="Preview").click()
    await expect(tab.locator("#preview strong")).to_have_text("Three")
    await save(tab)
    now = stored(user, page)
    assert (now["content"], now["tags"]) == (content.replace("One", "**Three**"), ["a, b"])


async def test_links_are_completed_in_the_wikis_own_text(user, open_tab):
    page = await new_page(user, "Green.")
    tab = await open_tab(user)
    await tab.goto(f"{user.url}/wikis/Team/edit")
    await tab.get_by_label("Markdown").press_sequentially("Start at [[ga")
    await expect(tab.get_by_role("option", name="Gate")).to_be_visible()
    await tab.keyboard.press("Enter")
    await expect(tab.get_by_label("Markdown")).to_have_value(f"Start at [Gate](Page:{page['page_id']})")
    await tab.keyboard.press("Control+s")
    await expect(tab.locator("#contents .prose a")).to_have_text("Gate")


async def test_a_conflict_shows_both_versions_and_loses_neither(user, open_tab):
    page = await new_page(user, "The gate is green.\n\nThe door is red.\n")
    tab = await open_tab(user)
    await tab.goto(page["url"] + "/edit")
    await retype(tab, "green", "blue")
    await tab.get_by_label("Title").fill("House")
    async with user.mcp() as tools:
        theirs = "The gate is white.\n\nThe door is red.\n\nThe roof is new.\n"
        await tools.update_page(page_id=page["page_id"], base_revision=1, content=theirs, tags=["home"])
    await save(tab)
    await expect(tab.locator("section", has_text="Your version").first.locator("ins").last).to_have_text("blue")
    await expect(tab.locator("section", has_text="Saved meanwhile").first.locator("ins").last).to_have_text("white")
    await save(tab)
    await expect(tab.get_by_role("alert")).to_contain_text("remove the markers")
    assert stored(user, page)["content"] == theirs

    await retype(tab, "<<<<<<< your version\n", "")
    await retype(tab, "=======\nThe gate is white.\n>>>>>>> saved meanwhile\n", "")
    await save(tab)
    now = stored(user, page)
    assert (now["title"], now["tags"], now["content"]) == ("House", ["home"], theirs.replace("white", "blue"))


async def test_nothing_typed_is_lost_to_a_refusal(user, open_tab):
    await new_page(user, "")
    tab = await open_tab(user)
    await tab.goto(f"{user.url}/wikis/Team/new")
    await tab.get_by_label("Title").fill("  ")
    await tab.get_by_label("Markdown").fill("An hour's work")
    await save(tab)
    await expect(tab.get_by_role("alert")).to_have_text("title: must not be blank")
    await tab.get_by_label("Title").fill("Door")
    await save(tab)
    await expect(tab.locator("article")).to_have_text("An hour's work")

    await tab.get_by_role("link", name="Edit").click()
    await retype(tab, "An hour", "A day")
    await tab.context.clear_cookies()
    await save(tab)
    await expect(tab.get_by_label("What you typed")).to_have_value("A day's work")


async def test_undo_delete_and_restore(user, open_tab):
    page = await new_page(user, "The gate is green.\n")
    async with user.mcp() as tools:
        for old, new in (("green", "blue"), ("blue", "white")):
            await tools.edit_page(page_id=page["page_id"], find=old, text=new)
        last, middle, _ = (await tools.get_history(page_id=page["page_id"]))["changes"]
    tab = await open_tab(user)
    await tab.goto(f"{user.url}/changes/{middle['change_id']}")
    await tab.get_by_role("button", name="Undo").click()
    await tab.get_by_role("alert").get_by_role("link").click()
    assert id_in(tab.url) == last["change_id"]
    await tab.get_by_role("button", name="Undo").click()
    await expect(tab.locator("ins")).to_have_text("blue")

    await tab.goto(page["url"] + "/edit")
    await tab.get_by_role("button", name="Delete").click()
    await tab.get_by_role("button", name="Restore").click()
    await expect(tab.locator(".notice")).to_have_count(0)
    assert stored(user, page)["content"] == "The gate is blue.\n"


@pytest.mark.parametrize("is_erased", [False, True])
async def test_a_tab_that_was_open_during_a_forgetting_keeps_only_what_was_typed(user, open_tab, is_erased):
    page = await new_page(user, "Zebracorn has the key.\n" + "\nThe door is red.\n" * (not is_erased))
    tab = await open_tab(user)
    await tab.goto(page["url"] + "/edit")
    await retype(tab, "the key.", "the key.\n\nAsk Bo about the gutters.")
    async with user.mcp("/mcp?tools=all") as tools:
        await tools.forget_text(wiki="Team", text="Zebracorn")
        if is_erased:
            await tools.delete_page(page_id=page["page_id"])

    await save(tab)
    await expect(tab.get_by_role("alert")).to_contain_text("forgotten on purpose")
    assert "Zebracorn" not in await tab.content()
    await save(tab)
    await expect(tab.locator("main")).to_contain_text("Ask Bo about the gutters.")
    assert not tab.url.endswith(("/edit", "/new"))
