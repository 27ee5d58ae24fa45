import json
import string
from urllib.parse import quote

from hypothesis import given, settings
from hypothesis import strategies as st

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)

PIECES = [
    *("password", "token", "email", "name", "address", "cookie", "phone", "value", "Bearer ", "--", "user"),
    *("=", ": ", '"', "'", '\\"', "&", "?", ",", " ", "\n", "{", "}", "[", "]", "(", ")", "<", ">", "</", "%3D", "@"),
    *("hunter2", "Ann Lee", "ann@example.com", "4111111111111111", "415-555-0132", "<secret>", "://", "\udcb2", "é"),
    *(
        "senha",
        "密码",
        "：",
        "%26",
        "\\u0022",
        "&quot;",
        '""',
        "\\n",
        "cGFzc3dvcmQ9eDEyMzQ1",
        " is ",
        "-p",
        "mysql ",
        "key",
    ),
    *("UPDATE users SET ", "INSERT INTO t (", ") VALUES ("),
]
texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join) | st.text(max_size=20)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.binary(max_size=8) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(PIECES) | texts, inner, max_size=3),
    max_leaves=8,
)
secrets = st.text(string.ascii_letters + string.digits, min_size=6, max_size=30).map(lambda text: f"z9{text}")
keys = st.sampled_from(["password", "api_key", "clientSecret", "X-Auth-Token", "DB_PASSWORD", "access_token"])
FORMS = [
    lambda key, value: {"a": [{key: value}]},
    lambda key, value: [{"name": key, "value": value}],
    lambda key, value: f"GET /a?b=1&{key}={value}&c=2",
    lambda key, value: "next=" + quote(f"/a?{key}={value}", safe=""),
    lambda key, value: json.dumps(json.dumps({key: value})),
    lambda key, value: json.dumps({key: value})[:-2],
    lambda key, value: repr({key: value}),
    lambda key, value: f"failed with {key}={value} again",
    lambda key, value: f"a: 1\n{key}: {value}\n",
    lambda key, value: f"<{key}>{value}</{key}>",
    lambda key, value: f"run --{key} {value}",
    lambda key, value: {"statement": f'UPDATE t SET "{key}" = ? WHERE id = ?', "params": [value, 1]},
]
ids = st.one_of(
    st.uuids().map(str),
    st.binary(min_size=16, max_size=20).map(bytes.hex),
    st.integers(1_500_000_000, 1_900_000_000).flatmap(lambda s: st.sampled_from([f"{s}", f"{s}123", f"{s}123456"])),
    st.integers(0, 10**12).map("ord_{}".format),
    st.datetimes().map(str),
    st.ip_addresses().map(str),
    st.decimals(0, 10**9, places=2).map(str),
)


@seeded
@given(values)
def test_redacting_twice_changes_nothing(redact, value):
    masked = redact(value)

    assert "<dropped" not in repr(masked)
    assert redact(masked) == masked


@seeded
@given(keys, secrets, st.sampled_from(FORMS))
def test_a_planted_secret_never_survives(redact, key, secret, form):
    assert secret not in repr(redact(form(key, secret)))


@seeded
@given(ids, st.sampled_from(["{}", "GET /orders/{}/items", "request {} failed", '{{"ref": "{}"}}']))
def test_ids_times_and_amounts_survive(redact, identifier, form):
    assert redact(form.format(identifier)) == form.format(identifier)
