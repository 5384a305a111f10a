"""What a file's name says, for formats that hold no title or date."""

import re
from datetime import UTC, datetime
from pathlib import PurePosixPath

from wikifold.importing.folders import File

# Zoom's GMT20240124-202901, or 2024-01-24.
_DATE = re.compile(
    r"gmt(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)(\d\d)|(?<!\d)((?:19|20)\d\d)-(\d\d)-(\d\d)(?!\d)", re.IGNORECASE
)


def title_from_name(file: File) -> str | None:
    return PurePosixPath(file.name).stem.removesuffix(".transcript").replace("_", " ") or None


def date_in_name(file: File) -> datetime | None:
    if not (found := _DATE.search(file.name)):
        return None
    year, month, day, hour, minute, second = [*(int(part) for part in found.groups() if part), 0, 0, 0][:6]
    try:
        zone = UTC if found[1] else None  # a bare date is a day in the wiki's zone
        return datetime(year, month, day, hour, minute, second, tzinfo=zone) if 1970 <= year < 3000 else None
    except ValueError:
        return None
