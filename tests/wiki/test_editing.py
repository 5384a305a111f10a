import pytest

from wikifold.base.errors import ConflictError, InvalidInputError, NotFoundError
from wikifold.operations.rendering import to_html

CONTENT = "Intro\n\n## Key Facts\n\n- one\n\n### Topic\n\n```\n## Later\n```\n\n## Later\n\nEnd  \n".replace(
    "\n", "\r\n"
)


@pytest.fixture
async def page_id(desk):
    return (await desk.create_page(wiki="Notes", title="T", content=CONTENT)).page_id


@pytest.mark.parametrize(
    ("section", "text", "expected"),
    [
        ("key facts", "- a\n\n- b", "Intro\r\n\r\n## Key Facts\r\n\r\n- a\r\n\r\n- b\r\n\r\n## Later\r\n\r\nEnd  \r\n"),
        ("## Later", "## Later\n\nNew", CONTENT.replace("End  ", "New")),
        ("Topic", "```\nopen", CONTENT.replace("## Later\r\n```", "open\r\n```")),
        ("Executive Summary", "Short.", CONTENT.replace("## Key", "## Executive Summary\r\n\r\nShort.\r\n\r\n## Key")),
    ],
)
async def test_a_section_is_replaced_and_no_other_byte_changes(desk, page_id, section, text, expected):
    assert (await desk.edit_page(page_id=page_id, section=section, text=text, base_revision=1)).content == expected


async def test_exact_text_is_replaced_whatever_the_line_endings(desk, page_id):
    page = await desk.edit_page(page_id=page_id, find="- one\n\n### Topic", text="- one\n- two\n\n### Theme")
    assert page.content == CONTENT.replace("\r\n### Topic", "- two\r\n\r\n### Theme")


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ({"find": "## Later"}, ConflictError, "occurs 2 times"),
        ({"find": "absent"}, ConflictError, "occurs 0 times"),
        ({"section": "Nowhere", "base_revision": 1}, NotFoundError, "It has 'Key Facts', 'Topic', 'Later'"),
        ({"section": "Topic"}, InvalidInputError, "base_revision is required"),
        ({"section": "Topic", "base_revision": 7}, ConflictError, "at revision 1"),
        ({}, InvalidInputError, "either section or find"),
    ],
)
async def test_an_edit_that_could_go_astray_is_refused(desk, page_id, arguments, error, cause):
    with pytest.raises(error, match=cause):
        await desk.edit_page(page_id=page_id, text="x", **arguments)
    assert (await desk.get_page(page_id=page_id)).revision == 1


async def test_a_timeline_entry_needs_a_source_that_exists(desk, page_id):
    source = f"Transcript:{await desk.say('We launched.')}#m1"
    await desk.append_timeline(page_id=page_id, event="Planned", source="Ana", at="2026-01-01")
    page = await desk.append_timeline(page_id=page_id, event="Launched", source=source, at="2026-02-01")
    assert [(entry.date, entry.event, entry.source) for entry in page.timeline] == [
        ("2026-02-01", "Launched", source),
        ("2026-01-01", "Planned (source: Ana)", None),
    ]
    with pytest.raises(NotFoundError, match="not a message in this wiki"):
        await desk.append_timeline(page_id=page_id, event="x", source=source + "9")


async def test_archiving_deleting_and_restoring_say_what_links_to_the_page(desk, page_id):
    await desk.create_page(wiki="Notes", title="By id", content=f"Page:{page_id}")
    await desk.create_page(wiki="Notes", title="By title", content="[[t]]")
    archived = await desk.update_page(page_id=page_id, base_revision=1, status="archived")
    deleted = await desk.delete_page(page_id=page_id)
    assert (
        [one.title for one in archived.linked_from]
        == [one.title for one in deleted.linked_from]
        == ["By id", "By title"]
    )

    with pytest.raises(NotFoundError, match="was deleted"):
        await desk.get_page(page_id=page_id)
    assert to_html(desk.ctx, desk.wiki, f"Page:{page_id} [[T]]")[0].count("missing") == 2
    assert (await desk.search(query="intro", mode="keyword")).results == []
    assert [one.page_id for one in (await desk.list_pages(wiki="Notes", status="deleted")).pages] == [page_id]
    assert (await desk.restore_page(page_id=page_id)).status == "archived"
    assert (await desk.restore_page(page_id=page_id)).content == (await desk.page("T")).content == CONTENT
