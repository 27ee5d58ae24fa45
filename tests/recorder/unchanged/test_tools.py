"""Coverage, debuggers, warnings and logging give the same results with the recorder."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.stores import stored

QUERIES = """
import logging, sqlite3, subprocess, sys
logging.getLogger("oven").addHandler(logging.NullHandler())
logging.getLogger("oven").warning("hot")
sqlite3.connect(":memory:").execute("select 1").fetchall()
if len(sys.argv) == 1:
    subprocess.run([sys.executable, "app.py", "child"], check=True)
"""


@pytest.mark.parametrize("core", ["ctrace", "pytrace"])
def test_coverage_measures_only_the_program_and_its_subprocesses(store, lent, monkeypatch, core):
    Path("app.py").write_text(QUERIES, encoding="utf-8")
    Path(".coveragerc").write_text(
        f"[run]\ncore = {core}\nbranch = true\npatch = subprocess, _exit\n", encoding="utf-8"
    )
    coverage = [sys.executable, "-m", "coverage"]
    with monkeypatch.context() as patched:
        for name, value in lent.items():
            patched.setenv(name, value)
        assert subprocess.run([*coverage, "run", "app.py"], capture_output=True, check=True).stderr == b""
    subprocess.run([*coverage, "combine", "-q"], check=True)
    report = json.loads(subprocess.check_output([*coverage, "json", "-q", "-o", "-"]))
    assert (list(report["files"]), report["totals"]["percent_covered"]) == (["app.py"], 100)
    assert [query["data"]["statement"] for query in stored(store, "db.query")].count("select 1") == 2


def test_a_debugger_takes_the_same_steps(store, both_ways):
    result = both_ways("""
        import bdb, sqlite3, sys, threading
        class Stepper(bdb.Bdb):
            def user_line(self, frame):
                if frame.f_code.co_name == "start" or not frame.f_code.co_filename.startswith(sys.base_prefix):
                    print(frame.f_code.co_name, frame.f_lineno)
                self.set_step()
        def work():
            database = sqlite3.connect(":memory:")
            database.execute("select 1").fetchall()
            try:
                threading.Thread.start(object())
            except AttributeError:
                pass
        Stepper().runcall(work)
    """)
    assert "start" in result.stdout
    assert stored(store, "db.query")


def test_a_fork_gives_no_warning_and_loses_no_event(store, both_ways, newest_python):
    source = """
        import logging, os
        log = logging.getLogger("oven")
        log.addHandler(logging.NullHandler())
        for tray in range(20):
            log.warning("tray %d", tray)
            if os.fork() == 0:
                os._exit(0)
            os.wait()
    """
    both_ways(source, "-X", "dev", "app.py", python=newest_python)
    assert len(stored(store, "log")) == 20


def test_warnings_and_log_records_name_the_same_lines(store, both_ways):
    source = """
        import _thread, logging, sys, threading, warnings
        class Warns(logging.Handler):
            def emit(self, record):
                frame = sys._getframe(1)
                while frame.f_code.co_filename == logging.__file__:
                    frame = frame.f_back
                print(record.funcName, record.lineno, frame.f_code.co_name, frame.f_lineno)
        log = logging.getLogger("oven")
        log.addHandler(Warns())
        class Loud(threading.Thread):
            @property
            def _initialized(self):
                warnings.warn("starting", stacklevel=3)
                log.warning("starting", stacklevel=3)
                return True
            @_initialized.setter
            def _initialized(self, value): pass
            def __repr__(self): return "loud"
            def join(self): pass
        def main():
            Loud().start()
        main()
    """
    assert "app.py:22: UserWarning" in both_ways(source, "-X", "dev", "app.py").stderr
    assert stored(store, "log")


def test_the_program_sees_no_further_thread_and_no_warning(store, both_ways):
    source = """
        import _thread, gc, sqlite3, threading
        def query():
            database = sqlite3.connect(":memory:")
            database.execute("select 1").fetchall()
            database.close()
        done = threading.Event()
        query()
        _thread.start_new_thread(lambda: (query(), done.set()), ())
        done.wait()
        gc.collect()
        print(threading.active_count(), [thread.name for thread in threading.enumerate()])
    """
    both_ways(source, "-X", "dev", "-W", "error", "app.py")
    assert len(stored(store, "db.query")) == 2


def test_endless_recursion_in_a_request_ends_on_the_same_line(both_ways, newest_python):
    source = """
        import sys, traceback
        def ping():
            return pong()
        def pong():
            return ping()
        def app(environ, start_response):
            try:
                ping()
            except RecursionError as error:
                print(traceback.extract_tb(error.__traceback__)[-1].line.startswith("return"))
            return []
        if crumbs := sys.modules.get("crumbs_recorder"):
            app = crumbs.wsgi(app)
        list(app({"REQUEST_METHOD": "GET", "PATH_INFO": "/"}, print))
    """
    for python in (sys.executable, newest_python):
        assert both_ways(source, python=python).stdout == "True\n"


def test_an_exception_from_a_signal_handler_is_never_swallowed(both_ways):
    both_ways("""
        import signal, sys
        from contextlib import nullcontext
        guard = getattr(sys.modules.get("crumbs_recorder._patching.guard"), "guarded", nullcontext())
        def on_alarm(number, frame):
            raise TimeoutError
        signal.signal(signal.SIGALRM, on_alarm)
        try:
            with guard:
                signal.raise_signal(signal.SIGALRM)
        except TimeoutError:
            print("timed out")
    """)
