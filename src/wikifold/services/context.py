"""The services that operations work with, and the context that each request carries."""

from collections.abc import Callable
from dataclasses import dataclass, field

from wikifold.base.settings import Settings
from wikifold.base.urls import page_path, transcript_path, wiki_path
from wikifold.base.vocabulary import Access, AuthorKind
from wikifold.search.embedder import Embedder
from wikifold.search.service import Search
from wikifold.services.rate_limits import RateLimits
from wikifold.store.changes import Author
from wikifold.store.database import Database
from wikifold.store.opening import open_database


def task_queue_of(installation_id: str) -> str:
    return f"wikifold-{installation_id}"


@dataclass(frozen=True)
class Scope:
    """The limits of a token."""

    access: Access = "full"
    wiki_id: str | None = None
    app: bool = False  # given to another party's app, which never acts as an owner or manages the account

    @property
    def limited(self) -> bool:
        return self.app or self.access != "full" or self.wiki_id is not None

    def reaches(self, wiki_id: str) -> bool:
        return self.wiki_id in (None, wiki_id)


UNLIMITED = Scope()


class TemporalStatus:
    """What operations can learn about Temporal. A node's link fills it in; other processes have no Temporal."""

    state = "starting"  # `running`, or a word for what is wrong
    ui_url = ""

    async def count_workers(self, task_queue: str) -> int | None:
        """Count the workers that poll a task queue, or return None if Temporal can't be reached."""
        return None


@dataclass(frozen=True)
class Services:
    """What one process shares between all of its requests."""

    settings: Settings
    database: Database
    embedder: Embedder
    search: Search
    rate_limits: RateLimits
    installation_id: str
    url: str  # where people reach the web view
    temporal: TemporalStatus
    # Tells a wiki's librarian that there is work. It must not block, and may be lost: a sweep makes up for that.
    wake: Callable[[str], None]
    # Tells the scheduler that a schedule has changed, or a Dream Cycle is wanted. It too may be lost.
    reschedule: Callable[[], None]

    @classmethod
    def open(
        cls,
        settings: Settings,
        embedder: Embedder | None = None,
        *,
        url: str = "",
        temporal: TemporalStatus | None = None,
        wake: Callable[[str], None] = lambda wiki_id: None,
        reschedule: Callable[[], None] = lambda: None,
    ) -> "Services":
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Each of these two needs the other, but opening the database changes no wiki.
        database, installation_id = open_database(settings, on_change=lambda wiki_id: search.notice(wiki_id))
        embedder = embedder or Embedder(settings.embedding_model, settings.cache / "models")
        search: Search = Search(database, settings.home / "index", embedder)
        return cls(
            settings=settings,
            database=database,
            embedder=embedder,
            search=search,
            rate_limits=RateLimits(settings),
            installation_id=installation_id,
            url=url,
            temporal=temporal or TemporalStatus(),
            wake=wake,
            reschedule=reschedule,
        )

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
class RequestContext:
    """One request by a known user."""

    services: Services
    user_id: str
    user_name: str
    via: AuthorKind = "person"  # an agent, when it comes over MCP
    scope: Scope = UNLIMITED
    administrator: bool = False  # never with a limited token
    token_id: str = field(default="", compare=False)

    @property
    def author(self) -> Author:
        return Author(self.user_name, self.via, self.user_id)
