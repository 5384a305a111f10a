"""Export, then import into another home, into the same home, or over what has happened since."""

import os
import shutil
from random import Random

import pytest

from tests.features.vault.support import Vault, picture
from tests.support.desk import Desk
from tests.support.invariants import assert_sound
from tests.support.plans import read_briefing, supersede
from tests.support.random_plans import RandomWiki
from tests.support.traces import files_holding
from wikifold.store.changes import lock_wiki, open_change
from wikifold.store.tables import Change, Link
from wikifold.wiki.change_set import ChangeSet
from wikifold.wiki.entities.registry import entities_of


def entities(desk):
    with desk.services.database.reading() as session:
        return [(one.names, one.type, one.page_title) for one in entities_of(session, desk.wiki)]


def changes(desk):
    return len(desk.rows(Change, Change.wiki_id == desk.wiki))


@pytest.mark.both_databases
async def test_a_new_home_gets_everything_and_files_nothing_again(desk, story, vault, elsewhere, model):
    await desk.describe_wiki(wiki=desk.wiki, description="Our house.", guide="Keep colours.")
    await desk.update_wiki(wiki=desk.wiki, content=f"Start at Page:{story.house}.\n", base_revision=1)
    await desk.append_timeline(page_id=story.house, event="Bought.", source="the deeds", at="2020-01-02")
    await desk.create_page(wiki=desk.wiki, title="Mine", content="[[the cottage|home]], [[Nowhere]]\r\n", tags=["a b"])
    vault.export()

    taken = vault.import_into(elsewhere)

    assert (taken.counts["new"], taken.counts["transcripts"], taken.problems, taken.notices) == (4, 2, [], [])
    assert picture(elsewhere) == picture(desk)
    assert entities(elsewhere) == entities(desk) != []
    assert {(one.page_id, one.target, one.relation) for one in elsewhere.rows(Link)} == {
        (one.page_id, one.target, one.relation) for one in desk.rows(Link)
    }
    assert await elsewhere.drain() == []
    here, there = [await one.get_wiki(wiki=one.wiki) for one in (desk, elsewhere)]
    assert (there.description, there.guide, there.content) == (here.description, here.guide, here.content)
    explained = [await one.explain_statement(page_id=story.house, words="gate") for one in (desk, elsewhere)]
    assert explained[0] == explained[1]
    assert explained[1].statements[0].replaced[0].text == "The gate is green."
    said = await elsewhere.get_transcript(transcript_id=story.second)
    assert said.receipt == (await desk.get_transcript(transcript_id=story.second)).receipt
    again = await elsewhere.add_transcript(wiki=elsewhere.wiki, messages=[dict(said.messages[0])])
    assert again.arrival == "unchanged"
    assert (await elsewhere.search(wiki=elsewhere.wiki, query="roses", mode="keyword", kind="page")).results

    before = changes(elsewhere)
    assert vault.import_into(elsewhere).counts["unchanged"] == 4
    assert changes(elsewhere) == before


async def test_superseding_and_forgetting_work_in_the_new_home(desk, story, vault, elsewhere, model):
    vault.export()
    vault.import_into(elsewhere)

    for one in (desk, elsewhere):
        await one.forget_transcript(transcript_id=story.second)
    assert picture(elsewhere)["pages"] == picture(desk)["pages"]
    assert "The gate is green." in (await elsewhere.page("House")).content
    assert files_holding(elsewhere.services.settings.home, "zanzi") == []

    model.script.append(
        lambda r: {"supersede": [supersede(read_briefing(r.briefing).handle("door"), "The door is old.")]}
    )
    await elsewhere.file("The door is old.", on="2026-01-01")
    assert "The door is red." in (await elsewhere.page("House")).content, "the newer statement still wins"
    assert_sound(elsewhere)


