"""A copy that has had one export is given the next."""

import pytest

from tests.features.vault.support import picture
from tests.support.invariants import assert_sound
from tests.support.plans import add, read_briefing


@pytest.fixture
def send(story, vault, elsewhere):
    def send_():
        vault.export()
        assert vault.import_into(elsewhere).problems == []

    send_()
    return send_


@pytest.mark.parametrize("title", ["Garden", "Gate"])
async def test_timeline_entries_follow_a_statement_that_has_moved(desk, model, send, elsewhere, title):
    def plan(request):
        briefed = read_briefing(request.briefing)
        page = briefed.pages.get(title, "new1")
        return {
            "pages": [{"page": page, "title": title}],
            "add": [add(page, "The gate has a latch.")],
            "move": [{"statements": [briefed.handle("gate is Zanzibar")], "page": page}],
        }

    model.respond = plan  # again, if it is first shown a page that it had not read
    await desk.file("The gate has a latch.")
    assert "Zanzibar blue" in (await desk.page(title)).content

    send()

    assert picture(elsewhere) == picture(desk)
    assert_sound(elsewhere)


async def test_a_new_entity_without_a_page_comes_with_the_changed_pages(desk, send, elsewhere):
    await desk.register_entity(wiki=desk.wiki, name="Cleo Marsh", type="person")
    await desk.edit(await desk.page("Garden"), "Roses", "Tulips")

    send()

    assert "Cleo Marsh" in [one.name for one in (await elsewhere.list_entities(wiki=elsewhere.wiki)).entities]
