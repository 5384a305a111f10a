"""Packs a folder's files for the service, which may be on another computer."""

import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO

from wikifold.client.sync.disk import Disk, Listing
from wikifold.wiki.files.flavours import KEPT, OWN_FOLDER, REGISTRY, TEMPLATE_SETTINGS, is_markdown

_IN_MEMORY_BYTES = 32 * 1024 * 1024


@contextmanager
def packed(files: Iterable[tuple[str, bytes]]) -> Iterator[IO[bytes]]:
    with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as data:
        with zipfile.ZipFile(data, "w") as archive:
            for path, content in files:
                archive.writestr(zipfile.ZipInfo(f"folder/{path}"), content)
        yield data


def contents(disk: Disk, paths: Iterable[str], problems: list[str]) -> Iterator[tuple[str, bytes]]:
    """A file that can't be read is noted, and the rest go on."""
    for path in paths:
        try:
            yield path, disk.read(path)
        except OSError as error:
            problems.append(f"{path}: {error.strerror}.")


def for_import(disk: Disk, listing: Listing) -> Iterator[tuple[str, bytes]]:
    """Of other files only the names are sent, by which the service knows what kind of folder it is."""
    yield from contents(disk, filter(_is_read, listing.files), listing.problems)
    yield from ((path, b"") for path in listing.files if not _is_read(path))


def _is_read(path: str) -> bool:
    is_own = path.startswith((f"{OWN_FOLDER}/", REGISTRY.removesuffix(".json"))) and path.endswith(".json")
    return (is_own or is_markdown(path) or path == TEMPLATE_SETTINGS) and not path.startswith(f"{KEPT}/")
