"""The configuration files of MCP clients."""

import json
import os
import shutil
from collections.abc import MutableMapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import tomlkit

from crumbs_core.errors import CrumbsError
from crumbs_recorder._shared.location import project_root, start_folder

SERVER_NAME = "crumbs"
_PACKAGE_FILES = ("pyproject.toml", "setup.py", "requirements.txt", "manage.py", "package.json")


@dataclass(frozen=True)
class Client:
    """Where a client lists its servers, and what an entry needs there beside the command."""

    title: str
    file: str
    table: str = "mcpServers"
    extra: dict[str, Any] = field(default_factory=dict)
    per_user: bool = False
    workspace: str | None = None
    """Its variable for the open folder."""
    folder: Path | None = None
    """Where the client is started, if that is not the project's root."""

    @property
    def path(self) -> Path:
        """The file is in the project, except for Codex, whose desktop app does not always read a project's."""
        if self.per_user:
            return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex", self.file)
        return (self.folder or project_root()) / self.file

    def places(self) -> list["Client"]:
        """The client at the project's root and, in a monorepo, in the package around the working directory."""
        start, root = start_folder(), project_root()
        below = [] if self.per_user else [one for one in (start, *start.parents) if root in one.parents]
        packages = [one for one in below if any((one / name).exists() for name in (*_PACKAGE_FILES, self.file))]
        return [self, *(replace(self, folder=package) for package in packages[:1])]

    def entry(self) -> Any:
        """The entry for Crumbs in the client's file, if there is one."""
        return self._read()[1].get(self.table, {}).get(SERVER_NAME)

    def add(self, entry: dict[str, Any]) -> bool:
        """Add or update Crumbs' entry, keeping all else. Returns whether the file had to change."""
        text, document = self._read()
        servers = document.setdefault(self.table, tomlkit.table(is_super_table=True) if self._is_toml else {})
        old = servers.get(SERVER_NAME)
        if isinstance(old, MutableMapping):
            new = {**self.extra, **old, **entry}
            if new == old:
                return False
            old.update({key: value for key, value in new.items() if old.get(key) != value})
        else:
            servers[SERVER_NAME] = {**self.extra, **entry}
        if self._is_toml:
            self._write(tomlkit.dumps(document))
        else:
            self._write(json.dumps(document, indent=_indent_of(text), ensure_ascii=False) + "\n")
        return True

    @property
    def _is_toml(self) -> bool:
        return self.file.endswith(".toml")

    def _read(self) -> tuple[str, MutableMapping[str, Any]]:
        try:
            text = self.path.read_text(encoding="utf-8-sig") if self.path.exists() else ""
            document = tomlkit.parse(text) if self._is_toml else json.loads(text.strip() or "{}")
        except (OSError, ValueError) as error:
            form = "TOML" if self._is_toml else "plain JSON, which has no comments or trailing commas"
            raise CrumbsError(f"{self.path} cannot be read as {form}: {error}. It was left as it is.") from error
        if not isinstance(document, MutableMapping) or not isinstance(document.get(self.table, {}), MutableMapping):
            raise CrumbsError(f"{self.path} has no table of servers under `{self.table}`. It was left as it is.")
        return text, document

    def _write(self, text: str) -> None:
        """Replace the file in one step, so that a full disk cannot leave half of it."""
        path = self.path.resolve()
        temporary = path.with_name(f".{path.name}.{os.getpid()}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            temporary.touch()
            if path.exists():
                shutil.copymode(path, temporary)
            temporary.write_text(text, encoding="utf-8")
            temporary.replace(path)
        except OSError as error:
            if temporary.exists():
                temporary.unlink()
            raise CrumbsError(f"{path} cannot be written: {error.strerror}. It was left as it is.") from error


def _indent_of(json_text: str) -> str | int:
    if "\n\t" in json_text:
        return "\t"
    return 4 if json_text.lstrip().startswith('{\n    "') else 2


CLIENTS = {
    "claude": Client("Claude Code", ".mcp.json"),
    "codex": Client("Codex", "config.toml", "mcp_servers", {"startup_timeout_sec": 60}, per_user=True),
    "cursor": Client("Cursor", ".cursor/mcp.json", workspace="${workspaceFolder}"),
    "vscode": Client("VS Code", ".vscode/mcp.json", "servers", {"type": "stdio"}, workspace="${workspaceFolder}"),
    "gemini": Client("Gemini CLI", ".gemini/settings.json"),
}
