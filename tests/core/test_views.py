import pytest
from hypothesis import given
from hypothesis import strategies as st

from crumbs_core.model import kinds
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import KINDS, DbQuery, Http, HttpClient, Log, parse_event


def event(kind, data, seq=1):
    return parse_event({"seq": seq, "ts": "2026-01-01T00:00:00Z", "kind": kind, "data": data})


def test_every_view_with_a_kind_is_chosen_for_that_kind():
    views = [view for view in vars(kinds).values() if getattr(view, "KIND", "")]
    assert [type(event(view.KIND, {})) for view in views] == views


def test_a_kind_of_the_users_own_is_a_plain_event_or_a_request():
    assert type(event("payment", {})) is Event
    assert event("http.webhook", {"status_code": 503}).failed


def test_a_value_of_the_wrong_type_reads_as_empty():
    query = event("db.query", {"table": 7, "row_count": True, "rows": [1, {"id": 1}], "in_transaction": "yes"})
    assert (query.table, query.row_count, query.rows, query.in_transaction) == ("", None, [{"id": 1}], None)
    assert query.has(DbQuery.table)
    assert not query.has(DbQuery.params)


@given(st.sampled_from(list(KINDS)), st.recursive(st.none() | st.integers() | st.text(), st.lists, max_leaves=3))
def test_no_field_hides_a_part_of_the_envelope_or_raises(kind, value):
    fields = KINDS[kind].fields()
    view = event(kind, dict.fromkeys(fields, value))
    assert not fields.keys() & {*Event.__slots__, "data", "end", "failed", "links", "session", "timed"}
    assert all(not (read := field.of(view)) or isinstance(read, type(value)) for field in fields.values())


def test_a_bundle_gives_the_events_of_a_view_in_order():
    events = [event(kind, {}, seq) for seq, kind in enumerate(["http.server", "log", "http.client"], 1)]
    bundle = Bundle("run", events)
    assert bundle.of(Log) == [events[1]]
    assert bundle.of(Http) == [events[0], events[2]]
    assert bundle.of(HttpClient, Log) == events[1:]
    assert bundle.of(DbQuery) == []


@pytest.mark.parametrize("record", [{}, {"kind": []}, {"kind": "log", "seq": "1", "ts": "2026-01-01"}])
def test_a_record_without_an_envelope_is_refused(record):
    with pytest.raises(ValueError, match="not an event"):
        parse_event(record)
