import re
import textwrap

import pytest

from tests.support.databases import images, line_of, queries, recorded
from tests.support.stores import everything_on_disk, stored

SHOP = """
import sqlite3
db = sqlite3.connect("shop.db", check_same_thread=False)
db.executescript('''
    PRAGMA foreign_keys = ON;
    CREATE TABLE orders (id INTEGER PRIMARY KEY, code TEXT UNIQUE, total);
    CREATE TABLE lines (id INTEGER PRIMARY KEY, order_id REFERENCES orders ON DELETE CASCADE);
    INSERT INTO orders VALUES (1, 'a', 10), (2, 'b', 20);
    INSERT INTO lines VALUES (7, 1);
''')
"""


def shop(source):
    return recorded(SHOP + textwrap.dedent(source))


def order(id, code, total):
    return {"id": id, "code": code, "total": total}


def test_a_read_keeps_its_statement_parameters_line_key_and_rows(store):
    shop('db.execute("SELECT * FROM orders WHERE id = ?", (2,)).fetchone()')
    (query,) = queries(store, "SELECT")
    del query["id"]
    assert "shop.db#" in query.pop("database")
    assert query == {
        "system": "sqlite",
        "statement": "SELECT * FROM orders WHERE id = ?",
        "operation": "SELECT",
        "table": "orders",
        "params": [2],
        "caller": line_of("SELECT"),
        "primary_key": ["id"],
        "rows": [order(2, "b", 20)],
        "row_count": 1,
        "status": "ok",
    }


def test_rows_are_the_same_by_any_factory_and_way_of_fetching(store):
    shop("""
        import collections
        named = lambda c, r: collections.namedtuple("Row", [d[0] for d in c.description])(*r)
        for db.row_factory in (None, sqlite3.Row, named, lambda c, r: {d[0]: v for d, v in zip(c.description, r)}):
            for fetch in (list, lambda c: c.fetchall(), lambda c: c.fetchmany(5), lambda c: [*iter(c.fetchone, None)]):
                fetch(db.execute("SELECT o.id AS o_id, code, l.id FROM orders o JOIN lines l ON order_id = o.id"))
    """)
    assert [query["rows"] for query in queries(store, "SELECT")] == [[{"id": 1, "code": "a", "lines.id": 7}]] * 16


def test_rows_and_images_are_capped_and_counted(store):
    shop("""
        db.executemany("INSERT INTO orders (total) VALUES (?)", ((n,) for n in range(300)))
        db.execute("SELECT * FROM orders").fetchall()
    """)
    write, read = queries(store, "INSERT", "SELECT")
    assert (write["row_count"], len(images(store)), write["params"][:2]) == (300, 100, [[0], [1]])
    assert write["no_images"] == "only the first 100 rows are kept"
    assert (read["row_count"], len(read["rows"])) == (302, 20)


def test_each_kind_of_write_has_its_rows_before_and_after(store):
    shop("""
        db.execute("UPDATE orders SET total = total + 1")
        db.execute("INSERT INTO orders VALUES (2, 'b', 5) ON CONFLICT (id) DO UPDATE SET total = excluded.total")
        db.execute("REPLACE INTO orders VALUES (2, 'c', 6)")
        db.execute("INSERT INTO orders (code) VALUES ('d') RETURNING id").fetchall()
        db.execute("WITH last AS (SELECT max(id) AS id FROM orders) UPDATE Orders SET total = 0 WHERE id IN last")
        db.execute("DELETE FROM orders WHERE id = 1")
        db.execute("DELETE FROM orders WHERE id = 99")
    """)
    writes = queries(store, "INSERT", "UPDATE", "DELETE", "REPLACE")
    assert [images(store, write) for write in writes] == [
        [(order(1, "a", 10), order(1, "a", 11)), (order(2, "b", 20), order(2, "b", 21))],
        [(order(2, "b", 21), order(2, "b", 5))],
        [(order(2, "b", 5), order(2, "c", 6))],
        [(None, order(3, "d", None))],
        [(order(3, "d", None), order(3, "d", 0))],
        [(order(1, "a", 11), None), ({"id": 7, "order_id": 1}, None)],
        [],
    ]
    assert [(write["row_count"], write.get("no_images")) for write in writes] == [
        (count, None) for count in (2, 1, 1, 1, 1, 1, 0)
    ]


