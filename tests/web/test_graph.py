import io
import socket

import numpy as np
import pytest
import pytest_asyncio
from PIL import Image
from playwright.async_api import expect

from tests.support.service import Service
from tests.web.axe import barriers

pytestmark = pytest.mark.asyncio(loop_scope="session")

HOSTILE = '<img src=x onerror="alert(1)"> Café 東京'
# The colours of graph.css.
PERSON, PROJECT, TOOL, PERSON_IN_THE_DARK = map(bytes.fromhex, ("d9622b", "1f9160", "8a6240", "f59a6b"))


@pytest_asyncio.fixture(scope="module", loop_scope="session")
async def linked(new_user):
    user, urls = new_user(), {}
    async with user.mcp() as tools:
        urls["wiki"] = (await tools.create_wiki(name="Linked"))["url"]
        for title, kind, content in (
            ("App", "project", "[[Far]] is not here.\n\n## Relations\n\n- uses: [[Database]]\n- created-by: [[Ana]]\n"),
            ("Ana", "person", "Works on [[App]]."),
            ("Database", "tool", ""),
            (HOSTILE, "concept", "About [[Database]]."),
            ("Alone", "concept", ""),
        ):
            urls[title] = (await tools.create_page(wiki="Linked", title=title, type=kind, content=content))["url"]
    return user, urls


async def drawn(tab, url):
    await tab.goto(url)
    return int(await tab.locator("[data-drawn]").get_attribute("data-drawn", timeout=60_000))


async def dot(tab, colour):
    """Where the drawing has a dot of this colour."""
    picture = Image.open(io.BytesIO(await tab.locator(".graph-canvas").screenshot())).convert("RGB")
    rows, columns = np.nonzero(np.abs(np.asarray(picture, dtype=int) - list(colour)).max(axis=2) <= 3)
    return {"x": float(np.median(columns)), "y": float(np.median(rows))} if len(rows) > 30 else None


async def test_the_drawing_is_explored_with_a_mouse(linked, open_tab):
    user, urls = linked
    tab = await open_tab(user, reduced_motion="reduce")
    assert await drawn(tab, urls["wiki"] + "/graph") == 5
    assert set(await tab.locator(".graph-names span").all_inner_texts()) == urls.keys() - {"wiki"}
    await tab.locator(".graph-canvas").click(position=await dot(tab, PERSON))
    await expect(tab.locator("[data-chosen] > *")).to_have_text(
        ["Ana", "PersonAround it →", "Links to", "App", "Linked from", "created-by App"]
    )
    assert not await dot(tab, TOOL), "pages beyond its neighbours fade"

    await tab.get_by_role("combobox").select_option("uses")
    await tab.get_by_role("combobox").press("Escape")
    assert (bool(await dot(tab, PERSON)), bool(await dot(tab, TOOL))) == (False, True)
    await tab.get_by_role("checkbox", name="Tool").uncheck()
    assert not await dot(tab, TOOL)

    await tab.get_by_role("combobox").select_option("")
    await tab.emulate_media(color_scheme="dark")
    await tab.locator(".graph-canvas").dblclick(position=await dot(tab, PERSON_IN_THE_DARK))
    await tab.wait_for_url(urls["Ana"])


async def test_around_a_page_by_keyboard_and_with_no_serious_finding(linked, open_tab, node_folder):
    user, urls = linked
    tab = await open_tab(user, reduced_motion="reduce")
    found = []

    async def check():
        found.extend(await barriers(tab, node_folder))

    assert await drawn(tab, urls["App"] + "/graph?depth=2") == 4
    before = await dot(tab, PROJECT)
    await tab.locator(".graph-canvas").press("ArrowRight")
    assert (await dot(tab, PROJECT))["x"] < before["x"]
    await tab.get_by_label("Find a page").fill("CAFE")
    await tab.keyboard.press("Enter")
    await expect(tab.locator("[data-chosen] h2")).to_have_text(HOSTILE)
    await check()
    await tab.keyboard.press("Enter")
    await tab.wait_for_url(urls[HOSTILE])

    await drawn(tab, urls["wiki"] + "/graph")
    await check()
    await tab.goto(urls["wiki"] + "/health")
    await expect(tab.locator("dl")).to_contain_text("2 plain, 2 typed, 1 broken")
    await check()
    assert not found
    assert (await tab.goto(user.url + "/health")).status == 403


async def test_without_script_the_list_has_every_link(linked, open_tab):
    user, urls = linked
    tab = await open_tab(user, java_script_enabled=False)
    await tab.goto(urls["wiki"] + "/graph")
    await expect(tab.locator(".graph")).to_be_hidden()
    first = tab.locator(".graph-list > li").first
    await expect(first.locator("dd > span")).to_have_text(["created-by Ana", "uses Database", "Ana"])
    await first.get_by_role("link", name="Around it").click()
    await tab.get_by_role("link", name="2 steps").click()
    await expect(tab.locator(".rows > li > div > a")).to_have_text(["Ana", "Database", HOSTILE])
    assert (await tab.goto(urls["wiki"] + "/graph?part=2")).status == 404


