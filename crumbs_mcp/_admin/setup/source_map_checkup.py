"""What `crumbs doctor` says of the source maps of a project's built files."""

from collections import defaultdict
from collections.abc import Iterator

from crumbs_ingest.source_maps.loading import MissingMap, NoMap
from crumbs_ingest.source_maps.survey import Surveyed, survey
from crumbs_mcp._admin.setup.check import Check
from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import name
from crumbs_recorder._shared.location import project_root

_TOPIC = "Maps"
_FILES_SHOWN = 3


def check_source_maps() -> Iterator[Check]:
    """A missing map is no problem, since a copied library often has none. A map that cannot be used is one."""
    by_fault: dict[str, list[Surveyed]] = defaultdict(list)
    for built in survey(project_root()):
        by_fault[str(built.fault or "")].append(built)
    if mapped := by_fault.pop("", None):
        yield Check(_TOPIC, f"source maps fit {phrases.count(len(mapped), 'built file')}")
    for reason, files in by_fault.items():
        first, *others = (name(built.file, 160) for built in files[:_FILES_SHOWN])
        text = f"{first} {reason}, so its frames keep their built line and column."
        if others:
            more = f" and {len(files) - _FILES_SHOWN} more" if len(files) > _FILES_SHOWN else ""
            text += f" The same holds for {', '.join(others)}{more}."
        if isinstance(files[0].fault, NoMap | MissingMap):
            yield Check(_TOPIC, f"{text} For your own code, build with source maps and keep them beside the files.")
        elif "larger than" in reason:
            yield Check(_TOPIC, f"{text} Split the bundle, or leave `sourcesContent` out of its map.", problem=True)
        else:
            yield Check(_TOPIC, f"{text} Build it again with source maps.", problem=True)
