"""A large bundle is read in part, and gives the answers of the whole. The limits are made small."""

import os
from contextlib import closing, contextmanager
from functools import partial

import pytest

from crumbs_core.errors import CrumbsError, NewerFormat
from crumbs_core.model import huge_bundles
from crumbs_core.storage.files import surveys
from crumbs_core.storage.files.removal import remove_bundles
from crumbs_core.storage.large import likeness, loading, survey
from crumbs_core.storage.opening import open_store
from crumbs_mcp._queries.events import get_events
from crumbs_mcp._queries.summary import get_summary
from tests.support.processes import crumbs
from tests.support.projects import new_project
from tests.support.remote import served
from tests.support.stores import T0, event, everything_on_disk, write

TRACEBACK = ["Traceback (most recent call last):", '  File "pump.py", line 3, in run', "    go()", "pump.Stalled: dry"]


@pytest.fixture(scope="module", autouse=True)
def _small_limits():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(huge_bundles, "LARGE_BYTES", 100_000)
        for name, size in {"BLOCK": 5000, "FIRST": 5000, "CHOSEN": 150_000, "LAST": 20_000}.items():
            patch.setattr(survey, f"{name}_BYTES", size)
        yield


def write_log(store, special, count=2000):
    texts = {number: f"step {number} of the Straße is done" for number in range(1, count + 1)} | special
    lines = [event("log", "line", {"line": number, "message": text}) for number, text in texts.items()]
    write(store, "log", *lines, event("span", "app.log", {"imported": "log"}, status="error"))


def write_failed_log(store):
    repeated = {number: f"ERROR no route to host {number}" for number in range(50, 2000, 50)}
    write_log(store, repeated | dict(enumerate(["opening the valve", *TRACEBACK], 1011)))
    return store


@contextmanager
def on_disk(place):
    yield write_failed_log(open_store(place / "store"))


@contextmanager
def in_a_database(place):
    yield write_failed_log(new_project())


def behind_a_server(place):
    return served(write_failed_log(open_store(place / "store")), place)


@pytest.fixture(scope="module", params=[on_disk, in_a_database, behind_a_server])
def large(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("large")) as store:
        yield store


def titles(summary):
    return [finding.title for finding in summary.findings]


def test_an_error_in_the_middle_is_shown_with_its_context_and_counts_are_true(large):
    summary, whole = get_summary(large, "log"), get_summary(large, "log", whole=True)
    assert titles(summary) == titles(whole)
    assert titles(summary) == ["Line 1015: «pump.Stalled: dry»", "Line 50: «ERROR no route to host 50» (39 times)"]
    assert "1011| opening the valve" in summary.text and "| 2001 events" in summary.text
    assert "Excerpt: of this large bundle" in summary.text and "Excerpt" not in whole.text
    with closing(large.reader()) as reader:
        bundle = reader.load(["log"], abridge="large")["log"]
    assert len(bundle.stored) < 700 and bundle.abridged.kinds == {"log": 2000, "span": 1}


@pytest.mark.parametrize(
    "asked",
    [
        {},
        {"around": 1500, "limit": 7},
        {"around": "e1234", "query": "error"},
        {"kind": "span", "around": 3},
        {"kind": "db"},
        {"query": '"STEP 17" strasse', "cursor": "e900"},
        {"query": "pump.py"},
        {"query": "absent"},
        {"cursor": "e777+10", "kind": "span"},
        {"cursor": "e2001"},
    ],
)
def test_a_page_is_that_of_the_whole_bundle(large, asked, monkeypatch):
    page = get_events(large, "log", **asked)
    monkeypatch.setattr(huge_bundles, "LARGE_BYTES", 10**9)
    assert page == get_events(large, "log", **asked)


def test_every_event_can_be_reached(large):
    seqs, cursor = [], "e1"
    while cursor:
        page = get_events(large, "log", cursor=cursor, limit=200, max_tokens=15_000)
        seqs, cursor = seqs + [one["seq"] for one in page], page.cursor
    assert seqs == list(range(1, 2002)) and len(get_events(large, "log", everything=True)) == 2001
    with pytest.raises(CrumbsError, match="from e1 to e2001"):
        get_events(large, "log", around=5000)


def test_matches_beyond_those_counted_are_said_to_be_more(large, monkeypatch):
    monkeypatch.setattr(loading, "MAX_COUNTED", 500)
    assert "3 of at least 500 matching events" in get_events(large, "log", query="done", limit=3).text


@pytest.mark.parametrize("opened", [on_disk, in_a_database])
def test_a_bundle_that_has_grown_is_read_again(opened, tmp_path):
    with opened(tmp_path) as store:
        get_summary(store, "log")
        write(store, "log", event("note", "tag", {"tag": "seen"}, id="tag"))
        text = get_summary(store, "log").text
        assert "2002 events" in text and "Tags: seen" in text and len(get_events(store, "log", kind="note")) == 1


