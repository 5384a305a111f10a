"""How another program starts this installation of Wikifold, without the shell's PATH and variables."""

import os
import shutil
import sys
from pathlib import Path

from wikifold.base.settings import Settings


def command() -> list[str]:
    if script := shutil.which(Path(sys.executable).with_name("wikifold")):
        return [os.fspath(script)]
    # Without -P, a module in whatever project the client has open could stand in for one of ours.
    return [sys.executable, "-P", "-m", "wikifold"]


def is_temporary() -> bool:
    """Whether this installation runs from a cache that uvx or `pipx run` may clear."""
    return any((folder / "CACHEDIR.TAG").exists() for folder in Path(sys.prefix).parents)


def settings_to_pass(settings: Settings) -> dict[str, str | None]:
    """The settings that the program must be told; None for those that it will get right by itself."""
    default_home = settings.home == Settings().home and not os.environ.get("XDG_DATA_HOME")
    return {"home": None if default_home else str(settings.home), "url": settings.url or None}
