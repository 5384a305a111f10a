import re
import shlex

import pytest
import yaml

from wikifold.api.mcp_base import INSTRUCTIONS
from wikifold.base.errors import InvalidInputError
from wikifold.cli.main import wikifold
from wikifold.client.guidance import skills, snippet
from wikifold.operations.catalogue import OPERATIONS
from wikifold.operations.filing import FirstAssignment

NAMES = ["wiki", "wiki-ingest", "wiki-init", "wiki-lint"]
QUOTED = set(re.findall(r"`([^`]+)`", "".join([INSTRUCTIONS, snippet(None), *(one.body for one in skills().values())])))


def test_guidance_names_only_tools_and_fields_that_agents_have():
    listed = [operation for operation in OPERATIONS if operation.tool == "always"]
    known = {"wikifold", *FirstAssignment.model_fields}
    for operation in listed:
        known.add(operation.name)
        for schema in (operation.model().model_json_schema(), operation.result.model_json_schema()):
            for model in (schema, *schema.get("$defs", {}).values()):
                known.update(model.get("properties", ()))
    assert {word for word in QUOTED if re.fullmatch(r"\w+", word)} <= known


@pytest.mark.parametrize("line", sorted(line for line in QUOTED if line.startswith("wikifold ")))
def test_guidance_names_only_commands_that_exist(line):
    command, words = wikifold, shlex.split(line)[1:]
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    assert {word for word in words if word.startswith("--")} <= {name for one in command.params for name in one.opts}


@pytest.mark.parametrize(
    ("client", "folder"), [([], ".agents"), (["claude-code"], ".claude"), (["vscode"], ".copilot")]
)
def test_skills_are_installed_and_removed(run, user_home, client, folder):
    installed = user_home / folder / "skills"
    run("skills", "install", *client)
    assert sorted(path.name for path in installed.iterdir()) == NAMES
    for name in NAMES:
        front_matter = yaml.safe_load((installed / name / "SKILL.md").read_text().split("---\n")[1])
        assert front_matter == {"name": name, "description": skills()[name].description}
    assert not run("skills", "install", *client)["applied"]
    run("skills", "remove", *client)
    assert not list(installed.iterdir())


def test_other_peoples_skills_and_edits_are_kept(run, tmp_path):
    run("skills", "install", "--dir", tmp_path / "skills")
    theirs, edited = (tmp_path / "skills" / name / "SKILL.md" for name in NAMES[:2])
    theirs.write_text("Another tool's skill")
    edited.write_text(mine := edited.read_text().replace("verbatim", "in French"))
    for verb in ("install", "remove"):
        run("skills", verb, "--dir", tmp_path / "skills", status=1)
        assert (theirs.read_text(), edited.read_text()) == ("Another tool's skill", mine)
    assert sorted(path.name for path in (tmp_path / "skills").iterdir()) == NAMES[:2]


@pytest.mark.parametrize("before", [b"# Rules\n\nBe kind.\n", b"No last newline", b"\xef\xbb\xbf# Rules\r\n", None])
def test_the_section_joins_agents_md_and_leaves_it_as_it_was(run, project, before):
    path = project / "AGENTS.md"
    if before:
        path.write_bytes(before)
    run("skills", "install", "--project", project, "--wiki", "Old")
    run("skills", "install", "--project", project, "--wiki", "Billing")
    assert re.findall(r'called "(\w+)"', path.read_text()) == ["Billing"]
    assert (project / ".agents/skills/wiki/SKILL.md").exists()
    run("skills", "remove", "--project", project)
    assert (path.read_bytes() if path.exists() else None) == before


def test_an_edited_section_is_kept(run, project):
    run("skills", "install", "claude-code", "--project", project)
    path = project / "CLAUDE.md"
    path.write_text(mine := path.read_text().replace("## Wiki\n", "## Wiki\n\nAsk Sam first.\n"))
    run("skills", "remove", "claude-code", "--project", project, status=1)
    assert path.read_text() == mine


def test_a_new_claude_md_does_not_hide_agents_md(run, project):
    (project / "AGENTS.md").write_text("Be kind.\n")
    run("skills", "install", "claude-code", "--project", project)
    assert "Wikifold" in (project / "AGENTS.md").read_text()
    assert not (project / "CLAUDE.md").exists()


def test_showing_and_a_client_without_skills(run):
    assert [skill["name"] for skill in run("skills", "show")["skills"]] == NAMES
    assert run("skills", "show", "AGENTS.md")["text"] == snippet(None)
    with pytest.raises(InvalidInputError, match="as prompts"):
        run("skills", "install", "claude-desktop")
