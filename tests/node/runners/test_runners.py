"""One small project's tests under the real Vitest, Jest and node:test, in each of their ways to run files."""

import functools
import json
import subprocess
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from crumbs_core.model.calls import CodeBlock, TracedFunction
from crumbs_mcp._debugging.calls.source_code import SourceLine, read_source
from tests.support.node import node_environment, run_node
from tests.support.npm import copy_project, node_modules

VITEST = ["node", "node_modules/vitest/vitest.mjs", "run"]
JEST = ["node", "node_modules/jest/bin/jest.js"]
NODE = ["node", "--import", "tsx", "--test"]
COMMANDS = {
    "vitest": VITEST,
    "vitest in threads": [*VITEST, "--pool=threads", "--no-isolate", "--maxWorkers=1"],
    "jest": [*JEST, "--runInBand"],
    "jest in workers": [*JEST, "--maxWorkers=2", "--workerIdleMemoryLimit=2GB", "--verbose"],
    "node:test": [*NODE, "node/shop.test.ts", "node/subtests.test.cjs"],
}


class Suite:
    """A run of a command, whose tests are found by their titles."""

    def __init__(self, folder, command):
        self.recording = run_node(folder, *command, status=1)
        self.output = self.recording.stdout + self.recording.stderr
        self.bundles = self.recording.bundles()
        events = self.recording.events("test")
        self.tests = {event["name"].rpartition("::")[2]: event for event in events}
        assert len(self.tests) == len(events) == len({event["cid"] for event in events})

    def events(self, title, kind):
        return [event for event in self.bundles[self.tests[title]["cid"]] if event["kind"] == kind]

    def logged(self, title):
        return [event["data"]["message"] for event in self.events(title, "log")]

    def summary(self, title):
        return self.recording.library.summary(self.tests[title]["cid"])


@pytest.fixture(scope="module")
def new_project(tmp_path_factory):
    return lambda: copy_project(Path(__file__).with_name("project"), tmp_path_factory.mktemp("runner") / "shop")


@pytest.fixture(scope="module")
def run(new_project):
    return functools.cache(lambda name: Suite(new_project(), COMMANDS[name]))


@pytest.fixture(params=COMMANDS)
def suite(request, run):
    return run(request.param)


def test_each_test_has_a_bundle_with_its_outcome(suite):
    expected = {
        "cart > is free when empty": "passed",
        "cart > is cheaper in bulk": "failed",
        "cart > takes coupons": "skipped",
        "cart > takes vouchers": "skipped",
        "charges abroad": "failed",
        "broken fixture > never runs": "error",
        "has a fake clock": "passed",
    }
    assert {title: suite.tests[title]["data"]["outcome"] for title in expected} == expected


@pytest.mark.parametrize("runner", ["vitest", "jest", "node:test"])
def test_a_test_says_how_to_run_it_again(run, runner):
    test, file = run(runner).tests["cart > sums one line"], f"{runner.partition(':')[0]}/shop.test.ts"
    assert test["name"] == f"{file}::cart > sums one line"
    assert test["data"].items() >= {"runner": runner, "file": file, "directory": "."}.items()
    assert test["data"]["titles"] == ["cart", "sums one line"]
    assert test["data"].get("node_options") == (["--import", "tsx"] if runner == "node:test" else None)


def test_a_failure_prints_its_id_and_nothing_else_of_the_recorder(suite):
    assert f"What this test did: crumbs summary {suite.tests['charges abroad']['cid'][:8]}" in suite.output
    assert suite.tests["charges at home"]["cid"][:8] not in suite.output
    assert "or that of a failed test: " in suite.recording.stderr
    assert "recorder.cjs" not in suite.output


def test_a_wrong_result_has_its_assertion_and_names_the_branch(suite):
    summary = suite.summary("cart > is cheaper in bulk")
    [error] = suite.events("cart > is cheaper in bulk", "exception")
    assert error["data"]["type"] == "AssertionError"
    assert "110" in error["data"]["message"]
    assert "cart.add({ price: 10, quantity: 10 }).total()" in summary.text
    first = summary.suspects[0]
    assert (first.file, first.function, first.line) == ("src/cart.ts", "linePrice", 26)
    assert "«item.quantity >= 10» was true, unlike in 2 passing runs" in first.reason
    assert "A limit kept" not in summary.text


def test_a_crash_has_its_typescript_line_and_locals(suite):
    summary = suite.summary("charges abroad")
    assert "«return (amount * rate.percent) / 100;»" in summary.text
    assert 'country = "fr"' in summary.text
    assert [(one.function, one.line, one.reason) for one in summary.suspects] == [("tax", 34, "TypeError arose here")]


def test_the_digest_does_not_depend_on_the_compiler(run):
    for title in ("cart > is free when empty", "cart > sums one line", "cart > is cheaper in bulk"):
        assert len({frozenset(run(name).tests[title]["blocks"].split()) for name in COMMANDS}) == 1
    assert run("jest").tests["cart > sums one line"]["data"]["code"] == {
        "src/cart.ts": ["Cart.add", "Cart.total", "linePrice"]
    }


def test_calls_says_which_lines_ran_and_that_it_has_no_values(run):
    suite = run("vitest")
    library, cid = suite.recording.library, suite.tests["cart > is cheaper in bulk"]["cid"]
    assert "no order or values" in library.calls(cid).text
    assert "ran lines 25-27" in library.calls(cid, "linePrice").text


