"""Call traces pass through the write path. Nothing that is masked elsewhere stays in them, and the rest is readable."""

import base64
import copy
import json
import string
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crumbs_core.model.calls import MEDIA_TYPE
from crumbs_ingest.pipeline.masking import Masker
from crumbs_recorder._shared.snapshot import cut_text
from crumbs_redaction import Redactor

REDACTOR = Redactor("a key for tests")
SECRET = "<secret>"


def call(function, arguments, result=None, file="shop/views.py"):
    return file, function, arguments, result


def request(*calls, data=None, condition="", values=None, error=None, id="s1"):
    """A draft whose trace has these calls, of which the first has a branch and an exception."""
    blocks = [{"kind": "start", "line": 1, "lines": [2]}, {"kind": "then", "line": 2, "lines": [3]}]
    functions = [
        {"id": f"{n:08x}", "file": file, "function": name, "line": 1, "end_line": 3, "count": 1}
        | {"blocks": [blocks[0], blocks[1] | {"condition": condition}]}
        for n, (file, name, _, _) in enumerate(calls)
    ]
    records = [
        {"function": n, "start": n, "end": n, "blocks": [], "arguments": arguments}
        | {"result": {name.rpartition(".")[2]: result}}
        for n, (_, name, arguments, result) in enumerate(calls)
    ]
    origin = {"file": "shop/views.py", "function": "view", "line": 2}
    raised = {"type": "ValueError", "args": [error], "at": 1, "origin": origin, "function": 0, "line": 2}
    trace = {
        "functions": functions,
        "calls": records,
        "branches": [{"function": 0, "block": 1, "at": 1, "call": 0, "values": values or {}}],
        "exceptions": [raised | {"handlers": []}],
    }
    attachment = {"media_type": MEDIA_TYPE, "content": copy.deepcopy(trace)}
    return {"cid": "c", "id": id, "kind": "http.server", "name": "GET /", "data": data or {}, "attachment": attachment}


def masked(*drafts, redactor=REDACTOR):
    return Masker(redactor).mask("c", list(drafts))


def trace_of(*calls, **options):
    return masked(request(*calls, **options))[0]["attachment"]["content"]


def arguments_of(*calls, **options):
    return [one["arguments"] for one in trace_of(*calls, **options)["calls"]]


def log(message):
    return {"cid": "c", "id": "log", "kind": "log", "name": "app", "data": {"message": message}}


VIEW = call("view", {})
SOURCES = [
    lambda secret: request(VIEW, data={"request_body": {"password": secret}}, id="s0"),
    lambda secret: request(VIEW, data={"request_headers": {"authorization": f"Bearer {secret}"}}, id="s0"),
    lambda secret: request(VIEW, data={"request_headers": {"cookie": f"a=1; sessionid={secret}"}}, id="s0"),
    lambda secret: request(VIEW, data={"url": f"/reset?api_key={secret}"}, id="s0"),
    lambda secret: request(call("connect", {"db_password": secret}), id="s0"),
    lambda secret: request(call("connect", {"options": {"__type__": "Options", "secret": secret}}), id="s0"),
    lambda secret: request(call("connect", {"url": f"postgres://app:{secret}@db/shop"}), id="s0"),
    lambda secret: request(call("Vault.get_api_key", {}, secret), id="s0"),
    lambda secret: request(call("check_password", {"raw": secret}), id="s0"),
    lambda secret: request(call("Settings.get", {"name": "smtp_password"}, secret), id="s0"),
    lambda secret: request(VIEW, values={"user.password": secret}, id="s0"),
]
FORMS = [
    str,
    str.lower,
    str.upper,
    lambda secret: f"  {secret}\n",
    lambda secret: f"salt{secret}pepper",
    lambda secret: f"SALT{secret.upper()}",
    lambda secret: f"<{len(secret)} bytes> {secret}",
    lambda secret: quote(f"next=/a b/{secret}"),
    lambda secret: secret[:-2],
    lambda secret: secret[2:],
    lambda secret: secret[::-1],
    lambda secret: [1, {"__type__": "Form", "text": secret}],
    lambda secret: {secret: 1},
    lambda secret: f"given {secret[:9]}<cut: 900 characters in all>",
    lambda secret: cut_text(f"given {secret[:9]}", "900 characters"),
    lambda secret: base64.b64encode(f"ann:{secret}".encode()).decode(),
    lambda secret: secret.encode().hex(),
    list,
]
PLACES = [
    lambda value: request(call("tidy", {"text": value})),
    lambda value: request(call("tidy", {}, value)),
    lambda value: request(VIEW, values={"text": value}),
    lambda value: request(VIEW, error=value),
]
secrets = st.text(string.ascii_letters + string.digits, min_size=8, max_size=24).map(lambda text: f"z9Qx7{text}")


def shows(events, text):
    """Whether a text is in some events, in any case, and also where a list spells it."""
    return text.lower() in json.dumps(events).replace('", "', "").lower()


