"""The pages, index and log of a Wikifold export, met in a folder. Filed as notes, they would revive outdated facts."""

import re

from wikifold.base.errors import ReadProblem
from wikifold.features.importers.reader import Format
from wikifold.features.importers.source import SourceFile

_MARKERS = re.compile(
    r"^wikifold_id: \S+\r?$|^<!-- page list: generated|\A# Log\s+## \d{4}-\d\d-\d\d\s+- \d\d:\d\d \S+, ", re.MULTILINE
)


def _recognises(source: SourceFile) -> bool:
    file = source.file
    return not (file.named or source.is_json) and file.suffix == ".md" and _MARKERS.search(source.text) is not None


def _read(source: SourceFile) -> list[ReadProblem]:
    reason = "Wikifold wrote this file, so it is no conversation. `wikifold import` brings in pages."
    return [ReadProblem(source.file.where, reason, notice=True)]


FORMAT = Format("Wikifold page", 6, _recognises, _read)
