"""The pages, index and log of a Wikifold export, met in a folder. Filed as notes, they would revive outdated facts."""

import re

from wikifold.importing.problems import Problem
from wikifold.importing.reader import Format
from wikifold.importing.source import Source

_SIGNS = re.compile(
    r"^wikifold_id: \S+\r?$|^<!-- page list: generated|\A# Log\s+## \d{4}-\d\d-\d\d\s+- \d\d:\d\d \S+, ", re.MULTILINE
)


def _recognises(source: Source) -> bool:
    file = source.file
    return not (file.named or source.is_json) and file.suffix == ".md" and _SIGNS.search(source.text) is not None


def _read(source: Source) -> list[Problem]:
    reason = "Wikifold wrote this file, so it is no conversation. `wikifold import` brings in pages."
    return [Problem(source.file.where, reason, notice=True)]


FORMAT = Format("Wikifold page", 6, _recognises, _read)