@settings(max_examples=400)
@given(secrets, st.sampled_from(SOURCES), st.sampled_from(FORMS), st.sampled_from(PLACES), st.integers(0, 2))
def test_a_secret_from_anywhere_in_the_run_is_masked_in_its_calls(secret, source, form, place, order):
    value, masker = form(secret), Masker(REDACTOR)
    batches = [[[source(secret), place(value)]], [[place(value), source(secret)]], [[source(secret)], [place(value)]]]
    events = [event for batch in batches[order] for event in masker.mask("c", batch)]
    assert all(isinstance(event["attachment"], dict) for event in events)
    for part in (
        secret[2:9],
        secret[8:1:-1],
        secret.encode().hex(),
        base64.b64encode(f"ann:{secret}".encode()).decode(),
    ):
        assert not shows(events, part)


@settings(max_examples=60)
@given(secrets, st.sampled_from(SOURCES))
def test_a_secret_that_only_a_call_names_is_masked_in_the_events(secret, source):
    assert masked(log(f"tried {secret} twice"), source(secret))[0]["data"]["message"] == f"tried {SECRET} twice"


@settings(max_examples=150)
@given(secrets, st.sampled_from(SOURCES), st.sampled_from(FORMS), st.sampled_from(PLACES))
def test_redacting_a_trace_again_changes_nothing(secret, source, form, place):
    drafts = [source(secret), place(form(secret))]
    once = masked(*drafts)
    assert masked(*(draft | copy.deepcopy(event) for draft, event in zip(drafts, once, strict=True))) == once


@pytest.mark.parametrize(
    ("body", "derived"),
    [
        ({"email": "Zofia.Quill@example.com"}, ["zofia.quill@example.com", "Zofia.Quill", "quill"]),
        ({"full_name": "Zofia Quillfeather"}, ["Quillfeather", "ZOFIA", "zofia-quillfeather", "Quillfeather, Zofia"]),
        ({"card": "4111 1111 1111 1111"}, ["4111111111111111", 4111111111111111, "<16 bytes> 4111111111111111"]),
        ({"phone": "+1 415-555-0132"}, ["14155550132", "4155550132"]),
        ({"address": "12 Quillon Mews, Leeds"}, ["12 quillon mews", "12 QUILLON MEWS, LEEDS"]),
        ({"password": "correct horse battery"}, ["correct", "battery", "CORRECT HORSE BATTERY"]),
        ({"password": "tiger"}, ["tiger", "TIGER", "<5 bytes> tiger"]),
        ({"pin": "4829"}, ["4829", 4829]),
        ({"birth_date": "1984-03-09", "zip": "94107"}, ["1984-03-09", "19840309", "94107", 94107]),
        ({"email": "zofia@localhost"}, ["zofia@localhost"]),
        ({"note": "refund for Aroha Ngata"}, ["aroha ngata", "Ngata"]),
        ({"pin": "482913"}, [482913, "482913"]),
    ],
)
def test_what_a_program_makes_of_a_masked_value_is_masked(body, derived):
    found = arguments_of(*(call("tidy", {"text": value}) for value in derived), data={"request_body": body})
    assert [value for value, one in zip(derived, found, strict=True) if shows(one, str(value))] == []


def test_a_name_that_only_an_argument_gives_away_is_masked_in_the_events():
    events = masked(log("greeted Quillfeather"), request(call("greet", {"last_name": "Quillfeather"})))
    assert not shows(events, "Quillfeather")


def test_equal_personal_values_get_equal_masks_in_events_and_calls():
    email = "zofia@example.com"
    (event,) = masked(request(call("find", {"who": email}, email.upper()), data={"request_body": {"email": email}}))
    (found,) = event["attachment"]["content"]["calls"]
    assert event["data"]["request_body"]["email"] == found["arguments"]["who"] == found["result"]["find"] != email


def test_a_secret_in_a_condition_is_masked_and_the_rest_stays():
    trace = trace_of(VIEW, condition="given == 'Xk7pq2Lm9' and n > 3", data={"request_body": {"password": "Xk7pq2Lm9"}})
    assert trace["functions"][0]["blocks"][1]["condition"] == f"given == '{SECRET}' and n > 3"


@pytest.mark.parametrize(
    "condition",
    ["token == '('", "token.type == 'name'", "password is None", "not user.check_password(password)", "key in state"],
)
def test_a_condition_stays_whole(condition):
    assert trace_of(VIEW, condition=condition)["functions"][0]["blocks"][1]["condition"] == condition


def test_the_values_of_ordinary_code_stay_readable():
    calls = [
        call("Parser.expect", {"token": "identifier", "value": "SELECT"}, file="lang/parser.py"),
        call("Lexer.next_token", {"state": "root"}, {"__type__": "Token", "type": "name", "value": "total"}),
        call("Cache.get", {"key": "user:42", "default": None}, "blue"),
        call("Option.__init__", {"name": "verbose", "session": "<Session>"}),
        call("bind", {"address": "localhost", "tokens": ["a", "+", "b"]}),
    ]
    trace = trace_of(*calls, data={"request_body": {"password": "Xk7pq2Lm9"}})
    assert trace == request(*calls)["attachment"]["content"]


