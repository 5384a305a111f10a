"""Takes secrets and private text out of a text before it is stored or shown to a model. Nothing uses the network.

A secret is known by its own form (`formats`), or by how it looks (`looks`) and a word or name near it (`cues`).
The rules are our own: detect-secrets and its forks know no model provider's keys, and report lines, not spans.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from wikifold.base.redaction.private import drop_private
from wikifold.base.redaction.spans import merge_spans, replace_spans

_MARKER = re.compile(r"\[redacted (?:password|secret|token|key|API key|AWS key|private key|JWT|webhook)\]")


class Secret(NamedTuple):
    """Where a secret stands in a text, and what replaces it."""

    start: int
    end: int
    marker: str


def redact(text: str) -> str:
    """The text without its private parts, and with each secret replaced by a marker such as `[redacted API key]`.

    Doing it twice changes nothing.
    """
    text = drop_private(text)
    return replace_spans(text, find_secrets(text))


def find_secrets(text: str) -> list[Secret]:
    """The secrets in a text, in order and without overlaps."""
    secrets = merge_spans(_search(text))
    # A marker is shorter than a long secret, and may bring another value within a cue's reach.
    while secrets and (more := list(_search(replace_spans(text, secrets)))):
        shifts = [0, *accumulate(end - start - len(marker) for start, end, marker in secrets)]
        ends = [secret.end - shift for secret, shift in zip(secrets, shifts[1:], strict=True)]
        for start, end, marker in more:
            shift = shifts[bisect_right(ends, start)]
            secrets.append(Secret(start + shift, end + shift, marker))
        secrets = merge_spans(secrets)
    return secrets


def count_redactions(text: str) -> int:
    return len(_MARKER.findall(text)) if "[redacted " in text else 0


def _search(text: str) -> Iterator[Secret]:
    # Its patterns are slow to compile, and most commands need none.
    from wikifold.base.redaction.detection import detect

    markers = [marker.span() for marker in _MARKER.finditer(text)] if "[redacted " in text else []
    ends = [end for _, end in markers]

    def is_clear(start: int, end: int) -> bool:
        following = bisect_right(ends, start)
        return start < end and (following == len(ends) or markers[following][0] >= end)

    return (Secret(*span, f"[redacted {kind}]") for span, kind in detect(text, is_clear) if is_clear(*span))
