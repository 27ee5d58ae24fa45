"""Summaries to paste into a ticket. All recorded text is in code blocks, where nothing is a link or a mention."""

import re
from itertools import accumulate

from crumbs_core.storage.archive_store import ArchiveStore
from crumbs_mcp._queries.summary import get_summary
from crumbs_mcp._render.phrases import count, status
from crumbs_mcp._render.quoting import quote
from crumbs_mcp._source import Source, with_source

MAX_BYTES = 32_000
"""Jira takes 32,767 characters in a field, and GitHub 65,536."""
_FOOTER_BYTES, _CONTENTS_BYTES = 200, 6000
_TOKENS_FOR_ALL, _MIN_TOKENS, _MAX_TOKENS = 7000, 800, 2000
# Jira's older editor knows no backticks. Its own code blocks end at these, and `[~name]` is its mention.
_JIRA_MARKUP = re.compile(r"\{(?=(?:code|noformat)[:}])|\[(?=~)", re.IGNORECASE)


def markdown(gathered: ArchiveStore) -> str:
    """The summaries of as many subjects as fit in a ticket, after a list of all if there are several."""
    subjects = gathered.archive.subjects
    tokens = max(_MIN_TOKENS, min(_MAX_TOKENS, _TOKENS_FOR_ALL // len(subjects)))
    parts = [_contents(gathered, subjects)] if len(subjects) > 1 else []
    room = MAX_BYTES - _FOOTER_BYTES - len("".join(parts).encode())
    for shown, cid in enumerate(subjects):
        part = f"Crumbs bundle `{cid}`\n\n{_code_block(get_summary(gathered, cid, max_tokens=tokens).text)}"
        room -= len(f"{part}\n".encode())
        if room < 0:
            rest = count(len(subjects) - shown, "more bundle")
            parts.append(f"{rest} did not fit in a ticket. An export as `.zip` holds them all.\n")
            break
        parts.append(part)
    return "\n".join(parts)


@with_source
def _contents(source: Source, subjects: list[str]) -> str:
    shorts, seen = source.shorten(subjects), source.reader.overviews(subjects)
    lines = [f"{shorts[cid]} {status(seen[cid].status)} {quote(seen[cid].title, 140)}" for cid in subjects]
    shown = sum(size <= _CONTENTS_BYTES for size in accumulate(len(line.encode()) for line in lines))
    lines[shown:] = [f"and {len(lines) - shown} more"] if shown < len(lines) else []
    failed = sum(overview.status == "failed" for overview in seen.values())
    heading = f"Crumbs recorded {count(len(subjects), 'run')}, of which {failed} failed."
    advice = "Once their `.zip` is imported, `crumbs summary ID` and `crumbs rerun ID` take these ids."
    return f"{heading} {advice}\n\n" + _code_block("\n".join(lines))


def _code_block(text: str) -> str:
    """The fence is longer than any run of backticks in the text, and very long runs are shortened."""
    text = _JIRA_MARKUP.sub(r"\g<0> ", text)
    text = re.sub("(`{9})`+", r"\1…", text)
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{fence}text\n{text}\n{fence}\n"
