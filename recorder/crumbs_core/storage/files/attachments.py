"""The files of attachments. Each bundle has a folder of its own for them."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from glob import iglob

from crumbs_core.model.attachments import MAX_ATTACHMENT_BYTES, AttachmentKey, digest_of
from crumbs_core.storage.files.layout import StoreFolder, private_opener
from crumbs_core.storage.files.syncing import sync
from crumbs_recorder._shared.ids import is_bundle_id


def attachment_path(folder: StoreFolder, key: AttachmentKey) -> str:
    return f"{_bundle_folder(folder, key.bundle)}/{key.sha256}.json"


def attachment_files(folder: StoreFolder, cid: str) -> list[str]:
    """Every file in a bundle's folder of attachments, whether an event names it or not."""
    with suppress(FileNotFoundError), os.scandir(_bundle_folder(folder, cid)) as entries:
        return sorted(entry.path for entry in entries if entry.is_file(follow_symlinks=False))
    return []


def bundles_with_attachments(folder: StoreFolder) -> Iterator[str]:
    for path in iglob("*/*/", root_dir=folder.attachments):
        shard, cid, _ = path.split("/")
        if is_bundle_id(cid) and shard == cid[:2]:
            yield cid


def read_attachment(folder: StoreFolder, key: AttachmentKey) -> bytes | None:
    """The content, or None if the file no longer has its digest. Raises `OSError`."""
    with open(attachment_path(folder, key), "rb", opener=_no_link_opener) as file:
        content = file.read(min(os.fstat(file.fileno()).st_size, MAX_ATTACHMENT_BYTES + 1))
    return content if digest_of(content) == key.sha256 else None


def write_attachments(folder: StoreFolder, contents: Mapping[AttachmentKey, bytes]) -> int:
    """Store and sync attachments, and return how many bytes were new. Needs the store's lock.

    Call it before appending the events that name them. A crash then leaves at worst a file that no event names, which
    no reader opens and the next attempt completes.
    """
    to_sync: set[str] = set()
    written = 0
    for key, content in contents.items():
        path, own_folder = attachment_path(folder, key), _bundle_folder(folder, key.bundle)
        folders = str(folder.attachments), os.path.dirname(own_folder), own_folder
        if not _is_stored(folder, key):
            for parent in folders:
                os.makedirs(parent, mode=0o700, exist_ok=True)
            with open(path, "wb", opener=_no_link_opener) as file:
                written += file.write(content)
        to_sync.update((str(folder.path), *folders, path))  # also if it was there: its writer may have been killed
    if written:  # the store's own .gitignore can be a list of names that an earlier release wrote
        folder.write_once("attachments/.gitignore", "*\n")
    sync(to_sync)
    return written


def delete_attachments(folder: StoreFolder, cid: str) -> str | None:
    """Delete a bundle's attachments. If there were any, return the folder that this changed."""
    with suppress(FileNotFoundError):
        shutil.rmtree(_bundle_folder(folder, cid))
        return os.path.dirname(_bundle_folder(folder, cid))
    return None


def _bundle_folder(folder: StoreFolder, cid: str) -> str:
    return f"{folder.attachments}/{cid[:2]}/{cid}"


def _is_stored(folder: StoreFolder, key: AttachmentKey) -> bool:
    with suppress(FileNotFoundError):
        return read_attachment(folder, key) is not None
    return False


def _no_link_opener(path: str, flags: int) -> int:
    return private_opener(path, flags | os.O_NOFOLLOW)
