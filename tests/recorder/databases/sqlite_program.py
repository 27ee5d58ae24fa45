"""Prints all that an application can see of some hard cases. With an argument, it runs under the recorder."""

import copy
import datetime
import gc
import pickle
import sys
import tempfile
import threading
import traceback
import warnings

if sys.argv[1:]:
    import crumbs_recorder

    crumbs_recorder.init("app")

import sqlite3

SCHEMA = """
CREATE TABLE t (id INTEGER PRIMARY KEY, v UNIQUE, spare);
CREATE TABLE u (id INTEGER PRIMARY KEY, t_id REFERENCES t ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED);
CREATE VIEW w AS SELECT * FROM t;
CREATE TRIGGER w_insert INSTEAD OF INSERT ON w BEGIN INSERT INTO t (v) VALUES (NEW.v); END;
INSERT INTO t (v) VALUES (1), (2), (3), (4);
INSERT INTO u VALUES (1, 1), (2, 2);
"""


def show(action, *arguments):
    try:
        result = action(*arguments)
        if isinstance(result, sqlite3.Cursor):
            db = result.connection
            arbitrary = result.description and sys.version_info[:2] < (3, 11)  # the count of a write with RETURNING
            result = result.fetchall(), arbitrary or result.rowcount, result.lastrowid
            result += db.total_changes, db.in_transaction
    except Exception as error:
        result = f"{type(error).__name__}: {error}"
    print(" ", [argument for argument in arguments if isinstance(argument, str)], result)


def run(db, *statements):
    for statement in statements:
        show(db.execute, statement)


def writes(db, other):
    run(db, "PRAGMA foreign_keys = ON", "INSERT INTO t (v) VALUES (5)", "REPLACE INTO t (v) VALUES (5)")
    run(db, "UPDATE t SET v = -v RETURNING v", "SELECT changes(), last_insert_rowid()", "INSERT INTO w (v) VALUES (9)")
    run(db, "INSERT INTO t (v) VALUES (x'ff'), (CAST(x'ff' AS TEXT))", "SELECT v FROM t", "DELETE FROM t")
    run(db, "INSERT INTO u VALUES (9, 9)", "CREATE VIRTUAL TABLE f USING fts5(a)", "INSERT INTO f VALUES ('a')")
    show(db.commit)
    show(db.rollback)
    run(db, "VACUUM", "SELECT name FROM sqlite_master")


