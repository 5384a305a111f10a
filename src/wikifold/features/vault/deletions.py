"""When a sync must not pass deletions on unasked, whether from the folder to the wiki or the other way."""

from collections import Counter
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from posixpath import dirname

from wikifold.base.clock import now
from wikifold.wiki.files.manifest import FileEntry

_MANY = 10
# A watch sees a mass deletion arrive one page at a time, so deletions are added up over this long.
_PERIOD = timedelta(hours=1)


def recent(times: Collection[datetime]) -> list[datetime]:
    """The times of the deletions that still count towards a mass deletion."""
    start = now() - _PERIOD
    return [time for time in times if time > start]


def is_mass_deletion(deleted: Collection[str], files: Mapping[str, FileEntry], earlier: Collection[datetime]) -> bool:
    """Whether these pages are all there are, all of a subfolder's, or with the recent ones over ten and a tenth."""
    pages = {key: entry for key, entry in files.items() if entry.kind == "page"}
    had = Counter(dirname(entry.path) for entry in pages.values())
    lost = Counter(dirname(pages[key].path) for key in deleted)
    has_emptied = any(count == had[folder] > 1 for folder, count in lost.items())
    is_many = len(deleted) + len(recent(earlier)) > max(_MANY, len(pages) // 10)
    return bool(deleted) and (has_emptied or is_many or len(deleted) == len(pages))
