"""A program gets the same from MySQL with and without the recorder, and the images are what really changed."""

import json
from collections import Counter, defaultdict

import pytest

from tests.recorder.databases.mysql_drivers import WITH_IMAGES, run
from tests.support.databases import images, queries
from tests.support.stores import stored

RANDOM_WRITES = """
import json, random
random.seed(7)
db = connect(client_flag=1 << 16)
cursor = db.cursor()
cursor.execute("CREATE TABLE keyed (id int PRIMARY KEY AUTO_INCREMENT, code int UNIQUE, n int1 DEFAULT 1, note text)")
cursor.execute("CREATE TABLE paired (id int, code int, n tinyint, note text, PRIMARY KEY (id, code))")
cursor.execute("CREATE TABLE keyless (id int, code int, n tinyint, note text)")
cursor.execute("CREATE FUNCTION counted(n int) RETURNS int NO SQL RETURN n + 0 * (@calls := coalesce(@calls, 0) + 1)")
STATEMENTS = [
    "INSERT INTO {} VALUES (%s, %s, %s, 'it\\\\'s 100%%')",
    "INSERT INTO {} (code, n) VALUES (%s, 1), (%s + 20, %s)",
    "INSERT IGNORE INTO {} (id, code, n) VALUES (%s, %s, 100 * %s)",
    "INSERT INTO {} (id, code) VALUES (%s, %s), (%s, 3) ON DUPLICATE KEY UPDATE n = n + 1",
    "INSERT INTO {} (code, id) SELECT %s + 40, %s + 40 FROM dual WHERE %s > 2",
    "REPLACE INTO {} (id, code, n) VALUES (%s, %s, %s)",
    "UPDATE {} SET n = %s WHERE id = %s OR code = %s",
    "UPDATE IGNORE {} SET code = code + %s, n = n * 50 WHERE id BETWEEN %s AND %s",
    "UPDATE {} SET id = id + 100 * %s WHERE id = %s AND n < %s",
    "UPDATE {} SET note = concat(repeat('x', 4100), %s) WHERE n <= %s ORDER BY id, code, n LIMIT %s",
    "UPDATE {} SET n = last_insert_id(%s) WHERE counted(id) IN (%s, %s)",
    "DELETE FROM {} WHERE id = %s OR code IN (%s, %s)",
    "UPDATE {0} SET n = %s WHERE id = %s; SELECT count(*) + %s FROM {0}",
]
if "MariaDB" in db.get_server_info():
    STATEMENTS.append("INSERT INTO {} (id, code, n) VALUES (%s, %s, %s) ON DUPLICATE KEY UPDATE n = 9 RETURNING id")
def rows(sql):
    cursor.execute(sql)
    return cursor.fetchall()
for step in range(150):
    table = random.choice(["keyed", "keyed", "paired", "keyless"])
    sql = random.choice(STATEMENTS).format(table)
    sets = [[random.randint(1, 8) for _ in range(3)] for _ in range(1 if ";" in sql else random.choice([1, 1, 1, 3]))]
    before = rows(f"SELECT SQL_CALC_FOUND_ROWS * FROM {table}")
    try:
        seen = [cursor.executemany(sql, sets) if sets[1:] else cursor.execute(sql, sets[0]), cursor.lastrowid]
        seen += [db.insert_id(), db.affected_rows(), cursor.nextset() and cursor.fetchall()]
    except driver.Error as error:
        seen = ["error", *error.args]
    seen += rows("SELECT row_count(), found_rows(), last_insert_id(), @@warning_count, @calls")
    print(json.dumps([sql, seen, before, rows(f"SELECT * FROM {table}")]).replace(url.path[1:], ""))
    random.choice([db.commit, db.rollback, lambda: db.autocommit(not db.get_autocommit()), *[int] * 5])()
"""


def cells(row):
    return tuple(value[:9] if isinstance(value, str) else value for value in row)


@pytest.mark.parametrize("driver", WITH_IMAGES)
def test_random_writes_give_the_same_and_have_true_images(store, new_mysql_database, driver):
    printed = run(driver, new_mysql_database(), RANDOM_WRITES)
    assert printed == run(driver, new_mysql_database(), RANDOM_WRITES, record=False)
    steps, writes = map(json.loads, printed.splitlines()), queries(store, "INSERT", "REPLACE", "UPDATE", "DELETE")
    shown = defaultdict(list)
    for row in stored(store, "db.row"):
        shown[row["parent"]].append((row["data"]["before"], row["data"]["after"]))
    explained = Counter()
    for (sql, _, before, after), write in zip(steps, writes, strict=True):
        if write["status"] == "error" or "no_images" in write:
            explained[write.get("no_images")] += 1
            continue
        rows = Counter(map(cells, before))
        rows.subtract(cells(old.values()) for old, _ in shown[write["id"]] if old)
        assert min(rows.values(), default=0) >= 0, sql
        rows.update(cells(new.values()) for _, new in shown[write["id"]] if new)
        assert +rows == Counter(map(cells, after)), sql
    assert explained.total() - explained[None] < len(writes) / 6, explained


@pytest.mark.parametrize("driver", WITH_IMAGES)
def test_a_transaction_keeps_its_snapshot_its_locks_and_its_warnings(store, mysql, driver):
    run(driver, mysql, """
        db, other = connect().cursor(), connect(autocommit=True).cursor()
        other.execute("CREATE TABLE stock (id int PRIMARY KEY, units tinyint)")
        other.execute("INSERT INTO stock VALUES (1, 1), (2, 2), (9, 9)")
        other.execute("SET innodb_lock_wait_timeout = 1")
        db.execute("UPDATE IGNORE stock SET units = 999 WHERE id = 1")
        db.execute("SHOW WARNINGS")
        assert [warning[1] for warning in db.fetchall()] == [1264]
        db.execute("INSERT INTO stock VALUES (5, 5) ON DUPLICATE KEY UPDATE units = 0")
        other.execute("INSERT INTO stock VALUES (6, 6)")  # no gap is locked
        other.execute("UPDATE stock SET units = 20 WHERE id = 2")
        db.execute("SELECT units FROM stock WHERE id = 2")  # the snapshot begins only here
        assert db.fetchall() == ((20,),)
        other.execute("UPDATE stock SET units = 30 WHERE id = 2")
        db.execute("UPDATE stock SET units = units + 1 WHERE id = 2")
    """)  # fmt: skip
    assert images(store)[-1] == ({"id": 2, "units": 30}, {"id": 2, "units": 31})
