"""Cursor's agent transcripts: messages without ids, times, results or usage."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from crumbs_core.model.event import mapping_of, mappings_of, text_of
from crumbs_ingest.importers.file import File
from crumbs_ingest.importers.formats.transcripts.builder import RunBuilder
from crumbs_ingest.importers.formats.transcripts.records import DAMAGED, records, skip_unknown
from crumbs_ingest.importers.formats.transcripts.values import Record, content_text, event_id

NAME = "cursor"
PATTERNS = ["projects/*/agent-transcripts/**/*.jsonl", "projects/*/agent-transcripts/*.txt"]
RESUME = ["cursor-agent", "--resume", "{}"]


def home() -> Path:
    return Path.home() / ".cursor"


def is_own_record(record: Record) -> bool:
    content = mapping_of(record.get("message")).get("content")
    return record.keys() == {"role", "message"} and isinstance(content, list)


def read(file: File) -> Iterator[RunBuilder]:
    path = file.path.absolute()
    run = RunBuilder(NAME, file.name.removesuffix(".jsonl") if path.is_file() else file.digest)
    run.clock_is_known = False
    run.started = path.stat().st_mtime if path.is_file() else None
    if path.parent.name == "subagents":
        run.set_metadata(subagent_of=path.parent.parent.name)
    slug = next((folder.parent.name for folder in path.parents if folder.name == "agent-transcripts"), "")
    repeats: Counter[str] = Counter()
    for record in records(file):
        content = mapping_of(record.get("message")).get("content")
        digest = event_id(record)
        repeats[digest] += 1
        key = f"{digest} {repeats[digest]}"
        if record.get("role") == "user":
            text = content_text(content)
            run.add_prompt(key, (text.partition("<user_query>")[2].rpartition("</user_query>")[0] or text).strip())
        elif record.get("role") == "assistant":
            run.begin_reply(key)
            run.add_reply_text(key, content_text(content).replace("[REDACTED]", "").strip())
            for number, block in enumerate(mappings_of(content)):
                if block.get("type") == "tool_use":
                    run.set_folder(run.folder or _project(slug, text_of(mapping_of(block.get("input")).get("path"))))
                    call = run.add_call(f"{key} {number}", text_of(block.get("name")), block.get("input"))
                    run.add_edits(call, call.edits(), "unknown")
                    call.answered = True  # no result will come
        elif record.get("type") == DAMAGED:
            run.add_gap(record)
        elif record.get("type") != "turn_ended":
            skip_unknown(file, record.get("type") or record.get("role"))
        elif record.get("status") in ("error", "aborted"):
            run.end_turn(key, "error" if record["status"] == "error" else "interrupted", text_of(record.get("error")))
        if run.is_full:
            yield run
    run.mid_turn = False  # the transcript does not show whether a turn is under way
    yield run


def _project(slug: str, path: str) -> str | None:
    """Find the project's folder as the start of a path. The transcript's folder has its name, without punctuation."""
    parts = re.findall(r"[A-Za-z0-9]+", slug)
    found = parts and re.match(r"[\W_]*" + r"[\W_]+".join(parts) + r"(?=[/\\]|$)", path, re.IGNORECASE)
    return found[0] if found else None
