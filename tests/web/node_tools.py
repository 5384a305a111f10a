"""What tests need from npm, put in the cache the first time: axe-core and the MCP Apps SDK."""

import os
import shutil
import subprocess
from pathlib import Path

from filelock import FileLock

from tests.support.conda import from_conda_forge
from wikifold.base.settings import Settings
from wikifold.base.text import digest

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


def _npm(folder, *arguments):
    own = Settings.from_environment().cache / "test-tools" / "node"
    npm = Path(shutil.which("npm") or from_conda_forge("nodejs >=20", own) / "npm")
    environment = os.environ | {"PATH": f"{npm.parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run([npm, *arguments], cwd=folder, env=environment, check=True)
