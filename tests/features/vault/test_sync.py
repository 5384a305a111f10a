import json
import shutil

import pytest

from tests.features.vault.support import Vault, picture
from tests.support.desk import Desk
from tests.support.invariants import assert_sound
from tests.support.plans import add, read_briefing
from tests.support.traces import files_holding
from wikifold.wiki.files.manifest import MANIFEST

HOUSE, GARDEN = "projects/House.md", "concepts/Garden.md"
KEY = "sk-ant-api03-" + "a1B2c3D4" * 5


@pytest.fixture
def synced(story, vault):
    vault.sync()
    return vault


def settled(vault):
    """Whether a further sync would do nothing."""
    before = vault.everything()
    return vault.drift() == [] and not vault.sync().counts and vault.everything() == before


def holding(vault, words):
    return [path.name for path, data in vault.everything().items() if words in f"{path.name} {data}".lower()]


async def file_on_house(desk, model, fact):
    model.script.append(lambda r: {"add": [add(read_briefing(r.briefing).pages["House"], fact, heading="Outside")]})
    await desk.file(fact)


@pytest.mark.both_databases
async def test_an_edit_is_one_revision_that_keeps_its_statements_and_can_be_undone(desk, story, synced):
    before = await desk.page("House")
    synced.edit(HOUSE, "4 metres", "5 metres")
    typed = synced.read(HOUSE)
    assert synced.drift() == [f"{HOUSE}: edited here"]

    synced.sync()

    page = await desk.page("House")
    assert (page.content, page.revision) == (before.content.replace("4 metres", "5 metres"), before.revision + 1)
    assert synced.read(HOUSE) == typed, "the file is not rewritten under its editor"
    assert (await desk.explain_statement(page_id=story.house, words="roof")).statements[0].quotes
    assert settled(synced)
    synced.edit(HOUSE, "5 metres", "6 metres")
    assert synced.sync().conflicts == []
    await desk.undo(change_id=(await desk.get_history(page_id=story.house)).changes[0].change_id)
    assert f"{HOUSE}: changed in the wiki" in synced.drift()
    synced.sync()
    assert "5 metres" in synced.read(HOUSE)
    assert_sound(desk)


async def test_edits_on_both_sides_merge(desk, model, synced):
    await file_on_house(desk, model, "The porch is wide.")
    synced.edit(HOUSE, "The door is red.", "The door is dark red.")
    synced.edit(HOUSE, "[paint]", "[paint, diy]")
    synced.write({HOUSE: synced.read(HOUSE) + "Typed at the very end, on [[Garden]].\n"})

    assert synced.sync().conflicts == []

    page = await desk.page("House")
    for text in (page.content, synced.read(HOUSE).partition("## Timeline")[0]):
        assert all(words in text for words in ("porch is wide", "dark red", "very end, on [[Garden]]"))
    assert page.tags == ["paint", "diy"]
    assert settled(synced)
    assert_sound(desk)


async def test_a_clash_keeps_both_and_shows_it_on_both_sides(desk, synced):
    await desk.edit(await desk.page("House"), "4 metres", "7 metres")
    synced.edit(HOUSE, "4 metres", "5 metres")
    synced.edit(HOUSE, "door is red", "door is pink")

    assert [conflict.partition(":")[0] for conflict in synced.sync().conflicts] == [HOUSE]

    for text in ((await desk.page("House")).content, synced.read(HOUSE)):
        assert "\n- The door is pink" in text
        assert "\n- The roof is 7 metres" in text
        assert "\n> **Conflict:**" in text
        assert "\n> - The roof is 5 metres" in text
    assert settled(synced)
    assert_sound(desk)


async def test_an_editor_that_saves_an_old_version_deletes_nothing(desk, model, story, synced):
    open_in_editor = synced.read(HOUSE)
    await file_on_house(desk, model, "The porch is wide.")
    synced.sync()
    synced.write({HOUSE: open_in_editor.replace("4 metres", "5 metres")}).sync()
    assert all(words in synced.read(HOUSE) for words in ("porch is wide", "5 metres"))

    await desk.forget_transcript(transcript_id=story.second)
    synced.sync()
    synced.write({HOUSE: open_in_editor.replace("4 metres", "5 metres")}).sync()
    assert holding(synced, "zanzi") == files_holding(desk.services.settings.home, "zanzi") == []
    assert all(words in synced.read(HOUSE) for words in ("gate is green", "door is red", "A red door."))
    assert_sound(desk)


