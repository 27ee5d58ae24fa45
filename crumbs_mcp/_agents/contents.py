"""Reads the text, arguments and output of an agent's events, which a user may have logged under other keys."""

import re
from typing import Any

from crumbs_core.model.event import Event, mapping_of, mappings_of, number_of, text_of
from crumbs_core.model.kinds import Retrieval
from crumbs_core.parsing.llm.items import parsed
from crumbs_core.parsing.log_signs import Verdict, shows

_OUTPUT_KEYS = ("output", "result", "response", "content", "documents")
_TEXT_KEYS = ("text", "content", "message", "reply", "answer")
_MAX_CHARACTERS = 5000
_STEM_LENGTH = 6
_NOTHING = re.compile(r"\s*(?:none|null|not found|no (?:\w+ ){0,3}(?:results?|match(?:es)?|found)\b.{0,80})\W*", re.I)
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}|\d{2,}|[^\W\x00-\x7f]+")
_COMMON = frozenset(
    "the and for with that this from into are was were you your our its has have had will would can could should "  # noqa: SIM905
    "please then than also any all each not but they them their there these those which what when where who how "
    "about using use need now next first let".split()
)


def message_text(event: Event) -> str:
    found = next((event.data[key] for key in _TEXT_KEYS if event.data.get(key)), "")
    return text_of(found) or "\n".join(text_of(block.get("text")) for block in mappings_of(found))


def arguments_of(call: Event) -> Any:
    """Return a call's arguments, or None if they were not recorded."""
    keys = ("query",) if isinstance(call, Retrieval) else ("arguments", "args")
    own = {key: item for key, item in call.data.items() if key != "attributes"}
    return parsed(next((own[key] for key in keys if key in own), own or None))


def output_of(result: Event) -> Any:
    return parsed(next((result.data[key] for key in _OUTPUT_KEYS if key in result.data), result.data))


def reports_error(output: Any) -> bool:
    """Return whether a tool's output says that it failed. Most sources give a result no status."""
    if isinstance(output, str):
        return shows(output[:200], Verdict.CALL_FAILED)
    fields = mapping_of(output)
    return bool(
        any(fields.get(key) for key in ("error", "errors", "is_error", "isError"))
        or any(fields.get(key) is False for key in ("ok", "success"))
        or fields.get("status") == "error"
        or 400 <= (number_of(fields.get("status_code")) or 0) < 600
    )


def is_empty(output: Any) -> bool:
    """Return whether an output is nothing, a phrase that says so, or a wrapper such as `{"results": []}`."""
    if isinstance(output, str):
        return not output.strip() or _NOTHING.fullmatch(output[:200]) is not None
    if isinstance(output, dict):
        item = [item for key, item in output.items() if key not in ("query", "status", "ok", "success", "page")]
        return not output or (not any(item) and any(item is None or item in ([], {}) for item in item))
    return output is None or output == []


def keywords(text: str) -> set[str]:
    """Return the stems of the words that say what a text or a name is about."""
    found = {word.lower() for word in _WORD.findall(text[:_MAX_CHARACTERS])}
    return {word.removesuffix("s")[:_STEM_LENGTH] for word in found - _COMMON}
