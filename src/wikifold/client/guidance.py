"""What agents are told about using a wiki. The skills and the MCP prompts are both made from these files."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

_PACKAGE = files("wikifold.client")


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    text: str  # the whole SKILL.md


@cache
def skills() -> dict[str, Skill]:
    by_name = {}
    for folder in sorted(_PACKAGE.joinpath("skills").iterdir(), key=lambda folder: folder.name):
        if folder.is_dir():
            text = folder.joinpath("SKILL.md").read_text(encoding="utf-8")
            _, front_matter, body = text.split("---\n", 2)
            fields = dict(line.split(": ", 1) for line in front_matter.splitlines())
            by_name[fields["name"]] = Skill(fields["name"], fields["description"], body.strip(), text)
    return by_name


def snippet(wiki: str | None) -> str:
    """The section for a project's AGENTS.md."""
    text = _PACKAGE.joinpath("agents_snippet.md").read_text(encoding="utf-8")
    return f"{text}\n{wiki_instruction(wiki)}\n" if wiki else text


def wiki_instruction(wiki: str) -> str:
    return f'Use the wiki called "{" ".join(wiki.split())}".'