async def test_the_drawing_is_dragged_zoomed_and_pinched(linked, open_tab):
    user, urls = linked
    tab = await open_tab(user, reduced_motion="reduce", has_touch=True)
    await drawn(tab, urls["wiki"] + "/graph")
    canvas = tab.locator(".graph-canvas")

    async def places():
        return np.array([list((await dot(tab, colour)).values()) for colour in (PERSON, TOOL)])

    async def drag(start, shift):
        await tab.mouse.move(*corner + start)
        await tab.mouse.down()
        await tab.mouse.move(*corner + start + shift)
        await tab.mouse.up()

    fitted = await places()
    box = await canvas.bounding_box()
    corner = np.array([box["x"], box["y"]])
    await drag([10, 10], [30, 20])
    assert await places() == pytest.approx(fitted + np.array([30, 20]), abs=2)

    await tab.get_by_role("button", name="Fit").click()
    assert await places() == pytest.approx(fitted, abs=2)
    await tab.mouse.move(*corner + fitted[0])
    await expect(tab.locator(".graph-names .hovered")).to_have_text("Ana")
    await tab.mouse.wheel(0, 100)
    apart = fitted[1] - fitted[0]
    assert await places() == pytest.approx(fitted[0] + np.array([[0, 0], apart / 2**0.5]), abs=2)

    await canvas.press("0")
    await drag(fitted[0], [-25, 0])
    moved = await places()
    assert moved == pytest.approx(fitted + np.array([[-25, 0], [0, 0]]), abs=2)
    await expect(tab.locator("[data-chosen]")).to_be_empty()

    touch = await tab.context.new_cdp_session(tab)
    x, y = (corner + fitted.mean(axis=0)).tolist()
    for kind, spread in (("touchStart", 100), ("touchMove", 50), ("touchEnd", 0)):
        fingers = [{"x": x + side * spread, "y": y} for side in (-1, 1) if spread]
        await touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    assert np.diff(await places(), axis=0) == pytest.approx(np.diff(moved, axis=0) / 2, abs=2)


async def test_a_large_wiki_is_arranged_by_its_links(open_tab, linked):
    """The worker alone, on two wheels of 600 pages, whose numbers alternate so that they start mixed."""
    tab = await open_tab(linked[0])
    pairs = [[page, other] for page in range(4, 1200) for other in (page % 2, page - 2)]
    places = await tab.evaluate(
        """(task) => new Promise((resolve) => {
            const worker = new Worker("/static/graph-layout.js");
            worker.onmessage = ({ data }) => resolve([...data.places]);
            worker.postMessage(task);
        })""",
        {"radii": [2] * 1200, "pairs": pairs, "large": True, "showsSteps": False},
    )
    dots = np.reshape(places, (-1, 2))
    nearer_hub = np.linalg.norm(dots[:, None] - dots[:2], axis=2).argmin(axis=1)
    assert (nearer_hub == np.arange(1200) % 2).mean() > 0.95


async def test_a_browser_that_cannot_draw_says_so(linked, open_tab):
    user, urls = linked
    tab = await open_tab(user)
    await tab.add_init_script("HTMLCanvasElement.prototype.getContext = () => null")
    await tab.goto(urls["wiki"] + "/graph")
    await expect(tab.get_by_role("alert")).to_contain_text("can’t draw the graph. The list below has the same links.")


async def test_a_new_installation_draws_with_nothing_fetched(open_tab, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nowhere = f"127.0.0.1:{closed.getsockname()[1]}"
        cut_off = {"HTTPS_PROXY": f"http://{nowhere}", "WIKIFOLD_TEMPORAL_ADDRESS": nowhere}
        empty = {"WIKIFOLD_CACHE": str(tmp_path / "cache"), "WIKIFOLD_EMBEDDING_MODEL": "no/such"}
        with Service(tmp_path / "home", role=("serve", "--no-worker"), **cut_off, **empty) as offline:
            async with offline.mcp() as tools:
                wiki = await tools.create_wiki(name="Offline")
                await tools.create_page(wiki="Offline", title="Only", content="")
            tab = await open_tab(offline)
            assert await drawn(tab, wiki["url"] + "/graph") == 1
            await expect(tab.locator(".graph-names")).to_have_text("Only")
            await expect(tab.locator(".graph-list")).to_contain_text("Only")

            await tab.goto(wiki["url"] + "/health")
            await tab.get_by_role("link", name="Whole service").click()
            await expect(tab.locator(".rows")).to_contain_text("Search goes by keyword only")
