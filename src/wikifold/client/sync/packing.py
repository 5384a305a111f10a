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
def as_zip(files: Iterable[tuple[str, bytes]]) -> Iterator[IO[bytes]]:
    with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as data:
        with zipfile.ZipFile(data, "w") as archive:
            for path, content in files:
                archive.writestr(zipfile.ZipInfo(f"folder/{path}"), content)
        yield data


def read_files(disk: Disk, paths: Iterable[str], problems: list[str]) -> Iterator[tuple[str, bytes]]:
    """Each path with its file's bytes. A file that can't be read is noted in `problems` and skipped."""
    for path in paths:
        try:
            yield path, disk.read(path)
        except OSError as error:
            problems.append(f"{path}: {error.strerror}.")


def files_for_import(disk: Disk, listing: Listing) -> Iterator[tuple[str, bytes]]:
    """The files to send for an import. Those that it doesn't read are sent empty: their names tell the flavour."""
    yield from read_files(disk, filter(_needs_content, listing.files), listing.problems)
    yield from ((path, b"") for path in listing.files if not _needs_content(path))


def _needs_content(path: str) -> bool:
    is_own = path.startswith((f"{OWN_FOLDER}/", REGISTRY.removesuffix(".json"))) and path.endswith(".json")
    return (is_own or is_markdown(path) or path == TEMPLATE_SETTINGS) and not path.startswith(f"{KEPT}/")