@pytest.mark.parametrize(
    ("file", "token", "is_masked"),
    [
        ("sql/lexer.py", "created_at", False),
        ("sql/lexer.py", "q8Zr2Lk0Vb7Tq1Xm", True),
        ("shop/billing.py", "discount", False),
        ("shop/billing.py", "tok_visa_debit", True),
        ("shop/auth.py", "discount", True),
    ],
)
def test_a_token_is_judged_by_the_code_that_handles_it(file, token, is_masked):
    assert arguments_of(call("accept", {"token": token}, file=file)) == [{"token": SECRET if is_masked else token}]


@pytest.mark.parametrize(("file", "is_masked"), [("lang/lexer.py", False), ("shop/billing.py", True)])
def test_a_token_among_the_locals_of_a_parser_is_not_masked_throughout_the_run(file, is_masked):
    frame = {"file": file, "function": "step", "locals": {"token": "block_begin", "api_token": "blue-mug"}}
    events = masked(request(call("push", {"state": "block_begin"}), data={"frames": [frame]}))
    assert shows(events, "block_begin") != is_masked and not shows(events, "blue-mug")


def test_what_only_describes_a_secret_is_not_masked_throughout_the_run():
    field = {"__type__": "BoundField", "html_name": "old_password", "widget": "input", "<cut>": "more keys"}
    plain = call("use", {"texts": ["old_password", "input", "_auth_user_id", "django", "insecure"]})
    found = arguments_of(
        plain,
        call("bind", {"password": field}),
        call("load", {"secret_key": "django-insecure-7f$k2m9q8w7e6r5t4y3u2i1o0p-asdfghjklzxcvbnm"}),
        call("load", {"password": {"__type__": "Given", "value": "tiger"}}),
        values={"SESSION_KEY": "_auth_user_id"},
    )
    assert found[:2] == [plain[2], {"password": field}] and not shows(found, "tiger")


def test_the_names_of_the_functions_that_ran_stay_whole():
    code = {"shop/auth.py": ["get_password", "check2"], "shop/token": ["tiger"]}
    draft = request(VIEW, data={"code": code, "request_body": {"password": "tiger"}}) | {"blocks": "0a1b2c3d:1"}
    assert masked(draft)[0]["data"]["code"] == code
    assert not shows(masked(draft | {"data": {"code": {"a.py": ["zofia@example.com"]}}}), "zofia")


def test_a_short_name_is_masked_where_it_recurs_as_a_name():
    data = {"customer": {"first_name": "Odna"}, "response_body": {"name": "Odna"}}
    assert not shows(masked(request(call("greet", {"name": "Odna"}), data=data)), "Odna")


def test_nothing_rides_in_the_structure_of_a_trace():
    draft = request(call("view", {}, file="/home/zofia@example.com/views.py"))
    trace = draft["attachment"]["content"]
    trace["note"] = trace["calls"][0]["note"] = trace["functions"][0]["blocks"][0]["note"] = "Xk7pq2Lm9"
    trace["exceptions"][0]["type"] = "password=Xk7pq2Lm9"
    events = masked(draft)
    assert shows(events, "/views.py") and not shows(events, "zofia") and not shows(events, "Xk7pq2Lm9")


@pytest.mark.parametrize("change", [{"start": "Xk7pq2Lm9"}, {"blocks": ["Xk7pq2Lm9"]}, {"function": 7}])
def test_a_trace_of_another_form_is_dropped(change):
    draft = request(VIEW)
    draft["attachment"]["content"]["calls"][0] |= change
    assert masked(draft)[0]["attachment"] == "<dropped: the attachment is no call trace>"


@pytest.mark.parametrize(
    ("blocks", "stored"),
    [
        ("0a1b2c3d:1f 00000000:1fffffffffffffffff", "0a1b2c3d:1f 00000000:1fffffffffffffffff"),
        ("0a1b2c3d:1f 00000000:4111111111111111", "0a1b2c3d:1f 00000000:1"),
        ("0a1b2c3d:9f86d081884c7d659a2feaa0c55ad015", "0a1b2c3d:1"),
        ("0a1b2c3d:1f password=hunter2", None),
        ("0a1b2c3d:1f\n", None),
        (["0a1b2c3d:1f"], None),
    ],
)
def test_nothing_rides_in_the_digest_of_blocks(blocks, stored):
    draft = request(VIEW, data={"request_body": {"api_key": "9f86d081884c7d659a2feaa0c55ad015"}}) | {"blocks": blocks}
    assert masked(draft)[0].get("blocks") == stored


def test_a_projects_own_rules_hold_for_calls():
    redactor = Redactor("k", keys=["member_code"], patterns=[r"EMP-\d+"], exempt_keys=["support_email"])
    given = {"member_code": "blue", "badge": "EMP-12", "support_email": "help@example.com"}
    (event,) = masked(request(call("enrol", given)), redactor=redactor)
    assert event["attachment"]["content"]["calls"][0]["arguments"] == given | {"member_code": SECRET, "badge": SECRET}
