"""What passing runs also do is no finding, and a summary leaves out what says nothing of its run."""

import pytest

from crumbs_mcp._render.repeats import ShownRecords
from tests.support.stores import T0, event, write

ORDER = {"id": 7, "state": "paid", "note": "Leave it", "cents": 1250, "sku": "MUG-1", "updated_at": "2026-01-01"}
CAUGHT = event("exception", "KeyError", {"type": "KeyError", "message": "'x'", "handled": True}, parent="s1")
LOGGED = event("log", "shop", {"level": "error", "message": "no cache"}, parent="s1", status="error")


def request(name="GET /orders", code=200, took=50, **data):
    method, url = name.split()
    data = {"method": method, "url": url, "status_code": code, **data}
    return event("http.server", name, data, status="error" if code >= 500 else "ok", duration_ms=took)


def query(statement, params=None, table="orders", took=0.1, status="ok", **data):
    operation = statement.split()[0]
    data = {"statement": statement, "params": params, "operation": operation, "table": table, **data}
    data |= {"system": "sqlite", "database": "shop.db"}
    return event("db.query", f"{operation} {table}", data, parent="s1", status=status, duration_ms=took)


def read(row=ORDER):
    return query("SELECT * FROM orders WHERE id = ?", [7], rows=[row], row_count=1, primary_key=["id"])


def change(statement, before, after):
    row = {"table": "orders", "database": "shop.db", "key": {"id": 7}, "before": before, "after": after}
    return query(statement, [7], row_count=1, in_transaction=False), event("db.row", "orders", row, parent="s2")


@pytest.fixture
def last_of(store, library):
    """Store runs, a minute apart, and summarise the last."""

    def summarise(*runs):
        for number, events in enumerate(runs):
            write(store, f"run-{number:03}", *events, at=T0 + 60 * number)
        return library.summary(f"run-{len(runs) - 1:03}")

    return summarise


def rules(summary):
    return [finding.rule for finding in summary.findings]


ODDITIES = {
    "caught_exception": [CAUGHT],
    "error_logged": [LOGGED],
    "tolerated_failure": [query("SELECT x FROM orders", status="error", error="no such column: x")],
    "silent_rollback": [query("INSERT INTO orders VALUES (1)", row_count=1), query("ROLLBACK", rolled_back=["s2"])],
    "repeated_query": [query("SELECT * FROM orders WHERE id = ?", [n], took=10) for n in range(30)],
    "slow_step": [query("SELECT * FROM orders", took=900)],
}


@pytest.mark.parametrize("rule", ODDITIES)
def test_what_passing_runs_also_do_is_listed_and_is_no_finding(last_of, rule):
    summary = last_of(*[[request(), *ODDITIES[rule]]] * 6)
    assert rules(summary) == [] and "Not counted as findings:\n  Passing runs do this too: " in summary.text


@pytest.mark.parametrize("rule", ODDITIES)
@pytest.mark.parametrize("times", [1, 5])
def test_what_passing_runs_did_not_do_is_a_finding_however_often_it_is_reproduced(last_of, rule, times):
    assert rule in rules(last_of(*[[request()]] * 5, *[[request(), *ODDITIES[rule]]] * times))


@pytest.mark.parametrize(
    ("before", "data", "found"),
    [
        (5, {}, True),
        (5, {"paused_ms": 1500}, False),
        (5, {"warm_up_ms": 1500}, False),
        (5, {"first_of": "route"}, False),
    ],
)
def test_a_slow_request_is_a_finding_unless_it_was_paused_or_warming_up(last_of, before, data, found):
    assert (rules(last_of(*[[request()]] * before, [request(took=2000, **data)])) == ["slow_step"]) == found


@pytest.mark.parametrize(
    ("usual", "repeats", "took", "found"),
    [(0, 40, 0.1, False), (0, 12, 20, True), (0, 400, 0.01, True), (3, 40, 0.1, True), (12, 40, 0.1, False)],
)
def test_a_query_per_item_needs_a_cost_that_matters(last_of, usual, repeats, took, found):
    def run(count):
        return [request(), *(query("SELECT * FROM orders WHERE id = ?", [n], took=took) for n in range(count))]

    assert ("repeated_query" in rules(last_of(*[run(usual)] * 4, run(repeats)))) == found


def test_an_exception_that_becomes_a_refusal_is_a_finding_only_if_it_was_logged_as_an_error(last_of):
    logged = LOGGED | {"data": LOGGED["data"] | {"exception": "KeyError"}}
    assert rules(last_of([request(code=404), CAUGHT])) == []
    assert rules(last_of([], [request("GET /other", 400), CAUGHT, logged])) == ["caught_exception"]


@pytest.mark.parametrize(("where", "found"), [("id = ?", True), ("parent_id = ?", False), ("path LIKE ?", False)])
def test_an_update_of_whatever_rows_there_are_may_match_none(last_of, where, found):
    insert = query("INSERT INTO log VALUES (1)", table="log", row_count=1)
    update = query(f"UPDATE orders SET n = 1 WHERE {where}", [7], row_count=0)
    assert bool(rules(last_of([request("POST /move"), insert, update]))) == found


