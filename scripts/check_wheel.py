"""Builds the wheel and compares it with the tree: setuptools silently leaves out what it is not told about."""

import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
TOP_LEVEL = ("api", "workflows", "activities", "web")


def copy_of_tree(folder: Path) -> Path:
    """The project's files alone, since leftovers of an earlier build could hide a gap."""
    listing = subprocess.check_output(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], cwd=ROOT)
    for name in filter(None, listing.decode().split("\0")):
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    return folder


def build_wheel(uv: str, tree: Path) -> Path:
    subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", tree / "dist", tree], check=True)
    return next((tree / "dist").glob("*.whl"))


def main(uv: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        tree = copy_of_tree(Path(scratch))
        homes = {tree / "src/wikifold": "wikifold"} | {tree / name: f"wikifold/{name}" for name in TOP_LEVEL}
        expected = {
            f"{package}/{path.relative_to(home).as_posix()}"
            for home, package in homes.items()
            for path in home.rglob("*")
            if path.is_file()
        }
        with zipfile.ZipFile(build_wheel(uv, tree)) as wheel:
            packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
            if not any(name.endswith(".dist-info/licenses/LICENSE") for name in wheel.namelist()):
                sys.exit("The licence is missing from the wheel.")
    if packed != expected:
        sys.exit(f"Missing from the wheel: {sorted(expected - packed)}\nUnexpected in it: {sorted(packed - expected)}")
    print(f"The wheel holds all {len(expected)} files.")


if __name__ == "__main__":
    main(sys.argv[1])
