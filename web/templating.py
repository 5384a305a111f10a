"""The templates, and what they may call."""

from datetime import date, datetime
from typing import Any, get_args
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from wikifold import addresses, vocabulary
from wikifold.dream.views import PAGE_REF, SECTIONS
from wikifold.importing.counts import in_words
from wikifold.markdown.links import plain
from wikifold.settings import LOCAL
from wikifold.text import plural
from wikifold.web.assets import asset_path


def _query(fields: dict[str, Any] | None = None, **more: Any) -> str:
    return "?" + urlencode({name: value for name, value in ((fields or {}) | more).items() if value is not None})


def _long_date(when: date | str) -> str:
    when = date.fromisoformat(when) if isinstance(when, str) else when
    return f"{when.day} {when:%b} {when.year}"


def _dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


# Only HTML from the core's renderer and markers is ever passed through `safe`.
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
    local=datetime.astimezone,  # the service's zone, which is usually its reader's
    plain=plain,
    dollars=_dollars,
    grouped="{:,}".format,
)
_templates.globals.update(
    wiki_path=addresses.wiki_path,
    page_path=addresses.page_path,
    transcript_path=addresses.transcript_path,
    change_path=addresses.change_path,
    asset_path=asset_path,
    query=_query,
    plural=plural,
    in_words=in_words,
    split_page_refs=PAGE_REF.split,
    LOCAL=LOCAL,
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
    return _templates.get_template(template).render(context)
