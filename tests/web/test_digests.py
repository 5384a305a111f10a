"""A conversation's digest, and what other pages say of a person, in the browser."""

import pytest
from playwright.async_api import expect

from tests.support.plans import add, read_briefing, source, supersede

pytestmark = pytest.mark.asyncio(loop_scope="session")

MEETING = [
    ("Tom", "The payment provider review slipped, so Tom needs another week. I own the launch now."),
    ("Ana", "OK, so we launch on 19 January. Tom, can you renew the TLS certificate by 2027-01-15?"),
    ("Tom", "Yes. I work at Acme on Mondays only."),
    ("Priya", "Do we need a DPA with the new email vendor?"),
]
FIRST_PLAN = {
    "pages": [
        {"page": "new1", "title": "Launch", "type": "project"},
        {"page": "new2", "title": "Tom", "type": "person"},
    ],
    "add": [
        add("new1", "The payment provider review slipped, so Tom needs another week."),
        add("new1", "The team will launch on 19 January.", 2, "we launch on 19 January") | {"kind": "decision"},
        add("new2", "Tom works at Acme on Mondays only.", 3, "I work at Acme on Mondays only"),
    ],
    "open": [
        {
            "page": "new1",
            "text": "Renew the TLS certificate.",
            "owner": "Tom",
            "due": "2027-01-15",
            "sources": source(2, "renew the TLS certificate by 2027-01-15"),
        },
        {"page": "new1", "kind": "question", "text": MEETING[3][1], "sources": source(4, MEETING[3][1])},
    ],
    "relate": [{"page": "new2", "relation": "owns", "target": "new1", "sources": source(1, "I own the launch now")}],
}


async def test_a_digest_and_both_sides_of_a_relation_are_shown(user, stand_in, open_tab):
    def second_plan(request):
        briefed = read_briefing(request.briefing)
        return {
            "supersede": [
                supersede(
                    briefed.handle("19 January"), "The team will launch on 26 January.", 1, "we launch on 26 January"
                )
            ],
            "close": [{"statement": briefed.handle("DPA"), "sources": source(2, "we need no DPA")}],
        }

    later = [("Ana", "Now we launch on 26 January."), ("Priya", "And we need no DPA with the email vendor.")]
    stand_in.script = [FIRST_PLAN, second_plan]
    async with user.mcp() as tools:
        await tools.create_wiki(name="Team")
        for day, said in (("2026-12-21", MEETING), ("2026-12-28", later)):
            messages = [{"role": "user", "name": name, "content": words} for name, words in said]
            filed = await tools.add_transcript(
                wiki="Team", title="Weekly", messages=messages, occurred_at=day, wait_seconds=120
            )
    tab = await open_tab(user)
    await tab.goto(filed["url"])
    digest = tab.get_by_role("region", name="Digest")
    await expect(digest.locator("s")).to_have_text("The team will launch on 19 January.")
    await expect(tab.get_by_role("region", name="Receipt")).to_contain_text("1 superseded, 1 closed")

    await digest.get_by_role("link", name="26 January").click()
    elsewhere = tab.get_by_role("region", name="From other pages")
    await expect(elsewhere).to_contain_text("Owned by Tom")
    await tab.locator(".timeline summary").click()
    await expect(tab.locator(".timeline")).to_contain_text("Tom took on: Renew the TLS certificate.")

    await elsewhere.get_by_role("link", name="Tom").click()
    await expect(tab.locator("article")).to_contain_text("Owns Launch")
    await expect(elsewhere).to_contain_text("Open tasks Renew the TLS certificate. (due 2027-01-15)")