def errors(db, other):
    run(db, "INSERT INTO t (v) VALUES (1)", "INSERT INTO missing VALUES (1)", "UPDATE t SET nothing = 1", "UPDATE", "")
    run(db, "INSERT INTO t (v) VALUES (7)", "INSERT OR ROLLBACK INTO t (v) VALUES (1)", "INSERT INTO t (v) VALUES (8)")
    for sets in (5, [(10,), (1,), (11,)], ((1 // n,) for n in (-1, 0)), [(object(),)], []):
        show(db.executemany, "INSERT INTO t (v) VALUES (?)", sets)
    run(db, "SELECT abs(-9223372036854775807 - id + 2) FROM t", "SELECT v FROM t")
    db.close()
    run(db, "DELETE FROM t")
    show(db.commit)


def schema_changes(db, other):
    run(db, "DROP VIEW w", "UPDATE t SET spare = 1", "ALTER TABLE t DROP COLUMN spare", "ALTER TABLE t ADD COLUMN x")
    run(db, "UPDATE t SET x = 1")
    db.commit()
    run(other, "ALTER TABLE t DROP COLUMN x")
    run(db, "BEGIN", "UPDATE t SET v = v + 10", "COMMIT")
    run(other, "ALTER TABLE t RENAME COLUMN v TO z", "ALTER TABLE u RENAME TO u2")
    run(db, "BEGIN")
    show(db.executemany, "INSERT INTO t (z) VALUES (?)", ((n,) for n in (50, 51)))
    run(db, "ALTER TABLE t RENAME TO t2", "SELECT * FROM t2", "DROP TABLE t2")


def locks(db, other):
    run(other, "BEGIN EXCLUSIVE")
    run(db, "UPDATE t SET spare = 1", "PRAGMA busy_timeout")
    db.rollback()
    run(other, "COMMIT")
    run(db, "BEGIN")
    run(other, "UPDATE t SET spare = 2")
    run(db, "UPDATE t SET spare = 3")
    run(other, "UPDATE t SET spare = 4", "SELECT spare FROM t")
    db.commit()
    run(other, "UPDATE t SET spare = 5")


def authorizer(db, other):
    seen = []
    run(db, "UPDATE t SET spare = 1")
    db.set_authorizer(lambda *what: seen.append(what) or (what[0] == sqlite3.SQLITE_DELETE))
    db.set_trace_callback(seen.append)
    run(db, "UPDATE t SET spare = 2", "DELETE FROM u", "SELECT * FROM u")
    print(seen)


def reads_during_writes(db, other):
    for number, read in enumerate(("SELECT id FROM t", "SELECT id FROM t UNION ALL SELECT id FROM u")):
        cursor = db.execute(read)
        show(cursor.fetchone)
        run(db, ("UPDATE t SET spare = 1", "UPDATE u SET t_id = 1")[number])
        show(cursor.fetchone)
        show(db.commit)
        show(cursor.fetchall)


def reads_during_rollbacks(db, other):
    for rollback in (db.rollback, lambda: db.execute("ROLLBACK"), lambda: db.execute("ROLLBACK TO a")):
        run(db, "SAVEPOINT a", "UPDATE t SET spare = 1")
        cursor = db.execute("SELECT id FROM t")
        show(cursor.fetchone)
        show(rollback)
        show(cursor.fetchmany, 2)
        show(cursor.fetchall)


def factories(db, other):
    class Connection(sqlite3.Connection):
        def cursor(self):
            print("  own cursor")
            return super().cursor()

    run(sqlite3.connect(":memory:", factory=Connection), "SELECT 1")
    db.text_factory, db.row_factory = bytes, lambda cursor, row: row[0]
    run(db, "UPDATE t SET spare = 'é'", "SELECT spare FROM t", "SELECT NULL")


def modern_transactions(db, other):
    for mode in (False, True) if sys.version_info[:2] >= (3, 12) else ():
        db.autocommit = mode
        run(db, "UPDATE t SET spare = 1")
        db.rollback()
        run(db, "UPDATE t SET v = v + 10")
        db.commit()
        run(other, "UPDATE t SET v = v + 100", "SELECT * FROM t")


def counters(db, other):
    run(db, "UPDATE t SET spare = 1 WHERE id < 3", "INSERT INTO u SELECT 10, 1 WHERE changes() = 2")
    run(db, "INSERT INTO t (v) VALUES (last_insert_rowid())", "DELETE FROM u WHERE id = changes()")
    run(db, "SELECT * FROM t, u", "SELECT name FROM pragma_database_list", "PRAGMA temp_store = MEMORY")
    if hasattr(db, "setlimit"):
        db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 300)
        db.setlimit(sqlite3.SQLITE_LIMIT_SQL_LENGTH, 100)
        show(db.execute, "UPDATE t SET spare = ?", ["x" * 250])


def callbacks(db, other):
    seen = []

    class Money:
        pass

    sqlite3.register_adapter(Money, lambda money: seen.append("adapter") or 2)
    sqlite3.register_converter("INTEGER", lambda value: seen.append("converter") or value)
    typed = sqlite3.connect(":memory:", detect_types=sqlite3.PARSE_DECLTYPES | sqlite3.PARSE_COLNAMES)
    typed.executescript(f'{SCHEMA} ALTER TABLE t ADD COLUMN "odd [INTEGER]"')
    typed.row_factory = lambda cursor, row: seen.append("row") or row
    typed.create_function("like", 2, lambda *values: seen.append(values) or 1)
    show(typed.execute, "UPDATE t SET spare = 1 WHERE id = ?", [Money()])
    run(typed, "DELETE FROM t WHERE v LIKE 'x' AND id > 2", "SELECT id FROM t")
    typed.create_function("length", 1, lambda value: seen.append("length") or 0)
    run(typed, "UPDATE t SET spare = 2")
    db.set_progress_handler(lambda: seen.append("progress"), 1)
    run(db, "UPDATE t SET spare = 1")
    print(seen)
    typed.close()


def failing_adapters(db, other):
    class Broken:
        def __conform__(self, protocol):
            raise KeyError("from the adapter")

    for value in (Broken(), object(), "\ud800", 2**63):
        show(db.execute, "UPDATE t SET spare = :value", {"value": value})
        run(other, "UPDATE t SET spare = 2")


def interrupts(db, other):
    """The other thread goes on interrupting, so it does not matter when the statement begins."""
    endless = "WITH n(i) AS (SELECT 9 UNION ALL SELECT 9 FROM n) DELETE FROM u WHERE id = (SELECT max(i) FROM n) + ?"
    for reading in (False, True):
        run(db, "UPDATE t SET spare = 1")
        cursor = db.execute("SELECT id FROM t" if reading else "SELECT 1 WHERE 0")
        done = threading.Event()

        def interrupt(done=done):
            while not done.wait(0.05):
                db.interrupt()

        thread = threading.Thread(target=interrupt)

        class Start:
            def __conform__(self, protocol, thread=thread):
                thread.start()
                return 1

        show(db.execute, endless, [Start()])
        done.set()
        thread.join()
        cursor.close()
        run(db, "PRAGMA busy_timeout", "SELECT spare FROM t")


def objects(db, other):
    class Holder:
        connect = sqlite3.connect

    for thing in (db, db.cursor(), sqlite3.Cursor(db)):
        print(type(thing) in (sqlite3.Connection, sqlite3.Cursor), type(thing), hasattr(thing, "__dict__"))
        print([name for name in dir(thing) if not name.startswith("_")], repr(thing).partition(" at ")[0])
        show(copy.copy, thing)
        show(pickle.dumps, thing)
    print(pickle.loads(pickle.dumps(sqlite3.dbapi2.connect)) is sqlite3.connect)
    Holder().connect(":memory:").close()
    try:
        db.execute("INSERT INTO t (v) VALUES (1)")
    except sqlite3.Error as error:
        print(sys.version_info[:2] < (3, 11) or len(traceback.extract_tb(error.__traceback__)))


def dropped_connections(db, other):
    """A connection's locks go with its last reference, without waiting for the garbage collector."""
    gc.disable()
    third = sqlite3.connect(db.execute("PRAGMA database_list").fetchall()[0][2])
    show(third.executemany, "UPDATE t SET v = ? WHERE id = 1", iter([(7,), (2,)]))
    run(third, "UPDATE t SET spare = 1", "INSERT INTO t (v) VALUES (2)")
    del third
    run(other, "UPDATE t SET spare = 2")
    gc.enable()


def deprecations(db, other):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        db.execute("UPDATE t SET spare = ?", [datetime.date(2001, 2, 3)])
        show(db.execute, "UPDATE t SET spare = :named", [1])
        show(db.executemany, "UPDATE t SET spare = :named", [[1]])
        db.create_function(name="one", narg=0, func=lambda: 1)
        typed = sqlite3.connect(":memory:", 5, sqlite3.PARSE_COLNAMES)
        list(typed.execute("SELECT '2001-02-03' AS \"day [date]\""))
        del typed
    print([(warning.category, warning.filename, warning.lineno) for warning in caught])


CASES = (writes, errors, schema_changes, locks, authorizer, reads_during_writes, reads_during_rollbacks, factories)
CASES += (modern_transactions, counters, callbacks, failing_adapters, interrupts, objects, dropped_connections)
for case in (*CASES, deprecations):
    for isolation in ("", None):
        with tempfile.TemporaryDirectory() as folder:
            print(case.__name__, repr(isolation))
            first = sqlite3.connect(f"{folder}/a.db", timeout=0.02, isolation_level=isolation)
            second = sqlite3.connect(f"{folder}/a.db", timeout=0.02, isolation_level=None)
            second.executescript(SCHEMA)
            case(first, second)
            first.close()
            second.close()

if sys.argv[1:]:
    crumbs_recorder.flush(100)
