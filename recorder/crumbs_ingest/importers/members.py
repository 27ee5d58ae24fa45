"""The files in a folder or an archive, and which of them are worth importing."""

import os
import re
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, NoReturn

from crumbs_ingest.importers.errors import Refused
from crumbs_ingest.importers.file import MAX_DOCUMENT, File, too_large

NOT_ENTERED = frozenset((".git", "node_modules", "__pycache__", "__MACOSX"))
_TRACE_FOLDERS = ("resources", "attachments", "screencast", "screenshots", "aria", "src")
_JOB_LOG = re.compile(r"\d+_(.+)\.txt")


class Member(NamedTuple):
    path: Path
    open: Callable[[], File]
    """Raises `Refused` or `OSError`. In an archive it works only until the next member is asked for."""


class Tree(NamedTuple):
    """A folder, an archive, or one file."""

    top: Path
    paths: Collection[Path]
    members: Callable[[], Iterator[Member]]
    is_folder: bool = False

    def members_at(self, paths: Collection[Path]) -> Iterator[Member]:
        """Some of the members. An archive is read from its start to find them."""
        if self.is_folder:
            return (Member(path, partial(_open_regular, path)) for path in paths)
        return (member for member in self.members() if member.path in paths)


def single_file(path: Path, named: bool) -> Tree:
    """`-` is standard input."""
    return Tree(path, [path], lambda: iter([Member(path, partial(_open, path, named))]))


def folder(top: Path, own_store: Path) -> Tree:
    """All files below a folder, except those of the store that the import writes to."""
    found: list[Member] = []

    def unreadable(error: OSError) -> None:
        found.append(Member(Path(error.filename), partial(_raise, error)))

    for parent, folders, names in os.walk(top, onerror=unreadable):
        folders[:] = sorted(
            name for name in folders if name not in NOT_ENTERED and not _same(Path(parent, name), own_store)
        )
        found += [Member(path, partial(_open_regular, path)) for path in (Path(parent, name) for name in sorted(names))]
    return Tree(top, [member.path for member in found], partial(iter, found), is_folder=True)


def parts_of_others(paths: Collection[Path]) -> set[Path]:
    """The files that are not imported by themselves, because another file stands for them.

    GitHub Actions gives a job's log as `1_build.txt`, and may give it again in `build/`, a file for each step.
    An unpacked Playwright trace is read from its `.trace` files.
    """
    jobs = {path.parent / found[1] for path in paths if (found := _JOB_LOG.fullmatch(path.name))}
    parts = {path for path in paths if path.parent in jobs and _JOB_LOG.fullmatch(path.name)}
    networks = {path.with_suffix(".trace") for path in paths if path.suffix == ".network"}
    if traces := {path.parent for path in networks.intersection(paths)}:
        parts |= {path for path in paths if path.parent in traces and path.suffix in (".network", ".stacks")}
        parts |= {path for path in paths if path.parent.parent in traces and path.parent.name in _TRACE_FOLDERS}
    return parts


def _same(one: Path, other: Path) -> bool:
    with suppress(OSError):
        return one.samefile(other)
    return False


def _raise(error: OSError) -> NoReturn:
    raise error


def _open_regular(path: Path) -> File:
    if not path.is_file():
        raise Refused("it is not a regular file")
    return File(path, named=False)


def _open(path: Path, named: bool) -> File:
    """A pipe can be read only once, and is held in memory because nothing unredacted may reach a disk."""
    if str(path) == "-":
        path, content = Path("stdin"), sys.stdin.buffer.read(MAX_DOCUMENT + 1)
    elif path.is_fifo():
        with path.open("rb") as pipe:
            content = pipe.read(MAX_DOCUMENT + 1)
    elif path.exists() and not path.is_file():
        raise Refused("it is not a regular file")
    else:
        return File(path, named=named)
    if len(content) > MAX_DOCUMENT:
        raise too_large()
    return File(path, content=content)