def test_a_form_that_comes_back_with_its_errors_is_no_finding(last_of):
    saved = [
        [request("POST /o", 302, request_body={"price": f"{n}.50"}), *change("UPDATE orders", {}, {})] for n in range(6)
    ]
    page = (
        f"<!DOCTYPE html><title>Edit</title><style>{'a{}' * 200}</style><main>Price <p class=error>Not a number</main>"
    )
    summary = last_of(*saved, [request("POST /o", request_body={"price": "free"}, response_body=page)])
    assert rules(summary) == [] and "«Edit | Not a number | Price»" in summary.text


def test_connection_schema_session_and_login_queries_fold_into_one_line(last_of):
    user = {"id": 1, "name": "admin", "password": "pbkdf2_sha256$1$abcdefgh$ijklmnop"}
    routine = [
        query("SELECT version()", table=""),
        query("SELECT name FROM sqlite_master", table="sqlite_master"),
        query("CREATE TABLE IF NOT EXISTS orders (id)"),
        query("SELECT * FROM django_session WHERE session_key = ?", ["k"], table="django_session"),
        query("SELECT * FROM people WHERE id = ?", [1], table="people", rows=[user], row_count=1),
    ]
    lines = last_of([request(), *routine, read()]).text.splitlines()
    assert [line[:25] for line in lines[1:4]] == [
        "What it did:",
        "  GET /orders -> 200 [e1]",
        "  «SELECT * FROM orders W",
    ]
    assert lines[4] == (
        "  Folded: 1 query to set up the connection, 2 of the schema, 1 of the session, 1 of the login [e2, e3, e4 +2]"
    )


def test_many_queries_do_not_fill_the_budget_and_the_one_with_the_input_stays(last_of, library):
    def lookup(table, key):
        return query(f"SELECT * FROM {table} WHERE sku = ?", [key], table=table, rows=[ORDER | {table: 1}], row_count=1)

    others = [lookup(f"table_{letter}", f"key {letter}") for letter in "abcdefghijklmnopq"]
    summary = last_of([request("GET /orders?sku=CUP-9"), lookup("wanted", "CUP-9"), *others])
    assert summary.tokens < 800 and "FROM wanted" in summary.text and "FROM table_a" not in summary.text
    assert "max_tokens=6000" in summary.text and "FROM table_a" in library.summary("run-000", max_tokens=6000).text


def test_a_reply_whose_client_left_is_not_ok(last_of):
    summary = last_of([request(disconnected=True) | {"status": "unknown"}])
    assert summary.text.startswith("INCOMPLETE  GET /orders -> client disconnected")


def test_what_the_requests_of_other_routes_also_do_is_no_finding(last_of):
    assert rules(last_of(*[[request(f"GET /{name}"), LOGGED] for name in "abcd"])) == []


@pytest.mark.parametrize(
    ("error", "caller", "found"),
    [("malformed JSON", "db.py:3", False), ("no such column: x", "db.py:3", True), ("no such column: x", None, False)],
)
def test_a_query_that_is_only_tried_may_fail(last_of, error, caller, found):
    tried = query("SELECT json_type(x) FROM orders", status="error", error=error, caller=caller)
    assert bool(rules(last_of([request(), query("SELECT 2 FROM orders", caller=caller), tried]))) == found


@pytest.mark.parametrize(
    ("media", "reason", "found"),
    [("text/html", None, False), ("text/html", "after KeyError", True), ("application/json", None, True)],
)
def test_a_page_may_preview_writes_and_undo_them(last_of, media, reason, found):
    writes = query("INSERT INTO orders VALUES (1)", row_count=1), query("ROLLBACK", rolled_back=["s2"], reason=reason)
    assert bool(rules(last_of([request("POST /import", response_headers={"content-type": media}), *writes]))) == found


@pytest.mark.parametrize(("given", "found"), [("false", True), (False, False)])
def test_an_input_of_another_type_is_a_finding_in_a_run_that_passed(last_of, given, found):
    runs = [[request("POST /stays", request_body={"groom": groom})] for groom in [True] * 6 + [given]]
    assert bool(rules(last_of(*runs))) == found


def test_a_record_that_is_shortened_stays_unlike_the_others():
    first, second = '{id: 7, sku: "MUG", quantity: 3, note: null}', '{id: 7, state: "paid", cents: 1250, n: 1}'
    records = ShownRecords()
    assert [records.shorten(line, 0) for line in (first, second, first)] == [
        first,
        second,
        '{id: 7, sku: "MUG", … as above}',
    ]


