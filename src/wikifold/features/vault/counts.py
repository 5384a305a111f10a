"""The counts of an import or a sync: in words, and when there are too many deletions to pass on unasked."""

from collections import Counter
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from posixpath import dirname

from wikifold.base.clock import now
from wikifold.wiki.files.manifest import FileEntry

_PAGE_OUTCOMES = ("new", "restored", "updated", "unchanged", "deleted")
_OTHER_NOUNS = {"transcripts": ("transcript", "transcripts"), "entities": ("entity", "entities")}

_MASS_DELETION_PAGES = 10
# A watch sees a mass deletion arrive one page at a time, so deletions are added up over this long.
_PERIOD = timedelta(hours=1)


# Describes the counts of a folder import in words.


def describe_folder_counts(counts: Mapping[str, int]) -> str:
    pages = [f"{counts[name]:,} {name}" for name in _PAGE_OUTCOMES if counts.get(name)]
    others = [
        f"{counts[name]:,} {nouns[counts[name] != 1]}" for name, nouns in _OTHER_NOUNS.items() if counts.get(name)
    ]
    return "; ".join([f"Pages: {', '.join(pages)}"] * bool(pages) + others) or "Nothing"


# Detects mass deletions, which a sync passes on in neither direction without confirmation.


def recent(times: Collection[datetime]) -> list[datetime]:
    """The times of the deletions that still count towards a mass deletion."""
    start = now() - _PERIOD
    return [time for time in times if time > start]


def is_mass_deletion(deleted: Collection[str], files: Mapping[str, FileEntry], earlier: Collection[datetime]) -> bool:
    """Whether the deleted pages are the whole wiki, a whole subfolder, or with recent ones over ten and a tenth."""
    pages = {key: entry for key, entry in files.items() if entry.kind == "page"}
    pages_per_folder = Counter(dirname(entry.path) for entry in pages.values())
    deleted_per_folder = Counter(dirname(pages[key].path) for key in deleted)
    empties_a_folder = any(count == pages_per_folder[folder] > 1 for folder, count in deleted_per_folder.items())
    is_many = len(deleted) + len(recent(earlier)) > max(_MASS_DELETION_PAGES, len(pages) // 10)
    return bool(deleted) and (empties_a_folder or is_many or len(deleted) == len(pages))
