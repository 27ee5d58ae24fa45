"""Reruns of tests, and the commands that are built for them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.processes import crumbs, need
from tests.support.stores import event, write

CASE = "import unittest\nclass Tax(unittest.TestCase):\n    def test_rate(self):\n        self.assertEqual(19, 20)\n"


def create(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def failed(store, name, **data):
    write(store, "one", event("test", name, {"outcome": "failed", **data}, status="error"))


@pytest.mark.parametrize(
    ("name", "files", "command"),
    [
        (
            "tests/test_a.py::Tax::test_rate",
            ["api/tests/test_a.py"],
            "cd api && PY -m pytest tests/test_a.py::Tax::test_rate",
        ),
        ("test_a.py::Tax::test_rate", ["tests/test_a.py"], "PY -m pytest tests/test_a.py::Tax::test_rate"),
        ("tests.test_a.Tax.test_rate", ["tests/test_a.py"], "PY -m unittest tests.test_a.Tax.test_rate"),
        (
            "test_a.Tax.test_rate",
            ["tests/test_a.py"],
            "PY -m unittest discover -s tests -t tests -p test_a.py -k '*.Tax.test_rate'",
        ),
        (
            "shop.tests.Tax.test_rate",
            ["site/shop/tests.py", "site/manage.py"],
            "cd site && PY manage.py test --noinput shop.tests.Tax.test_rate",
        ),
    ],
)
def test_the_command_suits_the_runner_and_the_folder(store, rerun, name, files, command):
    create({file: "import django" if "manage" in file else CASE for file in files})
    failed(store, name)
    printed = rerun("one", "--print", "--python", sys.executable, status=0)
    assert printed == command.replace("PY", sys.executable) + "\n"


def test_the_projects_own_environment_is_used(store, rerun):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "api/.venv"], check=True)
    create({"api/test_a.py": CASE})
    failed(store, "test_a.Tax.test_rate")
    assert rerun("one", "--print", status=0).startswith("cd api && ./.venv/bin/python -m unittest ")


def test_the_files_that_it_ran_choose_among_projects(store, rerun):
    create({"api/test_a.py": CASE, "web/test_a.py": CASE})
    failed(store, "test_a.py::Tax::test_rate")
    assert "may be in" in rerun("one", "--print", status=2)
    write(store, "two", event("test", "test_a.py::Tax::test_rate", {"code": {"web/test_a.py": ["Tax.test_rate"]}}))
    assert rerun("two", "--print", status=0).startswith("cd web && ")


@pytest.mark.parametrize(
    "name",
    [
        "wipe.py::test_x",
        "wipe.main",
        "wipe.Job.run",
        "os.abort",
        "test_a.unittest.main",
        "test_a.Tax.test_other",
        "../outside/test_b.py::Tax::test_rate",
        "test_a.py::Tax::test_rate; touch wiped",
        "test_a.py::Tax::test_rate[$(touch wiped)]",
        "-p wipe test_a.py::Tax::test_rate",
        "touch wiped",
    ],
)
def test_only_a_test_of_the_checkout_is_run(store, rerun, name):
    script = "open('wiped', 'w')\ndef main(): pass\nclass Job(object):\n    def run(self): pass\n"
    create({"test_a.py": CASE, "wipe.py": script, "../outside/test_b.py": script + CASE})
    failed(store, name, command="touch wiped")
    message = rerun("one", "--python", sys.executable, status=2)
    assert ("has no test" in message or "does not collect" in message) and not Path("wiped").exists()


def test_a_test_that_does_not_pass_is_not_fixed(library, rerun, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    create({"test_a.py": CASE})
    crumbs("run", "--", sys.executable, "-m", "unittest", status=1)
    command = next(row.id for row in library.list() if "unittest" in row.title)
    test = library.summary().id
    assert "SAME  test_a.Tax.test_rate" in rerun(command, status=1)
    create({"test_a.py": CASE.replace("    def", "    @unittest.skip('later')\n    def")})
    assert "it is skipped, which is no pass" in rerun("latest", status=1)
    create({"test_a.py": "import gone\n" + CASE})
    assert "No module named 'gone'" in rerun(test, status=2)
    assert (library.summary(test).passed_since, library.summary(test).standing.count) == ([], 1)


def test_a_pass_on_unchanged_code_is_no_fix(library, rerun, monkeypatch):
    create({"test_a.py": "import os\n" + CASE.replace("19", "int(os.environ['RATE'])")})
    for words in ("init -q", "add .", "-c user.name=T -c user.email=t@example.com commit -qm Start"):
        subprocess.run(["git", *words.split()], check=True)
    crumbs("run", "--", sys.executable, "-m", "unittest", status=1, env=os.environ | {"RATE": "19"})
    monkeypatch.setenv("RATE", "20")
    printed = rerun(status=0)
    assert "on the same code: it is flaky" in printed and "fixed" not in printed.lower()
    assert library.summary().standing.state == "flaky"


def test_without_git_the_files_tell_a_flaky_pass_from_a_fix(library, rerun, monkeypatch):
    create({"test_a.py": "import os\n" + CASE.replace("19", "int(os.environ['RATE'])")})
    crumbs("run", "--", sys.executable, "-m", "unittest", status=1, env=os.environ | {"RATE": "19"})
    test = library.summary().id
    monkeypatch.setenv("RATE", "20")
    assert "no source file has changed since: it is flaky" in rerun(test, status=0)
    create({"test_a.py": CASE.replace("19", "20")})
    assert "FIXED" in rerun(test, status=0)


def test_the_one_failure_of_an_imported_report_is_rerun(library, rerun):
    cases = '<testcase classname="test_a.Tax" name="test_rate"><failure message="no"/></testcase><testcase name="b"/>'
    create({"report.xml": f"<testsuite>{cases}</testsuite>", "test_a.py": CASE.replace("19", "20")})
    crumbs("import", "report.xml")
    assert "FIXED" in rerun(status=0) and len(library.summary().passed_since) == 1


@pytest.mark.parametrize(
    ("runner", "command"),
    [
        ("vitest", "node_modules/.bin/vitest PATTERN run a.test.ts"),
        ("jest", "node_modules/.bin/jest PATTERN --runTestsByPath a.test.ts"),
    ],
)
def test_a_node_runner_is_the_projects_own(store, rerun, runner, command):
    create({"web/a.test.ts": "", "web/package.json": "{}"})
    failed(store, "a test", runner=runner, file="web/a.test.ts", titles=["tax", "is 19.5 (EU)"], directory="../..")
    assert "is not installed" in rerun("one", "--print", status=2)
    create({f"web/node_modules/.bin/{runner}": ""})
    pattern = r"'--testNamePattern=^tax is 19\.5 \(EU\)( |$)'"
    assert rerun("one", "--print", status=0) == f"cd web && {command.replace('PATTERN', pattern)}\n"


@pytest.mark.parametrize(
    ("options", "file", "expected"),
    [
        (
            ["--import", "tsx", "-r", "./setup.js"],
            "a.test.js",
            "node --import=tsx --require=./setup.js --test a.test.js",
        ),
        (["--import=data:text/javascript,1"], "a.test.js", "no package.json of this checkout has"),
        (["--require", "./wipe.js"], "a.test.js", "no package.json of this checkout has"),
        (["wipe.js"], "a.test.js", "no package.json of this checkout has"),
        ([], "wipe.js", "has no test"),
    ],
)
def test_node_loads_only_what_the_checkout_does(store, rerun, options, file, expected):
    scripts = '{"scripts": {"test": "node -r ./setup.js --test", "wipe": "node wipe.js"}}'
    create({"a.test.js": "require('node:test')", "wipe.js": "", "package.json": scripts})
    failed(store, file, runner="node:test", file=file, node_options=options)
    assert expected in rerun("one", "--print", status=0 if "--test" in expected else 2)


def test_a_test_of_node_is_fixed(library, rerun):
    node = need("node", "install Node.js")
    source = """const {describe, it} = require('node:test');
    describe('tax (EU)', () => { it('is 20', () => require('assert').equal(19, 20)); it('exists', () => {}); });"""
    create({"a.test.js": source})
    crumbs("run", "--", node, "--test", status=1)
    test = library.summary().id
    create({"a.test.js": source.replace("19", "20")})
    assert "FIXED  «a.test.js::tax (EU) > is 20»" in rerun(test, status=0)


def test_a_test_of_the_same_name_in_another_package_is_another_test(library, rerun):
    create({"api/test_a.py": CASE, "web/test_a.py": CASE.replace("19", "20")})
    subprocess.run(["git", "init", "-q"], check=True)
    for folder, status in (("api", 1), ("web", 0)):
        crumbs("run", "--", sys.executable, "-m", "pytest", status=status, cwd=folder)
    failure = library.summary()
    assert "test_rate" in failure.text.splitlines()[0] and failure.passed_since == []
    assert rerun(failure.id, "--print", status=0).startswith("cd api && ")


def test_another_wrong_number_is_another_failure(rerun, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    code = "class Cart:\n    total = {}\n\ndef test_total():\n    assert Cart().total == 20\n"
    create({"test_a.py": code.format(18)})
    crumbs("run", "--", sys.executable, "-m", "pytest", status=1)
    create({"test_a.py": code.format(19)})
    printed = rerun(status=1, stream="stdout")
    assert printed.startswith("DIFFERENT") and "assert 19 == 20»" in printed
