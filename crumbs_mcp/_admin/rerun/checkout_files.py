"""Finds a recorded test's file among the files of the local checkout. Only a path from that list is ever used."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from crumbs_core.checkout import git
from crumbs_core.errors import CrumbsError
from crumbs_core.model.kinds import ExceptionEvent, Test, Work
from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import name, quote
from crumbs_mcp._runs.run import Run
from crumbs_recorder._shared.location import project_root, start_folder

_GIT_SECONDS = 20
_MAX_FILES = 200_000
_INSTALLED = ("node_modules", "site-packages", "__pycache__")
_SOURCES = (".py", ".js", ".cjs", ".mjs", ".jsx", ".ts", ".mts", ".tsx", ".vue", ".sql", ".html", ".jinja", ".ejs")


class CheckoutFiles:
    """The project around the working directory, as one recorded test sees it."""

    def __init__(self, test: Run) -> None:
        self.root = project_root()
        self.test = test

    @cached_property
    def paths(self) -> list[str]:
        """The project's own files, from its root."""
        excluded = (f"--exclude={folder}" for folder in _INSTALLED)
        options = ("-z", "--cached", "--others", "--exclude-standard", *excluded)
        listed = git(self.root, "ls-files", *options, seconds=_GIT_SECONDS).split("\0")[:-1]
        listed += git(self.root, "ls-files", "-z", "--recurse-submodules", seconds=_GIT_SECONDS).split("\0")[:-1]
        return list(dict.fromkeys(listed)) or self._walk()

    @cached_property
    def ran(self) -> set[str]:
        """The files that the recorded test ran, from the root of the project in which it did."""
        frames = [frame for exception in self.test.of(ExceptionEvent) for frame in exception.frames]
        return {*Work.code.of(self.test.operation), *(frame.file for frame in frames)}

    def are_older_than(self, moment: float) -> bool:
        """Whether the run's code is here, and no source file or template has been written since a moment."""
        sources = [path for path in self.paths if path.endswith(_SOURCES)]
        try:
            return not self.ran.isdisjoint(sources) and all(
                (self.root / path).stat().st_ctime < moment for path in sources
            )
        except OSError:
            return False

    def ending_in(self, ending: str) -> list[str]:
        """Return the files whose paths end in these parts."""
        found = [path for path in self.paths if f"/{path}".endswith(f"/{ending}")]
        return [path for path in found if (self.root / path).is_file()]

    def the_one(self, candidates: Iterable[str]) -> str:
        """Choose among the files that may hold the test: its own, one that it ran, or one below this folder."""
        found = list(candidates)
        found = [path for path in found if path == Test.file.of(self.test.operation)] or found
        found = [path for path in found if path in self.ran] or found
        found = [path for path in found if (self.root / path).is_relative_to(start_folder())] or found
        if not found:
            raise self.missing()
        if len(found) > 1:
            raise CrumbsError(
                f"The test {quote(self.test.operation.name)} may be in {phrases.listed(map(name, found))}. "
                "Run this command in the folder of its project."
            )
        return found[0]

    def missing(self) -> CrumbsError:
        return CrumbsError(
            f"The checkout at {name(str(self.root), 200)} has no test {quote(self.test.operation.name)} of a runner "
            "that Crumbs knows. Run this command in a checkout that has it. If it was renamed, or has another runner, "
            "run it yourself under `crumbs run`."
        )

    def _walk(self) -> list[str]:
        found: list[str] = []
        for folder, below, files in os.walk(self.root):
            skip = "pyvenv.cfg" in files or len(found) > _MAX_FILES
            below[:] = [] if skip else [one for one in below if one not in _INSTALLED and not one.startswith(".")]
            found += (Path(folder, file).relative_to(self.root).as_posix() for file in files)
        return found


def content_of(path: Path) -> bytes:
    """Return a file's content, which is empty if it cannot be read."""
    try:
        return path.read_bytes()
    except OSError:
        return b""
