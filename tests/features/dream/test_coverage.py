"""A Dream Cycle's report, and a wiki's health, say what was not checked."""

from tests.accounts.site import Site
from wikifold.features.health.formatting import format_figures


async def test_a_keyless_run_says_that_it_could_not_look_for_contradictions(local_desk):
    desk = local_desk
    assert (await desk.dream_now()).headline == "Nothing to repair."  # in an empty wiki
    await desk.create_page(wiki=desk.wiki, title="Deploying", content="We deploy on Tuesdays. We never deploy then.")

    report = await desk.dream_now(apply=False)
    assert report.headline == "Dry run: no repairs found; 1 page not checked for contradictions."
    assert "Checked 1 page for broken links" in report.report and "takes a model" in report.report
    health = (await desk.get_wiki_health(wiki=desk.wiki)).model_dump(mode="json")
    assert format_figures(health)["Contradictions"].startswith("not looked for on 1 of the pages")
    async with Site(desk.services) as site:
        browser = await site.browser(desk)
        assert "takes a model" in (await browser.get(f"/wikis/{desk.wiki}/dreams/{report.run_id}")).text
        assert report.headline in (await browser.get(f"/wikis/{desk.wiki}/review")).text
