"""From the bytes of a body to what an event holds."""

import gzip
import json
import random
import tracemalloc
import zlib

import brotli
import pytest
import zstandard

from crumbs_core.parsing.bodies import decode_body
from crumbs_recorder._shared.http import MAX_BODY

RATES = {"rate": None, "regions": [f"région {number}" for number in range(15)]}
CODINGS = {
    "gzip": gzip.compress,
    "GZIP": lambda raw: gzip.compress(raw[:9]) + gzip.compress(raw[9:]),
    "deflate": zlib.compress,
    "identity, deflate": lambda raw: zlib.compress(raw, wbits=-15),
    "br": lambda raw: brotli.compress(raw, quality=1),
    "zstd": zstandard.compress,
    "zstd, br,gzip": lambda raw: gzip.compress(brotli.compress(zstandard.compress(raw))),
}
each_coding = pytest.mark.parametrize("coding", CODINGS)


@each_coding
def test_json_is_read_whether_or_not_the_client_has_decompressed_it(coding):
    for value in (RATES, {}):
        raw = json.dumps(value, ensure_ascii=False).encode()
        for body in (raw, CODINGS[coding](raw)):
            assert decode_body(body, {"content-encoding": coding}) == value


@each_coding
def test_long_json_keeps_its_shape(coding):
    body = CODINGS[coding](json.dumps({"ids": list(range(9000)), "next": None}).encode())
    decoded = decode_body(body, {"content-encoding": coding})
    assert (decoded["ids"][-1], decoded["next"]) == ("<cut: 9000 items in all>", None)


@each_coding
def test_a_body_that_expands_hugely_is_cut_in_little_memory(coding):
    body = CODINGS[coding](b"a row " * 1_500_000)
    tracemalloc.start()
    decoded = decode_body(body, {"content-encoding": coding})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert decoded.startswith("a row a row") and decoded.endswith(f"<cut: {len(body)} compressed bytes in all>")
    assert len(decoded) < MAX_BODY + 50 and peak < 4_000_000


@pytest.mark.parametrize("coding", [*CODINGS, "compress"])
def test_a_body_that_is_not_coded_as_it_says_is_binary(coding):
    assert decode_body(random.Random(1).randbytes(300), {"content-encoding": coding}) == "<300 bytes of binary data>"


def test_a_multipart_form_gives_its_fields_and_the_names_of_its_files():
    parts = [('name="size"', b"M"), ('name="size"', "größer".encode()), ('name="scan"; filename="a.png"', b"\0" * 99)]
    body = b"".join(b"--Xy\r\nContent-Disposition: form-data; %b\r\n\r\n%b\r\n" % (a.encode(), b) for a, b in parts)
    decoded = decode_body(body + b"--Xy--\r\n", {"content-type": "multipart/form-data; boundary=Xy"})
    assert decoded == {"size": ["M", "größer"], "scan": "<file a.png>"}


def test_a_form_that_is_cut_keeps_its_first_fields_and_no_half_value():
    decoded = decode_body(b"size=M&note=halfwo", {"content-type": "application/x-www-form-urlencoded"}, 20_000)
    assert decoded == {"size": "M", "note": "<cut: 20000 bytes in all>"}
