"""Reads a request's body within a limit that also holds after decompression."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Sequence

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request

from crumbs_core.parsing.compression import decompress

QUOTA = "crumbs.quota"
"""The key under which the gate puts the `Quota` of a request's token in its scope."""
_PIECE = 2**20
_ESCAPE = re.compile(rb"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]..))", re.IGNORECASE)


class Refusal(Exception):
    """A request is answered with this status and message."""

    def __init__(self, status: int, message: str, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after
        """In seconds."""


async def read_body(request: Request, limit: int, encodings: Sequence[str] = ("gzip",)) -> bytes:
    """The body counts against its token's quota, as it is after decompression. Raises `Refusal`."""
    if not (quota := request.scope.get(QUOTA)):
        return await _read(request, limit, encodings)
    limit = min(limit, quota.limits.body or limit)
    try:
        body = await _read(request, limit, encodings)
    except Refusal as refusal:
        if refusal.status == 413 and int(request.headers.get("content-length", 0)) <= limit:
            quota.charge(limit)  # so much was read or unpacked before it was refused
        raise
    quota.charge(len(body))
    return body


async def _read(request: Request, limit: int, encodings: Sequence[str]) -> bytes:
    encoding = request.headers.get("content-encoding", "").strip().lower()
    if encoding not in ("", "identity", *encodings):
        raise Refusal(415, f"Content-Encoding must be {', '.join(encodings)}, or absent.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large(limit)
    body = io.BytesIO()
    try:
        async for chunk in request.stream():
            body.write(chunk)
            if body.tell() > limit:
                raise too_large(limit)
    except ClientDisconnect as error:
        raise Refusal(400, "The body was cut short.") from error
    if encoding == "gzip":
        return await run_in_threadpool(_inflate, body, limit)
    if encoding not in encodings:
        return body.getvalue()
    content = await run_in_threadpool(decompress, body.getvalue(), encoding, limit + 1)
    if content is None:
        raise Refusal(400, f"The body is not {encoding}, although Content-Encoding says so.")
    if len(content) > limit:
        raise too_large(limit)
    return content


def strict_json(body: bytes) -> bytes:
    """Without a BOM, and without the half that is left where JavaScript cuts an emoji: JSON readers refuse both."""
    return _ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], body.removeprefix(codecs.BOM_UTF8))


def _inflate(body: io.BytesIO, limit: int) -> bytes:
    """Measures first, so that no more than a piece of an over-compressed body is ever held."""
    body.seek(0)
    try:
        with gzip.GzipFile(fileobj=body) as file:
            while file.read(_PIECE):
                if file.tell() > limit:
                    raise too_large(limit)
            file.rewind()
            return file.read()
    except (OSError, EOFError, zlib.error) as error:
        raise Refusal(400, "The body is not whole gzip, although Content-Encoding says so.") from error


def too_large(limit: int) -> Refusal:
    size = f"{limit:,} bytes" if limit % 2**20 else f"{limit // 2**20} MiB"
    return Refusal(413, f"A body may have {size}, also after decompression. Send smaller batches.")
