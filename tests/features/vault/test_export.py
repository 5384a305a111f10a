import json
import posixpath
import re
import unicodedata
from urllib.parse import unquote

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tests.features.vault.support import picture
from tests.support.awkward import awkward_markdown
from wikifold.base.errors import ConflictError
from wikifold.wiki.files.links import with_line_feeds
from wikifold.wiki.files.manifest import MANIFEST, stem_for
from wikifold.wiki.files.schema_v3 import from_schema_v3, to_schema_v3

TITLES = [
    *("C++", "C#", "C", "c", "a/b", "a\\b", "a-b", "../../up", "..", ".hidden", "日本語", "🚀", "🎉", "CON", "nul.txt"),
    *("index", "Log", "What?", "What", "é", "e\u0301", "[x] | y", "x" * 200, "語" * 200, "README", "README.md", "yes"),
    *("Notes: 1", "50% ^ *", "Straße", "STRASSE", "__init__", "end.", "1.5", "1. First", "- dash #"),
]


def broken_links(vault):
    """As Obsidian resolves them: a wikilink by a file's name or path in any case, and a Markdown link from its file."""
    paths = vault.paths("*.md")
    names = [name.lower() for path in paths for name in {path[:-3], posixpath.basename(path)[:-3]}]
    broken = []
    for path in paths:
        text = vault.read(path)
        broken += [one for one in re.findall(r"\[\[([^\]|#\\]+)", text) if names.count(one.lower()) != 1]
        for address in re.findall(r"\]\(([^)]+)\)", text):
            target, _, anchor = address.partition("#")
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(target)))
            if target not in paths or (anchor and f"\n## {anchor}\n" not in vault.read(target)):
                broken.append(address)
    return broken


async def test_a_page_is_written_in_schema_v3_among_the_root_files(desk, story, vault):
    vault.export()

    raw = f"raw/2026-03-01-colours-{story.first}.md"
    assert vault.paths() == [
        *("concepts/Garden.md", "concepts/Zanzibar Paints.md", "graph.json", "index.md", "log.md", "projects/House.md"),
        *(raw, f"raw/2026-04-01-zanzibar-{story.second}.md", "registry.json"),
    ]
    _, front_matter, body = vault.read("concepts/Garden.md").split("---\n", 2)
    fields = yaml.safe_load(front_matter)
    assert list(fields)[:7] == ["title", "created", "updated", "type", "tags", "sources", "status"]
    assert (fields["title"], fields["type"], fields["sources"]) == ("Garden", "concept", [raw])
    assert body == (
        "\n# Garden\n\n## Executive Summary\n\n## Key Facts\n\n"
        f"- Roses grow by the wall. [Ana, 2026-03-01](../{raw}#m2)\n\n"
        "## Relations\n\n| Relation | Target | Source |\n|---|---|---|\n"
        f"| part-of | [[House]] | [Ana, 2026-03-01](../{raw}#m2) |\n\n"
        f"---\n\n## Timeline\n\n- **2026-03-01** | Learned: Roses grow by the wall.\n  [Source: [Colours](../{raw})]\n"
    )
    assert broken_links(vault) == []
    assert "- [[House]]: A red door." in vault.read("index.md")
    assert "Filed [Colours](raw/" in vault.read("log.md")
    assert len(json.loads(vault.read("graph.json"))["nodes"]) == 3
    registry = json.loads(vault.read("registry.json"))
    assert registry["entities"][registry["alias_index"]["the cottage"]]["primary_page"] == "projects/House.md"


async def test_awkward_titles_get_safe_distinct_files_and_working_links(desk, vault, elsewhere):
    ids = [
        (await desk.create_page(wiki=desk.wiki, title=title, content=f"On {n}.")).page_id
        for n, title in enumerate(TITLES)
    ]
    links = [f"- Page:{one} and [this](Page:{one})" for one in ids]
    table = f"| a |\n|---|\n| Page:{ids[1]} |\n| [[C#]] |"
    await desk.create_page(
        wiki=desk.wiki, title="Hub", type="idea", content="\n".join([*links, "", "[[a/b#x]]", "", table])
    )

    assert vault.export().problems == []

    paths = vault.paths("concepts/*")
    assert len({unicodedata.normalize("NFC", path).casefold() for path in paths}) == len(TITLES)
    for name in (path.removeprefix("concepts/") for path in paths):
        assert not re.search(r'[<>:"/\\|?*#^\[\]]|^\.|^(con|nul)\.|[ .]\.md$', name, re.IGNORECASE)
        assert len(name.encode()) < 150
    assert {"concepts/C++.md", "concepts/C sharp.md", "concepts/日本語.md", "concepts/🚀.md"} < set(paths)
    assert broken_links(vault) == []
    assert "| [[C sharp\\|C#]] |" in vault.read("ideas/Hub.md")
    assert sorted(yaml.safe_load(vault.read(path).split("---\n")[1])["title"] for path in paths) == sorted(TITLES)

    vault.write({path: vault.read(path) + "\nMore.\n" for path in [*paths, "ideas/Hub.md"]})
    vault.import_into(elsewhere)
    assert [page.replace("\\n\\nMore.", "") for page in picture(elsewhere)["pages"]] == picture(desk)["pages"]


