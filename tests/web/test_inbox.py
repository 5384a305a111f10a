import json

import pytest
from playwright.async_api import expect

from tests.support.anthropic_stand_in import Refuse
from tests.web.examples import said

pytestmark = pytest.mark.asyncio(loop_scope="session")

FACT = "We deploy the billing service on Tuesdays."
DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


async def test_a_newcomer_drops_in_an_export_and_sees_it_filed(user, open_tab):
    tab = await open_tab(user)
    await expect(tab.get_by_role("main")).to_contain_text("wikifold connect")
    await tab.evaluate(DROP, ["broken.json", '{"nothing": true}'])
    await expect(tab.locator(".drop [role=status]")).to_contain_text("broken.json")
    await tab.evaluate(DROP, ["talk.json", json.dumps({"title": "Deploys", "messages": said(FACT)})])
    await expect(tab.get_by_role("main")).to_contain_text("1 new")
    await expect(tab.locator("#filed")).to_contain_text("1 added")
    await expect(tab.get_by_role("navigation", name="Pages")).to_contain_text("Notes")
    await expect(tab.get_by_role("complementary")).to_contain_text("of $5.00")


async def test_the_contents_fill_while_they_are_watched(user, open_tab):
    tab = await open_tab(user)
    for _ in range(2):
        await tab.goto(user.url)
        await tab.get_by_label("Name").fill("Team")
        await tab.get_by_role("button", name="Create").click()
    await expect(tab.get_by_role("alert")).to_contain_text("already have")
    await expect(tab.get_by_label("Name")).to_have_value("Team")
    await tab.get_by_role("link", name="Team").click()
    await tab.get_by_role("link", name="New page").focus()
    async with user.mcp() as tools:
        await tools.add_transcript(wiki="Team", messages=said(FACT), title="Deploys")
    await expect(tab.locator(".contents")).to_contain_text(FACT)
    await expect(tab.locator(".recent")).to_contain_text("Filed Deploys")
    await expect(tab.get_by_role("link", name="New page")).to_be_focused()


async def test_pausing_failing_retrying_and_forgetting(user, open_tab, stand_in):
    async with user.mcp() as tools:
        wiki = await tools.create_wiki(name="Team")
    tab = await open_tab(user)
    await tab.goto(wiki["url"] + "/inbox")
    await tab.get_by_role("button", name="Pause filing").click()
    await tab.get_by_label("Paste a conversation").fill(f"Ana: {FACT}\nBen: Good.\nAna: Yes.")
    await tab.get_by_role("button", name="Add pasted text").click()
    await expect(tab.locator("#state")).to_contain_text("Paused, 1 waiting")

    stand_in.script = [Refuse(400, "messages: something is wrong")]
    await tab.get_by_role("button", name="Resume filing").click()
    await tab.get_by_label("Paste a conversation").fill("Half typed")
    await expect(tab.locator("#queue")).to_contain_text("rejected the request")
    await expect(tab.get_by_label("Paste a conversation")).to_have_value("Half typed")
    await tab.get_by_role("button", name="Retry", exact=True).click()
    await expect(tab.locator(".taken")).to_contain_text(FACT)

    address = tab.url
    await tab.get_by_role("link", name="Forget").click()
    await expect(tab.locator(".rows").first).to_contain_text(FACT)
    with user.http() as http:
        assert http.get(address).status_code == 200
        await tab.get_by_role("button", name="Forget for good").click()
        await expect(tab.get_by_role("heading", level=1)).to_have_text("Forgotten")
        assert http.get(address).status_code == 404
        changes = http.get("/api/v1/history", params={"wiki": "Team"}).json()["changes"]
        for path in (wiki["url"], wiki["url"] + "/history", *(f"/changes/{one['change_id']}" for one in changes)):
            assert "billing" not in http.get(path).raise_for_status().text


async def test_a_file_past_the_limit_of_other_requests_is_taken_without_script(user, open_tab, tmp_path):
    async with user.mcp() as tools:
        wiki = await tools.create_wiki(name="Team")
    path = tmp_path / "talk.json"
    path.write_text(json.dumps({"messages": said(FACT)}) + " " * 2**25)
    tab = await open_tab(user, java_script_enabled=False)
    await tab.goto(wiki["url"] + "/inbox")
    await tab.get_by_label("Files to add").set_input_files(path)
    await tab.get_by_role("button", name="Upload").click()
    await expect(tab.get_by_role("main")).to_contain_text("1 new")
    async with user.mcp() as tools:
        await tools.drained("Team")