@pytest.mark.parametrize("gone", ["everything", "visible", "pages", "folder", "content"])
async def test_a_missing_or_emptied_folder_deletes_nothing(desk, synced, gone):
    before, paths = picture(desk), synced.paths()
    if gone == "everything":
        shutil.rmtree(synced.root)
        synced.root.mkdir()
    for path in {"visible": paths, "pages": synced.paths("*s/*.md"), "folder": synced.paths("concepts/*")}.get(
        gone, ()
    ):
        (synced / path).unlink()
    if gone == "content":
        synced.write(dict.fromkeys(paths, ""))

    synced.sync()

    assert (picture(desk), synced.paths()) == (before, paths)
    assert "Roses" in synced.read(GARDEN)
    assert settled(synced)


async def test_deleting_on_either_side(desk, story, synced):
    kept = synced.read(GARDEN)
    (synced / GARDEN).unlink()
    assert synced.sync().counts["deleted"] == 1
    assert "Garden" not in await desk.pages()
    synced.write({GARDEN: kept}).sync()
    assert (await desk.page("Garden")).page_id == story.garden

    (synced / HOUSE).unlink()
    await desk.edit(await desk.page("House"), "4 metres", "7 metres")
    await desk.delete_page(page_id=story.garden)
    await desk.delete_page(page_id=(await desk.page("Zanzibar Paints")).page_id)
    synced.edit(GARDEN, "Roses", "Tulips")
    assert len(synced.sync().conflicts) == 2
    assert synced.paths("*s/*.md") == [GARDEN, HOUSE]
    assert "Tulips" in (await desk.page("Garden")).content
    assert settled(synced)


async def test_renaming_moving_and_copying(desk, story, synced):
    (synced / HOUSE).rename(synced / "concepts/Cottage.md")
    synced.edit(GARDEN, "[[House]]", "[[Cottage]]")  # as Obsidian does
    synced.edit("log.md", "](raw/", "](./raw/")
    shutil.copy(synced / GARDEN, synced / "concepts/Garden 1.md")
    synced.edit("concepts/Zanzibar Paints.md", "title: Zanzibar Paints", "title: Paint/Shop")

    outcome = synced.sync()

    assert outcome.conflicts == outcome.problems == []
    pages = await desk.pages()
    assert (pages["Cottage"].page_id, pages["Cottage"].type) == (story.house, "concept")
    assert f"- part-of Page:{story.house} " in (await desk.get_page(page_id=story.garden)).content
    assert synced.paths("*s/*.md") == ["concepts/Cottage.md", "concepts/Garden 1.md", GARDEN, "concepts/Paint-Shop.md"]
    assert len((await desk.list_pages(wiki=desk.wiki)).pages) == 4
    assert "# Paint/Shop\n" in synced.read("concepts/Paint-Shop.md")
    assert settled(synced)
    assert_sound(desk)


async def test_a_timeline_is_only_ever_added_to(desk, story, synced):
    before = (await desk.get_timeline(page_id=story.house)).timeline
    text = synced.read(HOUSE)
    synced.write({HOUSE: text[: text.index("- **2026")] + "- **2026-06-01** | Repainted\n  [Source: the bill]\n"})

    assert "append-only" in synced.sync().notices[0]

    new, *rest = (await desk.get_timeline(page_id=story.house)).timeline
    assert (new.date, new.event, rest) == ("2026-06-01", "Repainted (source: the bill)", before)
    assert synced.read(HOUSE).endswith(
        text[text.index("## Timeline") :] + "- **2026-06-01** | Repainted\n  [Source: the bill]\n"
    )
    assert settled(synced)


async def test_a_vault_of_ones_own_stays_as_it_is_until_the_wiki_changes_a_page(desk, vault):
    files = {
        "Notes/a.md": "---\nrating: 7\n---\nSee [[b]].\n\nMore.\n",
        "b.md": f"B\r\n\r\nkey: {KEY}\r\n",
        "index.md": "Mine",
    }
    vault.write(files).import_into(desk)
    vault.sync()
    assert {path: (vault / path).read_bytes().decode() for path in files} == files
    assert list(await desk.pages()) == ["a", "b", "index"]
    assert settled(vault)

    (vault / "Notes/a.md").rename(vault / "a.md")
    vault.edit("a.md", "rating: 7", "rating: 8")
    await desk.edit(await desk.page("b"), "B", "Bee")
    vault.sync()
    assert list(await desk.pages()) == ["a", "b", "index"]
    assert b"Bee\r\n" in (vault / "b.md").read_bytes()
    assert f"key: {KEY}" in vault.read(".wikifold/secrets.txt")

    open_in_editor = vault.read("a.md")
    await desk.edit(await desk.page("a"), "More.", "Much more.")
    vault.sync()
    assert "rating: 8\n" in vault.read("a.md")
    vault.write({"a.md": open_in_editor.replace("See", "Read")}).sync()
    assert (await desk.page("a")).content == "Read [[b]].\n\nMuch more.\n"
    assert settled(vault)