def test_a_shortened_record_still_says_that_the_value_around_it_was_cut():
    records, cut = ShownRecords(), '{id: 7, sku: "MUG", quantity: 3, no…»'
    records.note('«{id: 7, sku: "MUG", quantity: 3, note: null}»', 0)
    assert records.shorten(f"«[{cut}", 1) == "«[{id: 7, … as above}…»"
    assert records.shorten(f"«{cut}", 1) == "«{id: 7, … as above}»"


def test_a_wide_row_that_is_read_again_shows_only_its_further_cells(last_of):
    wide = ORDER | {"a": 1, "b": 2}
    joined = {f"orders.{column}": cell for column, cell in wide.items()} | {"gift": True}
    text = last_of([request(), read(wide), query("SELECT * FROM gifts JOIN orders", rows=[joined], row_count=1)]).text
    assert text.count("MUG-1") == 1 and "-> the row of e2 and «{gift: true}» [e3]" in text


def test_a_new_row_that_this_run_did_not_read_is_not_listed(last_of):
    made = [request("POST /orders"), *change("INSERT INTO orders VALUES (?)", None, ORDER)]
    listing = query("SELECT * FROM orders LIMIT 1", rows=[ORDER | {"id": 1}], row_count=1, primary_key=["id"])
    assert "Changes to these rows" not in last_of(made, [request(), listing]).text


def test_a_stream_of_events_ends_when_its_client_leaves(last_of):
    stream = request(disconnected=True, response_size=9, response_headers={"content-type": "text/event-stream"})
    assert rules(last_of([stream])) == []


def test_masked_secrets_are_not_called_the_same(last_of):
    def change_password(new):
        write = change("UPDATE orders SET password = ?", {"id": 7, "password": "old one"}, {"id": 7, "password": new})
        return [request("POST /password", request_body={"password": new}), *write]

    text = last_of(change_password("first try"), change_password("second try")).text
    assert "no value changed, unless a secret did" in text and "identical" not in text


def test_locals_show_of_an_object_that_holds_others_only_what_the_line_names(last_of):
    table = {"__type__": "Table", "size": 3, "title": "Books", "rows": {"__type__": "Rows", "cache": {}}}
    frames = [
        {"file": "a.py", "line": 1, "in_app": True, "source": "draw(table.size)", "locals": {"table": table}},
        {"file": "b.py", "line": 2, "in_app": True, "source": "1 / n", "locals": {"n": 0}},
    ]
    crash = event("exception", "KeyError", {"type": "KeyError", "handled": False, "frames": frames}, parent="s1")
    assert 'locals «table = Table{size: 3, …: "+2"}»' in last_of([request(code=500), crash]).text


def test_of_several_commits_only_the_last_is_shown(last_of):
    writes = [query(f"INSERT INTO {table} VALUES (1)", table=table, row_count=1) for table in "ab"]
    assert last_of([request(), writes[0], query("COMMIT"), writes[1], query("COMMIT")]).text.count("COMMIT") == 1


def test_a_row_appears_once(last_of):
    frame = {
        "file": "shop.py",
        "line": 3,
        "function": "pay",
        "in_app": True,
        "source": "order",
        "locals": {"order": dict(reversed(ORDER.items()))},
    }
    crash = event("exception", "KeyError", {"type": "KeyError", "handled": False, "frames": [frame]}, parent="s1")
    made = [request("POST /orders"), *change("INSERT INTO orders VALUES (?)", None, ORDER)]
    text = last_of(made, [request("POST /pay", 500), read(), crash]).text
    assert text.count("MUG-1") == 1 and "-> 1 row «{id: 7, … as above}»" in text and "into orders «id=7»" in text


@pytest.mark.parametrize(
    ("new", "reply", "shown"),
    [
        ({"note": "Ring twice"}, {"cents": 1250}, False),
        ({"updated_at": "2026-02-02"}, {"cents": 1250}, False),
        ({"note": "Ring twice"}, {"note": "Ring twice"}, True),
        ({"state": "void"}, {"cents": 0}, True),
    ],
)
def test_another_runs_change_appears_only_if_this_run_used_the_value(last_of, new, reply, shown):
    edit = [request("POST /edit"), *change("UPDATE orders SET x = 1 WHERE id = ?", ORDER, ORDER | new)]
    assert ("Changes to these rows" in last_of(edit, [request(response_body=reply), read(ORDER | new)]).text) == shown


def test_a_request_whose_queued_task_failed_says_so(store, library):
    write(store, "a" * 32, request("POST /pay"), event("span", "queue send_receipt", parent="s1", status="ok"))
    task = event(
        "span", "send_receipt", {"task": "send_receipt"}, status="error", links=[{"cid": "a" * 32, "id": "s2"}]
    )
    crash = event("exception", "OSError", {"type": "OSError", "message": "no mail", "handled": False}, parent="s1")
    write(store, "b" * 32, task, crash, at=T0 + 5)
    [finding] = library.summary("a" * 32).findings
    assert finding.title.endswith("task send_receipt, which this run queued, failed [bbbbbbbb:e2]: «OSError: no mail»")