async def test_no_file_is_overwritten_that_the_export_did_not_write(desk, story, vault, tmp_path):
    mine = {"index.md": "Mine", "projects/house.md": "Mine too", "Concepts/Garden.md": "And this"}
    vault.write(mine)
    (tmp_path / "outside").write_text("Outside")
    (vault / "log.md").symlink_to(tmp_path / "outside")
    (vault / "graph.json").symlink_to(tmp_path / "nothing")

    assert vault.export().problems == []

    assert {path: vault.read(path) for path in mine} == mine
    assert ((tmp_path / "outside").read_text(), (tmp_path / "nothing").exists()) == ("Outside", False)
    assert {"index (wikifold).md", f"projects/House ({story.house}).md"} < set(vault.paths())
    assert not (vault / "concepts").exists()
    assert broken_links(vault) == []


async def test_exporting_again_updates_its_own_files_and_spares_edited_ones(desk, story, vault):
    vault.export()
    assert vault.export().written == []
    vault.edit("concepts/Garden.md", "Roses", "Tulips")
    house = await desk.page("House")
    await desk.update_page(page_id=story.house, base_revision=house.revision, title="Home", type="entity")
    await desk.forget_transcript(transcript_id=story.second)

    outcome = vault.export()

    assert [problem.partition(":")[0] for problem in outcome.problems] == ["concepts/Garden.md"]
    assert "Tulips" in vault.read("concepts/Garden.md")
    assert vault.paths("*s/*.md") == ["concepts/Garden.md", "entities/Home.md"]
    assert [path for path, data in vault.everything().items() if b"zanzi" in data.lower()] == []
    assert vault.sync().conflicts == []
    assert "Tulips" in (await desk.page("Garden")).content
    assert f"- part-of Page:{story.house} [Ana" in (await desk.page("Garden")).content
    assert broken_links(vault) == []


async def test_a_linked_folder_or_a_forged_manifest_leads_nowhere_outside(desk, story, vault, tmp_path):
    (tmp_path / "outside").mkdir()
    (vault / "projects").symlink_to(tmp_path / "outside")

    assert "symbolic link" in vault.export().problems[0]
    assert list((tmp_path / "outside").iterdir()) == []
    assert (vault / "concepts/Garden.md").exists()

    for path in ("../outside/x.md", str(tmp_path / "outside/x.md"), ".git/hooks/pre-commit"):
        manifest = json.loads(vault.read(MANIFEST))
        manifest["files"][story.garden]["path"] = path
        vault.write({MANIFEST: json.dumps(manifest)})
        with pytest.raises(Exception, match="must be a path inside the folder"):
            vault.export()


async def test_a_folder_that_is_ahead_of_its_wiki_is_not_set_back(desk, story, vault):
    vault.export()
    vault.write({MANIFEST: json.dumps(json.loads(vault.read(MANIFEST)) | {"change_id": "2222222222"})})
    with pytest.raises(ConflictError, match="holds changes that the wiki lacks"):
        vault.export()


@given(awkward_markdown())
def test_the_shape_of_a_file_comes_off_as_it_went_on(content):
    content = with_line_feeds(content)
    assert from_schema_v3(to_schema_v3(content, "Title"), content)[0] == content.rstrip("\n")


@given(st.text(min_size=1))
def test_any_title_has_a_file_name(title):
    stem = stem_for(title)
    assert stem.isprintable()
    assert re.fullmatch(r'[^<>:"/\\|?*#^\[\]. ]([^<>:"/\\|?*#^\[\]]*[^<>:"/\\|?*#^\[\]. ])?', stem)
