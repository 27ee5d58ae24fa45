import pytest

from tests.node.databases.programs import Run
from tests.support.mysql import mysql_server
from tests.support.stores import everything_on_disk


@pytest.fixture(scope="module")
def new_mysql():
    with mysql_server() as create:
        yield create


@pytest.fixture(scope="module")
def run(tmp_path_factory, new_mysql):
    return Run(tmp_path_factory, "mysql.cjs", new_mysql())


def test_the_program_sees_the_same_results_and_stacks(run, new_mysql):
    run.assert_same_without_recorder(new_mysql())


def test_a_write_has_its_table_parameters_and_count(run):
    insert = run.at("insert")
    assert (insert["system"], insert["table"], insert["params"][0], insert["row_count"]) == ("mysql", "items", "pen", 1)
    assert insert["database"].startswith("localhost:")
    assert insert["no_images"]
    assert ("'ink'" in run.at("expanded")["statement"], run.at("expanded")["row_count"]) == (True, 2)


@pytest.mark.parametrize("mark", ["execute", "waiting", "callback", "stream"])
def test_every_way_to_read_has_its_line_and_rows(run, mark):
    assert (run.at(mark)["rows"], run.at(mark)["row_count"]) == ([{"id": 1, "name": "pen"}], 1)


def test_swallowed_errors_are_recorded(run):
    assert "Duplicate entry" in run.at("duplicate")["error"]
    assert "doesn't exist" in run.at("missing")["error"]


def test_the_fate_of_each_write_is_recorded(run):
    assert (run.at("kept")["in_transaction"], run.undoing(run.at("kept"))) == (True, None)
    assert run.undoing(run.at("undone"))["statement"] == "ROLLBACK"
    assert run.undoing(run.at("forgotten"))["reason"] == "the connection was closed without a commit"


def test_secrets_do_not_reach_the_store(run):
    assert b"hunter2" not in everything_on_disk(run.store)
