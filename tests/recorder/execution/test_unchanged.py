"""An application whose code is traced behaves as it does without."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.pythons import OLDEST, need_python

PROGRAMS = Path(__file__).with_name("programs")
PRICES = """
    def price(count):
        if count > 1:
            return count * 2
        return 0
"""


@pytest.fixture
def constructs(project):
    shutil.copytree(PROGRAMS, project, dirs_exist_ok=True)


def test_each_construct_gives_the_same_results_and_steps(constructs, each_python, run, traced):
    plain = run("observe.py", "--steps", python=each_python, plain=True)
    assert run("observe.py", "--steps", python=each_python).splitlines() == plain.splitlines()
    assert "unstepped_lifetimes\n(True, 0, True)" in plain
    assert plain.endswith("finalised\n")
    assert plain.count("SyntaxWarning") == 1
    runs = traced()
    assert len(runs) == 13
    assert [name for name, one in runs.items() if name not in one.functions] == []


@pytest.mark.parametrize("core", ["ctrace", "sysmon"])
def test_coverage_measures_the_same_lines_and_branches(constructs, core, newest_python, run, traced):
    import coverage

    python = newest_python if core == "sysmon" else sys.executable  # the C tracer is built for our own Python
    shutil.copytree(Path(coverage.__file__).parent, "coverage")
    measured = []
    for plain in (True, False):
        command = ("-m", "coverage", "run", "--branch", "--include=constructs.py", "observe.py")
        run(*command, python=python, plain=plain, COVERAGE_CORE=core, CRUMBS_IN_APP_EXCLUDE="coverage")
        run("-m", "coverage", "json", python=python, plain=True)
        measured.append(json.loads(Path("coverage.json").read_bytes())["files"])
    assert measured[0] == measured[1]
    assert measured[0]["constructs.py"]["summary"]["covered_branches"] > 30
    assert "several_lines" in traced()["case_several_lines"].functions


def test_pdb_stops_on_the_same_lines(each_python, run, write):
    write("prices.py", PRICES)
    write("app.py", "import prices, sys\nif r := sys.modules.get('crumbs_recorder'): r.bundle('run').__enter__()\n"
                    "breakpoint()\nprices.price(1)\nprices.price(2)\nimport os; os._exit(0)")  # fmt: skip
    commands = "b prices.price\nc\nargs\ns\ns\nc\n!count = 1\ns\ns\nc\n"
    plain = run("-u", "app.py", python=each_python, plain=True, input=commands)
    assert run("-u", "app.py", python=each_python, input=commands) == plain
    assert len(re.findall(r"price\(\)->0", plain)) == 2


def test_a_function_pickled_by_value_runs_where_crumbs_is_absent(run, write):
    write("app.py", PRICES + "    import cloudpickle; open('price.pickle', 'wb').write(cloudpickle.dumps(price))")
    run("app.py")
    assert b"Inert" in Path("price.pickle").read_bytes()
    load = "import pickle; price = pickle.load(open('price.pickle', 'rb')); print(price(1), price(2))"
    assert run("-c", load, plain=True) == "0 4\n"


def test_cached_bytecode_serves_each_kind_of_run_and_follows_the_source(run, write, traced, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    write("prices.py", PRICES)
    show = ("-c", "import prices; print(prices.price(2), len(prices.price.__code__.co_varnames))")
    assert [run(*show), run(*show), run(*show, plain=True)] == ["4 2\n", "4 2\n", "4 1\n"]
    write("prices.py", PRICES.replace("* 2", "* 30"))
    assert run(*show) == "60 2\n"


def test_a_reloaded_module_and_a_forked_child_are_traced(run, write, traced):
    write("prices.py", PRICES)
    write("app.py", """
        import importlib, os, pathlib, prices, crumbs_recorder as crumbs
        pathlib.Path("prices.py").write_text("def price(count):\\n    return -count")
        importlib.reload(prices)
        with crumbs.bundle("parent"):
            prices.price(1)
            if not os.fork():
                with crumbs.bundle("child"):
                    prices.price(2)
                os._exit(0)
            os.wait()
    """)  # fmt: skip
    run("app.py")
    results = {name: [call.result for call in one.calls("price")] for name, one in traced().items()}
    assert results == {"parent": [{"price": -1}], "child": [{"price": -2}]}


def test_errors_in_a_script_and_in_an_import_read_the_same(each_python, run, write):
    write("broken.py", "def price(:\n")
    write("app.py", "def main():\n    if True:\n        import broken\nmain()")
    assert run("app.py", python=each_python, status=1) == run("app.py", python=each_python, plain=True, status=1)


def test_djangos_error_page_lists_only_the_functions_own_variables(run, write):
    write("app.py", """
        import sys, django.conf, django.views.debug
        django.conf.settings.configure(DEBUG=True)
        def divide(count):
            return 1 / count
        try:
            divide(0)
        except ZeroDivisionError:
            frames = django.views.debug.ExceptionReporter(None, *sys.exc_info()).get_traceback_frames()
            print(list(frames[-1]["vars"]), len(divide.__code__.co_varnames))
    """)  # fmt: skip
    assert run("app.py") == "[('count', 0)] 2\n"


def test_the_oldest_python_records_runs_without_traces(run, write, traced):
    write("app.py", PRICES + "    import crumbs_recorder\n    with crumbs_recorder.bundle('run'): print(price(2))")
    assert run("app.py", python=need_python(OLDEST)) == "4\n"
    assert (traced()["run"].functions, traced()["run"].trace) == (set(), None)
