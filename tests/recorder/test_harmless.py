"""The recorder never breaks, blocks or changes the application."""

import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crumbs_recorder._shared.snapshot import LOGGED, Limits, snapshot
from tests.support.processes import FIND_HELPER, needs_proc, python, recorded, wait_for
from tests.support.stores import everything_on_disk, stored
from tests.support.strategies import json_values


def names(store):
    return [event["name"] for event in stored(store, "state")]


def test_a_fork_while_the_recorders_lock_is_held(store):
    recorded("""
        import os
        from crumbs_recorder._transport import process
        crumbs.log("state", "before")
        with process.event_queue()._send_lock:
            child = os.fork()
            if not child:
                crumbs.log("state", "child")
                os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
        crumbs.log("state", "parent")
    """)
    assert names(store) == ["before", "child", "parent"]
    assert len({event["id"] for event in stored(store)}) == 3


@pytest.mark.parametrize("patch_first", [True, False])
def test_gevent(store, patch_first):
    lines = ["from gevent import monkey; monkey.patch_all()", "import crumbs_recorder as crumbs; crumbs.init()"]
    python(f"""
        {lines[not patch_first]}
        {lines[patch_first]}
        import gevent
        def work(name):
            with crumbs.bundle(name, id=name):
                gevent.sleep(0.01)
                crumbs.log("state", name)
        gevent.joinall([gevent.spawn(work, name) for name in "abc"], raise_error=True)
        assert crumbs.flush(60)
    """)
    assert {event["cid"]: event["name"] for event in stored(store, "state")} == {"a": "a", "b": "b", "c": "c"}


@needs_proc
def test_a_dead_helper_is_replaced_and_nothing_is_lost(store):
    recorded(f"""{FIND_HELPER}
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
crumbs.log("state", "first"); assert crumbs.flush(60)
os.kill(helper(), signal.SIGKILL)
crumbs.log("state", "second")
""")
    assert names(store) == ["first", "second"]


@needs_proc
def test_a_stuck_helper_blocks_neither_logging_nor_flush_nor_exit(store):
    result = recorded(f"""{FIND_HELPER}
crumbs.log("state", "first"); assert crumbs.flush(60)
print(helper(), flush=True)
os.kill(helper(), signal.SIGSTOP)
for _ in range(200): crumbs.log("state", "big", {{"text": "word " * 2000}})
assert crumbs.flush(0.2) is False
""")
    os.kill(int(result.stdout), signal.SIGKILL)
    assert names(store) == ["first"]
    assert 0 < wait_for(lambda: stored(store, "gap"))[0]["data"]["lost"] <= 200


def test_a_full_queue_leaves_a_gap(store, library):
    recorded("""
        from crumbs_recorder._transport import process, queue
        queue.MAX_EVENTS = 10
        with process.event_queue()._send_lock, crumbs.bundle("burst", id="b"):
            for _ in range(30): crumbs.log("state", "x")
        assert crumbs.flush(60) is False
    """)
    assert len(names(store)) == 9
    assert stored(store, "gap")[0]["data"] == {"reason": "the queue was full", "lost": 21}
    assert "21 events were lost" in library.summary("b").text


def test_a_loss_becomes_a_gap_without_a_later_event_or_a_flush(store):
    source = """
        import sys
        from crumbs_recorder._transport import queue
        queue.MAX_EVENTS = 0
        with crumbs.bundle("burst", id="b"): crumbs.log("state", "x")
        sys.stdin.read()
    """
    Path("app.py").write_text(f"import crumbs_recorder as crumbs\n{textwrap.dedent(source)}", encoding="utf-8")
    with subprocess.Popen([sys.executable, "app.py"], stdin=subprocess.PIPE):
        wait_for(lambda: sum(gap["data"]["lost"] for gap in stored(store, "gap") if gap["cid"] == "b") == 2)


def test_what_failing_helpers_lose_at_the_exit_is_a_gap(project, store, monkeypatch):
    launcher = project / "python"
    launcher.write_text(f'#!/bin/sh\necho >>tries\n[ $(wc -l <tries) -gt 3 ] && exec {sys.executable} "$@"\n', "utf-8")
    launcher.chmod(0o755)
    monkeypatch.setenv("CRUMBS_PYTHON", str(launcher))
    recorded("with crumbs.bundle('job', id='b'): crumbs.log('state', 'x')")
    assert [(gap["cid"], gap["data"]["lost"]) for gap in stored(store, "gap")] == [("b", 2)]


def test_events_are_handed_over_before_an_exec(store):
    recorded("import os; crumbs.log('state', 'last'); os.execvp('true', ['true'])")
    wait_for(lambda: names(store) == ["last"])


def test_an_unwritable_store_is_said_once_and_the_loss_is_a_gap_later(project, store):
    (project / ".crumbs").touch()
    result = recorded("""
        import os
        for _ in range(2):
            crumbs.log("state", "lost")
            assert crumbs.flush(60) is False
        os.remove(".crumbs")
        crumbs.log("state", "kept")
    """)
    assert result.stderr.count("\n") == 1
    assert "Cannot write to the store" in result.stderr
    assert names(store) == ["kept"]
    assert sum(gap["data"]["lost"] for gap in stored(store, "gap")) == 2


