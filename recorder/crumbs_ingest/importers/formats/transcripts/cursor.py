"""Cursor's agent transcripts: messages without ids, times, results or usage."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from crumbs_ingest.importers.file import File
from crumbs_ingest.importers.formats.transcripts.records import DAMAGED, records, skip_unknown
from crumbs_ingest.importers.formats.transcripts.run import Run
from crumbs_ingest.importers.formats.transcripts.values import (
    Record,
    content_text,
    event_id,
    mapping,
    mappings,
    text,
)

NAME = "cursor"
PATTERNS = ("projects/*/agent-transcripts/**/*.jsonl", "projects/*/agent-transcripts/*.txt")
RESUME = ("cursor-agent", "--resume", "{}")


def home() -> Path:
    return Path.home() / ".cursor"


def opens(record: Record) -> bool:
    content = mapping(record.get("message")).get("content")
    return record.keys() == {"role", "message"} and isinstance(content, list)


def read(file: File) -> Iterator[Run]:
    path = file.path.absolute()
    run = Run(NAME, file.name.removesuffix(".jsonl") if path.is_file() else file.digest)
    run.clock_is_known = False
    run.started = path.stat().st_mtime if path.is_file() else None
    if path.parent.name == "subagents":
        run.describe(subagent_of=path.parent.parent.name)
    slug = next((folder.parent.name for folder in path.parents if folder.name == "agent-transcripts"), "")
    repeats: Counter[str] = Counter()
    for record in records(file):
        content = mapping(record.get("message")).get("content")
        repeats[digest := event_id(record)] += 1
        key = f"{digest} {repeats[digest]}"
        if record.get("role") == "user":
            words = content_text(content)
            run.prompt(key, (words.partition("<user_query>")[2].rpartition("</user_query>")[0] or words).strip())
        elif record.get("role") == "assistant":
            run.ask_model(key)
            run.say(key, content_text(content).replace("[REDACTED]", "").strip())
            for number, block in enumerate(mappings(content)):
                if block.get("type") == "tool_use":
                    run.enter(run.folder or _project(slug, text(mapping(block.get("input")).get("path"))))
                    call = run.call(f"{key} {number}", text(block.get("name")), block.get("input"))
                    run.edit(call, call.edits(), "unknown")
                    call.answered = True  # no result will come
        elif record.get("type") == DAMAGED:
            run.gap(record)
        elif record.get("type") != "turn_ended":
            skip_unknown(file, record.get("type") or record.get("role"))
        elif record.get("status") in ("error", "aborted"):
            run.end_turn(key, "error" if record["status"] == "error" else "interrupted", text(record.get("error")))
        if run.full:
            yield run
    run.busy = False  # nothing says how far it has come
    yield run


def _project(slug: str, path: str) -> str | None:
    """The transcript's folder is named after the project's, which a path that the agent used can spell out."""
    words = re.findall(r"[A-Za-z0-9]+", slug)
    found = words and re.match(r"[\W_]*" + r"[\W_]+".join(words) + r"(?=[/\\]|$)", path, re.IGNORECASE)
    return found[0] if found else None
