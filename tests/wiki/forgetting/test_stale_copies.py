"""Text that was copied before a forgetting comes back without the forgotten words, and with its new ones."""

import textwrap
from itertools import product

import pytest
from sqlmodel import delete

from tests.features.vault.support import Vault
from tests.support.invariants import assert_sound
from tests.support.plans import add
from tests.support.traces import files_holding, rows_with
from wikifold.base.errors import ConflictError
from wikifold.store.tables import Page, Wiki
from wikifold.store.tables.wikis import Fingerprint
from wikifold.web.views import drafts
from wikifold.wiki.forgetting.stale import StaleCopy

MARK = "Zebracorn"
PRIVATE = f"The gate code comes from {MARK} in the village."
SUMMARY = f"The roof is flat. {MARK} looks after the gate and sets its code every month."
MINE = "Ask Bo about the gutters."


@pytest.fixture
async def house(desk, model):
    """A page whose title, summary, tag, heading and one statement owe a name to one conversation."""
    model.script = [{"pages": [{"page": "new1", "title": "House"}], "add": [add("new1", "The roof is flat.")]}]
    page_id = (await desk.file("The roof is flat.")).receipt.pages[0].page_id
    described = {"page": page_id, "title": f"House and {MARK}", "summary": SUMMARY, "tags": [MARK]}
    model.script = [{"pages": [described], "add": [add(page_id, PRIVATE, heading=MARK)]}]
    desk.private = (await desk.file(PRIVATE)).transcript_id
    return page_id


@pytest.fixture(params=["transcript", "text"])
def forget(request, desk):
    async def run():
        if request.param == "text":
            return await desk.forget_text(wiki=desk.wiki, text=MARK)
        return await desk.forget_transcript(transcript_id=desk.private)

    return run


def assert_gone(desk):
    assert rows_with(desk.services, MARK) == []
    assert_sound(desk)


def save_twice(desk, open_editor, draft):
    """As a person does: the first time shows the merged text, which they save as it is."""
    conflict = drafts.save(desk.ctx, open_editor(), draft)
    assert MARK.lower() not in str(conflict).lower()
    assert (conflict.overlaps, "forgotten" in conflict.notice) == (False, True)
    assert drafts.save(desk.ctx, open_editor(), conflict.merged) is None


EDITS = {
    "a new bullet": lambda text: text.replace("### ", f"- {MINE}\n\n### "),
    "at the top": lambda text: f"{MINE}\n\n{text}",
    "at the end": lambda text: f"{text}\n{MINE}\n",
    "after a citation": lambda text: f"{text.rstrip()} {MINE}\n",
    "before a citation": lambda text: text.replace("the village.", f"the village. {MINE}"),
    "in the summary": lambda text: text.replace("every month.", f"every month. {MINE}"),
    "with a browser's line endings": lambda text: f"{text}\n{MINE}\n".replace("\n", "\r\n"),
}


@pytest.mark.parametrize("edit", EDITS)
async def test_an_open_tab_keeps_only_what_was_typed(desk, house, forget, edit):
    draft = drafts.edit_page(desk.ctx, house).saved
    await forget()
    typed = draft.model_copy(update={"content": EDITS[edit](draft.content), "tags": f"{draft.tags}, mine"})
    conflict = drafts.save(desk.ctx, drafts.edit_page(desk.ctx, house), typed)

    assert MARK.lower() not in str(conflict).lower()
    assert (MINE in conflict.merged.content, "The roof is flat." in conflict.merged.content) == (True, True)
    assert conflict.merged.content.count("## Executive Summary") <= 1
    assert (conflict.merged.title, conflict.merged.tags, conflict.overlaps) == ("House", "mine", False)
    drafts.save(desk.ctx, drafts.edit_page(desk.ctx, house), conflict.merged)
    assert_gone(desk)


@pytest.mark.parametrize(
    ("old", "new"), [("looks after", "looked after"), ("the village", "the town"), ("comes from", "is always set by")]
)
async def test_touching_up_a_forgotten_sentence_does_not_save_it(desk, house, forget, old, new):
    draft = drafts.edit_page(desk.ctx, house).saved
    await forget()
    typed = draft.model_copy(update={"content": draft.content.replace(old, new), "title": f"Houses and {MARK}"})
    conflict = drafts.save(desk.ctx, drafts.edit_page(desk.ctx, house), typed)
    assert MARK.lower() not in str(conflict).lower()


