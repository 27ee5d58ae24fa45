"""A count is exact, or is called a sample."""

import pytest

from tests.support.stores import T0, event, write


def request(store, number, code=200, body=None):
    data = {"method": "POST", "url": "/pay", "status_code": code, "request_body": body}
    status = "error" if code >= 500 else "ok"
    write(store, f"run-{number:03}", event("http.server", "POST /pay", data, status=status), at=T0 + number)


@pytest.mark.parametrize(
    ("passing", "without", "among"),
    [(12, 0, "all 12 passing runs"), (45, 0, "all 30 passing runs sampled"), (8, 4, "all 8 passing runs that have it")],
)
def test_all_passing_runs_means_all(passing, without, among, store, library):
    for number in range(passing + without):
        request(store, number, body={"cents": 5} if number < passing else None)
    request(store, 99, 500, {"cents": None})
    titles = [found.title for found in library.summary("run-099").findings]
    assert f"Input body.cents is null, but set (such as 5) in {among}" in titles


def test_a_list_of_names_that_is_cut_says_so(store, library):
    for number in range(12):
        write(store, f"run-{number}", event("span", "job"), service=f"service-{number}")
    assert library.list(service="other").text.endswith(" and more. Change or leave out service.")


def test_a_comparison_that_stops_counting_says_so(store, library):
    for bundle, word in (("one", "left"), ("two", "right")):
        data = {f"part{row}": {f"field{n}": f"{word} {'xyz'[row] * (n + 1)}" for n in range(90)} for row in range(3)}
        write(store, bundle, event("state", "basket", data))
    assert " and at least " in library.compare("one", "two").text
