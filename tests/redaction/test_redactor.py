import copy
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from crumbs_redaction import RedactionConfigError, Redactor, _presidio


def test_equal_personal_values_get_equal_masks_wherever_they_stand(redact):
    email = redact({"email": "Ann@Example.com"})["email"]
    phone = redact({"phone": 4155550132})["phone"]
    card = redact({"card_number": "4111111111111111"})["card_number"]

    assert re.fullmatch(r"<email:[0-9a-f]{12}>", email)
    assert redact("?to=ann%40example.com or ANN@example.com") == f"?to={email} or {email}"
    assert redact("+1 (415) 555-0132, 415.555.0132") == f"{phone}, {phone}"
    assert redact(["4111-1111-1111-1111", 4111111111111111]) == [card, card]
    assert redact("bob@example.com") != email


def test_masks_depend_on_the_key(monkeypatch):
    monkeypatch.delenv("CRUMBS_KEY", raising=False)
    assert Redactor().redact("ann@example.com") != Redactor().redact("ann@example.com")

    monkeypatch.setenv("CRUMBS_KEY", "shared")
    assert Redactor().redact("ann@example.com") == Redactor(b"shared").redact("ann@example.com")


def test_the_input_is_not_changed(redact):
    value = {"user": {"password": "hunter2", "tags": [("cookie", "a=b")]}}
    original = copy.deepcopy(value)

    assert redact(value) == {"user": {"password": "<secret>", "tags": [("cookie", "<secret>")]}}
    assert value == original


def test_awkward_values_are_kept_or_marked_and_the_rest_is_unharmed(redact):
    cycle = {"id": 1}
    cycle["self"] = cycle
    value = {"cycle": cycle, "huge": 10**5000, "odd": "\udcb2 token=abc123", 7: b"\xff pwd=x1", None: object()}

    assert redact(value) == {
        "cycle": {"id": 1, "self": "<dropped: cycle>"},
        "huge": 10**5000,
        "odd": "\udcb2 token=<secret>",
        7: b"\xff pwd=<secret>",
        None: "<dropped: unsupported type>",
    }


def test_deep_nesting_is_cut_with_a_marker(redact):
    value = "password=hunter2"
    for _ in range(5000):
        value = [value]

    assert json.dumps(redact(value)).strip("[]") == '"<dropped: nested too deeply>"'


def test_a_failure_drops_only_that_value(monkeypatch):
    monkeypatch.setattr(_presidio, "load", lambda: 1 / 0)

    masked = Redactor().redact({"note": "paid with 5105105105105100", "id": 7})

    assert masked == {"note": "<dropped: redaction failed>", "id": 7}


def test_keys_are_masked_and_stay_apart(redact):
    masked = redact({"ann@example.com": 1, "ANN@example.com": 2, "token=abc123": 3, "token=def456": 4})

    assert list(masked.values()) == [1, 2, 3, 4]
    assert not re.search("example|abc123|def456", "".join(masked))
    assert redact(masked) == masked


def test_added_keys_match_in_any_spelling_and_inside_text():
    redact = Redactor(keys=["member_code", "ключ"]).redact

    assert redact({"X-Member-Code": 12, "oldMemberCode": "a", "code": "b"}) == {
        "X-Member-Code": "<secret>",
        "oldMemberCode": "<secret>",
        "code": "b",
    }
    assert redact({"ключ": "c"}) == {"ключ": "<secret>"}
    assert redact("/join?memberCode=abc&page=2") == "/join?memberCode=<secret>&page=2"


def test_added_patterns_mask_the_match_or_its_secret_group():
    redact = Redactor(patterns=[r"EMP-\d{6}", r"badge (?P<secret>\w+)", "cre"]).redact

    masked = redact("é EMP-123456 has badge blue7" + " " * 20_000 + "EMP-654321")

    assert masked.split() == ["é", "<secret>", "has", "badge", "<secret>", "<secret>"]
    assert redact(masked) == masked


def test_exempt_keys_keep_their_values():
    redact = Redactor(exempt_keys=["support_email", "token"]).redact
    kept = {"supportEmail": "help@example.com", "token": "IDENT", "log": "support_email=help@example.com"}

    assert redact(kept) == kept
    assert redact({"access_token": "a", "token": {"password": "b"}}) == {
        "access_token": "<secret>",
        "token": {"password": "<secret>"},
    }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"keys": "pin"}, "keys must be a list"),
        ({"exempt_keys": [3]}, "exempt_keys must hold only strings"),
        ({"keys": ["--"]}, "not a field's name"),
        ({"patterns": ["(?<=a)b"]}, "no look-around"),
        ({"patterns": ["a*"]}, "matches empty text"),
        ({"names": "yes"}, "true or false"),
        ({"key": ""}, "not empty"),
    ],
)
def test_a_bad_setting_is_named(settings, message, capfd):
    with pytest.raises(RedactionConfigError, match=re.escape(message)):
        Redactor(**settings)
    assert capfd.readouterr().err == ""


def test_threads_can_share_a_redactor():
    redactor = Redactor()
    with ThreadPoolExecutor(4) as pool:
        pool.submit(redactor.preload)
        masked = set(pool.map(redactor.redact, ["to ann@example.com"] * 50))

    assert masked == {redactor.redact("to ann@example.com")}
    assert "ann" not in masked.pop()


def test_presidio_loads_only_on_need_silently_and_without_network_or_files(tmp_path):
    program = """
import sys
def refuse(event, args):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print("network")
        raise OSError
sys.addaudithook(refuse)
from crumbs_redaction import Redactor
redact = Redactor().redact
redact({"password": "x", "email": "ann@example.com", "log": "order 1042 at 1700000000123456"})
print(redact("to ann@example.com")[:10], "presidio_analyzer" in sys.modules, end=" ")
print(redact("4111 1111 1111 1111")[:6], "presidio_analyzer" in sys.modules)
"""
    result = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, cwd=tmp_path, env={"HOME": str(tmp_path)}
    )

    assert (result.stdout, result.stderr) == ("to <email: False <card: True\n", "")
    assert not any(path.is_file() for path in tmp_path.rglob("*"))
