"""Which runs are traced, what belongs to each, and which code is the application's own."""

import sys
from pathlib import Path

import pytest

from tests.support.processes import crumbs

SHOP = """
    class Cart:
        def __repr__(self):
            return "a cart"

    def price(count):
        if count > 1:
            return count * 2
        return 0
"""


def counts(run):
    return sorted(call.arguments["count"] for call in run.calls("price"))


def test_threads_tasks_and_pools_are_kept_apart(each_python, run, write, traced):
    write("shop.py", SHOP)
    write("app.py", """
        import asyncio, threading, crumbs_recorder as crumbs
        from concurrent.futures import ThreadPoolExecutor
        from shop import price
        pool, both = ThreadPoolExecutor(1), threading.Barrier(2)

        def in_thread(n):
            with crumbs.bundle(f"thread {n}"):
                both.wait(); price(n); both.wait()
                pool.submit(price, n + 10).result()

        async def in_task(n):
            with crumbs.bundle(f"task {n}"):
                await asyncio.sleep(0); price(n)
                await asyncio.to_thread(price, n + 10)

        async def main():
            await asyncio.gather(in_task(3), in_task(4))

        threads = [threading.Thread(target=in_thread, args=(n,)) for n in (1, 2)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        asyncio.run(main())
    """)  # fmt: skip
    run("app.py", python=each_python)
    found = {name: counts(one) for name, one in traced().items()}
    assert found == {"thread 1": [1, 11], "thread 2": [2, 12], "task 3": [3, 13], "task 4": [4, 14]}


def test_greenlets_are_kept_apart(run, write, traced):
    write("shop.py", SHOP)
    write("app.py", """
        import gevent, crumbs_recorder as crumbs
        from shop import price

        def work(n):
            with crumbs.bundle(f"greenlet {n}"):
                gevent.sleep(0); price(n)
                gevent.spawn(price, n + 10).join()

        gevent.joinall([gevent.spawn(work, n) for n in (1, 2)])
    """)  # fmt: skip
    run("app.py")
    assert {name: counts(one) for name, one in traced().items()} == {"greenlet 1": [1, 11], "greenlet 2": [2, 12]}


def test_a_sync_view_under_asgi_and_a_task_are_traced_after_an_explicit_init(run, write, traced):
    write("shop.py", SHOP)
    write("web.py", """
        import crumbs_recorder; crumbs_recorder.init()
        import celery, fastapi
        from shop import price
        app, tasks = fastapi.FastAPI(), celery.Celery(broker="memory://")

        @app.get("/price")
        def view(count: int):
            return price(count)

        @tasks.task
        def total(count):
            return price(count)
    """)  # fmt: skip
    client = "import web, starlette.testclient as t; t.TestClient(web.app).get('/price?count=3'); web.total.apply([4])"
    run("-c", client, plain=True)
    runs = [one for one in traced().values() if one.trace]
    assert [(one.functions, counts(one)) for one in runs] == [({"view", "price"}, [3]), ({"total", "price"}, [4])]


def test_pytest_traces_neither_its_reports_nor_an_import(run, write, traced):
    write("shop.py", SHOP)
    write("late.py", "def register(): return 1\nregister()")
    write("conftest.py", "import pytest, shop\n@pytest.fixture\ndef paid(): return shop.price(5)")
    write("test_shop.py", """
        import flask, shop
        app = flask.Flask("shop")
        app.get("/price")(lambda: str(shop.price(7)))

        def test_price(paid):
            import late
            cart = shop.Cart()
            assert [cart, shop.price(1)] == [], cart

        def test_view():
            unread = app.test_client().get("/price")
            assert unread.status_code == 404
    """)  # fmt: skip
    assert "a cart" in run("-m", "pytest", "--showlocals", status=1)
    runs = traced()
    assert runs["test_shop.py::test_price"].functions == {"price"}
    assert counts(runs["test_shop.py::test_price"]) == [1, 5]
    assert counts(runs["GET /price"]) == [7]


