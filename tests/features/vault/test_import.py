import io
import json
import zipfile

import pytest
import yaml

from tests.features.vault.support import Vault
from tests.support.traces import files_holding
from wikifold.base.errors import InvalidInputError
from wikifold.client.sync.disk import Disk, as_zip
from wikifold.markdown.links import refs_in
from wikifold.operations.folders import import_folder
from wikifold.web.views.article import ArticleQuery, read_article
from wikifold.wiki.entities.registry import entities_of
from wikifold.wiki.pages.lookup import resolve_pages

KEY = "sk-ant-api03-" + "a1B2c3D4" * 5

PROPERTIES = 'type:\n  - "[[Cities]]"\n# a comment\nrating: 07\nstatus: wip\nwhen: 2023-09-12T10:00\nid: 12\n'
OBSIDIAN = {
    ".obsidian/templates.json": '{"folder": "Templates"}',
    ".trash/Old.md": "Old",
    "Templates/Daily.md": "{{date}}",
    "Board.canvas": "{}",
    "Places/Kyoto.md": f"---\ntags: [travel]\naliases: Miyako\ncreated: 2023-09-12\n{PROPERTIES}---\n"
    "Temples. #asia/japan\n",
    "Places/Notes.md": "On places. [[Notes]]",
    "Work/Notes.md": "On work.\n\n---\n\n## Timeline\n\n- **2020-01-02** | Just content.\n",
    "Work/Plan.md": "[[Notes]] [[Places/Notes|those]] [[kyoto#Temples]] [[Miyako]] ![[Empty]] "
    "[[__init__]] [[Nowhere]]\n\n"
    "[Go](../Places/Kyoto.md#Old%20town) [web](https://example.com/Kyoto.md) `[[Notes]] #code` #1 a#b\n",
    "__init__.md": "Python.",
    "Empty.md": "",
    "index.md": "My own index.",
}
WIKI_KB = {
    **dict.fromkeys(
        ["SCHEMA.md", "RESOLVER.md", "index.md", "log.md", "raw/a.md", "src/b.md", "system/c.md"], "# No page"
    ),
    "entities/acme-corp.md": "---\ntitle: Acme: the company\ntype: entity\nstatus: draft\ntags: [a, b]\n"
    "sources: [raw/a.md]\ncontent_hash: abc\n---\n\n# Acme\n\n## Executive Summary\nMakes anvils.\n\n"
    "## Key Facts\n- \n\n"
    "## Relations\n| 关系 | 目标 | 说明 |\n|---|---|---|\n| created-by | [[wile-e]] | Founder |\n"
    "| related | [[]] | |\n\n"
    "---\n\n## Timeline- **2026-04-18** | Grew\n  [Source: a blog, 2026]\n\n- **2026-04-12** | Founded\n",
    "people/wile-e.md": "---\ntitle: Wile E. Coyote\n---\n# Wile\n\n> **compiled-truth**: A genius.\n"
    "> **aliases**: Wile, 威利\n\n"
    "## Timeline\n\n| 时间 | 事件 |\n|---|---|\n| 2025-03 | Fell |\n\n## Gear\n\nRockets.\n",
    "registry.json": json.dumps(
        {
            "entities": {
                "ent_1": {
                    "canonical_name": "Acme",
                    "aliases": ["acme", "ACo"],
                    "primary_page": "entities/acme-corp.md",
                },
                "ent_2": {"canonical_name": "Road Runner", "type": "person", "primary_page": "../../etc/passwd"},
                "ent_3": {"aliases": ["nameless"]},
            }
        }
    ),
}


def targets(desk, page):
    """The first words of each page that this one links, in order."""
    with desk.services.database.reading() as session:
        found = resolve_pages(session, desk.wiki, refs := refs_in(page.content))
        return [found[ref].summary or found[ref].title if ref in found else None for ref in refs]


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data


