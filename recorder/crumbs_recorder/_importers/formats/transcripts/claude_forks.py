"""Which of two Claude Code transcripts that begin alike is the copy. A fork made by the program does not say."""

import functools
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from crumbs_recorder._importers.file import File, Refused
from crumbs_recorder._importers.formats.transcripts.records import records
from crumbs_recorder._importers.formats.transcripts.values import seconds, text

_Step = tuple[str, float]


def original_beside(path: Path, named: str | None) -> Path | None:
    """The transcript in the same folder that this one was copied from. `named` is its id, if the copy gives that."""
    with suppress(OSError, Refused):
        groups = _by_first_step(path.parent, path.parent.stat().st_mtime_ns)
        if named:
            return next((each for group in groups.values() for each in group if each.stem == named != path.stem), None)
        group = next((group for group in groups.values() if path in group), [path])
        if len(group) > 1:
            chains = {each: list(_steps(each)) for each in group}
            # Where two chains part, the original is taken to be the one that ended there, or else went on first.
            order = sorted(group, key=lambda each: ([moment for _, moment in chains[each]], each.stat().st_mtime, each))
            elders = order[: order.index(path)]
            own = set(chains[path])
            return max(elders, key=lambda each: len(own.intersection(chains[each])), default=None)
    return None


@functools.lru_cache(maxsize=8)
def _by_first_step(folder: Path, version: int) -> dict[_Step, list[Path]]:
    groups = defaultdict(list)
    for path in sorted(folder.glob("*.jsonl")):
        with suppress(OSError, Refused):
            if path.is_file() and b'"sessionId"' in File(path).head:
                for step in islice(_steps(path), 1):
                    groups[step].append(path)
    return groups


def _steps(path: Path) -> Iterator[_Step]:
    for record in records(File(path)):
        if record.get("type") in ("user", "assistant") and not record.get("isSidechain"):
            words = str(record.get("message"))[:200] if record.get("parentUuid") is None else ""
            yield text(record.get("uuid")) + words, seconds(record.get("timestamp")) or 0.0
