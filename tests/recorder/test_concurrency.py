"""What a request spawns stays in its bundle, and a worker that it started does not drag later requests in."""

import textwrap

import pytest

from tests.support.processes import python, recorded
from tests.support.stores import stored

NOTE = "def note(name): crumbs.log('state', name)\n"
GEVENT = """
import gevent, gevent.event, gevent.pool, greenlet
pool, threads, ended = gevent.pool.Pool(2), gevent.get_hub().threadpool, gevent.event.Event()
late = []
def request(name):
    with crumbs.bundle(name, id=name):
        gevent.spawn(lambda: gevent.spawn(note, name).get()).get()
        pool.map(note, [name, name])
        threads.apply(note, [name])
        greenlet.greenlet(note).switch(name)
        gevent.spawn_raw(note, name)
        late.append(gevent.spawn_later(0.01, note, name))
        late.append(gevent.spawn(lambda: ended.wait() and note(name)))
gevent.joinall([gevent.spawn(request, name) for name in "abc"], raise_error=True)
ended.set()
gevent.joinall(late, raise_error=True)
"""
EVENTLET = """
import eventlet.tpool
pool, late = eventlet.GreenPool(2), []
def request(name):
    with crumbs.bundle(name, id=name):
        eventlet.spawn(lambda: eventlet.spawn(note, name).wait()).wait()
        list(pool.imap(note, [name] * 3))
        eventlet.tpool.execute(note, name)
        eventlet.spawn_n(note, name)
        pool.spawn_n(note, name)
        late.append(eventlet.spawn_after(0.01, note, name))
for thread in [eventlet.spawn(request, name) for name in "abc"]: thread.wait()
for thread in late: thread.wait()
pool.waitall()
"""


def notes(store):
    return sorted((event["name"], event["cid"]) for event in stored(store, "state"))


@pytest.mark.parametrize(
    ("first", "second", "source"),
    [
        ("", "from gevent import monkey; monkey.patch_all()", GEVENT),
        ("from gevent import monkey; monkey.patch_all()", "", GEVENT),
        ("", "import eventlet; eventlet.monkey_patch()", EVENTLET),
    ],
    ids=["gevent", "gevent first", "eventlet"],
)
def test_greenlets_stay_in_the_bundle_that_spawned_them(store, first, second, source):
    python(f"{first}\nimport crumbs_recorder as crumbs; crumbs.init()\n{second}\n{NOTE}{source}")
    assert notes(store) == [(name, name) for name in "abc" for _ in range(8)]


@pytest.mark.parametrize("name", ["gevent", "eventlet"])
def test_an_exception_that_ends_a_greenlet_is_in_the_bundle_that_spawned_it(library, name):
    recorded(f"""
import {name} as green
with crumbs.bundle("request", id="a"):
    child = green.spawn(lambda: {{}}["lost"])
    while not child.dead:
        green.sleep(0)
""")
    summary = library.summary("a")
    assert summary.status == "ok"
    assert [found.title for found in summary.findings] == ["«KeyError: 'lost'» ended its greenlet"]


def test_an_exception_that_the_program_s_own_hook_logs_was_not_caught(store):
    source = """
import logging, sys, threading, crumbs_recorder as crumbs
crumbs.init()
sys.excepthook = lambda *failure: logging.critical("The program died", exc_info=failure)
threading.excepthook = lambda failure: logging.error("A thread died", exc_info=failure.exc_value)
def work():
    try:
        {}["caught"]
    except KeyError:
        logging.exception("It goes on")
    {}["thread"]
thread = threading.Thread(target=work)
thread.start()
thread.join()
{}["program"]
"""
    python(source, status=1)
    handled = {event["data"]["message"]: event["data"]["handled"] for event in stored(store, "exception")}
    assert handled == {"'caught'": True, "'thread'": False, "'program'": False}


def test_the_hub_passes_on_nothing_from_the_main_greenlet(store):
    recorded(f"""{NOTE}
import gevent, greenlet
hub = gevent.get_hub()
with crumbs.bundle("main", id="a"):
    hub.loop.run_callback(lambda: greenlet.greenlet(note).switch("loose"))
    gevent.sleep(0)
""")
    assert [cid != "a" for _, cid in notes(store)] == [True]


WORKERS = {
    "thread": """
        import queue, threading
        jobs = queue.Queue()
        def work():
            while True:
                note(jobs.get())
                jobs.task_done()
        start = threading.Thread(target=work, daemon=True).start
        def submit(name): jobs.put(name); jobs.join()
    """,
    "a library's thread": """
        import logging.handlers, queue
        class Handler:
            handle = staticmethod(note)
        jobs = queue.Queue()
        start = logging.handlers.QueueListener(jobs, Handler).start
        def submit(name): jobs.put(name); jobs.join()
    """,
    "greenlet": """
        import gevent.queue
        jobs = gevent.queue.JoinableQueue()
        def work():
            for name in jobs:
                note(name)
                jobs.task_done()
        def start(): gevent.spawn(work)
        def submit(name): jobs.put(name); jobs.join()
    """,
    "task": """
        import asyncio
        loop, jobs, tasks = asyncio.new_event_loop(), asyncio.Queue(), []
        async def work():
            while True:
                note(await jobs.get())
                jobs.task_done()
        def start(): tasks.append(loop.create_task(work()))
        def submit(name): jobs.put_nowait(name); loop.run_until_complete(jobs.join())
    """,
    "forked pool": """
        import concurrent.futures, multiprocessing
        pool = concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("fork"))
        def start(): pass
        def submit(name): pool.submit(note, name).result(); name == "b" and pool.shutdown()
    """,
}
TWO_REQUESTS = """
with crumbs.bundle("first", id="a"):
    start()
    submit("a")
with crumbs.bundle("second", id="b"):
    submit("b")
"""


@pytest.mark.parametrize("worker", WORKERS)
def test_a_long_lived_worker_puts_no_later_job_in_the_request_that_started_it(store, worker):
    recorded(NOTE + textwrap.dedent(WORKERS[worker]) + TWO_REQUESTS)
    bundles = dict(notes(store))
    assert bundles["b"] != "a"
    assert bundles["a"] == "a" or worker == "forked pool"


def test_each_job_of_a_thread_pool_is_in_the_bundle_that_submitted_it(store):
    recorded(f"""{NOTE}
from multiprocessing.pool import ThreadPool
def start():
    global pool
    pool = ThreadPool(1)
def submit(name):
    pool.apply(note, [name]), pool.map(note, [name]), list(pool.imap(note, [name]))
{TWO_REQUESTS}""")
    assert notes(store) == [("a", "a")] * 3 + [("b", "b")] * 3


def test_a_thread_that_ends_after_its_request_stays_in_that_bundle(store):
    recorded(f"""{NOTE}
import threading
go = threading.Event()
def send_mail():
    go.wait()
    note("a")
with crumbs.bundle("first", id="a"):
    thread = threading.Thread(target=send_mail)
    thread.start()
with crumbs.bundle("second", id="b"):
    go.set()
    thread.join()
""")
    assert notes(store) == [("a", "a")]