@pytest.mark.both_databases
async def test_an_obsidian_vault_keeps_its_bodies_properties_and_links(desk, vault, tmp_path):
    taken = vault.write(OBSIDIAN).import_into(desk)

    assert (taken.flavour, taken.counts["new"], taken.problems) == ("markdown", 7, [])
    pages = await desk.pages()
    kyoto = pages["Kyoto"]
    assert (kyoto.content, kyoto.tags, kyoto.shelf) == ("Temples. #asia/japan\n", ["travel", "asia/japan"], "Places")
    assert pages["Plan"].tags == []
    assert targets(desk, pages["Plan"]) == [
        *("On work.", "On places.", "Temples.", "Temples.", "Empty", "Python.", None),
        "Temples.",
    ]
    assert "[[Places/Notes|those]] [[kyoto#Temples]] [[Miyako]] ![[Empty]]" in pages["Plan"].content
    assert "(https://example.com/Kyoto.md) `[[Notes]] #code`" in pages["Plan"].content
    assert all(page.timeline == [] for page in pages.values())
    assert vault.import_into(desk).change_ids == []

    out = Vault(desk, tmp_path / "out")
    out.export()
    assert PROPERTIES in out.read("concepts/Kyoto.md")
    fields = yaml.safe_load(out.read("concepts/Kyoto.md").split("---\n")[1])
    assert (fields["status"], fields["aliases"], str(fields["created"])) == ("wip", ["Miyako"], "2023-09-12")
    assert "[Go](Kyoto.md#Old%20town)" in out.read("concepts/Plan.md")


async def test_wiki_kb_pages_of_each_version_and_its_registry(desk, vault):
    taken = vault.write(WIKI_KB).import_into(desk)

    assert (taken.flavour, taken.counts["new"], taken.counts["entities"]) == ("wiki-kb", 2, 2)
    assert "entities/acme-corp.md: its front matter is not valid YAML (title)" in taken.notices[0]
    assert taken.problems == ["registry.json: 1 of its entities have no name, or one that is too long."]
    acme, wile = (await desk.pages()).values()
    assert (acme.title, acme.type, acme.status, acme.tags) == ("Acme: the company", "entity", "draft", ["a", "b"])
    assert acme.content.endswith("| related | [[]] | |\n")
    assert [(one.date, one.event) for one in acme.timeline] == [
        ("2026-04-18", "Grew (source: a blog, 2026)"),
        ("2026-04-12", "Founded"),
    ]
    assert targets(desk, acme) == [wile.summary]
    assert (wile.type, [(one.date, one.event) for one in wile.timeline]) == ("person", [("2025-03", "Fell")])
    assert wile.content.endswith("威利\n\n## Gear\n\nRockets.\n")
    with desk.services.database.reading() as session:
        assert [(one.names, one.type, one.page_id) for one in entities_of(session, desk.wiki)] == [
            (["Acme", "ACo"], "entity", acme.page_id),
            (["Road Runner"], "person", None),
        ]
    assert vault.import_into(desk).change_ids == []

    vault.edit("entities/acme-corp.md", "Founded\n", "Founded\n- **2026-05-01** | Sold\n")
    vault.import_into(desk)
    assert [one.event[:4] for one in (await desk.page(acme.title)).timeline] == ["Sold", "Grew", "Foun"]


async def test_an_alexandria_wiki(desk, vault):
    files = dict.fromkeys(["index.md", "log.md", "CLAUDE.md", "AGENTS.md", "raw/chat.md", "search-index.json"], "{}")
    files |= {
        ".alexandria.json": '{"wikiName": "Mine", "wikiPath": "/etc"}',
        "wiki/ml/attention.md": "---\ntitle: Attention\ntags: [#ml, #nlp]\n---\nSee [[wiki/ml/self-attention]].\n",
        "wiki/ml/self-attention.md": "# Self-Attention\n\nTokens look at each other.\n",
    }
    assert vault.write(files).import_into(desk).flavour == "alexandria"

    pages = await desk.pages()
    assert list(pages) == ["Attention", "Self-Attention"]
    assert (pages["Attention"].tags, pages["Attention"].shelf) == (["ml", "nlp"], "ml")
    assert pages["Attention"].content == "See [[wiki/ml/self-attention]].\n"
    assert targets(desk, pages["Attention"]) == ["Tokens look at each other."]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
async def test_a_file_saved_on_windows_is_the_same_page(desk, vault, encoding):
    text = "---\ntitle: Café\n---\nNous avons pris un café près de la gare, et il était vraiment très bon ce matin.\n"
    taken = vault.write({"a.MD": text.replace("\n", "\r\n").encode(encoding)}).import_into(desk)
    assert ["read as Windows-1252" in notice for notice in taken.notices] == [True] * (encoding == "cp1252")
    assert (await desk.page("Café")).content == text.partition("\n---\n")[2]


