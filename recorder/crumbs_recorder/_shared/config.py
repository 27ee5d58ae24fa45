"""The project's settings, from `crumbs.toml` or `[tool.crumbs]` in `pyproject.toml`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomllib

from crumbs_recorder._shared.errors import CrumbsError
from crumbs_recorder._shared.location import project_root, start_folder


@dataclass(frozen=True)
class Config:
    """The settings, and the file that they came from."""

    path: Path | None = None
    tables: dict[str, Any] = field(default_factory=dict)

    def table(self, name: str, **defaults: Any) -> dict[str, Any]:
        """One table, with its defaults filled in. A setting must be among them and have its default's type."""
        given = self.tables.get(name, {})
        if not isinstance(given, dict):
            raise CrumbsError(f"{self.path}: `{name}` must be a table, as in [{name}].")
        for key, value in given.items():
            if key not in defaults:
                raise CrumbsError(f"{self.path}: [{name}] has no setting `{key}`. It takes {', '.join(defaults)}.")
            expected = type(defaults[key])
            if not isinstance(value, expected) or (expected is list and not all(isinstance(v, str) for v in value)):
                wanted = "a list of strings" if expected is list else f"of type {expected.__name__}"
                raise CrumbsError(f"{self.path}: `{key}` in [{name}] must be {wanted}.")
        return defaults | given


def load_config(store: Path) -> Config:
    """The nearest settings from the working directory up to the project's root, else those beside the store."""
    start = start_folder()
    root = project_root(start)
    for folder in (start, *(parent for parent in start.parents if parent.is_relative_to(root)), store.parent):
        if (path := folder / "crumbs.toml").is_file():
            tables = _read(path)
            return Config(path, tables.get("tool", {}).get("crumbs", tables))
        if (path := folder / "pyproject.toml").is_file() and b"crumbs" in path.read_bytes():
            tables = _read(path).get("tool", {})
            if "crumbs" in tables:
                return Config(path, tables["crumbs"])
    return Config()


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise CrumbsError(f"{path} cannot be read as TOML: {error}. Nothing is recorded until it is fixed.") from error
