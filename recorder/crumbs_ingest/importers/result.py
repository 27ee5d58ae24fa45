"""What an import did with a file."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class ImportResult:
    """What became of one file."""

    path: Path
    format: str | None = None
    bundles: Counter[str] = field(default_factory=Counter)
    """Each bundle that the file has events for, and how many of them were new."""
    removed: set[str] = field(default_factory=set)
    """Its bundles that were pruned or forgotten, and so stay out."""
    problem: str | None = None
    """Why it was not imported, or not to its end."""
    side_file: bool = False
    """It lay in a folder and is not for import, which is not worth a word."""
    unknown_format: bool = False
    remarks: list[str] = field(default_factory=list)
    subject: str | None = None
    """For an export, the bundle that it is about."""
