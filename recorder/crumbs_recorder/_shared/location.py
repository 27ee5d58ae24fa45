"""Finds the project and its store."""

from __future__ import annotations

import os
import re
from pathlib import Path

from crumbs_recorder._shared.errors import StoreError

_URL = re.compile(r"\s*([A-Za-z][A-Za-z0-9+.-]+):/")  # one slash, since `Path` joins the two
_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "requirements.txt", "manage.py")
_has_project = True


def leave_project() -> None:
    """From now on this process is in no project, as a team's server: no path leads to a file or a repository."""
    global _has_project
    _has_project = False


def has_project() -> bool:
    return _has_project


def start_folder() -> Path:
    """The folder from which the project is looked for."""
    return Path(os.path.abspath(os.environ.get("CLAUDE_PROJECT_DIR") or "."))


def git_root(folder: Path) -> Path | None:
    """The top of the checkout that holds a folder."""
    if not _has_project:
        return None
    return next((place for place in (folder, *folder.parents) if os.path.exists(place / ".git")), None)


def project_root(folder: Path | None = None) -> Path:
    """The top of the checkout that holds the folder, else the folder itself."""
    if not _has_project:
        return Path(os.devnull)  # nothing can be below it, and no program can start in it
    folder = folder or start_folder()
    return git_root(folder) or folder


def default_service(root: Path, folder: Path) -> str:
    """The checkout's name, and in a repository of several packages also the path of the one that holds the folder."""
    below = [place for place in (folder, *folder.parents) if root in place.parents]
    package = next((place for place in below if any(os.path.exists(place / name) for name in _MANIFESTS)), root)
    return "/".join((root.name or "app", *package.relative_to(root).parts))


def store_path(given: str | os.PathLike[str] | None = None) -> Path:
    """The given folder, else `$CRUMBS_DIR`, else `.crumbs` in the project. Raises `StoreError` for a URL."""
    named = given or os.environ.get("CRUMBS_DIR")
    if named and (url := _URL.match(os.fspath(named))):
        source = "The store's path" if given else "CRUMBS_DIR"
        raise StoreError(
            f"{source} is a URL ({url[1]}://...), but it must name a folder on this machine. "
            "The URL of a team's server goes in CRUMBS_URL."
        )
    if named:
        return Path(os.path.abspath(os.path.expanduser(named)))
    return project_store(project_root())


def project_store(root: Path) -> Path:
    """A project's default store, which all its worktrees share."""
    return _main_checkout(root) / ".crumbs"


def _main_checkout(root: Path) -> Path:
    """In a linked worktree `.git` is a file that names a folder, whose `commondir` names the shared `.git`."""
    try:
        own = root / (root / ".git").read_text(encoding="utf-8").removeprefix("gitdir:").strip()
        common = Path(os.path.normpath(own / (own / "commondir").read_text(encoding="utf-8").strip()))
    except (OSError, ValueError):
        return root
    return common.parent if common.name == ".git" else root