def test_odd_tables_and_values_have_images(store):
    shop("""
        db.execute("CREATE TABLE pairs (a, b, v, PRIMARY KEY (b, a)) WITHOUT ROWID")
        db.execute("INSERT INTO pairs VALUES (x'00ff', CAST(x'61ff' AS TEXT), 9e999)")
        db.execute("INSERT INTO pairs VALUES ('it''s, ok', 0.1, '')")
        db.execute(f"CREATE TABLE wide ({', '.join(f'c{n}' for n in range(450))})")
        db.execute("INSERT INTO wide (c449) VALUES (1)")
        db.execute("UPDATE wide SET c449 = 2")
    """)
    odd, quoted, _, (before, after) = images(store)
    assert odd[1] == {"a": "<2 bytes>", "b": "a\\xff", "v": "<inf>"}
    assert quoted[1] == {"a": "it's, ok", "b": 0.1, "v": ""}
    assert (before["c449"], after["c449"], len(after)) == (1, 2, 451)
    assert [list(row["data"]["key"]) for row in stored(store, "db.row")][1:3] == [["b", "a"], ["rowid"]]


def test_images_follow_a_table_that_another_connection_changes(store):
    shop("""
        other = sqlite3.connect("shop.db")
        for change in ("ADD COLUMN note", "DROP COLUMN note"):
            for begin in ("SELECT 1", "BEGIN"):
                db.execute(begin)
                db.execute("UPDATE orders SET total = total + 1 WHERE id = 1")
                db.execute("UPDATE orders SET total = total + 1 WHERE id = 1")
                db.commit()
                if begin != "BEGIN":
                    other.execute(f"ALTER TABLE orders {change}")
    """)
    assert [len(after) for _, after in images(store)] == [3, 3, 4, 4, 4, 4, 3, 3]


LARGE = """
db.executescript("WITH n(i) AS (SELECT 1000 UNION ALL SELECT i + 1 FROM n LIMIT 300)"
    " INSERT INTO orders (id) SELECT i FROM n; INSERT INTO lines (order_id) SELECT id FROM orders WHERE id > 9")
"""


def large_shop(source):
    """Its tables are too large to be compared whole."""
    return shop(LARGE + textwrap.dedent(source))


def test_the_rows_of_large_tables_are_found_by_keys_and_conditions(store):
    large_shop("""
        import fractions
        sqlite3.register_adapter(fractions.Fraction, int)
        db.set_trace_callback(len)
        db.execute("UPDATE orders SET total = total WHERE total = ?", [fractions.Fraction(20)])
        db.execute("REPLACE INTO orders (code, total) VALUES ('b', 7)")
        db.execute("UPDATE orders SET id = id - 1298 WHERE code = 'b'")
        db.executemany("DELETE FROM orders WHERE code = :code", ({"code": code} for code in "ax"))
    """)
    assert images(store) == [
        (order(2, "b", 20), order(2, "b", 20)),
        (order(2, "b", 20), order(1300, "b", 7)),
        (order(1300, "b", 7), order(2, "b", 7)),
        (order(1, "a", 10), None),
        ({"id": 7, "order_id": 1}, None),
    ]
    assert [write.get("no_images") for write in queries(store, "UPDATE", "REPLACE", "DELETE")] == [None] * 4