async def test_new_raw_files_are_filed_once_and_leave_when_forgotten(desk, vault):
    def chat(words):
        return {"messages": [{"role": "user", "content": words}]}

    vault.write(
        {
            "raw/talk.txt": "Ana: The quokka sleeps in the shed.\nBo: The quokka eats leaves.",
            "raw/two.json": json.dumps([chat("The wombat digs all day."), chat("The fence is new and white.")]),
            "raw/assets/photo.png": b"\x89PNG",
        }
    )
    assert vault.sync().counts["transcripts"] == 3
    await desk.drain()
    vault.sync()
    assert settled(vault)
    old = vault.everything()
    heads = (await desk.list_transcripts(wiki=desk.wiki)).transcripts
    for head in heads:
        if "fence" not in head.title:
            await desk.forget_transcript(transcript_id=head.transcript_id)

    assert "raw/two.json: it holds a forgotten conversation" in vault.sync().notices[0]
    assert (holding(vault, "quokka"), holding(vault, "wombat")) == ([], ["two.json"])

    for path, data in old.items():
        if "raw" in path.parts:
            path.write_bytes(data + b"\n")
    vault.sync()
    assert len((await desk.list_transcripts(wiki=desk.wiki)).transcripts) == 1
    assert holding(vault, "quokka") == ["talk.txt"]


async def said(desk):
    heads = (await desk.list_transcripts(wiki=desk.wiki)).transcripts
    found = [await desk.get_transcript(transcript_id=head.transcript_id) for head in heads]
    return sorted([one.content for one in transcript.messages if not one.retired] for transcript in found)


@pytest.mark.both_databases
async def test_editing_a_file_that_was_put_in_raw_corrects_its_transcript(desk, vault):
    chats = [{"messages": [{"role": "user", "content": words}]} for words in ("The fence is new.", "我们周二部署")]
    vault.write({"raw/talk.txt": "Ana: The gate is green.\nBo: The door is red.", "raw/two.json": json.dumps(chats)})
    vault.sync()
    await desk.drain()
    vault.edit("raw/talk.txt", "green", "blue")
    vault.edit("raw/two.json", json.dumps("我们周二部署"), '"我们周二部署两次"')

    assert vault.sync().counts["transcripts"] == 2

    assert await said(desk) == [["The fence is new."], ["The gate is blue.", "The door is red."], ["我们周二部署两次"]]
    await desk.drain()
    content = (await desk.page()).content
    assert ("blue" in content, "green" in content) == (True, False)
    vault.sync()
    assert settled(vault)


@pytest.mark.parametrize(("day", "kept"), [("01", 1), ("08", 2)])
async def test_a_rewritten_note_is_a_new_version_unless_it_is_of_another_day(desk, vault, day, kept):
    vault.write({"raw/inbox.txt": "Date: 2026-03-01\n\nThe gate is green and shut."}).sync()
    vault.write({"raw/inbox.txt": f"Date: 2026-03-{day}\n\nThe roof leaks when it rains."}).sync()
    assert sum(map(len, await said(desk))) == kept


async def test_files_of_one_name_in_two_folders_are_two_sources(desk, vault):
    for month, number in (("march", 1041), ("april", 1042)):
        vault.write({f"raw/{month}/paid.txt": f"Invoice {number} was paid in full by bank transfer."}).sync()
    assert len(await said(desk)) == 2


async def test_messages_that_came_another_way_outlast_an_edit_of_the_file(desk, vault):
    vault.write({"raw/talk.txt": "Ana: The gate is green.\nBo: The door is red."}).sync()
    (head,) = (await desk.list_transcripts(wiki=desk.wiki)).transcripts
    messages = [dict(one) for one in (await desk.get_transcript(transcript_id=head.transcript_id)).messages]
    await desk.add_transcript(wiki=desk.wiki, messages=[*messages, {"role": "user", "content": "The roof is high."}])
    vault.edit("raw/talk.txt", "green", "blue")

    vault.sync()

    assert await said(desk) == [["The gate is blue.", "The door is red.", "The roof is high."]]


async def test_an_edit_of_its_file_does_not_bring_back_a_forgotten_transcript(desk, vault):
    vault.write({"raw/talk.txt": "The quokka sleeps in the shed."}).sync()
    (head,) = (await desk.list_transcripts(wiki=desk.wiki)).transcripts
    vault.edit("raw/talk.txt", "shed", "barn")
    await desk.forget_transcript(transcript_id=head.transcript_id)

    assert "raw/talk.txt" in vault.sync().notices[0]

    assert settled(vault)
    assert files_holding(desk.services.settings.home, "quokka") == []


async def test_forgetting_wins_over_an_edit_that_was_waiting(desk, story, synced):
    gate = next(line for line in synced.read(HOUSE).split("\n") if "Zanzibar blue" in line)
    synced.edit(HOUSE, "door is red", "door is dark red")
    synced.edit(GARDEN, "## Relations", f"{gate}\n\n## Relations")
    await desk.forget_transcript(transcript_id=story.second)

    synced.sync()

    assert holding(synced, "zanzi") == files_holding(desk.services.settings.home, "zanzi") == []
    assert "dark red" in synced.read(HOUSE)
    assert_sound(desk)


