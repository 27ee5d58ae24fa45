"""Runs seeded random statements: `sqlite_random.py behaviour|states FIRST_SEED LAST_SEED [record]`.

`behaviour` prints all that two connections can see of each other and of themselves. `states` uses one connection, and
prints the rows that each write removed and added, which its images must agree with.
"""

import _sqlite3
import json
import random
import sqlite3
import sys
import tempfile
from collections import Counter

TABLES = ("items", "parts", "pairs", "heap", "audit", "side.extras")
SCHEMA = """
CREATE TABLE items (id INTEGER PRIMARY KEY, code TEXT UNIQUE COLLATE NOCASE, n DEFAULT 0 CHECK (n IS NOT 13), spare);
CREATE TABLE parts (
    id INTEGER PRIMARY KEY AUTOINCREMENT, n, item REFERENCES items ON DELETE CASCADE ON UPDATE CASCADE,
    parent REFERENCES parts ON DELETE SET NULL
);
CREATE TABLE pairs (id, code, n, PRIMARY KEY (id, code)) WITHOUT ROWID;
CREATE TABLE heap (id, code TEXT COLLATE backwards, n, doubled AS (n * 2));
CREATE TABLE audit (id INTEGER PRIMARY KEY, n);
CREATE TABLE side.extras (id INT PRIMARY KEY, code, n);
CREATE VIEW loud AS SELECT id, noisy(n) AS n, code FROM items;
CREATE TRIGGER loud_insert INSTEAD OF INSERT ON loud BEGIN INSERT INTO items (n) VALUES (NEW.n); END;
INSERT INTO items (code, n) VALUES ('a', 1), ('b', 2), ('c', 3), ('d', 4);
INSERT INTO parts (n, item, parent) VALUES (1, 1, NULL), (2, 2, 1), (3, 2, 2);
INSERT INTO pairs VALUES (1, 'a', 1), (2, 'b', 2);
INSERT INTO heap VALUES (1, 'a', 1), (1, 'a', 1), (2, 'b', 2);
"""
TRIGGERS = (
    "AFTER UPDATE OF n ON items BEGIN INSERT INTO audit (n) VALUES (changes() + NEW.id); END",
    "BEFORE UPDATE ON heap WHEN OLD.id = 2 BEGIN SELECT raise(IGNORE); END",
    "AFTER INSERT ON parts BEGIN UPDATE items SET spare = last_insert_rowid() WHERE id = NEW.n; END",
    "AFTER UPDATE OF code ON items BEGIN UPDATE items SET spare = 'touched' WHERE id = NEW.id; END",
    "BEFORE DELETE ON pairs WHEN OLD.n = 3 BEGIN SELECT raise(FAIL, 'kept'); END",
)
CONDITIONS = (
    *("id = {v}", "id = {v}", "id > {v} AND id < 9", "n IN ({v}, {v})", "n < {v}", "id IN (SELECT id FROM audit)"),
    *("changes() = 1 AND id < 3", "id = last_insert_rowid()", "noisy(id) = {v}", "code > {c} AND id < 50"),
    *("id IN (SELECT id FROM loud WHERE n = {v})", "abs(id - 9223372036854775807 - 3) AND id < 9"),
)
WRITES = (
    "INSERT {resolve} INTO {table} (id, code, n) VALUES ({v}, {c}, {v})",
    "INSERT {resolve} INTO {table} (id, code, n) VALUES ({v}, {c}, {v}), ({v}, {c}, changes()), (NULL, {c}, 13)",
    "INSERT {resolve} INTO {table} (n) VALUES (noisy({v})) {returning}",
    "INSERT INTO {table} (id, code, n) VALUES ({v}, {c}, 1) ON CONFLICT DO UPDATE SET n = n + {v} {returning}",
    "INSERT INTO {table} (id, code) VALUES ({v}, {c}) ON CONFLICT DO NOTHING {returning}",
    "REPLACE INTO {table} VALUES ({v}, {c}, {v})",
    "INSERT {resolve} INTO {table} (id, n) SELECT id + {v}, last_insert_rowid() FROM items WHERE id < 4",
    "INSERT INTO {table} DEFAULT VALUES",
    "INSERT INTO parts (n, item, parent) VALUES ({v}, {v}, {v})",
    "INSERT INTO loud (n) VALUES ({v})",
    "UPDATE {resolve} {table} SET n = n + {v} WHERE {where} {returning}",
    "UPDATE {resolve} {table} SET n = {v}, code = {c} WHERE {where}",
    "UPDATE {resolve} {table} SET id = id + {v} WHERE {where} {returning}",
    "UPDATE {table} AS t SET n = other.m FROM (SELECT id AS k, n AS m FROM pairs) AS other WHERE other.k = t.id",
    "WITH few AS (SELECT {v} AS id) UPDATE {table} SET (n, code) = ({v}, {c}) WHERE id IN few",
    "DELETE FROM {table} WHERE {where} {returning}",
    "DELETE FROM {table} WHERE {where} -- why not?",
)
OTHERS = (
    *("BEGIN", "BEGIN", "BEGIN IMMEDIATE", "COMMIT", "COMMIT", "ROLLBACK", "SAVEPOINT a", "ROLLBACK TO a", "RELEASE a"),
    *("PRAGMA foreign_keys = ON", "PRAGMA recursive_triggers = ON", "PRAGMA defer_foreign_keys = ON"),
    *("SELECT * FROM {table} WHERE {where}", "SELECT id FROM items UNION ALL SELECT n FROM parts"),
)
SCHEMA_CHANGES = (
    *("ALTER TABLE items ADD COLUMN more", "ALTER TABLE items DROP COLUMN more", "ALTER TABLE heap RENAME TO pile"),
    *("ALTER TABLE pile RENAME TO heap", "ALTER TABLE side.extras DROP COLUMN n", "CREATE TEMP TABLE pairs (id, n)"),
    *("DROP TABLE temp.pairs", "PRAGMA temp_store = MEMORY", "VACUUM", "PRAGMA query_only = ON", "DELETE FROM items"),
    *("SELECT name FROM sqlite_temp_master", "SELECT name FROM pragma_database_list", "UPDATE nowhere SET n = 1"),
)
calls = []


