"""RQ's jobs, on real workers."""

import sys
from pathlib import Path

import pytest

from crumbs_redaction import Redactor
from tests.support.processes import crumbs, recorded
from tests.support.stores import everything_on_disk, stored

JOBS = """
import os, signal, rq
def refund(cents, password):
    rq.get_current_job().connection.incr("refunds")
    return 600 // cents
def notify():
    assert rq.get_current_job().meta == {}
    if rq.get_current_job().retries_left:
        raise TimeoutError("mail server")
def die():
    os.kill(os.getpid(), signal.SIGKILL)
# A worker that listens for commands may wait a minute for its own thread when it ends.
class Worker(rq.Worker):
    subscribe = lambda self: None
class SimpleWorker(rq.SimpleWorker):
    subscribe = lambda self: None
"""
QUEUES = """
    import os, flask, jobs, redis, rq
    queue = rq.Queue(connection=redis.Redis.from_url(os.environ["REDIS"]))
    web = flask.Flask("shop")
    @web.post("/refunds")
    def refunds():
        queue.enqueue(jobs.refund, 0, "hunter" + "22")
        queue.enqueue_many([rq.Queue.prepare_data(jobs.notify, retry=rq.Retry(1))])
        if {forks}:
            queue.enqueue(jobs.die)
        return ""
    web.test_client().post("/refunds")
"""


@pytest.mark.parametrize("worker", ["Worker", "SimpleWorker"])
def test_a_job_has_its_own_bundle_and_links_to_the_request_that_queued_it(store, redis_url, worker):
    Path("jobs.py").write_text(JOBS, encoding="utf-8")
    recorded(QUEUES.format(forks=worker == "Worker"))
    result = crumbs(
        "run", "--", sys.executable, "-m", "rq.cli", "worker", "-b", "-u", redis_url, "-w", f"jobs.{worker}"
    )
    assert "crumbs: internal" not in result.stderr
    (request,) = stored(store, "http.server")
    queued = {span["name"].removeprefix("queue "): span for span in stored(store, "span", request["cid"])}
    runs = [span for span in stored(store, "span") if "task" in span["data"]]
    assert all(run["links"] == [{"cid": request["cid"], "id": queued[run["name"]]["id"]}] for run in runs)
    killed = [("jobs.die", "error")] if worker == "Worker" else []
    ends = [("jobs.refund", "error"), ("jobs.notify", "unknown"), *killed, ("jobs.notify", "ok")]
    assert [(run["name"], run["status"]) for run in runs] == ends
    refund = runs[0]
    assert refund["data"]["arguments"] == {"cents": 0, "password": "<secret>"}
    assert "refund" in refund["data"]["code"]["jobs.py"]
    assert [event["name"] for event in stored(store, "exception", refund["cid"])] == ["ZeroDivisionError"]
    assert [(event["name"], event["cid"]) for event in stored(store, "cache")] == [("INCRBY refunds", refund["cid"])]
    assert not killed or "killed by signal 9" in runs[2]["data"]["error"]
    assert everything_on_disk(store).count(b"hunter22") == 0


@pytest.mark.parametrize(
    ("call", "masked"),
    [
        ("mail.send(7, 'it\\'s', \"b\", plan='gold')", "mail.send(7, '<secret>', \"<secret>\", plan='gold')"),
        ("mail.send({'plan': 'gold'}, 'abc..., 'd')", "mail.send({'plan': 'gold'}, '<secret>..., '<secret>')"),
    ],
)
def test_a_workers_log_loses_the_texts_that_have_no_name(call, masked):
    for line in ("default: {} (56a7f569-97ce-445a-a3de-bc3859e47024)", "Successfully completed {} job in 0:00:01s"):
        assert Redactor().redact(line.format(call)) == line.format(masked)