def test_each_unittest_test_is_a_run_and_the_report_stays_the_same(each_python, run, write, traced):
    write("shop.py", SHOP)
    write("test_shop.py", """
        import unittest, shop

        class Shop(unittest.IsolatedAsyncioTestCase):
            async def test_passes(self):
                self.assertEqual(shop.price(2), 4)

            def test_fails(self):
                self.assertEqual([shop.Cart(), shop.price(1)], [])

            def test_subtest(self):
                with self.subTest():
                    1 / shop.price(0)

            def test_skipped(self):
                self.skipTest("later")
    """)  # fmt: skip
    plain, recorded = (run("-m", "unittest", python=each_python, plain=way, status=1) for way in (True, False))
    assert recorded.rpartition("Ran 4")[0] == plain.rpartition("Ran 4")[0] != ""
    runs = {name.rpartition("_")[2]: one for name, one in traced().items()}
    outcomes = {name: (one.event["data"]["outcome"], counts(one)) for name, one in runs.items()}
    assert outcomes == {
        "passes": ("passed", [2]),
        "fails": ("failed", [1]),
        "subtest": ("error", [0]),
        "skipped": ("skipped", []),
    }
    assert "Cart.__repr__" not in runs["fails"].functions


def test_a_script_is_traced_from_its_first_function_on(each_python, write, traced):
    write("job.py", SHOP + "\n    def main():\n        print(1 / price(1))\n    main()")
    crumbs("run", "--", each_python, "job.py", status=1)
    script = traced()["script job.py"]
    [main], [price] = script.calls("main"), script.calls("price")
    assert (script.event["status"], main.raised.type) == ("error", "ZeroDivisionError")
    assert (script.trace.calls[price.parent], price.result) == (main, {"price": 0})


@pytest.mark.parametrize(
    ("ending", "status"),
    [("raise SystemExit(3)", 3), ("try: sys.exit(1)\n    except SystemExit as error: sys.exit(error.code - 1)", 0)],
)
def test_a_script_that_exits_with_an_error_has_not_passed(write, traced, ending, status):
    write("job.py", f"{SHOP}    import sys\n    price(1)\n    {ending}")
    crumbs("run", "--", sys.executable, "job.py", status=status)
    script = traced()["script job.py"].event
    assert (script["status"], script["data"].get("exit_code")) == (("unknown", 3) if status else ("ok", None))


def test_scripts_that_a_run_starts_are_not_traced(write, traced):
    write("job.py", SHOP + "    price(1)")
    write("app.py", """
        import subprocess, sys, job, crumbs_recorder
        with crumbs_recorder.bundle("run"):
            subprocess.run([sys.executable, "job.py"], check=True)
    """)  # fmt: skip
    crumbs("run", "--", sys.executable, "app.py")
    assert set(traced()) == {"run", "python app.py"}


def test_only_the_applications_own_code_is_traced(run, write, traced, project):
    installed = ".venv/lib/python3/site-packages"
    own = ["src/shop/cart.py", "src/shop/vendor/views.py", "../editable/plugin.py", f"{installed}/named/core.py"]
    foreign = [
        f"{installed}/other.py",
        f"{installed}/other/named/core.py",
        "src/shop/_vendor/six.py",
        "vendor/lib/a.py",
    ]
    foreign += ["src/shop/generated/client.py", f"{installed}/named/generated.py", "../.editor/debugpy/server.py"]
    for path in own + foreign:
        write(path, "def work(): return 1")
    write("src/shop/vendor/__init__.py", "")
    write(
        "crumbs.toml",
        "[recorder]\nin_app_include = ['named']\nin_app_exclude = ['shop.generated', 'named/generated.py']",
    )
    write("app.py", """
        import crumbs_recorder, importlib.machinery, sys
        crumbs_recorder.init()
        with crumbs_recorder.bundle("run"):
            for path in sys.argv[1:]:
                exec(importlib.machinery.SourceFileLoader("module", path).get_code("module"))
                work()
    """)  # fmt: skip
    run("app.py", *own, *foreign, plain=True)
    editable = str(Path(project.parent, "editable/plugin.py"))
    assert list(traced()["run"].event["data"]["code"]) == [*own[:2], editable, "named/core.py"]