class Wrapped:
    def __init__(self, value):
        self.value = value

    def __conform__(self, protocol):
        calls.append("adapter")
        return self.value


def noisy(value):
    calls.append(value)
    return value


def backwards(one, other):
    calls.append("collation")
    return (one < other) - (one > other)


class Dice(random.Random):
    def statement(self, templates):
        """Return a statement, and a function that makes a set of parameters for it."""
        sql = self.choice(templates).replace("{where}", self.choice(CONDITIONS)).replace("{table}", self.choice(TABLES))
        sql = sql.replace("{resolve}", self.choice(("", "", "OR IGNORE", "OR REPLACE", "OR FAIL", "OR ROLLBACK")))
        sql = sql.replace("{returning}", self.choice(("", "", "RETURNING id")))
        style, kinds = self.choice(("?", "?", ":", "literal")), []
        while "{" in sql:
            start = sql.index("{")
            kind = sql[start + 1]
            mark = {"?": "?", ":": f":v{len(kinds)}", "literal": repr(self.plain(kind))}[style]
            kinds += [] if style == "literal" else [kind]
            sql = sql[:start] + mark + sql[start + 3 :]

        def parameters():
            values = [self.parameter(kind) for kind in kinds]
            values = values[1:] if self.random() < 0.02 else values
            return {f"v{place}": value for place, value in enumerate(values)} if style == ":" else values

        return sql, parameters

    def plain(self, kind):
        return self.randrange(7) if kind == "v" else self.choice("abcdefAB")

    def parameter(self, kind):
        value = self.plain(kind)
        return self.choices((value, Wrapped(value), None, str(value), object(), 2**70), (80, 10, 3, 5, 1, 1))[0]


def connect(dice, folder, memory):
    path = ":memory:" if memory else f"{folder}/main.db"
    db = sqlite3.connect(path, timeout=0, isolation_level=dice.choice(("", None)))
    db.create_function("noisy", 1, noisy)
    db.create_collation("backwards", backwards)
    db.execute("ATTACH ? AS side", (path if memory else f"{folder}/side.db",))
    db.executescript("PRAGMA synchronous = OFF; PRAGMA side.synchronous = OFF")
    return db


def fill(dice, db):
    db.executescript(f"PRAGMA journal_mode = {dice.choice(('WAL', 'DELETE'))}; BEGIN; {SCHEMA}; COMMIT")
    for number, trigger in enumerate(TRIGGERS):
        if dice.random() < 0.3:
            db.executescript(f"CREATE TRIGGER t{number} {trigger}")
    for table in TABLES if dice.random() < 0.5 else ():  # too large to be compared whole
        code = ", code" if table == "pairs" else ""
        numbers = "WITH s(i) AS (SELECT 1000 UNION ALL SELECT i + 1 FROM s WHERE i < 1210)"
        db.executescript(f"{numbers} INSERT INTO {table} (id, n{code}) SELECT i, i{code and ', i'} FROM s")
    db.executescript(f"PRAGMA foreign_keys = {dice.choice(('ON', 'ON', 'OFF'))}")