@pytest.mark.parametrize("is_forgotten_first", [False, True])
@pytest.mark.both_databases
async def test_a_statement_whose_successor_is_on_a_deleted_page_comes_back(desk, story, vault, is_forgotten_first):
    paints = (await desk.page("Zanzibar Paints")).page_id
    with desk.services.database.writing() as session:  # as the Dream Cycle settles a contradiction between two pages
        bench = ChangeSet(session, open_change(session, lock_wiki(session, desk.wiki), desk.ctx.author, "Repaired"))
        roses = next(one for one in bench.editor(story.garden).statements if "Roses" in one.text)
        bench.retire(roses, "Superseded", successor=bench.editor(paints).statements[0])
        bench.editor(story.garden).save()
    await desk.delete_page(page_id=paints)
    vault.export()
    if is_forgotten_first:
        await desk.forget_transcript(transcript_id=story.second)
    copy = await Desk(desk.services).open("Copy")

    vault.import_into(copy)

    assert list(await copy.pages()) == ["Garden", "House"]
    assert_sound(copy)
    assert vault.import_into(copy).change_ids == []
    if not is_forgotten_first:
        assert "Roses" not in (await copy.page("Garden")).content
        for one in (desk, copy):
            heads = (await one.list_transcripts(wiki=one.wiki)).transcripts
            await one.forget_transcript(transcript_id=next(h.transcript_id for h in heads if h.title == "Zanzibar"))
    assert "Roses grow by the wall." in (await copy.page("Garden")).content
    assert files_holding(desk.services.settings.home, "zanzi") == []
    assert_sound(copy)


async def test_one_export_goes_into_several_wikis_of_its_own_home(desk, story, vault):
    vault.export()
    original = picture(desk)
    for name in ("Second", "Third"):
        copy = await Desk(desk.services).open(name)
        vault.import_into(copy)
        assert picture(copy) == original
        assert_sound(copy)
        assert story.house not in (await copy.page("Garden")).content
        assert vault.import_into(copy).change_ids == []
    assert vault.import_into(desk).change_ids == []
    assert picture(desk) == original


@pytest.mark.parametrize("without_raw", [False, True])
@pytest.mark.both_databases
async def test_an_old_export_does_not_bring_back_what_was_forgotten(desk, story, vault, without_raw):
    vault.export()
    if without_raw:
        next(vault.root.glob("raw/*zanzibar*")).unlink()
    vault.edit("projects/House.md", "4 metres", "5 metres")
    await desk.forget_transcript(transcript_id=story.second)
    copy = await Desk(desk.services).open("Copy")

    for one in (desk, copy, desk, copy):
        vault.import_into(one)
        house = await one.page("House")
        assert "The gate is green." in house.content
        assert "5 metres" in house.content
        assert list(await one.pages()) == ["Garden", "House"]
        assert len((await one.list_transcripts(wiki=one.wiki)).transcripts) == 1
        assert_sound(one)
    assert files_holding(desk.services.settings.home, "zanzi") == []


@pytest.mark.both_databases
async def test_a_later_export_brings_its_news_and_an_earlier_one_nothing(
    desk, story, vault, elsewhere, model, tmp_path
):
    vault.export()
    vault.import_into(elsewhere)
    await elsewhere.edit(await elsewhere.page("House"), "4 metres", "6 metres")
    model.script.append(
        lambda r: {"supersede": [supersede(read_briefing(r.briefing).handle("gate"), "The gate is gone.")]}
    )
    await desk.file("The gate is gone.", on="2026-05-01")
    later = Vault(desk, tmp_path / "later")
    later.export()

    for one in (later, vault):
        assert one.import_into(elsewhere).conflicts == []
        content = (await elsewhere.page("House")).content
        assert ("is gone" in content, "6 metres" in content, "blue" in content) == (True, True, False)
        assert_sound(elsewhere)
    assert await elsewhere.drain() == []


@pytest.mark.both_databases
async def test_an_import_is_undone_as_one_change_and_can_be_made_again(desk, story, vault, elsewhere):
    vault.export()
    (change_id,) = vault.import_into(elsewhere).change_ids

    await elsewhere.undo(change_id=change_id)
    assert (await elsewhere.pages(), entities(elsewhere)) == ({}, [])

    vault.import_into(elsewhere)
    assert picture(elsewhere)["pages"] == picture(desk)["pages"]
    assert picture(elsewhere)["messages"] == picture(desk)["messages"]
    assert entities(elsewhere) == entities(desk)
    assert_sound(elsewhere)


