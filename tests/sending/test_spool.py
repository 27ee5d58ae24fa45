"""The spool and its delivery, in this process, to a real server."""

import os
import random
import threading
import time
from pathlib import Path

import orjson
import pytest
from click.testing import CliRunner

from crumbs_core.storage.files.store import FileStore
from crumbs_core.storage.interface import RedactedEvent
from crumbs_core.storage.project_tags import project_tag, tag_in
from crumbs_core.storage.remote import batches
from crumbs_core.storage.remote.delivery import Delivery
from crumbs_core.storage.remote.errors import RemoteError
from crumbs_core.storage.remote.sending import SendingStore, open_for_recording
from crumbs_core.storage.remote.spool import Spool
from crumbs_ingest.pipeline.pipeline import Pipeline
from crumbs_mcp._admin.setup.team_checkup import TeamCheckup
from crumbs_mcp._cli.commands.send import command as send
from tests.sending.conftest import KEY, TOKENS
from tests.support.stores import T0, attached, event, stored, write


def lines(cid, *names, kind="note", **fields):
    made = (RedactedEvent(name, T0, {"kind": kind, "name": name, "data": {}} | fields) for name in names)
    return batches.encode(batches.SentEvent(cid, one) for one in made)


def names(server, cid):
    return [event["name"] for event in sorted(stored(server.store, cid=cid), key=lambda event: event["seq"])]


def sender():
    return open_for_recording()[0]


@pytest.fixture
def spool(proxy, project):
    return Spool(project / "spool" / "one", proxy.url, None)


@pytest.fixture
def delivery(proxy):
    return Delivery(sender().writing)


def test_a_batch_whose_reply_was_lost_arrives_once(server, proxy, spool, delivery):
    spool.add(lines("once", "a", "b"))
    proxy.fault = lambda body: "lose"
    with pytest.raises(RemoteError):
        delivery.empty(spool)
    spool.add(lines("once", "c"))
    proxy.fault = lambda body: None
    delivery.empty(spool)
    assert (names(server, "once"), spool.names()) == (["a", "b", "c"], [])


