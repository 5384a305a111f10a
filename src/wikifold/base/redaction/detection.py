"""One pass of every way of finding a secret."""

import re
from collections.abc import Callable, Iterator

from wikifold.base.redaction.assignments import assigned_secret
from wikifold.base.redaction.cues import find_cues
from wikifold.base.redaction.formats import RULES
from wikifold.base.redaction.looks import Look, look_of
from wikifold.base.redaction.nearby import nearby_secrets, wrapped_secrets
from wikifold.base.redaction.spans import Span
from wikifold.base.redaction.tables import secrets_in_tables

_CLUES = [(clue, rule) for rule in RULES for clue in rule.clues]
_MAX_REPEATED_VALUES = 50  # each costs a search of the text


def detect(text: str, is_clear: Callable[[int, int], bool]) -> list[tuple[Span, str]]:
    """Each secret's span and kind, with overlaps. A cue counts only if `is_clear` of the markers in the text."""
    lowered = text.replace("İ", "I").lower()  # the one letter whose lower case is longer
    rules = dict.fromkeys([rule for clue, rule in _CLUES if clue in lowered])
    secrets = [(span, rule.kind) for rule in rules for span in rule.spans(text)]
    cues = sorted(cue for cue in find_cues(text, lowered) if is_clear(cue.start, cue.end))
    value_end = 0
    for cue in cues:
        if cue.end < value_end:  # it is a part of the last cue's value
            continue
        span, is_settled = assigned_secret(text, cue)
        value_end = span[1] if span else value_end
        spans = [*([span] if span else []), *(wrapped_secrets if is_settled else nearby_secrets)(text, cue)]
        secrets += [(span, _marker_kind(cue.kind)) for span in spans]
    secrets += [(span, _marker_kind(kind)) for span, kind in secrets_in_tables(text, cues)] if cues else []
    return [*secrets, *_repeats(text, secrets)] if secrets else secrets


def _marker_kind(cue_kind: str) -> str:
    return "secret" if cue_kind in ("token", "key") else "password"


def _repeats(text: str, secrets: list[tuple[Span, str]]) -> Iterator[tuple[Span, str]]:
    """Other occurrences of the secrets that were found, since one may be repeated with no cue beside it."""
    kinds = {text[start:end]: kind for (start, end), kind in secrets if 7 <= end - start <= 200}
    for value in [value for value in kinds if look_of(value) >= Look.LIKELY][:_MAX_REPEATED_VALUES]:
        position = 0
        while (start := text.find(value, position)) >= 0:
            position = start + len(value)
            if not re.search(r"\w", text[start - 1 : start] + text[position : position + 1], re.ASCII):
                yield (start, position), kinds[value]
