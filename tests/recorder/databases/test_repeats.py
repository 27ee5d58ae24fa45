"""A statement that repeats very often is counted. The programs lower the limit, to stay small."""

import textwrap

from tests.support.databases import queries, recorded

START = """
from crumbs_recorder._databases import repeats
repeats.MAX_RECORDED, repeats.WINDOW_SECONDS = 20, 1e9
import contextlib, sqlite3
db = sqlite3.connect(":memory:")
db.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, v)")
def insert(numbers):
    for number in numbers:
        db.execute("INSERT INTO t (id) VALUES (?)", (number,))
"""


def run(source):
    recorded(START + textwrap.dedent(source))


def folded(store, *operations, cid=None):
    return [query for query in queries(store, *operations, cid=cid) if "folded" in query]


def test_further_runs_are_one_event_and_errors_and_other_work_stay_whole(store):
    run("""
        with crumbs.bundle("bulk", id="bulk"), db:
            insert(range(500))
            with contextlib.suppress(sqlite3.Error):
                insert([7])
            insert(range(500, 1000))
            db.execute("DELETE FROM t WHERE id = 3")
        with crumbs.bundle("later", id="later"), db:
            insert([3])
    """)
    writes = queries(store, "INSERT", cid="bulk")
    (fold,) = folded(store, cid="bulk")
    assert (len(writes), fold["folded"], fold["row_count"], fold["in_transaction"]) == (22, 980, 980, False)
    assert "params" not in fold
    assert [write["params"] for write in writes if write["status"] == "error"] == [[7]]
    for write in (*queries(store, "DELETE"), *queries(store, "INSERT", cid="later")):
        assert (write["row_count"], write.keys() & {"folded", "no_images"}) == (1, set())


def test_statements_that_take_turns_or_spell_out_their_values_are_folded_apart(store):
    run("""
        for n in range(100):
            db.execute(f"INSERT INTO t VALUES ({n}, 'no. {n}')")
            db.execute("SELECT v FROM t WHERE id = ?", (n,)).fetchall()
            db.commit()
    """)
    assert [(fold["operation"], fold["folded"]) for fold in folded(store)] == [("INSERT", 80), ("SELECT", 80)]


def test_a_rollback_names_only_the_runs_that_it_undid(store):
    run("""
        insert(range(100)); db.commit()
        insert(range(100, 130)); db.execute("SAVEPOINT a")
        insert(range(130, 145)); db.execute("ROLLBACK TO a"); db.commit()
        insert(range(200, 212)); db.close()
    """)
    counts = {fold["id"]: fold["folded"] for fold in folded(store)}
    assert list(counts.values()) == [80, 30, 15, 12]
    assert [[counts[id] for id in end["rolled_back"]] for end in queries(store, "ROLLBACK")] == [[15], [12]]


def test_an_error_in_fetching_a_folded_read_is_recorded(store):
    run("""
        insert([1, 2, 3])
        for bound in [0] * 30 + [-9223372036854775805]:
            with contextlib.suppress(sqlite3.Error):
                db.execute("SELECT abs(? - id) FROM t", (bound,)).fetchall()
    """)
    assert [read["error"] for read in queries(store, "SELECT") if "error" in read] == [
        "OperationalError: integer overflow"
    ]


def test_counting_starts_over_in_a_long_lived_process(store):
    run("""
        from crumbs_recorder._shared import real
        insert(range(50))
        clock = real.monotonic
        real.monotonic = lambda: clock() + 2e9
        insert([50])
    """)
    assert [write.get("folded") for write in queries(store, "INSERT")[-2:]] == [30, None]


def test_the_summary_and_the_replay_state_the_exact_count(library):
    run("""
        with crumbs.bundle("bulk", id="bulk"), db:
            insert(range(1234))
    """)
    for text in (library.summary("bulk").text, library.replay("bulk").text):
        assert "1234 times" in text.replace(",", "")
        assert "21 times" not in text
