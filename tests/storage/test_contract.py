"""What every kind of store must do. A new kind is added to `KINDS`, and to `WRITABLE` if it has a writer."""

import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from crumbs_core.errors import CrumbsError
from crumbs_core.model.attachments import AttachmentKey, digest_of
from crumbs_core.model.excerpts import seal_excerpt
from crumbs_core.model.keys import deploy_key, link_key
from crumbs_core.model.lines import claimed_hash, follows, parse_lines
from crumbs_core.storage.archive import Archive, Manifest, ManifestEntry, pack
from crumbs_core.storage.interface import EventKey, Filter, KeyQuery, RedactedEvent, microseconds
from crumbs_core.storage.opening import open_store
from crumbs_ingest.pipeline.pipeline import Pipeline
from crumbs_ingest.pipeline.receiving import receive
from tests.support.projects import new_project
from tests.support.remote import served
from tests.support.stores import T0, attached, event, write

NEWEST_FIRST = ["deploys", "agent-run", "failed-2", "failed-1", "passed-10", "passed-1"]
TRACE = b'{"calls":["main"]}'
TRACE_KEY = AttachmentKey("agent-run", digest_of(TRACE))
COMMITS = {"s1": {"relevant": []}}
NOT_IDS = ["absent", "", "../key", "*"]


def request(status_code, **data):
    data = {"method": "GET", "route": "/cart", "status_code": status_code, **data}
    return event("http.server", "GET /cart", data, status="ok" if status_code == 200 else "error", duration_ms=5)


def log(message, **fields):
    return event("log", "app", {"message": message}, parent="s1", **fields)


def item(bundle_id, content, **fields):
    lines = list(parse_lines(io.BytesIO(content)))
    return ManifestEntry(id=bundle_id, events=len(lines), head=claimed_hash(lines[-1]), **fields)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """Six bundles a minute apart, and the excerpt of a seventh that came with `failed-2`."""
    origin = open_store(tmp_path_factory.mktemp("origin"))
    cause = [{"cid": "passed-1", "id": "s1"}]
    write(origin, "elsewhere", request(200), log("only an excerpt"), at=T0 - 60)
    write(origin, "passed-1", request(200, release="v1"), log("cart loaded"), event("note", "tag", {"tag": "good"}))
    write(origin, "passed-10", request(200, commit="0123abcd99"), log("cart loaded", session="visit"), at=T0 + 60)
    write(origin, "failed-1", request(500, release="v2"), log("cart is empty", links=cause), at=T0 + 120)
    write(origin, "failed-2", request(500, release="v2"), log("cart is empty", links=cause), at=T0 + 180)
    run = event("span", "fix", {"agent": "bot", "project": "/src/shop"}, status="ok")
    write(
        origin, "agent-run", run, log("parseCart called"), attached({"calls": ["main"]}), at=T0 + 240, service="tools"
    )
    write(origin, "deploys", event("deploy", "first"), event("deploy", "second"), at=T0 + 300)
    with closing(origin.reader()) as reader:
        contents = {bundle_id: b"".join(reader.sealed_lines(bundle_id)) for bundle_id in NEWEST_FIRST}
        lines, head = seal_excerpt([reader.first_events(["elsewhere"])["elsewhere"].record])
    contents["elsewhere"] = b"".join(lines)
    items = [
        item("failed-2", contents["failed-2"], role="subject", commits=COMMITS, excerpts={"elsewhere": head}),
        *(item(other, contents[other], role="subject") for other in NEWEST_FIRST if other != "failed-2"),
        item("elsewhere", contents["elsewhere"], role="peer", excerpt=True),
    ]
    return Archive(Manifest(bundles=items, masks={}), contents, {TRACE_KEY: TRACE})


def folder_with(sample, place):
    store = open_store(place / "store")
    receive(Pipeline(store), sample)
    return store


def zip_with(sample, place):
    (place / "export.zip").write_bytes(pack(sample, "a summary"))
    return open_store(place / "export.zip")


def database_with(sample, place):
    store = new_project()
    receive(Pipeline(store), sample)
    return store


def server_with(sample, place):
    return _SERVERS.enter_context(served(folder_with(sample, place), place))


def team_server_with(sample, place):
    return _SERVERS.enter_context(served(database_with(sample, place), place))


