"""The command that runs one test."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from crumbs_mcp._admin.rerun.shell import shell_word


@dataclass(frozen=True)
class RunnerCommand:
    folder: Path
    words: list[str]
    is_meant: Callable[[str], bool]
    """Tells the test by the name under which it is recorded now. The command may run others too."""

    @property
    def line(self) -> str:
        """The command for a shell in the working directory."""
        line, folder = " ".join(map(shell_word, self.words)), os.path.relpath(self.folder)
        return line if folder == "." else f"cd {shell_word(as_argument(folder))} && {line}"


def as_argument(path: str) -> str:
    """Return a relative path in a form that no program takes for an option, or for a file of options."""
    return f"./{path}" if path.startswith(("-", "@")) else path
