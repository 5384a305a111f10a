"""Which page and heading a statement goes to, and what they are called."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.librarian.local.stories import CATCH_UP, DEPLOYS, IN_OTHER_LANGUAGES, ROLLBACKS, SOURDOUGH, STORIES
from wikifold.librarian.planners.local.planner import LocalPlanner
from wikifold.plans.briefing import BriefedMessage, BriefedStatement, Briefing, ListedPage, OpenPage, Window
from wikifold.search.embedder import EmbedderUnavailableError

EXAMPLES = Path(__file__).parents[3] / "examples"
NOW = datetime(2026, 11, 3, tzinfo=UTC)


async def tell(wiki, story, titled):
    homes = []
    for title, _, messages in story:
        receipt = await wiki.file(*messages, **({"title": title} if titled else {}))
        homes += [page.page_id for page in receipt.pages]
    assert homes[0] == homes[1] != homes[2]
    for home, (_, words, _) in zip(homes, story, strict=True):
        assert re.search(words, (await wiki.desk.get_page(page_id=home)).title, re.IGNORECASE)


@pytest.mark.parametrize("titled", [True, False], ids=["titled", "untitled"])
@pytest.mark.parametrize("story", STORIES, ids=lambda story: f"{story[0][0]}+{story[1][0]}")
async def test_related_talks_share_a_page_whose_title_covers_both(wiki, story, titled):
    await tell(wiki, story, titled)


@pytest.mark.parametrize("language", IN_OTHER_LANGUAGES)
async def test_pages_keep_the_language_of_the_talk(wiki, language):
    talks, titles = IN_OTHER_LANGUAGES[language]
    for talk in talks:
        await wiki.file(*talk)
    assert sorted(await wiki.titles()) == sorted(titles)
    assert not any("Covers" in page.content for page in (await wiki.desk.pages()).values())


async def test_without_the_embedding_model_it_files_by_words(wiki, embedder, monkeypatch):
    def unavailable(_):
        raise EmbedderUnavailableError("offline")

    monkeypatch.setattr(embedder, "embed", unavailable)
    await tell(wiki, [DEPLOYS[0], ROLLBACKS[0], SOURDOUGH[0]], titled=False)


async def test_talks_that_wait_together_make_no_twin_pages(wiki):
    for _, _, messages in (*DEPLOYS, *ROLLBACKS):
        await wiki.say(*messages)
    await wiki.desk.drain(slots=4)
    assert len(await wiki.titles()) == 1


async def test_a_title_that_a_person_gave_is_kept(wiki):
    await wiki.file(*DEPLOYS[0][2])
    [page] = (await wiki.desk.pages()).values()
    await wiki.desk.update_page(page_id=page.page_id, base_revision=page.revision, title="Runbook")
    await wiki.file(*ROLLBACKS[0][2])
    assert await wiki.titles() == ["Runbook"]


@pytest.mark.parametrize("title", ["New chat", "Standup 2026-11-03", "notes_final.txt", "Any tips?", "ES2006d"])
async def test_a_talks_title_is_not_used_if_it_names_no_subject(wiki, title):
    await wiki.file(*SOURDOUGH[0][2], title=title)
    assert await wiki.titles() == ["Sourdough starter"]


@pytest.mark.parametrize("said", ["https://example.com/x", "It is all in Page:abcdefgh22 now."])
async def test_a_link_never_becomes_a_title(wiki, said):
    await wiki.file(f"Ana: {said}", title="Page:abcdefgh22")
    assert await wiki.outline() == {"Links and snippets": {"": [said]}}


async def test_an_aside_goes_to_a_page_of_its_own_subject(wiki):
    await wiki.file(*DEPLOYS[1][2], "Priya: By the way, my sourdough starter needs rye flour every 12 hours.")
    assert "ourdough" in await wiki.title_of("rye flour")
    assert "ourdough" not in await wiki.title_of("Tuesdays")


async def test_the_examples_make_three_pages(wiki):
    for file in sorted(EXAMPLES.glob("*.json")):
        await wiki.desk.add_transcript(wiki=wiki.desk.wiki, **json.loads(file.read_text()))
        await wiki.desk.drain()
    outline = await wiki.outline()
    assert {title: list(sections) for title, sections in outline.items()} == {
        "Deploying, smoke tests and rolling back": ["Deploying and smoke tests", "Rolling back"],
        "Card payments and refunds": ["Card payments", "Refunds"],
        "Lisbon offsite": ["Lisbon offsite", "Offsite agenda"],
    }
    days, correction, *_ = outline["Deploying, smoke tests and rolling back"]["Deploying and smoke tests"]
    assert "Tuesdays and Thursdays, never" in days
    assert "Mondays and Wednesdays" in correction
    assert await wiki.title_of("went live") == "Card payments and refunds"


async def test_friends_who_catch_up_get_a_page_each(wiki):
    await wiki.file(*CATCH_UP)
    outline = await wiki.outline()
    assert sorted(outline) == ["Ana", "Ben"]
    assert "beagle puppy" in outline["Ana"]["Pets"][0]
    assert "Japan" in outline["Ben"]["Travel"][0]
    assert not any("proud" in text for text in await wiki.statements())


def long_page(*sections):
    """A briefing to tidy a page whose sections are each (heading, numbered statement, how many)."""
    texts = [(heading, text.format(number)) for heading, text, count in sections for number in range(count)]
    facts = [BriefedStatement(f"b{n}", "p", "", None, *text, NOW) for n, text in enumerate(texts, 1)]
    listed = ListedPage("p", "Deploying and backups", "concept", "", "", 2_400)
    return Briefing("w", "Notes", pages=[listed], open_pages=[OpenPage(listed, 0, "", facts)])


DEPLOY = "The deploy pipeline promotes release {} from staging to production after the smoke tests."
BACKUP = "Backup {} of the Postgres database is restored from a nightly snapshot of every table."


@pytest.mark.parametrize("headings", [("Deploying", "Backups"), ("", "")], ids=["headed", "loose"])
def test_a_long_page_with_two_subjects_is_split(embedder, headings):
    plan = LocalPlanner(embedder).write_plan(long_page((headings[0], DEPLOY, 100), (headings[1], BACKUP, 60)))
    old, new = plan.pages
    assert (old.title, new.page) == ("Deploying", "new1")
    assert re.search("backup|database", new.title, re.IGNORECASE)
    moved = [handle for move in plan.move if move.page == "new1" for handle in move.statements]
    assert moved == [f"b{number}" for number in range(101, 161)]


def test_a_long_page_on_one_subject_is_left_alone(embedder):
    plan = LocalPlanner(embedder).write_plan(long_page(("Pipeline", DEPLOY, 100), ("Promotion", "Then " + DEPLOY, 60)))
    assert (plan.pages, plan.move) == ([], [])


def test_plans_are_the_same_from_any_thread_and_whatever_is_cached(embedder):
    def briefing(talk):
        messages = [BriefedMessage(n, "t", n, "user", "Ana", NOW, False, said) for n, said in enumerate(talk[2], 1)]
        return Briefing("w", "Notes", windows=[Window("t", "", messages)])

    briefings = [briefing(talk) for talk in (*DEPLOYS, *ROLLBACKS, *SOURDOUGH)]
    alone = LocalPlanner(embedder)
    expected = [alone.write_plan(each) for each in briefings]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(LocalPlanner(embedder).write_plan, briefings[::-1])) == expected[::-1]


def test_a_very_long_page_gives_up_its_largest_section_even_on_one_subject(embedder):
    plan = LocalPlanner(embedder).write_plan(long_page(("Pipeline", DEPLOY, 120), ("Promotion", "Then " + DEPLOY, 200)))
    old, new = plan.pages
    assert new.title.endswith(": Promotion")
    assert (old.summary.endswith("See also Page:new1."), new.summary.endswith(f"Page:{old.page}.")) == (True, True)
    assert sum(len(move.statements) for move in plan.move if move.page == "new1") == 200