async def test_importing_again_merges_changes_and_tells_vaults_apart(desk, vault, tmp_path):
    vault.write({"README.md": "One.\n\nTwo.\n\nThree.\n", "a.md": "A", "b.md": "B"}).import_into(desk)
    await desk.edit(await desk.page("README"), "One.", "First.")
    await desk.delete_page(page_id=(await desk.page("b")).page_id)
    vault.edit("README.md", "Three.", "Third.")
    (vault / "a.md").rename(vault / "moved.md")

    counts = vault.import_into(desk).counts
    assert (counts["updated"], counts["restored"]) == (1, 1)
    assert {title: page.content for title, page in (await desk.pages()).items()} == {
        "a": "A",
        "b": "B",
        "README": "First.\n\nTwo.\n\nThird.\n",
    }
    vault.root.rename(tmp_path / "renamed")
    assert Vault(desk, tmp_path / "renamed").import_into(desk).change_ids == []
    renamed = Vault(desk, tmp_path / "renamed").write({"moved.md": "AA", "a.md": "New"})
    counts = renamed.import_into(desk).counts
    assert (counts["updated"], counts["new"]) == (1, 1)
    other = Vault(desk, tmp_path / "other").write({"README.md": "Another."})
    assert other.import_into(desk).counts["new"] == 1


async def test_undoing_an_import_or_its_properties(desk, vault, tmp_path):
    (first,) = vault.write({"a.md": "---\nrating: 1\n---\nA"}).import_into(desk).change_ids
    (second,) = vault.write({"a.md": "---\nrating: 2\n---\nA"}).import_into(desk).change_ids
    out = Vault(desk, tmp_path / "out")

    await desk.undo(change_id=second)
    out.export()
    assert "rating: 1\n" in out.read("concepts/a.md")
    await desk.undo(change_id=first)
    assert await desk.pages() == {}
    assert vault.import_into(desk).counts["new"] == 1


async def test_what_cannot_be_read_is_reported_and_the_rest_goes_on(desk, vault, tmp_path, monkeypatch):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/private.md").write_text("Outsideword")
    vault.write(
        {
            "good.md": f"---\ntoken: {KEY}\n---\nThe key is {KEY}. [[../outside/private]] [x](../outside/private.md)",
            "bad yaml.md": "---\ntitle: [unclosed\nkept: {{x}}\n\ttab: 1\nfine: yes\n---\nBody.",
            "rules.md": "---\nJust text\n---\nMore.",
            "deep.md": f"---\na: {'[' * 100_000}\n---\nDeep.",
            "binary.md": b"\x89PNG\r\n\x1a\n" + bytes(range(256)),
            "huge.md": "word " * 200_001,
            "locked.md": "Locked.",
        }
    )
    (vault / "link.md").symlink_to(tmp_path / "outside/private.md")
    (vault / "linked").symlink_to(tmp_path / "outside")
    read = Disk.read

    def refuse(disk, path):  # permissions mean nothing to root
        if path == "locked.md":
            raise PermissionError(13, "Permission denied")
        return read(disk, path)

    monkeypatch.setattr(Disk, "read", refuse)
    outcome = vault.sync()

    assert sorted(problem.partition(":")[0] for problem in outcome.problems) == ["binary.md", "huge.md", "locked.md"]
    assert {notice.partition(":")[0] for notice in outcome.notices} >= {"bad yaml.md", "link.md", "linked", "good.md"}
    pages = await desk.pages()
    assert list(pages) == ["[unclosed", "deep", "good", "rules"]
    assert (pages["[unclosed"].content, pages["rules"].content) == ("Body.", "---\nJust text\n---\nMore.")
    for words in (KEY, "Outsideword"):
        assert files_holding(desk.services.settings.home, words) == []
    out = Vault(desk, tmp_path / "out")
    out.export()
    assert yaml.safe_load(out.read("concepts/unclosed.md").split("---\n")[1])["kept"].startswith("{{x}}")


