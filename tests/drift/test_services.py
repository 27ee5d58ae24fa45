import pytest

from crumbs_mcp._drift.service_features import log_template
from crumbs_mcp._queries.drift import get_drift
from tests.drift.runs import record, request
from tests.support.stores import event


def chain(*steps, work=5, way=2, status="ok", route="GET /cart"):
    """`web` calls `cart`, which calls `prices`. That takes `work` ms, the way to it `way` ms, and it has the steps."""

    def hop(number, kind, name, service, ms):
        fields = {"duration_ms": ms, "status": status, "service": service}
        return event(kind, name, **fields) | ({"parent": f"s{number - 1}"} if number > 1 else {})

    return [
        hop(1, "http.server", route, "web", work + way + 6),
        hop(2, "http.client", "GET /items", "web", work + way + 4),
        hop(3, "http.server", "GET /items", "cart", work + way + 2),
        hop(4, "http.client", "GET /price", "cart", work + way),
        hop(5, "http.server", "GET /price", "prices", work),
        *(step | {"parent": "s5", "service": "prices"} for step in steps),
    ]


def log(message, level="info"):
    return event("log", "app", {"message": message, "level": level})


def test_a_slow_service_ranks_above_the_callers_that_wait_for_it(store):
    record(store, [chain()] * 12 + [chain(work=400)] * 12)
    changes = get_drift(store).changes
    assert [(change.service, change.feature, change.inherited_from) for change in changes] == [
        ("prices", "duration of GET /price", None),
        ("web", "total duration of GET /cart", "prices"),
    ]


def test_a_failure_ranks_where_it_starts(store):
    record(store, [chain()] * 12 + [chain(status="error")] * 12)
    drift = get_drift(store)
    assert drift.changes[0].service == "prices" and "probably inherited from prices" in drift.text
    assert all(change.inherited_from for change in drift.changes[1:])


def test_a_slow_way_is_put_down_to_the_callee(store):
    record(store, [chain()] * 12 + [chain(way=900)] * 12)
    first = get_drift(store).changes[0]
    assert (first.service, first.feature) == ("prices", "duration of transit from cart to prices")


def test_a_silent_early_return_shows_as_a_missing_step(store):
    record(store, [chain(event("db.query", "SELECT rates"))] * 12 + [chain()] * 12)
    first = get_drift(store).changes[0]
    assert (first.service, first.feature, first.before, first.after) == ("prices", "step SELECT rates", 1, 0)


def test_a_service_is_asked_about_with_its_callees_and_without_its_callers(store):
    record(store, [chain()] * 12 + [chain(status="error")] * 12)
    assert {change.service for change in get_drift(store, service="cart").changes} == {"cart", "prices"}


@pytest.mark.parametrize(("slow", "found"), [([2000, 2100, 1900], True), ([9, 2000, 9], False), ([40, 45, 50], False)])
def test_a_rare_operation_needs_a_leap_in_all_its_runs(store, slow, found):
    record(store, [request(ms=ms) for ms in (8, 9, 10, 11)])
    record(store, [request(ms=ms) for ms in slow], first=2000)
    assert bool(get_drift(store, baseline="2026-03-02", recent="2026-03-03").changes) == found


def test_an_operation_that_recovered_ranks_below_one_that_broke(store):
    cut_off = request(log("no stock", "error"), route="POST /order")
    whole = request(log("reserved"), log("charged"), event("span", "ship"), route="POST /order")
    record(store, [cut_off, request(log("priced"))] * 12 + [whole, request()] * 11 + [whole, request(log("priced"))])
    assert get_drift(store).changes[0].feature == "log line priced"


def test_a_change_in_the_mix_of_routes_is_no_drift(store):
    fast, slow = request(log("hit")), request(event("db.query", "SELECT sales"), route="GET /report", ms=900)
    record(store, ([fast] * 4 + [slow]) * 10 + ([fast] + [slow] * 4) * 10)
    assert get_drift(store).changes == []


def test_log_lines_that_differ_in_their_values_are_one_feature():
    lines = ["order 1042 of 'Ann' is late: Leeds", "order a7f3-99 of 'Bo' is late: York"]
    assert set(map(log_template, lines)) == {"order # of # is late"}
