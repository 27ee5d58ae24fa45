import pytest

from tests.node.databases.programs import Run
from tests.support.redis import redis_server
from tests.support.stores import everything_on_disk


@pytest.fixture(scope="module")
def port():
    with redis_server() as number:
        yield str(number)


@pytest.fixture(scope="module")
def run(tmp_path_factory, port):
    return Run(tmp_path_factory, "redis.cjs", port)


def at(run, mark, *fields):
    events = [event["data"] for event in run.recording.events("cache") if event["data"]["caller"] == run.line(mark)]
    return [tuple(map(data.get, fields)) for data in events]


def test_the_program_sees_the_same_results(run, port):
    run.assert_same_without_recorder(port)


def test_a_read_has_its_store_key_and_outcome(run, port):
    assert at(run, "miss", "store", "key", "hit") == [(f"127.0.0.1:{port}/2", "shop:price:7", False)]
    assert at(run, "hit", "hit", "digest") == [(True, *at(run, "set", "digest")[0])]
    assert at(run, "hash", "key", "hit") == [("shop:cart:1", True)]


def test_the_commands_of_pipelines_and_transactions_have_their_own_replies(run):
    assert at(run, "pipeline", "key", "hit") == [("shop:price:7", True), ("shop:price:8", False)]
    assert at(run, "multi", "command", "digest") == [("GET", *at(run, "set", "digest")[0]), ("DEL", None)]
    assert at(run, "first", "key") + at(run, "second", "key") == [("shop:price:1",), ("shop:price:2",)]


def test_errors_are_recorded(run):
    assert "WRONGTYPE" in at(run, "wrong type", "error")[0][0]
    assert at(run, "closed", "error") == [("Error: Connection is closed.",)]


def test_credentials_and_the_clients_own_commands_are_left_out(run):
    assert b"hunter2" not in everything_on_disk(run.store)
    assert not {event["data"].get("command") for event in run.recording.events("cache")} & {"INFO", "SELECT", "CLIENT"}
