"""One summary holds symptom and cause, for each kind of bug, in an app that really ran."""

import pytest

from crumbs_mcp._render.tokens import count_tokens

FINDINGS = {
    "nulled": ["TypeError", "books.days as read is null, but set", "all 8 passing runs", "PUT /books/10", "14 -> null"],
    "dropped": ["KeyError", "books.extra.floor as read is missing", "PUT /books/11", "extra.floor: 2 -> (missing)"],
    "gone": ["found no row", "had been deleted", "POST /weed", "above: 19"],
    "missed": ["UPDATE books matched no row"],
    "swallowed": ["INSERT books failed", "the application went on", "UNIQUE constraint failed"],
    "lost": ["Lost update", "read copies of books «id=12» as 3", "set it to 2", "overwrote that with 2"],
    "stale": ["Stale reply", "days is 14", "changed to 28", "PUT /books/3", "made no query"],
    "twice": ["applied twice", "The first was POST /fines", "cents: 58"],
    "partner": ["url in the reply of GET", "is missing", 'image: {url: "a.png"}'],
    "format": ["ValueError", "Input body.cents is text", "0,55"],
    "setting": ['is «"off"», but «"on"» in all 8 passing runs', "PUT /options/renewals"],
    "scale": ["Input body.titles has 700 items, but 1 to 3", "SELECT books ran 700 times"],
}


@pytest.mark.parametrize("story", FINDINGS)
def test_the_findings_give_the_cause(lending, story):
    library, bundles = lending
    summary = library.summary(bundles[story])
    findings = summary.text.partition("What it did:")[0]
    assert [fact for fact in FINDINGS[story] if fact not in findings] == [], summary.text
    assert not any(bundle[:8] in finding.title for finding in summary.findings for bundle in bundles["healthy"])
    assert summary.tokens <= 2000


def test_healthy_runs_have_no_findings_and_few_tokens(lending):
    library, bundles = lending
    summaries = [library.summary(bundle) for bundle in bundles["healthy"]]
    assert [summary.text for summary in summaries if summary.findings] == []
    assert max(summary.tokens for summary in summaries) < 600


def test_a_healthy_run_still_tells_its_essentials(lending):
    library, bundles = lending
    text = next(text for bundle in bundles["healthy"] if "/lend" in (text := library.summary(bundle).text))
    assert all(fact in text for fact in ("1 row «{copies: 3}»", "copies: 3 -> 2", "COMMIT", "Reply: «{left: 2}»"))
    assert "ROLLBACK: «after IntegrityError" in library.summary(bundles["swallowed"]).text


def test_a_write_is_placed_in_the_caller_of_a_thin_wrapper(lending):
    library, bundles = lending
    source = (library._store.path.parent / "app.py").read_text().splitlines()
    line = int(library.summary(bundles["missed"]).findings[0].title.rpartition("app.py:")[2])
    assert "UPDATE books SET days" in source[line - 1]


@pytest.mark.parametrize("max_tokens", [200, 333, 800])
def test_small_budgets_keep_the_first_finding_and_repeat_no_line(lending, max_tokens):
    library, bundles = lending
    for story in FINDINGS:
        text = library.summary(bundles[story], max_tokens=max_tokens).text
        lines = text.split("\n")
        assert count_tokens(text) <= max_tokens and lines[1].startswith("1. ") and len(set(lines)) == len(lines)