async def test_a_new_title_and_a_sentence_like_the_forgotten_one_are_kept(desk, house):
    draft = drafts.edit_page(desk.ctx, house).saved
    await desk.forget_transcript(transcript_id=desk.private)
    alike = "The gate code comes from Bo in the village."
    typed = draft.model_copy(update={"content": f"{draft.content}\n{alike}\n", "title": "Our home"})
    save_twice(desk, lambda: drafts.edit_page(desk.ctx, house), typed)
    assert alike in (await desk.page("Our home")).content


@pytest.mark.parametrize("edit", ["a new bullet", "at the end"])
async def test_a_forgetting_that_left_only_tombstones_holds_too(desk, house, edit):
    draft = drafts.edit_page(desk.ctx, house).saved
    await desk.forget_transcript(transcript_id=desk.private)
    with desk.services.database.writing() as session:
        session.exec(delete(Fingerprint))
    typed = draft.model_copy(update={"content": EDITS[edit](draft.content)})
    save_twice(desk, lambda: drafts.edit_page(desk.ctx, house), typed)
    assert MINE in (await desk.page("House")).content
    assert_gone(desk)


async def test_a_tab_on_the_wikis_own_text(desk, house, forget):
    line = (await desk.get_page(page_id=house)).content.splitlines()[-1]
    await desk.update_wiki(wiki=desk.wiki, content=f"See [[House and {MARK}]].\n\n{line}\n", base_revision=1)
    draft = drafts.edit_wiki(desk.ctx, desk.wiki).saved
    await forget()
    typed = draft.model_copy(update={"content": f"{MINE}\n\n{draft.content}"})
    save_twice(desk, lambda: drafts.edit_wiki(desk.ctx, desk.wiki), typed)
    assert MINE in (await desk.get_wiki(wiki=desk.wiki)).content
    assert_gone(desk)


async def test_the_tab_of_an_erased_page_offers_what_was_typed_as_a_new_page(desk, model):
    model.script = [{"pages": [{"page": "new1", "title": MARK}], "add": [add("new1", PRIVATE)]}]
    private = await desk.file(PRIVATE)
    page_id = private.receipt.pages[0].page_id
    draft = drafts.edit_page(desk.ctx, page_id).saved
    await desk.forget_transcript(transcript_id=private.transcript_id)

    _, left = drafts.rescue_deleted_draft(
        desk.ctx, page_id, draft.model_copy(update={"content": f"{draft.content}- {MINE}\n"})
    )
    assert (MARK in str(left), MINE in left.content) == (False, True)


async def test_an_agent_that_sends_its_old_text_with_the_new_revision(desk, house, forget):
    old = await desk.get_page(page_id=house)
    await forget()
    stale = {"page_id": house, "content": f"{old.content}- {MINE}\n", "title": old.title, "tags": old.tags}
    with pytest.raises(ConflictError):
        await desk.update_page(base_revision=old.revision, **stale)

    page = await desk.update_page(base_revision=old.revision + 1, **stale)
    assert (MINE in page.content, "forgotten" in page.notice) == (True, True)
    line = old.content.splitlines()[-1]
    await desk.edit_page(page_id=house, find=f"- {MINE}", text=f"- {MINE}\n{line}")
    await desk.create_page(wiki=desk.wiki, title="Copy", content=old.content)
    assert_gone(desk)


async def test_a_person_may_write_it_again(desk, house, forget):
    await forget()
    page = await desk.get_page(page_id=house)
    content = f"{page.content}\n{PRIVATE}\n"
    page = await desk.update_page(page_id=house, base_revision=page.revision, content=content, title=MARK)
    assert (page.content, page.title, page.notice) == (content, MARK, "")


@pytest.fixture
async def synced(desk, house, tmp_path):
    await desk.create_page(wiki=desk.wiki, title="Index", content=f"See [House and {MARK}](Page:{house}).\n")
    await desk.register_entity(wiki=desk.wiki, name="Bo")
    vault = Vault(desk, tmp_path / "vault")
    vault.sync()
    return vault


@pytest.mark.parametrize("pulled_first", [False, True])
async def test_stale_buffers_saved_into_a_synced_folder(desk, house, forget, synced, pulled_first):
    buffers = {path: synced.read(path) for path in synced.paths("concepts/*.md")}
    await forget()
    if pulled_first:
        synced.sync()
    synced.write({path: text.replace("\n\n---", f"\n\n{MINE}\n\n---", 1) for path, text in buffers.items()})
    assert all(MINE in synced.read(path) for path in buffers)

    report = synced.sync()

    assert ("forgotten" in str(report.notices), report.conflicts) == (True, [])
    pages = await desk.pages()
    assert {title: MINE in page.content for title, page in pages.items()} == {"House": True, "Index": True}
    assert (files_holding(synced.root, MARK), MARK in str(synced.paths())) == ([], False)
    assert_gone(desk)


