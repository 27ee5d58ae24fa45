import pytest

from tests.node.databases.programs import Run
from tests.support.stores import everything_on_disk

PEN = {"id": 1, "name": "pen", "stock": 5, "photo": None}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return Run(tmp_path_factory, "sqlite.cjs")


def test_the_program_sees_the_same_results_and_stacks(run):
    run.assert_same_without_recorder()


def test_each_kind_of_write_has_its_parameters_count_and_rows(run):
    insert, update = run.at("insert"), run.at("update")
    assert (insert["params"], insert["row_count"], insert["images"]) == (["pen", 5], 1, [(None, PEN)])
    assert (update["params"], update["images"]) == ({"n": 2, "name": "pen"}, [(PEN, PEN | {"stock": 3})])
    assert update["changes"][0]["key"] == {"id": 1}
    assert update["changes"][0]["database"] == update["database"]
    assert "/shop.db#" in update["database"]
    assert run.at("large")["images"][0][1]["stock"] == str(2**60)
    assert run.at("bound")["images"][0][1]["photo"] == "<9000 bytes>"
    assert [row["operation"] for row in run.at("upsert")["changes"]] == ["UPDATE"]
    assert [(before["name"], after) for before, after in run.at("exec")["images"]] == [("ink", None)]


def test_rows_are_the_same_however_they_are_fetched(run):
    reads = [(query["rows"], query["row_count"], query["primary_key"]) for query in run.all_at("reads")]
    assert reads == [([{"id": 1, "name": "pen"}], 1, ["id"])] * 5
    assert run.at("pluck")["rows"] == [{"id": 1}]


def test_a_function_that_is_handed_the_statement_gives_its_callers_line(run):
    assert run.at("wrapped")["statement"] == "SELECT name FROM items"


def test_swallowed_errors_are_recorded(run):
    assert run.at("duplicate")["error"] == "SqliteError: UNIQUE constraint failed: items.name"
    assert run.at("unbindable")["error"].startswith("TypeError: SQLite3 can only bind")
    assert (run.at("missing")["status"], run.at("missing")["table"]) == ("error", "nowhere")


def test_the_fate_of_each_write_is_recorded(run):
    assert run.undoing(run.at("inner"))["reason"].startswith("after SqliteError: CHECK constraint failed")
    assert run.at("outer")["in_transaction"]
    assert not run.undoing(run.at("outer"))
    assert run.undoing(run.at("forgotten"))["reason"] == "the connection was dropped without a commit"


def test_further_runs_of_a_statement_are_counted_and_a_rollback_names_only_its_own(run):
    folded = {query["folded"]: query for query in run.all_at("repeated") if "folded" in query}
    assert (len(run.all_at("repeated")), sorted(folded)) == (302, [7, 100])
    assert run.undoing(folded[7])
    assert not run.undoing(folded[100])


def test_secrets_do_not_reach_the_store(run):
    assert run.at("unlisted")["columns"] == ["id", "password"]
    assert b"hunter2" not in everything_on_disk(run.store)
