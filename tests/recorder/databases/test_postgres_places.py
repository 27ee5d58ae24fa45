"""Each statement says which database, schema and columns it is about."""

import shutil

import pytest

from tests.recorder.databases import postgres_drivers
from tests.support.databases import images, queries, recorded
from tests.support.postgres import pgbouncer
from tests.support.stores import stored

CONNECT = "import sys, contextlib\nfrom postgres_drivers import DRIVERS, connect\n"


@pytest.fixture(autouse=True)
def drivers(project):
    shutil.copy(postgres_drivers.__file__, project)


def test_a_database_has_one_name_however_it_is_reached(store, postgres, new_database):
    with pgbouncer(postgres) as pooled:
        urls = [postgres, postgres.replace("app@127.0.0.1", "app:hunter2x@localhost"), pooled, postgres, new_database()]
        source = """for driver, url in zip(DRIVERS + DRIVERS, sys.argv[1:]):
            db = connect(driver, url)
            db("CREATE TABLE IF NOT EXISTS t (v int)"), db("INSERT INTO t VALUES (1)"), db("SELECT * FROM t")
        """
        recorded(CONNECT + source, *urls)
    rows = [row["data"]["database"] for row in stored(store, "db.row")]
    assert rows == [rows[0]] * 4 + [rows[4]] and rows[0] != rows[4] and "<" not in rows[0]
    reads = queries(store, "SELECT")
    assert [read["database"] for read in reads] == rows
    assert {reads[n]["endpoint"] for n in (0, 1, 3)} == {"localhost:" + postgres.rpartition(":")[2]}


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2", "asyncpg"])
def test_the_schema_follows_the_search_path(store, postgres, driver):
    source = """db = connect(*sys.argv[1:])
db('''CREATE SCHEMA north; CREATE SCHEMA south;
      CREATE TABLE t (a int PRIMARY KEY); CREATE TABLE north.t (b int PRIMARY KEY); CREATE TABLE south.t (c int)''')
for number, change in enumerate([
    "SELECT 1", "SET search_path = north", "BEGIN; SET LOCAL search_path = south", "COMMIT",
    "SELECT set_config('search_path', 'south', false)", "RESET ALL", "CREATE TEMP TABLE t (d int)",
]):
    db(change), db(f"INSERT INTO t VALUES ({number})"), db(f"SELECT * FROM t LIMIT {number}")
"""
    recorded(CONNECT + source, driver, postgres)
    schemas = [row["data"]["schema"] for row in stored(store, "db.row")]
    assert schemas[:6] == ["public", "north", "south", "north", "south", "public"] and schemas[6].startswith("pg_temp_")
    assert [read["schema"] for read in queries(store, "SELECT") if "table" in read] == schemas
    assert [write["columns"] for write in queries(store, "INSERT")] == [[column] for column in "abcbcad"]


def test_an_insert_without_a_list_of_columns_has_its_tables_even_if_it_fails(store, postgres):
    source = """connect("psycopg", sys.argv[1])("CREATE TABLE people (login text PRIMARY KEY, age int)")
for driver in DRIVERS:
    db = connect(driver, sys.argv[1])
    for statement in ("INSERT INTO people VALUES (%s, 1)", "WITH w AS (SELECT) INSERT INTO people SELECT %s::text, 1",
                      "INSERT INTO people AS p (login) VALUES (%s)"):
        with contextlib.suppress(Exception):
            db(statement, ("x",))
"""
    recorded(CONNECT + source, postgres)
    writes = queries(store, "INSERT")
    assert [write["status"] for write in writes] == ["ok"] + ["error"] * 11
    assert [write.get("columns") for write in writes] == [["login", "age"], ["login", "age"], None] * 4


def test_a_write_that_names_its_columns_with_their_schema_has_images(store, postgres):
    recorded("""
        import sys, psycopg
        db = psycopg.connect(sys.argv[1], autocommit=True)
        db.execute("CREATE TABLE bins (id int PRIMARY KEY, n int); INSERT INTO bins VALUES (1, 1)")
        db.execute("UPDATE public.bins SET n = 2 WHERE public.bins.id = 1")
    """, postgres)  # fmt: skip
    assert images(store) == [({"id": 1, "n": 1}, {"id": 1, "n": 2})]