def test_a_helper_that_cannot_start_costs_only_the_events(monkeypatch):
    monkeypatch.setenv("CRUMBS_PYTHON", "/no/such/python")
    assert "crumbs doctor" in recorded("crumbs.log('state', 'x'); assert crumbs.flush(60) is False").stderr


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_the_helper_outlives_the_application(store, library, stop):
    Path("app.py").write_text(
        "import time, crumbs_recorder as crumbs\nfrom crumbs_recorder._transport import process\n"
        "with crumbs.bundle('job', id='b'):\n"
        "    crumbs.log('state', 'last')\n"
        "    while not process.event_queue()._sender.added: time.sleep(0.01)\n"
        "    with process.event_queue()._send_lock: print(flush=True)\n"
        "    time.sleep(60)\n"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "app.py"], start_new_session=True, **pipes) as app:
        app.stdout.readline()
        os.killpg(app.pid, stop)
    wait_for(lambda: names(store) == ["last"])
    assert library.summary("b").status == ("incomplete" if stop == signal.SIGKILL else "ok")


def test_the_helper_is_no_child_and_holds_no_descriptor_of_the_application():
    recorded("""
        import os, random
        reader, writer = os.pipe()
        os.set_inheritable(writer, True)
        random.seed(1); state = random.getstate()
        crumbs.log("state", "x"); assert crumbs.flush(60)
        os.close(writer)
        assert os.read(reader, 1) == b"" and random.getstate() == state
        try: os.wait()
        except ChildProcessError: pass
        else: raise AssertionError
    """)


def test_a_daemon_may_close_and_reuse_every_descriptor(project, store):
    recorded("""
        import os
        crumbs.log("state", "first"); assert crumbs.flush(60)
        os.closerange(3, 100)
        files = [open("own.txt", "a") for _ in range(20)]
        crumbs.log("state", "second"); assert crumbs.flush(60)
    """)
    assert (project / "own.txt").read_text() == ""
    assert names(store) == ["first", "second"]


def test_no_code_of_a_value_is_run(store):
    result = recorded(
        """
        def trap(*args): print("called")
        class Lazy:
            __repr__ = __str__ = __iter__ = __len__ = __getattr__ = __getitem__ = __bool__ = __eq__ = trap
            __class__ = __dict__ = total = property(trap)
        class Rows(list): __iter__ = __len__ = __repr__ = trap
        class Form(dict): items = keys = __iter__ = __getitem__ = trap
        class Order:
            __slots__ = ("id", "unset")
        def fail(lazy, rows, form, order, stream): raise ValueError
        order = Order(); order.id = 7
        fail(Lazy(), Rows([1]), Form(a=2), order, (trap() for _ in "x"))
        """,
        status=1,
    )
    assert result.stdout == ""
    assert stored(store, "exception")[0]["data"]["frames"][-1]["locals"] == {
        "lazy": "<Lazy>",
        "rows": [1],
        "form": {"a": 2},
        "order": {"__type__": "Order", "id": 7},
        "stream": "<generator>",
    }


def test_odd_values_are_marked_or_exact_and_the_batch_is_kept(store):
    recorded(r"""
        import datetime, decimal
        loop = []; loop.append(loop)
        odd = ["a\udcb2", float("nan"), float("-inf"), 2**64, 10**5000, b"\xff\x00", b"ok", loop]
        crumbs.log("state", "odd\ud800", {"v": odd + [datetime.date(2026, 3, 2), decimal.Decimal("1.10"), 2**63]})
        crumbs.log("state", "next")
    """)
    odd, following = stored(store)
    assert odd["data"]["v"] == [
        *(
            "a\\udcb2",
            "<nan>",
            "<-inf>",
            "18446744073709551616",
            "<integer of 16610 bits>",
            "<2 bytes>",
            "<2 bytes> ok",
        ),
        *(["<cycle>"], "2026-03-02", "1.10", 2**63),
    ]
    assert following["name"] == "next"


def test_a_value_is_copied_when_it_is_logged(store):
    recorded("cart = {'items': [1]}; crumbs.log('state', 'cart', cart); cart['items'].append(2)")
    assert stored(store)[0]["data"] == {"items": [1]}


@pytest.mark.parametrize("secret", ["postgres://app:pw99zqx7@db/shop", "4111 1111 1111 1111", "ann.lee@example.com"])
def test_a_cut_never_leaves_half_a_secret(secret):
    for limit in range(8, 6 + len(secret)):
        assert snapshot(f"value {secret} end", Limits(1, 1, limit, 99)).startswith(("value <cut", "value<cut"))


@given(json_values | st.dictionaries(st.text(), st.text()))
def test_plain_data_is_copied_as_given(value):
    assert snapshot(value, LOGGED) == value


def test_a_secret_is_masked_where_it_recurs_without_its_key(store):
    recorded(
        """
        def check(p): raise ValueError(f"wrong: {p!r}")
        with crumbs.bundle("login"):
            form = {"password": "tr0ub4" + "dor"}
            crumbs.log("state", "form", form)
            check(form["password"])
        """,
        status=1,
    )
    assert b"tr0ub4dor" not in everything_on_disk(store)
