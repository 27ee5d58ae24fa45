"""Runs random statements and prints all that a program can see of them. Takes a driver, a URL, a seed and a length."""

import asyncio
import inspect
import itertools
import random
import re
import sys

SCHEMA = """
CREATE TABLE t (id serial PRIMARY KEY, v int UNIQUE CHECK (v < 40), s varchar(4) DEFAULT 'new', j jsonb);
CREATE TABLE u (t_id int REFERENCES t ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED, n numeric(4, 1));
CREATE TABLE log (id int GENERATED ALWAYS AS IDENTITY (CACHE 3) PRIMARY KEY, what text);
CREATE SCHEMA other; CREATE TABLE other.t (id serial PRIMARY KEY, v int, s text, j jsonb);
CREATE SEQUENCE s; CREATE VIEW w AS SELECT * FROM t;
CREATE FUNCTION loud(n int) RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RAISE NOTICE ''asked''; RETURN n; END';
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
  'BEGIN INSERT INTO public.log (what) VALUES (tg_op); RAISE NOTICE ''noted''; RETURN NULL; END';
CREATE TRIGGER note AFTER UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION note();
CREATE PROCEDURE bump(n int) LANGUAGE sql AS 'UPDATE u SET n = 1';
"""
WRITES = [
    "INSERT INTO t (v) VALUES (%s)",
    "INSERT INTO t (v) VALUES (%s), (%s) RETURNING id",
    "INSERT INTO t VALUES (%s, %s, 'old', '{\"a\": 1}') ON CONFLICT DO NOTHING",
    "INSERT INTO t (v) VALUES (%s) ON CONFLICT (v) DO UPDATE SET s = t.s || 'x'",
    "INSERT INTO t (id, v) VALUES (nextval('s') + 50, %s)",
    "INSERT INTO u SELECT id, 1.25 FROM t WHERE v < %s",
    "INSERT INTO u VALUES (%s, 0)",
    "INSERT INTO log (what) VALUES (%s::int)",
    "UPDATE t SET v = v + 1 WHERE v > %s RETURNING *",
    "UPDATE t SET id = id + 20 WHERE id = loud(%s)",
    "UPDATE t SET s = 'one' WHERE 10 / (v - %s) > 0",
    "UPDATE w SET v = -v WHERE v = %s",
    "UPDATE u SET n = n * %s::int",
    "DELETE FROM t WHERE v = %s",
    "DELETE FROM t WHERE id = nextval('s') OR v = %s",
    "DELETE FROM u WHERE t_id IN (SELECT id FROM t WHERE v < %s) RETURNING n",
    "DELETE FROM missing WHERE v = %s",
    "DELETE FROM t WHERE v = = %s",
]
OTHERS = [
    *("BEGIN", "BEGIN ISOLATION LEVEL REPEATABLE READ", "BEGIN ISOLATION LEVEL SERIALIZABLE", "BEGIN READ ONLY"),
    *("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "SAVEPOINT a", "ROLLBACK TO a", "RELEASE a", "COMMIT"),
    *("SET LOCAL search_path = other, public", "SET CONSTRAINTS ALL IMMEDIATE", "SET LOCAL lock_timeout = 7000"),
    *("SELECT lastval()", "SELECT currval('t_id_seq')", "SELECT * FROM t ORDER BY id", "CALL bump(1)", "NOTIFY news"),
    "SELECT txid_current_if_assigned() IS NULL, current_setting('lock_timeout'), count(*) FROM pg_cursors",
    "SELECT count(*) FROM pg_prepared_statements",
    "ALTER TABLE u ADD COLUMN IF NOT EXISTS extra int",
]
FINAL = [f"SELECT * FROM {table} ORDER BY 1, 2" for table in ("t", "u", "log", "other.t")] + [
    "SELECT schemaname, sequencename, last_value FROM pg_sequences ORDER BY 1, 2"
]


async def result(value):
    return await value if inspect.isawaitable(value) else value


class DbApi:
    """psycopg in both forms, and psycopg2."""

    async def open(self, driver, url):
        library, self.heard = __import__(driver.split()[-1]), []
        self.db = await result((library.AsyncConnection if "async" in driver else library).connect(url))
        if driver == "psycopg2":
            self.db.notices = self.heard
        else:
            # In a pipeline, how a failed `executemany` ends depends on when the server's answer arrives.
            library.Pipeline.is_supported = library.AsyncPipeline.is_supported = lambda: False
            self.db.add_notice_handler(lambda notice: self.heard.append(notice.message_primary))
            self.db.add_notify_handler(lambda notify: self.heard.append(notify.channel))

    async def run(self, sql, params=None):
        cursor = self.db.cursor()
        await result((cursor.executemany if isinstance(params, list) else cursor.execute)(sql, params))
        rows = cursor.description and not isinstance(params, list) and await result(cursor.fetchall())
        return rows, cursor.rowcount, cursor.statusmessage, cursor.rownumber, getattr(cursor, "query", None)

    async def end(self, how, autocommit):
        await result(getattr(self.db, how)())
        if hasattr(self.db, "set_autocommit"):
            await result(self.db.set_autocommit(autocommit))
        else:
            self.db.autocommit = autocommit

    def status(self):
        return int(self.db.info.transaction_status)


class Asyncpg:
    async def open(self, driver, url):
        self.db, self.heard = await __import__(driver).connect(url), []
        self.db.add_log_listener(lambda _, notice: self.heard.append(notice.message))
        self.db.add_query_logger(lambda logged: self.heard.append(logged.query[:20]))

    async def run(self, sql, params=None):
        numbers = itertools.count(1)
        sql = re.sub("%s", lambda _: f"${next(numbers)}", sql)
        if isinstance(params, list):
            return await self.db.executemany(sql, params)
        return await (self.db.fetch if re.search("^SELECT|RETURNING", sql) else self.db.execute)(sql, *params or ())

    async def end(self, how, autocommit):
        await self.db.execute(how if autocommit else f"{how}; BEGIN")

    def status(self):
        return self.db.is_in_transaction()


def parameters(chance, sql):
    def one():
        values = tuple(chance.randrange(12) for _ in range(sql.count("%s")))
        return chance.choices([values, values[1:], (*values, 1), (object, *values[1:])], [20, 1, 1, 1])[0]

    return [one() for _ in range(chance.randrange(4))] if chance.random() < 0.25 else one()


async def show(db, label, work):
    try:
        outcome = await work
    except Exception as error:
        outcome = f"{type(error).__name__}: {error}"
    await asyncio.sleep(0)  # asyncpg calls its listeners from the loop
    print(label, "->", repr(outcome), db.status(), db.heard)
    db.heard.clear()
    return not isinstance(outcome, str) or ": " not in outcome


async def main(driver, url, seed, length):
    chance, db = random.Random(f"{driver} {seed}"), Asyncpg() if driver == "asyncpg" else DbApi()
    # Any read may clear dead rows from a full page, and so change the order of later ones. An old snapshot stops that.
    holder = type(db)()
    await holder.open(driver, url)
    await holder.end("commit", True)
    await holder.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    await db.open(driver, url)
    await db.run(SCHEMA + "LISTEN news")
    await db.end("commit", True)
    went_well = True
    for _ in range(int(length)):
        if chance.random() < (0.1 if went_well else 0.7):
            how = chance.choice(["commit", "commit", "rollback"])
            went_well = await show(db, how, db.end(how, chance.random() < 0.5))
        else:
            sql = chance.choice(WRITES if chance.random() < 0.65 else OTHERS)
            params = parameters(chance, sql) if sql in WRITES else None
            went_well = await show(db, (sql, params), db.run(sql, params))
    await show(db, "commit", db.end("commit", True))
    for sql in ("ROLLBACK", *FINAL):
        await show(db, sql, db.run(sql))


if __name__ == "__main__":
    if sys.argv[5:]:
        import crumbs_recorder

        crumbs_recorder.init("app")
    asyncio.run(main(*sys.argv[1:5]))
    if sys.argv[5:]:
        crumbs_recorder.flush(100)
