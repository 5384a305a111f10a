"""`wikifold skills`: the guidance for agents, as SKILL.md files and a section of AGENTS.md."""

import sys
from pathlib import Path

import click

from wikifold.base.errors import ConflictError, InvalidInputError, NotFoundError
from wikifold.cli.connect import CLIENT_NAMES, PROJECT_FOLDER, apply_edits, editing_options
from wikifold.cli.options import combine_options, wikifold
from wikifold.cli.output import show, warn
from wikifold.client.connect.clients import CLIENTS

_SNIPPET = "AGENTS.md"

_place_options = combine_options(
    click.argument("name", metavar="[CLIENT]", type=CLIENT_NAMES, required=False),
    click.option("--project", type=PROJECT_FOLDER, help="In this project, with its AGENTS.md section."),
    click.option("--dir", "folder", type=click.Path(file_okay=False, path_type=Path), help="In this folder of skills."),
)


@wikifold.group()
def skills() -> None:
    """Teach agents to use the wiki: wiki, wiki-init, wiki-ingest and wiki-lint."""


@skills.command(name="show")
@click.argument("name", required=False)
def show_skills(name: str | None) -> None:
    """List the skills, or print one. The name AGENTS.md prints the section for that file."""
    from wikifold.client import guidance

    shipped = guidance.skills().values()
    texts = {skill.name: skill.text for skill in shipped} | {_SNIPPET: guidance.snippet(None)}
    if name is None:
        listing = [{"name": skill.name, "description": skill.description} for skill in shipped]
        show({"skills": listing}, *(f"{skill.name}: {skill.description}" for skill in shipped))
    elif name in texts:
        show({"name": name, "text": texts[name]}, texts[name].rstrip())
    else:
        raise NotFoundError(f"There is no skill {name!r}. Choose from {', '.join(texts)}.")


@skills.command()
@_place_options
@click.option("--wiki", help="With --project: the wiki that AGENTS.md should name.")
@editing_options
def install(name: str | None, project: Path | None, folder: Path | None, wiki: str | None, **flags: bool) -> None:
    """Install or update the skills where CLIENT looks for them; without one, in .agents/skills."""
    if wiki and not project:
        raise click.UsageError("--wiki goes with --project.")
    _edit_skills(name, project, folder, wiki, remove=False, **flags)


@skills.command()
@_place_options
@editing_options
def remove(name: str | None, project: Path | None, folder: Path | None, **flags: bool) -> None:
    """Remove what `install` put there, unless it has been edited since."""
    _edit_skills(name, project, folder, None, remove=True, **flags)


def _edit_skills(
    name: str | None, project: Path | None, folder: Path | None, wiki: str | None, *, remove: bool, **flags: bool
) -> None:
    from wikifold.client.connect import skill_files

    # Codex is the default because several clients share its folders.
    client = CLIENTS[name or "codex"]
    if folder is None:
        if client.user_folder is None:
            raise InvalidInputError(
                f"{client.label} reads no skills from disk. `wikifold connect {name}` gives it the same as prompts."
            )
        folder = (project / client.project_folder if project else client.user_folder()) / "skills"
    edits = skill_files.skill_edits(folder.absolute(), remove=remove)
    if project:
        edits.append(skill_files.snippet_edit(client.instructions_in(project), wiki, remove=remove))
    # One skill that the user has edited is no reason to hold back the others.
    applicable = []
    for edit in edits:
        try:
            edit.preview()
            applicable.append(edit)
        except ConflictError as error:
            warn(str(error))
    apply_edits(applicable, [], **flags)
    if remove and not flags["dry_run"]:
        skill_files.remove_empty_folders(folder)
    sys.exit(len(applicable) < len(edits))
