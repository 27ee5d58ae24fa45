"""MySQL's statements, rows and transactions, on a real server."""

import pytest

from tests.recorder.databases.mysql_drivers import WITH_IMAGES, run
from tests.support.databases import images, line_of, queries
from tests.support.stores import everything_on_disk, stored

STOCK = """
db = connect()
cursor = db.cursor()
cursor.execute("CREATE TABLE stock (id int PRIMARY KEY AUTO_INCREMENT, sku varchar(9) UNIQUE, units int DEFAULT 0)")
cursor.execute("INSERT INTO stock (sku, units) VALUES ('a', 5), ('b', 7)")
db.commit()
"""
with_images = pytest.mark.parametrize("driver", WITH_IMAGES)


def stock(id, sku, units):
    return {"id": id, "sku": sku, "units": units}


def after_setup(store):
    return queries(store)[3:]


@with_images
def test_reads_have_their_parameters_rows_and_line(store, mysql, driver):
    run(driver, mysql, STOCK + r"""
cursors = importlib.import_module(driver.__name__ + ".cursors")
cursor.execute("SELECT SQL_NO_CACHE `s`.`units` AS n # it's FROM here\n FROM `stock` s WHERE sku = %s", ["a"])
assert cursor.fetchall() == ((5,),)
db.cursor(cursors.DictCursor).execute(r"SELECT id, 'it\'s FROM x' AS note FROM stock WHERE id = %(id)s", {"id": 2})
streamed = db.cursor(cursors.SSCursor)
streamed.execute("SELECT sku FROM stock ORDER BY id")
assert list(streamed) == [("a",), ("b",)]
with suppress(driver.Error):
    cursor.execute("SELECT lost FROM stock")
cursor.execute("CREATE PROCEDURE level(wanted text) BEGIN SELECT units FROM stock WHERE sku = wanted; END")
cursor.callproc("level", ["b"])
""")  # fmt: skip
    plain, labelled, streamed, failed, _, call = after_setup(store)
    assert (plain["table"], plain["params"], plain["rows"], plain["row_count"]) == ("stock", ["a"], [{"units": 5}], 1)
    assert (plain["system"], plain["primary_key"], plain["caller"]) == ("mysql", ["id"], line_of("SQL_NO_CACHE"))
    assert plain["database"] == mysql.replace("mysql://root@127.0.0.1", "localhost")
    assert (labelled["table"], labelled["rows"]) == ("stock", [{"id": 2, "note": "it's FROM x"}])
    assert (streamed["rows"], streamed["row_count"]) == ([{"sku": "a"}, {"sku": "b"}], 2)
    assert failed["status"] == "error" and "Unknown column 'lost'" in failed["error"]
    assert (call["statement"], call["params"], call["rows"]) == ("CALL level(%s)", ["b"], [{"units": 7}])


@with_images
def test_writes_have_their_rows_before_and_after(store, mysql, driver):
    run(driver, mysql, STOCK + """
cursor.execute("UPDATE stock s SET s.units = units - %s WHERE sku = %s", [2, "a"])
assert cursor.execute("UPDATE stock SET units = 7 WHERE sku = 'b'") == 0
cursor.execute("UPDATE stock SET units = 7 WHERE sku = 'none'")
cursor.executemany("INSERT INTO stock (id, sku) VALUES (%s, %s)", [(None, "c"), (None, "d")])
cursor.executemany("UPDATE stock SET units = %s WHERE sku = %s", [(1, "c"), (2, "d")])
cursor.execute("REPLACE stock VALUES (1, 'b', 9)")
cursor.execute("INSERT INTO stock SET sku = 'c' ON DUPLICATE KEY UPDATE units = units + 10")
cursor.execute("UPDATE stock SET id = 50 WHERE sku = 'd'")
cursor.execute("DELETE FROM stock ORDER BY units LIMIT 1")
cursor.execute("DELETE s FROM stock s JOIN stock t ON t.id = s.id WHERE t.sku = 'c'")
""")  # fmt: skip
    *writes, joined, _ = after_setup(store)
    assert [(write["row_count"], write.get("no_images"), images(store, write)) for write in writes] == [
        (1, None, [(stock(1, "a", 5), stock(1, "a", 3))]),
        (1, None, [(stock(2, "b", 7), stock(2, "b", 7))]),  # it matched its row, though the driver says 0
        (0, None, []),
        (2, None, [(None, stock(3, "c", 0)), (None, stock(4, "d", 0))]),
        (2, None, [(stock(3, "c", 0), stock(3, "c", 1)), (stock(4, "d", 0), stock(4, "d", 2))]),
        (1, None, [(stock(1, "a", 3), stock(1, "b", 9)), (stock(2, "b", 7), None)]),
        (1, None, [(stock(3, "c", 1), stock(3, "c", 11))]),
        (1, None, [(stock(4, "d", 2), stock(50, "d", 2))]),
        (1, None, [(stock(50, "d", 2), None)]),
    ]
    assert (joined["table"], joined["row_count"], images(store, joined)) == ("stock", 1, [])
    assert "single-table" in joined["no_images"]