_SERVERS = ExitStack()
KINDS = [folder_with, zip_with, database_with, server_with, team_server_with]
WRITABLE = [folder_with, database_with]


@pytest.fixture(scope="module", autouse=True)
def _stop_servers():
    with _SERVERS:
        yield


@pytest.fixture(scope="module", params=KINDS)
def filled(request, sample, tmp_path_factory):
    return request.param(sample, tmp_path_factory.mktemp("filled"))


@pytest.fixture
def reader(filled):
    with closing(filled.reader()) as reader:
        yield reader


@pytest.fixture(params=WRITABLE)
def writable(request, sample, tmp_path):
    return request.param(sample, tmp_path)


def ids(entries):
    return [entry.id for entry in entries]


def places(hits):
    return [(hit.bundle, hit.event.seq) for hit in hits]


def test_bundles_are_loaded_together(reader):
    loaded = reader.load(["passed-1", "failed-1", *NOT_IDS])
    assert {key: [one.kind for one in bundle.stored] for key, bundle in loaded.items()} == {
        "passed-1": ["http.server", "log", "note"],
        "failed-1": ["http.server", "log"],
    }
    assert [bundle.overview.status for bundle in loaded.values()] == ["ok", "failed"]
    assert reader.problems() == [] and reader.removed() == set()


def test_lines_come_back_byte_for_byte(reader, sample):
    assert b"".join(reader.sealed_lines("passed-1")) == sample.contents["passed-1"]
    assert reader.sizes(["passed-1", *NOT_IDS]) == {"passed-1": len(sample.contents["passed-1"])}
    assert [line for absent in NOT_IDS for line in reader.sealed_lines(absent)] == []


def test_an_attachment_is_found_only_under_its_bundle(reader):
    others = [TRACE_KEY._replace(bundle="passed-1"), TRACE_KEY._replace(sha256="0" * 64)]
    assert reader.attachments([TRACE_KEY, *others]) == {TRACE_KEY: TRACE}


def test_first_events_are_read_alone(reader):
    first = reader.first_events(["agent-run", "deploys", *NOT_IDS])
    assert {key: one.name for key, one in first.items()} == {"agent-run": "fix", "deploys": "first"}


def test_a_prefix_is_completed_unless_it_is_a_whole_id(reader):
    found = reader.complete_ids(["fail", "ag", "passed-1", *NOT_IDS])
    assert sorted(found.pop("fail")) == ["failed-1", "failed-2"]
    assert found == {"ag": ["agent-run"], "passed-1": ["passed-1"]} | {absent: [] for absent in NOT_IDS}


@pytest.mark.parametrize("indexed", [False, True])
def test_the_most_similar_id_is_found(reader, indexed):
    if indexed:
        reader.catch_up()
    similar = reader.similar_ids(["passed-10", "failed-1"], 4)
    assert "passed-1" in similar["passed-10"] and "passed-10" not in similar["passed-10"]
    assert "failed-2" in similar["failed-1"]


def test_the_latest_bundle_is_a_failure(reader):
    assert reader.latest() == "failed-2"


@pytest.mark.parametrize(
    ("chosen", "expected"),
    [
        (Filter(), NEWEST_FIRST),
        (Filter(status="failed"), ["failed-2", "failed-1"]),
        (Filter(tag="good"), ["passed-1"]),
        (Filter(service="tools"), ["agent-run"]),
        (Filter(agent="bot"), ["agent-run"]),
        (Filter(session="visit"), ["passed-10"]),
        (Filter(project="shop"), ["agent-run"]),
        (Filter(project="sho"), []),
        (Filter(release="v2"), ["failed-2", "failed-1"]),
        (Filter(release="0123abc"), ["passed-10"]),
        (Filter(release="0123"), []),
        (Filter(since=T0 + 60, until=T0 + 120), ["failed-1", "passed-10"]),
        (Filter(status="ok", service="shop", until=T0 + 200), ["passed-10", "passed-1"]),
        (Filter(tag="' OR 1 --"), []),
    ],
)
def test_a_filter_chooses_the_same_bundles_for_a_list_and_its_totals(reader, chosen, expected):
    assert ids(reader.entries(chosen)) == expected
    assert sum(reader.totals(chosen).by_status.values()) == len(expected)


