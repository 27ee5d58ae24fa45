import shutil
import textwrap

import pytest

from tests.recorder.databases import postgres_drivers
from tests.support.databases import images, line_of, queries, recorded
from tests.support.stores import everything_on_disk, stored

SHOP = """
import sys
from postgres_drivers import connect
db = connect(*sys.argv[1:])
db('''CREATE TABLE orders (id serial PRIMARY KEY, code text CONSTRAINT one_code UNIQUE, total int);
      INSERT INTO orders (code, total) VALUES ('a', 10), ('b', 20)''')
"""
WRITES = ("INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE")
each_driver = pytest.mark.parametrize("driver", postgres_drivers.DRIVERS)


@pytest.fixture
def shop(postgres, project):
    shutil.copy(postgres_drivers.__file__, project)
    return lambda source, driver="psycopg": recorded(SHOP + textwrap.dedent(source), driver, postgres)


def order(id, code, total):
    return {"id": id, "code": code, "total": total}


@each_driver
def test_each_kind_of_write_has_its_rows_before_and_after(store, shop, driver):
    shop(
        """
        for begin in (True, False):
            db("BEGIN" if begin else "ALTER SEQUENCE orders_id_seq RESTART 3")
            db("UPDATE orders AS o SET total = total + %s WHERE o.code LIKE '%%' AND id <= %s", (1, 2))
            db("INSERT INTO orders (code) VALUES (%s)", ("c",))
            db("INSERT INTO orders (code) VALUES ('d'), ('e')")
            db("INSERT INTO orders (code) SELECT 'f' RETURNING id")
            db("INSERT INTO public.Orders VALUES (%s, %s)", [(70, "g"), (80, "h")])
            db("INSERT INTO orders VALUES (9, 'a', 5), (90, 'i', 6) ON CONFLICT (code) DO UPDATE SET total = 0")
            db("INSERT INTO orders VALUES (9, 'a', 5) ON CONFLICT ON CONSTRAINT one_code DO UPDATE SET total = 1")
            db("INSERT INTO orders VALUES (1, 'z', 5) ON CONFLICT DO NOTHING")
            db("UPDATE orders SET id = -id WHERE code = %s", [("g",), ("none",), ("h",)])
            db("DELETE FROM orders WHERE id IN (SELECT min(id) FROM orders WHERE id > %s)", (0,))
            db("DELETE FROM orders WHERE id = 99")
            begin and db("ROLLBACK")
        """,
        driver,
    )
    expected = [
        [(order(1, "a", 10), order(1, "a", 11)), (order(2, "b", 20), order(2, "b", 21))],
        [(None, order(3, "c", None))],
        [(None, order(4, "d", None)), (None, order(5, "e", None))],
        [(None, order(6, "f", None))],
        [(None, order(70, "g", None)), (None, order(80, "h", None))],
        [(order(1, "a", 11), order(1, "a", 0)), (None, order(90, "i", 6))],
        [(order(1, "a", 0), order(1, "a", 1))],
        [],
        [(order(70, "g", None), order(-70, "g", None)), (order(80, "h", None), order(-80, "h", None))],
        [(order(1, "a", 1), None)],
        [],
    ]
    writes = queries(store, *WRITES)
    assert [write.get("no_images") for write in writes] == [None] * 22
    assert [images(store, write) for write in writes] == expected * 2
    assert [(write["table"], write["row_count"]) for write in writes] == [("orders", len(e)) for e in expected] * 2
    assert [write["in_transaction"] for write in writes] == [True] * 11 + [False] * 11
    assert queries(store, "ROLLBACK")[0]["rolled_back"] == [write["id"] for write in writes[:11]]
    assert len(queries(store)) == 22 + 3


@each_driver
def test_a_value_is_the_same_when_written_and_when_read(store, shop, driver):
    shop(
        """
        db('''CREATE TABLE "Odd one" (a text, "B" uuid, n numeric, f float, t timestamp, d date, l int[], y bytea,
                                      PRIMARY KEY ("B", a))''')
        db('''INSERT INTO "Odd one" VALUES (%s, gen_random_uuid(), 1.50, 0.1, '2026-01-02 03:04:05.12', '2026-01-02',
                                            '{1}', '\\\\x00ff')''', ("it's 100% \\\\ é $1",))
        db('UPDATE "Odd one" SET f = 2.5')
        db('SELECT * FROM "Odd one"')
        """,
        driver,
    )
    (read,) = queries(store, "SELECT")
    (_, inserted), (before, after) = images(store)
    assert (inserted, [after]) == (before, read["rows"])
    assert (after["n"], after["y"], after["a"]) == ("1.50", "<2 bytes>", "it's 100% \\ é $1")
    assert (read["table"], read["primary_key"], read["row_count"]) == ("Odd one", ["B", "a"], 1)


