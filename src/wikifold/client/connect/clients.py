"""Where each chat client keeps its MCP servers, skills and standing instructions."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ChatClient:
    label: str
    config: Callable[[], Path]
    next_step: str
    servers_key: str = "mcpServers"
    names_transport: bool = False  # its entries say "type": "stdio"
    toml: bool = False
    # The folders that hold `skills/`, for the user and in a project. Unset if it reads no skills from disk.
    user_folder: Callable[[], Path] | None = None
    project_folder: str = ""
    instructions_files: tuple[str, ...] = ("AGENTS.md",)

    def instructions_in(self, project: Path) -> Path:
        """A project's instructions file, preferring one that exists.

        A new CLAUDE.md would stop Claude Code from reading the project's AGENTS.md.
        """
        paths = [project / name for name in self.instructions_files]
        return next(filter(Path.exists, paths), paths[0])


def _folder_from_env(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()


def _app_settings_folder() -> Path:
    """The folder in which Electron applications keep their settings."""
    folders = {
        "win32": _folder_from_env("APPDATA", Path.home() / "AppData/Roaming"),
        "darwin": Path.home() / "Library/Application Support",
    }
    return folders.get(sys.platform, _folder_from_env("XDG_CONFIG_HOME", Path.home() / ".config"))


def _claude_desktop_config() -> Path:
    # Installed as a Windows package, it sees a copy of %APPDATA% that is its own.
    packages = _folder_from_env("LOCALAPPDATA", Path.home() / "AppData/Local") / "Packages"
    packaged = next(packages.glob("Claude_*/LocalCache/Roaming/Claude/claude_desktop_config.json"), None)
    return packaged or _app_settings_folder() / "Claude/claude_desktop_config.json"


def _gemini_folder() -> Path:
    return _folder_from_env("GEMINI_CLI_HOME", Path.home()) / ".gemini"


CLIENTS = {
    "claude-code": ChatClient(
        "Claude Code",
        lambda: _folder_from_env("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json",
        "Start Claude Code again; /mcp shows the connection.",
        names_transport=True,
        user_folder=lambda: _folder_from_env("CLAUDE_CONFIG_DIR", Path.home() / ".claude"),
        project_folder=".claude",
        instructions_files=("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"),
    ),
    "claude-desktop": ChatClient("Claude Desktop", _claude_desktop_config, "Quit Claude Desktop and open it again."),
    "cursor": ChatClient(
        "Cursor",
        lambda: Path.home() / ".cursor/mcp.json",
        "Start Cursor again.",
        names_transport=True,
        user_folder=lambda: Path.home() / ".cursor",
        project_folder=".cursor",
    ),
    "vscode": ChatClient(
        "VS Code",
        lambda: _app_settings_folder() / "Code/User/mcp.json",
        'In VS Code, run "MCP: List Servers" and start wikifold.',
        servers_key="servers",
        names_transport=True,
        user_folder=lambda: Path.home() / ".copilot",
        project_folder=".github",
    ),
    "codex": ChatClient(
        "Codex",
        lambda: _folder_from_env("CODEX_HOME", Path.home() / ".codex") / "config.toml",
        "Start Codex again; /mcp shows the connection.",
        servers_key="mcp_servers",
        toml=True,
        user_folder=lambda: Path.home() / ".agents",
        project_folder=".agents",
    ),
    "gemini-cli": ChatClient(
        "Gemini CLI",
        lambda: _gemini_folder() / "settings.json",
        "Start Gemini CLI again; /mcp shows the connection.",
        user_folder=_gemini_folder,
        project_folder=".gemini",
        instructions_files=("GEMINI.md",),
    ),
}
