"""People with no terminal: joining, signing in elsewhere, sharing, tokens, and connecting a chat app."""

import asyncio

import httpx2
import pytest
from mcp import Client
from mcp.client.oauth import BrowserAuth
from playwright.async_api import expect

from tests.web.axe import barriers

pytestmark = pytest.mark.asyncio(loop_scope="session")

PASSWORD = "correct horse battery"
NAME = "Bo <b>Ng"


@pytest.fixture
def check(node_folder):
    async def check_(tab):
        await tab.wait_for_load_state()
        assert not await barriers(tab, node_folder)

    return check_


async def press(tab, name):
    await tab.get_by_role("button", name=name).click()


async def secret_on(tab):
    return await tab.get_by_label("Copy it now").input_value()


async def test_someone_joins_by_link_and_connects_an_app_from_another_browser(site, open_tab, browser, check):
    with site.http() as http:
        wiki = http.post("/api/v1/wikis", json={"name": "Shared plans"}).json()
    admin = await open_tab(site)
    await admin.goto(wiki["url"] + "/sharing")
    await admin.get_by_label("Invited as").select_option("editor")
    await press(admin, "Make link")
    link = await secret_on(admin)
    await check(admin)

    async with await browser.new_context() as home, await browser.new_context() as phone:
        tab = await home.new_page()
        await tab.goto(link)
        await check(tab)
        await tab.get_by_label("Your name").fill(NAME)
        await tab.get_by_label("A password").fill(PASSWORD)
        await press(tab, "Join")
        await expect(tab.get_by_role("heading", level=1)).to_have_text("Shared plans")

        async def consent(url):
            other = await phone.new_page()
            await other.goto(url)
            await check(other)
            await other.get_by_label("Name").fill(NAME.lower())
            await other.get_by_label("Password").fill(PASSWORD)
            await press(other, "Sign in")
            await expect(other.get_by_role("heading", level=1)).to_have_text("Connect “Chat <i>”?")
            await check(other)
            await expect(other.get_by_label("Wikis", exact=False).first).to_have_value(wiki["wiki_id"])
            await expect(other.get_by_label("Allowed to")).to_have_value("read")
            await other.get_by_label("Allowed to").select_option("full")
            await press(other, "Connect")

        async with asyncio.TaskGroup() as person:

            async def open_url(url):
                person.create_task(consent(url))

            async with Client(site.url + "/mcp", auth=(auth := BrowserAuth("Chat <i>", open_url=open_url))) as client:
                await client.call_tool("create_page", {"wiki": "Shared plans", "title": "Plan", "content": "Go."})
        await admin.goto(wiki["url"] + "/history")
        await expect(admin.get_by_text(f"{NAME}’s agent")).to_be_visible()

        await tab.goto(site.url + "/settings")
        await check(tab)
        await press(tab, "Disconnect Chat")
        await expect(tab.get_by_text("Chat <i>")).to_have_count(0)
        token = await auth.for_server(site.url + "/mcp").get_access_token()
        assert httpx2.post(site.url + "/mcp", headers={"Authorization": f"Bearer {token}"}).status_code == 401

        await admin.goto(wiki["url"] + "/sharing")
        await admin.get_by_label(f"Role of {NAME}").select_option("reader")
        await press(admin, f"Change the role of {NAME}")
        await check(admin)
        await tab.goto(wiki["url"] + "/sharing")
        await expect(tab.locator(".rows .badge", has_text="Reader")).to_be_visible()
        await press(tab, "Leave")
        await expect(tab.get_by_role("heading", level=1)).to_have_text("Turn conversations into a wiki")


async def test_an_administrator_manages_users_and_tokens(site, open_tab, check):
    def account(token):
        return httpx2.get(site.url + "/api/v1/account", headers={"Authorization": f"Bearer {token}"})

    tab = await open_tab(site)
    await tab.goto(site.url + "/settings")
    await tab.get_by_label("What it is for").fill("Reporting")
    await tab.get_by_label("Allowed to").select_option("read")
    await press(tab, "Make token")
    token = await secret_on(tab)
    await check(tab)
    assert account(token).json()["access"] == "read"
    await press(tab, "Revoke Reporting")
    await tab.get_by_role("link", name="People").click()
    assert account(token).status_code == 401

    for _ in range(2):
        await tab.get_by_label("Name", exact=True).fill("Cleo")
        await press(tab, "Add user")
        token = token if _ else await secret_on(tab)
    await expect(tab.get_by_role("alert")).to_contain_text("already a user called 'Cleo'")
    await check(tab)
    await tab.get_by_role("link", name="Cleo").click()
    await press(tab, "Make password link")
    assert "/join?code=" in await secret_on(tab)
    await check(tab)
    assert account(token).json()["name"] == "Cleo"
    await press(tab, "Disable")
    await expect(tab.get_by_role("button", name="Enable")).to_be_visible()
    assert account(token).status_code == 401
