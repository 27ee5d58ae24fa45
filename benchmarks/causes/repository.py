"""The scratch git repository that an app runs in."""

import os
import shutil
import subprocess
import time
from pathlib import Path

from tests.support.npm import node_modules

_WEEK = 7 * 24 * 3600


def create(source: Path, repository: Path) -> None:
    shutil.copytree(source, repository, ignore=shutil.ignore_patterns("__pycache__"))
    if (source / "package.json").exists():
        (repository / "node_modules").symlink_to(node_modules(source / "package.json"))
    (repository / ".gitignore").write_text("__pycache__/\nnode_modules\n*.db*\n", encoding="utf-8")
    _git(repository, "init", "--initial-branch=main")
    date = f"{int(time.time()) - _WEEK} +0000"
    _git(repository, "add", "--all")
    _git(repository, "commit", "-m", "Import the service", GIT_AUTHOR_DATE=date, GIT_COMMITTER_DATE=date)


def commit(repository: Path, subject: str, path: str, old: str, new: str) -> None:
    file = repository / path
    text = file.read_text(encoding="utf-8") if file.exists() else ""
    if old and text.count(old) != 1:
        raise AssertionError(f"{path} holds {old!r} {text.count(old)} times, not once")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text.replace(old, new) if old else text + new, encoding="utf-8")
    _git(repository, "add", path)
    _git(repository, "commit", "-m", subject)


def _git(repository: Path, *arguments: str, **variables: str) -> None:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", **variables}
    command = ["git", "-c", "user.name=Developer", "-c", "user.email=developer@example.com", *arguments]
    subprocess.run(command, cwd=repository, env=environment, check=True, stdout=subprocess.DEVNULL)