async def test_a_zip_is_read_without_its_outer_folder_and_nothing_outside_it(desk):
    link = zipfile.ZipInfo("Vault/link.md")
    link.external_attr = 0o120777 << 16
    files = {"Vault\\a.md": "A", "../up.md": "Up", "/etc/abs.md": "Abs", link: "/etc/passwd", "__MACOSX/._a.md": "x"}

    taken = import_folder(desk.ctx, desk.wiki, zipped(files))

    assert {title: page.shelf for title, page in (await desk.pages()).items()} == {"a": ""}
    assert (len(taken.problems), len(taken.notices)) == (2, 1)
    with pytest.raises(InvalidInputError, match="not a zip"):
        import_folder(desk.ctx, desk.wiki, io.BytesIO(b"# Markdown"))


async def test_a_cloud_drives_conflicts_in_a_zip_are_left_out(desk):
    copies = ["a (Ana's conflicted copy 2026-05-01).md", "a.sync-conflict-20260501-101500-ABCDEFG.md"]

    taken = import_folder(desk.ctx, desk.wiki, zipped(dict.fromkeys(["a.md", *copies], "A")))

    assert list(await desk.pages()) == ["a"]
    assert [notice.partition(":")[0] for notice in taken.notices] == copies


async def test_a_forged_record_reaches_nothing_in_another_wiki(desk, story, vault):
    vault.export()
    for path in vault.paths("raw/*"):
        (vault / path).unlink()
    stranger = desk.stranger()
    stranger.wiki = (await stranger.create_wiki(name="Theirs")).wiki_id
    before = await desk.pages()
    vault.edit("projects/House.md", "4 metres", "9 metres")

    vault.import_into(stranger)

    assert await desk.pages() == before
    house = next(page for page in (await stranger.list_pages(wiki=stranger.wiki)).pages if page.title == "House")
    assert (await stranger.explain_statement(page_id=house.page_id, words="door")).statements[0].quotes == []


async def test_a_damaged_record_costs_only_what_the_file_does_not_show(desk, story, vault, elsewhere):
    vault.export()
    record = json.loads(vault.read(f".wikifold/pages/{story.house}.json"))
    for statement in record["statements"]:
        statement |= {"state": "superseded", "successor_id": statement["id"]}
    vault.write({f".wikifold/pages/{story.house}.json": json.dumps(record)})
    with pytest.raises(InvalidInputError, match="in a circle"):
        vault.import_into(elsewhere)

    taken = vault.write({f".wikifold/pages/{story.house}.json": "{"}).import_into(elsewhere)

    assert (taken.counts["new"], len(taken.problems)) == (3, 1)
    assert (await elsewhere.explain_statement(page_id=story.house, words="roof")).statements[0].quotes


async def test_properties_are_shown_searched_and_linked(desk, vault):
    vault.write({"Film.md": '---\ndirector:\n  - "[[Ridley]]"\nyear: 1982\n---\n', "Ridley.md": "A man."}).import_into(
        desk
    )
    film, ridley = (await desk.pages()).values()

    assert film.properties == 'director:\n  - "[[Ridley]]"\nyear: 1982\n'
    assert (await desk.search(wiki=desk.wiki, query="1982", mode="keyword")).results[0].title == "Film"
    await desk.update_page(page_id=film.page_id, base_revision=1, content="Seen twice.")
    assert [page.title for page in read_article(desk.ctx, ridley.page_id, ArticleQuery()).backlinks] == ["Film"]
    shown = dict(read_article(desk.ctx, film.page_id, ArticleQuery()).properties)
    assert f'href="/pages/{ridley.page_id}"' in shown["director"]


@pytest.mark.parametrize(
    "copy",
    [
        "a (Ana's conflicted copy 2026-05-01).md",
        "a (conflicted copy 2026-05-01 093000).md",
        "a (Conflicted copy Ana's iPad 202605010930).md",
        "a.sync-conflict-20260501-093000-ABCDEFG.md",
        "a_conflict-20260501-093000.md",
    ],
)
async def test_a_conflict_copy_in_a_zip_is_no_page(desk, copy):
    with as_zip([("a.md", b"A"), (copy, b"B"), ("Conflict of 2026.md", b"C")]) as data:
        (notice,) = import_folder(desk.ctx, desk.wiki, data).notices
    assert (notice.startswith(copy), list(await desk.pages())) == (True, ["a", "Conflict of 2026"])
