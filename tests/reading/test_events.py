import json
import re

import pytest

from crumbs_mcp import CrumbsError
from tests.support.stores import event, stored, write


@pytest.fixture
def long_bundle(store):
    write(store, "b", *(event("db.query" if n % 10 == 0 else "log", f"step{n}", {"n": n}) for n in range(1, 301)))


def shown(page):
    return [json.loads(line) for line in page.text.split("\n") if line.startswith("{")]


def test_pages_give_every_raw_event_once(store, library, long_bundle):
    events, cursor = [], None
    while (page := library.events("b", cursor=cursor)).cursor:
        assert f'More: get_events(id="b", cursor="{page.cursor}")' in page.text
        events, cursor = events + shown(page), page.cursor
    assert events + shown(page) == [
        {k: v for k, v in e.items() if k not in ("v", "cid", "hash")} for e in stored(store)
    ]


def test_the_limit_is_50_and_at_most_200(library, long_bundle):
    assert len(library.events("b", max_tokens=15_000)) == 50
    page = library.events("b", limit=999, max_tokens=15_000)
    assert len(page) == 200 and "at most 200" in page.text


def test_kind_query_and_around_narrow(library, long_bundle):
    assert [e["seq"] for e in library.events("b", kind="db.query", limit=3)] == [10, 20, 30]
    assert [e["seq"] for e in library.events("b", query="STEP217")] == [217]
    assert [e["seq"] for e in library.events("b", around="e150", limit=3)] == [149, 150, 151]
    tight = [e["seq"] for e in library.events("b", around=150, max_tokens=200)]
    assert 150 in tight and set(tight) <= {149, 150, 151}
    assert "of the kinds log, db.query" in library.events("b", kind="nope").text
    with pytest.raises(CrumbsError, match="from e1 to e300"):
        library.events("b", around=301)


def test_a_cut_value_can_be_paged_in_whole(store, library):
    body = "".join(f'行{n} "quoted"\n\u202e' for n in range(1500))
    write(store, "b", event("log", "big", {"body": body}), event("log", "after"))
    page = library.events("b")
    assert [e["name"] for e in shown(page)] == ["big", "after"]
    cursor, pieces = re.search(r'cursor="(e1\+0)"', page.text)[1], []
    while cursor:
        page = library.events("b", cursor=cursor)
        pieces, cursor = [*pieces, page.text.split("\n")[1].removeprefix("| ")], page.cursor
    assert json.loads("".join(pieces))["data"]["body"] == body
