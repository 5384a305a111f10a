"""Which page and heading a statement goes to, and what they are called."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.librarian.local.stories import CATCH_UP, DEPLOYS, IN_OTHER_LANGUAGES, ROLLBACKS, SOURDOUGH, STORIES
from wikifold.librarian.briefing.briefer import Briefer
from wikifold.librarian.planners.local.planner import LocalPlanner
from wikifold.plans.briefing import BriefedMessage, Briefing, Window
from wikifold.search.embedder import EmbedderUnavailableError

EXAMPLES = Path(__file__).parents[3] / "examples"
NOW = datetime(2026, 11, 3, tzinfo=UTC)


async def is_sorted_rightly(wiki, story, titled):
    """Whether, in a new wiki, the related talks share a page and the other has its own, under fitting titles."""
    await wiki.desk.open(f"{story[0][0]} {titled}")
    homes = []
    for title, _, messages in story:
        receipt = await wiki.file(*messages, **({"title": title} if titled else {}))
        homes += [page.page_id for page in receipt.pages[:1]]
    if len(homes) < len(story) or not homes[0] == homes[1] != homes[2]:
        return False
    titles = [(await wiki.desk.get_page(page_id=home)).title for home in homes]
    return all(re.search(words, title, re.IGNORECASE) for title, (_, words, _) in zip(titles, story, strict=True))


@pytest.mark.parametrize("titled", [True, False], ids=["titled", "untitled"])
async def test_related_talks_mostly_share_a_page_whose_title_covers_both(wiki, titled):
    missed = [story[0][0] for story in STORIES if not await is_sorted_rightly(wiki, story, titled)]
    assert len(missed) <= len(STORIES) / 3, missed


@pytest.mark.parametrize("language", IN_OTHER_LANGUAGES)
async def test_pages_keep_the_language_of_the_talk(wiki, language):
    talks, titles = IN_OTHER_LANGUAGES[language]
    for talk in talks:
        await wiki.file(*talk)
    assert sorted(await wiki.titles()) == sorted(titles)


async def test_without_the_embedding_model_it_files_by_words(wiki, embedder, monkeypatch):
    def unavailable(_):
        raise EmbedderUnavailableError("offline")

    monkeypatch.setattr(embedder, "embed", unavailable)
    assert await is_sorted_rightly(wiki, [DEPLOYS[1], ROLLBACKS[1], SOURDOUGH[0]], titled=False)


async def test_talks_that_wait_together_make_no_twin_pages(wiki):
    for _, _, messages in (*DEPLOYS, *ROLLBACKS):
        await wiki.say(*messages)
    await wiki.desk.drain(slots=4)
    assert len(await wiki.titles()) == 1


async def test_a_title_that_a_person_gave_is_kept(wiki):
    await wiki.file(*DEPLOYS[1][2])
    [page] = (await wiki.desk.pages()).values()
    await wiki.desk.update_page(page_id=page.page_id, base_revision=page.revision, title="Runbook")
    await wiki.file(*ROLLBACKS[0][2])
    assert await wiki.titles() == ["Runbook"]


@pytest.mark.parametrize("title", ["New chat", "Standup 2026-11-03", "notes_final.txt", "Any tips?", "ES2006d"])
async def test_a_talks_title_is_not_used_if_it_names_no_subject(wiki, title):
    await wiki.file(*SOURDOUGH[0][2], title=title)
    assert await wiki.titles() == ["Baking"]


@pytest.mark.parametrize("said", ["https://example.com/x", "The notes are all in Page:abcdefgh22 now."])
async def test_a_link_never_becomes_a_title(wiki, said):
    await wiki.file(f"Ana: {said}", title="Page:abcdefgh22")
    assert await wiki.statements() == [said]
    assert not re.search("Page:|http|example", (await wiki.titles())[0])


async def test_an_aside_goes_to_a_page_of_its_own_subject(wiki):
    await wiki.file(*DEPLOYS[1][2], "Priya: By the way, my sourdough starter needs rye flour every 12 hours.")
    assert (await wiki.title_of("rye flour"), await wiki.title_of("Tuesdays")) == ("Baking", "Deployment")


async def test_the_examples_make_three_pages(wiki):
    for file in sorted(EXAMPLES.glob("*.json")):
        await wiki.desk.add_transcript(wiki=wiki.desk.wiki, **json.loads(file.read_text()))
        await wiki.desk.drain()
    outline = await wiki.outline()
    assert sorted(outline) == ["Deployment", "Lisbon offsite", "Payments"]
    assert list(outline["Deployment"]) == ["Deploying and smoke tests", "Rolling back"]
    assert "Mondays and Wednesdays" in await wiki.summary("Deployment")
    assert "Tuesdays" not in await wiki.text()
    assert await wiki.title_of("went live") == "Payments"


async def test_pages_that_share_a_name_are_related(wiki):
    await wiki.file("Ana: Our sourdough flour comes from Halden Mills, at 19 euros a sack.", title="Bread")
    await wiki.file("Ana: The car park is shared with Halden Mills, and has 12 spaces.", title="Parking")
    pages = await wiki.desk.pages()
    assert f"related Page:{pages['Bread'].page_id}" in pages["Parking"].content


async def test_a_meeting_has_a_page_of_its_decisions_tasks_and_questions(wiki):
    await wiki.file(
        "Ana: We decided to open the Leeds shop on 3 May.",
        "Ana: Who can order the signs?",
        "Ben: I'll take it.",
        "Ana: By Friday?",
        "Ben: Sure.",
        "Cy: Do we need a music licence for the shop?",
        "Ana: No idea. Let's come back to that.",
        title="Weekly meeting",
        on="2026-03-02T10:00:00Z",
    )
    assert list((await wiki.outline())["Weekly meeting, 2026-03-02"].values()) == [
        ["We decided to open the Leeds shop on 3 May."],
        ["[ ] Order the signs. (owner: Ben; due: 2026-03-06)", "[ ] Do we need a music licence for the shop?"],
    ]


async def test_orders_to_an_assistant_share_a_page_whatever_their_subject(wiki):
    rules = ["Always give prices in euros when I ask about travel.", "Never use semicolons in my TypeScript."]
    for rule in rules:
        await wiki.file(rule, "Understood.")
    assert await wiki.outline() == {"Standing instructions": {"": rules}}


async def test_friends_who_catch_up_get_a_page_each(wiki):
    await wiki.file(*CATCH_UP)
    outline = await wiki.outline()
    assert sorted(outline) == ["Ana", "Ben"]
    assert "beagle puppy" in outline["Ana"]["Pets"][0]
    assert await wiki.title_of("Japan") == "Ben"
    assert not any("proud" in text for text in await wiki.statements())


def test_plans_are_the_same_from_any_thread_and_whatever_is_cached(wiki, embedder):
    def briefing(talk):
        messages = [BriefedMessage(n, "t", n, "user", "Ana", NOW, False, said) for n, said in enumerate(talk[2], 1)]
        return Briefing(wiki.desk.wiki, "Notes", windows=[Window("t", "", messages)])

    briefings, briefer = [briefing(talk) for talk in (*DEPLOYS, *ROLLBACKS, *SOURDOUGH)], Briefer(wiki.desk.services)
    alone = LocalPlanner(embedder, briefer)
    expected = [alone.write_plan(each) for each in briefings]
    assert any(plan.add for plan in expected)
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(LocalPlanner(embedder, briefer).write_plan, briefings[::-1])) == expected[::-1]


async def test_a_long_hearing_is_cut_to_a_few_statements(wiki):
    speech = (
        "Thank you, Chair. The {0} hospital has {1} beds, and the {0} budget rose by {1} per cent last year. "
        "We are working closely with the {0} health board on waiting times, and we have met its officials {1} times."
    )
    places = ["Bangor", "Cardiff", "Newport", "Swansea", "Wrexham", "Neath"]
    speakers = ["Ana", "Ben", "Cy"]
    speeches = [f"{speakers[n % 3]}: {speech.format(places[n % 6], n + 11)}" for n in range(60)]
    await wiki.file(*speeches, on="2026-03-02")
    kept = len((await wiki.text()).split())
    assert 0 < kept < len(" ".join(speeches).split()) / 10
