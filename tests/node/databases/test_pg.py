import psycopg
import pytest

from tests.node.databases.programs import Run
from tests.support.postgres import pgbouncer
from tests.support.processes import wait_for
from tests.support.stores import everything_on_disk

PEN = {"id": 1, "name": "pen", "stock": 5}


@pytest.fixture(scope="module")
def url(new_database):
    return new_database()


@pytest.fixture(scope="module")
def run(tmp_path_factory, url):
    with pgbouncer(url) as pooled:
        return Run(tmp_path_factory, "pg.cjs", url, pooled)


def test_the_program_sees_the_same_results_and_stacks(run, new_database):
    with pgbouncer(url := new_database()) as pooled:
        run.assert_same_without_recorder(url, pooled)


def test_each_kind_of_write_has_its_parameters_count_and_rows(run):
    insert, update = run.at("insert"), run.at("update")
    assert (insert["params"], insert["row_count"], insert["images"]) == (["pen", 5], 1, [(None, PEN)])
    assert update["images"] == [(PEN, PEN | {"stock": 3})]
    assert [update["changes"][0][field] for field in ("key", "schema")] == [{"id": 1}, "public"]
    assert run.at("upsert")["images"] == [(PEN | {"stock": 3}, PEN | {"stock": 9})]
    assert [(before["name"], after) for before, after in run.at("delete")["images"]] == [("n1", None)]
    assert run.at("keyless")["images"] == [({"text": "a"}, {"text": "b"})]
    many = run.at("many")
    assert (many["row_count"], len(many["rows"]), len(many["images"])) == (150, 20, 100)


def test_a_value_is_the_same_when_written_and_when_read(run):
    [(_, written)] = run.at("written")["images"]
    assert (run.at("read")["rows"], run.at("read")["primary_key"]) == ([written], ["id"])
    assert (written["id"], written["price"], written["counts"]) == (str(2**60 + 1), "1.50", [[1], [2]])


def test_every_way_to_call_is_recorded(run):
    assert [len(run.at(mark)["images"]) for mark in ("converted", "callback", "emitter")] == [1, 1, 1]
    assert run.at("named")["rows"] == [{"name": "pen"}]
    assert (run.at("cursor")["row_count"], run.at("cursor")["rows"][0]) == (3, {"id": 1})
    assert run.at("stream")["row_count"] == 147
    assert run.at("unsent")["status"] == "error"


@pytest.mark.parametrize(
    ("mark", "reason"),
    [
        ("many", "only 100 of the rows are kept"),
        ("joined", "only a single-table INSERT, UPDATE or DELETE has images"),
        ("stream", "the statement belongs to a cursor or a stream"),
        ("serializable", "the transaction is serializable"),
        ("unreadable", "the rows could not be read (SQLSTATE 42501)"),
    ],
)
def test_a_write_without_images_says_why(run, mark, reason):
    assert run.at(mark)["no_images"] == reason


def test_the_fate_of_each_write_is_recorded(run):
    assert not run.undoing(run.at("kept"))
    assert run.undoing(run.at("undone"))["statement"] == "ROLLBACK TO a"
    assert "violates check constraint" in run.at("failed")["error"]
    assert run.undoing(run.at("aborted"))["reason"] == "an error had aborted the transaction before its commit"
    assert run.undoing(run.at("serializable"))["reason"] == "the connection was closed without a commit"
    assert "terminating connection" in run.at("terminated")["error"]


def test_the_statements_of_a_pipeline_keep_their_own_results(run):
    _, delete, division, rollback, select = run.all_at("pipeline")
    assert (delete["no_images"], rollback["rolled_back"]) == ("the statement is part of a pipeline", [delete["id"]])
    assert (division["status"], select["rows"]) == ("error", [{"id": 1}])


def test_writers_behind_a_pooler_never_get_each_others_changes(run):
    for write in run.all_at("writers"):
        assert write["images"] or write["no_images"]
        assert all(after["n"] - before["n"] == write["params"][0] for before, after in write["images"])
    assert run.at("pooled")["images"] == [({"id": 0, "n": 144}, {"id": 0, "n": 0})]
    assert run.at("pooled")["database"] == run.at("insert")["database"]


def test_callbacks_on_a_shared_connection_stay_in_their_requests(run):
    for path in ("/a", "/b", "/c"):
        events = run.recording.events()
        [request] = [event for event in events if event["kind"] == "http.server" and event["name"].endswith(path)]
        inside = [event for event in events if event["kind"] == "db.query" and event.get("parent") == request["id"]]
        assert [event["data"]["params"] for event in inside] == [[path]] * 3


def test_a_write_that_the_program_does_not_wait_for_is_still_made(run, url):
    with psycopg.connect(url, autocommit=True) as db:
        wait_for(lambda: db.execute("SELECT count(*) FROM log WHERE text LIKE 'before %'").fetchone() == (2,))


def test_secrets_do_not_reach_the_store(run):
    assert b"hunter2" not in everything_on_disk(run.store)
