"""The configuration files of MCP clients."""

import json
import os
import shutil
from collections.abc import MutableMapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit

from crumbs_core.errors import CrumbsError
from crumbs_recorder._shared.location import project_root

SERVER_NAME = "crumbs"


@dataclass(frozen=True)
class Client:
    """Where a client lists its servers, and what an entry needs there beside the command."""

    title: str
    file: str
    table: str = "mcpServers"
    extra: dict[str, Any] = field(default_factory=dict)
    per_user: bool = False

    @property
    def path(self) -> Path:
        """The file is in the project, except for Codex, which reads a project's file only once that is trusted."""
        if self.per_user:
            return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex", self.file)
        return project_root() / self.file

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
            if "env" in entry:
                new["env"] = {**entry["env"], **old.get("env", {})}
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
    "cursor": Client("Cursor", ".cursor/mcp.json"),
    "vscode": Client("VS Code", ".vscode/mcp.json", "servers", {"type": "stdio"}),
    "gemini": Client("Gemini CLI", ".gemini/settings.json"),
}
