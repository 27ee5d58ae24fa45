import pytest

from tests.node.databases.programs import Run


@pytest.fixture(scope="module", params=["pg", "better-sqlite3"])
def new_address(request, new_database):
    return new_database if request.param == "pg" else lambda: "shop.db"


@pytest.fixture(scope="module")
def run(tmp_path_factory, new_address):
    return Run(tmp_path_factory, "builders.mjs", new_address())


def test_the_program_sees_the_same_results(run, new_address):
    run.assert_same_without_recorder(new_address())


@pytest.mark.parametrize("library", ["knex", "drizzle", "prisma"])
def test_a_query_has_the_applications_line_and_its_rows(run, library):
    [(_, row)] = run.at(f"{library} insert")["images"]
    assert (row["name"], row["stock"]) == (library, 1)
    assert run.at(f"{library} select")["rows"] == [row]
    assert run.at(f"{library} update")["images"] == [(row, row | {"stock": 2})]


def test_a_librarys_rollback_names_its_writes_and_its_reason(run):
    assert "unique constraint" in run.undoing(run.at("knex update"))["reason"].lower()
    assert not run.undoing(run.at("prisma update"))


def test_the_queries_of_a_list_have_the_line_of_their_transaction(run):
    assert [query["operation"] for query in run.all_at("prisma batch")] == ["DELETE", "SELECT", "COMMIT"]
