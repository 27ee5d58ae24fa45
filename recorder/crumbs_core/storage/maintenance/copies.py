"""Recognises the files of a store by their paths, in a copy such as a folder or an archive that is being imported."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from crumbs_core.model.attachments import AttachmentKey, is_sha256
from crumbs_core.storage.files.layout import OWN_FILES
from crumbs_recorder._shared.ids import is_bundle_id

_SEGMENT_NAME = re.compile(r"00[0-9]{4}\.jsonl")


def side_files(top: Path, paths: Collection[Path]) -> set[Path]:
    """The files of any stores among `paths` that hold no events: keys, ledgers, indexes, attachments and the like."""
    roots = set(_store_roots(top, paths))
    return {path for path in paths if _is_side_file(path, roots)} if roots else set()


def possible_manifests(paths: Collection[Path]) -> set[Path]:
    """Where the manifest is, if some bundles are those of an unzipped export."""
    return {path.parent.with_name("manifest.json") for path in paths if path.parent.name == "bundles"}


def is_receipt(side_file: Path) -> bool:
    return side_file.parent.name == "received"


def is_ledger_segment(path: Path) -> bool:
    return _SEGMENT_NAME.fullmatch(path.name) is not None and path.parent.name == "ledger"


def attachment_at(path: Path) -> AttachmentKey | None:
    """The attachment that a file of a store or of an unzipped export holds, going by its path."""
    if "attachments" in path.parts[-4:-2] and path.suffix == ".json" and is_sha256(path.stem):
        return AttachmentKey(path.parent.name, path.stem) if is_bundle_id(path.parent.name) else None
    return None


def _store_roots(top: Path, paths: Collection[Path]) -> Iterator[Path]:
    """The folders among the paths that are stores, and the store on the disk that `top` itself is a part of."""
    keys = {path.parent for path in paths if path.name == "key"}
    for folder in {path.parent for path in paths}:
        for above in (folder, *folder.parents):
            if above.name == ".crumbs":
                yield above
            elif above.name == "bundles" and above.parent in keys:
                yield above.parent
    yield from (path.parent.parent for path in paths if is_ledger_segment(path))
    if top.name in OWN_FILES and (top.parent / "bundles").is_dir() and (top.parent / "ledger").is_dir():
        yield top.parent


def _is_side_file(path: Path, roots: set[Path]) -> bool:
    if path.suffix == ".jsonl" and path.parent.parent.name == "received":  # an excerpt
        return False
    return any(p.parent in roots and p.name in OWN_FILES and p.name != "bundles" for p in (path, *path.parents))
