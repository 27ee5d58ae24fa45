"""From a place in a built file to its place in the source."""

from pathlib import Path
from typing import Any

from crumbs_ingest.source_maps.builds import Build, Builds, Rebuilt, Script
from crumbs_ingest.source_maps.loading import NoMap, SourceMap, Unmapped
from crumbs_ingest.source_maps.outline import function_at, statement_at
from crumbs_ingest.source_maps.project import Project
from crumbs_ingest.source_maps.sources import Generated, find_original

_MAX_POSITION = 2**31


class Mapper:
    def __init__(self, root: Path) -> None:
        self._project = Project(root)
        self._builds = Builds(self._project)

    def place(self, script: dict[str, Any], line: int, column: int) -> dict[str, Any]:
        """A frame's new fields: with `file` those of its source, else changes to its own, in which None removes one."""
        if not (0 < line < _MAX_POSITION and 0 < column < _MAX_POSITION):
            return {}
        try:
            places = [self._in_build(build, line, column) for build in self._builds.find(Script(**script))]
        except Rebuilt as reason:  # the recorder has read these by the new file
            return {"unmapped": str(reason), "source": None, "locals": None}
        except Unmapped as reason:
            return {"unmapped": str(reason)}
        except (OSError, ValueError):  # a build is replacing the files, or the URL is none
            return {}
        # Of a script's copies, some may lack the map or lie too far from the sources.
        mapped = [place for place in places if "file" in place]
        if len({(place["file"], place["line"]) for place in mapped}) > 1:
            mapped = [place for place in mapped if (self._project.root / place["file"]).exists()]
            if len({(place["file"], place["line"]) for place in mapped}) != 1:
                return {"unmapped": "could be any of several files in the project"}
        return next(iter(mapped or places), {})

    def _in_build(self, build: Build, line: int, column: int) -> dict[str, Any]:
        source_map = build.source_map
        if isinstance(source_map, NoMap) and not source_map.is_minified:
            return {}
        if isinstance(source_map, Unmapped):
            return {"unmapped": str(source_map)}
        try:
            return self._look_up(build.path, source_map, line, column)
        except Generated:
            return {"in_app": False, "locals": None}
        except Unmapped as reason:
            return {"unmapped": str(reason)}

    def _look_up(self, script: Path, source_map: SourceMap, line: int, column: int) -> dict[str, Any]:
        token = source_map.view.lookup(line - 1, column - 1)
        if not token or not token.src or token.src_id is None or token.dst_line != line - 1:
            raise Generated
        copy = source_map.view.get_sourceview(token.src_id)
        content = copy.get_source() if copy is not None else None
        file, in_app, text = find_original(self._project, source_map, token.src, content)
        if file == self._project.name(script):  # compiled in place, so the frame may have been mapped already
            return {}
        place = {"file": file, "line": token.src_line + 1, "column": token.src_col + 1, "in_app": in_app}
        if text:
            function = function_at(file, text, token.src_line, token.src_col)
            details = {"function": function, "source": statement_at(text, token.src_line)}
            return place | {key: value for key, value in details.items() if value}
        return place
