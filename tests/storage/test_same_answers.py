"""The same seeded runs, in a folder and in PostgreSQL, give the same answers in the same order."""

import random
from contextlib import closing
from dataclasses import replace

import pytest

from benchmarks.orders import batches
from crumbs_core.model.keys import keys_of
from crumbs_core.storage.interface import Filter, KeyQuery, RedactedEvent, microseconds
from crumbs_core.storage.opening import open_folder
from crumbs_core.storage.postgres import matching, scope
from crumbs_core.storage.postgres.database import Database
from crumbs_core.storage.words import Word
from crumbs_mcp._queries.drift import get_drift
from crumbs_mcp._queries.listing import list_bundles
from crumbs_mcp._queries.search import search_events
from crumbs_mcp._queries.summary import get_summary
from tests.support.projects import new_database, new_project
from tests.support.stores import T0

KEY = "one key for both"
EMAIL = "ann@example.com"
WORDS = [
    *("cart", "carts", "Exported", "exports", "story", "stories", "rate", "rating", "ratio", "empty", "is", "42"),
    *("parseCart", "HTTPServer", "user_id", "id_user", "ORD-17", "/a/b.py", "it's", "nul\0byte", "line\nbreak"),
    *("Café", "cafe\u0301", "ÅNGSTRÖM", "Straße", "ΟΔΌΣ", "οδός", "Войти", "İstanbul", "Việt", "हिन्दी", "x²"),
    *("東京都", "京", "注文できない", "ไทย", "a→b", "w" * 3000),
]
NAMES = ["shop", "Shop", "_tools", "Zürich", "a b", "a-b", "nul\0"]
"""No locale sorts these as their bytes sort."""
FILTERS = [
    Filter(),
    *(Filter(status=status) for status in ("failed", "ok", "incomplete", "other")),
    *(Filter(service=name) for name in (*NAMES[:2], NAMES[-1], "absent")),
    *(Filter(release=name) for name in ("v1", "0123abc", "0123abcd99", "0123")),
    *(Filter(route=route) for route in ("/cart/7", "GET /cart/:id", "cart", "POST /none")),
    *(Filter(environment=name) for name in ("staging", "none")),
    *(Filter(tag="good"), Filter(agent="bot"), Filter(session="Shop"), Filter(project="src")),
    *(Filter(since=T0 + 9000), Filter(until=T0 + 9000), Filter(since=T0 + 4000, until=T0 + 12_000, status="failed")),
    *(Filter(service="shop", status="failed"), Filter(service="shop", environment="staging", since=T0 + 3000)),
    *(Filter(ids=("a-1", "a1", "a_1", "long", "../x")), Filter(ids=())),
]


