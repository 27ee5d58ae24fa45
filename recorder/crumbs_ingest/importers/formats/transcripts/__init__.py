"""Imports the transcripts of coding agents. Each vendor has a module, listed in `vendors`, that feeds a builder."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from crumbs_core.model.draft import Draft
from crumbs_core.model.event import mapping_of, mappings_of
from crumbs_ingest.importers.file import File, NotForImport, Refused
from crumbs_ingest.importers.formats.transcripts import gemini, opencode, opencode_storage
from crumbs_ingest.importers.formats.transcripts.builder import RunBuilder
from crumbs_ingest.importers.formats.transcripts.dedupe import Deduplicator
from crumbs_ingest.importers.formats.transcripts.records import OPENING_LINES, parse
from crumbs_ingest.importers.formats.transcripts.values import Record
from crumbs_ingest.importers.formats.transcripts.vendors import VENDORS, Vendor

NAME = "transcript"
ORDER = 5
_GEMINI_DOCUMENT = re.compile(rb'\s*\{(?=[^{\[]*"sessionId":)[^{\[]*"projectHash":')
_OPENCODE_DOCUMENT = re.compile(rb'\s*\{\s*(?:"info":\s*\{\s*)?"id":\s*"ses_')
_VENDOR_MARKS = (b'"sessionId"', b'"session_meta"', b'"gemini"', b'"ses_')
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
    vendor = _vendor(file)
    runs = vendor.read(file) if vendor else ()
    unfinished: dict[RunBuilder, Deduplicator] = {}
    is_empty = True
    for run in runs:
        if run.is_full or run in unfinished or _has_content(run):
            is_empty = False
            run.set_metadata(transcript=str(file.path.absolute()) if file.path.is_file() else None)
            deduplicator = unfinished.pop(run, None) or Deduplicator(run, file)
            if run.is_full:
                unfinished[run] = deduplicator
            yield from deduplicator.drafts(last=not run.is_full)
    if is_empty:
        if unknown := [reason for reason in file.skipped if reason.startswith("unknown type")]:
            raise Refused(f"its format is unsupported: it has no conversation, and records of {unknown[0]}")
        raise NotForImport("it is a transcript in which nothing has been said yet")


def _has_content(run: RunBuilder) -> bool:
    has_turns = any(event["kind"] in ("message", "tool.call", "tool.result") for event in run.events.values())
    return has_turns or "forked_from" in run.metadata or "subagent_of" in run.metadata


def _vendor(file: File) -> Vendor | None:
    if file.head.startswith(opencode_storage.SQLITE):
        return _vendor_of_database(file)
    return _vendor_of_document(file) or _vendor_of_lines(file)


def _vendor_of_database(file: File) -> Vendor | None:
    tables = opencode_storage.tables(file.path) if file.path.is_file() else set()
    if "cursorDiskKV" in tables or tables == {"blobs", "meta"}:
        raise Refused("Cursor's databases are unsupported; its agent transcripts are in ~/.cursor/projects")
    return opencode if opencode_storage.is_opencode(tables) else None


def _vendor_of_document(file: File) -> Vendor | None:
    if _GEMINI_DOCUMENT.match(file.head[:2000]):
        return gemini
    if _OPENCODE_DOCUMENT.match(file.head):
        return opencode
    if not any(mark in file.head for mark in _VENDOR_MARKS):
        return None
    if any(map(_vendor_of_record, mappings_of(file.document)[:OPENING_LINES])):
        raise Refused("a transcript as one JSON list is unsupported; save it with a record on each line")
    if gemini.is_own_record(mapping_of(file.document)):
        return gemini
    return opencode if opencode.is_own_record(mapping_of(file.document)) else None


def _vendor_of_lines(file: File) -> Vendor | None:
    if not file.head.lstrip(b"\0 \r\n").startswith(b'{"') and b'\n{"' not in file.head[:20_000]:
        return None
    for number, line in islice(file.lines(), OPENING_LINES):
        already_parsed = file.first_record if number == 1 else None
        if vendor := _vendor_of_record(already_parsed or mapping_of(parse(line.strip(b"\0")))):
            return vendor
    return None


def _vendor_of_record(record: Record) -> Vendor | None:
    return next((vendor for vendor in VENDORS.values() if vendor.is_own_record(record)), None)


def _in_vendor_home(path: Path) -> bool:
    """A vendor's folder also holds settings, sign-ins and histories, which must not be taken for logs."""
    return any(path.is_relative_to(vendor.home()) and "worktrees" not in path.parts for vendor in VENDORS.values())
