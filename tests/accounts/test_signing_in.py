import pytest

from tests.accounts.site import holder

PASSWORD = "crème brûlée twice"


@pytest.fixture
async def ana(site):
    ana = holder(site.services, (await site.desk.create_user(name="Ana")).token)
    await ana.set_password(password=PASSWORD)
    return ana


async def sign_in(site, name="ana ", password=PASSWORD, **more):
    browser = site.client()
    return browser, await browser.post("/sign-in", data={"name": name, "password": password, **more})


async def test_a_password_signs_in_however_its_accents_were_typed(site, ana):
    browser, _ = await sign_in(site, password="cre\u0300me bru\u0302le\u0301e twice")
    assert "You are <strong>Ana</strong>" in (await browser.get("/settings")).text


async def test_a_wrong_name_a_wrong_password_and_a_disabled_user_look_alike(site, ana):
    wrong = [(await sign_in(site, *given))[1] for given in (("Ana", "nope"), ("Bob", PASSWORD))]
    await site.desk.update_user(user="Ana", disabled=True)
    wrong.append((await sign_in(site, "Ana"))[1])
    assert len({(one.status_code, one.text.replace("Bob", "Ana")) for one in wrong}) == 1
    assert wrong[0].status_code == 401
    assert not any("set-cookie" in one.headers for one in wrong)


async def test_guessing_is_slowed(site, ana):
    answers = [(await sign_in(site, password=f"guess {number}"))[1] for number in range(14)]
    assert answers[9].status_code == 401
    assert 1 <= int(next(one for one in answers if one.status_code == 429).headers["retry-after"]) <= 6


@pytest.mark.parametrize("then", ["//evil.example", "/\\evil.example", "https://evil.example", "/\t/evil.example"])
async def test_signing_in_leads_to_no_other_site(site, ana, then):
    assert (await sign_in(site, then=then))[1].headers["location"] == "/"


async def test_another_site_can_not_sign_a_browser_in(site, ana):
    browser = site.client()
    del browser.headers["origin"]
    assert (await browser.post("/sign-in", data={"name": "Ana", "password": PASSWORD})).status_code == 403


async def test_a_new_password_needs_the_old_one_and_signs_other_browsers_out(site, ana):
    (here, _), (there, _) = await sign_in(site), await sign_in(site)
    new = {"password": "something else again"}
    assert (await here.post("/settings/password", data=new)).status_code == 422
    assert (await here.post("/settings/password", data=new | {"current": PASSWORD})).status_code == 303
    assert [(await browser.get("/")).status_code for browser in (here, there)] == [200, 401]


async def test_a_password_link_survives_a_preview_and_then_works_once(site, ana):
    old, _ = await sign_in(site)
    link = (await site.desk.create_password_link(user="Ana")).url
    browser, form = site.client(), {"code": link.partition("code=")[2], "password": "something else again"}
    assert "Ana" in (await site.client().get(link)).text
    assert (await browser.post("/join", data=form | {"password": "short"})).status_code == 422
    assert (await browser.post("/join", data=form)).status_code == 303
    assert (await site.client().post("/join", data=form)).status_code == 404
    assert [(await one.get("/")).status_code for one in (browser, old)] == [200, 401]
    assert (await sign_in(site, password=form["password"]))[1].status_code == 303
