"""Tasks, kinds and marks on a page, in a browser."""

import pytest
from playwright.async_api import expect

from tests.support.filing import file_plan, opening, superseding
from tests.support.plans import add
from tests.web.axe import barriers

pytestmark = pytest.mark.asyncio(loop_scope="session")

OLD, NEW = "The shop opens at nine on weekdays.", "The shop opens at ten on weekdays."
KINDS = {
    "fact": "The landlord is Harbour Estates.",
    "decision": "We chose card payments only, because counting cash took an hour a day.",
    "rule": "Never leave the till open.",
    "idea": "We could sell coffee on market days.",
}
LEASE, SIGN, QUESTION = "Tom will renew the lease by 2026-03-09.", "Paint the sign.", "Does the insurance cover floods?"
BY_HAND = "\n## Mine\n\n- [x] Order *bags* (owner: Ana; due: 2026-01-05)\n  - [ ] Pay for them\n- [-] Hire a van\n"


async def shop(user):
    plan = {
        "pages": [{"page": "new1", "title": "Shop"}],
        "add": [add("new1", OLD), *(add("new1", text) | {"kind": kind} for kind, text in KINDS.items())],
        "open": [opening(LEASE, owner="Tom", due="2026-03-09"), opening(SIGN), opening(QUESTION, kind="question")],
    }
    async with user.mcp() as tools:
        await tools.create_wiki(name="Shop")
        await file_plan(tools, "Shop", " ".join([OLD, *KINDS.values(), LEASE, SIGN, QUESTION]), lambda _: plan)
        await file_plan(tools, "Shop", NEW, superseding(OLD, NEW), name="Ben")
        page = await tools.get_page(page_id=(await tools.list_pages(wiki="Shop"))["pages"][0]["page_id"])
        content = page["content"].replace("Harbour Estates", "Quay Holdings") + BY_HAND
        return await tools.update_page(page_id=page["page_id"], base_revision=page["revision"], content=content)


@pytest.mark.parametrize("script", [True, False])
async def test_an_editor_ticks_and_reopens_a_task_unless_its_line_has_changed(user, open_tab, script):
    page = await shop(user)
    tab = await open_tab(user, java_script_enabled=script)
    await tab.goto(page["url"])
    for name, was in ((LEASE, "false"), (LEASE, "true"), ("Pay for them", "false"), ("Hire a van", "mixed")):
        box = tab.get_by_role("checkbox", name=name)
        await expect(box).to_have_attribute("aria-checked", was)
        await box.click()
        await expect(box).to_have_attribute("aria-checked", "true" if was == "false" else "false")
    async with user.mcp() as tools:
        ticked = await tools.edit_page(page_id=page["page_id"], find=SIGN, text="Sell the sign.")
    expected = page["content"].replace("[ ] Pay", "[x] Pay").replace("[-]", "[ ]").replace(SIGN, "Sell the sign.")
    assert ticked["content"] == expected

    await tab.get_by_role("checkbox", name=SIGN).click()
    await expect(tab.get_by_role("alert")).to_contain_text("may have changed")
    await expect(tab.get_by_role("checkbox", name="Sell the sign.")).not_to_be_checked()


async def test_a_page_shows_kinds_and_marks_and_leads_to_its_dispute(user, open_tab, node_folder):
    page = await shop(user)
    tab = await open_tab(user)
    await tab.goto(page["url"])
    await expect(tab.locator("article .kind")).to_have_text(["Decision", "Rule", "Idea", "Question"])
    await expect(tab.locator(".task-details")).to_have_text(
        ["Owner: Tom · overdue since 9 Mar 2026", "Owner: Ana · due 5 Jan 2026"]
    )
    await expect(tab.locator("article s")).to_have_text("Hire a van")
    await tab.get_by_role("link", name="since edited by a person").focus()
    await expect(tab.get_by_role("tooltip")).to_contain_text(f"The source says:{KINDS['fact']}")
    assert not await barriers(tab, node_folder)

    await tab.goto(f"{page['url']}?revision=1")
    await expect(tab.get_by_role("checkbox", name=SIGN)).to_be_disabled()
    assert not await barriers(tab, node_folder)

    await tab.goto(page["url"])
    await tab.get_by_role("link", name="Disputed").first.click()
    await expect(tab.get_by_role("link", name="Review 1")).to_be_visible()
    assert not await barriers(tab, node_folder)
    await tab.get_by_role("button", name="Keep both").click()
    await expect(tab.get_by_role("status")).to_contain_text("Both are kept.")
    await tab.goto(page["url"])
    await expect(tab.get_by_role("link", name="Disputed")).to_have_count(0)