async def test_the_index_the_registry_and_transcripts_can_be_edited_too(desk, story, synced):
    (raw,) = synced.paths("raw/*colours*")
    synced.edit("index.md", "<!-- page list", "Start at [[House]].\n\n<!-- page list")
    synced.edit("registry.json", '"the cottage"\n', '"the cottage", "Chez Rose"\n')
    synced.edit(raw, "4 metres", "8 metres")
    synced.edit("log.md", "# Log", "# My notes")

    assert [problem.partition(":")[0] for problem in synced.sync().problems] == ["log.md"]

    assert (await desk.get_wiki(wiki=desk.wiki)).content.startswith("Start at [[House]].\n")
    assert "Chez Rose" in synced.read(HOUSE)
    said = await desk.get_transcript(transcript_id=story.first)
    assert [(one.number, one.retired) for one in said.messages] == [(1, True), (3, False), (2, False)]
    assert "# My notes" in synced.read("log.md")
    (synced / "log.md").unlink()
    synced.sync()
    assert settled(synced)


async def test_a_folder_that_is_ahead_of_the_wiki_gives_it_what_it_lacks(desk, model, story, synced, elsewhere):
    """As after a restore from an older backup, or a move to another home."""
    synced.import_into(elsewhere)
    await file_on_house(desk, model, "The porch is wide.")
    synced.sync()
    synced.edit(GARDEN, "Roses", "Tulips")
    synced.write({MANIFEST: synced.read(MANIFEST).replace(desk.wiki, elsewhere.wiki)})
    moved = Vault(elsewhere, synced.root)

    assert moved.sync().problems == []

    assert "porch" in (await elsewhere.page("House")).content
    assert "Tulips" in (await elsewhere.page("Garden")).content
    assert await elsewhere.drain() == []
    assert settled(moved)
    assert_sound(elsewhere)


async def test_two_folders_meet_through_the_wiki(desk, synced, tmp_path):
    other = Vault(desk, tmp_path / "other")
    other.sync()
    synced.write({"people/Ana.md": "---\nrole: cook\n---\nLives at [[House]].\n"}).sync()
    other.sync()
    other.edit("people/Ana.md", "role: cook", "role: cook\nage: 40")
    synced.edit("people/Ana.md", "role: cook", "role: chef")
    assert [one.sync().conflicts for one in (other, synced, other)] == [[], [], []]

    assert synced.read("people/Ana.md") == other.read("people/Ana.md")
    assert "role: chef\nage: 40\n" in other.read("people/Ana.md")
    assert (await desk.page("Ana")).type == "person"


async def test_forgetting_in_a_copy_takes_nothing_from_the_original(desk, story, synced):
    copy = await Desk(desk.services).open("Copy")
    synced.import_into(copy)
    for head in (await copy.list_transcripts(wiki=copy.wiki)).transcripts:
        await copy.forget_transcript(transcript_id=head.transcript_id)
    before = (await desk.page("House")).content

    synced.edit(HOUSE, "4 metres", "5 metres")
    synced.edit(synced.paths("raw/*zanzibar*")[0], "Mondays", "Fridays")
    synced.sync()

    assert (await desk.page("House")).content == before.replace("4 metres", "5 metres")


async def test_a_folder_that_has_lost_its_hidden_files_carries_on(desk, model, story, synced):
    paths = synced.paths()
    shutil.rmtree(synced / ".wikifold")
    await desk.edit(await desk.page("House"), "door is red", "door is pink")
    synced.edit(HOUSE, "4 metres", "5 metres")
    (synced / synced.paths("raw/*zanzibar*")[0]).rename(synced / "Talk.md")

    assert synced.sync().problems == []

    assert len(synced.paths()) == len(paths)
    content = (await desk.page("House")).content
    assert ("pink" in content, "5 metres" in content, len(await desk.pages())) == (True, True, 3)
    assert settled(synced)
    await desk.forget_transcript(transcript_id=story.second)
    synced.sync()
    assert holding(synced, "zanzi") == []


async def test_edits_of_a_page_that_was_merged_away_reach_its_successor(desk, model, story, synced):
    plan = {
        "merge": [{"page": story.garden, "into": story.house}],
        "add": [add(story.house, "The roses by the gate wilt.")],
    }
    model.script.append(plan)
    await desk.file("The roses by the gate wilt.")
    synced.edit(GARDEN, "## Relations", "- My own line.\n\n## Relations")

    synced.sync()

    assert (await desk.page("House")).content.count("My own line.") == 1
    assert GARDEN not in synced.paths()
    assert settled(synced)
    assert_sound(desk)
