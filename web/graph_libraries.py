"""The browser libraries that draw the graph: pinned releases from npm, fetched once per user.

Their makers publish no Python package, and the web view loads nothing from other hosts, so the service hands them out.
"""

import base64
import hashlib
import io
import os
import tarfile
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import httpx2

from wikifold.base.errors import SetupError

_REGISTRY = "https://registry.npmjs.org"
_FETCH_SECONDS = 20
_MAX_BYTES = 4 * 2**20  # five times the largest archive


@dataclass(frozen=True)
class Release:
    name: str
    version: str
    script: str  # its ready-built file, in `dist`
    sha512: str  # of its archive, as `npm view NAME@VERSION dist.integrity` prints it

    @property
    def archive(self) -> str:
        return f"{self.name}-{self.version}.tgz"

    def matches(self, content: bytes) -> bool:
        return base64.b64encode(hashlib.sha512(content).digest()).decode() == self.sha512


# Each bundle's scripts run in this order.
BUNDLES = {
    "drawing.js": (
        Release(
            "graphology",
            "0.26.0",
            "graphology.umd.min.js",
            "8SSImzgUUYC89Z042s+0r/vMibY7GX/Emz4LDO5e7jYXhuoWfHISPFJYjpRLUSJGq6UQ6xlenvX1p/hJdfXuXg==",
        ),
        Release(
            "sigma",
            "4.0.4",
            "sigma.min.js",
            "qVZJ0WHhtOngpIpai7xfopkiTkwb92+Cl7zqcJBJos5juwH6FnkUfOM08mjgZ6Urd5WUAIsSbYNY41SL7BydYw==",
        ),
    ),
    "layout.js": (
        Release(
            "d3-dispatch",
            "3.0.1",
            "d3-dispatch.min.js",
            "rzUyPU/S7rwUflMyLc1ETDeBj0NRuHKKAcvukozwhshr6g6c5d8zh4c2gQjY2bZ0dXeGLWc1PF174P2tVvKhfg==",
        ),
        Release(
            "d3-quadtree",
            "3.0.1",
            "d3-quadtree.min.js",
            "04xDrxQTDTCFwP5H6hRhsRcb9xxv2RzkcsygFzmkSIOJy3PeRJP7sNk3VRIbKXcog561P9oU0/rVH6vDROAgUw==",
        ),
        Release(
            "d3-timer",
            "3.0.1",
            "d3-timer.min.js",
            "ndfJ/JxxMd3nw31uyKoY2naivF+r29V+Lc0svZxe1JvvIRmi8hUsrMvdOwgS1o6uBHmiz91geQ0ylPP0aj1VUA==",
        ),
        Release(
            "d3-force",
            "3.0.1",
            "d3-force.min.js",
            "kAaaHLFebBYwgi5cYBXAI8vKrQFMCD2MEswj2QuPKKbdU1wYLc8WXtS7O8F/b6POCIe3gJjY6hkDstHi1yMETQ==",
        ),
    ),
}
RELEASES = [release for releases in BUNDLES.values() for release in releases]


@cache
def bundle(name: str, user_cache: Path) -> str:
    """A bundle's script. Blocks while it is fetched; a failure is not cached, so reloading the page tries again."""
    return "\n;".join(_script(release, user_cache / "graph") for release in BUNDLES[name])


def _script(release: Release, folder: Path) -> str:
    path = folder / release.archive
    try:
        if not (path.is_file() and release.matches(content := path.read_bytes())):
            content = _fetch(release)
            folder.mkdir(parents=True, exist_ok=True)
            # Written aside and then moved, because several nodes may share the cache.
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as temporary:
                temporary.write(content)
            Path(temporary.name).replace(path)
    except OSError as error:
        raise _fetch_error(release, f"the cache can't be used ({error.strerror})") from None
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        script = archive.extractfile(f"package/dist/{release.script}")
        assert script
        # Browsers' tools would ask for a source map that is not served.
        return script.read().decode().partition("//# sourceMappingURL=")[0]


def _fetch(release: Release) -> bytes:
    registry = os.environ.get("NPM_CONFIG_REGISTRY") or os.environ.get("npm_config_registry") or _REGISTRY  # noqa: SIM112
    url = f"{registry.rstrip('/')}/{release.name}/-/{release.archive}"
    content = b""
    try:
        with httpx2.stream("GET", url, timeout=_FETCH_SECONDS, follow_redirects=True) as response:
            if not response.is_success:
                raise _fetch_error(release, f"the npm registry answered {response.status_code}")
            for chunk in response.iter_bytes():
                if len(content := content + chunk) > _MAX_BYTES:
                    break
    except (httpx2.HTTPError, httpx2.InvalidURL):  # whose message may hold a mirror's password
        raise _fetch_error(release, "the npm registry does not answer") from None
    if not release.matches(content):
        raise _fetch_error(release, "what the npm registry sent has the wrong checksum")
    return content


def _fetch_error(release: Release, cause: str) -> SetupError:
    return SetupError(
        f"The graph is drawn with {release.name} {release.version}, which the service could not fetch: {cause}. "
        "Reload to try again. An administrator can name a mirror in NPM_CONFIG_REGISTRY, or put the file "
        f"{release.archive} in the folder `graph` of Wikifold's cache."
    )
