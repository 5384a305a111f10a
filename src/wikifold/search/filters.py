"""Which passages a search may return."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date

from wikifold.search.passages import NO_DAY, Kind, Passage, label

ARCHIVED = label("status", "archived")
FIRST_DAY, LAST_DAY = date.min.toordinal(), date.max.toordinal()


@dataclass(frozen=True)
class Filters:
    labels: frozenset[str] = frozenset()  # all of them are required
    since: int = FIRST_DAY
    until: int = LAST_DAY

    @classmethod
    def of(cls, since: date | None = None, until: date | None = None, **labels: str | None) -> "Filters":
        required = frozenset(label(field, value) for field, value in labels.items() if value)
        if not (since or until):
            return cls(required)
        # What has no date lies in no range of dates.
        return cls(required, max((since or date.min).toordinal(), NO_DAY + 1), (until or date.max).toordinal())

    @property
    def is_dated(self) -> bool:
        return (self.since, self.until) != (FIRST_DAY, LAST_DAY)

    def within(self, since: int, until: int) -> "Filters":
        return replace(self, since=max(self.since, since), until=min(self.until, until))

    def admits_labels(self, labels: Collection[str]) -> bool:
        """Archived pages are left out unless they are asked for."""
        return self.labels.issubset(labels) and (ARCHIVED in self.labels or ARCHIVED not in labels)

    def admits_kind(self, kind: Kind) -> bool:
        """Only pages have a type, a status and tags."""
        own = label("kind", kind)
        return all(each == own or (kind == "page" and not each.startswith("kind:")) for each in self.labels)

    def admits_day(self, day: int) -> bool:
        return self.since <= day <= self.until

    def admits(self, passage: Passage) -> bool:
        if not self.admits_labels(passage.subject.labels):
            return False
        return not self.is_dated or any(self.admits_day(part.day) for part in passage.parts)
