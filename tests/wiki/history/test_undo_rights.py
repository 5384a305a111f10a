"""An undo needs the right that its change needed, and a restored page gets its status back."""

import pytest

from tests.features.vault.support import Vault
from wikifold.base.errors import ForbiddenError
from wikifold.store.tables import Member
from wikifold.web.views.changes import read_change


@pytest.fixture
def editor(desk):
    caller = desk.stranger("Editor")
    with desk.services.database.writing() as session:
        session.add(Member(user_id=caller.ctx.user_id, wiki_id=desk.wiki, role="editor"))
    return caller


async def latest(desk):
    return (await desk.get_history(wiki=desk.wiki)).changes[0].change_id


@pytest.mark.parametrize("field", ["name", "description", "guide"])
async def test_only_the_owner_undoes_or_redoes_what_only_the_owner_sets(desk, editor, field):
    await desk.describe_wiki(wiki=desk.wiki, **{field: "Changed"})
    for _ in range(3):
        change_id = await latest(desk)
        assert [read_change(who.ctx, change_id).can_undo for who in (desk, editor)] == [True, False]
        with pytest.raises(ForbiddenError, match="owner"):
            await editor.undo(change_id=change_id)
        await desk.undo(change_id=change_id)
    assert getattr(await desk.get_wiki(wiki=desk.wiki), field) != "Changed"


async def test_an_editor_undoes_the_owners_edit_of_the_text_without_touching_the_guide(desk, editor):
    await desk.update_wiki(wiki=desk.wiki, content="Welcome", base_revision=1)
    edit = await latest(desk)
    await desk.describe_wiki(wiki=desk.wiki, guide="Keep decisions")
    await editor.undo(change_id=edit)
    wiki = await desk.get_wiki(wiki=desk.wiki)
    assert ("Welcome" in wiki.content, wiki.guide) == (False, "Keep decisions")


async def test_an_import_sets_the_guide_only_for_the_owner_and_only_the_owner_undoes_that(desk, editor, tmp_path):
    home = desk.wiki
    await desk.open("Source")
    await desk.describe_wiki(wiki="Source", guide="Keep decisions")
    vault = Vault(desk, tmp_path / "export")
    vault.export()
    desk.wiki = editor.wiki = home
    vault.import_into(editor)
    assert (await desk.get_wiki(wiki=home)).guide == ""
    (change_id,) = vault.import_into(desk).change_ids
    for whole_import in (False, True):
        with pytest.raises(ForbiddenError):
            await editor.undo(change_id=change_id, whole_import=whole_import)


@pytest.mark.parametrize(
    ("statuses", "restored"),
    [
        (["draft", "deleted"], ["draft"]),
        (["draft", "archived"], ["draft"]),
        (["draft", "active", "deleted"], ["active"]),
        (["draft", "archived", "deleted"], ["archived", "draft"]),
        (["archived"], ["active"]),
    ],
)
async def test_a_restored_page_has_the_status_that_it_had(desk, statuses, restored):
    page = await desk.create_page(wiki="Notes", title="T", content="Text", status=statuses[0])
    for status in statuses[1:]:
        if status == "deleted":
            await desk.delete_page(page_id=page.page_id)
        else:
            page = await desk.update_page(page_id=page.page_id, base_revision=page.revision, status=status)
    assert [(await desk.restore_page(page_id=page.page_id)).status for _ in restored] == restored


async def test_a_draft_comes_back_as_one_by_undo_and_by_sync(desk, tmp_path):
    page = await desk.create_page(wiki="Notes", title="T", content="Text", status="draft")
    await desk.delete_page(page_id=page.page_id)
    await desk.undo(change_id=await latest(desk))
    assert (await desk.get_page(page_id=page.page_id)).status == "draft"
    vault = Vault(desk, tmp_path / "folder")
    vault.sync()
    await desk.delete_page(page_id=page.page_id)
    vault.write({vault.paths("T.md")[0]: "Other text\n"})
    vault.sync()
    assert (await desk.get_page(page_id=page.page_id)).status == "draft"
