"""The same program with and without the recorder."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.recorder.databases.postgres_drivers import DRIVERS
from tests.support.databases import images, queries, recorded
from tests.support.processes import python


def assert_same(program, driver, new_database, *arguments):
    command = [sys.executable, Path(__file__).with_name(program), driver]
    bare, watched = (
        subprocess.run([*command, new_database(), *more], capture_output=True, encoding="utf-8", timeout=120)
        for more in (arguments, [*arguments, "record"])
    )
    assert (bare.returncode, bare.stderr, watched.stderr) == (0, "", "")
    assert watched.stdout.splitlines() == bare.stdout.splitlines()


@pytest.mark.parametrize("driver", DRIVERS)
def test_results_errors_and_locks_are_the_same(store, new_database, driver):
    assert_same("postgres_program.py", driver, new_database)
    assert len(images(store)) > 20


@pytest.mark.parametrize("driver", DRIVERS)
def test_random_statements_give_the_same_results_notices_and_final_database(store, new_database, driver):
    assert_same("postgres_random.py", driver, new_database, "1", "400")
    assert len(images(store)) > 10


def test_the_drivers_objects_and_the_applications_adapters_are_the_same(store, postgres):
    source = """
        import inspect, pickle, sys, asyncpg, psycopg, psycopg2, psycopg2.extensions as base, psycopg2.extras as extras
        class Mine(extras.DictCursor):
            def __init_subclass__(cls):
                print("subclassed")
        class Counted:
            def __conform__(self, protocol):
                print("adapted")
                return base.adapt(1)
        db = psycopg2.connect(sys.argv[1])
        db.cursor().execute("CREATE TEMP TABLE t (v int, w text); INSERT INTO t VALUES (1, 'a')")
        base.register_type(base.BYTES, db)
        made = [db.cursor(), db.cursor(cursor_factory=Mine), db.cursor(cursor_factory=lambda *a: Mine(*a)), Mine(db)]
        for cursor in made:
            cursor.execute(query="UPDATE t SET w = 'b' WHERE v = %s RETURNING *", vars=[Counted()])
            print(type(cursor), dir(cursor), pickle.loads(pickle.dumps(cursor.fetchall())), cursor.execute.__doc__)
        print(type(db), dir(db), type(psycopg2.connect(sys.argv[1], connection_factory=extras.LoggingConnection)))
        print(pickle.loads(pickle.dumps(base.cursor.execute)) is base.cursor.execute)
        made[0].execute("DELETE FROM t")
        for wrong in (lambda: setattr(db, "mine", 1), made[0].execute, lambda: made[0].callproc(1)):
            try:
                wrong()
            except Exception as error:
                print(repr(error))
        for owner in (psycopg.Cursor, psycopg.AsyncCursor, psycopg.AsyncConnection, asyncpg.Connection):
            for name, method in inspect.getmembers(owner, inspect.isfunction):
                kinds = inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction
                name[0] == "_" or print(name, [*inspect.signature(method).parameters], [kind(method) for kind in kinds])
    """
    assert recorded(source, postgres).stdout.splitlines() == python(source, postgres).stdout.splitlines()
    assert (len(queries(store, "UPDATE")), images(store)) == (4, [({"v": 1, "w": "b"}, None)])


@pytest.mark.parametrize("library", ["asyncpg", "psycopg"])
def test_a_cancelled_task_leaves_its_connection_usable(postgres, library):
    recorded(
        f"""
        import asyncio, contextlib, sys, {library}
        async def main():
            if "{library}" == "asyncpg":
                db = await {library}.connect(sys.argv[1])
            else:
                db = await {library}.AsyncConnection.connect(sys.argv[1], autocommit=True)
            await db.execute("CREATE TABLE t (v int); INSERT INTO t VALUES (0)")
            for turns in range(1, 40):
                task = asyncio.ensure_future(db.execute("UPDATE t SET v = 1"))
                for _ in range(turns):
                    await asyncio.sleep(0)
                task.cancel()
                if turns % 2 and "{library}" == "asyncpg":  # again and again, as anyio does
                    while task.cancel():
                        await asyncio.sleep(0)
                with contextlib.suppress(asyncio.CancelledError):
                    await task
                await db.execute("VACUUM t")  # fails in a transaction
            await db.close()
        asyncio.run(main())
        """,
        postgres,
    )


@pytest.mark.parametrize("library", ["psycopg", "psycopg2"])
def test_threads_can_share_a_connection(postgres, library):
    result = recorded(
        f"""
        import sys, {library}
        from concurrent.futures import ThreadPoolExecutor
        db = {library}.connect(sys.argv[1])
        db.cursor().execute("CREATE TABLE t (v int); INSERT INTO t VALUES (0)")
        def work(_):
            db.cursor().execute("UPDATE t SET v = v + 1")
            db.commit()
        list(ThreadPoolExecutor(4).map(work, range(100)))
        cursor = db.cursor()
        cursor.execute("SELECT v FROM t")
        print(cursor.fetchall())
        """,
        postgres,
    )
    assert result.stdout == "[(100,)]\n"


def test_a_statement_that_psycopg2_refuses_leaves_the_transaction_as_it_was(postgres):
    result = recorded(
        """
        import sys, psycopg2
        db = psycopg2.connect(sys.argv[1])
        cursor = db.cursor()
        cursor.execute("CREATE TABLE t (v int)"), db.commit()
        for statement in ("SELECT", "BEGIN"):
            db.autocommit = True
            cursor.execute(statement)
            db.autocommit = False
            try:
                cursor.execute("UPDATE t SET v = %s", [object])
            except psycopg2.ProgrammingError:
                print(db.status, db.get_transaction_status(), db.notices)
        """,
        postgres,
    )
    assert result.stdout == "1 0 []\n1 2 []\n"
