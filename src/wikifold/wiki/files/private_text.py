"""Puts a person's `<private>` text back into their file when it is rewritten from the wiki, which never had it."""

import json
import re
from collections import defaultdict
from contextlib import suppress
from difflib import SequenceMatcher

import yaml
from rapidfuzz import fuzz, process
from rapidfuzz.distance import Indel

from wikifold.base.redaction.private import drop_private, private_spans
from wikifold.base.redaction.spans import cut

_FRONT_MATTER = re.compile(r"---\n.*?\n---\n", re.DOTALL)
_PROPERTY = re.compile(r"[^\n]*\n(?:(?:[ \t]|-[ \n])[^\n]*\n)*")
_TOKEN = re.compile(r"\w+|\S")
_MIN_SIMILARITY = 60  # per cent, for an edited line to be the same one
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def with_private_text(old: str, new: str) -> str:
    """`new` with the private parts of `old`, each as near to its place as can be told. Lines end in line feeds.

    Dropping them again gives what `new` says, so that the next sync finds no edit.
    """
    before, after = _FRONT_MATTER.match(old), _FRONT_MATTER.match(new)
    if before and after and not private_spans(new):
        properties = _PROPERTY.findall(before[0][4:-4])
        # A tag that spans several properties, or reaches into the body, is no part of one value.
        if all(drop_private(prop) == drop_private(prop, closed_only=True) for prop in properties):
            front_matter = _with_private_properties(properties, _PROPERTY.findall(after[0][4:-4]))
            return f"---\n{front_matter}---\n{_with_private_parts(old[before.end() :], new[after.end() :])}"
    return _with_private_parts(old, new)


def _with_private_properties(old: list[str], new: list[str]) -> str:
    positions = {text.partition(":")[0]: number for number, text in enumerate(new)}
    for text in filter(private_spans, old):
        key, public = text.partition(":")[0], drop_private(text)
        if (number := positions.get(key)) is None:
            is_empty = not re.search(r"\w", public.partition(":")[2])
            new.append(text if is_empty else _merged_property(text, f"{drop_private(key)}: []\n"))
        elif re.findall(r"\w+", public) == re.findall(r"\w+", new[number]):
            new[number] = text
        else:
            new[number] = _merged_property(text, new[number])
    return "".join(new)


def _merged_property(old: str, new: str) -> str:
    """Add private text to a property that the wiki changed: as items if it is a list, otherwise as a comment."""
    hidden = [old[start:end].strip() for start, end in private_spans(old)]
    with suppress(yaml.YAMLError):
        key, _, value = new.partition(":")
        if isinstance(items := yaml.load(value, yaml.BaseLoader), list):
            return f"{key}: {json.dumps(items + hidden, ensure_ascii=False)}\n"
    return new + "".join(f"# {line}\n" for text in hidden for line in text.splitlines())


def _with_private_parts(old: str, new: str) -> str:
    spans = private_spans(old)
    if not spans or private_spans(new):  # a page from before the tag was honoured may hold them itself
        return new + "".join(_as_lines(old[start:end]) for start, end in spans if old[start:end].strip() not in new)
    public = cut(old, spans)
    old_lines, new_lines = [*_LINE.findall(public), ""], [*_LINE.findall(new), ""]
    candidates_by_line = _candidate_lines(old_lines, new_lines)
    body_start = front[0].count("\n") if (front := _FRONT_MATTER.match(new)) else 0
    inserted: dict[int, list[tuple[int, str]]] = defaultdict(list)
    line = position = removed = 0
    for start, end in spans:
        line += public.count("\n", position, start - removed)
        position, removed = start - removed, removed + end - start
        text, prefix = old[start:end], public[public.rfind("\n", 0, position) + 1 : position]
        candidates, old_line = candidates_by_line[line], old_lines[line]
        if drop_private(f"{text}x") == "":  # it is unclosed, so nothing may follow it
            inserted[len(new_lines) - 1].append((0, _as_lines(text)))
        elif (number := _find_line(old_line, new_lines, candidates)) is not None:
            inserted[number].append((_find_column(prefix, old_line, new_lines[number]), text))
        else:
            inserted[min(max(candidates.start, body_start), len(new_lines) - 1)].append((0, _as_lines(text)))
    for number, parts in inserted.items():
        for column, text in sorted(parts, key=lambda part: part[0])[::-1]:
            new_lines[number] = new_lines[number][:column] + text + new_lines[number][column:]
    if drop_private(in_place := "".join(new_lines)) == new:
        return in_place
    return new + "".join(_as_lines(old[start:end]) for start, end in spans)


def _candidate_lines(old_lines: list[str], new_lines: list[str]) -> list[range]:
    """For each old line, the range of new lines that it may have become."""
    candidates: list[range] = []
    for tag, old_start, old_end, start, end in SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        if tag == "equal":
            candidates += [range(number, number + 1) for number in range(start, end)]
        else:
            candidates += [range(start, end)] * (old_end - old_start)
    # What ended the file stays below the same words, and so above a timeline that is new.
    last = next((number for number in reversed(range(len(old_lines))) if old_lines[number].strip()), None)
    if last is not None:
        below = min(candidates[last].stop, len(new_lines) - 1)
        candidates[last + 1 :] = [range(below, below + 1)] * (len(candidates) - last - 1)
    return candidates


def _find_line(old_line: str, new_lines: list[str], candidates: range) -> int | None:
    """The number of the new line that `old_line` has become, whether unchanged, moved or edited."""
    near = {number: new_lines[number] for number in candidates}
    if not old_line.strip():
        return next((number for number, line in near.items() if line.startswith(old_line)), None)
    if old_line not in near.values() and old_line in new_lines:
        return new_lines.index(old_line)
    # A line that has gained a citation or a sentence is like its old self only in part.
    for scorer in (fuzz.ratio, fuzz.token_set_ratio):
        if best := process.extractOne(old_line, near, scorer=scorer, score_cutoff=_MIN_SIMILARITY):
            return best[2]
    return None


def _find_column(prefix: str, old_line: str, new_line: str) -> int:
    """The column of the new line at which `prefix`, the start of the old line, ends."""
    if new_line.startswith(prefix):
        return len(prefix)
    if prefix == old_line.rstrip("\n"):
        return len(new_line.rstrip("\n"))
    before, words = len(_TOKEN.findall(prefix)), list(_TOKEN.finditer(new_line))
    blocks = Indel.opcodes(_TOKEN.findall(old_line), [word[0] for word in words]).as_matching_blocks()
    count = next((block.b + max(before - block.a, 0) for block in blocks if block.a + block.size >= before), len(words))
    return words[count - 1].end() if count else 0


def _as_lines(text: str) -> str:
    return text.strip() + "\n"
