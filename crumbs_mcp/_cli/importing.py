"""Runs an import for a command, and tells the user how it went."""

import gc
import os
import sys
import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from crumbs_core.storage.interface import Store
from crumbs_core.storage.opening import team_url
from crumbs_ingest.importers.driver import Importer
from crumbs_ingest.importers.result import ImportResult
from crumbs_mcp._cli.options import show, show_json, warn
from crumbs_mcp._escaping import one_line
from crumbs_mcp._render import phrases
from crumbs_mcp._source import Source

_FILES_LISTED = 20
_OBJECTS_PER_COLLECTION = 1_000_000  # events hold no cycles, and at the default the collector takes a sixth of the time


class Progress:
    """Says on stderr how far a long import is: in place on a terminal, else with a line every few seconds."""

    def __init__(self) -> None:
        self.files = 0
        self._terminal = sys.stderr.isatty()
        self._due = time.monotonic() + 2
        self._line_is_shown = False

    def __call__(self, path: Path, events: int) -> None:
        so_far = f", {events:,} events so far" if events else ""
        self.say(f"Importing file {self.files + 1}, {one_line(path.name, 30)}{so_far}")

    def say(self, text: str) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + (0.2 if self._terminal else 5)
            self._line_is_shown = self._terminal
            sys.stderr.write(f"\r\x1b[K{text}" if self._terminal else f"{text}\n")
            sys.stderr.flush()

    def clear(self) -> None:
        if self._line_is_shown:
            self._line_is_shown = False
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def import_paths(
    store: Store,
    paths: Iterable[str | os.PathLike[str]],
    *,
    as_json: bool = False,
    named: bool = True,
    importer: type[Importer] = Importer,
) -> bool:
    """Import and report. Returns whether any file was imported or was there already."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    progress = Progress()
    results = []
    for result in importer(store, progress).run(paths, named=named):
        progress.files += 1
        results.append(result)
        if messages := complaints(result):
            progress.clear()
            warn(*messages)
    stored = [result for result in results if result.bundles]
    with closing(Source(store)) as source:
        if _is_worth_indexing_now(stored):
            progress.say("Indexing")
            source.reader.catch_up()
        progress.clear()
        if as_json:
            files = {cid: result.path for result in stored for cid in result.bundles}
            show_json({"id": cid, "file": _printable(path)} for cid, path in files.items())
        elif stored:
            show("\n".join(_report(source, stored, sum(_skipped(result) for result in results))))
    if results and all(result.side_file for result in results):
        warn("Nothing to import: none of these files holds events.")
    return bool(stored) or any(result.removed for result in results)


def complaints(result: ImportResult) -> list[str]:
    """What the user should know of a file: why it was skipped, and what was left out of it."""
    path = one_line(_printable(result.path), 500)
    lines = [f"{path}: {one_line(remark, 400)}" for remark in result.remarks]
    if result.removed:
        lines.append(f"{path}: left out {phrases.count(len(result.removed), 'bundle')} pruned or forgotten earlier")
    if result.problem and not result.side_file:
        lines.append(f"{'Stopped in' if result.bundles else 'Skipped'} {path}: {one_line(result.problem, 400)}")
    return lines


def _is_worth_indexing_now(stored: list[ImportResult]) -> bool:
    """A smaller import is indexed in a second or two by the first question that needs it. A search does not."""
    bundles, events = sum(len(result.bundles) for result in stored), sum(result.bundles.total() for result in stored)
    return bundles > 2000 or events > 50_000


def _skipped(result: ImportResult) -> bool:
    return bool(result.problem) and not result.bundles and not result.side_file


def _printable(path: Path) -> str:
    return os.fsencode(path).decode("utf-8", "replace")


def _report(source: Source, stored: list[ImportResult], skipped: int) -> list[str]:
    lines = []
    listed = stored if len(stored) <= _FILES_LISTED else [result for result in stored if result.bundles.total()]
    for result in listed[:_FILES_LISTED]:
        first, several = next(iter(result.bundles)), len(result.bundles) > 1
        what = phrases.count(len(result.bundles), "bundle") if several else f"bundle {source.short(first)}"
        added = phrases.count(result.bundles.total(), "event") if result.bundles.total() else "already there"
        lines.append(f"{one_line(_printable(result.path), 500)}: {result.format}, {what}, {added}")
    if more := len(listed[_FILES_LISTED:]):
        lines.append(f"and {phrases.count(more, 'more file')}")
    bundles = stored[0].bundles  # not copied, since there may be millions
    for result in stored[1:]:
        bundles.update(result.bundles)
    files = phrases.count(len(stored), "file")
    if grown := sum(map(bool, bundles.values())):
        total = f"Imported {phrases.count(bundles.total(), 'event')} into {phrases.count(grown, 'bundle')} from {files}"
    else:
        total = f"Nothing new in {files}"
    subject = stored[0].subject if len(stored) == 1 else None
    if len(bundles) == 1:
        (subject,) = bundles
    step = f"crumbs summary {source.short(subject)}" if subject else "crumbs list"
    total += f"; skipped {skipped}" if skipped else ""
    if not team_url():
        return [*lines, f"{total}. Next: {step}"]
    local = "An import stays on this machine. `crumbs push` sends it to the server in CRUMBS_URL."
    return [*lines, f"{total}. Next: {step} {source.dir_option}", local]
