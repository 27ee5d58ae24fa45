"""Transcripts of coding agents. Each vendor has a module that feeds a `Run`; `vendors.py` lists them."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from types import ModuleType

from crumbs_core.model.draft import Draft
from crumbs_ingest.importers.file import File, NotForImport, Refused
from crumbs_ingest.importers.formats.transcripts import gemini, opencode, opencode_storage
from crumbs_ingest.importers.formats.transcripts.dedupe import Filing
from crumbs_ingest.importers.formats.transcripts.records import OPENING_LINES, parse
from crumbs_ingest.importers.formats.transcripts.run import Run
from crumbs_ingest.importers.formats.transcripts.values import mapping, mappings
from crumbs_ingest.importers.formats.transcripts.vendors import VENDORS

NAME = "transcript"
ORDER = 5
_GEMINI_DOCUMENT = re.compile(rb'\s*\{(?=[^{\[]*"sessionId":)[^{\[]*"projectHash":')
_OPENCODE_DOCUMENT = re.compile(rb'\s*\{\s*(?:"info":\s*\{\s*)?"id":\s*"ses_')
_SIGNS = (b'"sessionId"', b'"session_meta"', b'"gemini"', b'"ses_')
_OPENCODE_PART = re.compile(rb'\{"type": ?"text",.*"_role": ?"user"')
_IN_VENDOR_FOLDER = re.compile(
    r".*/(?:agent-transcripts/.*\.(?:txt|jsonl)|rollout-\d{4}-[^/]*\.jsonl(?:\.zst)?|chats/session-[^/]*\.jsonl?|"
    r"session-state/[^/]*/events\.jsonl|projects/[^/]*/[0-9a-f-]{36}\.jsonl|subagents/(?:.*/)?agent-\w+\.jsonl)"
)
_SIDE_FILE = re.compile(r".*/(?:[0-9a-f-]{36}/(?:subagents|tool-results)|session-state/[0-9a-f-]{36})/.*")


def recognise(file: File) -> bool:
    if _vendor(file):
        return True
    path = file.path.absolute()
    if _IN_VENDOR_FOLDER.fullmatch(path.as_posix()) or _OPENCODE_PART.match(file.head):
        if b"\n" not in file.head and file.first_record is None and file.head.startswith(b"{"):
            raise NotForImport("its first line is unfinished; the next import will try it again")
        raise Refused("it looks like a coding agent's transcript, but its format is unsupported")
    if not file.named and (_SIDE_FILE.fullmatch(path.as_posix()) or _in_vendor_home(path)):
        raise NotForImport("it is one of a coding agent's own files, and no transcript")
    return False


def read(file: File) -> Iterator[Draft]:
    vendor, empty = _vendor(file), True
    under_way: dict[Run, Filing] = {}
    for run in vendor.read(file) if vendor else ():
        if run.full or run in under_way or _has_content(run):
            empty = False
            run.describe(transcript=str(file.path.absolute()) if file.path.is_file() else None)
            filing = under_way.pop(run, None) or Filing(run, file)
            if run.full:
                under_way[run] = filing
            yield from filing.drafts(last=not run.full)
    if empty and (unknown := [reason for reason in file.skipped if reason.startswith("unknown type")]):
        raise Refused(f"its format is unsupported: it has no conversation, and records of {unknown[0]}")
    if empty:
        raise NotForImport("it is a transcript in which nothing has been said yet")


def _has_content(run: Run) -> bool:
    said = any(event["kind"] in ("message", "tool.call", "tool.result") for event in run.events.values())
    return said or "forked_from" in run.about or "subagent_of" in run.about


def _vendor(file: File) -> ModuleType | None:
    head = file.head
    if head.startswith(opencode_storage.SQLITE):
        tables = opencode_storage.tables(file.path) if file.path.is_file() else set()
        if "cursorDiskKV" in tables or tables == {"blobs", "meta"}:
            raise Refused("Cursor's databases are unsupported; its agent transcripts are in ~/.cursor/projects")
        return opencode if opencode_storage.is_opencode(tables) else None
    if _GEMINI_DOCUMENT.match(head[:2000]):
        return gemini
    if _OPENCODE_DOCUMENT.match(head):
        return opencode
    if any(sign in head for sign in _SIGNS) and (document := file.document):
        first = mappings(document)[:OPENING_LINES]
        if any(vendor.opens(record) for record in first for vendor in VENDORS.values()):
            raise Refused("a transcript as one JSON list is unsupported; save it with a record on each line")
        if vendor := next((each for each in (gemini, opencode) if each.opens(mapping(document))), None):
            return vendor
    if not head.lstrip(b"\0 \r\n").startswith(b'{"') and b'\n{"' not in head[:20_000]:
        return None
    for number, line in islice(file.lines(), OPENING_LINES):
        record = (number == 1 and file.first_record) or mapping(parse(line.strip(b"\0")))
        if vendor := next((vendor for vendor in VENDORS.values() if vendor.opens(record)), None):
            return vendor
    return None


def _in_vendor_home(path: Path) -> bool:
    """Settings, sign-ins and histories lie there, which must not be taken for logs."""
    return any(path.is_relative_to(vendor.home()) and "worktrees" not in path.parts for vendor in VENDORS.values())
