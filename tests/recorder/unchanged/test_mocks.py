"""The recorder uses nothing that a test can mock or freeze."""

import ast
import time
from datetime import datetime
from pathlib import Path

import pytest

import crumbs_recorder
from tests.support.processes import python
from tests.support.stores import stored

WORK = """
import logging, sqlite3, sys
log = logging.getLogger("oven")
log.addHandler(logging.NullHandler())
def work(record):
    database = sqlite3.connect(":memory:")
    database.execute("create table trays (id integer primary key, loaves)")
    database.execute("insert into trays values (1, 12)")
    assert database.execute("select loaves from trays").fetchall() == [(12,)]
    database.close()
    try:
        {}["rye"]
    except KeyError:
        record.exc_info = sys.exc_info()
    log.callHandlers(record)
    if crumbs := recorder:
        def app(environ, start_response):
            start_response("200 OK", [])
            return [b"warm"]
        with crumbs.bundle("bake"):
            crumbs.log("state", "oven", {"degrees": 220})
        assert list(crumbs.wsgi(app)({"REQUEST_METHOD": "GET", "PATH_INFO": "/"}, lambda *a: None)) == [b"warm"]
        assert crumbs.flush(60)
recorder = sys.modules.get("crumbs_recorder")
record = logging.makeLogRecord({"name": "oven", "msg": "no rye", "levelno": 30, "created": 5.0})
"""
MOCK_EVERYTHING = """
import _thread, builtins, fcntl, json, linecache, marshal, os, posix, random, signal, socket, threading, time, uuid
calls, saved = [], []
def trap(name):
    def called(*args, **kwargs):
        calls.append(name)
        raise OSError(name)
    return called
modules = [_thread, fcntl, json, linecache, marshal, os, os.path, posix, random, signal, socket, threading, time, uuid]
for module in modules:
    for name, value in vars(module).items():
        if callable(value) and not isinstance(value, type) and not name.startswith("_"):
            saved.append((module, name, value))
saved += [(builtins, name, getattr(builtins, name)) for name in ("open", "print", "input", "sorted", "id")]
saved += [(socket, "socket", socket.socket), (threading, "Thread", threading.Thread)]
saved.append((sys, "_getframe", sys._getframe))
socket.setdefaulttimeout(5)
os.environ.clear()
for module, name, value in saved:
    setattr(module, name, trap(f"{module.__name__}.{name}"))
saved.append((sys, "modules", sys.modules))
sys.modules = {}
try:
    work(record)
finally:
    for module, name, value in saved:
        setattr(module, name, value)
print(calls)
"""
FAKES = {
    "everything": MOCK_EVERYTHING,
    "freezegun": """
import freezegun, time
with freezegun.freeze_time("2001-02-03", auto_tick_seconds=1):
    work(record)
    print(time.time())
""",
    "time-machine": """
import time, time_machine
with time_machine.travel(1000, tick=False):
    work(record)
    print(time.time())
""",
    "pyfakefs": """
import os
from pyfakefs.fake_filesystem_unittest import Patcher
with Patcher():
    work(record)
    print(os.listdir("/"))
""",
}


def assert_recorded_truly(store, began):
    events = stored(store)
    assert {"db.query", "exception", "log", "state", "http.server"} <= {event["kind"] for event in events}
    for event in events:
        assert began - 1 < datetime.fromisoformat(event["ts"]).timestamp() < time.time() + 1, event
    assert stored(store, "exception")[0]["data"]["frames"][-1]["source"] == '{}["rye"]'


@pytest.mark.parametrize("fake", FAKES)
def test_a_program_with_mocks_runs_the_same_and_is_recorded_with_true_times(store, both_ways, fake):
    began = time.time()
    both_ways(WORK + FAKES[fake])
    assert_recorded_truly(store, began)


def test_the_recorder_may_be_imported_under_a_frozen_clock(store):
    began = time.time()
    start = "import freezegun; freezegun.freeze_time('2001-02-03').start()\nimport crumbs_recorder as c; c.init()"
    python(f"{start}\n{WORK}\nwork(record)")
    assert_recorded_truly(store, began)


def test_a_library_that_is_imported_while_sys_modules_is_patched_is_recorded(store, both_ways):
    both_ways("""
        import builtins, sys
        from unittest import mock
        real_import, seen = builtins.__import__, []
        def watch(name, *args, **kwargs):
            seen.append(name)
            return real_import(name, *args, **kwargs)
        ours = [name for name in sys.modules if name.startswith("crumbs")]
        with mock.patch.dict(sys.modules), mock.patch("builtins.__import__", watch):
            for name in ours:
                del sys.modules[name]
            import sqlite3
            sqlite3.connect(":memory:").execute("select 1").fetchall()
        print([name for name in seen if "crumbs" in name])
    """)
    assert len(stored(store, "db.query")) == 1


MOCKABLE = {"time", "os", "posix", "json", "random", "uuid", "linecache", "socket", "threading", "_thread", "marshal"}
OF_SYS = ("sys.modules", "sys._getframe")
AT_START = {"_loader.py", "config.py", "location.py", "process.py", "real.py", "servers.py", "settings.py"}
"""These run when recording begins, or patch what they name."""


def mockable_uses(tree):
    """What the functions in a module take from a mockable one. What runs at import binds the real thing."""
    imported = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported |= {alias.asname or alias.name for alias in node.names if alias.name in MOCKABLE}
        elif isinstance(node, ast.ImportFrom) and node.module in ("time", "random", "uuid", "linecache", "os"):
            yield f"{node.lineno}: from {node.module}"
    functions = (node for node in ast.walk(tree) if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)))
    for node in (node for function in functions for statement in function.body for node in ast.walk(statement)):
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            used = f"{node.value.id}.{node.attr}"
            if (node.value.id in imported and used not in ("os.sep", "threading.RLock")) or used in OF_SYS:
                yield f"{node.lineno}: {used}"


def test_the_half_inside_the_application_takes_what_can_be_mocked_from_real():
    """A `threading.RLock` is allowed, since a lock that is held across a wait must be gevent's where that is used."""
    package = Path(crumbs_recorder.__file__).parent
    paths = [path for path in package.glob("**/*.py") if path.parent.name != "_site"]
    uses = [
        f"{path.relative_to(package)}:{use}"
        for path in paths
        if path.name not in AT_START
        for use in mockable_uses(ast.parse(path.read_text(encoding="utf-8")))
    ]
    assert not uses, "take these from crumbs_recorder._shared.real"
    assert list(mockable_uses(ast.parse("import time\ndef f(): time.time()"))) == ["2: time.time"]
