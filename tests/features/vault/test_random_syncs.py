"""Filing, editing on either side, forgetting and syncing in any order."""

import itertools
import os
from random import Random

import pytest

from tests.features.vault.support import Vault
from tests.support.invariants import assert_sound
from tests.support.random_plans import RandomWiki
from wikifold.store.tables import Page, Statement


def type_a_line(vault, random, line):
    """Before a blank line in some page's file, so that no block is cut in two. False if there is no place."""
    paths = vault.paths("*s/*.md")
    if not paths:
        return False
    path = random.choice(paths)
    lines = vault.read(path).split("\n")
    body = range(lines.index("---", 1) + 1, len(lines))
    places = [n for n in body if lines[n].startswith(("#", "---")) and "\n".join(lines[:n]).count("```") % 2 == 0]
    places = [n for n in places if lines[n] != "## Timeline" and not lines[n - 1]][1:]  # below the title
    if not places:
        return False
    place = random.choice(places)
    vault.write({path: "\n".join([*lines[:place], line, "", *lines[place:]])})
    return True


@pytest.mark.parametrize("seed", range(int(os.environ.get("EXAMPLES", "3"))))
async def test_nothing_typed_or_filed_is_lost_and_nothing_forgotten_returns(local_desk, tmp_path, seed):
    desk, random, numbers = local_desk, Random(seed), itertools.count()
    wiki, vault = RandomWiki(desk, random), Vault(desk, tmp_path / "vault")

    def standing():
        return {one.id for one in desk.rows(Statement, Statement.state == "current") if not one.by_hand}

    for _ in range(8):
        typed, forgotten = [], []
        for _ in range(random.randint(1, 3)):
            step = random.random()
            if step < 0.4 or not wiki.markers:
                await wiki.file_a_plan()
            elif step < 0.85:
                typed += [line] if type_a_line(vault, random, line := f"Typed {next(numbers)} in an editor.") else []
            else:
                transcript_id = random.choice(sorted(wiki.markers, key=wiki.markers.get))
                report = await desk.forget_transcript(transcript_id=transcript_id)
                marker = wiki.markers.pop(transcript_id)
                forgotten += [] if any(marker in kept.text for kept in report.kept_by_hand) else [marker]
        before = standing()

        assert vault.sync().problems == []

        pages = "\n".join(page.content for page in desk.rows(Page, Page.status != "deleted"))
        files = "\n".join(f"{path} {data.decode()}" for path, data in vault.everything().items())
        assert [line for line in typed if pages.count(line) != 1 or line not in files] == []
        assert [marker for marker in forgotten if marker in (pages + files).lower()] == []
        assert standing() == before
        assert vault.drift() == []
        assert_sound(desk)
