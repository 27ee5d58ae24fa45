"""Opens a zip file in memory, for the formats that are one."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from crumbs_ingest.importers.errors import Refused
from crumbs_ingest.importers.file import File


@contextmanager
def open_zip(file: File) -> Iterator[zipfile.ZipFile]:
    """Raises `Refused`, also for damage that shows while a member is read."""
    with file.open_bytes() as stream, _damage_refused():
        yield zipfile.ZipFile(stream if stream.seekable() else io.BytesIO(file.read_bytes()))


def read_member(zipped: zipfile.ZipFile, item: zipfile.ZipInfo, limit: int) -> bytes:
    """A member's first `limit` bytes. Raises `Refused`."""
    if item.flag_bits & 1:
        raise Refused("it is encrypted; unpack it first")
    # Python inflates the other methods without a bound, whatever size a member declares.
    if item.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Refused("it is packed by another method than Deflate; unpack it first")
    with _damage_refused(), zipped.open(item) as member:
        return member.read(limit)


@contextmanager
def _damage_refused() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise Refused(f"its zip data is broken or cut short ({error})") from error