@pytest.mark.parametrize("typed", ["", MINE])
async def test_a_stale_buffer_of_an_erased_page_and_of_the_registry(desk, model, tmp_path, typed):
    await desk.file("The roof is flat.")
    named = {"name": [{"name": f"{MARK} Ltd", "page": "new1"}], "add": [add("new1", PRIVATE)]}
    model.script = [{"pages": [{"page": "new1", "title": MARK, "summary": f"{MARK} sets the code."}]} | named]
    private, vault = await desk.file(f"{PRIVATE} That is {MARK} Ltd."), Vault(desk, tmp_path / "vault")
    vault.sync()
    buffers = {path: vault.read(path) + "\n" for path in (*vault.paths(f"*/{MARK}.md"), "registry.json", "index.md")}
    await desk.forget_transcript(transcript_id=private.transcript_id)
    vault.sync()

    vault.write({path: text + typed * (MARK in path) for path, text in buffers.items()}).sync()

    assert [typed in page.content for title, page in (await desk.pages()).items() if title != "Notes"] == [True] * bool(
        typed
    )
    assert (files_holding(vault.root, MARK), MARK in str(vault.paths())) == ([], False)
    assert_gone(desk)


async def test_a_persons_own_note_that_is_imported_again_with_an_edit(desk, tmp_path):
    vault = Vault(desk, tmp_path / "notes").write({"Gate.md": f"{PRIVATE}\n\nThe roof is flat.\n"})
    vault.import_into(desk)
    await desk.forget_text(wiki=desk.wiki, text=MARK)
    vault.edit("Gate.md", "flat", "steep")
    assert "Gate.md" in vault.import_into(desk).notices[0]
    assert "steep" in (await desk.page("Gate")).content
    assert_gone(desk)


BURIED = "We buried all of our savings last winter, and the box is under the Paulownia tree behind the shed."


@pytest.mark.parametrize("written", [BURIED, textwrap.fill(BURIED, 40)])
@pytest.mark.parametrize(("bullet", "indent"), [("- ", "  "), ("* ", ""), ("1. ", "   "), ("> ", "> "), ("", "")])
async def test_a_sentence_goes_whole_however_it_was_wrapped(desk, model, written, bullet, indent):
    model.script = [{"pages": [{"page": "new1", "title": "Garden"}], "add": [add("new1", "The roses are red.")]}]
    page_id = (await desk.file("The roses are red.")).receipt.pages[0].page_id
    model.script = [{"add": [add(page_id, written)]}]
    private = await desk.file(written)
    kept, _, statement = (await desk.page("Garden")).content.partition("- We buried")
    kept = kept.rstrip()
    await desk.forget_transcript(transcript_id=private.transcript_id)
    for width, ending in product(range(20, 130, 7), ["\n", "\r\n"]):
        words = " ".join(f"We buried{statement} {MINE}".split())
        lines = textwrap.wrap(
            words,
            width,
            initial_indent=bullet,
            subsequent_indent=indent,
            break_long_words=False,
            break_on_hyphens=False,
        )
        with desk.services.database.reading() as session:
            copy = StaleCopy(session, session.get(Wiki, desk.wiki), session.get(Page, page_id), None)
            cleaned = copy.content(f"{kept}\n\n{ending.join(lines)}\n")
        assert cleaned.startswith(kept)
        assert [word for word in cleaned[len(kept) :].split() if word != bullet.strip()] == MINE.split()


async def test_a_synced_file_that_a_formatter_wrapped_restores_nothing(desk, house, forget, tmp_path):
    vault = Vault(desk, tmp_path / "vault")
    vault.sync()
    (path,) = vault.paths("*House*")
    _, front_matter, body = vault.read(path).split("---\n", 2)
    await forget()
    vault.sync()
    wrapping = {"subsequent_indent": "  ", "break_long_words": False, "break_on_hyphens": False}
    wrapped = "\n".join(line if line[:1] == "#" else textwrap.fill(line, 24, **wrapping) for line in body.split("\n"))
    (path,) = vault.paths("*House*")
    vault.write({path: f"---\n{front_matter}---\n{wrapped}"}).sync()
    assert "]()" not in (await desk.page("House")).content
    assert_gone(desk)
