"""Celery's tasks, on a real worker whose broker is a folder."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.processes import CRUMBS, recorded, wait_for
from tests.support.stores import everything_on_disk, stored

TASKS = """
import celery
app = celery.Celery(broker="filesystem://")
folders = dict.fromkeys(["data_folder_in", "data_folder_out"], "queue")
app.conf.broker_transport_options = {**folders, "polling_interval": 0.05}

@app.task
def refund(cents, password):
    return 600 // cents

@app.task(bind=True, max_retries=1)
def notify(self):
    if not self.request.retries:
        raise self.retry(exc=TimeoutError("mail server"), countdown=0)
"""
QUEUES = """
    import flask, tasks
    tasks.app.conf.task_always_eager = {eager}
    web = flask.Flask("shop")
    @web.post("/refunds")
    def refunds():
        tasks.refund.delay(0, "hunter22")
        tasks.notify.delay()
        return ""
    web.test_client().post("/refunds")
"""


def runs(store):
    return [event for event in stored(store, "span") if "task" in event["data"]]


@pytest.mark.parametrize("eager", [False, True], ids=["worker", "eager"])
def test_a_task_has_its_own_bundle_and_links_to_the_request_that_queued_it(store, eager):
    Path("queue").mkdir()
    Path("tasks.py").write_text(TASKS, encoding="utf-8")
    recorded(QUEUES.format(eager=eager))
    if not eager:
        command = [CRUMBS, "run", "--", sys.executable, "-m", "celery", "-A", "tasks", "worker", "-c", "1"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as worker:
            try:
                wait_for(lambda: len(runs(store)) == 3)
            finally:
                worker.terminate()
    (request,) = stored(store, "http.server")
    refund, first, second = sorted(runs(store), key=lambda run: run["name"] != "tasks.refund")
    queued = stored(store, "span", request["cid"])[0]
    assert (queued["name"], queued["parent"]) == ("queue tasks.refund", request["id"])
    assert refund["links"] == [{"cid": request["cid"], "id": queued["id"]}]
    assert (refund["status"], refund["data"]["arguments"]) == ("error", {"cents": 0, "password": "<secret>"})
    assert [event["name"] for event in stored(store, "exception", refund["cid"])] == ["ZeroDivisionError"]
    assert refund["data"]["code"] == {"tasks.py": ["refund"]}
    assert b"hunter22" not in everything_on_disk(store)
    assert [run["data"]["outcome"] for run in (first, second)] == ["retry", "success"]
    assert [event["name"] for event in stored(store, "exception", first["cid"])] == ["TimeoutError"]
