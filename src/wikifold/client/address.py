"""Finding the service and its token, and starting this installation from another program."""

import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from wikifold.base.errors import SetupError
from wikifold.base.settings import Settings

# Finding the service, and the token that is meant for it.


def locate(settings: Settings) -> tuple[str, str]:
    """The service's address and token. Look them up for each call, so as to follow the service across restarts."""
    own_url = _read_or_empty(settings.address_file)
    url = settings.url.rstrip("/") or own_url
    if not url:
        raise SetupError(f"Wikifold is not running from {settings.home}. Start it with `wikifold serve`.")
    token = settings.token or (settings.url and _read_or_empty(saved_token_file(settings)))
    # This home's token is for this home's service alone.
    if not token and url.replace("//localhost", "//127.0.0.1") == own_url:
        token = _read_or_empty(settings.token_file)
    if not token:
        raise SetupError(f"Set WIKIFOLD_TOKEN to a token of the service at {url}.")
    return url, token


def is_https(url: str) -> bool:
    return url.lower().startswith("https:")


def settings_for_url(settings: Settings, url: str) -> Settings:
    """The settings for the service at `url`. A token from the environment is only for the service named there."""
    return settings if url == settings.url else replace(settings, url=url, token="")


def saved_token_file(settings: Settings) -> Path:
    """Where `wikifold connect` keeps the token for WIKIFOLD_URL, so that no client's config need hold it."""
    return settings.home / "tokens" / quote(settings.url.rstrip("/"), safe="")


def _read_or_empty(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8").strip()
    except FileNotFoundError:
        return ""


# How another program starts this installation of Wikifold, without the shell's PATH and variables.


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