@with_images
def test_each_write_is_known_to_be_kept_or_undone(store, mysql, driver):
    run(driver, mysql, STOCK + """
cursor.execute("CREATE TABLE hits (n int) ENGINE = MyISAM")
def write(units):
    cursor.execute("UPDATE stock SET units = %s WHERE id = 1", [units])
write(1); db.rollback()
write(2); cursor.execute("SAVEPOINT `s`"); write(3); cursor.execute("ROLLBACK TO SAVEPOINT `s`"); db.commit()
write(4); cursor.execute("CREATE TABLE other (id int)"); db.rollback()
write(5); db.autocommit(True)
write(6); db.begin(); write(7); cursor.execute("COMMIT")
db.autocommit(False)
cursor.execute("INSERT INTO hits VALUES (8)")
write(9); db.close()
""")  # fmt: skip
    found = [query for query in after_setup(store) if query["operation"] not in ("CREATE", "SAVEPOINT")]
    units = {query["id"]: query["params"][0] for query in found if "params" in query}
    assert [
        (query["operation"], query.get("in_transaction", [units[id] for id in query.get("rolled_back", ())]))
        for query in found
    ] == [
        *[("UPDATE", True), ("ROLLBACK", [1])],
        *[("UPDATE", True), ("UPDATE", True), ("ROLLBACK", [3]), ("COMMIT", [])],
        *[("UPDATE", True), ("COMMIT", [])] * 2,
        *[("UPDATE", False), ("UPDATE", True), ("COMMIT", [])],
        *[("INSERT", False), ("UPDATE", True), ("ROLLBACK", [9])],
    ]
    assert found[-1]["reason"] == "the connection was closed without a commit"


@with_images
def test_a_write_says_why_it_has_no_images(store, mysql, driver):
    run(driver, mysql, STOCK + """
cursor.execute("CREATE TABLE log (line int)")
cursor.executemany("INSERT INTO log VALUES (%s)", [(n,) for n in range(201)])
cursor.execute("UPDATE log SET line = -1 WHERE line = 0")
cursor.execute("LOCK TABLES stock WRITE")
cursor.execute("UPDATE stock SET units = 1")
cursor.execute("UNLOCK TABLES")
cursor.execute("CREATE TEMPORARY TABLE stock (id int PRIMARY KEY)")
cursor.execute("INSERT INTO stock VALUES (1)")
for user, rights, limit in (("writer", "INSERT", 0), ("limited", "ALL", 2)):
    name = f"{user}_{url.path[-8:]}"
    cursor.execute(f"CREATE USER {name}@'127.0.0.1' WITH MAX_USER_CONNECTIONS {limit}")
    cursor.execute(f"GRANT {rights} ON {url.path[1:]}.* TO {name}@'127.0.0.1'")
    other = connect(user=name, autocommit=True)
    other.cursor().execute("INSERT INTO stock (sku) VALUES (%s)", [user])
connect(user=name)
""")  # fmt: skip
    writes = queries(store, "INSERT", "UPDATE")[1:]
    assert [write["no_images"] for write in writes] == [
        "only 100 of the rows are kept",
        "the rows cannot be found by a key, and the table has over 200",
        "the connection has locked its tables",
        "the table is temporary",
        "the rows could not be read (error 1142)",
        "the server has no connection to spare for the recorder",
    ]
    assert [len(images(store, write)) for write in writes] == [100, 0, 0, 0, 0, 0]