def test_rows_that_triggers_change_are_images_or_are_said_to_be_missing(store):
    large_shop("""
        db.executescript('''
            CREATE TABLE sums (total); INSERT INTO sums VALUES (0);
            CREATE TRIGGER count AFTER UPDATE OF total ON orders BEGIN UPDATE sums SET total = NEW.total; END;
            CREATE TRIGGER unlink AFTER UPDATE OF code ON orders BEGIN DELETE FROM lines WHERE id = 8; END;
        ''')
        db.execute("UPDATE orders SET total = 5 WHERE id = 1")
        db.execute("UPDATE orders SET code = 'z' WHERE id = 1")
    """)
    counted, unlinked = queries(store, "UPDATE")
    assert images(store, counted)[1:] == [({"rowid": 1, "total": 0}, {"rowid": 1, "total": 5})]
    assert "no_images" not in counted
    assert images(store, unlinked) == [(order(1, "a", 5), order(1, "z", 5))]
    assert unlinked["no_images"] == "rows that triggers or foreign keys changed in lines may be missing"


def test_a_write_whose_rows_cannot_be_read_unnoticed_says_why(store):
    large_shop("""
        db.create_function("mine", 1, abs)
        db.execute("UPDATE orders SET total = 1 WHERE mine(id) = 1")
        db.execute("UPDATE orders SET total = 2 WHERE id = 1 AND random() NOT NULL")
        db.create_function("meddle", 0, lambda: db.execute("SELECT 1").fetchone()[0])
        db.execute("UPDATE orders SET total = meddle() WHERE id = 1")
        db.set_authorizer(lambda *request: sqlite3.SQLITE_OK)
        db.execute("UPDATE orders SET total = 3 WHERE id = 1")
    """)
    assert [write["no_images"] for write in queries(store, "UPDATE")] == [
        *["finding the rows would call a volatile function or the application's own code"] * 2,
        "another statement ran on the connection at the same time",
        "the connection has an authorizer",
    ]
    assert images(store) == []


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_writers_that_contend_still_wait_for_each_other_and_never_get_anothers_row(store, journal):
    shop(f"""
        import os
        db.execute("PRAGMA journal_mode = {journal}")
        db.close()
        writers = []
        for begin, code in (("BEGIN", "x"), ("SELECT 1", "y"), ("SELECT 1", "z")):
            writers.append(os.fork())
            if writers[-1] == 0:
                db = sqlite3.connect("shop.db", timeout=100, isolation_level=None)
                db.execute("PRAGMA synchronous = OFF")
                for _ in range(40):
                    db.execute(begin).fetchall()
                    db.execute("UPDATE orders SET total = total + 1, code = ? WHERE id = 1", [code])
                    db.commit()
                os._exit(0 if crumbs.flush(100) else 1)
        assert [os.waitpid(writer, 0)[1] for writer in writers] == [0, 0, 0]
    """)
    rows = {row["parent"]: row["data"] for row in stored(store, "db.row")}
    writes = queries(store, "UPDATE")
    assert len(writes) == 120
    for write in writes:
        if row := rows.get(write["id"]):
            assert (row["after"]["code"], row["after"]["total"]) == (write["params"][0], row["before"]["total"] + 1)
        else:
            assert not write["in_transaction"]
            assert write["no_images"].startswith("another connection")


def test_a_commit_by_setting_the_isolation_level_is_recorded(store):
    shop('db.execute("DELETE FROM lines"); db.isolation_level = None; db.close()')
    assert [end["operation"] for end in queries(store, "COMMIT", "ROLLBACK")] == ["COMMIT"]


def test_databases_are_equal_exactly_when_they_are_the_same(store):
    shop("""
        import os, pathlib
        os.symlink("shop.db", "link.db")
        shared = "file:one?mode=memory&cache=shared"
        names = ["./link.db", pathlib.Path("shop.db"), "file:shop.db?mode=ro", "other.db", ":memory:", ":memory:"]
        names += ["", "", shared, shared, shared.replace("one", "two")]
        kept = [sqlite3.connect(name, uri=True) for name in names]
        for connection in kept:
            connection.execute("SELECT 1")
        db = kept[3]
        db.execute("ATTACH ? AS far", [shared])
        db.executescript("ATTACH 'shop.db' AS shop; CREATE TABLE far.notes (v); CREATE TEMP TABLE lines (v)")
        for table in ("orders", "notes", "lines", "shop.lines"):
            db.execute(f"SELECT * FROM {table}")
        for connection in kept:
            connection.close()
        sqlite3.connect(shared, uri=True).execute("SELECT 1")
    """)
    names = [query["database"] for query in queries(store, "SELECT")]
    assert [names.index(name) for name in names] == [0, 0, 0, 3, 4, 5, 6, 7, 8, 8, 10, 0, 8, 13, 0, 15]


