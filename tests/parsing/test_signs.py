"""The rules that decide whether text shows a failure."""

import tomllib
from pathlib import Path

import pytest

from crumbs_core.parsing import log_signs
from crumbs_core.parsing.log_exceptions import error_line, last_exception
from crumbs_core.parsing.log_signs import RULES, Sign, Verdict, candidate_rules, shows, sign_of

EXAMPLES = Path(__file__).parents[1] / "patterns" / "examples" / f"{log_signs.__name__}.toml"
TRACEBACK = 'Traceback (most recent call last):\n  File "pump.py", line 3, in run\n    raise Stalled(error)\n'


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.example)
def test_each_rule_decides_its_example(rule):
    assert rule.pattern.search(rule.example)
    if rule.sign != Sign.NONE:
        assert next(each for each in RULES if each.pattern.search(rule.example)) is rule
        assert sign_of(rule.example) == rule.sign
    if rule.verdict:
        assert shows(rule.example, rule.verdict)


def test_the_prefilter_hides_no_rule_from_a_line_that_it_matches():
    for line in tomllib.loads(EXAMPLES.read_text(encoding="utf-8"))["RULES"]["finds"]:
        matching = {rule for rule in RULES if rule.sign != Sign.NONE and rule.pattern.search(line)}
        assert matching <= set(candidate_rules(line)), line


@pytest.mark.parametrize(
    "line",
    [
        *("Fetching rake: ERROR 404", "checking links FAIL", "Downloading flask failed", "remote: error: denied"),
        *("1 PASSED, 2 FAILED", "10 errors", "error: a warning is treated as one", "failed with a warning"),
    ],
)
def test_routine_words_do_not_hide_a_failure(line):
    assert sign_of(line) in (Sign.ERROR, Sign.FALLOUT)


@pytest.mark.parametrize(
    "line",
    ["0 errors", "see warning.txt", "errors.py", "--timeout=5", "-DERROR=1"],
)
def test_a_count_of_none_or_a_part_of_a_name_is_no_sign(line):
    assert sign_of(line) == Sign.NONE


@pytest.mark.parametrize(
    "line", ["pump-1 exited with code 143", "+ CategoryInfo : NotSpecified: (:)", "use std::error::Error as E"]
)
def test_a_requested_stop_wrapped_output_or_an_import_is_no_error(line):
    assert sign_of(line) != Sign.ERROR


@pytest.mark.parametrize(
    ("output", "verdict"),
    [
        ("0 failed, 9 passed", Verdict.TESTS_FAILED),
        ("12 examples, 0 failures", Verdict.TESTS_FAILED),
        ("0 passed, 10 failures", Verdict.TESTS_PASSED),
        ("main.c:3:9: warning: unused\nFound 0 errors.", Verdict.BUILD_FAILED),
        ("Error rates fell last week.", Verdict.CALL_FAILED),
        ("The log says:\nError: no such order", Verdict.CALL_FAILED),
    ],
)
def test_similar_words_give_no_verdict(output, verdict):
    assert not shows(output, verdict)


@pytest.mark.parametrize(
    ("output", "line"),
    [
        (f"{TRACEBACK}KeyError: 7\nFAILED test_pump\n1 failed", "FAILED test_pump"),
        (f"ERROR no cache\n{TRACEBACK}pumps.Stalled: dry\nExit code 1", "pumps.Stalled: dry"),
        ("0 errors so far\ncannot find the cache\nfatal: no remote\nthe push failed", "fatal: no remote"),
        ("one\ntwo\nExit code 1", "two"),
        ("", ""),
    ],
)
def test_the_error_line_is_the_most_specific_one(output, line):
    assert error_line(output) == line


def test_the_last_exception_is_found_whatever_its_name():
    assert last_exception(f"{TRACEBACK}KeyError: 7\n\n{TRACEBACK}pumps.Stalled: dry\nbye") == "pumps.Stalled: dry"
    assert last_exception("KeyError is raised for a missing key") == ""
