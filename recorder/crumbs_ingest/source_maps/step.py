"""The pipeline's step that maps frames and callers. It touches only those that a recorder has marked as built."""

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import orjson

from crumbs_core.model.draft import Draft
from crumbs_recorder._shared.location import project_root

if TYPE_CHECKING:
    from crumbs_ingest.source_maps.mapper import Mapper

_CALLERS_REMEMBERED = 4096


class MapStep:
    def __init__(self) -> None:
        self._caller = lru_cache(_CALLERS_REMEMBERED)(self._own_caller)

    def __call__(self, draft: Draft) -> Draft:
        """Return the draft, or a copy with its places mapped and the marks taken out."""
        data = draft.get("data")
        if not isinstance(data, dict):
            return draft
        if isinstance(caller := data.get("caller"), str) and "\n[" in caller:
            data = {**data, "caller": self._caller(caller)}
            if not data["caller"]:
                del data["caller"]
        if draft["kind"] == "exception":
            data = self._thrown(data)
            if isinstance(chain := data.get("chain"), list):
                data["chain"] = [self._thrown(link) if isinstance(link, dict) else link for link in chain]
        return draft if data is draft["data"] else {**draft, "data": data}

    @cached_property
    def _mapper(self) -> "Mapper":
        from crumbs_ingest.source_maps.mapper import Mapper  # slow to import, and most programs have no map

        return Mapper(project_root())

    def _thrown(self, thrown: dict[str, Any]) -> dict[str, Any]:
        frames = thrown.get("frames")
        return {**thrown, "frames": list(map(self._frame, frames))} if isinstance(frames, list) else dict(thrown)

    def _own_caller(self, marked: str) -> str | None:
        """The first frame that is the application's own. Those before it belong to libraries in the same bundle."""
        plain, _, frames = marked.partition("\n")
        try:
            own = (frame for frame in map(self._frame, orjson.loads(frames)) if frame.get("in_app", True))
            return next((f"{frame['file']}:{frame['line']}" for frame in own), None)
        except (ValueError, LookupError, AttributeError):
            return plain

    def _frame(self, given: Any) -> Any:
        if not isinstance(given, dict) or not isinstance(given.get("script"), dict):
            return given
        frame = dict(given)
        script = frame.pop("script")
        try:
            place = self._mapper.place({"file": frame["file"], **script}, frame["line"], frame["column"])
        except Exception as error:  # no map may cost the event
            place = {"unmapped": f"could not be mapped ({type(error).__name__})"}
        if "file" not in place:
            return {key: value for key, value in (frame | place).items() if value is not None}
        mapped = place | {"built": f"{frame['file']}:{frame['line']}:{frame['column']}"}
        if place["in_app"] and frame.get("locals"):
            mapped["locals"] = frame["locals"]
        if "function" not in mapped and frame.get("source") and frame.get("function"):  # not minified
            mapped["function"] = frame["function"]
        return mapped