def test_many_senders_share_a_spool_and_each_keeps_its_order(server, proxy):
    def work(number):
        outbox = sender().outbox
        for step in range(15):
            outbox.add(lines(f"worker-{number}", str(step)))
        assert outbox.finish(60)

    threads = [threading.Thread(target=work, args=(number,)) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [names(server, f"worker-{number}") for number in range(4)] == [list(map(str, range(15)))] * 4
    assert b"".join(proxy.bodies).count(b"\n") == 60


def test_a_flush_waits_out_the_pause_that_the_server_asks_for(server, proxy):
    times = []
    proxy.fault = lambda body: times.append(time.monotonic()) or (len(times) == 1 and (429, {"retry-after": "1"}))
    outbox = sender().outbox
    outbox.add(lines("paused", "a"))
    assert outbox.finish(60)
    assert (names(server, "paused"), len(times), outbox.warning()) == (["a"], 2, "")
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize("status", [400, 401, 403, 404, 413, 426, 500, 503])
def test_a_server_that_refuses_everything_costs_no_event(proxy, spool, delivery, status):
    spool.add(lines("kept", "a", "b", "c"))
    proxy.fault = lambda body: (status, {})
    for _ in range(4):
        with pytest.raises(RemoteError):
            delivery.empty(spool)
    assert spool.read(*spool.names()) == (lines("kept", "a", "b", "c"), True)


def test_an_event_that_can_never_be_stored_becomes_a_gap_and_blocks_nothing(server, proxy, spool, delivery):
    spool.add([*lines("bad", "a"), *lines("bad", "b", status=7), b"junk\n", *lines("bad", "fatal", "c")])
    proxy.fault = lambda body: b'"name":"fatal"' in body and b"junk" not in body and (500, {})
    for _ in range(2):
        with pytest.raises(RemoteError):
            delivery.empty(spool)
    delivery.empty(spool)
    assert names(server, "bad") == ["a", "events lost", "events lost", "c"]
    assert spool.losses()[:2] == (3, 3)


def test_a_batch_that_is_too_large_is_split_and_only_an_attachment_is_given_up(server, proxy):
    proxy.fault = lambda body: len(body) > 2000 and (413, {})
    store = sender()
    write(store, "large", *[event("note", "small")] * 40, attached(["word"] * 1000))
    assert store.outbox.finish(60)
    assert names(server, "large") == ["small"] * 40 + ["data"]
    assert stored(server.store, "attachment", "large")[0]["attachment"].startswith("<dropped: ")
    assert not store.outbox.is_confirmed(store.outbox.ticket, forgive=True)
    assert store.outbox.is_confirmed(store.outbox.ticket)
    assert "not stored whole" in store.outbox.warning()


def test_damaged_files_give_up_their_whole_lines_and_are_reported(server, spool, delivery):
    many = [random.Random(number).randbytes(20).hex() for number in range(50)]
    for batch in (many, ["garbled"], ["last"]):
        spool.add(lines("torn", *batch))
    torn, garbled, _ = (spool.folder / name for name in spool.names())
    os.truncate(torn, torn.stat().st_size // 2)
    garbled.write_bytes(bytes(100))
    delivery.empty(spool)
    *first, last = names(server, "torn")
    assert (first, last) == (many[: len(first)], "last")
    assert first
    assert "a file of the spool was damaged" in [gap["data"]["reason"] for gap in stored(server.store, "gap")]


def test_a_full_spool_keeps_its_bound_and_the_failures_and_says_what_it_dropped(server, spool, delivery):
    spool.limit = 60_000
    spool.add(lines("long-run", "run", kind="http.server", phase="start"))
    for number in range(100):
        status = "error" if number % 25 == 0 else "ok"
        spool.add(lines(f"full-{number}", "run", kind="http.server", status=status, service="crowded"))
        assert sum(spool.sizes().values()) <= spool.limit
    spool.add(lines("long-run", "run", kind="http.server", status="error"))
    delivery.empty(spool)
    events = [event for event in stored(server.store) if event.get("service") == "crowded"]
    arrived = {int(event["cid"][5:]) for event in events if event["kind"] == "http.server"}
    assert arrived >= {0, 25, 50, 75, 99}
    [report] = [event["data"] for event in events if event["kind"] == "gap"]
    assert report == {"reason": "the spool was full", "lost": 101 - len(arrived)}
    assert names(server, "long-run") == ["events lost", "run"]


def test_a_spool_full_of_failures_keeps_the_newest(server, spool, delivery):
    spool.limit = 30_000
    for number in range(40):
        noise = {"noise": random.Random(number).randbytes(3000).hex()}
        spool.add(lines(f"failed-{number}", "run", kind="http.server", status="error", data=noise))
        assert sum(spool.sizes().values()) <= spool.limit
    delivery.empty(spool)
    assert (names(server, "failed-0"), names(server, "failed-39")) == ([], ["run"])


def test_without_any_folder_batches_wait_in_memory(server, proxy, delivery):
    Path("file").touch()
    spool = Spool(Path("file/spool/one"), proxy.url, 10**6)
    spool.add(lines("in-memory", "a"))
    delivery.empty(spool)
    assert (names(server, "in-memory"), spool.is_in_memory) == (["a"], False)


def test_a_spool_goes_to_its_own_project_only_whatever_became_of_the_token(project, monkeypatch):
    shop, bank = (f"crumbs_w_{project_tag(name)}_" for name in ("shop", "bank"))

    def store(token, url="http://127.0.0.1:1", service="web"):
        monkeypatch.setenv("CRUMBS_WRITE_TOKEN", token)
        monkeypatch.setenv("CRUMBS_SERVICE", service)
        return SendingStore(url)

    def leave(store, name):
        store._spool(project / ".crumbs/spool" / store._spool_names()[-1]).add(lines("cid", name))

    def takes(store, **options):
        batches = [spool.read(name)[0] for spool in store.spools(**options) for name in spool.names()]
        return [orjson.loads(line)["id"] for [line] in batches]

    leave(store(shop + "old"), "shop's")
    leave(store("mistyped"), "unknown")
    assert takes(store(shop + "rotated")) == ["unknown", "shop's"]
    assert takes(store(shop + "rotated", service="worker")) == ["shop's"]
    assert takes(store(bank + "other", service="ledger")) == []
    assert takes(store(bank + "other", service="ledger"), of_any_service=True) == ["unknown"]
    assert takes(store("a-folder's", service="worker")) == ["unknown"]
    elsewhere = "http://127.0.0.1:2"
    assert takes(store(shop + "of-that-server", elsewhere), of_any_service=True) == []
    assert takes(store("mistyped", elsewhere), of_any_service=True) == []
    assert takes(store(shop + "old", elsewhere)) == ["shop's"]
    leave(store(shop + "of-that-server"), "misdirected")
    assert takes(store(shop + "of-that-server", elsewhere)) == []
    assert tag_in(shop[:12] + "x" + shop[13:]) is None


def test_send_takes_the_spool_of_another_url_only_when_it_is_named(server, proxy, project):
    mistyped = Spool(project / ".crumbs/spool/another-url", "http://127.0.0.1:1", None)
    mistyped.add(lines("mistyped-url", "a"))
    advice = CliRunner().invoke(send).stderr
    assert f"`crumbs send --also {mistyped.folder}`" in advice and mistyped.names()
    assert "is no spool" in str(CliRunner().invoke(send, ["--also", str(project)]).exception)
    assert CliRunner().invoke(send, ["--also", str(mistyped.folder)]).stdout.startswith("Sent 1 event")
    assert (names(server, "mistyped-url"), mistyped.names()) == (["a"], [])


def test_a_url_that_is_none_records_locally_and_says_so(monkeypatch):
    monkeypatch.setenv("CRUMBS_URL", "crumbs.example.com")
    store, complaint = open_for_recording()
    assert isinstance(Pipeline(store).store, FileStore)
    assert "CRUMBS_URL must begin with http" in complaint


def problems(monkeypatch, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    checks = TeamCheckup(SendingStore(os.environ["CRUMBS_URL"])).checks()
    return {check.topic: check.text for check in checks if check.problem}


def test_doctor_checks_the_key_the_tokens_the_version_and_the_spool(proxy, project, monkeypatch):
    write_token, read_token = TOKENS.values()
    assert "`crumbs forget` for an email address misses" in problems(monkeypatch)["Key"]
    assert "is not the server's" in problems(monkeypatch, CRUMBS_KEY="another-key")["Key"]
    assert problems(monkeypatch, CRUMBS_KEY=KEY, CRUMBS_READ_TOKEN=read_token) == {}
    assert KEY.encode() not in b"".join(proxy.bodies)
    swapped = problems(monkeypatch, CRUMBS_WRITE_TOKEN=read_token, CRUMBS_READ_TOKEN=write_token)
    assert "holds a read token" in swapped["Sending"]
    assert "holds a write token" in swapped["Reading"]
    proxy.headers = {"crumbs-protocol": "99"}
    assert "Upgrade the server" in problems(monkeypatch, **TOKENS)["Server"]
    Spool(project / ".crumbs/spool" / sender()._spool_names()[-1], proxy.url, None).add(lines("cid", "a"))
    assert "`crumbs send` sends them" in problems(monkeypatch)["Spool"]
    assert f"another server, {proxy.url}" in problems(monkeypatch, CRUMBS_URL=proxy.url + "/other")["Spool"]
