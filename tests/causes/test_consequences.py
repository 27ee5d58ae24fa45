"""An error that follows a failed call is part of the finding for the exception behind that call."""

from tests.support.stores import event, write


def exceptions_found(store, library, *between):
    failed = {"status_code": 500}
    write(
        store,
        "b",
        event("http.server", "GET /cart", failed, status="error", duration_ms=50),
        event("http.client", "GET http://prices/rate", failed, parent="s1", status="error", duration_ms=2),
        event("http.server", "GET /rate", failed, parent="s2", status="error", service="prices"),
        event("exception", "KeyError", {"type": "KeyError", "message": "eur"}, parent="s3", service="prices"),
        event("log", "app", {"level": "info", "message": "answered"}, parent="s1"),
        *between,
        event("exception", "Error", {"type": "Error", "message": "no rate"}, parent="s1"),
    )
    return [finding for finding in library.summary("b").findings if finding.rule == "uncaught_exception"]


def test_the_callers_error_is_a_detail(store, library):
    [finding] = exceptions_found(store, library)
    assert finding.service == "prices" and finding.details == ["Then its caller threw «Error: no rate» [e6]"]


def test_a_caller_that_went_on_has_an_error_of_its_own(store, library):
    query = event("db.query", "SELECT rates", {"statement": "SELECT * FROM rates"}, parent="s1")
    assert [finding.service for finding in exceptions_found(store, library, query)] == ["prices", "shop"]
