"""The templates, and what they may call."""

from contextvars import ContextVar
from datetime import date, datetime, tzinfo
from importlib.resources import files
from typing import Any, get_args
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from wikifold.base import urls, vocabulary
from wikifold.base.clock import stored_in_zone, zone_label, zone_named
from wikifold.base.settings import LOCAL, uses_model
from wikifold.base.text import digest, plural
from wikifold.features.dream.runs import PAGE_REF, SECTIONS
from wikifold.features.importers.backlog import in_words
from wikifold.markdown.links import plain

# The zone of the screen being rendered. Imported macros can't see a template's variables.
_zone: ContextVar[tzinfo] = ContextVar("zone")

_STATIC = files("wikifold.web") / "static"


# The styles and scripts, joined once at import. There is no build step.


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
        _joined("scripts", "js", "common", "tips", "outline", "search", "live", "upload", "editor", "tasks", *_GRAPH),
        "text/javascript",
    ),
    "graph-layout.js": (_joined("scripts", "js", "graph-layout"), "text/javascript"),  # a worker
    "icon.svg": (_joined(".", "svg", "icon"), "image/svg+xml"),
}
_VERSION = digest(*(text for text, _ in ASSETS.values()))[:10]


def _asset_path(name: str) -> str:
    """An asset's URL. It changes with the assets, so browsers may cache it for good."""
    return f"/static/{name}?v={_VERSION}"


# The templates.


def _query(fields: dict[str, Any] | None = None, **more: Any) -> str:
    return "?" + urlencode({name: value for name, value in ((fields or {}) | more).items() if value is not None})


def _long_date(when: date | str) -> str:
    when = date.fromisoformat(when) if isinstance(when, str) else when
    return f"{when.day} {when:%b} {when.year}"


def _time_of_day(moment: datetime) -> str:
    return f"{moment:%H:%M} {zone_label(moment, _zone.get())}"


def _dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


# Only HTML from the Markdown renderer and the highlighter is ever passed through `safe`.
_templates = Environment(
    loader=PackageLoader("wikifold.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters.update(
    long_date=_long_date,
    local=lambda moment: stored_in_zone(moment, _zone.get()),
    time_of_day=_time_of_day,
    plain=plain,
    dollars=_dollars,
    grouped="{:,}".format,
)
_templates.globals.update(
    wiki_path=urls.wiki_path,
    page_path=urls.page_path,
    transcript_path=urls.transcript_path,
    change_path=urls.change_path,
    asset_path=_asset_path,
    query=_query,
    plural=plural,
    in_words=in_words,
    split_page_refs=PAGE_REF.split,
    LOCAL=LOCAL,
    uses_model=uses_model,
    SECTIONS=SECTIONS,
    PAGE_TYPES=get_args(vocabulary.PageType),
    PAGE_STATUSES=get_args(vocabulary.PageStatus),
    # A screen may set these.
    frame=None,
    error=None,
    in_chat=False,
    anonymous=False,
)


def render(template: str, /, **context: Any) -> str:
    frame = context.get("frame")
    _zone.set(frame.zone if frame else zone_named())
    return _templates.get_template(template).render(context)
