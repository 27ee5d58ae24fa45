import ast
import subprocess
import sys
from pathlib import Path

import crumbs_recorder
from tests.support.processes import python, recorded
from tests.support.stores import everything_on_disk, stored


def by_name(store):
    return {event["name"]: event for event in stored(store)}


def test_events_are_in_their_bundle_with_their_parents_after_flush(store):
    result = recorded("""
        import glob
        with crumbs.bundle("refund", agent="bot", session="chat-1") as run:
            ask = crumbs.log("message", "user", {"text": "Where is my order?"})
            crumbs.log("tool.call", "lookup", {"order_id": "ORD-8842", 7: [1.5, None]}, parent=ask)
            with crumbs.span("price"):
                crumbs.log("state", "inner")
        print(crumbs.flush(), len(glob.glob(f".crumbs/bundles/*/{run.id}.jsonl")), run.id)
    """)
    events = by_name(store)
    assert result.stdout.split() == ["True", "1", events["refund"]["cid"]]
    assert {(event["cid"], event["session"], event["service"]) for event in events.values()} == {
        (events["refund"]["cid"], "chat-1", "app")
    }
    parents = {
        name: next((n for n, e in events.items() if e["id"] == event.get("parent")), None)
        for name, event in events.items()
    }
    assert parents == {"refund": None, "user": "refund", "lookup": "user", "price": "refund", "inner": "price"}
    assert events["lookup"]["data"] == {"order_id": "ORD-8842", "7": [1.5, None]}
    assert events["refund"]["data"]["agent"] == "bot"


def test_an_id_or_a_traceparent_joins_a_bundle(store):
    trace = "4bf92f3577b34da6a3ce929d0e0e4736"
    recorded(f"""
        for given in ("{trace}", "00-{trace}-00f067aa0ba902b7-01"):
            with crumbs.bundle("part", id=given) as run:
                assert run.id == "{trace}"
    """)
    assert [event.get("parent") for event in stored(store, cid=trace)] == [None, "00f067aa0ba902b7"]


def test_the_id_follows_threads_pools_and_tasks(store):
    recorded("""
        import asyncio, threading
        from concurrent.futures import ThreadPoolExecutor
        pool = ThreadPoolExecutor(1)
        def note(name): crumbs.log("state", name)
        async def work(name):
            async with crumbs.bundle(name, id=name):
                await asyncio.sleep(0)
                await asyncio.create_task(asyncio.to_thread(note, name))
                await asyncio.get_running_loop().run_in_executor(pool, note, name)
                thread = threading.Thread(target=note, args=(name,)); thread.start(); thread.join()
        async def main(): await asyncio.gather(work("a"), work("b"))
        asyncio.run(main())
        pool.submit(note, "outside").result()
    """)
    for name in "ab":
        assert [event["name"] for event in stored(store, "state", name)] == [name] * 3
    assert by_name(store)["outside"]["cid"] not in ("a", "b")


def test_a_decorated_function_keeps_its_kind_and_result(store):
    recorded("""
        import asyncio, inspect
        @crumbs.span
        def plain(x): return x + 1
        @crumbs.span("later")
        async def later(): await asyncio.sleep(0.05); return 2
        @crumbs.span("stream")
        def stream():
            crumbs.log("state", "inside")
            return (yield 1)
        with crumbs.bundle("run"):
            assert (plain(1), asyncio.run(later()), plain.__name__) == (2, 2, "plain")
            assert inspect.iscoroutinefunction(later) and inspect.isgeneratorfunction(stream)
            items = stream()
            assert next(items) == 1
            crumbs.log("state", "between")
            assert list(items) == []
    """)
    events = by_name(store)
    assert events["later"]["duration_ms"] >= 49
    assert events["inside"]["parent"] == events["stream"]["id"]
    assert events["between"]["parent"] == events["run"]["id"] == events["plain"]["parent"]


def test_an_exception_is_recorded_once_with_chain_source_and_locals(store, library):
    result = recorded(
        """
        import json
        def load(text, password):
            try:
                return json.loads(text)
            except ValueError as error:
                raise KeyError("settings") from error
        with crumbs.bundle("job"), crumbs.span("step"):
            load("{nope", "hunter" + "2")
        """,
        status=1,
    )
    [event] = stored(store, "exception")
    frame = event["data"]["frames"][-1]
    assert (frame["file"], frame["function"], frame["source"]) == (
        "app.py",
        "load",
        'raise KeyError("settings") from error',
    )
    assert frame["locals"] == {"text": "{nope", "password": "<secret>"}
    cause = event["data"]["chain"][0]
    assert (cause["type"], cause["relation"]) == ("JSONDecodeError", "cause")
    assert ["locals" in frame for frame in cause["frames"]] == [True, False, False, False]
    assert b"hunter2" not in everything_on_disk(store)
    assert result.stderr.endswith("KeyError: 'settings'\n")
    assert library.summary().status == "failed"


def test_uncaught_exceptions_of_the_program_and_its_threads_are_recorded(store):
    recorded(
        """
        import threading
        thread = threading.Thread(target=lambda: [][0]); thread.start(); thread.join()
        {}["k"]
        """,
        status=1,
    )
    assert [(e["name"], e["data"]["handled"]) for e in stored(store, "exception")] == [
        ("IndexError", False),
        ("KeyError", False),
    ]


def test_logging_is_recorded_and_its_output_unchanged(store):
    source = """
        import logging
        logging.getLogger("quiet").info("below the level")
        logging.getLogger("shop").warning("low stock: %d", 3, extra={"sku": "MUG"})
        try: 1 / 0
        except ZeroDivisionError: logging.getLogger("shop").exception("no price")
    """
    assert (
        recorded(source).stderr.splitlines()[:2]
        == python(source).stderr.splitlines()[:2]
        == ["low stock: 3", "no price"]
    )
    warning, error = (event["data"] for event in stored(store, "log"))
    assert warning == {
        "level": "warning",
        "message": "low stock: 3",
        "caller": "app.py:5",
        "attributes": {"sku": "MUG"},
    }
    assert (error["level"], stored(store, "exception")[0]["data"]["handled"]) == ("error", True)


def test_misuse_raises_nothing_and_loses_no_event(store):
    subprocess.run(
        [sys.executable, "-c", "import crumbs_recorder as c; c.log(None, 3, 'text', duration_ms='x', status=object())"],
        check=True,
        capture_output=True,
    )
    [event] = stored(store)
    assert (event["name"], event["data"], event["status"]) == ("3", {"value": "text"}, "unknown")


def test_the_application_loads_only_the_standard_library():
    result = python("""
        import sys
        before = set(sys.modules)
        import crumbs_recorder as crumbs, sqlite3, logging, wsgiref.simple_server
        crumbs.init()
        crumbs.log("note", "x"); crumbs.flush()
        print({name.partition(".")[0] for name in set(sys.modules) - before} - set(sys.stdlib_module_names))
    """)
    assert result.stdout == "{'crumbs_recorder'}\n"


def test_no_file_of_the_recorder_imports_more_than_the_standard_library():
    """This also covers the integrations and the imports inside functions, which one run does not reach."""
    imported = set()
    for path in Path(crumbs_recorder.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes(), feature_version=(3, 9))):
            if isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    assert {name.partition(".")[0] for name in imported} - sys.stdlib_module_names == {"crumbs_recorder"}
