"""Settings, read once from the environment. Light to import, because every command needs them."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, get_args, get_origin
from urllib.parse import quote

import platformdirs

LOCAL = "local"
DEFAULT_CLAUDE = "anthropic:claude-sonnet-5-6"
DEFAULT_PORT = 8764

_SWITCHES = dict.fromkeys(("on", "true", "yes", "1"), True) | dict.fromkeys(("off", "false", "no", "0"), False)


class SettingError(ValueError):
    pass


@dataclass(frozen=True)
class Settings:
    """Each field is set by `WIKIFOLD_<FIELD>`; docs/settings.md describes them."""

    home: Path = field(default_factory=lambda: platformdirs.user_data_path("wikifold"))
    cache: Path = field(default_factory=lambda: platformdirs.user_cache_path("wikifold"))
    model: str = LOCAL
    context_tokens: int = 200_000
    daily_budget: float = 5.0
    concurrency: int = 8
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"
    database_url: str = field(default="", repr=False)
    database_connections: int = 16
    temporal_address: str = ""
    temporal_namespace: str = "default"
    temporal_api_key: str = field(default="", repr=False)
    temporal_tls: bool | None = None  # unset: on if there is a key or a certificate
    temporal_tls_ca: Path | None = None
    temporal_tls_cert: Path | None = None
    temporal_tls_key: Path | None = None
    temporal_tls_server_name: str = ""
    temporal_ui_url: str = ""
    drain_seconds: float = 25.0
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    metrics_token: str = field(default="", repr=False)
    requests_per_minute: int = 0  # unset
    megabytes_per_minute: int = 0
    backup_dir: Path | None = None
    notion_token: str = field(default="", repr=False)
    notion_url: str = "https://api.notion.com"
    openviking_url: str = ""
    openviking_key: str = field(default="", repr=False)
    public_url: str = ""
    url: str = ""
    token: str = field(default="", repr=False)

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> "Settings":
        values: dict[str, Any] = {"model": DEFAULT_CLAUDE} if environment.get("ANTHROPIC_API_KEY", "").strip() else {}
        for setting in fields(cls):
            variable = f"WIKIFOLD_{setting.name.upper()}"
            if text := environment.get(variable, "").strip():
                values[setting.name] = _parse(variable, text, setting.type)
        return cls(**values)

    @property
    def database(self) -> str:
        return self.database_url or f"sqlite:///{quote(str(self.database_file))}"

    @property
    def database_file(self) -> Path:
        """Where the database is unless a URL names another."""
        return self.home / "wikifold.db"

    @property
    def token_file(self) -> Path:
        return self.home / "token"

    @property
    def address_file(self) -> Path:
        """Where the running service says how to reach it."""
        return self.home / "address"


def _parse(variable: str, text: str, kind: Any) -> object:
    if kind in (Path, Path | None):
        return Path(text).expanduser().resolve()
    if kind in (bool, bool | None):
        if text.lower() not in _SWITCHES:
            raise SettingError(f"{variable} must be on or off, not {text!r}.")
        return _SWITCHES[text.lower()]
    if get_origin(kind) is Literal:
        if text.lower() not in get_args(kind):
            raise SettingError(f"{variable} must be one of {', '.join(get_args(kind))}, not {text!r}.")
        return text.lower()
    if kind is str:
        return text
    try:
        number = kind(text)
    except ValueError:
        number = math.nan
    if not number >= (1 if kind is int else 0):
        wanted = "a whole number above zero" if kind is int else "a number, zero or more"
        raise SettingError(f"{variable} must be {wanted}, not {text!r}.")
    return number
