import json

import pytest

from crumbs_mcp import CrumbsError
from crumbs_mcp._queries.replay import get_replay
from tests.support.processes import crumbs
from tests.support.stores import T0, event, write


def query(table, number, **fields):
    data = {"statement": f"SELECT * FROM {table} WHERE id = {number}"}
    return event("db.query", f"SELECT {table}", data, parent="root", duration_ms=0.5, **fields)


def request(**fields):
    return event("http.server", "GET /orders", {"status_code": 200}, **{"id": "root", "status": "ok", **fields})


def test_a_request_is_told_in_order_with_its_timing(store):
    row = {"table": "orders", "key": {"id": 1}, "before": {"paid": 0}, "after": {"paid": 1}}
    write(
        store,
        "b",
        event("db.query", "UPDATE orders", {"statement": "UPDATE orders SET paid = 1"}, parent="root", ts=T0 + 0.25),
        event("db.row", "orders", row, parent="s1", ts=T0 + 0.25),
        event("http.client", "POST http://bank/pay", {"status_code": 502}, parent="root", ts=T0 + 1, duration_ms=8000),
        event("log", "app", {"level": "info", "message": "gave up"}, parent="root", ts=T0 + 69),
        request(ts=T0, duration_ms=70_000),
    )
    replay = get_replay(store, "b")
    assert replay.text.split("\n")[1:] == [
        "0:00.000 GET /orders -> 200 (70.0 s) [e5]",
        "0:00.250   «UPDATE orders SET paid = 1» [e1, e2]",
        "      updated orders «id=1»: «paid: 0 -> 1»",
        "0:01.000   POST http://bank/pay -> 502 FAILED (8.0 s) [e3]",
        "… 60.0 s with nothing recorded",
        "1:09.000   log info «gave up» [e4]",
        "End of the replay.",
    ]
    assert [(s.kind, s.status, s.depth, s.offset_ms, s.duration_ms, s.gap_ms) for s in replay] == [
        ("http.server", "ok", 0, 0, 70_000, 0),
        ("db.query", None, 1, 250, None, 0),
        ("http.client", "error", 1, 1000, 8000, 0),
        ("log", None, 1, 69_000, None, 60_000),
    ]
    [printed] = map(json.loads, crumbs("replay", "b", "--json").stdout.splitlines())
    assert printed["text"] == replay.text and printed["steps"][1]["seqs"] == [1, 2]


def test_repeats_and_cycles_fold_but_a_failure_among_them_does_not(store):
    cycle = [query(table, number) for number in range(50) for table in ("items", "prices")]
    rest = [query("stock", number, status="error" if number == 10 else "ok") for number in range(20)]
    write(store, "b", request(), *cycle, *rest)
    replay = get_replay(store, "b")
    assert [(step.repeats, step.cycle, step.status) for step in replay] == [
        (1, 1, "ok"),
        (50, 2, None),
        (50, 2, None),
        (10, 1, "ok"),
        (1, 1, "error"),
        (9, 1, "ok"),
    ]
    assert sorted(seq for step in replay for seq in step.seqs) == list(range(1, 122))
    assert "the last: «SELECT * FROM items WHERE id = 49»" in replay.text


def test_pages_hold_every_step_once(store):
    write(store, "b", *(event("message", "user", {"text": f"word {n} " * 30}) for n in range(40)))
    seen, cursor = [], None
    while True:
        page = get_replay(store, "b", cursor=cursor, max_tokens=300)
        seen += [step.seqs[0] for step in page]
        if not (cursor := page.cursor):
            break
        assert page.text.endswith(f'get_replay(id="b", cursor="{cursor}")')
    assert seen == list(range(1, 41)) == [step.seqs[0] for step in get_replay(store, "b", everything=True)]


def test_a_session_runs_through_its_bundles_and_folds_polling(store):
    write(store, "last", event("ui.action", "click Pay", session="tab"), at=T0 + 600)
    for number in range(5):
        write(store, f"poll{number}", request(session="tab"), at=T0 + 1 + number)
    write(store, "first", event("ui.action", "click Cart", session="tab"))
    write(store, "other", request(session="elsewhere"))
    replay = get_replay(store, session="tab")
    assert [(step.id, step.repeats) for step in replay] == [("first", 1), ("poll0", 5), ("last", 1)]
    assert replay.steps[1].other_bundles == ["poll1", "poll2", "poll3", "poll4"]
    assert replay.steps[2].gap_ms == 595_000 and "In bundle last:" in replay.text


def test_a_run_that_broke_off_says_so(store):
    write(
        store,
        "b",
        event("span", "chat", {"agent": "bot"}, phase="start"),
        event("llm.call", "m", {"error": "connection lost"}, status="error", parent="s1"),
        event("tool.call", "refund", {"order": 7}, parent="s1"),
    )
    text = get_replay(store, "b").text
    assert "FAILED «connection lost»" in text and "«{order: 7}» -> no result recorded" in text
    assert "(not finished)" in text and "has not finished" in text.rpartition("\n")[2]


def test_times_that_were_made_up_are_not_shown(store):
    write(
        store, "b", *(event("message", "user", {"text": t}, ts_inferred=True, ts=T0 + len(t) * 99) for t in ("a", "bb"))
    )
    replay = get_replay(store, "b")
    assert [(step.started, step.offset_ms, step.gap_ms) for step in replay] == [(None, None, 0)] * 2
    assert "no times recorded" in replay.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"session": "nope"}, "Recorded sessions: tab"),
        ({"id": "b", "session": "tab"}, "either id or session"),
        ({"cursor": "7"}, "is no cursor"),
        ({"cursor": "s9"}, "only 1 step"),
    ],
)
def test_bad_input_says_what_exists(store, arguments, message):
    write(store, "b", request(session="tab"))
    with pytest.raises(CrumbsError, match=message):
        get_replay(store, **arguments)
