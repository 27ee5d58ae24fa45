"""Shows redaction only the texts of a page's recording. The rest is numbers, or pixels, which it would only spoil.

An attachment that has such a media type without having the form is redacted whole, like any other.
"""

import re
from typing import Any

import orjson

from crumbs_core.model.draft import DraftAttachment
from crumbs_core.model.page_recordings import PAGE_MEDIA_TYPE, SCREENSHOTS_MEDIA_TYPE

_KEY_OR_INDEX = re.compile(rb'"(?:[A-Za-z]{1,20}":|[0-9]{1,6}")')
_JPEG = re.compile(r"/9j/[A-Za-z0-9+/]*+={0,2}")


class Redactable:
    """`value` is what must be redacted of an attachment that has passed `check_attachment`."""

    def __init__(self, attachment: DraftAttachment) -> None:
        self._content = content = attachment["content"]
        self._places: list[int] | None = None
        self._is_pixels = attachment["media_type"] == SCREENSHOTS_MEDIA_TYPE and _are_screenshots(content)
        self.value: Any = [] if self._is_pixels else content
        if attachment["media_type"] == PAGE_MEDIA_TYPE and is_page_recording(content):
            texts = content["texts"]
            self._places = [at for at, text in enumerate(texts) if type(text) is not str or text.strip("* \n\t")]
            # Each stands alone in its list, or it would be read as the key or the flag of its neighbour.
            self.value = [[texts[at]] for at in self._places]

    def content(self, redacted: Any) -> Any:
        """The attachment's content, given the redacted `value`."""
        if self._is_pixels:
            return self._content
        if self._places is None or not isinstance(redacted, list):
            return redacted
        texts = list(self._content["texts"])
        for at, one in zip(self._places, redacted, strict=True):
            texts[at] = one[0] if isinstance(one, list) else one
        return {"events": self._content["events"], "texts": texts}


def without_structure(content: Any) -> Any:
    """What to search of any attachment. A recording's numbers and a picture's bytes would match by chance."""
    if is_page_recording(content):
        return content["texts"]
    return [] if _are_screenshots(content) else content


def is_page_recording(content: Any) -> bool:
    """Whether all its text is in `texts`, so that `events` has only indexes into that."""
    match content:
        case {"events": list(events), "texts": list(), **others} if not others:
            try:
                return b'"' not in _KEY_OR_INDEX.sub(b"", orjson.dumps(events))
            except orjson.JSONEncodeError:
                return False
    return False


def _are_screenshots(content: Any) -> bool:
    return isinstance(content, list) and all(map(_is_screenshot, content))


def _is_screenshot(given: Any) -> bool:
    match given:
        case {"at_ms": int() | float(), "jpeg": str(jpeg), **others} if not others:
            return _JPEG.fullmatch(jpeg) is not None
    return False
