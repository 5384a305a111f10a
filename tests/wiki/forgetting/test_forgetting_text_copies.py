"""A forgotten word, speaker or statement leaves the copies of a wiki, and doesn't return from the older ones."""

from pathlib import Path

import pytest

from tests.features.vault.support import Vault
from tests.support.desk import Desk
from tests.support.invariants import assert_sound
from tests.support.plans import add
from tests.support.traces import files_holding, rows_with
from wikifold.features.backups.making import back_up
from wikifold.features.backups.restoring import restore
from wikifold.store.tables import Message

STATEMENT = "Ana keeps her spare key under the zebracorn."
SOURCE = "Oh, it lives beneath that quokka thing"
# What is forgotten, and the words that must then be nowhere.
TEXTS = {
    "word": ("zebracorn", ["zebracorn"]),
    "speaker": ("Quillfeather", ["quillfeather"]),
    "statement": (STATEMENT, ["zebracorn", "spare key", "quokka"]),
}
TALK = [f"{SOURCE}. Anyway.", "The roof is flat.", "The door is red."]


@pytest.fixture(params=TEXTS)
async def forget(request, desk, model, unverified_filing):
    """Files a conversation. Call it to forget, and call `check` on it to look for the words."""
    adds = [add("new1", STATEMENT, quote="lives beneath"), add("new1", TALK[1], 2), add("new1", TALK[2], 3)]
    model.script = [{"pages": [{"page": "new1", "title": "Notes"}], "add": adds}]
    await desk.file(*TALK, name="Quillfeather", on="2026-03-01")
    text, gone = TEXTS[request.param]

    async def run():
        await desk.forget_text(wiki=desk.wiki, text=text)

    def check(*folders, checked=desk):
        assert [(words, table) for words in gone for table in rows_with(desk.services, words)] == []
        assert [name for words in gone for folder in folders for name in files_holding(folder, words)] == []
        assert_sound(checked)

    run.check = check
    return run


@pytest.fixture
def vault(desk, tmp_path):
    return Vault(desk, tmp_path / "vault")


@pytest.mark.parametrize("update", [Vault.export, Vault.sync])
async def test_a_folder_loses_it_at_its_next_run(forget, vault, update):
    update(vault)
    await forget()
    update(vault)
    forget.check(vault.root)


@pytest.mark.parametrize("syncs_first", [False, True])
async def test_a_stale_buffer_keeps_only_its_edit(desk, forget, vault, syncs_first):
    vault.sync()
    (path,) = vault.paths("Notes.md")
    buffer = vault.read(path)
    await forget()
    if syncs_first:
        vault.sync()
    vault.write({path: buffer.replace("door is red", "door is blue")}).sync()
    forget.check(vault.root)
    assert "door is blue" in (await desk.page()).content


async def test_a_stale_text_saved_over_the_new_revision_keeps_only_its_edit(desk, forget):
    stale = (await desk.page()).content
    await forget()
    page = await desk.page()
    await desk.update_page(page_id=page.page_id, base_revision=page.revision, content=f"{stale}- Typed.\n")
    forget.check()
    assert "Typed." in (await desk.page()).content


@pytest.mark.parametrize("into", ["itself", "itself, less the page", "another wiki"])
async def test_an_older_export_restores_nothing(desk, forget, vault, into):
    vault.export()
    await forget()
    if into == "itself, less the page":
        await desk.delete_page(page_id=(await desk.page()).page_id)
    target = await Desk(desk.services).open("Other") if into == "another wiki" else desk
    vault.import_into(target)
    await target.drain()
    forget.check(checked=target)
    assert TALK[1] in (await target.page()).content
    assert len(desk.rows(Message)) == len(TALK) * (1 if target is desk else 2)


async def test_an_older_backup_restores_nothing(desk, forget, open_services):
    settings = desk.services.settings
    backup = Path(back_up(settings, None).path)
    await forget()
    desk.services.close()
    restore(settings, backup, lambda consequence: None)
    desk.__init__(open_services(model=settings.model))
    await desk.file(*TALK, name="Quillfeather", on="2026-03-01")
    forget.check()
    assert TALK[1] in (await desk.page()).content
