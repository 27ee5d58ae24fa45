import base64
import gzip
import html
import json
import pickle
import string
import zlib
from urllib.parse import quote, quote_plus, urlencode

import itsdangerous
import pytest
from django.core import signing
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.redaction.marks import assert_masks_the_marks

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)


def b64(data):
    return base64.b64encode(data).decode()


ESCAPES = [
    lambda text: quote(text, safe=""),
    quote_plus,
    lambda text: json.dumps({"body": text}),
    lambda text: repr(text.encode()),
    html.escape,
]
ONLY_BEHIND_A_KEY = [
    lambda text: "".join(c if c.isalnum() else f"\\u{ord(c):04x}" for c in text),
    lambda text: "".join(c if c.isalnum() else f"&#{ord(c)};" for c in text),
    lambda text: '7,"{}"'.format(text.replace('"', '""')),
]
BASE64 = [
    lambda text: b64(text.encode()),
    lambda text: "/next/" + base64.urlsafe_b64encode(text.encode()).decode().rstrip("="),
    lambda text: b64(zlib.compress(text.encode())),
    lambda text: b64(gzip.compress(text.encode(), mtime=0)),
]
DOCUMENTS = [
    lambda key, value: json.dumps({"id": 7, key: value}),
    lambda key, value: urlencode({"id": 7, key: value}),
]
pieces = st.text(string.ascii_letters + string.digits, min_size=6, max_size=12)
keys = st.sampled_from(["password", "api_key", "senha", "密码"])
marks = st.sampled_from(["!", "&", '"', " ", "+", "é", "/", "%"])


@seeded
@given(keys, pieces, marks, st.sampled_from(DOCUMENTS), st.lists(st.sampled_from(ESCAPES), max_size=3), st.data())
def test_no_part_of_a_secret_survives_behind_escapes(redact, key, piece, mark, document, layers, data):
    text = document(key, f"Zq9{piece}{mark}Xw7{piece}")
    for layer in [*layers, *data.draw(st.lists(st.sampled_from(ONLY_BEHIND_A_KEY), max_size=1))]:
        text = layer(text)
    masked = redact(text)

    assert "Zq9" not in masked and "Xw7" not in masked
    assert redact(masked) == masked


@seeded
@given(keys, pieces, st.sampled_from(DOCUMENTS), st.sampled_from(BASE64), st.sampled_from([str, *ESCAPES[:3]]))
def test_base64_that_holds_a_secret_is_masked_whole(redact, key, piece, document, encode, escape):
    masked = redact(escape(f"got ({encode(document(key, 'Zq9' + piece))}) back"))

    assert masked.replace("/next/", "").replace("%2Fnext%2F", "") == escape("got (X) back").replace("X", "<secret>")


@seeded
@given(st.binary(min_size=8, max_size=90) | st.integers().map(lambda n: b'{"order": %d, "page": 2}' % n))
def test_other_base64_survives(redact, data):
    assert redact(f"cursor {b64(data)}") == f"cursor {b64(data)}"


@seeded
@given(pieces, marks, st.text(" ab", max_size=3), st.sampled_from(ESCAPES + BASE64), st.booleans())
def test_a_known_secret_is_masked_in_any_encoding_and_order(redact, piece, mark, lead, encode, key_first):
    secret = f"Zq9{piece}{mark}Xw7"
    echo = encode(f"{lead} {secret} failed")
    events = [{"password": secret}, echo]
    masked = redact(events)[1] if key_first else redact(events[::-1])[0]

    assert "<secret>" in masked and "Zq9" not in masked and "Xw7" not in masked
    assert encode not in BASE64 or masked in ("<secret>", "/next/<secret>")


@seeded
@given(st.dictionaries(st.sampled_from(["cart", "user_id", "hash"]), pieces, min_size=1), st.integers(1, 30))
def test_signed_cookies_are_masked_whatever_they_hold(redact, session, repeats):
    session = {name: value * repeats for name, value in session.items()}
    django, signer = signing.TimestampSigner(key="k", fallback_keys=[]), itsdangerous.TimestampSigner("k")
    django.timestamp, signer.get_timestamp = lambda: "1vQx2k", lambda: 1_800_000_000
    flask = itsdangerous.URLSafeSerializer("k").dumps(session)
    cookies = [
        django.sign_object(session, compress=True),
        flask,
        signer.sign(flask.rpartition(".")[0]).decode(),
        signer.sign(b64(json.dumps(session).encode())).decode(),  # as Starlette does
    ]

    assert redact([f"read {cookie} ok" for cookie in cookies]) == ["read <secret> ok"] * 4


SESSION = b64(b'{"user_id":7,"cart":[1,2,3]}')
CASES = [
    f"«{SESSION}--{'9f8e7d6c5b' * 4}»",
    f"v=«{quote(SESSION)}--{'9f8e7d6c5b' * 4}»",
    f"«{b64(bytes(range(60)))}--{b64(bytes(range(12)))}--{b64(bytes(range(16)))}»",
    "«s:Xk3vQ9mZt1LpA7cR.hT5w+Yb2Nq8Ue4Jd/Gs6Vf0Ki1Ox7Pa3Lz9Mc2Rb5Wn»",
    "«s%3AXk3vQ9mZt1LpA7cR.hT5w%2BYb2Nq8Ue4Jd%2FGs6Vf0Ki1Ox7Pa3Lz9Mc2Rb5Wn»",
    f"«2|1:0|10:1800000000|4:user|4:Nw==|{'9f8e7d6c' * 8}»",
    "«" + b64(pickle.dumps({"password": "marzipan"})) + "»",
    "«" + b64(b'9f8e7d6c5b4a:{"_auth_user_id":"7","_auth_user_hash":"1a2b3c4d5e6f"}') + "»",
    "«" + base64.encodebytes(b"PORT=80\n" * 9 + b"PASSWORD=marzipan\n").decode().strip() + "»\nnext: 1",
    "«" + b64(zlib.compress(b" " * 1_000_000)) + "»",
    b64(pickle.dumps({"page": 2})),
    "org.example.shop.AbstractSingletonProxyFactory.createInstanceWithDefaultScope",
    f"image@sha256:{'9f8e7d6c' * 8} build--{'9f8e7d6c5b' * 4}",
    ["Authorization: Basic «" + b64(b"ann:Vb7tqLm") + "»", "tried «Vb7tqLm»"],
    ["tried «Vb7tqLm»", "«" + b64(b'{"password": "Vb7tqLm"}') + "»", "«" + b"Vb7tqLm".hex() + "»"],
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: str(case)[:40])
def test_exactly_the_sensitive_parts_are_masked(redact, case):
    assert_masks_the_marks(redact, case)
