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

_BOOLEANS = dict.fromkeys(("on", "true", "yes", "1"), True) | dict.fromkeys(("off", "false", "no", "0"), False)


def uses_model(librarian: str) -> bool:
    """Whether the librarian of this name writes with a model. The local one quotes sentences, and costs nothing."""
    return librarian != LOCAL


class SettingError(ValueError):
    pass


@dataclass(frozen=True)
class Settings:
    """Each field is set by `WIKIFOLD_<FIELD>`.

    scripts/reference.py makes docs/settings.md from the fields' docstrings. One that ends with "Unset: …" gives the
    default in words.
    """

    home: Path = field(default_factory=lambda: platformdirs.user_data_path("wikifold"))
    """The database, token, index and Temporal's state. Several homes can run at once, on different ports.
    Unset: the user's data folder."""
    cache: Path = field(default_factory=lambda: platformdirs.user_cache_path("wikifold"))
    """Downloads that all homes share, such as Temporal and the embedding model. Unset: the user's cache folder."""

    model: str = LOCAL
    """[The librarian](librarian.md): `local`, or a Pydantic AI model's name.
    Unset: Claude if `ANTHROPIC_API_KEY` is set, else `local`."""
    context_tokens: int = 200_000
    """The model's context. Below 32,000 the briefing shrinks."""
    daily_budget: float = 5.0
    """Dollars a UTC day, over all wikis; `inf` for no cap."""
    concurrency: int = 8
    """Plans that one worker makes at once, of which one wiki takes all but one; and questions that one node answers."""
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"
    """The model by which [search](search.md#the-embedding-model) goes by meaning."""

    database_url: str = field(default="", repr=False)
    """`postgresql://user:password@host/database`. Unset: SQLite in the home."""
    database_connections: int = 16
    """The most connections that one process opens to PostgreSQL."""

    temporal_address: str = ""
    """`host:port` of an existing Temporal server. Unset: a local server."""
    temporal_namespace: str = "default"
    """Its namespace, which must exist."""
    temporal_api_key: str = field(default="", repr=False)
    """Its API key."""
    temporal_tls: bool | None = None
    """`on` or `off`. Unset: `on` with a key or any TLS setting."""
    temporal_tls_ca: Path | None = None
    """A PEM file of the authority that signed the server's certificate. Unset: the system's."""
    temporal_tls_cert: Path | None = None
    """A PEM file of a client certificate."""
    temporal_tls_key: Path | None = None
    """A PEM file of that certificate's key."""
    temporal_tls_server_name: str = ""
    """The name on the server's certificate. Unset: the address's host."""
    temporal_ui_url: str = ""
    """Its web UI, for links."""

    drain_seconds: float = 25.0
    """How long requests and model calls may go on after SIGTERM."""
    log_format: Literal["text", "json"] = "text"
    """With `json`, each line of the [log](operating.md#logs) is one object."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """The least that is logged."""
    metrics_token: str = field(default="", repr=False)
    """A bearer token that opens `/metrics` and nothing else."""
    requests_per_minute: int = 0
    """The [rate limit](people.md#rate-and-size-limits) for each token, on each node.
    Unset: 6,000; none for an administrator."""
    megabytes_per_minute: int = 0
    """The same, for what a token sends. Unset: 600; none for an administrator."""

    backup_dir: Path | None = None
    """Where [backups](backup.md) go; never inside the home. Unset: `<home>-backups`, beside the home."""
    notion_token: str = field(default="", repr=False)
    """A Notion connection's token, for [mirrors](mirrors.md#notion)."""
    notion_url: str = "https://api.notion.com"
    """The address of Notion's API."""
    openviking_url: str = ""
    """An OpenViking server, for [mirrors](mirrors.md#openviking)."""
    openviking_key: str = field(default="", repr=False)
    """A user's key for that server."""

    public_url: str = ""
    """The address in links, and a `Host` to accept. Unset: the address listened on."""
    url: str = ""
    """The service that commands talk to. Unset: this home's service."""
    token: str = field(default="", repr=False)
    """The token that commands send. Unset: the one kept in the home."""

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> "Settings":
        values: dict[str, Any] = {"model": DEFAULT_CLAUDE} if environment.get("ANTHROPIC_API_KEY", "").strip() else {}
        for setting in fields(cls):
            variable = f"WIKIFOLD_{setting.name.upper()}"
            if text := environment.get(variable, "").strip():
                values[setting.name] = _parse(variable, text, setting.type)
        return cls(**values)

    @property
    def has_model(self) -> bool:
        """Whether there is a model to file, audit and answer with."""
        return uses_model(self.model)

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
        try:
            return Path(text).expanduser().resolve()
        except RuntimeError:  # `~name` for `~/name`, or a link to itself
            raise SettingError(f"{variable} must be a path, and {text!r} can't be resolved.") from None
    if kind in (bool, bool | None):
        if text.lower() not in _BOOLEANS:
            raise SettingError(f"{variable} must be on or off, not {text!r}.")
        return _BOOLEANS[text.lower()]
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
        expected = "a whole number above zero" if kind is int else "a number, zero or more"
        raise SettingError(f"{variable} must be {expected}, not {text!r}.")
    return number
