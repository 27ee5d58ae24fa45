import pytest

from crumbs_mcp import CrumbsError
from tests.support.stores import T0, event, write

TEXT = (
    "at app/x.py in parseHTTPHeader:\nRATE_LIMIT_WINDOW \x1b[31mTypeError\x1b[0m for ord_1042 支払いに失敗しました Café"
)


@pytest.mark.parametrize(
    "query",
    [
        "app/x.py",
        "limit",
        "RATE_LIMIT_WINDOW",
        "header",
        "parseHTTPHeader",
        "typeerror",
        "ord_1042",
        "失敗",
        "敗",
        "cafe",
        '"in parseHTTPHeader"',
        'for "ord',
        "error 1042",
    ],
)
def test_found(store, library, query):
    write(store, "b", event("log", "other", {"message": "app y.py"}), event("log", "app", {"message": TEXT}))
    assert [(match.id, match.seq) for match in library.search(query)] == [("b", 2)]


@pytest.mark.parametrize(
    "query",
    ["missing", "limits_missing", "敗失", '"header in"', "zzz OR rat*", "NEAR(a b)", "'; DROP TABLE files --", "a\0b"],
)
def test_not_found_and_never_taken_as_syntax(store, library, query):
    write(store, "b", event("log", "app", {"message": TEXT}))
    assert library.search(query).text.startswith(f"No event in {store.path} matches")


def test_a_match_has_a_snippet_and_a_finished_event_replaces_its_start(store, library):
    write(store, "b", event("span", "job", {"note": "needle"}, id="x", phase="start"))
    assert [match.seq for match in library.search("needle")] == [1]
    write(store, "b", event("span", "job", {"note": "hay " * 99 + "needle here"}, id="x"))
    [match] = library.search("needle")
    assert match.seq == 2 and match.snippet.endswith("hay needle here")


def test_filters_and_pages(store, library):
    for number in range(5):
        write(
            store,
            f"b{number}",
            event("span", "needle", {"agent": f"bot{number % 2}", "project": "/src/shop"}),
            at=T0 + number,
        )
    assert [match.id for match in library.search("needle", agent="bot1", project="shop")] == ["b3", "b1"]
    assert [match.id for match in library.search("needle", since="2026-03-02T10:15:07Z")] == ["b4", "b3"]
    first = library.search("needle", limit=3)
    assert [match.id for match in library.search("needle", cursor=first.cursor)] == ["b1", "b0"]
    with pytest.raises(CrumbsError, match="needs a word"):
        library.search("* -")