def test_a_survey_serves_until_it_or_the_file_changes(store, monkeypatch):
    ask = partial(get_summary, write_failed_log(store), "log")
    first, path, kept = ask(), store.bundles / "lo" / "log.jsonl", store.survey_path("log")
    with monkeypatch.context() as patch:
        patch.delattr(surveys, "make_survey")
        assert ask() == first
    kept.write_bytes(kept.read_bytes().replace(b"dry", b"wet"))
    assert ask() == first
    status, content = path.stat(), path.read_bytes()
    path.write_bytes(content.replace(b'"seq":777,', b'"seq"?777,'))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "Damaged: line 777" in ask().text and "Damaged: line 777" in get_events(store, "log").text
    path.write_bytes(content[: content.index(b'"seq":1990')])
    assert "Lost: 12 events" in ask().text and "last line is torn" in ask().text
    path.write_bytes(content.replace(b'{"v":1', b'{"v":9'))
    with pytest.raises(NewerFormat):
        ask()


def test_a_damaged_chunk_is_noticed_after_the_survey():
    store = write_failed_log(new_project())
    get_summary(store, "log")
    with store.database.connection() as connection:
        connection.execute("UPDATE crumbs.chunks SET lines = 'x' WHERE project = %s AND seq = 1", (store.number,))
    with pytest.raises(CrumbsError, match="damaged"):
        get_summary(store, "log")


@pytest.mark.parametrize("how", ["forget", "prune"])
def test_the_survey_goes_with_its_bundle(store, how):
    get_summary(write_failed_log(store), "log")
    assert b"opening the valve" in store.survey_path("log").read_bytes()
    if how == "forget":
        crumbs("forget", "log")
    else:
        remove_bundles(store, {"log": [store.find("log")]}, "prune")
    assert b"opening the valve" not in everything_on_disk(store)


def test_many_varied_errors_hide_no_other_and_are_said_to_be_left_out(store, monkeypatch):
    monkeypatch.setattr(likeness, "_MAX_IN_FAMILY", 300)
    words = {n: "".join("ghijklmnop"[int(digit)] for digit in str(n)) for n in range(1, 2001)}
    errors = {n: f"ERROR cannot open the file {word}" for n, word in words.items()}
    write_log(store, errors | {1500: "FATAL the disk is gone"})
    with closing(store.reader()) as reader:
        bundle = reader.load(["log"], abridge="large")["log"]
    unseen = bundle.abridged.errors_without_example
    assert 1500 in bundle.by_seq and unseen == 2001 - len(bundle.stored) > 1000
    assert f"{unseen} of them have no example" in get_summary(store, "log").text


def test_a_long_trace_keeps_its_failure_and_its_counts_and_gets_no_false_finding(store):
    def query(number):
        data = {"statement": f"SELECT * FROM parts WHERE id = {number}", "operation": "SELECT"}
        return event("db.query", "SELECT parts", data, parent="job", status="ok", duration_ms=1, ts=T0 + number / 1000)

    events = [query(number) for number in range(3000)]
    events[100] = event("span", "price", id="price", parent="job", phase="start")
    events[1500] = event("exception", "KeyError", {"type": "KeyError", "message": "rate"}, parent="price")
    events[2000] = event("span", "price", id="price", parent="job", status="error", ts=T0 + 0.1, duration_ms=5)
    write(store, "trace", *events, event("span", "job", id="job", status="error", ts=T0, duration_ms=3000))
    summary, whole = get_summary(store, "trace"), get_summary(store, "trace", whole=True)
    assert [one.rule for one in summary.findings] == [one.rule for one in whole.findings]
    assert "KeyError: rate" in titles(summary)[0] and "ran at least 2997 times" in summary.text
    assert "Incomplete" not in summary.text and "one of 2997 like it" in summary.text


def test_an_agent_is_not_blamed_for_what_was_left_out(store):
    events = [event("span", "help", {"agent": "bot"}, status="ok")]
    events += [event("message", "user", {"role": "user", "text": "Which parts are late?"})]
    for number in range(500):
        call = event("tool.call", "look_up", {"arguments": {"part": f"PART-{70000 + number}"}}, id=f"c{number}")
        output = {"output": {"next": f"PART-{70001 + number}"}}
        events += [call, event("tool.result", "look_up", output, parent=f"c{number}", status="ok")]
    write(store, "agent", *events, event("message", "assistant", {"role": "assistant", "text": "PART-70250 is late."}))
    summary = get_summary(store, "agent")
    assert (
        not summary.findings and "Which parts are late?" in summary.text and "calls and edits only from" in summary.text
    )


def test_a_coding_run_says_which_part_its_totals_are_of(store):
    events = [event("span", "fix", {"agent": "claude", "project": "/src/shop", "transcript": "t"}, status="ok")]
    for number in range(500):
        data = {"category": "shell", "arguments": {}, "command": "ls" if number else "pytest"}
        call = event("tool.call", "Bash", data, id=f"c{number}", parent="s1")
        events += [call, event("tool.result", "Bash", {"output": "done"}, parent=f"c{number}", status="ok")]
    write(store, "coding", *events, event("message", "assistant", {"role": "assistant", "text": "All tests pass."}))
    text = get_summary(store, "coding").text
    assert "No findings" in text
    assert "tool calls of 500 in all" in text and "No test run is recorded from e" in text