def test_a_functions_source_is_found_by_its_checksum(run, monkeypatch):
    recording, file = run("vitest").recording, run("vitest").recording.folder / "src" / "cart.ts"
    traces = (json.loads(path.read_bytes()) for path in (recording.store.path / "attachments").rglob("*.json"))
    found = next(one for trace in traces for one in trace["functions"] if one["function"] == "linePrice")
    function = TracedFunction(**found | {"blocks": [CodeBlock(**block) for block in found["blocks"]]})
    monkeypatch.chdir(recording.folder)
    file.write_text("// moved\n" + file.read_text(encoding="utf-8"), encoding="utf-8")
    source = read_source(recording.store, function)
    assert (source.line, source.lines[2]) == (25, SourceLine("  if (item.quantity >= 10) {", 2))
    assert read_source(recording.store, replace(function, id="00000000")) is None


@pytest.mark.parametrize("name", ["first", "second"])
def test_concurrent_tests_keep_their_requests_and_logs_apart(suite, name):
    title = f"server > {name}"
    [sent], [served] = suite.events(title, "http.client"), suite.events(title, "http.server")
    assert (served["parent"], served["data"]["url"]) == (sent["id"], f"/{name}")
    assert suite.logged(title) == [f"serving /{name}", f"got /{name}"]


def test_what_a_hook_does_comes_before_the_body(suite):
    test, [log] = suite.tests["cart > sums one line"], suite.events("cart > sums one line", "log")
    assert log["data"]["message"] == "a new cart"
    assert log["data"]["caller"].partition(":")[0] == test["data"]["file"]
    after = datetime.fromisoformat(log["ts"]) - datetime.fromisoformat(test["ts"])
    assert after / timedelta(milliseconds=1) - 1 <= test["data"]["body_from_ms"] <= test["duration_ms"]


def test_a_fake_clock_does_not_move_the_events(suite):
    assert suite.logged("has a fake clock")[0] == "the year is 1970"
    assert suite.events("has a fake clock", "log")[0]["ts"] >= suite.tests["cart > sums one line"]["ts"]


@pytest.mark.parametrize("runner", ["vitest", "jest"])
def test_retries_mocked_modules_and_a_file_that_does_not_load(run, runner):
    tests = run(runner).tests
    retried, broken = tests["passes the second time"], tests[f"{runner}/broken.test.js"]["data"]
    assert (retried["status"], len(retried["data"]["retries"])) == ("ok", 1)
    assert tests["has a mocked module"]["data"]["outcome"] == "passed"
    assert (broken["outcome"], broken["message"]) == ("error", "SyntaxError: bad import")


def test_subtests_timeouts_and_a_suite_whose_hook_fails(run):
    tests = run("node:test").tests
    assert {title: (one["data"]["outcome"], one["data"].get("message")) for title, one in tests.items()}.items() >= {
        "parent": ("failed", "1 of its subtests failed"),
        "parent > calls back": ("passed", None),
        "parent > times out": ("failed", "Error: test timed out after 1ms"),
        "parent > skips itself": ("skipped", "not today"),
        "broken suite": ("error", "SyntaxError: bad setup"),
    }.items()
    assert tests["parent > calls back"]["links"] == [{"cid": tests["parent"]["cid"], "id": tests["parent"]["id"]}]


@pytest.mark.parametrize(
    "command",
    [
        [
            *VITEST,
            "shop.test",
            "-t",
            "cart is",
            "--coverage",
            "--coverage.reporter=json-summary",
            "--coverage.reportOnFailure",
        ],
        [
            *JEST,
            "-i",
            "shop.test",
            "-t",
            "cart is",
            "--coverage",
            "--coverageProvider=v8",
            "--coverageReporters=json-summary",
        ],
    ],
    ids=["vitest", "jest"],
)
def test_the_projects_own_coverage_is_the_same_and_a_filter_leaves_no_bundles(new_project, command):
    folder = new_project()
    report = folder / "coverage" / "coverage-summary.json"
    subprocess.run(command, cwd=folder, env=node_environment(folder), capture_output=True, check=False)
    bare = json.loads(report.read_text(encoding="utf-8"))
    report.unlink()
    suite = Suite(folder, command)
    assert json.loads(report.read_text(encoding="utf-8")) == bare
    assert 0 < bare["total"]["lines"]["pct"] < 100
    assert set(suite.tests) == {"cart > is free when empty", "cart > is cheaper in bulk"}
    assert "(for suspects, run it without coverage)" in suite.output


def test_a_package_that_jest_loads_in_its_sandbox_is_recorded(new_project):
    packages = node_modules(Path(__file__).parents[1] / "databases" / "apps" / "package.json")
    suite = Suite(new_project(), [*JEST, "-i", "--silent", f"--modulePaths={packages}", "--testRegex=queries"])
    *_, update, select = suite.events("sells a piece", "db.query")
    assert (update["data"]["params"], select["data"]["rows"]) == ([1], [{"pieces": 6}])
    assert suite.logged("sells a piece") == ["sold"]
    assert "5 -> 6" in suite.summary("sells a piece").text


def test_vitest_sees_nothing_of_the_recorder_on_a_promise(run):
    assert run("vitest").tests["compares promises"]["data"]["outcome"] == "passed"