@each_driver
def test_a_commit_after_a_swallowed_error_is_recorded_as_the_rollback_that_it_is(store, shop, driver):
    shop(
        """
        db("BEGIN")
        db("DELETE FROM orders WHERE id = 1")
        try:
            db("INSERT INTO orders (code) VALUES ('b')")
        except Exception:
            db("COMMIT")
        """,
        driver,
    )
    _, write, failed, end = queries(store)
    assert (failed["status"], "one_code" in failed["error"]) == ("error", True)
    assert (end["operation"], end["rolled_back"]) == ("ROLLBACK", [write["id"]])
    assert end["reason"] == "an error had aborted the transaction before its commit"


@each_driver
def test_secrets_and_personal_data_do_not_reach_the_disk(store, shop, driver):
    shop(
        """
        db("CREATE TABLE users (id serial PRIMARY KEY, name text, email text UNIQUE, password text)")
        db("INSERT INTO users (name, email, password) VALUES (%s::text, %s, %s::varchar)",
           ("Zoe Leak", "leak@x.org", "leak1"))
        db("UPDATE users SET password = %s WHERE id = %s", [("leak2", 1)])
        db("SELECT u.name AS u_name, password AS p FROM users u")
        for wrong in ("INSERT INTO users (email) VALUES ('leak@x.org')", "UPDATE users SET id = NULL"):
            try:
                db(wrong)
            except Exception:
                pass
        """,
        driver,
    )
    assert len(images(store)) == 2
    assert [line for line in everything_on_disk(store).split(b"\n") if b"leak" in line.lower()] == []


def test_tables_without_a_key_and_partitioned_ones_have_images(store, shop):
    shop("""
        db("CREATE TABLE notes (v int); INSERT INTO notes VALUES (0)")
        db("CREATE TABLE parts (v int) PARTITION BY RANGE (v); CREATE TABLE low PARTITION OF parts DEFAULT")
        for table in ("notes", "parts"):
            db("BEGIN")
            db(f"INSERT INTO {table} VALUES (1)")
            db(f"INSERT INTO {table} VALUES (2)")
            db("COMMIT")
            db(f"INSERT INTO {table} SELECT 3")
            db(f"UPDATE {table} SET v = 4 WHERE v = 1")
    """)
    assert images(store) == [(None, {"v": 1}), (None, {"v": 2}), (None, {"v": 3}), ({"v": 1}, {"v": 4})] * 2


def test_rows_and_images_are_capped_and_counted(store, shop):
    shop("""
        db("INSERT INTO orders (code) SELECT repeat('x ', n * 20) FROM generate_series(1, 120) n")
        db("UPDATE orders SET total = 0")
        db("SELECT id FROM orders")
    """)
    *writes, read = queries(store, "SELECT", *WRITES)
    assert [(write["row_count"], len(images(store, write))) for write in writes] == [(120, 100), (122, 100)]
    assert {write["no_images"] for write in writes} == {"only 100 of the rows are kept"}
    assert images(store, writes[0])[-1][1]["code"].endswith("<cut: over 4000 characters in all>")
    assert (read["row_count"], len(read["rows"])) == (122, 20)


def test_other_writes_say_why_they_have_no_images(store, shop):
    shop("""
        db("UPDATE orders SET total = o.total FROM orders o WHERE o.id = orders.id")
        db("WITH one AS (SELECT 1) UPDATE orders SET total = 1")
        db("UPDATE orders SET total = 1; UPDATE orders SET total = 2")
        db("UPDATE orders SET total = 1 WHERE random() < 2")
        db("BEGIN ISOLATION LEVEL SERIALIZABLE"), db("DELETE FROM orders"), db("COMMIT")
        db("TRUNCATE orders")
    """)
    single = "only a single-table INSERT, UPDATE or DELETE has images"
    reasons = [*[single] * 3, "the condition calls a volatile function", "the transaction is serializable", single]
    assert ([write["no_images"] for write in queries(store, *WRITES)], images(store)) == (reasons, [])


def test_a_row_that_another_transaction_changed_during_the_wait_is_not_shown_as_it_was(store, shop):
    shop("""
        import threading, time
        other = connect(*sys.argv[1:])
        other("BEGIN"), other("UPDATE orders SET total = 11 WHERE id = 1")
        def commit():
            while not other("SELECT 1 FROM pg_locks WHERE NOT granted")[0]:
                time.sleep(0.01)
            other("COMMIT")
        threading.Thread(target=commit).start()
        db("UPDATE orders SET total = 12 WHERE id = 1")
    """)
    write = queries(store, "UPDATE")[1]
    assert images(store, write) == [(order(1, "a", 10), order(1, "a", 12))]
    assert write["no_images"] == "another transaction was changing these rows, so `before` may be out of date"


def test_the_setting_turns_all_extra_reads_off(store, shop, monkeypatch):
    monkeypatch.setenv("CRUMBS_ROW_IMAGES", "0")
    result = shop("""
        other = connect(*sys.argv[1:])
        for statement in ("UPDATE orders SET total = 1", "SELECT * FROM orders"):
            db(statement)
            print(other("SELECT query FROM pg_stat_activity WHERE state = 'idle' AND datname = current_database()")[0])
    """)
    assert result.stdout == "[('UPDATE orders SET total = 1',)]\n[('SELECT * FROM orders',)]\n"
    assert (queries(store, "UPDATE")[0]["no_images"], images(store)) == ("row images are switched off", [])


