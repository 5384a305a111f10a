"""Picks the Remote for a kind of mirror. Each is imported only when it is used, as it may need an extra."""

from wikifold.base.errors import SetupError
from wikifold.base.settings import Settings
from wikifold.features.mirrors.interface import Remote
from wikifold.store.tables import Wiki
from wikifold.store.tables.mirrors import Mirror


def remote_for(settings: Settings, mirror: Mirror, wiki: Wiki) -> Remote:
    """Build a mirror's Remote. URLs and tokens come only from the settings, so no caller can aim it elsewhere."""
    if mirror.kind == "openviking":
        from wikifold.features.mirrors.openviking import OpenViking

        return OpenViking(settings, mirror, wiki)
    try:
        from wikifold.features.mirrors.notion.remote import Notion
    except ModuleNotFoundError:
        raise SetupError("The Notion mirror needs Wikifold's `notion` extra: pip install '.[notion]'") from None
    return Notion(settings, mirror, wiki)
