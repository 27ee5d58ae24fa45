"""Finds the project for a server that was started outside any, as desktop apps start theirs.

`crumbs setup` notes each project in the user's own folder, because a file that a team commits cannot name it.
"""

import functools
import os
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from crumbs_core.errors import CrumbsError
from crumbs_core.model.event import mapping_of
from crumbs_core.storage.interface import Filter, Store
from crumbs_core.storage.opening import open_folder, open_local, team_url
from crumbs_core.storage.remote.store import RemoteStore
from crumbs_mcp._mcp.tokens import USER_FOLDER, kept_token
from crumbs_mcp._render.quoting import quote
from crumbs_recorder._shared.location import git_root, project_root, project_store, start_folder


class Chosen(NamedTuple):
    """A store, and a line for the agent if its project was guessed."""

    store: Store
    notice: str = ""


def remember_project(root: Path) -> None:
    """Raises `OSError`."""
    others = [project for project in _remembered() if project != root]
    _file().parent.mkdir(parents=True, exist_ok=True)
    _file().write_bytes(b"".join(bytes(project) + b"\n" for project in [root, *others]))


def choose_store(folder: str | None, meta: Mapping[str, Any], url: str | None = None) -> Chosen:
    """Return the store for a call with this metadata.

    `folder` is its path in the project, if that is not the usual. With `url`, the store is on a team's server.
    """

    def store_of(root: Path) -> Store:
        local = root / folder if folder else project_store(root)
        if not url:
            return open_local(local)
        return _remote(url, Path(os.environ.get("CRUMBS_DIR") or local), _token(url, root))

    start = start_folder()
    if git_root(start) or (kept_token(url, start) if url else store_of(start).exists()):
        return Chosen(store_of(project_root()))
    for workspace in mapping_of(mapping_of(meta.get("x-codex-turn-metadata")).get("workspaces")):
        if os.path.isabs(workspace) and os.path.isdir(workspace):
            return Chosen(store_of(project_root(Path(workspace))))
    if not (projects := _remembered()):
        return Chosen(store_of(start))
    if len(projects) == 1 and start in (Path("/"), Path.home()):
        return Chosen(store_of(projects[0]))
    root = max(projects, key=lambda project: _newest_run(store_of(project)))
    return Chosen(store_of(root), f"The client named no project. This is {quote(str(root), 120)}, which ran last.\n")


def _token(url: str, root: Path) -> str | None:
    """The project's own comes first. The environment's goes to no server but the one that the environment names."""
    is_for_url = (team_url() or url).rstrip("/").lower() == url.lower()
    return kept_token(url, root) or (os.environ.get("CRUMBS_READ_TOKEN") if is_for_url else None)


@functools.lru_cache(maxsize=8)
def _remote(url: str, folder: Path, token: str | None) -> Store:
    """It is kept for its open connections."""
    return RemoteStore(url, open_folder(folder), read_token=token)


def _file() -> Path:
    return Path.home() / USER_FOLDER / "projects"


def _remembered() -> list[Path]:
    try:
        lines = _file().read_bytes().splitlines()
    except OSError:
        return []
    return [Path(os.fsdecode(line)) for line in lines if os.path.isdir(line)]


def _newest_run(store: Store) -> float:
    with suppress(CrumbsError), closing(store.reader()) as reader:
        return max((entry.overview.started for entry in reader.entries(Filter(), limit=1, wait=False)), default=0)
    return 0
