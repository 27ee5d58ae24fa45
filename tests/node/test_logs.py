"""The console, pino and winston."""

import pytest

from tests.support.node import run_node


@pytest.fixture(scope="module")
def recording(copy_app):
    return run_node(copy_app("web"), "node", "logs.cjs")


def test_what_is_printed_outside_a_bundle_is_stored_once(recording):
    messages = [event["data"]["message"] for event in recording.events("log")]
    for text in ("console outside", "pino outside", "winston outside", "pino to a file", "winston to a file"):
        assert sum(text in message for message in messages) == 1, text


def test_a_bundle_has_each_record_that_a_logger_gave_out(recording):
    logs = [event for event in recording.bundle("job") if event["kind"] == "log"]
    assert [(log["name"], log["data"]["level"], log["data"]["message"]) for log in logs] == [
        ("console", "warning", "3 left <1>"),
        ("winston", "warning", "low stock"),
        ("winston", "error", "payment failed: too much"),
        ("pino", "error", "bad card"),
    ]
    assert logs[1]["data"]["attributes"]["sku"] == "A-1" and logs[1]["data"]["attributes"]["pin"] != "4471"
    assert logs[3]["data"]["attributes"]["order"] == 7
    assert all(log["data"]["caller"].startswith("logs.cjs:") for log in logs)


def test_a_logged_error_is_a_handled_exception(recording):
    errors = [(event["name"], event["data"]["handled"]) for event in recording.events("exception")]
    assert errors == [("RangeError", True), ("TypeError", True)]
