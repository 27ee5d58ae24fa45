"""Undoes an HTTP body's `Content-Encoding`, within a bound on the result's size."""

import io
import zlib

import zstandard

_MAX_CODINGS = 4
_MAX_ZSTD_WINDOW = 2**27


def decompress(raw: bytes, codings: str, limit: int) -> bytes | None:
    """At most `limit` bytes of the content. The start of a body gives the start of its content.

    `codings` is the header's value, which lists them in the order in which they were applied. The result is None if
    one is unknown, or if the body is not coded as the header says.
    """
    names = [name for part in codings.lower().split(",") if (name := part.strip()) not in ("", "identity")]
    if len(names) > _MAX_CODINGS or not _DECODERS.keys() >= set(names):
        return None
    try:
        for name in reversed(names):
            raw = _DECODERS[name](raw, limit)
    except (zlib.error, ValueError, zstandard.ZstdError):
        return None
    return raw


def _gzip(raw: bytes, limit: int) -> bytes:
    """A body may have several members."""
    content = b""
    while True:
        member = zlib.decompressobj(wbits=31)
        content += member.decompress(raw, limit - len(content))
        raw = member.unused_data
        if len(content) >= limit or not raw.startswith(b"\x1f\x8b"):
            return content


def _deflate(raw: bytes, limit: int) -> bytes:
    """The standard asks for zlib's header, but many servers leave it out, and clients accept both."""
    try:
        return zlib.decompressobj().decompress(raw, limit)
    except zlib.error:
        return zlib.decompressobj(wbits=-15).decompress(raw, limit)


def _brotli(raw: bytes, limit: int) -> bytes:
    import brotli  # few programs need it, and every helper would load it

    try:
        return bytes(brotli.Decompressor().process(raw, output_buffer_limit=limit)[:limit])
    except brotli.error as error:
        raise ValueError("not Brotli") from error


def _zstd(raw: bytes, limit: int) -> bytes:
    decompressor = zstandard.ZstdDecompressor(max_window_size=_MAX_ZSTD_WINDOW)
    return decompressor.stream_reader(io.BytesIO(raw), read_across_frames=True).read(limit)


_DECODERS = {"gzip": _gzip, "x-gzip": _gzip, "deflate": _deflate, "br": _brotli, "zstd": _zstd}
