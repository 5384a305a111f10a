import pytest

from wikifold.base.errors import ConflictError, InvalidInputError, NotFoundError


async def test_names_match_whatever_their_case(desk):
    assert (await desk.get_wiki(wiki="  NOTES ")).wiki_id == (await desk.get_wiki(wiki=f"Wiki:{desk.wiki}")).wiki_id
    with pytest.raises(ConflictError, match="already have"):
        await desk.create_wiki(name="notes")
    with pytest.raises(NotFoundError, match="Yours include 'Notes'"):
        await desk.get_wiki(wiki="Nots")


async def test_the_list_holds_each_page_that_the_text_does_not_link(desk):
    by_id = await desk.create_page(wiki="Notes", title="By id", content="")
    renamed = await desk.create_page(wiki="Notes", title="Old name", content="")
    await desk.update_page(page_id=renamed.page_id, base_revision=1, title="New name")
    other = await desk.create_page(wiki="Notes", title="[Odd]", content="It *says* this. And more.", shelf="Shelf")
    wiki = await desk.update_wiki(wiki="Notes", content=f"See Page:{by_id.page_id} and [[old name]].", base_revision=1)
    assert f"## Shelf\n\n- [\\[Odd\\]](Page:{other.page_id}): It says this.\n" in wiki.content
    assert wiki.content.count("Page:") == 2


@pytest.mark.parametrize("written", ["", "Hello", "Hello\n", "Hello\r\n\r\n"])
async def test_reading_and_writing_back_never_freezes_the_list(desk, written):
    await desk.create_page(wiki="Notes", title="First", content="")
    read = await desk.update_wiki(wiki="Notes", content=written, base_revision=1)
    await desk.create_page(wiki="Notes", title="Second", content="")
    again = await desk.update_wiki(wiki="Notes", content=read.content, base_revision=read.revision)
    assert again.revision == read.revision
    assert (again.content.count("[First]"), again.content.count("[Second]")) == (1, 1)


async def test_text_on_either_side_of_the_list_is_kept_and_an_edit_inside_is_refused(desk):
    await desk.create_page(wiki="Notes", title="First", content="")
    read = (await desk.get_wiki(wiki="Notes")).content
    for damaged in (read.replace("First", "Frist"), read.partition("<!-- end")[0], read.partition("-->")[2]):
        with pytest.raises(InvalidInputError, match="Write outside the markers"):
            await desk.update_wiki(wiki="Notes", content=damaged, base_revision=1)
    saved_on_windows = f"Above\n\n{read}Below".replace("\n", "\r\n")
    wiki = await desk.update_wiki(wiki="Notes", content=saved_on_windows, base_revision=1)
    assert wiki.content.startswith("Above\n\nBelow\n\n<!--")
    with pytest.raises(ConflictError, match="revision 2, not 1"):
        await desk.update_wiki(wiki="Notes", content="Stale", base_revision=1)


async def test_a_long_list_comes_in_parts(desk, monkeypatch):
    monkeypatch.setattr("wikifold.wiki.contents._PAGES_PER_PART", 5)
    for number in range(7):
        await desk.create_page(wiki="Notes", title=f"P{number}", content="")
    first = await desk.get_wiki(wiki="Notes")
    second = await desk.get_wiki(wiki="Notes", cursor=first.next_cursor)
    assert (first.content.count("(Page:"), second.content.count("(Page:"), second.next_cursor) == (5, 2, None)


async def test_so_does_a_long_list_of_wikis(desk):
    for number in range(10):
        await desk.create_wiki(name=f"W{number}", description="x" * 4_000)
    first = await desk.list_wikis()
    second = await desk.list_wikis(cursor=first.next_cursor)
    assert [wiki.name for wiki in first.wikis + second.wikis] == ["Notes", *(f"W{number}" for number in range(10))]
    assert (bool(second.wikis), second.next_cursor) == (True, None)
