"""What tests need from npm, put in the cache the first time: axe-core, the MCP Apps SDK and the graph libraries."""

import os
import shutil
import subprocess
from pathlib import Path

from filelock import FileLock

from tests.support.conda import from_conda_forge
from wikifold.base.settings import Settings
from wikifold.base.text import digest
from wikifold.web.graph_libraries import RELEASES

_SOURCES = Path(__file__).parent / "tools"


def install():
    """The folder that holds them."""
    version = digest(*(path.read_text() for path in sorted(_SOURCES.glob("*.js*"))))[:10]
    cache = Settings.from_environment().cache / "test-tools"
    folder = cache / version
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "lock"):
        if not (folder / "host.bundle.js").exists():
            shutil.copytree(_SOURCES, folder, dirs_exist_ok=True)
            _npm(folder, "ci", "--legacy-peer-deps", "--ignore-scripts", "--no-audit")
            _npm(folder, "run", "build")
    return folder


def pack_graph_libraries():
    """Puts them where the service looks before it fetches, as someone would for a machine that is offline."""
    folder = Settings.from_environment().cache / "graph"
    folder.mkdir(parents=True, exist_ok=True)
    if missing := [f"{one.name}@{one.version}" for one in RELEASES if not (folder / one.archive).exists()]:
        _npm(folder, "pack", "--silent", *missing)
    return folder


def _npm(folder, *arguments):
    own = Settings.from_environment().cache / "test-tools" / "node"
    npm = Path(shutil.which("npm") or from_conda_forge("nodejs >=20", own) / "npm")
    environment = os.environ | {"PATH": f"{npm.parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run([npm, *arguments], cwd=folder, env=environment, check=True)
