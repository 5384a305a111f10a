"""Programs that the tests need and the machine may lack."""

import asyncio
import tempfile
from pathlib import Path

from filelock import FileLock


def from_conda_forge(package, folder):
    """The folder of its programs. It is fetched into `folder` once. Call it outside of any event loop."""
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "complete").exists():
            print(f"Fetching {package} from conda-forge for the tests")
            asyncio.run(_install(package, folder / "prefix"))
            (folder / "complete").touch()
    return folder / "prefix/bin"


async def _install(package, prefix):
    import rattler

    records = await rattler.solve(["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect())
    with tempfile.TemporaryDirectory(dir=prefix.parent) as packages:
        await rattler.install(records, prefix, cache_dir=Path(packages), show_progress=False)
