"""What a trace holds, also past its limits."""

import json
import re
from pathlib import Path

import crumbs_recorder
from crumbs_core.model.calls import parse_trace
from crumbs_recorder._execution.conditions import count_operators
from tests.support.processes import crumbs, recorded

GOLDEN = Path(crumbs_recorder.__file__).parents[1] / "spec/frames/batch-calls.json"


def test_a_trace_is_as_the_golden_frame_shows_it(run, write, traced):
    write("shop.py", """\
        def price(order):
            try:
                rate = order["rate"]
            except KeyError:
                rate = None
            if rate is None:
                return 0
            return order["cents"] * rate
    """)  # fmt: skip
    run("-c", "import shop, crumbs_recorder\nwith crumbs_recorder.bundle('checkout'): shop.price({'cents': 250})")
    [golden] = json.loads(GOLDEN.read_bytes())["events"]
    checkout = traced()["checkout"]
    assert checkout.trace == parse_trace(json.dumps(golden["attachment"]["content"]).encode())
    assert (checkout.event["blocks"], checkout.event["data"]["code"]) == (golden["blocks"], golden["data"]["code"])


def test_values_are_copied_as_they_were_at_the_call(traced):
    recorded("""
        class Cart:
            def __init__(self):
                self.items = ["tea"]
        def add(cart, items, *, note=None):
            items.append("milk")
            yield items
        with crumbs.bundle("run"):
            list(add(Cart(), ["tea"]))
    """)
    [call] = traced()["run"].calls("add")
    assert call.arguments == {"cart": {"__type__": "Cart", "items": "<cut: 1 items>"}, "items": ["tea"], "note": None}
    assert call.yields == [{"add": ["tea", "milk"]}]


def test_swallowed_exceptions_have_their_origin_and_handler(each_python, run, write, traced):
    write("app.py", """\
        import contextlib, json, crumbs_recorder
        def parse(text):
            return json.loads(text)
        def work():
            for _ in range(50):
                try:
                    parse("{")
                except ValueError:
                    pass
            with contextlib.suppress(KeyError):
                {}["rate"]
            try:
                1 / 0
            except* ZeroDivisionError:
                pass
        with crumbs_recorder.bundle("run"):
            work()
    """)  # fmt: skip
    run("app.py", python=each_python)
    found = {
        one.type: (one.origin.file, one.line, [(handler.line, handler.count) for handler in one.handlers])
        for one in traced()["run"].trace.exceptions
    }
    assert found == {
        "JSONDecodeError": ("json/decoder.py", 3, [(8, 50)]),
        "KeyError": ("app.py", 11, [(10, 1)]),
        "ZeroDivisionError": ("app.py", 13, [(14, 1)]),
    }


def test_a_run_past_its_limit_says_so_and_keeps_what_is_new_and_last(each_python, run, write, traced):
    write("app.py", """
        import crumbs_recorder
        def step(n, scale):
            scale += 1
            if n < 0:
                return "negative"
            return 100 // n
        with crumbs_recorder.bundle("run"):
            for n in [*range(1, 10_000), -7, *range(1, 10_000), 0, *range(1, 10_000), 25]:
                try:
                    step(n, 1)
                except ZeroDivisionError:
                    pass
    """)  # fmt: skip
    run("app.py", python=each_python)
    one = traced()["run"]
    new, raising, last = [call for call in one.calls("step") if call.partial]
    assert (new.arguments, new.result) == ({"n": -7}, {"step": "negative"})
    assert (raising.arguments, raising.raised.type) == ({"n": 0}, "ZeroDivisionError")
    assert (last.arguments, last.result) == ({"n": 25, "scale": 1}, {"step": 4})
    assert one.trace.functions[0].count == 30_000 == len(one.trace.calls) + one.trace.left_out.calls
    assert [branch.values for branch in one.trace.branches if branch.block == 1] == [{"n": -7}]


def test_a_busy_process_keeps_the_traces_that_matter(traced, store):
    recorded("""
        def price(n):
            if n < 0:
                return "refund"
            return 100 // n
        def serve(name, n):
            with crumbs.bundle(name):
                price(n)
        for _ in range(600):
            serve("busy", 1)
        for n in range(1, 7):
            serve("another route", n)
        serve("busy", -1)
        try:
            serve("failing", 0)
        except ZeroDivisionError:
            pass
    """)
    runs = traced()
    assert runs["busy"].calls("price")[0].result == {"price": "refund"}
    assert runs["another route"].calls("price")[0].result == {"price": 16}
    assert runs["failing"].calls("price")[0].raised.type == "ZeroDivisionError"
    assert 24 < len(list(store.path.glob("attachments/*/*/*.json"))) < 300


def test_arguments_under_djangos_sensitive_variables_are_masked(traced, store):
    recorded("""
        from django.views.decorators.debug import sensitive_variables
        def check(word, attempt):
            if attempt == 2999 and word:
                return word
        @sensitive_variables("word")
        def log_in(word):
            for attempt in range(3000):
                check(word, attempt)
        with crumbs.bundle("run"):
            log_in("kettle" + "drum")
    """)
    assert traced()["run"].calls("check")[-1].partial
    assert [path for path in store.path.rglob("*.json*") if b"kettledrum" in path.read_bytes()] == []


def test_operators_are_counted_outside_strings_and_comments():
    assert count_operators("total = price * 2 if not free else 'a + b'  # or less") == 3


def test_a_failing_test_keeps_the_trace_of_its_request_past_the_budget(run, write):
    write("shop.py", """
        import flask
        app = flask.Flask("shop")
        @app.get("/price/<int:count>")
        def price(count):
            return str(count * 2)
    """)  # fmt: skip
    write("test_shop.py", """
        import shop
        def test_many():
            for count in range(300):
                assert shop.app.test_client().get(f"/price/{count}").text
        def test_wrong():
            assert shop.app.test_client().get("/price/4321").text == "0"
    """)  # fmt: skip
    bundle = re.search(r"crumbs summary (\w+)", run("-m", "pytest", status=1))[1]
    assert "count=4321" in crumbs("calls", bundle, "price").stdout


def test_neither_an_attribute_nor_type_checking_is_taken_for_a_setting(each_python, run, write, traced):
    write("app.py", """
        import crumbs_recorder, types
        from typing import TYPE_CHECKING
        POST, LIMIT = "form", 3
        def view(request, environ={}):
            environ.get("REQUEST_METHOD")
            return request.POST, LIMIT, TYPE_CHECKING
        with crumbs_recorder.bundle("run"):
            view(types.SimpleNamespace(POST={}))
    """)  # fmt: skip
    run("app.py", python=each_python)
    assert traced()["run"].event["data"]["settings"] == {"LIMIT": 3}


def test_a_value_below_a_sensitive_mark_is_masked_only_in_its_call(traced):
    recorded("""
        from django.views.decorators.debug import sensitive_variables
        def quote(table):
            return table
        @sensitive_variables()
        def log_in(word):
            quote("customer_accounts")
        with crumbs.bundle("run"):
            log_in("kettle" + "drum")
            crumbs.log("log", "after", {"message": "customer_accounts kettledrum"}, duration_ms=0)
    """)
    runs = traced()
    assert runs["run"].calls("quote")[0].arguments == {"table": "<secret>"}
    assert runs["after"].event["data"]["message"] == "customer_accounts <secret>"
