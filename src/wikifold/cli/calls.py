"""How commands call the service. The HTTP client is slow to import, so it waits for the first call."""

from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from wikifold.base.errors import NotFoundError

if TYPE_CHECKING:
    from wikifold.client.rest import ServiceClient


def service_client(*arguments: Any, **options: Any) -> "ServiceClient":
    from wikifold.client.rest import ServiceClient

    return ServiceClient(*arguments, **options)


def call(method: str, path: str, **arguments: Any) -> Any:
    return service_client().call(method, path, **arguments)


def call_wiki(method: str, wiki: str, path: str, **arguments: Any) -> Any:
    """Call a route of the named wiki. `path` is relative to `/wikis/{id}`."""
    client = service_client()
    return client.call(method, f"/wikis/{client.wiki_id(wiki)}{path}", **arguments)


def segment(name: str) -> str:
    """Quote a name or id as one path segment, so that nothing typed leads to another route."""
    if "/" in name or not name.strip(". "):
        raise NotFoundError(f"Nothing has the name or id {name!r}.")
    return quote(name, safe="", errors="replace")