def test_psycopg_in_its_other_modes(store, shop):
    shop("""
        import psycopg
        from psycopg import rows, sql
        db = psycopg.connect(sys.argv[2], row_factory=rows.dict_row)
        with db.transaction():
            update = sql.SQL("UPDATE {} SET total = %(n)s WHERE id = %(n)s").format(sql.Identifier("orders"))
            db.execute(update, {"n": 1})
            with db.transaction(force_rollback=True):
                psycopg.RawCursor(db).execute("DELETE FROM orders WHERE id = $1", [2])
        assert db.execute(b"SELECT code FROM orders WHERE id = 2").fetchall() == [{"code": "b"}]
        assert len(list(db.cursor().stream("SELECT id FROM orders"))) == 2
        with db.cursor("named") as cursor:
            assert len(cursor.execute("SELECT total FROM orders").fetchall()) == 2
        with db.pipeline():
            db.execute("DELETE FROM orders")
        with db.cursor().copy("COPY orders (code) FROM STDIN") as copy:
            copy.write_row(["c"])
        db.close()
    """)
    found = queries(store)[1:]
    assert " ".join(query["operation"] for query in found) == (
        "UPDATE SAVEPOINT DELETE ROLLBACK RELEASE COMMIT SELECT SELECT SELECT DELETE COPY ROLLBACK"
    )
    assert images(store) == [(order(1, "a", 10), order(1, "a", 1)), (order(2, "b", 20), None)]
    assert (found[0]["caller"], found[3]["rolled_back"]) == (line_of("execute(update"), [found[2]["id"]])
    assert (found[6]["rows"], found[9]["no_images"]) == ([{"code": "b"}], "the statement is part of a pipeline")
    assert found[-1]["rolled_back"] == [found[9]["id"], found[10]["id"]]


def test_psycopg2_with_its_extras(store, shop):
    shop("""
        import psycopg2.extras as extras, psycopg2
        db = psycopg2.connect(sys.argv[2], cursor_factory=extras.RealDictCursor)
        db.autocommit = True
        try:
            with db, db.cursor() as cursor:  # a transaction in spite of autocommit
                cursor.execute("DELETE FROM orders WHERE id IN %s", [(1, 9)])
                extras.execute_values(cursor, "INSERT INTO orders (code) VALUES %s", [("c",), ("d",)])
                raise KeyError
        except KeyError:
            pass
        for factory in (None, extras.DictCursor, extras.NamedTupleCursor):
            cursor = db.cursor(cursor_factory=factory)
            cursor.execute("SELECT code FROM orders ORDER BY id")
            assert cursor.rownumber == 0 and [*map(len, cursor)] == [1, 1] and isinstance(cursor, factory or object)
        with db.cursor("named", withhold=True) as cursor:
            cursor.execute("SELECT code FROM orders ORDER BY id")
            assert cursor.fetchone() == {"code": "a"}
    """)
    assert [len(images(store, write)) for write in queries(store, *WRITES)] == [1, 2]
    assert len(queries(store, "ROLLBACK")[0]["rolled_back"]) == 2
    assert [read.get("rows") for read in queries(store, "SELECT")] == [*[[{"code": "a"}, {"code": "b"}]] * 3, None]


@pytest.mark.parametrize("cache", [100, 0])
def test_asyncpg_pools_prepared_statements_and_cursors(store, shop, cache):
    shop(f"""
        import asyncio, asyncpg, contextlib
        async def main():
            async with asyncpg.create_pool(sys.argv[2], min_size=1, statement_cache_size={cache}) as pool:
                assert await pool.fetchval("INSERT INTO orders (code) VALUES ($1) RETURNING id", "c") == 3
                assert await pool.fetchrow("SELECT * FROM orders WHERE id = $1", 9) is None
                async with pool.acquire() as db, db.transaction():
                    change = await db.prepare("UPDATE orders SET total = $2 WHERE id = $1 RETURNING total")
                    assert await change.fetchval(1, 5) == 5
                    await change.executemany([(2, 6)])
                    assert len([row async for row in db.cursor("SELECT id FROM orders", prefetch=1)]) == 3
                async with pool.acquire() as db:
                    with contextlib.suppress(asyncpg.UndefinedColumnError):
                        await db.prepare("SELECT nothing FROM orders")
        asyncio.run(main())
    """)
    found = queries(store)[1:]
    assert [(query["operation"], query.get("row_count"), query["status"]) for query in found] == [
        ("INSERT", 1, "ok"),
        ("SELECT", 0, "ok"),
        ("UPDATE", 1, "ok"),
        ("UPDATE", 1, "ok"),
        ("SELECT", None, "ok"),
        ("COMMIT", None, "ok"),
        ("SELECT", None, "error"),
    ]
    assert [query["caller"] for query in found[:3]] == [line_of(text) for text in ("$1) RET", "fetchrow", "(1, 5)")]
    assert [row["data"]["key"] for row in stored(store, "db.row")] == [{"id": 3}, {"id": 1}, {"id": 2}]