async def test_the_visible_files_alone_keep_pages_citations_and_timelines(desk, story, vault, elsewhere):
    vault.export()
    shutil.rmtree(vault / ".wikifold")

    vault.import_into(elsewhere)

    for title, page in (await desk.pages()).items():
        copy = await elsewhere.page(title)
        lines = page.content.replace(f"Page:{story.house}", "[[House]]").split("\n")
        assert [line for line in lines if line not in copy.content] == []
        assert sorted(map(str, copy.timeline)) == sorted(map(str, page.timeline))
    assert entities(elsewhere) == entities(desk)
    assert await elsewhere.drain() == []
    assert vault.import_into(elsewhere).change_ids == []
    await elsewhere.forget_transcript(transcript_id=story.second)
    assert "Mondays" not in str(await elsewhere.pages())


@pytest.mark.both_databases
async def test_waiting_and_corrected_transcripts_arrive_as_they_were(desk, vault, elsewhere):
    awkward = "## m2\n\\## m3\r\n<!-- closed the fence above -->\n&#13; \x1b[0m -->\n```\nopen\n\n"
    said = await desk.file("The gate is green.", "The door is red.")
    messages = [{"role": "user", "name": "Ana", "content": text} for text in ("The gate is green.", "The door is tan.")]
    await desk.update_transcript(transcript_id=said.transcript_id, messages=messages)
    await desk.drain()
    await desk.say(
        {"role": "Bo *", "content": awkward, "at": "2026-01-01T10:00+05:30"}, {"role": "tool", "content": ""}
    )
    vault.export()

    assert vault.import_into(elsewhere).problems == []

    assert picture(elsewhere) == picture(desk)
    assert (await elsewhere.get_wiki(wiki=elsewhere.wiki)).pending == 1


@pytest.mark.parametrize("seed", range(int(os.environ.get("EXAMPLES", "3"))))
async def test_random_wikis_survive_the_trip_and_forget_alike(local_desk, tmp_path, seed):
    desk, random = local_desk, Random(seed)
    wiki, vault = RandomWiki(desk, random), Vault(desk, tmp_path / "vault")
    for _ in range(10):
        await (wiki.edit_by_hand() if random.random() < 0.3 else wiki.file_a_plan())
        if random.random() < 0.4:
            assert vault.sync().problems == []
    vault.sync()
    fresh = Vault(desk, tmp_path / "fresh")
    fresh.export()
    assert len(fresh.paths()) == len(vault.paths())

    copy = await Desk(desk.services).open("Copy")
    vault.import_into(copy)
    assert picture(copy) == picture(desk)
    assert_sound(copy)

    before = changes(desk)
    for path in vault.paths("*.md"):
        if path != "log.md":
            vault.write({path: vault.read(path) + "\n" * (not path.startswith("raw"))})
    assert vault.sync().problems == []
    assert changes(desk) == before, "what is read back is what was written"

    heads = [(await one.list_transcripts(wiki=one.wiki)).transcripts for one in (desk, copy)]
    chosen = random.randrange(len(heads[0]))
    for one, listed in zip((desk, copy), heads, strict=True):
        await one.forget_transcript(transcript_id=listed[chosen].transcript_id)
    standing = [[row for row in picture(one)["statements"] if "'current'" in row] for one in (desk, copy)]
    assert standing[0] == standing[1]
    marker = wiki.markers[heads[0][chosen].transcript_id]
    assert (marker in str(picture(copy)).lower()) <= (marker in str(picture(desk)).lower())
    assert_sound(copy)


async def test_a_later_export_does_not_bring_back_what_the_copy_forgot(desk, story, vault, elsewhere):
    vault.export()
    vault.import_into(elsewhere)
    await elsewhere.forget_transcript(transcript_id=story.second)
    await desk.edit(await desk.page("House"), "4 metres", "6 metres")
    await desk.append_timeline(page_id=(await desk.page("Zanzibar Paints")).page_id, event="Closed.", source="me")
    vault.export()

    assert vault.import_into(elsewhere).conflicts == []

    content = (await elsewhere.page("House")).content
    assert ("6 metres" in content, content.count("gate is green"), content.count("door is red")) == (True, 1, 1)
    assert files_holding(elsewhere.services.settings.home, "zanzi") == []
    assert_sound(elsewhere)
