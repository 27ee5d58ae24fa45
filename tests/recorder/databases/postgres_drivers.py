"""One way to call each PostgreSQL driver, in autocommit mode and with `%s` for parameters."""

import asyncio
import itertools
import re

DRIVERS = ["psycopg", "async psycopg", "psycopg2", "asyncpg"]


def connect(driver, url):
    """A function that runs a statement and returns its rows and its tag. A list is the sets of an `executemany`."""
    loop = asyncio.new_event_loop()
    run = loop.run_until_complete(_connect(driver, url))
    return lambda sql, params=None: loop.run_until_complete(run(sql, params))


async def _connect(driver, url):
    library = __import__(driver.split()[-1])
    if driver == "asyncpg":
        return _asyncpg(await library.connect(url))
    connection = await _result((library.AsyncConnection if "async" in driver else library).connect(url))
    if driver == "psycopg2":
        connection.autocommit = True
    else:
        await _result(connection.set_autocommit(True))

    async def run(sql, params):
        cursor = connection.cursor()
        await _result((cursor.executemany if isinstance(params, list) else cursor.execute)(sql, params))
        return cursor.description and await _result(cursor.fetchall()), cursor.statusmessage

    return run


def _asyncpg(connection):
    async def run(sql, params):
        numbers = itertools.count(1)
        sql = re.sub("%s", lambda _: f"${next(numbers)}", sql).replace("%%", "%")
        if isinstance(params, list):
            return await connection.executemany(sql, params), None
        if re.search("^SELECT|RETURNING", sql):
            return [tuple(row) for row in await connection.fetch(sql, *params or ())], None
        return None, await connection.execute(sql, *params or ())

    return run


async def _result(value):
    return await value if asyncio.iscoroutine(value) else value
