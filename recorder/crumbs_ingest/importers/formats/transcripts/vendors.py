"""The coding agents, and where each keeps its transcripts.

A vendor's module has `NAME`, `home()`, the `PATTERNS` of its transcripts under that folder, its `RESUME` command,
`opens(record)`, which knows one of a transcript's first records, and `read(file)`, which gives each run
whenever it is `full`, and once more at its end.
"""

import os
import time
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from crumbs_ingest.importers.formats.transcripts import claude, codex, copilot, cursor, gemini, opencode
from crumbs_ingest.importers.formats.transcripts.opencode_storage import companions, has_session
from crumbs_ingest.importers.formats.transcripts.run import GIVEN_UP_AFTER

VENDORS: dict[str, ModuleType] = {each.NAME: each for each in (claude, codex, gemini, copilot, opencode, cursor)}
SUFFIXES = (".jsonl", ".json", ".zst", ".db", ".txt")


def transcripts(vendor: ModuleType) -> list[Path]:
    """A vendor's files on this machine. Of a plain and a compressed copy, the plain one counts."""
    found = {path for pattern in vendor.PATTERNS for path in vendor.home().glob(pattern) if path.suffix in SUFFIXES}
    if vendor is opencode and (named := os.environ.get("OPENCODE_DB")):
        found.add(opencode.home() / named)
    packed_twice = {path for path in found if path.suffix == ".zst" and path.with_suffix("") in found}
    return sorted(path for path in found - packed_twice if os.path.isfile(path))


def all_transcripts() -> list[Path]:
    return [path for vendor in VENDORS.values() for path in transcripts(vendor)]


def keeps(vendor: ModuleType, run_id: str) -> bool:
    """Whether the vendor's program can still find a run on this machine."""
    name = f"-{run_id[:8]}.json" if vendor is gemini else run_id
    return any(
        has_session(path, run_id) if path.suffix == ".db" else name in path.name or name == path.parent.name
        for path in transcripts(vendor)
    )


def stamp(path: Path) -> str:
    """Changes with a transcript, and once more when it has been silent for so long that its run has ended."""
    marks = []
    for each in (path, *companions(path)):
        with suppress(OSError):
            status = each.stat()
            silent = time.time() - status.st_mtime > GIVEN_UP_AFTER
            marks += [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, silent]
    return " ".join(map(str, marks))
