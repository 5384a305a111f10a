"""The parts that operations work with, and the call that each operation receives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from wikifold.accounts.allowances import Allowances
from wikifold.accounts.scope import UNLIMITED, Scope
from wikifold.addresses import page_path, transcript_path, wiki_path
from wikifold.search.embedder import Embedder
from wikifold.search.service import Search
from wikifold.settings import Settings
from wikifold.store.changes import Author
from wikifold.store.database import Database
from wikifold.store.opening import open_database
from wikifold.task_queue import task_queue_of
from wikifold.vocabulary import AuthorKind

if TYPE_CHECKING:
    from temporalio.client import Client


@dataclass
class TemporalStatus:
    state: str = "starting"  # `running`, or what is wrong
    ui_url: str = ""
    client: "Client | None" = None


@dataclass
class Core:
    settings: Settings
    database: Database
    embedder: Embedder
    search: Search
    installation_id: str
    temporal: TemporalStatus = field(default_factory=TemporalStatus)
    url: str = ""  # where people reach the web view
    # Tells a wiki's librarian that there is work. It must not block, and may be lost: a sweep makes up for that.
    wake: Callable[[str], None] = field(default=lambda wiki_id: None)
    # Tells the scheduler that a schedule has changed, or a Dream Cycle is wanted. It too may be lost.
    reschedule: Callable[[], None] = field(default=lambda: None)

    def __post_init__(self) -> None:
        self.allowances = Allowances(self.settings)

    @classmethod
    def open(cls, settings: Settings, embedder: Embedder | None = None) -> "Core":
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        database, installation_id = open_database(settings)
        embedder = embedder or Embedder(settings.embedding_model, settings.cache / "models")
        search = Search(database, settings.home / "index", embedder)
        database.on_change.append(search.notice)
        return cls(settings, database, embedder, search, installation_id)

    def close(self) -> None:
        self.search.close()
        self.database.close()

    @property
    def task_queue(self) -> str:
        return task_queue_of(self.installation_id)

    def wiki_url(self, wiki_id: str) -> str:
        return self.url + wiki_path(wiki_id)

    def page_url(self, page_id: str) -> str:
        return self.url + page_path(page_id)

    def transcript_url(self, transcript_id: str, message: int | None = None) -> str:
        return self.url + transcript_path(transcript_id, message)


@dataclass(frozen=True)
class Call:
    """One request by a known user."""

    core: Core
    user_id: str
    user_name: str
    via: AuthorKind = "person"  # an agent, when it comes over MCP
    scope: Scope = UNLIMITED
    administrator: bool = False  # never with a limited token
    token_id: str = field(default="", compare=False)

    @property
    def author(self) -> Author:
        return Author(self.user_name, self.via, self.user_id)
