"""The styles and scripts, joined once at import. There is no build step."""

from importlib.resources import files

from wikifold.base.text import digest

_STATIC = files("wikifold.web") / "static"


def _joined(folder: str, suffix: str, *names: str) -> str:
    return "\n".join((_STATIC / folder / f"{name}.{suffix}").read_text(encoding="utf-8") for name in names)


CHAT_STYLES = _joined("styles", "css", "base", "prose", "screens")
CHAT_SCRIPT = _joined("scripts", "js", "tips", "chat")
_GRAPH = ("graph-canvas", "graph")

# The text and media type of each. A bundle's scripts share one module's scope.
ASSETS = {
    "wikifold.css": (
        CHAT_STYLES + _joined("styles", "css", "layout", "tools", "people", "review", "graph"),
        "text/css",
    ),
    "wikifold.js": (
        _joined("scripts", "js", "common", "tips", "outline", "search", "live", "upload", "editor", *_GRAPH),
        "text/javascript",
    ),
    "graph-layout.js": (_joined("scripts", "js", "graph-layout"), "text/javascript"),  # a worker
    "icon.svg": (_joined(".", "svg", "icon"), "image/svg+xml"),
}
_VERSION = digest(*(text for text, _ in ASSETS.values()))[:10]


def asset_path(name: str) -> str:
    """An asset's URL. It changes with the assets, so browsers may cache it for good."""
    return f"/static/{name}?v={_VERSION}"
