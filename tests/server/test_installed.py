"""The story again, from outside the checkout."""

import shutil
import subprocess
import sys

import pytest

from scripts.check_wheel import ROOT, build_wheel, copy_of_tree
from tests.support.service import Service
from tests.support.story import tell_the_story

pytestmark = pytest.mark.slow

UV = shutil.which("uv") or str(ROOT / ".tools/bin/uv")


def from_wheel(tree):
    return build_wheel(UV, tree)


def from_git(tree):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "Test"]):
        subprocess.run(["git", *command], cwd=tree, check=True)
    return f"git+{tree.as_uri()}"


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """One for both, so that the libraries are compiled once."""
    folder = tmp_path_factory.mktemp("installed") / "venv"
    subprocess.run([UV, "venv", "-q", "--python", sys.executable, folder], check=True)
    return folder


@pytest.mark.parametrize("source", [from_wheel, from_git])
async def test_the_story_runs_from_an_installed_copy(tmp_path, venv, source):
    tree = copy_of_tree(tmp_path / "tree")
    install = [UV, "pip", "install", "-q", "--python", venv, "--reinstall-package", "wikifold", source(tree)]
    subprocess.run(install, cwd=tmp_path, check=True)
    shutil.rmtree(tree)

    with Service(tmp_path / "home", command=[venv / "bin/wikifold"]) as service:
        async with service.mcp() as tools:
            contents = await tell_the_story(tools)
        with service.http() as http:
            assert "sourdough" in http.get(contents["url"]).text.lower()  # in a title or a summary
            assert http.get("/static/wikifold.css").status_code == 200
