"""The same program with and without the recorder."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.recorder.databases.postgres_drivers import DRIVERS
from tests.support.databases import images, recorded


@pytest.mark.parametrize("driver", DRIVERS)
def test_results_errors_and_locks_are_the_same(store, new_database, driver):
    command = [sys.executable, Path(__file__).with_name("postgres_program.py"), driver]
    bare, watched = (
        subprocess.run([*command, new_database(), *more], capture_output=True, encoding="utf-8", timeout=120)
        for more in ([], ["record"])
    )
    assert (bare.returncode, bare.stderr, watched.stderr) == (0, "", "")
    assert watched.stdout.splitlines() == bare.stdout.splitlines()
    assert len(images(store)) > 20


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