def test_another_writers_change_is_not_taken_for_the_statements(store, mysql):
    run("pymysql", mysql, STOCK + """
db.autocommit(True)
other = connect(autocommit=True)
class Overtaken(driver.cursors.Cursor):
    def _query(self, text):  # between the recorder's first read and the statement
        other.query(self.first)
        return super()._query(text)
cursor = db.cursor(Overtaken)
for cursor.first, sql in [
    ("UPDATE stock SET units = 50 WHERE id = 1", "UPDATE stock SET units = units - 1 WHERE id = 1"),
    ("UPDATE stock SET sku = 'z' WHERE id = 1", "UPDATE stock SET units = 3 WHERE id = 1"),
    ("UPDATE stock SET units = 9", "INSERT INTO stock (id) VALUES (1) ON DUPLICATE KEY UPDATE units = units + 1"),
    ("UPDATE stock SET units = 60 WHERE id = 2", "UPDATE stock SET units = units - 1 WHERE id = 1"),
]:
    cursor.execute(sql)
""")  # fmt: skip
    *spoilt, beside = [write for write in after_setup(store) if write["caller"] != line_of("other.query")]
    assert [(images(store, write), write["no_images"]) for write in spoilt] == [
        ([], "the rows could not be told from those of other writers")
    ] * 3
    assert images(store, beside) == [(stock(1, "z", 10), stock(1, "z", 9))]
    assert "`before` may be out of date" in beside["no_images"]


def test_a_value_that_another_transaction_took_back_is_no_earlier_value(store, mysql):
    run("pymysql", mysql, STOCK + """
db.autocommit(True)
other = connect()
other.begin(), other.query("UPDATE stock SET units = 50 WHERE id = 1")
class Waiting(driver.cursors.Cursor):
    def _query(self, text):
        other.rollback()
        return super()._query(text)
db.cursor(Waiting).execute("UPDATE stock SET units = 3 WHERE id = 1")
""")  # fmt: skip
    [write] = [one for one in after_setup(store) if "units = 3" in one.get("statement", "")]
    assert images(store, write) == [] and "other writers" in write["no_images"]


def test_no_secret_reaches_the_disk(store, mysql):
    run("pymysql", mysql, r'''
cursor = connect(autocommit=True).cursor()
cursor.execute("CREATE TABLE `users` (id int PRIMARY KEY, note text, password varchar(90) UNIQUE, last_name text)")
secrets = (f"zq{word}xj" for word in "aa bb cc dd ee ff gg hh ii jj kk ll".split())
for sql in [
    r"""INSERT INTO users VALUES (1, 'it\', or \\', '{}', NULL)""",
    r"""INSERT users (id, note, password) VALUE (2, "say \", so", "{}")""",
    r"""UPDATE IGNORE `users` u SET u.`last_name` = "{}" # it's so""",
    r"""REPLACE users SET id = 3, last_name = _utf8mb4'{}'""",
    r"""SELECT id FROM users USE INDEX (password) WHERE last_name IN ("x", "{}")""",
    r"""UPDATE users SET last_name = '{}' WHERE id =""",
]:
    with suppress(driver.ProgrammingError):
        cursor.execute(sql.format(next(secrets)))
twice = next(secrets)
for id in (4, 5):
    with suppress(driver.IntegrityError):
        cursor.execute("INSERT INTO `users` VALUES (%s, %s, %s, %s)", [id, "visible", twice, next(secrets)])
cursor.execute("INSERT INTO users (id) VALUES (%s) ON DUPLICATE KEY UPDATE `password` = %s", [4, next(secrets)])
cursor.execute("SELECT SQL_CALC_FOUND_ROWS `password` AS 'p', last_name l FROM users")
cursor.execute(f"CREATE USER u{url.path[-8:]} IDENTIFIED BY %s", [next(secrets)])
''')  # fmt: skip
    assert [event for event in stored(store) if "zq" in str(event["data"])] == []
    assert b"zqaaxj" not in everything_on_disk(store)
    assert [query["status"] for query in queries(store)].count("error") == 2
    assert [None, "visible"] in [[before, after["note"]] for before, after in images(store)]


