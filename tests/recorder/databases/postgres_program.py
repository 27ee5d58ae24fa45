"""Prints all that an application can see of some hard cases. Takes a driver, a URL, and whether to record."""

import sys

from postgres_drivers import connect

if sys.argv[3:]:
    import crumbs_recorder

    crumbs_recorder.init("app")

db, other = connect(*sys.argv[1:3]), connect(*sys.argv[1:3])
SCHEMA = """
RESET ROLE; DROP SCHEMA public CASCADE; CREATE SCHEMA public;
CREATE TABLE t (id serial PRIMARY KEY, v int UNIQUE);
CREATE TABLE u (t_id int REFERENCES t DEFERRABLE INITIALLY DEFERRED);
CREATE VIEW w AS SELECT * FROM t;
CREATE SEQUENCE s;
INSERT INTO t (v) VALUES (1), (2), (3);
"""
# Clients only: autovacuum takes locks of its own, at any moment.
LOCKS = """SELECT locktype, relation::regclass::text, mode FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE pid <> pg_backend_pid() AND datname = current_database() AND backend_type = 'client backend'
AND locktype <> 'virtualxid' ORDER BY 1, 2, 3"""


def run(connection, *statements):
    for statement in statements:
        try:
            result = connection(*statement) if isinstance(statement, tuple) else connection(statement)
        except Exception as error:
            result = f"{type(error).__name__}: {error}"
        print(" ", repr(statement)[:80], result)


def attempt(*statements):
    """Show each statement's result, the locks that it leaves, and whether its transaction goes on."""
    for statement in statements:
        run(db, *begin, statement)
        run(other, LOCKS)
        run(db, "SELECT * FROM t ORDER BY id", "SELECT current_setting('transaction_read_only')")
        run(db, *["COMMIT"] * len(begin))


def writes():
    attempt("INSERT INTO t (v) VALUES (4), (5)", ("UPDATE t SET v = -v WHERE v > %s RETURNING *", (3,)))
    attempt(("DELETE FROM t WHERE v = %s", [(1,), (9,)]), "UPDATE t SET id = 50 WHERE id = 2", "UPDATE w SET v = v")
    attempt("INSERT INTO t (v) VALUES (3) ON CONFLICT (v) DO UPDATE SET v = 30", "INSERT INTO u VALUES (3)")
    run(db, "SELECT lastval(), current_setting('lock_timeout'), current_setting('statement_timeout')")


def errors():
    attempt("INSERT INTO t (v) VALUES (1)", "DELETE FROM missing", "DELETE FROM t WHERE nothing", "UPDATE")
    attempt("DELETE FROM t WHERE v = = 1", "DELETE FROM t WHERE v = 'open", "DELETE FROM t WHERE 1 / (v - 2) = 1")
    attempt(
        ("DELETE FROM t WHERE v = %s AND id = %s", (1,)), "INSERT INTO u VALUES (99)", "INSERT INTO t (v) VALUES ()"
    )
    run(db, "BEGIN", "SELECT 1 / 0", "DELETE FROM t", "COMMIT", "BEGIN READ ONLY", "DELETE FROM t", "ROLLBACK")


def side_effects():
    attempt("DELETE FROM t WHERE v = nextval('s') + 5", "INSERT INTO t VALUES (nextval('s') + 10, 7)")
    attempt("UPDATE t SET v = v WHERE pg_try_advisory_lock(id) AND id = 1", "SELECT pg_advisory_unlock(1)")
    run(db, "CREATE VIEW n AS SELECT nextval('s')")
    attempt("DELETE FROM t WHERE v IN (SELECT * FROM n)", "SELECT nextval('s')")
    attempt("UPDATE t SET v = 0 WHERE id = (SELECT id FROM t ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)")
    run(db, "PREPARE mine AS SELECT 1", "BEGIN", "DECLARE c CURSOR FOR SELECT * FROM t FOR UPDATE", "MOVE c")
    run(db, "DELETE FROM t WHERE CURRENT OF c", "MOVE c", "COMMIT", "EXECUTE mine", "DEALLOCATE mine")


def rights():
    run(db, "GRANT USAGE ON SCHEMA public TO PUBLIC", "GRANT INSERT, UPDATE ON t, u TO PUBLIC", "SET ROLE pg_monitor")
    attempt("INSERT INTO t VALUES (8, 8)", "UPDATE u SET t_id = 1")
    run(db, *begin, "INSERT INTO t VALUES (9, 9)", "INSERT INTO u VALUES (9)", "RESET ROLE", *["COMMIT"] * len(begin))
    attempt("SELECT * FROM u")


def waits():
    run(db, "SET lock_timeout = 100")
    for lock in ("LOCK t", "UPDATE t SET v = v"):
        run(other, "BEGIN", lock)
        run(db, *begin, "DELETE FROM t", *["ROLLBACK"] * len(begin))
        run(other, "ROLLBACK")
    run(db, "RESET lock_timeout")


def isolation():
    for level in ("REPEATABLE READ", "SERIALIZABLE"):
        run(db, "BEGIN", f"SET TRANSACTION ISOLATION LEVEL {level}", "INSERT INTO u VALUES (1)")
        run(other, LOCKS, "UPDATE t SET v = v + 10 WHERE id = 2")
        run(db, "UPDATE t SET v = 0 WHERE id = 2", "COMMIT")


for case in (writes, errors, side_effects, rights, waits, isolation):
    for begin in ([], ["BEGIN"]):
        print(case.__name__, begin)
        db(SCHEMA)
        case()

if sys.argv[3:]:
    crumbs_recorder.flush(100)
