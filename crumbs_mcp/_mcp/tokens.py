"""The read tokens that `crumbs setup` keeps in the user's own folder.

A client's configuration is often committed, and clients pass little of their environment on to a server. A token is
kept for one URL and one project, so it goes to no other server, and two projects may share a server.
"""

import os
import tempfile
from hashlib import sha256
from pathlib import Path

from crumbs_recorder._shared.location import project_store

USER_FOLDER = ".local/share/crumbs"
"""In the home folder. It ignores `XDG_DATA_HOME`, which not every client passes on to a server."""


def keep_token(url: str, root: Path, token: str) -> Path:
    """Return the file, which only the user can read. Raises `OSError`."""
    file = _file(url, root)
    file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
        draft.write(os.fsencode(token))
    os.replace(draft.name, file)
    return file


def kept_token(url: str, root: Path) -> str | None:
    try:
        return os.fsdecode(_file(url, root).read_bytes())
    except OSError:
        return None


def _file(url: str, root: Path) -> Path:
    """All worktrees of a project have the same."""
    name = sha256(os.fsencode(f"{url} {project_store(root.resolve())}")).hexdigest()[:32]
    return Path.home() / USER_FOLDER / "tokens" / name
