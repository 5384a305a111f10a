"""Every tool, command, option and setting that the docs name exists. So does each that the program's messages name."""

import re
from dataclasses import fields

import click
import pytest

from scripts.check_wheel import ROOT, TOP_LEVEL
from wikifold.base.settings import Settings
from wikifold.cli.main import wikifold
from wikifold.operations.catalogue import OPERATIONS

LISTED = {operation.name: operation.tool for operation in OPERATIONS}
LISTED |= dict.fromkeys(("show_wiki", "show_page", "show_transcript"), "always")
ARGUMENTS = {name for operation in OPERATIONS for name in operation.fields}
VERBS = {name.partition("_")[0] for name in LISTED}

_FENCE = re.compile(r"^```.*?\n(.*?)^```", re.MULTILINE | re.DOTALL)
_COMMAND = re.compile(r"(?<![\w/.:=-])(?<!--owner )wikifold ((?:[a-z]|--)[^\n#|;&]*)")


def files(*suffixes):
    """The top-level folders are linked from the source too, but a search doesn't follow links."""
    found = (path for folder in ("docs", "examples", "src", *TOP_LEVEL) for path in (ROOT / folder).rglob("*"))
    return [path for path in (*ROOT.glob("*.md"), *found) if path.suffix in suffixes]


def text_of(path):
    text = path.read_text(encoding="utf-8")
    # Its first column is other programs' features.
    return re.sub(r"(?m)^\|.*?\|", "", text) if path.name == "coming-from.md" else text


def code_in(text):
    spans = re.findall(r"`([^`]+)`|<code>([^<]+)</code>", _FENCE.sub("", text))
    return [*_FENCE.findall(text), *(" ".join("".join(span).split()) for span in spans)]


def unknown_commands(text):
    for line in (line for code in code_in(text) for line in _COMMAND.findall(code)):
        words = re.sub(r"\"[^\"]*\"|'[^']*'|[\[\]]", " ", line).split()
        context = click.Context(wikifold)
        while isinstance(context.command, click.Group) and words and re.fullmatch(r"[a-z][a-z-]*", words[0]):
            if not (command := context.command.get_command(context, words.pop(0))):
                yield line
                break
            context = click.Context(command, context)
        else:
            known = {name for one in context.command.get_params(context) for name in (*one.opts, *one.secondary_opts)}
            if any(re.match(r"--\w", word) and word.partition("=")[0] not in known for word in words):
                yield line


def unknown_tools(text):
    for code in code_in(text):
        if named := re.fullmatch(r"(([a-z]+)_[a-z_]+)(\(.*\))?", code):
            name, verb, _ = named.groups()
            if verb in VERBS and name not in {*LISTED, *ARGUMENTS}:
                yield name


def unknown_settings(text):
    known = {f"WIKIFOLD_{setting.name.upper()}" for setting in fields(Settings)}
    return (name for name in re.findall(r"\bWIKIFOLD_[A-Z_]*[A-Z]\b", text) if name not in known)


@pytest.mark.parametrize(
    ("unknown", "suffixes"),
    [(unknown_commands, (".md", ".py", ".html")), (unknown_tools, (".md",)), (unknown_settings, (".md", ".html"))],
)
def test_whatever_is_named_exists(unknown, suffixes):
    assert not [f"{path.relative_to(ROOT)}: {name}" for path in files(*suffixes) for name in unknown(text_of(path))]


def test_made_up_names_are_caught():
    text = (
        "`wikifold history`, `wikifold page\nburn`, `wikifold page list --wiki 'a --b' --json`, `get_page(page_id)`,\n"
        "`get_pages`, `WIKIFOLD_MODELS`\n"
        "```sh\nX=1 wikifold serve --prot 0  # or --other\nwikifold backup --keep 3\n```"
    )
    assert [line.strip() for line in unknown_commands(text)] == ["serve --prot 0", "history", "page burn"]
    assert list(unknown_tools(text)) == ["get_pages"]
    assert list(unknown_settings(text)) == ["WIKIFOLD_MODELS"]


def test_the_tables_for_newcomers_name_real_tools_and_mark_those_for_upkeep():
    named = re.findall(r"`([a-z]+_[a-z_]+|reindex|search|dream)`(†?)", text_of(ROOT / "docs/coming-from.md"))
    tools = [(name, mark) for name, mark in named if name not in ARGUMENTS]
    assert len(tools) > 30
    assert [(name, {"always": "", "upkeep": "†"}.get(LISTED.get(name))) for name, _ in tools] == tools
