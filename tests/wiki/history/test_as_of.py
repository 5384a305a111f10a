"""A page as of a date in its own history, whenever its conversations were filed."""

import os
import re
from contextlib import suppress
from random import Random

import pytest

from tests.accounts.site import Site
from tests.support import launch
from tests.support.launch import BANNER, BUDGET, CERTIFICATE, FLY, HEROKU, PRESS, QUESTION, RENDER, RULE
from tests.support.plans import add, supersede
from tests.support.random_plans import RandomWiki
from tests.support.undoing import undo_filing
from wikifold.base.clock import now
from wikifold.base.errors import ConflictError, NotFoundError
from wikifold.store.tables import Evidence

IN_JANUARY = f"""\
## Executive Summary

{HEROKU}

## Key Facts

- {BUDGET}

### Hosting

- {HEROKU}
- {RULE}

## Tasks and Questions

- [ ] {BANNER} (owner: Zoë)
- [ ] {QUESTION}
- [ ] {CERTIFICATE} (owner: Tom Baker; due: 2025-03-09)
"""


async def as_of(desk, when, **options):
    return await desk.get_page(page_id=(await desk.page("Launch")).page_id, as_of=when, **options)


def uncited(page):
    """A page without citations, and with its tasks sorted, since they stand in today's order."""
    content = re.sub(r" \[[^\]]*\]\(Transcript:[^)]*\)", "", page.content)
    return re.sub(r"(?m)(?:^- \[.\] .*\n)+", lambda tasks: "".join(sorted(tasks[0].splitlines(True))), content)


@pytest.mark.parametrize("order", [("january", "march", "may"), ("january", "may", "march")])
async def test_it_shows_what_held_then_in_whatever_order_that_was_filed(desk, model, order):
    for meeting in order:
        await getattr(launch, meeting)(desk, model)
    february = await as_of(desk, "2025-03-09")
    assert uncited(february) == IN_JANUARY
    assert "2025-05" not in february.content
    assert {event.date for event in february.timeline} == {"2025-01-10"}

    march = uncited(await as_of(desk, "2025-03-10"))
    assert f"### Hosting\n\n- {RENDER}\n- {RULE}" in march
    assert not any(words in march for words in ("Heroku", "Fly", "Press", PRESS, "[x]"))
    assert (await as_of(desk, "2025-05-10")).content == (await desk.page("Launch")).content
    with pytest.raises(NotFoundError, match="2025-01-09"):
        await as_of(desk, "2025-01-09")
    with pytest.raises(NotFoundError, match="The page has revisions"):
        await as_of(desk, "2025-03-10", dated_by="filed")
    with pytest.raises(ConflictError):
        await desk.update_page(page_id=february.page_id, base_revision=february.revision, content=february.content)


@pytest.mark.parametrize("way", ["undone", "forgotten"])
async def test_what_was_taken_back_never_held(desk, model, way):
    await launch.january(desk, model)
    await launch.may(desk, model)
    march = await launch.march(desk, model)
    await (undo_filing(desk, march) if way == "undone" else desk.forget_transcript(transcript_id=march))
    assert uncited(await as_of(desk, "2025-04-01")) == IN_JANUARY


async def test_later_edits_by_hand_are_absent(desk, model):
    await launch.january(desk, model)
    page = await desk.edit(await desk.page("Launch"), "[ ] Renew", "[x] Renew")
    page = await desk.edit(page, "4000", "4500")
    page = await desk.edit(page, "### Hosting", "### Venue\n\nThe hall is booked.\n\n### Hosting")
    assert uncited(await as_of(desk, "2025-02-01")) == IN_JANUARY
    assert (await as_of(desk, now(), dated_by="said")).content == page.content


async def test_what_a_person_had_written_by_then_is_back(desk):
    content = "## Executive Summary\n\nEarly days.\n\n## Chores\n\n- [ ] Sweep\n- Buy a broom\n- [ ] Dust\n"
    page = await desk.create_page(wiki=desk.wiki, title="Launch", content=content)
    between = now()
    later = content.replace("[ ]", "[x]").replace("Early days", "All done") + "- Rest\n"
    await desk.update_page(page_id=page.page_id, base_revision=1, content=later)
    assert (await as_of(desk, between, dated_by="said")).content == content


async def test_words_count_from_when_they_say_that_they_were_true(desk, model):
    await launch.january(desk, model)
    said = "We host the shop on Fly since 1 February 2025."

    def plan(briefed, _):
        return {"supersede": [supersede(briefed.handle("We host"), FLY, quote=said) | {"as_of": "2025-02-01"}]}

    await launch.file(desk, model, "2025-06-01T10:00+09:00", [said], plan)
    assert FLY not in (await as_of(desk, "2025-01-31")).content
    assert FLY in (await as_of(desk, "2025-02-01")).content
    (decision,) = (await desk.list_statements(wiki=desk.wiki, kind="decision")).statements
    assert str(decision.as_of) == "2025-02-01"


async def test_a_paragraph_falls_apart_into_what_had_been_said(desk, model):
    await launch.january(desk, model)

    def plan(briefed, page):
        paragraph = {"statements": [briefed.handle("budget"), "a1"], "text": f"{BUDGET} {PRESS}"}
        return {"add": [add(page, PRESS)], "consolidate": [paragraph]}

    await launch.file(desk, model, "2025-05-10", [PRESS], plan)
    assert f"{BUDGET} {PRESS}" in (await as_of(desk, "2025-05-10")).content
    assert uncited(await as_of(desk, "2025-02-01")).replace(f"\n{BUDGET}", f"\n- {BUDGET}") == IN_JANUARY


async def test_the_web_view_reads_a_page_as_of_a_date_and_searches_by_state(desk, model):
    await launch.january(desk, model)
    await launch.may(desk, model)
    path = f"/pages/{(await desk.page('Launch')).page_id}"
    async with Site(desk.services, desk) as site:
        client = site.client(desk.services.settings.token_file.read_text().strip())
        then = (await client.get(path, params={"as_of": "2025-02-01"})).text
        assert ("Heroku" in then, "on Fly" in then, f"{path}/edit" in then) == (True, False, False)
        assert "Nothing yet" in (await client.get(path, params={"as_of": "2020-02-01"})).text
        assert f"{path}/edit" in (await client.get(path, params={"as_of": ""})).text
        found = (await client.get("/search", params={"q": "launch", "kind": "task", "state": "done"})).text
        assert ("banner" in found, "certificate" in found) == (True, False)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("EXAMPLES", 3))))
async def test_after_random_histories_the_present_is_the_page_and_the_past_cites_nothing_later(desk, seed):
    random = Random(seed)
    wiki = RandomWiki(desk, random)
    await wiki.file_a_plan()
    for _ in range(10):
        await random.choice([wiki.file_a_plan, wiki.file_a_plan, wiki.edit_by_hand])()
    days = {str(source.local_time.date()) for source in desk.rows(Evidence)}
    for page in (await desk.pages()).values():
        for when in ["2999-01-01", *days]:
            with suppress(NotFoundError):
                past = await desk.get_page(page_id=page.page_id, as_of=when, dated_by="said")
                assert all(cited <= when for cited in re.findall(r", (\d{4}-\d\d-\d\d)\]\(Transcript", past.content))
                assert when in days or past.content.strip() == page.content.strip()
