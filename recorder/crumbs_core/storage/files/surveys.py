"""Reads a large bundle's file in blocks, and keeps its survey among the indexes until the file changes."""

import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import orjson

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.huge_bundles import Abridgement, Selection
from crumbs_core.model.overview import Overview
from crumbs_core.storage.files.layout import StoreFolder, private_opener
from crumbs_core.storage.files.line_files import open_lines
from crumbs_core.storage.large import survey as surveying
from crumbs_core.storage.large.loading import abridged_bundle
from crumbs_core.storage.large.survey import Block, Survey, make_survey

_VERSION = 1
"""It must change whenever a survey's contents do."""


class _FileBlocks:
    """Its places are byte offsets. It does not see what is appended after it was made."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.status = os.fstat(file.fileno())

    def places(self) -> Iterator[tuple[int, int]]:
        start = 0
        while start < self.status.st_size:
            aim = self._file.seek(start + surveying.BLOCK_BYTES)
            stop = min(aim + len(self._file.readline()), self.status.st_size)
            yield start, stop
            start = stop

    def read(self, start: int, stop: int) -> bytes:
        self._file.seek(start)
        return self._file.read(stop - start)


def load_abridged(folder: StoreFolder, bundle_id: str, path: str, selection: Selection | None) -> Bundle:
    """Raises `NewerFormat` or `OSError`."""
    with open_lines(path) as file:
        blocks = _FileBlocks(file)
        kept, stamp = folder.survey_path(bundle_id), _stamp(blocks.status)
        if not (survey := _read(kept, stamp)):
            survey = make_survey(bundle_id, blocks)
            with suppress(OSError):  # the store may be read-only, or its disk full
                _write(kept, stamp, survey)
            if not os.path.exists(path):  # it was removed meanwhile, perhaps before the survey was there to delete
                kept.unlink(missing_ok=True)
        return abridged_bundle(bundle_id, survey, blocks, selection)


def _stamp(status: os.stat_result) -> bytes:
    """The time of the last change of status also shows an edit whose time of modification was set back."""
    return b"%d %d %d %d %d " % (_VERSION, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _read(path: Path, stamp: bytes) -> Survey | None:
    with suppress(OSError, ValueError, TypeError):
        heading, _, content = path.read_bytes().partition(b"\n")
        if heading == b"%b%d" % (stamp, zlib.crc32(content)):
            facts, _, lines = content.partition(b"\n")
            overview, abridgement, blocks, damaged, torn = orjson.loads(facts)
            blocks = [Block(*block) for block in blocks]
            return Survey(Overview(**overview), Abridgement(**abridgement), blocks, damaged, torn, lines)
    return None


def _write(path: Path, stamp: bytes, survey: Survey) -> None:
    facts = [survey.overview, survey.abridgement, list(map(list, survey.blocks)), survey.damaged, survey.torn]
    content = b"%b\n%b" % (orjson.dumps(facts), survey.lines)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with open(path, "wb", opener=private_opener) as file:  # a reader tells by the checksum that it is unfinished
        file.write(b"%b%d\n%b" % (stamp, zlib.crc32(content), content))
