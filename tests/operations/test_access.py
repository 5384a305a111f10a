"""What tests/accounts/test_walk.py can't try by itself: ids inside text, and an option that makes a read a write."""

import re

import pytest

from wikifold.accounts.tokens import authenticate
from wikifold.base.errors import ForbiddenError
from wikifold.operations.rendering import to_html


@pytest.fixture
async def links(desk):
    transcript = await desk.file("The secret is kept here.")
    return f"Page:{(await desk.page()).page_id} Transcript:{transcript.transcript_id} Wiki:{desk.wiki} [[Notes]]"


async def test_a_reader_may_ask_but_not_save_the_answer(desk, links):
    reader = desk.stranger("Reader")
    await desk.share_wiki(wiki=desk.wiki, user="Reader")
    assert (await reader.ask(wiki=desk.wiki, question="secret")).passages
    with pytest.raises(ForbiddenError):
        await reader.ask(wiki=desk.wiki, question="secret", save=True)


async def test_anothers_ids_lead_nowhere_in_links_search_and_the_graph(desk, links):
    stranger = desk.stranger()
    unknown = re.sub(r"(:\w{6})\w{4}", r"\g<1>2222", links)  # alike enough to sort the same
    ids = "|".join(re.findall(r":(\w{10})", links + unknown))
    seen = []
    for content in (links, unknown):
        wiki = (await stranger.create_wiki(name="Own")).wiki_id
        page = (await stranger.create_page(wiki=wiki, title="Links", content=content)).page_id
        shown = [
            to_html(stranger.ctx, wiki, content)[0],
            (await stranger.get_graph(wiki=wiki)).model_dump_json(),
            (await stranger.get_neighbours(page_id=page)).model_dump_json(),
            (await stranger.search(query="secret", mode="keyword")).model_dump_json(),
        ]
        seen.append(re.sub(f"{ids}|{wiki}|{page}", "abcdefgh22", "\n".join(shown)))
        await stranger.delete_wiki(wiki=wiki, confirm="Own")
    assert seen[0] == seen[1]
    assert seen[0].count('class="missing"') == 4


async def test_a_token_for_one_wiki_sees_no_link_to_its_users_others(desk, links):
    own = (await desk.create_wiki(name="Own")).wiki_id
    limited = authenticate(desk.services, (await desk.create_token(name="One", wiki=own)).token)
    assert [to_html(ctx, own, links)[0].count('class="missing"') for ctx in (desk.ctx, limited)] == [3, 4]
