"""Finds the secrets in `.env` files. A program loads those after it has started, so its environment does not tell."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from crumbs_ingest.pipeline.known_values import secrets_in
from crumbs_redaction import Redactor

_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:export +)?([\w.-]+)[ \t]*=[ \t]*(?:(["'`])((?:\\.|[^\\])*?)\2|([^\r\n]*))""", re.MULTILINE
)
_TEMPLATES = {"example", "sample", "template", "dist"}
_MAX_BYTES = 2**18
_MAX_FILES = 32


def env_file_secrets(redactor: Redactor, command: Sequence[str] = ()) -> list[str]:
    """Return the secrets in the files that a command names, and in those from here up to the top of the repository."""
    named = [Path(word.rpartition("=")[2]) for word in command]
    files = [path for path in (*named, *_nearby()) if _is_env_file(path)][:_MAX_FILES]
    return secrets_in(redactor, [variable for path in files for variable in _variables(path)])


def _nearby() -> Iterator[Path]:
    with suppress(OSError):
        folders = [Path.cwd(), *Path.cwd().parents]
        top = next((depth for depth, folder in enumerate(folders) if (folder / ".git").exists()), 0)
        for folder in folders[: top + 1]:
            yield from sorted(folder.glob("*.env*"))


def _is_env_file(path: Path) -> bool:
    parts = path.name.split(".")[1:]
    return "env" in parts and _TEMPLATES.isdisjoint(parts)


def _variables(path: Path) -> Iterator[dict[str, str]]:
    with suppress(OSError):
        if not path.is_file() or path.stat().st_size > _MAX_BYTES:  # a password manager may serve it as a named pipe
            return
        for name, quote, quoted, bare in _ASSIGNMENT.findall(path.read_text(encoding="utf-8-sig", errors="replace")):
            # Loaders differ in what they unescape, and in whether a comment needs a blank before it.
            unescaped = quoted.replace("\\n", "\n").replace("\\" + quote, quote)
            forms = {quoted, unescaped} if quote else {bare.partition(sign)[0].strip() for sign in ("#", " #")}
            yield from ({name: value} for value in sorted(forms))
