"""Puts a person's `<private>` text back into their file when it is rewritten from the wiki, which never had it."""

import re
from collections import defaultdict
from difflib import SequenceMatcher

from wikifold.redaction.private import drop_private, private_spans
from wikifold.redaction.spans import cut

_FRONT_MATTER = re.compile(r"---\n.*?\n---\n", re.DOTALL)
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def with_private_text(old: str, new: str) -> str:
    """`new` with the private parts of `old`, each as near to its place as can be told. Lines end in line feeds.

    Dropping them again gives `new`, so that the next sync finds no edit.
    """
    spans = private_spans(old)
    if not spans or private_spans(new):  # a page from before the tag was honoured may hold them itself
        return new + "".join(_as_lines(old[start:end]) for start, end in spans if old[start:end].strip() not in new)
    public = cut(old, spans)
    old_lines, new_lines = [*_LINE.findall(public), ""], [*_LINE.findall(new), ""]
    places = _places(old_lines, new_lines)
    body = front[0].count("\n") if (front := _FRONT_MATTER.match(new)) else 0
    inserted: dict[int, list[tuple[int, str]]] = defaultdict(list)
    line = position = removed = 0
    for start, end in spans:
        line += public.count("\n", position, start - removed)
        position, removed = start - removed, removed + end - start
        text, opening = old[start:end], public[public.rfind("\n", 0, position) + 1 : position]
        candidates = places[line]
        alike = (number for number in candidates if new_lines[number].startswith(opening or old_lines[line][:20]))
        if drop_private(f"{text}x") == "":  # it is unclosed, so nothing may follow it
            inserted[len(new_lines) - 1].append((0, _as_lines(text)))
        elif (number := next(alike, None)) is not None:
            inserted[number].append((len(opening), text))
        else:
            inserted[min(max(candidates.start, body), len(new_lines) - 1)].append((0, _as_lines(text)))
    for number, parts in inserted.items():
        for column, text in sorted(parts, key=lambda part: part[0])[::-1]:
            new_lines[number] = new_lines[number][:column] + text + new_lines[number][column:]
    if drop_private(in_place := "".join(new_lines)) == new:
        return in_place
    return new + "".join(_as_lines(old[start:end]) for start, end in spans)


def _places(old_lines: list[str], new_lines: list[str]) -> list[range]:
    """For each old line, the new lines that may be it."""
    places: list[range] = []
    for step, old_start, old_end, start, end in SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        if step == "equal":
            places += [range(number, number + 1) for number in range(start, end)]
        else:
            places += [range(start, end)] * (old_end - old_start)
    # What ended the file stays below the same words, and so above a timeline that is new.
    last = next((number for number in reversed(range(len(old_lines))) if old_lines[number].strip()), None)
    if last is not None:
        below = min(places[last].stop, len(new_lines) - 1)
        places[last + 1 :] = [range(below, below + 1)] * (len(places) - last - 1)
    return places


def _as_lines(text: str) -> str:
    return text.strip() + "\n"