OTHER_DRIVERS = """
import asyncio, inspect
async def done(value):
    return await value if inspect.isawaitable(value) else value
async def main():
    db = await done(connect(**{"ssl_disabled": True} if "connector" in sys.argv[1] else {}))
    cursor = await done(db.cursor())
    await done(cursor.execute("CREATE TABLE stock (id int PRIMARY KEY, units int)"))
    await done(cursor.executemany("INSERT INTO stock VALUES (%s, %s)", [(1, 5), (2, 7)]))
    await done(db.commit())
    await done(cursor.execute("SELECT * FROM stock WHERE id = %s", (2,)))
    assert list(await done(cursor.fetchall())) == [(2, 7)]
    await done(cursor.execute("UPDATE stock SET units = 5"))
    await done(cursor.execute("UPDATE stock SET units = 5"))
    with suppress(Exception):
        await done(cursor.execute("INSERT INTO stock VALUES (1, 1)"))
    await done(db.rollback())
    await done(getattr(db, "ensure_closed", db.close)())
asyncio.run(main())
"""


@pytest.mark.parametrize("driver", ["aiomysql", "asyncmy", "mysql.connector", "mysql.connector.aio"])
def test_other_drivers_have_their_statements_recorded(store, mysql, driver):
    run(driver, mysql, OTHER_DRIVERS)
    _, insert, commit, select, update, unchanged, failed, rollback = queries(store)
    assert (insert["params"], insert["row_count"], commit["operation"]) == ([[1, 5], [2, 7]], 2, "COMMIT")
    assert (select["params"], select["rows"]) == ([2], [{"id": 2, "units": 7}])
    assert select["caller"].startswith("app.py:") and select["database"] == f"localhost:{mysql.rpartition(':')[2]}"
    assert update["no_images"] == "images are taken only for PyMySQL and mysqlclient"
    assert unchanged.get("row_count") != 0
    assert "Duplicate entry" in failed["error"] and rollback["rolled_back"] == [update["id"], unchanged["id"]]


@pytest.mark.parametrize("driver", WITH_IMAGES)
def test_django_and_sqlalchemy_are_recorded_through_their_driver(store, mysql, driver):
    run(driver, mysql, STOCK + """
import django, sqlalchemy
from django.conf import settings
getattr(driver, "install_as_MySQLdb", lambda: None)()
database = {"ENGINE": "django.db.backends.mysql", "NAME": url.path[1:], "HOST": url.hostname, "PORT": url.port}
settings.configure(DATABASES={"default": {**database, "USER": "root"}})
django.setup()
from django.db import models
class Stock(models.Model):
    sku, units = models.TextField(), models.IntegerField()
    class Meta:
        app_label, db_table = "app", "stock"
Stock.objects.create(sku="c", units=1)
Stock.objects.filter(sku="c").update(units=models.F("units") + 1)
engine = sqlalchemy.create_engine(sys.argv[2].replace("mysql", f"mysql+{sys.argv[1].lower()}", 1))
with engine.begin() as connection:
    connection.execute(sqlalchemy.text("DELETE FROM stock WHERE sku = :sku"), {"sku": "c"})
""")  # fmt: skip
    assert [query["operation"] for query in after_setup(store)] == ["INSERT", "UPDATE", "DELETE", "COMMIT"]
    assert after_setup(store)[1]["caller"] == line_of("objects.filter")
    assert images(store)[2:] == [
        (None, stock(3, "c", 1)),
        (stock(3, "c", 1), stock(3, "c", 2)),
        (stock(3, "c", 2), None),
    ]


def test_statements_given_to_pymysqls_connection_are_recorded(store, mysql):
    run("pymysql", mysql, STOCK + """
assert db.query("UPDATE stock SET units = 4 WHERE id = 1") == 1
db.query("COMMIT")
db.query(b"SELECT units FROM stock WHERE id = 1")
db.close()
""")  # fmt: skip
    update, commit, read = after_setup(store)
    assert images(store, update) == [(stock(1, "a", 5), stock(1, "a", 4))]
    assert (commit["operation"], read["rows"]) == ("COMMIT", [{"units": 4}])
