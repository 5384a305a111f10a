"""A `%% comment %%` outside a page's text is as hidden as one inside it."""

from tests.support.plans import add
from wikifold.features.mirrors.runner import portable_markdown
from wikifold.store.tables import Page, TimelineEntry
from wikifold.web.views.article import ArticleQuery, read_article
from wikifold.web.views.overviews import read_home


async def test_a_comment_in_a_timeline_entry_is_kept_and_not_shown(desk):
    await desk.file("The roof is flat.")
    (page,) = desk.rows(Page)
    for event in ("Mended %%ask Quillon%% today.", "Mended today.\n%%\nQuillon\n\nnever closed"):
        await desk.append_timeline(page_id=page.id, event=event, source="Ana %% Quillon %%")
    with desk.services.database.reading() as session:
        shown = str([portable_markdown(desk.services, session, page), read_article(desk.ctx, page.id, ArticleQuery())])
    assert ("Mended today." in shown, "Quillon" in shown) == (True, False)
    assert str(desk.rows(TimelineEntry)).count("Quillon") == 4


async def test_a_comment_in_the_guide_or_description_is_not_briefed_or_shown(desk, model):
    await desk.describe_wiki(wiki=desk.wiki, description="Roofs %% Quillon %%", guide="Be brief.\n\n%%\nQuillon\n%%")
    model.script = [{"pages": [{"page": "new1", "title": "Roof"}], "add": [add("new1", "The roof is flat.")]}]
    page_id = (await desk.file("The roof is flat.")).receipt.pages[0].page_id
    shown = str(
        [model.requests[-1].body, read_article(desk.ctx, page_id, ArticleQuery()).frame, read_home(desk.ctx, None)]
    )
    assert ("Be brief." in shown, "Quillon" in shown) == (True, False)
