"""Front matter, cut into its top-level keys, so that those which Wikifold has no field for are kept as written."""

import json
import re
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import yaml

_FENCED = re.compile(r"\n*---[ \t]*\n((?:.*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_KEY = re.compile(r"""^("[^"\n]+"|'[^'\n]+'|[^\s#\-\[\]{}"'][^\n:]*?)[ \t]*:(?=\s|$)""", re.MULTILINE)
_ITEM = re.compile(r"^\s*- +(.*)", re.MULTILINE)
_COMMENT = re.compile(r"#.*\n")
# The C parser recurses on the C stack, so what may be nested thousands deep is kept without being looked into.
_MAX_NESTING = 2_000


class Property(NamedTuple):
    source: str  # the key's lines, as written
    value: Any  # text, or a list or mapping of it. Nothing is taken for a number or a date

    @property
    def text(self) -> str:
        """The value as one line for display. Anything nested is shown as it was written."""
        values = self.value if isinstance(self.value, list) else [self.value]
        is_flat = all(isinstance(value, str) for value in values)
        return " ".join((", ".join(values) if is_flat else self.source.partition(":")[2]).split())

    @property
    def comments(self) -> str:
        """The property's comments, one on each line. Only the scanner can tell them from a `#` in a value."""
        if "#" not in self.source:
            return ""
        try:
            tokens: list[Any] = list(yaml.scan(self.source, yaml.BaseLoader))
        except yaml.YAMLError:
            return ""
        gaps = (self.source[token.end_mark.index : following.start_mark.index] for token, following in pairwise(tokens))
        return "".join(comment for gap in gaps for comment in _COMMENT.findall(gap))


class FrontMatter(NamedTuple):
    properties: dict[str, Property]
    body: str
    invalid_keys: list[str]  # keys whose YAML was invalid


def split_front_matter(text: str) -> FrontMatter:
    """Split a file into front matter and body. A block between two rules that has no key belongs to the body."""
    fenced = _FENCED.match(text)
    if fenced is None:
        return FrontMatter({}, text, [])
    properties, invalid_keys = read_properties(fenced[1])
    is_front_matter = properties or not fenced[1].strip()
    return FrontMatter(properties, text[fenced.end() :].lstrip("\n") if is_front_matter else text, invalid_keys)


def read_properties(source: str) -> tuple[dict[str, Property], list[str]]:
    """The properties by key, and the keys whose YAML was invalid."""
    keys = list(_KEY.finditer(source))
    if not keys or any(line.strip()[:1] not in ("", "#") for line in source[: keys[0].start()].split("\n")):
        return {}, []
    parsed_whole = _load(source)
    starts = [0, *(key.start() for key in keys[1:]), len(source)]
    properties: dict[str, Property] = {}
    invalid_keys = []
    for key, start, end in zip(keys, starts, starts[1:], strict=False):
        name, lines = key[1].strip("\"'"), source[start:end]
        earlier = properties.get(name)
        if (parsed := parsed_whole or _load(lines)) and name in parsed:
            properties[name] = Property(lines, parsed[name])
        else:
            invalid_keys.append(name)
            value = _parse_loosely(source[key.end() : end])
            properties[name] = Property(f"{name if name.isidentifier() else _quoted(name)}: {_quoted(value)}\n", value)
        if earlier:  # the last of a repeated key counts, and the others stay as comments
            invalid_keys += [name] * (name not in invalid_keys)
            commented_out = "".join(f"# {line}\n" for line in earlier.source.removesuffix("\n").split("\n"))
            properties[name] = properties[name]._replace(source=commented_out + properties[name].source)
    return properties, invalid_keys


def write_front_matter(fields: Mapping[str, object], properties: str = "") -> str:
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    flow = None if any(isinstance(value, list) for value in fields.values()) else False
    text = yaml.dump(
        dict(fields), Dumper=dumper, allow_unicode=True, sort_keys=False, default_flow_style=flow, width=10**6
    )
    return f"---\n{text}{properties}---\n\n"


def _load(source: str) -> dict[str, Any] | None:
    if sum(map(source.count, ("[", "{", "- ", "? ", ": "))) > _MAX_NESTING:
        keys = list(_KEY.finditer(source))
        return {keys[0][1].strip("\"'"): None} if len(keys) == 1 else None
    try:
        parsed = yaml.load(source, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None


def _parse_loosely(source: str) -> str | list[str]:
    """The intended value of invalid YAML such as `title: Notes: March` or `tags: [#a, #b]`."""
    text = source.strip()
    if items := _ITEM.findall(source) if source.startswith("\n") else None:
        return [item.strip().strip("\"'") for item in items]
    if text.startswith("[") and text.endswith("]") and not text.startswith("[[") and text.count("[") == 1:
        return [item.strip().strip("\"'") for item in text[1:-1].split(",")]
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text


def _quoted(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=not "".join(value).isprintable())
