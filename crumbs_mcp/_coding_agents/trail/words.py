"""Calls and changes in a few words, safely quoted."""

import re
from collections.abc import Iterable

from crumbs_core.parsing.log_exceptions import error_line
from crumbs_mcp._coding_agents.trail.calls import Action
from crumbs_mcp._coding_agents.trail.trail import Trail
from crumbs_mcp._render.quoting import name, quote

_PREAMBLE = re.compile(r"\A(?:cd \S+ && |set -\w+\n)+| 2>&1")


def said(text: str, limit: int) -> str:
    """Prose, with its line breaks and Markdown emphasis closed up."""
    return quote(" ".join(text[: limit * 4].replace("**", "").split()), limit)


def action(trail: Trail, call: Action, limit: int = 80) -> str:
    """The command, or the tool and its subject."""
    if call.script and call.purpose in ("test", "build"):
        return quote(_shortened(trail, call.signature), limit)
    if call.script:
        return said(_shortened(trail, _PREAMBLE.sub("", call.script[:2000])), limit)
    subject = _shortened(trail, call.subject)
    return name(call.event.name, 40) + (f" {name(subject, limit)}" if subject else "")


def error(trail: Trail, call: Action, limit: int = 140) -> str:
    """Why a call failed."""
    code = call.result.number("exit_code") if call.result else None
    line = error_line(call.output_tail)
    parts = [f"exit {code:.0f}" if code else "", said(_shortened(trail, line), limit) if line else ""]
    return " ".join(filter(None, parts)) or "no output"


def listed(items: Iterable[str], most: int = 4) -> str:
    """`a, b and 3 more`, each once."""
    unique = list(dict.fromkeys(items))
    return ", ".join(unique[:most]) + (f" and {len(unique) - most} more" if unique[most:] else "")


def file_name(trail: Trail, path: str) -> str:
    """As much of a path's end as tells it from the other files that the run edited."""
    parts = trail.relative(path).split("/")
    others = [f"/{other}" for other in trail.files if other != "/".join(parts)]
    ends = ("/".join(parts[start:]) for start in range(len(parts) - 1, -1, -1))
    return name(next((end for end in ends if not any(other.endswith(f"/{end}") for other in others)), path), 80)


def _shortened(trail: Trail, text: str) -> str:
    return text.replace(f"{trail.project}/", "") if trail.project else text