def random_run(chance, mask, steps):
    """Times are coarse, so that many events and bundles tie."""
    began, fails = T0 + 600 * chance.randrange(30), chance.random() < 0.4
    common = {"service": chance.choice(NAMES[:2] * 3 + NAMES)} | chance.choice([{}, {"environment": "staging"}])
    data = {"method": "GET", "route": chance.choice(["/cart/{id}", "/cart", "/pay"]), "status_code": 200 + 300 * fails}
    data |= chance.choice([{}, {"release": "v1"}, {"release": "V2"}, {"commit": "0123abcd99"}])
    data["user"] = {"id": chance.randrange(3)}
    request = {"kind": "http.server", "name": "GET", "data": data, **common}
    events = [RedactedEvent("root", began, request | {"phase": "start", "name": "begun"})]
    for step in range(steps):
        message = " ".join(chance.choices([*WORDS, mask], k=chance.randrange(1, 6)))
        kind, data = chance.choice(
            [("log", {"message": message})] * 8
            + [("span", {"agent": chance.choice(["bot", "Other"]), "project": "/src/shop"})] * (steps == 3)
            + [("note", {chance.choice(["tag", "tag", "untag"]): "good"})]
            + [("db.row", {"table": "t", "key": {"id": 1}, "before": {"n": step}, "after": {"n": step + 1}})]
        )
        fields = {"kind": kind, "name": "step", "data": data, "parent": "root", **common}
        at = began + chance.choice([-1, 0, 1, 1, 2, 2, 2, 5000 if steps == 5 else 3])
        events.append(RedactedEvent(f"e{step}", at, fields | chance.choice([{}, {"session": chance.choice(NAMES)}])))
    ending = RedactedEvent("root", began, request | {"status": "error" if fails else "ok", "duration_ms": 5})
    return [*events, ending] if chance.random() < 0.85 else events


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    """Each run arrives in up to three parts, which overlap. The database sorts text as a dictionary does."""
    database = Database(new_database("LOCALE_PROVIDER icu ICU_LOCALE 'en'"))
    chance, both = (
        random.Random(16),
        (open_folder(tmp_path_factory.mktemp("folder")), database.project("one", create=True)),
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CRUMBS_KEY", KEY)
        mask = both[0].masks([EMAIL])[0][0]
    ids = [f"{start}{n}" for start in ("a", "a-", "a_", "b") for n in range(20)]
    runs = {cid: random_run(chance, mask, chance.randrange(8)) for cid in ids} | {"long": random_run(chance, mask, 600)}
    database.project("unseen", create=True).writer().append({cid: random_run(chance, mask, 4) for cid in ids})
    for last in (False, False, True):
        part = {cid: run if last else run[: chance.randrange(len(run) + 1)] for cid, run in runs.items()}
        assert both[0].writer().append(part) == both[1].writer().append(part)
    yield both
    database.close()


@pytest.fixture(params=["few", "many"])
def same(request, stores, monkeypatch):
    """Ask both stores. With `many`, PostgreSQL takes the ways that it takes in a large project."""
    monkeypatch.setenv("CRUMBS_KEY", KEY)
    if request.param == "many":
        for module, limit, value in ((scope, "_FEW", 0), (matching, "_RARE", 1), (matching, "_MOST_AT_ONCE", 20)):
            monkeypatch.setattr(module, limit, value)
    with closing(stores[0].reader()) as folder, closing(stores[1].reader()) as database:
        folder.catch_up()

        def ask(method, *arguments, **options):
            expected, found = (getattr(one, method)(*arguments, **options) for one in (folder, database))
            assert plain(found, method) == plain(expected, method), (method, arguments, options)
            return expected

        yield ask


def plain(answer, method):
    if method == "search":
        return [(hit.bundle, hit.event.record) for hit in answer]
    if method == "best_hits":
        return {cid: event.record for cid, event in answer.items()}
    return list(answer.items()) if method == "count_hits" else answer


def test_lists_and_counts_are_the_same(same):
    overviews = [entry.overview for entry in same("entries", Filter())]
    assert len(overviews) == 81 and same("latest")
    assert same("repeats", {*(one.signature or "" for one in overviews)})
    for limit in (2, 100):
        same("facets", ["service", "tag", "agent", "session", "project", "release", "route", "environment"], limit)
    for chosen in FILTERS:
        same("totals", chosen)
        same("code_paths", {one.twins for one in overviews}, chosen)
        for grouped in (False, True):
            same("entries", chosen, grouped=grouped)
            same("entries", chosen, grouped=grouped, limit=3)
            same("entries", chosen, grouped=grouped, limit=4, start=(microseconds(T0 + 9000 - 1), 1))


def test_keys_lead_to_the_same_events(same, stores):
    with closing(stores[0].reader()) as reader:
        bundles = reader.load([entry.id for entry in reader.entries(Filter(), limit=10)]).values()
    # A first use is the first of those that were indexed together, which a folder does at other times.
    keys = {key for bundle in bundles for key, _ in keys_of(bundle.stored) if key.startswith(("row|", "operation|"))}
    variants = [{}, {"limit": 3}, {"limit": 2, "oldest_first": True}, {"status": "ok", "before": T0 + 9000, "limit": 5}]
    assert any(same("lookup", [KeyQuery(key, **variant) for key in sorted(keys) for variant in variants]))


def test_searches_find_the_same_events(same):
    chance = random.Random(1)
    pairs = [" ".join(chance.sample(WORDS, 2)) for _ in range(15)]
    others = [
        "cafe",
        "angstrom",
        "STRASSE",
        "istanbul",
        "viet",
        "東京",
        "都",
        "京都",
        "server",
        "user",
        "begun",
        "good",
    ]
    for query in [*WORDS, *pairs, *(f'"{pair}"' for pair in pairs), *others, "' | & ! <-> \\ :* a", "w" * 2999]:
        same("search", query, Filter())
    assert same("search", EMAIL, Filter()) and same("search", f"cart {EMAIL}", Filter())
    for chosen in FILTERS:
        same("count_hits", "cart", chosen)
        same("search", "user_id", chosen, limit=3)
        same("search", "step", chosen, limit=5, start=(microseconds(T0 + 9001), 2))


def test_words_occur_in_the_same_places(same, stores):
    words = [*map(Word, [*WORDS[:-1], "export", "exporting", "rates"]), Word(EMAIL, tuple(stores[0].masks([EMAIL])[0]))]
    for chosen in (Filter(), Filter(status="failed"), replace(FILTERS[5], since=T0 + 3000)):
        assert same("occurrences", words, chosen, 7)[0].total
    assert same("best_hits", {word: 1 + n / 8 for n, word in enumerate(words)}, ["long", *(f"b{n}" for n in range(20))])


def test_questions_get_the_same_replies(tmp_path, monkeypatch):
    monkeypatch.setenv("CRUMBS_KEY", KEY)
    both = open_folder(tmp_path / "folder"), new_project()
    batch = next(batches(0, 2050, 2050))
    for request, *_ in list(batch.values())[-50:]:
        request.fields["duration_ms"] += 500
    for store in both:
        store.writer().append(batch)
    questions = [
        (get_summary, {}, "TypeError"),
        (list_bundles, {"limit": 12}, "TypeError"),
        (search_events, {"query": "quokka"}, "quokka"),
        (search_events, {"query": "TypeError on checkout"}, "TypeError"),
        (get_drift, {"baseline": "2026-03-02..2026-03-02T10:15:19Z"}, "/{id}"),
    ]
    for question, arguments, expected in questions:
        local, shared = (question(store, **arguments).text for store in both)
        assert shared == local and expected in shared