def test_totals_have_statuses_and_times(reader):
    assert reader.totals(Filter(until=T0 + 200)) == ({"failed": 2, "ok": 2}, T0, T0 + 180)
    assert reader.totals(Filter(tag="absent")) == ({}, None, None)


def test_a_list_is_paged_and_grouped(reader):
    assert ids(reader.entries(Filter(), limit=2)) == NEWEST_FIRST[:2]
    assert ids(reader.entries(Filter(), limit=2, start=(microseconds(T0 + 180), 0))) == NEWEST_FIRST[2:4]
    assert ids(reader.entries(Filter(), start=(microseconds(T0 + 180), 1))) == NEWEST_FIRST[3:]
    [failure] = reader.entries(Filter(status="failed"), grouped=True)
    assert (failure.id, failure.repeats) == ("failed-2", 2)


def test_an_overview_is_that_of_the_loaded_bundle(reader):
    loaded = reader.load(NEWEST_FIRST)
    assert reader.overviews([*NEWEST_FIRST, *NOT_IDS]) == {key: bundle.overview for key, bundle in loaded.items()}


def test_keys_are_looked_up_together(reader):
    links, deploys = link_key("passed-1"), deploy_key("shop", None)
    expected = {
        KeyQuery(links): [("failed-2", 2), ("failed-1", 2)],
        KeyQuery(links, before=T0 + 150): [("failed-1", 2)],
        KeyQuery(links, after=T0 + 150): [("failed-2", 2)],
        KeyQuery(links, status="ok"): [],
        KeyQuery(deploys, limit=1): [("deploys", 2)],
        KeyQuery(deploys, limit=1, oldest_first=True): [("deploys", 1)],
        KeyQuery("no such key"): [],
    }
    answers = reader.lookup(list(expected))
    assert [[(found.bundle, found.seq) for found in answer] for answer in answers] == list(expected.values())
    assert answers[1] == [("failed-1", 2, pytest.approx(T0 + 120.001, abs=1e-5), "failed", 2)]
    assert not reader.index_incomplete


def test_facets_list_the_recorded_values(reader):
    found = reader.facets(["service", "tag", "agent", "session", "project", "release"], 10)
    assert {field: sorted(values) for field, values in found.items()} == {
        "service": ["shop", "tools"],
        "tag": ["good"],
        "agent": ["bot"],
        "session": ["visit"],
        "project": ["/src/shop"],
        "release": ["0123abcd99", "v1", "v2"],
    }
    assert len(reader.facets(["service"], 1)["service"]) == 1


def test_a_search_needs_every_term_and_returns_events(reader):
    hits = reader.search("empty CART", Filter())
    assert places(hits) == [("failed-2", 2), ("failed-1", 2)]
    assert hits[0].event.data == {"message": "cart is empty"}
    assert places(reader.search('"parse cart"', Filter())) == [("agent-run", 2)]
    assert reader.search("empty loaded", Filter()) == reader.search("NOT (cart", Filter()) == []


def test_a_search_is_filtered_paged_and_counted(reader):
    assert places(reader.search("cart", Filter(tag="good"))) == [("passed-1", 2), ("passed-1", 1)]
    assert places(reader.search("cart", Filter(tag="good", since=T0 + 0.0005))) == [("passed-1", 2)]
    assert places(reader.search("cart", Filter(), limit=1, start=(microseconds(T0 + 180), 1))) == [("failed-1", 2)]
    assert list(reader.count_hits("cart", Filter(release="v2")).items()) == [("failed-2", 2), ("failed-1", 2)]


def test_an_excerpt_is_read_by_id_and_is_in_no_list(reader):
    assert [excerpt.id for excerpt in reader.received_excerpts("failed-2")] == ["elsewhere"]
    assert [found for other in ("failed-1", *NOT_IDS) for found in reader.received_excerpts(other)] == []
    assert reader.load(["elsewhere"])["elsewhere"].received_in_part
    assert reader.complete_ids(["else"], excerpts=True) == {"else": ["elsewhere"]}
    assert reader.complete_ids(["else"]) == {"else": []}
    assert reader.overviews(["elsewhere"]) == reader.sizes(["elsewhere"]) == reader.first_events(["elsewhere"]) == {}


def test_an_exports_commits_stay_with_their_bundle(reader):
    assert reader.received_commits(["failed-2", *NOT_IDS]) == {"failed-2": COMMITS}


