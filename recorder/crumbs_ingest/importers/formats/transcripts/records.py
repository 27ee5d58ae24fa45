"""Reads the records of a transcript, past the damage that crashes and concurrent writers leave."""

import copy
import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import orjson

from crumbs_ingest.importers.file import File
from crumbs_ingest.importers.formats.transcripts.values import Record

DAMAGED = "damaged line"
"""The `type` of the record that stands for a line that cannot be read."""
OPENING_LINES = 20
"""How many lines are read to tell whose transcript it is."""
_HUGE_LINE = 10**7
_NULS = re.compile(rb"\0+")
_PRINTABLE_TYPE = re.compile(r"[\w./:$-]{1,60}")


def parse(raw: bytes | str) -> Any:
    """Parse JSON, or return None. Lone surrogates, which no file or database can hold, become question marks."""
    try:
        return orjson.loads(raw)
    except orjson.JSONDecodeError:
        try:
            value = json.loads(raw if isinstance(raw, str) else raw.decode("utf-8", "replace"))
            return json.loads(json.dumps(value, ensure_ascii=False).encode("utf-8", "replace"))
        except (ValueError, RecursionError):
            return None


def records(file: File) -> Iterator[Record]:
    """Yield each record in order. A last line that is still being written is left for the next import."""
    for number, line in file.lines():
        if len(line) > _HUGE_LINE:
            file.remark(f"line {number} has {len(line) // 10**6} MB; what was cut from it leaves a marker")
        if isinstance(record := parse(line), dict):
            yield record
            continue
        pieces = [piece for piece in _NULS.split(line) if piece.strip()]
        if b"\0" in line:
            file.remark("skipped a run of NUL bytes")
        for piece in pieces:
            if b"\0" in line and isinstance(record := parse(piece), dict):
                yield record
            elif piece is pieces[-1] and not line.endswith(b"\n"):
                file.remark("its last line is unfinished; the next import will try it again")
            else:
                file.skip("not a whole JSON object")
                yield {"type": DAMAGED, "line": number}


def preview(file: File) -> Iterator[Record]:
    """Yield the records without reporting damage, for a pass before the real one."""
    quiet = copy.copy(file)
    quiet.skipped, quiet.remarks = Counter(), []
    return records(quiet)


def skip_unknown(file: File, *kind: object) -> None:
    """Count a record whose type, such as `event_msg/x`, this importer does not know."""
    name = "/".join(map(str, kind))
    file.skip(f"unknown type {name if _PRINTABLE_TYPE.fullmatch(name) else '(unprintable)'}")
