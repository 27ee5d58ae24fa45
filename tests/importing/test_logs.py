import pytest

from tests.support.sample_files import CI_LOG, imported, json_lines, summary_of
from tests.support.stores import everything_on_disk, stored

NOISE = "".join(f"uploaded cache part {n} of the build\n" for n in range(800))


def test_lines_are_stored_and_quoted_as_they_stand_less_terminal_codes(store, library):
    summary = summary_of(library, imported(store, CI_LOG))
    lines = stored(store, "log")
    assert [line["data"]["line"] for line in lines] == [line["seq"] for line in lines] == list(range(1, 27))
    assert summary.status == "failed" and summary.findings[0].events[0] == 24
    assert "src/café.c:12:3: error: 'total' undeclared" in summary.text and "\x1b" not in summary.text


def test_the_failed_step_is_shown_although_much_follows_it(store, library):
    earlier = '$ lint\nerror: an old complaint\nThe command "lint" exited with 0.\n'
    summary = summary_of(library, imported(store, earlier + NOISE + CI_LOG + "$ upload\n" + NOISE))
    assert "'total' undeclared" in summary.findings[0].title and summary.tokens <= 2000
    assert "$ make test" in summary.text and "exited with 2" in summary.text


def test_without_a_sign_of_the_cause_the_tail_is_shown(store, library):
    summary = summary_of(library, imported(store, NOISE + "the moon is wrong\nYour build exited with 1.\n"))
    assert "the moon is wrong" in summary.text and "part 790 " in summary.text and "part 5 " not in summary.text


def test_a_log_that_ends_well_gets_a_few_lines_and_no_finding(store, library):
    summary = summary_of(library, imported(store, "ERROR: retrying\n" + NOISE + "0 errors\nJob succeeded\n"))
    assert (summary.status, summary.findings) == ("ok", []) and summary.tokens < 200


@pytest.mark.parametrize(
    "failure",
    [
        {"time": 1772446504000, "level": 50, "msg": "disk full"},
        {"timestamp": "2026-03-02T10:15:04Z", "levelname": "ERROR", "message": "disk full"},
    ],
)
def test_a_json_log_is_judged_by_its_levels(failure, store, library):
    summary = summary_of(library, imported(store, json_lines({"level": "info", "msg": "ERROR: none"}, failure)))
    assert [found.title for found in summary.findings] == ["Line 2: «disk full»"]
    assert stored(store, "log")[-1]["ts"] == "2026-03-02T10:15:04.000000Z"


def test_secrets_are_masked_also_where_they_span_lines(store):
    key = "-----BEGIN RSA PRIVATE KEY-----\n" + "MIIEow" * 10 + "\nTa1l==\n-----END RSA PRIVATE KEY-----\n"
    imported(store, f"$ export DB_PASSWORD=hunter2x\n{key}done\n")
    assert not [value for value in (b"hunter2x", b"MIIEow", b"Ta1l") if value in everything_on_disk(store)]
    assert stored(store, "log")[-1]["data"] == {"line": 6, "message": "done"}