def test_rows_commits_and_rollbacks_name_their_database(store):
    shop("""
        for end in (db.rollback, db.commit, db.close):
            db.execute("UPDATE orders SET total = 0")
            end()
    """)
    events = stored(store, "db.query") + stored(store, "db.row")
    assert len(events) == 13
    assert len({event["data"]["database"] for event in events}) == 1


@pytest.mark.parametrize("row_images", ["0", "1"])
def test_a_statement_without_a_column_list_is_given_its_tables_columns(store, monkeypatch, row_images):
    monkeypatch.setenv("CRUMBS_ROW_IMAGES", row_images)
    shop("""
        import contextlib
        db.execute("CREATE TABLE users (login PRIMARY KEY, initial AS (substr(login, 1, 1)), password)")
        db.execute("INSERT INTO users VALUES ('a', 'leak-one')")
        db.executemany('REPLACE INTO main."Users" VALUES (?, ?)', [("b", "leak-two")])
        with contextlib.suppress(sqlite3.Error):
            db.execute("INSERT INTO users VALUES (?, ?)", ("a", "leak-three"))
        db.executescript("INSERT INTO users VALUES ('c', 'leak-four'); INSERT INTO lines VALUES (8, 1)")
        with contextlib.suppress(sqlite3.Error):
            db.execute("INSERT INTO users VALUES (?, ?, ?)", ("d", "D", "leak-five"))
        with contextlib.suppress(sqlite3.Error):
            db.execute("INSERT INTO users VALUES (?)", ("leak-six",))
    """)
    *single, script, too_many, too_few = queries(store, "INSERT", "REPLACE")
    assert [write["columns"] for write in (*single, too_many, too_few)] == [["login", "password"]] * 5
    assert script["table_columns"] == {"users": ["login", "password"], "lines": ["id", "order_id"]}
    assert "columns" not in script
    assert b"leak-" not in everything_on_disk(store)


def test_executemany_with_returning_is_finished(store):
    shop('db.executemany("INSERT INTO orders (code) VALUES (?) RETURNING id", [["x"], ["y"]])')
    assert [(write["status"], write["row_count"]) for write in queries(store, "INSERT")] == [("ok", 2)]


def test_a_swallowed_error_is_recorded(store):
    shop("""
        try:
            db.execute("INSERT INTO orders VALUES (3, 'a', 0)")
        except sqlite3.IntegrityError:
            pass
    """)
    (query,) = queries(store, "INSERT")
    assert (query["status"], query["error"]) == ("error", "IntegrityError: UNIQUE constraint failed: orders.code")
    assert images(store) == []


def test_the_fate_of_each_write_is_recorded(store):
    shop("""
        import contextlib
        write = lambda n: db.execute("UPDATE orders SET total = ? WHERE id = 1", (n,))
        with db:
            write(0)
            db.execute("SAVEPOINT a"); write(1); db.execute("ROLLBACK TO a")
        with contextlib.suppress(KeyError), db:
            write(2); raise KeyError
        write(3); db.rollback(); db.rollback()
        write(4)
        with contextlib.suppress(sqlite3.Error):
            db.executescript("nonsense")
        write(5); db.close()
    """)
    number = {write["id"]: write["params"][0] for write in queries(store, "UPDATE") if write["in_transaction"]}
    ends = queries(store, "COMMIT", "ROLLBACK")
    assert [[number[id] for id in end.get("rolled_back", [])] for end in ends] == [[1], [], [2], [3], [], [5]]
    assert ends[-1]["reason"] == "the connection was closed without a commit"


