"""A ticket's sentence, an id, a URL or a traceback finds its run."""

import pytest

from crumbs_core.storage.files.store import FileStore
from crumbs_mcp import Library
from tests.support.processes import crumbs
from tests.support.stores import T0, event, write

FRAMES = [
    {"file": "shop/export.py", "function": "write_rows", "line": 31, "source": "return row['total']", "own": True}
]


def request(store, cid, route, url, at, *inside, status=200, **data):
    data = {"method": "GET", "route": route, "url": url, "status_code": status, **data}
    head = event("http.server", f"GET {route}", data, status="ok" if status < 500 else "error", duration_ms=5)
    write(store, cid, head, *(one | {"parent": "s1"} for one in inside), at=T0 + at)


def unmatched_write():
    data = {"statement": "UPDATE exports SET done = 1 WHERE id = ?", "operation": "UPDATE", "table": "exports"}
    return event("db.query", "UPDATE exports", data | {"row_count": 0, "params": [3]}, status="ok")


def crash(kind="KeyError", message="'total'", frames=FRAMES):
    return event("exception", kind, {"type": kind, "message": message, "frames": frames}, status="error")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Each kind of run is older than its healthy twins, so that recency alone would hide it."""
    store = FileStore(tmp_path_factory.mktemp("shop") / ".crumbs")
    request(store, "0badc0de" * 4, "/exports/<id>.csv", "/exports/7.csv?year=2031", 0, crash(), status=500)
    request(store, "quiet", "/invoices/<id>", "/invoices/3", 1, unmatched_write())
    other = [{"file": "shop/basket.py", "function": "price", "line": 8, "own": True}]
    request(store, "basket", "/basket", "/basket", 2, crash("KeyError", "'sku'", other), status=500)
    for n in range(30):
        request(store, f"export{n}", "/exports/<id>.csv", f"/exports/{n}.csv?year=2031", 10 + n)
        request(store, f"invoice{n}", "/invoices/<id>", f"/invoices/{n}", 50 + n)
    person = {"email": "ann.lee@example.org", "phone": "+44 20 7946 0958", "full_name": "Ann Lee"}
    request(store, "ann", "/invoices/<id>", "/invoices/99", 5, response_body=person)
    return store.path


@pytest.fixture
def library(folder):
    return Library(folder)


FAILED = "0badc0de" * 4
TRACEBACK = (
    "Traceback (most recent call last):\n"
    + '  File "/opt/venv/lib/python3.12/site-packages/flask/app.py", line 880, in price\n    rv = basket(sku)\n' * 30
    + "  File \"/srv/app/shop/export.py\", line 31, in write_rows\n    return row['total']\nKeyError: 'total'\n"
)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("Exporting to CSV is cut off for some customers", FAILED),
        ("csv", FAILED),
        ("My invoice isn't marked as done, though it says so.", "quiet"),
        ("invoices", "quiet"),
        ("Ann (ann.lee@example.org), can't open her invoice", "ann"),
        ("ANN.LEE@example.org", "ann"),
        ("A customer rang from +44 20 7946 0958 about an invoice that she says is wrong somehow.", "ann"),
        ("We had a long and angry call from Ann Lee, who says that her invoice is wrong again.", "ann"),
        ("0badc0de", FAILED),
        ("Got an error page with the code 0BADC0DE0BADC0DE on it, in my basket", FAILED),
        (f"00-{FAILED}-00f067aa0ba902b7-01", FAILED),
        ("0badc0de-0bad-c0de-0bad-c0de0badc0de", FAILED),
        ("http://127.0.0.1:4318/#/bundle/0badc0de", FAILED),
        ("export12", "export12"),
        ("https://staging.example.com/exports/7.csv?year=2031", FAILED),
        ("https://staging.example.com/exports/12.csv?year=2031", "export12"),
        ("This is broken: https://staging.example.com/basket?from=mail.", "basket"),
        ("something is wrong in src/shop/export.py, I think", FAILED),
        (TRACEBACK, FAILED),
    ],
    ids=lambda value: value[:30],
)
def test_the_run_comes_first(library, text, first):
    assert library.search(text).matches[0].id == first


def test_a_citation_gives_its_event(library):
    assert [(match.id, match.seq) for match in library.search("0badc0de:e2")] == [(FAILED, 2)]


def test_a_row_says_how_the_run_ended_and_which_words_it_has(library):
    found = library.search("Invoices are never exported")
    assert not found.exact and found.text.startswith("No event has every word.")
    quiet = next(match for match in found if match.id == "quiet")
    assert quiet.status == "ok" and "matched no row" in quiet.finding
    assert f"FINDING: {quiet.finding}" in found.text and "has «invoices, exported»" in found.text


def test_the_words_of_a_finding_count(library):
    assert library.search("invoice unmatched matching").text.splitlines()[1].endswith("has «invoice, matching»")


@pytest.mark.parametrize("text", ["invoices", "exports", "exporting invoices"])
@pytest.mark.parametrize("limit", [1, 7])
def test_pages_have_each_match_once(library, text, limit):
    everything = [(match.id, match.seq) for match in library.search(text, everything=True)]
    page = library.search(text, limit=limit)
    paged = list(page)
    while page.cursor:
        page = library.search(text, limit=30, cursor=page.cursor)
        paged += page
    assert len(everything) > 30 and sorted((match.id, match.seq) for match in paged) == sorted(everything)


def test_filters_narrow_the_ranked_runs(library):
    assert [match.id for match in library.search("exporting baskets", status="failed", route="/basket")] == ["basket"]
    assert FAILED not in [match.id for match in library.search("exporting baskets", status="ok")]


def test_words_that_no_run_has_find_nothing(library):
    found = library.search("I can't do the thing, and it is there")
    assert not found.matches and "crumbs list" in found.text


def test_only_events_with_every_word_are_tagged(folder):
    refused = crumbs("--dir", folder, "tag", "--search", "basket unheard", "outage", status=1)
    assert "every word" in refused.stderr


@pytest.mark.parametrize(
    ("route", "count"),
    [
        ("/invoices/<id>", 32),
        ("/invoices/{pk}", 32),
        ("get /invoices/5", 32),
        ("https://example.com/invoices/5?x=1", 32),
        ("invoices", 32),
        ("/basket/", 1),
        ("POST /basket", 0),
        ("/bask", 0),
    ],
)
def test_the_list_by_route(library, route, count):
    listed = library.list(route=route, everything=True)
    assert len(listed) == count and (count or "Recorded routes: GET /basket" in listed.text)


def test_the_list_of_runs_with_findings(library, monkeypatch):
    assert [row.id for row in library.list(findings=True)] == ["basket", "quiet", FAILED]
    assert "No run with a finding" in library.list(findings=True, since="2026-03-02T10:15:10Z").text
    monkeypatch.setattr("crumbs_mcp._queries.listing_pages._RUNS_SCANNED", 40)
    empty = library.list(findings=True)
    assert not empty.bundles and "findings=true" in empty.text
    assert [row.id for row in library.list(findings=True, cursor=empty.cursor)] == ["basket", "quiet", FAILED]


def test_a_passing_run_with_a_finding_stands_out_in_the_plain_list(library):
    listed = library.list(until="2026-03-02T10:15:20Z")
    assert [row.id for row in listed if row.finding] == ["quiet"]
    assert "quiet ok «GET /invoices/<id> -> 200» | FINDING: UPDATE exports matched no row" in listed.text


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    """Two old runs took a branch that their twins did not. Nothing in them is a finding."""
    store = FileStore(tmp_path_factory.mktemp("busy") / ".crumbs")
    for n in range(75):
        data = {"method": "GET", "route": "/customers/<id>/export.csv", "url": f"/customers/{n + 100}/export.csv"}
        data |= {
            "status_code": 200,
            "response_body": f"id,cents\n1,{130 * (n > 54)}",
            "commit": "a" * 40 if n < 58 else "b" * 40,
        }
        blocks = "93007012:7" if n in (3, 9) else "93007012:3" if n < 58 else "50c1e1a9:3"
        served = event("http.server", f"GET {data['route']}", data, status="ok", blocks=blocks)
        write(store, f"run{n}", served, at=T0 + n)
    return Library(store.path)


@pytest.mark.parametrize("text", ["CSV export is cut off for some customers", "csv export", "CSVが途中で切れます"])
def test_a_run_on_a_rare_path_comes_before_its_twins_however_old_it_is(busy, text, monkeypatch):
    monkeypatch.setattr("crumbs_mcp._queries.search_ranking._MAX_CANDIDATES", 10)
    monkeypatch.setattr("crumbs_mcp._queries.search_pages._BUNDLES_CONSIDERED", 10)
    first = busy.search(text).text.splitlines()[1]
    assert first.startswith("run3:e1") and "a rare path, as in 2 of 58 such runs" in first


def test_a_number_in_the_url_counts_more_than_one_in_a_reply(busy):
    assert busy.search("Customer 130 has a broken export").matches[0].id == "run30"


def test_a_word_that_names_a_field_of_events_counts_where_a_route_has_it(store):
    query = event("db.query", "SELECT orders", {"statement": "SELECT * FROM orders"}, status="ok")
    request(store, "meant", "/statements/<id>", "/statements/1", 0, query)
    request(store, "crashed", "/basket", "/basket", 1, crash(), status=500)
    for n in range(20):
        request(store, f"order{n}", "/orders", "/orders", 2 + n, query)
    assert Library(store.path).search("My statement is missing lines").matches[0].id == "meant"
