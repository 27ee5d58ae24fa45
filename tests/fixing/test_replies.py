import pytest

from crumbs_core.model.kinds import parse_event
from crumbs_mcp._debugging.standing.replies import compare_replies

PAGE = '<h1>Order</h1>\n<input name="csrf" value="{}">\n<p>Total {} in {} ms</p>'


def changes(before, after, method="GET"):
    """The second reply comes a day and an hour after the first."""
    replies = (
        parse_event({"seq": 1, "ts": ts, "kind": "http.server", "data": {"method": method, "response_body": body}})
        for ts, body in (("2026-03-02T10:00:00Z", before), ("2026-03-03T11:00:00Z", after))
    )
    return [change.place for change in compare_replies(*replies).changes]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("2026-03-02T10:00:00.12Z", "2026-03-03T11:00:00.9Z"),
        ("2026-03-02 13:00", "2026-03-03 14:00"),
        ("due 2026-04-01", "due 2026-04-02"),
        (1772445600, 1772535600),
        (1772445600123, 1772535600456),
        ("0b9e6a52-7c1d-4e0f-9a3b-5d2c8e7f1a40", "7c1d6a52-0b9e-4e0f-9a3b-5d2c8e7f1a41"),
        ("<email:0123456789ab>", "<email:ba9876543210>"),
        ("Dear <name:0123456789ab>, hello", "Dear Ann Lee, hello"),
        ("<secret>", {"a": 1}),
        ({"query_ms": 1.5}, {"query_ms": 0.7}),
        (PAGE.format("Zk3mQ9xTb27LwPa4", 120, 3.1), PAGE.format("Pa4Zk3mQ9xTb27Lw", 120, 12)),
        ("a\nb\nc<cut: 90000 bytes in all>", "a\nb\nc<cut: 90000 bytes in all>"),
    ],
)
def test_what_differs_each_time_is_no_change(before, after):
    assert changes({"value": before}, {"value": after}) == []


@pytest.mark.parametrize(
    ("before", "after", "place"),
    [
        ({"due": "2026-01-31"}, {"due": "2026-02-28"}, "body.due"),
        ({"starts_at": "2026-05-01T10:00:00Z"}, {"starts_at": "2026-05-01T12:00:00Z"}, "body.starts_at"),
        ({"customer_id": 3}, {"customer_id": 4}, "body.customer_id"),
        ({"paid": 1}, {"paid": True}, "body.paid"),
        ({"total": "12"}, {"total": 12}, "body.total"),
        ({"token": "<secret>"}, {}, "body.token"),
        ({"email": None}, {"email": "<email:0123456789ab>"}, "body.email"),
        ([1, "<cut: 500 items in all>"], [1, "<cut: 730 items in all>"], "the length of body"),
        ("a\nb\nc<cut: 90000 bytes in all>", "a\nb\nc<cut: 90010 bytes in all>", "the size of body"),
        ("id\n1\n", "id\n1\n2\n", "body line 3"),
        (PAGE.format("Zk3mQ9xTb27LwPa4", 120, 3), PAGE.format("Pa4Zk3mQ9xTb27Lw", 102, 4), "body line 3"),
    ],
)
def test_a_wrong_value_that_is_put_right_is_a_change(before, after, place):
    assert changes(before, after) == [place]


def test_a_write_makes_new_ids():
    assert changes({"id": 3, "url": "/orders/3"}, {"id": 4, "url": "/orders/4"}, "POST") == []


def test_a_line_that_an_insertion_moved_past_the_cut_is_no_change():
    assert changes("a\nb\nc\nd<cut: 90000 bytes in all>", "a\nnew\nb\nc<cut: 90004 bytes in all>") == ["body line 2"]
