"""Each call to a reader may cross a network, so an answer must not make one for each bundle, row or match."""

from collections import Counter
from contextlib import closing

import pytest

from crumbs_core.storage.files.store import FileStore
from crumbs_mcp._queries.drift import get_drift
from crumbs_mcp._queries.leading_findings import leading_finding, leading_findings
from crumbs_mcp._queries.listing import list_bundles
from crumbs_mcp._queries.search import search_events
from crumbs_mcp._queries.summary import get_summary
from crumbs_mcp._source import Source
from tests.support.stores import T0, event, write


class CountingStore(FileStore):
    def __init__(self, path):
        super().__init__(path)
        self.calls = Counter()
        self.loaded = set()

    def reader(self, **options):
        return CountingReader(super().reader(**options), self)


class CountingReader:
    def __init__(self, reader, store):
        self._reader, self._store = reader, store

    def __getattr__(self, name):
        if name not in ("close", "index_incomplete"):
            self._store.calls[name] += 1
        return getattr(self._reader, name)

    def load(self, ids, **options):
        self._store.loaded.update(ids)
        return self.__getattr__("load")(ids, **options)


def request(method, route, status_code):
    data = {"method": method, "route": route, "status_code": status_code}
    return event("http.server", f"{method} {route}", data, status="ok" if status_code < 500 else "error", duration_ms=9)


def query(operation, statement, **data):
    data |= {"system": "sqlite", "database": "shop.db", "table": "items", "operation": operation}
    return event("db.query", f"{operation} items", {"statement": statement, **data}, parent="s1", status="ok")


def view_cart(items, price, status_code):
    statement = "SELECT id, price FROM items WHERE id = ?"
    reads = [
        query("SELECT", statement, params=[item], primary_key=["id"], rows=[{"id": item, "price": price}], row_count=1)
        for item in items
    ]
    return request("GET", "/cart", status_code), *reads


def clear_price(item):
    row = {"database": "shop.db", "table": "items", "operation": "UPDATE", "key": {"id": item}}
    row |= {"before": {"id": item, "price": 5}, "after": {"id": item, "price": None}}
    update = query("UPDATE", "UPDATE items SET price = ? WHERE id = ?", params=[None, item], row_count=1)
    return request("POST", "/prices", 200), update, event("db.row", "UPDATE items", row, parent="s2")


def shop(path, size):
    """`size` passing runs, as many runs that each clear the price of one row, and a failure that read those rows."""
    store, items = CountingStore(path), range(100, 100 + size)
    for n, item in enumerate(items):
        write(store, f"passed-{n}", *view_cart(items, 5, 200), at=T0 + n)
        write(store, f"writer-{n}", *clear_price(item), at=T0 + 100 + n)
    write(store, "failed", *view_cart(items, None, 500), at=T0 + 200)
    return store


@pytest.fixture
def shops(tmp_path):
    """Both have more passing runs than a baseline takes, so that their answers take the same steps."""
    return shop(tmp_path / "small", 32), shop(tmp_path / "large", 48)


def test_a_summary_makes_no_more_calls_for_more_peers_and_rows(shops):
    for store in shops:
        assert "POST /prices" in get_summary(store, "failed").text
    small, large = shops
    assert len(large.loaded) == 1 + 48 + 14 and large.calls["load"] <= 4  # large runs have a small baseline
    assert large.calls <= small.calls
    assert small.calls.total() <= 45, small.calls  # most are for the 8 writers that get an analysis of their own


@pytest.mark.parametrize(
    "ask",
    [
        lambda store: list_bundles(store, limit=200, max_tokens=15_000),
        lambda store: list_bundles(store, findings=True, limit=200, max_tokens=15_000),
        lambda store: search_events(store, "prices", limit=200, max_tokens=15_000),
        lambda store: search_events(store, "the cart has lost its prices", limit=200, max_tokens=15_000),
        get_drift,
    ],
    ids=["list", "findings", "search", "sentence", "drift"],
)
def test_a_question_across_bundles_makes_no_more_calls_for_more_of_them(shops, ask):
    """That includes the analysis of runs for their findings."""
    for store in shops:
        ask(store)
    small, large = shops
    assert large.calls.total() <= small.calls.total() + 1
    assert 0 < large.calls.total() <= 22, large.calls


def test_runs_that_share_their_calls_have_the_findings_that_each_has_alone(shops):
    store, _ = shops
    ids = ["failed", *(f"{kind}-{n}" for kind in ("passed", "writer") for n in (0, 5, 31))]
    with closing(Source(store)) as together, closing(Source(store)) as alone:
        expected = {one: found for one in ids if (found := leading_finding(alone, one))}
        assert leading_findings(together, ids) == expected and "failed" in expected


def test_an_error_in_one_analysis_ends_the_others_and_leaves_the_source_usable(tmp_path):
    store, ended = shop(tmp_path, 2), []

    def analyse(bundle_id):
        try:
            assert source.other(bundle_id).overview.status == "ok"
        finally:
            ended.append(bundle_id)

    with closing(Source(store)) as source:
        with pytest.raises(AssertionError):
            source.for_each(analyse, ["failed", "passed-0"])
        assert ended == ["failed", "passed-0"] and source.other("writer-0")
