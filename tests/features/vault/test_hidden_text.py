import pytest

from tests.support.desk import Desk
from tests.support.invariants import assert_sound
from tests.support.plans import add, read_briefing, supersede
from tests.support.traces import files_holding
from wikifold.base import redaction
from wikifold.base.redaction.private import drop_private
from wikifold.features.mirrors.runner import portable_markdown
from wikifold.librarian.briefing import self_quotes
from wikifold.store.tables import Evidence, Page, Statement
from wikifold.wiki.files.private_text import with_private_text

NOTE = """# Roof

<private>
Zanzibar first.
</private>

- The roof is slate. %% ask Quillon %%
- The gutter is zinc <private>Zanzibar second</private> and old.

%%
Quillon knows [[Attic]].

Quillon again.
%%

<private>Zanzibar third, never closed
"""


async def test_a_synced_file_keeps_what_it_hides_when_the_librarian_edits_its_page(desk, model, vault):
    vault.write({"Roof.md": NOTE}).sync()
    for fact, old in (("The roof is tile.", "roof is slate"), ("The roof is thatch.", "roof is tile")):
        model.script.append(lambda r, f=fact, o=old: {"supersede": [supersede(read_briefing(r.briefing).handle(o), f)]})
        await desk.file(fact)
        vault.sync()
    (path,) = vault.paths("Roof.md")
    text = vault.read(path)
    assert "The roof is thatch." in text
    assert (text.count("Zanzibar"), text.count("Quillon")) == (3, 3)
    assert "zinc <private>Zanzibar second</private> and old" in text
    assert vault.drift() == []
    assert not vault.sync().counts
    assert_sound(desk)

    model.respond = {"sentences": []}
    await desk.ask(wiki="Notes", question="What is the roof?")
    with desk.services.database.reading() as session:
        (page,) = desk.rows(Page)
        shown = [portable_markdown(desk.services, session, page), page.summary, [sent.body for sent in model.requests]]
    assert "Quillon" not in str(shown)
    assert (await desk.search(wiki="Notes", query="Quillon")).results == []
    assert files_holding(desk.services.settings.home, "Zanzibar") == []


@pytest.mark.parametrize(
    "new", ["", "---\nid: 1\n---\nOther.\n", drop_private(NOTE).replace("gutter", "pipe") + "More.\n"]
)
def test_private_text_survives_any_rewriting_and_is_no_edit(new):
    restored = with_private_text(NOTE, new)
    assert restored.count("Zanzibar") == 3
    assert drop_private(restored) == new


async def test_an_export_from_laxer_rules_keeps_its_statements_and_their_sources(desk, model, vault, monkeypatch):
    fact = "The router's password was changed to Hunter2xy9 in May."
    with monkeypatch.context() as laxer:
        for module in (redaction, self_quotes):
            laxer.setattr(module, "find_secrets", lambda text: [])
        model.script.append({"pages": [{"page": "new1", "title": "Router"}], "add": [add("new1", fact)]})
        await desk.file(fact)
        vault.export()
    other = await Desk(desk.services).open("Copy")
    vault.import_into(other)
    (statement,) = desk.rows(Statement, Statement.wiki_id == other.wiki)
    (evidence,) = desk.rows(Evidence, Evidence.statement_id == statement.id)
    assert (statement.state, statement.by_hand) == ("current", False)
    assert statement.text == evidence.quote == fact.replace("Hunter2xy9", "[redacted password]")
    assert_sound(desk)


async def test_editing_a_file_that_was_synced_under_laxer_rules_is_no_conflict(desk, vault, monkeypatch):
    with monkeypatch.context() as laxer:
        laxer.setattr(redaction, "find_secrets", lambda text: [])
        vault.write({"Roof.md": "The roof is slate. Log in with password Hunter2xy9.\n"}).sync()
    vault.edit("Roof.md", "slate", "tile")
    assert vault.sync().conflicts == []
    assert (await desk.page("Roof")).content == "The roof is tile. Log in with password [redacted password].\n"
    assert "Hunter2xy9" in vault.read("Roof.md")


SECRET = "<private>Zanzibar.</private>"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Ana works in Leeds. @\n", "Ana works in Hull. @\n"),
        ("Ana works in Leeds. @ She rows.\n", "# Ana\n\nAna now teaches in Hull. @ She rows.\n"),
        ("Ana is in Leeds @ today.\n", "Ana is in New York @ today.\n"),
        ("@ Ana works in Leeds.\n", "# Ana\n\n@ Bea works in Leeds.\n"),
        ("- Ana rows. @\n- Bea sings.\n- Cy cooks.\n", "- Bea sings.\n- Cy cooks.\n- Ana rows. @\n"),
        ("- Ana rows on Monday.\n- Ana rows on Friday. @\n", "- Ana runs on Monday.\n- Ana runs on Friday. @\n"),
        ("---\npay: @\n---\nOne.\n", "---\nid: 1\npay: @\n---\nTwo.\n"),
        ('---\naliases: ["Bo", "@"]\n---\nOne.\n', '---\nid: 1\naliases: ["Bo", "Cy", "@"]\n---\nTwo.\n'),
    ],
)
def test_private_text_stays_in_its_line_when_that_is_edited_or_moved(old, new):
    public = drop_private(new.replace(', "@"', "").replace("@", SECRET))
    assert with_private_text(old.replace("@", SECRET), public) == new.replace("@", SECRET)


@pytest.mark.parametrize("aliases", [f'["{SECRET}"]', f"\n  - Tarn\n  - {SECRET}"])
async def test_private_properties_stay_in_the_front_matter(desk, vault, aliases):
    properties = f"depth: {SECRET}\naliases: {aliases}\n"
    vault.write({"Lake.md": f"---\n{properties}---\nThe lake is cold. {SECRET}\n"}).sync()
    await desk.edit_page(page_id=(await desk.page("Lake")).page_id, find="cold", text="warm")
    vault.sync()
    _, front_matter, body = vault.read("Lake.md").split("---\n", 2)
    assert (f"depth: {SECRET}\n" in front_matter, f"aliases: {aliases}\n" in front_matter) == (True, True)
    assert (body.count(SECRET), f"The lake is warm. {SECRET}\n" in body) == (1, True)
    assert not vault.sync().counts
    vault.edit("Lake.md", "warm", "deep")
    assert vault.sync().conflicts == []
    assert files_holding(desk.services.settings.home, "Zanzibar") == []
    assert_sound(desk)
