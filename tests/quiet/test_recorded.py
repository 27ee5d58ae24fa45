"""What a summary says of real requests and tests that only look wrong, or only look right."""

import pytest

from crumbs_recorder._http.routes import readable_route


def rules(summary):
    return [finding.rule for finding in summary.findings]


def test_neither_a_first_request_nor_a_pause_is_slow(served):
    assert rules(served("first")) == rules(served("paused")) == []
    assert "Probably a first request's warm-up: Slow: GET /{how}" in served("first").text
    assert "The machine was busy or paused: Slow: GET /{how}" in served("paused").text


@pytest.mark.parametrize("story", ["after-reply", "thread", "pool", "task"])
def test_a_request_whose_background_task_failed_says_so(served, story):
    summary = served(story)
    assert summary.status == "failed"
    assert "«ConnectionError: the mail server is down» ended a background task" in summary.findings[0].title


@pytest.mark.parametrize("story", ["pool-asked", "task-awaited", "collects"])
def test_a_failure_that_was_seen_or_is_anothers_does_not_fail_a_request(served, story):
    assert (served(story).status, rules(served(story))) == ("ok", [])


def test_a_redirect_shows_its_location(served):
    assert "GET /redirect -> 303 to «/login?next=/work»" in served("redirect").text


@pytest.mark.parametrize("story", ["short", "short-wsgi", "stream"])
def test_a_reply_that_was_cut_off_is_not_ok(served, story):
    header = served(story).text.partition("\n")[0]
    assert header.startswith("FAILED") and "-> 200, cut off" in header and served(story).findings


@pytest.mark.parametrize(
    ("pattern", "readable"),
    [
        (r"api/^items/(?P<pk>[^/.]+)\.(?P<format>[a-z0-9]+)/?$", "api/items/<pk>.<format>/"),
        (r"^((?:[\w\-]+/)*)$", "<path>"),
        (r"admin/(?P<url>.*)$", "admin/<url>"),
        (r"^(?P<app_label>auth|shop)/\Z", "<app_label>/"),
        ("orders/<int:id>/", "orders/<int:id>/"),
    ],
)
def test_a_route_has_its_readable_form(pattern, readable):
    assert readable_route(pattern) == readable


def test_a_test_that_passed_is_ok_whatever_it_provoked(tested):
    summary = tested("test_provokes")
    assert (summary.status, summary.findings) == ("ok", [])
    assert "The test passed with this: «KeyError: 'on purpose'»" in summary.text


@pytest.mark.parametrize("name", ["test_wrong_with_fixture", "test_wrong_with_set_up"])
def test_fixtures_fold_into_one_line(tested, name):
    summary = tested(name)
    assert rules(summary) == ["uncaught_exception"]
    steps = summary.text.partition("What it did:\n")[2].partition("\nPath")[0].splitlines()
    assert steps[0].startswith("  «SELECT label FROM bins WHERE id = 7» -> 1 row")
    assert steps[1].startswith("  Folded: 202 queries of fixtures (bins)") and len(steps) == 2