def attempt(action, *arguments):
    try:
        return action(*arguments)
    except (sqlite3.Error, OverflowError) as error:
        return f"{type(error).__name__}: {error}"


def state(db):
    """Read all rows past the recorder."""
    rows = Counter()
    for table in TABLES:
        rowid = "rowid, " if table == "heap" else ""
        cursor = _sqlite3.Cursor(db).execute(f"SELECT {rowid}* FROM {table}")
        names = tuple(column[0] for column in cursor.description if column[0] != "doubled")
        rows.update((table.split(".")[-1], names, row) for row in cursor)
    return rows


def listed(rows):
    return sorted(json.dumps([table, dict(zip(names, row))]) for table, names, row in rows.elements())  # noqa: B905


def locks(path):
    """Return what a third connection may do now."""
    probe = _sqlite3.connect(path, timeout=0, isolation_level=None)
    found = [
        str(attempt(lambda kind=kind: probe.executescript(f"BEGIN {kind}; ROLLBACK") and "free"))
        for kind in ("IMMEDIATE", "EXCLUSIVE")
    ]
    probe.close()
    return found


def step(dice, db, open_cursors, recent):
    kind = dice.choices(("write", "again", "many", "other", "schema", "end", "script"), (40, 10, 8, 25, 6, 14, 2))[0]
    if kind == "end":
        return attempt(dice.choice((db.commit, db.commit, db.rollback)))
    templates = {"other": OTHERS, "schema": SCHEMA_CHANGES}.get(kind, WRITES)
    sql, parameters = dice.choice(recent) if kind == "again" and recent else dice.statement(templates)
    recent.append((sql, parameters))
    print(sql)
    cursor = db.cursor()
    if kind == "many":
        outcome = attempt(cursor.executemany, sql, dice.choice((list, iter))([parameters() for _ in range(3)]))
    else:
        outcome = attempt(cursor.executescript, sql) if kind == "script" else attempt(cursor.execute, sql, parameters())
    if outcome is cursor and dice.random() < 0.1:
        open_cursors.append(cursor)
        outcome = attempt(cursor.fetchone)
    elif outcome is cursor:
        outcome = attempt(cursor.fetchall)
    return outcome, cursor.rowcount, cursor.lastrowid


def behaviour(dice, folder):
    memory = dice.random() < 0.2
    first = connect(dice, folder, memory)
    fill(dice, first)
    connections = [first] if memory else [first, first, connect(dice, folder, memory)]
    open_cursors, recent = [], []
    if dice.random() < 0.3:
        first.set_trace_callback(calls.append)
    if dice.random() < 0.3:
        first.text_factory = lambda text: noisy(text.decode().upper())
    for _ in range(40):
        db = dice.choice(connections)
        print(step(dice, db, open_cursors, recent))
        if open_cursors and dice.random() < 0.4:
            print(attempt(open_cursors.pop(0).fetchall))
        counters = attempt(lambda db=db: db.execute("SELECT changes(), last_insert_rowid()").fetchall())
        held = [] if memory else [locks(f"{folder}/{name}.db") for name in ("main", "side")]
        print(counters, db.total_changes, db.in_transaction, held, calls)
        calls.clear()
    open_cursors.clear()
    for db in connections:
        print(attempt(db.commit))
    print(attempt(lambda: listed(state(first))))
    for db in connections:
        db.close()


def states(dice, folder):
    db = connect(dice, folder, dice.random() < 0.5)
    fill(dice, db)
    after = state(db)
    for _ in range(25):
        sql, parameters = dice.statement(WRITES)
        before, given = after, parameters()
        outcome = attempt(lambda sql=sql, given=given: db.execute(sql, given).fetchall())
        attempt(db.commit)
        after = state(db)
        print(json.dumps([f"{sql} {given} {outcome}", listed(before - after), listed(after - before)]))
    db.close()


if __name__ == "__main__":
    mode, first_seed, last_seed, *record = sys.argv[1:]
    if record:
        import crumbs_recorder

        crumbs_recorder.init("app")
    for seed in range(int(first_seed), int(last_seed) + 1):
        with tempfile.TemporaryDirectory() as folder:
            if mode == "behaviour":
                print("seed", seed)
            {"behaviour": behaviour, "states": states}[mode](Dice(seed), folder)
    if record:
        assert crumbs_recorder.flush(300)