def test_threads_share_a_store(filled):
    def ask(_):
        with closing(filled.reader()) as reader:
            return ids(reader.entries(Filter(release="v2"))), places(reader.search("empty", Filter()))

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(ask, range(20)))
    assert answers == [(["failed-2", "failed-1"], [("failed-2", 2), ("failed-1", 2)])] * 20


def test_a_store_has_a_writer_unless_it_is_read_only(filled):
    assert filled.exists()
    if filled.read_only:
        with pytest.raises(CrumbsError, match="only read"):
            filled.writer()
    else:
        assert filled.writer().append({}) == {}


def redacted(event_id, **fields):
    return RedactedEvent(event_id, T0, {"kind": "span", "name": "work", "data": {}, **fields})


def stored_lines(store, bundle_id):
    with closing(store.reader()) as reader:
        return list(parse_lines(reader.sealed_lines(bundle_id)))


def assert_chained(lines):
    assert [line.record["seq"] for line in lines] == list(range(1, len(lines) + 1))
    assert all(map(follows, lines, ["", *map(claimed_hash, lines)]))


def test_a_writer_numbers_and_chains_what_a_reader_then_finds(writable):
    before = writable.revision()
    added = writable.writer().append({"new": [redacted("a"), redacted("b")], "passed-1": [redacted("c")], "none": []})
    assert added == {"new": 2, "passed-1": 1, "none": 0} and writable.revision() != before
    assert_chained(stored_lines(writable, "passed-1"))
    with closing(writable.reader()) as reader:
        assert reader.count_hits("work", Filter()) == {"new": 2, "passed-1": 1}
        assert reader.load(["none"]) == {}


def test_an_event_and_its_start_are_each_stored_once(writable):
    events = {"new": [redacted("a", phase="start"), redacted("a"), redacted("a")]}
    assert writable.writer().append(events) == {"new": 2}
    lines = stored_lines(writable, "new")
    assert writable.writer().append(events) == {"new": 0}
    assert stored_lines(writable, "new") == lines


def test_an_attachment_is_stored_with_its_event(writable):
    named = {"sha256": TRACE_KEY.sha256, "size": len(TRACE), "media_type": "application/json"}
    writable.writer().append({"new": [redacted("a", attachment=named)._replace(attachment=TRACE)]})
    with closing(writable.reader()) as reader:
        assert list(reader.attachments([TRACE_KEY._replace(bundle="new")]).values()) == [TRACE]


def test_a_writer_says_what_is_stored(writable):
    writer = writable.writer()
    writer.append({"new": [redacted("a", kind="http.server", data={"span_ids": ["f00d"]})]})
    present = {EventKey("a"), EventKey("b", from_span="f00d")}
    absent = {EventKey("a", is_start=True), EventKey("b")}
    assert writer.stored({"new": present | absent, "other": present}) == {"new": (1, present), "other": (0, set())}


def test_concurrent_writers_keep_one_chain(writable):
    def append(name):
        writer = writable.writer()
        return sum(writer.append({"new": [redacted(f"{name}{n}"), redacted(f"all{n}")]})["new"] for n in range(10))

    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(append, "abc")) == 40
    assert_chained(stored_lines(writable, "new"))


def test_a_chain_is_adopted_only_where_it_continues_the_stored_one(writable, tmp_path):
    other = open_store(tmp_path / "other")
    other.writer().append({"new": [redacted("a"), redacted("b")], "deploys": [redacted(name) for name in "abc"]})
    new, different = ([line.raw for line in stored_lines(other, name)] for name in ("new", "deploys"))
    writer = writable.writer()
    assert writer.adopt({"new": new[:1]}, {}) == {"new": 1}
    assert writer.adopt({"new": new, "deploys": different}, {}) == {"new": 1, "deploys": 0}
    assert [line.raw for line in stored_lines(writable, "new")] == new


def test_a_writer_refuses_what_is_no_bundle_id(writable):
    with pytest.raises(CrumbsError, match="no valid bundle id"):
        writable.writer().append({"../outside": [redacted("a")]})


def test_a_zip_is_read_without_being_unpacked(sample, project, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(project))
    with closing(zip_with(sample, project).reader()) as reader:
        assert reader.search("cart", Filter(release="v1"))
        assert [path.name for path in project.iterdir()] == ["export.zip"]
