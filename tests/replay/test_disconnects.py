"""A request whose client left is never shown with the status of a reply that nobody received."""

import pytest

from tests.support.processes import crumbs
from tests.support.stores import T0, event, write


def request(code=200, status="unknown", **fields):
    data = {"status_code": code, "disconnected": True, "error": "the client disconnected before the reply was complete"}
    return event("http.server", "GET /export", data, status=status, **fields)


@pytest.mark.parametrize("command", [("list",), ("summary", "left"), ("replay", "left"), ("compare", "left", "stayed")])
def test_each_answer_says_that_the_client_left(store, command):
    write(store, "stayed", event("http.server", "GET /export", {"status_code": 206}, status="ok"))
    write(store, "left", request(), at=T0 + 60)
    text = crumbs(*command).stdout
    assert "GET /export -> client disconnected" in text
    assert "-> 200" not in text


def test_the_header_does_not_quote_the_outcome_as_recorded_text(store):
    write(store, "left", request())
    assert "«" not in crumbs("summary", "left").stdout.partition("\n")[0]


def test_a_replay_keeps_a_status_that_is_itself_a_failure(store):
    write(store, "left", request(500, "error"))
    assert "GET /export -> 500, client disconnected FAILED" in crumbs("replay", "left").stdout
