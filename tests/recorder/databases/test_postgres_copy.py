"""Each COPY and procedure call is one event, with its count or its error."""

import textwrap

import pytest

from tests.support.databases import queries, recorded
from tests.support.stores import stored

SETUP = """
import asyncio, io, sys, asyncpg, psycopg, psycopg2
from contextlib import suppress
psycopg.connect(sys.argv[1], autocommit=True).execute('''
    CREATE TABLE bins (id int PRIMARY KEY);
    CREATE FUNCTION share(parts int) RETURNS int LANGUAGE sql AS 'SELECT 12 / parts';
    CREATE PROCEDURE clear(parts int) LANGUAGE sql AS 'DELETE FROM bins WHERE id < 12 / parts' ''')
"""
COPIES = [("COPY", "ok", 2), ("COPY", "error", None), ("COPY", "ok", 2)]
CALLS = [("CALL", "ok", None), ("CALL", "error", None)]
PROGRAMS = {
    "psycopg2": """
        db = psycopg2.connect(sys.argv[1])
        db.autocommit = True
        cursor = db.cursor()
        cursor.copy_from(io.StringIO("1\\n2\\n"), "bins", columns=["id"])
        with suppress(psycopg2.Error):
            cursor.copy_expert("COPY bins FROM STDIN", io.StringIO("1\\n"))
        cursor.copy_to(io.StringIO(), table="bins")
        for parts in (1, 0):
            with suppress(psycopg2.Error):
                cursor.execute("CALL clear(%s)", [parts])
        assert cursor.callproc("share", [4]) == [4] and cursor.fetchall() == [(3,)]
        with suppress(psycopg2.Error):
            cursor.callproc("share", {"parts": 0})
    """,
    "psycopg": """
        cursor = psycopg.connect(sys.argv[1], autocommit=True).cursor()
        for _ in range(2):
            with suppress(psycopg.Error), cursor.copy("COPY bins FROM STDIN") as copy:
                copy.write("1\\n2\\n")
        with cursor.copy(statement="COPY bins TO STDOUT") as copy:
            assert len(list(copy)) == 2
        for parts in (1, 0):
            with suppress(psycopg.Error):
                cursor.execute("CALL clear(%s)", [parts])
        cursor.execute("SELECT share(4)")
        with suppress(psycopg.Error):
            list(cursor.stream("SELECT share(n) FROM generate_series(1, 0, -1) n"))
    """,
    "async psycopg": """
        async def main():
            cursor = (await psycopg.AsyncConnection.connect(sys.argv[1], autocommit=True)).cursor()
            for _ in range(2):
                with suppress(psycopg.Error):
                    async with cursor.copy("COPY bins FROM STDIN") as copy:
                        await copy.write("1\\n2\\n")
            async with cursor.copy("COPY bins TO STDOUT") as copy:
                assert len([line async for line in copy]) == 2
            for parts in (1, 0):
                with suppress(psycopg.Error):
                    await cursor.execute("CALL clear(%s)", [parts])
            await cursor.execute("SELECT share(4)")
            with suppress(psycopg.Error):
                [row async for row in cursor.stream("SELECT share(n) FROM generate_series(1, 0, -1) n")]
        asyncio.run(main())
    """,
    "asyncpg": """
        async def main():
            db = await asyncpg.connect(sys.argv[1])
            await db.copy_records_to_table("bins", records=[(1,), (2,)], schema_name="public")
            with suppress(asyncpg.PostgresError):
                await db.copy_to_table("bins", source=io.BytesIO(b"1\\n"))
            await db.copy_from_table("bins", output=io.BytesIO())
            for statement in ("CALL clear($1)", "SELECT share($1)"):
                for parts in (1, 0):
                    with suppress(asyncpg.PostgresError):
                        await db.execute(statement, parts)
        asyncio.run(main())
    """,
}


@pytest.mark.parametrize("driver", PROGRAMS)
def test_copies_and_calls_are_recorded_with_their_errors(store, postgres, driver):
    recorded(SETUP + textwrap.dedent(PROGRAMS[driver]), postgres)
    found = queries(store)[1:]
    assert [(query["operation"], query["status"], query.get("row_count")) for query in found] == [
        *COPIES,
        *CALLS,
        ("SELECT", "ok", 1),
        ("SELECT", "error", None),
    ]
    assert [query["table"] for query in found[:3]] == ["bins"] * 3
    assert [event["name"] for event in stored(store, "db.query")][4:6] == ["CALL clear"] * 2
    assert "duplicate key" in found[1]["error"] and "division by zero" in found[-1]["error"]
    assert all(query["caller"].startswith("app.py:") for query in found)


def test_a_copy_keeps_its_first_rows_and_no_secret(store, postgres):
    recorded(SETUP + r"""
secrets = (f"zq{word}xj" for word in "aa bb cc dd ee ff gg hh ii jj".split())
cursor = psycopg.connect(sys.argv[1], autocommit=True).cursor()
cursor.execute("CREATE TABLE users (id int, plan text, password varchar(6), name text)")
with cursor.copy("COPY users FROM STDIN") as copy:
    copy.write_row((1, "free", next(secrets), next(secrets)))
async def main():
    db = await asyncpg.connect(sys.argv[1])
    await db.copy_records_to_table("users", records=[(next(secrets), 2)], columns=["password", "id"])
asyncio.run(main())
for line in ("3\tpaid\t{}\t{}\textra", "3\tpaid\t{}-and-more\t{}"):
    db = psycopg2.connect(sys.argv[1])
    with suppress(psycopg2.DataError):
        db.cursor().copy_from(io.StringIO(line.format(next(secrets), next(secrets))), "users")
""", postgres)  # fmt: skip
    by_row, by_records, *failed = queries(store, "COPY")
    assert [(row["id"], row["plan"], row["password"]) for row in by_row["params"]] == [(1, "free", "<secret>")]
    assert by_records["params"] == [{"password": "<secret>", "id": 2}]
    assert ["COPY users, line 1" in query["error"] for query in failed] == [True, True]
    assert [event for event in stored(store) if "zq" in str(event["data"])] == []


def test_a_copy_or_a_procedure_that_wrote_is_undone_by_a_rollback(store, postgres):
    recorded(SETUP + """
db = psycopg2.connect(sys.argv[1])
cursor = db.cursor()
cursor.copy_from(io.StringIO("1"), "bins")
db.commit()
for parts in (100, 1):  # only the second finds a row
    cursor.execute("CALL clear(%s)", [parts])
    db.rollback()
""", postgres)  # fmt: skip
    copy, commit, idle, wrote, rollback = queries(store)[1:]
    assert (copy["in_transaction"], commit["operation"], "in_transaction" in idle) == (True, "COMMIT", False)
    assert rollback["rolled_back"] == [wrote["id"]]
