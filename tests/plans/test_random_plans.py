"""Seeded random plans and hand edits over awkward Markdown: no statement is lost, and no untouched byte changes."""

import asyncio
import itertools
import os
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.awkward import awkward_markdown
from tests.support.desk import Desk
from tests.support.invariants import assert_sound
from tests.support.random_plans import RandomWiki
from wikifold.base.text import one_line
from wikifold.markdown.document import Document
from wikifold.store.tables import Page, Statement, TimelineEntry


@pytest.mark.slow
def test_nothing_is_lost_and_nothing_untouched_changes(open_services):
    services, numbers = open_services(), itertools.count()

    @settings(max_examples=int(os.environ.get("EXAMPLES", "15")))
    @given(st.lists(awkward_markdown(), min_size=1, max_size=3), st.integers(0, 2**32))
    def run(contents, seed):
        asyncio.run(scenario(contents, Random(seed)))

    async def scenario(contents, random):
        desk = await Desk(services).open(f"Wiki {next(numbers)}")
        for number, content in enumerate(contents):
            await desk.create_page(wiki=desk.wiki, title=f"Page {number}", content=content)
        wiki = RandomWiki(desk, random)
        for _ in range(8):
            before = blocks(desk)
            if random.random() < 0.25:
                await wiki.edit_by_hand()
            else:
                touched = await wiki.file_a_plan()
                after = blocks(desk)
                for page_id, old in before.items():
                    untouched = [block for block in old if (page_id, block.hash) not in touched]
                    assert_in_order(untouched, "".join(block.source for block in after[page_id]))
                for block in itertools.chain(*before.values()):
                    assert_kept(desk, block, after)
            assert_sound(desk)

    run()


def blocks(desk):
    pages = desk.rows(Page, Page.wiki_id == desk.wiki)
    return {page.id: [placed.block for placed in Document(page.content).facts()] for page in pages}


def assert_in_order(untouched, content):
    done = 0
    for block in untouched:
        done = content.index(block.source, done) + len(block.source)


def assert_kept(desk, block, after):
    """On a page as it was, or as statements that `assert_sound` follows, or on a timeline."""
    if any(block.hash == other.hash for other in itertools.chain(*after.values())):
        return
    if block.text.startswith("Together:") or desk.rows(Statement, Statement.text_hash == block.hash):
        return
    assert any(one_line(block.text) in one_line(entry.event) for entry in desk.rows(TimelineEntry))
