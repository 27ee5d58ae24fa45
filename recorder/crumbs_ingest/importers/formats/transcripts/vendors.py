"""The coding agents, and where each keeps its transcripts."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from crumbs_ingest.importers.file import File
from crumbs_ingest.importers.formats.transcripts import claude, codex, copilot, cursor, gemini, opencode
from crumbs_ingest.importers.formats.transcripts.builder import SECONDS_UNTIL_ABANDONED, RunBuilder
from crumbs_ingest.importers.formats.transcripts.opencode_storage import companions, has_session
from crumbs_ingest.importers.formats.transcripts.values import Record


class Vendor(Protocol):
    """What each vendor's module has."""

    NAME: str
    PATTERNS: list[str]
    """The glob patterns of its transcripts, under `home()`."""
    RESUME: list[str]
    """The command that resumes the run `{}`."""

    def home(self) -> Path: ...

    def is_own_record(self, record: Record) -> bool:
        """Whether a record is one that this vendor's transcripts have near their start."""

    def read(self, file: File) -> Iterator[RunBuilder]:
        """Yield each run whenever it `is_full`, and once more at its end."""


_MODULES: list[Vendor] = [claude, codex, gemini, copilot, opencode, cursor]
VENDORS = {vendor.NAME: vendor for vendor in _MODULES}
SUFFIXES = (".jsonl", ".json", ".zst", ".db", ".txt")


def transcripts(vendor: Vendor) -> list[Path]:
    """List a vendor's files on this machine. Of a plain and a compressed copy, the plain one counts."""
    found = {path for pattern in vendor.PATTERNS for path in vendor.home().glob(pattern) if path.suffix in SUFFIXES}
    if vendor is opencode and (named := os.environ.get("OPENCODE_DB")):
        found.add(opencode.home() / named)
    compressed_copies = {path for path in found if path.suffix == ".zst" and path.with_suffix("") in found}
    return sorted(path for path in found - compressed_copies if os.path.isfile(path))


def all_transcripts() -> list[Path]:
    return [path for vendor in VENDORS.values() for path in transcripts(vendor)]


def has_run(vendor: Vendor, run_id: str) -> bool:
    """Whether the vendor's program can still find a run on this machine."""
    name = f"-{run_id[:8]}.json" if vendor is gemini else run_id
    return any(
        has_session(path, run_id) if path.suffix == ".db" else name in path.name or name == path.parent.name
        for path in transcripts(vendor)
    )


def stamp(path: Path) -> str:
    """Return a value that changes with a transcript, and once more when its run is taken to have ended."""
    marks = []
    for each in (path, *companions(path)):
        with suppress(OSError):
            status = each.stat()
            silent = time.time() - status.st_mtime > SECONDS_UNTIL_ABANDONED
            marks += [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, silent]
    return " ".join(map(str, marks))