def test_threads_that_share_a_connection_keep_their_own_rows(store):
    shop("""
        import threading
        def work(name):
            with crumbs.bundle(name, id=name):
                for n in range(30):
                    db.execute(f"INSERT INTO orders (code) VALUES ('{name}{n}')")
        db.execute("BEGIN")
        threads = [threading.Thread(target=work, args=(name,)) for name in "xyz"]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        db.commit()
    """)
    for name in "xyz":
        rows = stored(store, "db.row", name)
        assert [row["data"]["after"]["code"] for row in rows] == [f"{name}{n}" for n in range(30)]
        assert len(queries(store, "COMMIT", cid=name)) == 1


def test_the_applications_own_factories_are_recorded(store):
    shop("""
        class Cursor(sqlite3.Cursor):
            def execute(self, sql):
                return super().execute(sql.replace("{}", "orders"))
        class Connection(sqlite3.Connection):
            pass
        mine = sqlite3.connect("shop.db", factory=Connection)
        mine.text_factory = bytes
        assert isinstance(mine, Connection) and isinstance(mine.cursor(Cursor), Cursor)
        mine.cursor(Cursor).execute("DELETE FROM {} WHERE id = 2")
    """)
    assert images(store, queries(store, "DELETE")[0]) == [(order(2, "b", 20), None)]


def test_the_summary_says_why_a_write_has_no_images(library):
    shop("""
        db.execute("CREATE VIRTUAL TABLE notes USING fts5(words)")
        with crumbs.bundle("note", id="b"), db:
            db.execute("INSERT INTO notes VALUES ('hello')")
    """)
    assert "Rows before and after are missing: «the table cannot be watched»" in library.summary("b").text


def test_the_setting_turns_images_off(store, monkeypatch):
    monkeypatch.setenv("CRUMBS_ROW_IMAGES", "0")
    shop('db.execute("DELETE FROM lines")')
    assert (queries(store, "DELETE")[0]["no_images"], images(store)) == ("row images are switched off", [])


def test_secrets_and_personal_data_do_not_reach_the_disk(store):
    shop("""
        db.execute("CREATE TABLE users (id INTEGER PRIMARY KEY, name, email, password)")
        db.execute("INSERT INTO users (name, email, password) VALUES (?, ?, ?)", ("Zoe Leak", "leak@x.org", "leak1"))
        db.execute("UPDATE users SET password = 'leak2%' WHERE id = 1")
        db.executemany("UPDATE users SET password = :p WHERE id = :i", [{"p": "leak3", "i": 1}])
        db.execute("INSERT INTO users VALUES (?, ?, ?, ?)", (2, "Ian Leak", "leak4@x.org", "leak5"))
        db.commit()
        with crumbs.bundle("labels"):
            db.execute("SELECT users.name AS users_name, password AS p, email FROM users").fetchall()
        with crumbs.bundle("join"):
            db.execute("SELECT o.id, u.name, u.password FROM orders o JOIN users u ON u.id = o.id").fetchall()
        with crumbs.bundle("star"):
            db.execute("SELECT o.id, u.* FROM orders o JOIN users u ON u.id = o.id").fetchall()
    """)
    assert len(images(store)) == 4
    assert re.findall(rb"leak[\d@]| Leak", everything_on_disk(store)) == []


def test_the_schema_table_has_no_key_before_or_after_a_change(store):
    shop("""
        db.execute("SELECT name FROM sqlite_master").fetchall()
        db.execute("CREATE TABLE notes (id INTEGER PRIMARY KEY)")
        db.execute("SELECT name FROM sqlite_master").fetchall()
    """)
    reads = queries(store, "SELECT")
    assert [(read["primary_key"], "shop.db#" in read["database"]) for read in reads] == [([], True)] * 2
