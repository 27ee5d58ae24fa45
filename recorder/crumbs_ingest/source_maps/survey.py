"""Which of a project's built files can be mapped, for `crumbs doctor`."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from crumbs_ingest.source_maps.loading import NoMap, Unmapped, load_map, read
from crumbs_ingest.source_maps.project import SCRIPTS, Project

_MAX_FILES = 2000
_MAX_BYTES = 256 * 2**20


class Surveyed(NamedTuple):
    file: str
    fault: Unmapped | None


def survey(root: Path) -> Iterator[Surveyed]:
    """Yield the built files, the newest first. A script that is readable and names no map is taken for a source."""
    project = Project(root)
    changed: dict[Path, float] = {}
    for named in (path for paths in project.scripts().values() for path in paths):
        with suppress(OSError):
            if path := project.file(named, SCRIPTS):
                changed[path] = path.stat().st_mtime
    left = _MAX_BYTES
    for path in sorted(changed, key=changed.__getitem__, reverse=True)[:_MAX_FILES]:
        try:
            left -= len(code := read(path))
            left -= load_map(project, path, code).size
            yield Surveyed(project.name(path), None)
        except Unmapped as fault:
            if not isinstance(fault, NoMap) or fault.is_minified:
                yield Surveyed(project.name(path), fault)
        except OSError:  # a build is replacing it
            continue
        if left < 0:
            return
