"""The real bugs of a set, as its folders describe them.

`SET/PROJECT/bugs.toml` has a table for each bug, and `SET/PROJECT/NAME.py` is its reproduction. `PROJECT` is the name
on the package index. A table has these keys:

    release     the version that has the bug
    fixed_in    the next version
    functions   the functions that the fix changed, each as "file:qualified name"
    symptom     "exception" if the project's code raises one that escapes, or else "wrong result"
    server      "gunicorn" or "uvicorn" if the reproduction is a web application; without it, it is a file of tests
    needs       what to install besides the release's dependencies (optional)

The last test, or the last of an application's `REQUESTS`, is the one that shows the bug. A reproduction may
import the modules that lie in `SET` itself.
"""

import ast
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

    @property
    def shared_modules(self) -> list[Path]:
        return sorted(self.reproduction.parent.parent.glob("*.py"))


def load(set_name: str) -> list[Bug]:
    return [
        Bug(table.parent.name, table.with_name(f"{name}.py"), **fields)
        for table in sorted(Path(__file__).with_name(set_name).glob("*/bugs.toml"))
        for name, fields in tomllib.loads(table.read_text(encoding="utf-8")).items()
    ]


def without_answers(reproduction: Path) -> str:
    """A reproduction's text, less the docstring that describes the bug and the `REQUESTS` with the right replies."""
    text = reproduction.read_text(encoding="utf-8")
    module, lines = ast.parse(text), text.splitlines(keepends=True)
    for statement in reversed(module.body):
        is_docstring = statement is module.body[0] and ast.get_docstring(module)
        if is_docstring or ast.unparse(statement).startswith("REQUESTS = "):
            del lines[statement.lineno - 1 : statement.end_lineno]
    return "".join(lines).lstrip()
