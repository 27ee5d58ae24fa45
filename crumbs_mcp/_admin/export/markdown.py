"""Summaries to paste into a ticket. All recorded text stands in code blocks, where nothing is a link or a mention."""

import re

from crumbs_mcp._admin.export.case_file import CaseFile
from crumbs_mcp._queries.summary import get_summary
from crumbs_mcp._render.phrases import count

MAX_BYTES = 32_000
"""Jira takes 32,767 characters in a field, and GitHub 65,536."""
_FOOTER_BYTES = 200
# Jira's older editor knows no backticks. Its own code blocks end at these, and `[~name]` is its mention.
_JIRA_MARKUP = re.compile(r"\{(?=(?:code|noformat)[:}])|\[(?=~)", re.IGNORECASE)


def markdown(case: CaseFile) -> str:
    """The summary of each chosen bundle, as far as they fit."""
    subjects = case.archive.subjects
    tokens = max(500, min(2000, 7000 // len(subjects)))
    parts: list[str] = []
    room = MAX_BYTES - _FOOTER_BYTES
    for cid in subjects:
        text = _JIRA_MARKUP.sub(r"\g<0> ", get_summary(case.store, cid, max_tokens=tokens).text)
        text = re.sub("`{10,}", "`" * 9 + "…", text)
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
        part = f"Crumbs bundle `{cid}`\n\n{fence}text\n{text}\n{fence}\n"
        if (room := room - len(part.encode()) - 1) < 0:
            break
        parts.append(part)
    if rest := len(subjects) - len(parts):
        parts.append(f"{count(rest, 'more bundle')} did not fit in a ticket. An export as `.zip` holds them all.\n")
    return "\n".join(parts)
