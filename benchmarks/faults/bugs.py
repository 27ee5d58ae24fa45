"""The real bugs of a set, as its folders describe them.

`SET/PROJECT/bugs.toml` has a table for each bug, and `SET/PROJECT/NAME.py` is its reproduction. `PROJECT` is the name
on the package index. A table has these keys:

    release     the version that has the bug
    fixed_in    the next version
    functions   the functions that the fix changed, each as "file:qualified name"
    symptom     "exception" if the project's code raises one that escapes, or else "wrong result"
    server      "gunicorn" or "uvicorn" if the reproduction is a web application; without it, it is a file of tests
    needs       what to install besides the release's dependencies (optional)

The last test, or the last of an application's `REQUESTS`, is the one that shows the bug.
"""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Bug:
    project: str
    reproduction: Path
    release: str
    fixed_in: str
    functions: list[str]
    symptom: str
    server: str | None = None
    needs: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"{self.project}-{self.reproduction.stem}"


def load(set_name: str) -> list[Bug]:
    return [
        Bug(table.parent.name, table.with_name(f"{name}.py"), **fields)
        for table in sorted(Path(__file__).with_name(set_name).glob("*/bugs.toml"))
        for name, fields in tomllib.loads(table.read_text(encoding="utf-8")).items()
    ]
