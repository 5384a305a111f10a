import re
from urllib.parse import quote

import httpx2
import pytest
from playwright.async_api import expect

from tests.web.examples import id_in
from wikifold.store.tables import Member, Page
from wikifold.web.routes import router

pytestmark = pytest.mark.asyncio(loop_scope="session")

MARKUP = "\"'></title></textarea><img src=x onerror=alert(1)><b>bold</b>"


async def test_stored_text_stays_text_on_every_screen(user, open_tab):
    async with user.mcp() as tools:
        wiki = await tools.create_wiki(name=MARKUP, description=MARKUP)
        await tools.update_wiki(wiki=MARKUP, content=f"{MARKUP} [[{MARKUP}]]", base_revision=1)
        content = f"{MARKUP} [x](javascript:alert(1))\n\n## {MARKUP}\n\n## Two\n\n```{MARKUP}\n{MARKUP}\n```"
        page = await tools.create_page(wiki=MARKUP, title=MARKUP, content=content, tags=[MARKUP], shelf=MARKUP)
        messages = [{"role": MARKUP, "name": MARKUP, "content": f"We deploy with {MARKUP} on Tuesdays."}]
        talk = await tools.add_transcript(wiki=MARKUP, messages=messages, title=MARKUP, wait_seconds=120)
        changes = (await tools.get_history(wiki=MARKUP))["changes"]
    urls = [user.url, f"{user.url}/search?q={quote(MARKUP)}", f"{user.url}/pages/x{quote(MARKUP.replace('/', ''))}"]
    urls += [wiki["url"] + path for path in ("", "/transcripts", "/inbox", "/history", "/edit")]
    urls += [page["url"] + path for path in ("", "/history", "/edit")]
    urls += [talk["url"] + path for path in ("?at=1", "/forget")]
    urls += [f"{user.url}/pages/{talk['receipt']['pages'][0]['page_id']}"]
    urls += [f"{user.url}/changes/{change['change_id']}" for change in changes]
    tab = await open_tab(user)
    for url in urls:
        response = await tab.goto(url)
        assert "script-src 'self';" in response.headers["content-security-policy"]
        await expect(tab.locator("body")).to_contain_text("onerror=alert(1)>")
        await expect(tab.locator("[onerror], b, [href^=javascript]")).to_have_count(0)


async def test_a_reader_is_offered_no_editor(examples, user, database):
    with database.writing() as session:
        session.add(Member(user_id=user.id, wiki_id=id_in(examples[1]["wiki"]), role="reader"))
    with user.http() as http:
        assert "/edit" not in http.get(examples[1]["Handbook"]).raise_for_status().text


async def test_a_cookie_alone_changes_nothing(examples):
    user, _ = examples
    with user.http() as http, httpx2.Client(base_url=user.url, trust_env=False) as browser:
        browser.get(http.post("/api/v1/sign-in-links").json()["url"])
        for path in (re.sub(r"{\w+}", "abcdefgh22", one.path_format) for one in router.routes if "POST" in one.methods):
            for headers in ({}, {"Origin": "https://elsewhere.example"}, {"Origin": "null"}):
                assert browser.post(path, headers=headers).status_code == 403, path
        assert browser.get("/").status_code == 200


@pytest.mark.parametrize("value", ["0", "-1", "9" * 30, "99999", "\x00", "%_\\", "é" * 300, ""])
async def test_a_bad_address_is_never_an_internal_error(examples, value):
    user, urls = examples
    wiki, page, talk = urls["wiki"], urls["Handbook"], urls["Refunds"]
    places = {
        wiki: "part shelf tag type status",
        page: "revision earlier",
        talk: "at block cursor",
        f"{page}/compare?old=1": "old new part",
        f"{page}/history": "cursor",
        f"{wiki}/titles": "typed",
        f"{user.url}/search?q=deploy&wiki={id_in(wiki)}": "q wiki tag since cursor",
    }
    with user.http() as http:
        for url, names in places.items():
            for name in names.split():
                response = http.get(httpx2.URL(url).copy_set_param(name, value))
                assert response.status_code in (200, 404, 422), (url, name)


async def test_old_addresses_lead_to_the_page(user, database):
    async with user.mcp() as tools:
        await tools.create_wiki(name="Team")
        old, new = [await tools.create_page(wiki="Team", title=title, content=title) for title in ("Old", "A/B")]
        await tools.update_page(page_id=new["page_id"], base_revision=1, title="New")
        await tools.update_page(page_id=old["page_id"], base_revision=1, content="Older")
    with database.writing() as session:
        session.get(Page, old["page_id"]).merged_into = new["page_id"]
    with user.http() as http:
        for path in (old["url"], "/wikis/team/pages/a/b", f"/pages/Page:{new['page_id']}"):
            assert http.get(path).headers["location"] == f"/pages/{new['page_id']}"
        # Both are at revision 2, so only the merge itself can stop this.
        refused = http.post(old["url"] + "/edit", data={"base_revision": "2", "content": "My draft"})
        assert (refused.status_code, bool(re.search(r"\nMy draft</textarea>", refused.text))) == (409, True)
