"""The coding agents, and where each keeps its transcripts.

A vendor's module has `NAME`, `home()`, the `PATTERNS` of its transcripts under that folder, its `RESUME` command,
`opens(record)`, which knows one of a transcript's first records, and `read(file)`, which gives the runs.
"""

import os
from pathlib import Path
from types import ModuleType

from crumbs_recorder._importers.formats.transcripts import claude, codex, copilot, cursor, gemini, opencode

VENDORS: dict[str, ModuleType] = {each.NAME: each for each in (claude, codex, gemini, copilot, opencode, cursor)}
_SUFFIXES = (".jsonl", ".json", ".zst", ".db", ".txt")


def transcripts(vendor: ModuleType) -> list[Path]:
    """A vendor's files on this machine. Of a plain and a compressed copy, the plain one counts."""
    found = {path for pattern in vendor.PATTERNS for path in vendor.home().glob(pattern) if path.suffix in _SUFFIXES}
    if vendor is opencode and (named := os.environ.get("OPENCODE_DB")):
        found.add(opencode.home() / named)
    packed_twice = {path for path in found if path.suffix == ".zst" and path.with_suffix("") in found}
    return sorted(path for path in found - packed_twice if os.path.isfile(path))
