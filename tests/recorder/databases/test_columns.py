import pytest
from hypothesis import given
from hypothesis import strategies as st

from crumbs_ingest.helper.columns import column_names
from crumbs_recorder._shared.sql import MAX_STATEMENT, shape
from tests.support.processes import recorded
from tests.support.stores import stored


@pytest.mark.parametrize(
    ("statement", "labels", "table", "names"),
    [
        ("SELECT orders.id AS orders_id, total t FROM orders", "orders_id t", "orders", "id total"),
        ('SELECT "a"."id", T2."id" FROM "a" INNER JOIN "b" T2 ON (1)', "id id", "a", "id b.id"),
        ("SELECT a.id, p.id FROM s.a LEFT JOIN a AS p USING (x)", "id id", "a", "id a.id"),
        ("SELECT b.*, a.x AS y FROM a, b", "id x y", "a", "b.id b.x x"),
        ("SELECT * FROM a JOIN b ON 1", "id id", "a", "id id_2"),
        ("SELECT count(*) AS n, NULL AS z, 1 AS o, -x, %s AS p FROM a", "n z o m p", "a", "n z o m p"),
        ("SELECT DISTINCT ON (x) x IS DISTINCT FROM y AS d, a.y AS k FROM a", "d k", "a", "d y"),
        (
            "SELECT s.a_id AS s_a_id, b_1.id AS b_1_id FROM (SELECT a.id AS a_id FROM a LIMIT 1) AS s"
            " LEFT OUTER JOIN (c JOIN b AS b_1 ON 1) ON 1",
            "s_a_id b_1_id",
            "a",
            "id b.id",
        ),
        ("SELECT x AS y FROM a UNION SELECT z FROM b", "y", "a", "y"),
        ("SELECT n FROM generate_series(1, 3) AS n", "n", None, "n"),
        ("/* FROM x */ SELECT 'FROM y' AS s, $$ FROM z $$ AS d", "s d", None, "s d"),
    ],
)
def test_values_are_named_for_their_table_and_column(statement, labels, table, names):
    assert shape(statement).table == table
    assert column_names(statement, tuple(labels.split())) == names.split()


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("insert or replace into main.orders values (1)", ("INSERT", "orders", "main")),
        ("WITH old AS (SELECT 1 FROM a) DELETE FROM ONLY b", ("DELETE", "b", None)),
        ("/* job */ UPDATE [order-lines] SET n = 1", ("UPDATE", "order-lines", None)),
        ("(SELECT x FROM a) UNION (SELECT x FROM b)", ("SELECT", "a", None)),
        ("ROLLBACK TO SAVEPOINT s1; SELECT 1", ("ROLLBACK", "s1", None)),
        ("COPY (SELECT 1) TO STDOUT", ("COPY", None, None)),
        ("{call restock(?)}", ("CALL", "restock", None)),
        ("-- nothing", ("SQL", None, None)),
    ],
)
def test_a_statements_operation_and_table(statement, expected):
    assert shape(statement) == expected


@pytest.mark.parametrize("padding", [0, MAX_STATEMENT])
def test_a_renamed_secret_is_masked_even_if_the_stored_statement_is_cut_before_it(store, padding):
    recorded(f"""
        import sqlite3
        db = sqlite3.connect(":memory:")
        db.execute("CREATE TABLE logins (id INTEGER PRIMARY KEY, password)")
        db.execute("INSERT INTO logins SELECT 1, char(116, 114, 48, 117, 98, 52, 100, 111, 114)")
        with crumbs.bundle("read"):
            rows = db.execute("SELECT " + " " * {padding} + "l.id AS a, l.password AS b FROM logins l").fetchall()
        assert rows[0][1] == "tr0ub4" + "dor"
    """)
    (query,) = [event for event in stored(store, "db.query") if event["name"] == "SELECT logins"]
    assert query["data"]["rows"] == [{"id": 1, "password": "<secret>"}]


WORDS = "SELECT FROM JOIN AS ON ONLY DISTINCT WITH UPDATE a b . , * ( ) [ ' \" ;"


@given(st.lists(st.sampled_from(WORDS.split())))
def test_any_text_gives_each_label_one_name(words):
    statement = "SELECT " + " ".join(words)
    assert shape(statement).operation == "SELECT"
    assert len(set(column_names(statement, ("a", "a", "b")))) == 3
