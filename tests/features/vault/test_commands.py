"""The commands, the web and git, against a running service."""

import asyncio
import io
import json
import subprocess
import zipfile

import pytest

from tests.support.service import eventually

KEY = "sk-ant-api03-" + "a1B2c3D4" * 5


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/Roof.md").write_text("It is high.\n\nSee [[Gate]].\n")
    (tmp_path / "folder/Gate.md").write_text("It is green.\n")
    return tmp_path / "folder"


@pytest.fixture
def without_git_settings(service, monkeypatch):
    for name in ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"):
        monkeypatch.setitem(service.environment, name, "/dev/null")


def git(folder, *arguments):
    return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True, check=True).stdout


def page(service, wiki, title):
    with service.http() as http:
        heads = http.get(f"/api/v1/wikis/{wiki}/pages").json()["pages"]
        found = next((head["page_id"] for head in heads if head["title"] == title), None)
        return found and http.get(f"/api/v1/pages/{found}").json()


def edit(service, wiki, title, old, new):
    with service.http() as http:
        page_id = page(service, wiki, title)["page_id"]
        http.post(f"/api/v1/pages/{page_id}/edit", json={"find": old, "text": new}).raise_for_status()


def test_import_export_and_check(service, folder, tmp_path):
    imported = service.cli("import", folder, "--wiki", "Moved", "--json")
    assert (imported.returncode, json.loads(imported.stdout)["counts"]["new"]) == (0, 2)
    out = tmp_path / "new/out"
    assert service.cli("export", out, "--wiki", "Moved").stdout.endswith(
        "2 pages and 0 transcripts. 6 files written.\n"
    )
    assert service.cli("sync", out, "--check").returncode == 0

    edit(service, "Moved", "Gate", "green", "blue")
    checked = service.cli("sync", out, "--check")
    assert (checked.returncode, "concepts/Gate.md: changed in the wiki" in checked.stdout) == (1, True)
    assert "green" in (out / "concepts/Gate.md").read_text()

    refused = service.cli("sync", out, "--wiki", "Another")
    assert (refused.returncode, refused.stderr.count("\n")) == (4, 1)
    assert "belongs to another wiki" in refused.stderr


def test_a_mass_deletion_waits_for_yes(service, folder):
    service.cli("sync", folder, "--wiki", "Emptied")
    with service.http() as http:
        for title in ("Roof", "Gate"):
            http.delete(f"/api/v1/pages/{page(service, 'Emptied', title)['page_id']}").raise_for_status()

    held = service.cli("sync", folder)
    assert (held.returncode, "Kept 2 files" in held.stderr, (folder / "Gate.md").exists()) == (4, True, True)

    assert (service.cli("sync", folder, "--yes").returncode, (folder / "Gate.md").exists()) == (0, False)
    assert (folder / ".wikifold/kept/originals/Gate.md").read_text() == "It is green.\n"


def test_the_zip_from_the_web_goes_back_in_through_its_form(service, folder):
    service.cli("import", folder, "--wiki", "Zipped ✓")
    with service.http() as http:
        http.post("/api/v1/wikis", json={"name": "Unzipped"})
        assert "Download a zip" in http.get("/wikis/Zipped ✓/folder").text
        download = http.get("/wikis/Zipped ✓/folder.zip")
        assert download.headers["content-disposition"].endswith("Zipped%20%E2%9C%93.zip")
        assert "concepts/Roof.md" in zipfile.ZipFile(io.BytesIO(download.content)).namelist()

        shown = http.post("/wikis/Unzipped/folder/uploads", files={"file": ("wiki.zip", download.content)})
        assert "Imported. Pages: 2 new." in shown.text
        refused = http.post("/wikis/Unzipped/folder/uploads", files={"file": ("notes.md", b"# Notes")})
        assert (refused.status_code, "not a zip" in refused.text) == (422, True)


def test_git_gets_each_change_with_its_reason_but_no_secret(service, folder, tmp_path, without_git_settings):
    (folder / "private.txt").write_text("Not the wiki's.")
    assert service.cli("sync", folder, "--wiki", "Versioned", "--git").returncode == 0
    git(tmp_path, "init", "--bare", "remote.git")
    git(folder, "remote", "add", "origin", tmp_path / "remote.git")
    git(folder, "add", "private.txt")
    edit(service, "Versioned", "Gate", "green", "blue")
    (folder / "Roof.md").write_text("It is low.\n")
    (folder / "Keys.md").write_text(f"Mine:\n{KEY}\n")

    held_back = service.cli("sync", folder, "--git", "--push")

    assert (held_back.returncode, "Keys.md, line 2: it holds a secret" in held_back.stderr) == (2, True)
    assert KEY not in held_back.stdout + held_back.stderr + git(folder, "log", "--patch", "--all")
    gate, roof = (page(service, "Versioned", title)["page_id"] for title in ("Gate", "Roof"))
    assert git(folder, "log", "-1", "--format=%s", "Gate.md") == f"Edited Page:{gate}\n"
    assert git(folder, "log", "-1", "--format=%s", "Roof.md") == f"Edited Page:{roof} in a synced folder\n"
    assert git(folder, "status", "--porcelain") == "A  private.txt\n?? Keys.md\n"

    (folder / "Keys.md").write_text("Mine are elsewhere.\n")
    assert service.cli("sync", folder, "--git").returncode == 0
    assert git(tmp_path / "remote.git", "branch") == ""
    assert service.cli("sync", folder, "--git", "--push").returncode == 0
    assert git(tmp_path / "remote.git", "log", "--all", "--oneline").count("\n") >= 4


async def test_watching_carries_edits_both_ways_and_outlasts_a_missing_folder(service, folder, tmp_path):
    command = [*service.command, "sync", folder, "--wiki", "Watched", "--watch"]
    with subprocess.Popen(command, env=service.environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watcher:
        try:
            await eventually(lambda: asyncio.to_thread((folder / ".wikifold/manifest.json").exists))
            edit(service, "Watched", "Gate", "green", "blue")
            await eventually(lambda: asyncio.to_thread((folder / "Gate.md").read_text), lambda text: "blue" in text)

            folder.rename(tmp_path / "away")
            while b"Syncing goes on" not in (line := await asyncio.to_thread(watcher.stderr.readline)):
                assert line
            (tmp_path / "away/Door.md").write_text("It is red.\n")
            (tmp_path / "away").rename(folder)
            await eventually(lambda: asyncio.to_thread(page, service, "Watched", "Door"))
            assert page(service, "Watched", "Roof")
        finally:
            watcher.terminate()
