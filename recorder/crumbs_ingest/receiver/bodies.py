"""Reads a request's body within a limit that also holds after decompression."""

import codecs
import gzip
import io
import re
import zlib

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request

_PIECE = 2**20
_ESCAPE = re.compile(rb"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]..))", re.IGNORECASE)


class Refusal(Exception):
    """A request is answered with this status and message."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


async def read_body(request: Request, limit: int) -> bytes:
    """Raises `Refusal`."""
    encoding = request.headers.get("content-encoding", "").strip().lower()
    if encoding not in ("", "identity", "gzip"):
        raise Refusal(415, "Content-Encoding must be gzip, or absent.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise _too_large(limit)
    body = io.BytesIO()
    try:
        async for chunk in request.stream():
            body.write(chunk)
            if body.tell() > limit:
                raise _too_large(limit)
    except ClientDisconnect as error:
        raise Refusal(400, "The body was cut short.") from error
    return await run_in_threadpool(_inflate, body, limit) if encoding == "gzip" else body.getvalue()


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
                    raise _too_large(limit)
            file.rewind()
            return file.read()
    except (OSError, EOFError, zlib.error) as error:
        raise Refusal(400, "The body is not whole gzip, although Content-Encoding says so.") from error


def _too_large(limit: int) -> Refusal:
    return Refusal(413, f"A body may have {limit // 2**20} MiB, also after decompression. Send smaller batches.")
