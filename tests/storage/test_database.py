"""Opening a PostgreSQL database, and what its writer does that the contract of all stores does not cover."""

import random
import traceback
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from unittest import mock

import psycopg
import pytest

from benchmarks.orders import batches
from crumbs_core.errors import CrumbsError, NewerFormat, StoreError
from crumbs_core.model.keys import deploy_key
from crumbs_core.model.lines import claimed_hash, follows, parse_lines, seal
from crumbs_core.storage.interface import EventKey, Filter, KeyQuery, RedactedEvent
from crumbs_core.storage.postgres.database import Database
from crumbs_core.storage.postgres.deletion import delete_bundles
from crumbs_core.storage.words import Word
from tests.support.postgres import pgbouncer
from tests.support.processes import free_port
from tests.support.projects import new_database, new_project
from tests.support.stores import T0

PASSWORD = "hunter2"


def log(event_id, message="work", ts=T0, **fields):
    return RedactedEvent(event_id, ts, {"kind": "log", "name": "app", "data": {"message": message}, **fields})


def administer(url, *statements):
    with psycopg.connect(url, autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement.replace("THIS", connection.info.dbname))


def chained_lines(store, cid):
    lines = list(parse_lines(store.reader().sealed_lines(cid)))
    assert all(map(follows, lines, ["", *map(claimed_hash, lines)]))
    return lines


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("postgresql://app:{password}@127.0.0.1:{port}/shop", "Cannot connect to the database .*refused"),
        ("postgres://app@127.0.0.1:{port}/shop?password={password}", "Cannot connect"),
        ("postgresql+psycopg://app:{password}@127.0.0.1:{port}/shop", "Cannot connect"),
        ("postgresql://app:{password}%zz@127.0.0.1:{port}/shop", "not valid"),
        ("postgresql://app:a@{password}@127.0.0.1:{port}/shop", "not valid"),
        ("postgresql://app:{password}/a@127.0.0.1:{port}/shop", "not valid"),
        ("postgresql://app:{password}@127.0.0.1:{port}/shop?colour=red", "not valid"),
        ("mysql://app:{password}@127.0.0.1:{port}/shop", "not valid"),
        ("", "not valid"),
    ],
)
def test_a_bad_or_unreachable_url_gets_one_line_without_the_password(url, message):
    with pytest.raises(StoreError, match=message) as caught:
        Database(url.format(password=PASSWORD, port=free_port()))
    assert "\n" not in str(caught.value)
    assert PASSWORD not in "".join(traceback.format_exception(caught.value))


def test_a_database_in_another_encoding_is_refused():
    with pytest.raises(StoreError, match="has the encoding SQL_ASCII"):
        Database(new_database("ENCODING SQL_ASCII"))


def test_a_database_that_a_later_release_has_migrated_is_refused_even_by_a_running_server():
    with closing(Database(url := new_database())) as database:
        store = database.project("shop", create=True)
        administer(url, "UPDATE crumbs.version SET number = number + 1")
        for call in (lambda: Database(url), store.reader().latest, lambda: store.writer().append({"a": [log("a")]})):
            with pytest.raises(StoreError, match="Upgrade Crumbs"):
                call()


def test_servers_start_together_behind_a_pooler_and_store_a_batch_once():
    batch = {f"run{n}": [log(f"e{step}") for step in range(100 if n == 0 else 3)] for n in range(20)}

    def serve(number):
        with closing(Database(pooled)) as database:
            store = database.project("shop", create=True)
            shuffled = dict(random.Random(number).sample(list(batch.items()), len(batch)))
            added = sum(store.writer().append(shuffled).values())
            added += sum(store.writer().append({cid: [log(f"own{number}"), log("all")] for cid in shuffled}).values())
            return added, store.key()

    with pgbouncer(new_database()) as pooled, ThreadPoolExecutor(6) as threads:
        added, keys = zip(*threads.map(serve, range(6)), strict=True)
        assert sum(added) == 100 + 19 * 3 + 20 * 7 and len(set(keys)) == 1
        with closing(Database(pooled)) as database:
            store = database.project("shop")
            assert [len(chained_lines(store, cid)) for cid in ("run0", "run1")] == [107, 10]
            assert store.reader().totals(Filter()).by_status == {"ok": 20}


def test_a_plain_user_needs_only_a_schema_and_commits_durably_whatever_the_defaults():
    url, user = new_database(), f"user_{uuid.uuid4().hex}"
    defaults = ("synchronous_commit = off", "default_transaction_isolation = serializable", "search_path = ''")
    administer(url, f"CREATE USER {user}", *(f"ALTER DATABASE THIS SET {default}" for default in defaults))
    with pytest.raises(StoreError, match="CREATE SCHEMA crumbs AUTHORIZATION"):
        Database(url.replace("app@", f"{user}@"))
    administer(url, f"CREATE SCHEMA crumbs AUTHORIZATION {user}")
    with closing(Database(url.replace("app@", f"{user}@"))) as database:
        assert database.project("shop", create=True).writer().append({"a": [log("a")]}) == {"a": 1}
        with database.connection() as connection:
            settings = "SELECT current_setting('synchronous_commit'), current_setting('transaction_isolation')"
            assert connection.execute(settings).fetchone() == ("on", "read committed")


def test_the_first_call_after_the_database_dropped_its_connections_succeeds():
    with closing(Database(url := new_database())) as database:
        store = database.project("shop", create=True)
        others = "FROM pg_stat_activity WHERE datname = 'THIS' AND pid <> pg_backend_pid()"
        administer(url, f"SELECT pg_terminate_backend(pid, 60000) {others}")
        assert store.writer().append({"a": [log("a")]}) == {"a": 1}


def test_a_project_must_exist_and_have_a_plain_name():
    database = new_project().database
    with pytest.raises(CrumbsError, match="has no project absent"):
        database.project("absent")
    with pytest.raises(CrumbsError, match="no project's name"):
        database.project("a\0b", create=True)


def test_no_text_or_time_fails_a_batch():
    chance, store = random.Random(1), new_project()
    noise = "".join(chance.choices("abcdefghijklmnopqrstuvwxyzé京", k=10_000))
    events = {}
    for n, text in enumerate(["a\0b", "\ud800", noise, "'\\:*&|\"{},", "\U0010ffff\u0301"]):
        data = {text: text, "route": text, "release": text, "commit": text, "user": {"id": text}, "big": 2**80}
        labels = dict.fromkeys(("name", "service", "session", "environment"), text)
        events[f"text{n}"] = [
            RedactedEvent(text + kind, ts, {"kind": kind, "data": data, "status": "error", **labels})
            for kind, ts in (("http.server", 0), ("deploy", float("nan")), (text, 2**37 - 1), ("log", -1e300))
        ]
    events["many-words"] = [log("a", " ".join(f"word{n}" for n in range(120_000)))]
    assert list(store.writer().append(events).values()) == [4, 4, 4, 4, 4, 1]
    reader = store.reader()
    assert len(reader.entries(Filter(since=-1e300, until=float("inf")), grouped=True)) == 6
    assert all(reader.entries(Filter(service=name)) for name in reader.facets(["service"], 10)["service"])
    assert [entry.id for entry in reader.entries(Filter(service=noise))] == ["text2"]
    assert reader.lookup([KeyQuery(deploy_key(noise, noise))])[0]
    assert reader.count_hits("word119999", Filter()) == {"many-words": 1}
    assert reader.count_hits("word120000 \ud800", Filter()) == reader.count_hits("", Filter()) == {}


def test_a_long_bundle_grows_without_its_lines_being_read():
    store = new_project()
    request = log("request", kind="http.server", data={"span_ids": ["f00d"]})
    store.writer().append({"long": [request, *(log(f"e{n}") for n in range(300))]})
    with store.database.connection() as connection:
        connection.execute("UPDATE crumbs.chunks SET lines = '' WHERE project = %s", (store.number,))
    present = {EventKey("e7"), EventKey("other", from_span="f00d")}
    assert store.writer().stored({"long": {*present, EventKey("e300")}}) == {"long": (301, present)}
    assert store.writer().append({"long": [log("e0"), log("e300"), log("e299")]}) == {"long": 1}
    assert "damaged" in str(store.reader().load(["long"])["long"])


def test_adopted_lines_may_be_damaged_but_not_cut_or_newer():
    store = new_project()
    record = {"v": 1, "seq": 1, "ts": "2026-03-02T10:15:04Z", "kind": "log"}
    assert store.writer().adopt({"a": [seal(record, "")[0], b"junk\n", b'{"seq":9223372036854775807}\n']}, {}) == {
        "a": 3
    }
    assert store.writer().append({"a": [log("next")]}) == {"a": 1}
    assert store.reader().load(["a"])["a"].damaged == [2, 3] and len(store.reader().problems()) == 1
    with pytest.raises(StoreError, match="not whole"):
        store.writer().adopt({"b": [b"{}"]}, {})
    with pytest.raises(NewerFormat):
        store.writer().adopt({"b": [seal(record | {"v": 99}, "")[0]]}, {})


def test_a_deleted_bundle_leaves_no_row_and_no_label():
    with closing(Database(new_database())) as database:
        store = database.project("shop", create=True)
        store.writer().append({"a": [log("open", phase="start"), *(log(f"e{n}", session="s") for n in range(99))]})
        store.writer().append(gone := next(batches(1980, 2000, 20)))
        before = store.revision()
        with database.connection() as connection:
            assert len(delete_bundles(connection, store.number, ["a", *gone, "absent"])) == 3
        assert store.revision() != before and store.reader().totals(Filter()) == ({}, None, None)
        for table in ("bundles", "chunks", "keys", "entries", "starts", "tallies WHERE status <> ''"):
            assert database.rows(f"SELECT * FROM crumbs.{table}") == []


def test_a_deletion_beside_a_writer_hides_no_other_bundle():
    """The bundle that stays was counted in one slot, the deleted one in a second, and a writer holds that second."""
    store = new_project()
    own = f"WHERE substr(label, 1, 4) = int4send({store.number}) AND"
    for slot, cid in ((100, "stays"), (101, "goes")):
        store.writer().append({cid: [log("a", ts=T0 + slot, service="shop")]})
        with store.database.connection() as connection:
            connection.execute(f"UPDATE crumbs.tallies SET slot = {slot} {own} slot < 100")
    with store.database.connection() as writing, store.database.connection() as deleting:
        writing.execute(f"SELECT FROM crumbs.tallies {own} slot = 101 FOR UPDATE")
        delete_bundles(deleting, store.number, ["goes"])
    assert [entry.id for entry in store.reader().entries(Filter(service="shop"))] == ["stays"]


def rows_read(plan):
    own = plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0) + plan.get("Rows Removed by Index Recheck", 0)
    return ("Relation Name" in plan) * own * plan["Actual Loops"] + sum(map(rows_read, plan.get("Plans", ())))


def test_no_question_reads_all_rows_of_a_project(monkeypatch):
    """The limit between a few bundles and many is scaled down with the project."""
    monkeypatch.setattr("crumbs_core.storage.postgres.scope._FEW", 20)
    monkeypatch.setattr("crumbs_core.storage.postgres.matching._RARE", 20)
    with closing(Database(url := new_database())) as database:
        store, runs = database.project("shop", create=True), 2000
        store.writer().append({cid: [run[0], run[6]] for cid, run in next(batches(0, runs * 10, runs * 10)).items()})
        administer(url, "VACUUM ANALYZE")
        reader = store.reader()
        [(cid, failure, _), *_] = reader.entries(Filter(status="failed"))
        [(_, passed, _)] = reader.entries(Filter(status="ok"), limit=1)
        with mock.patch.object(database, "read", wraps=database.read) as read:
            for chosen in (Filter(), Filter(status="failed"), Filter(service="shop"), Filter(since=T0 + 9999)):
                reader.entries(chosen, grouped=True, limit=10)
                reader.totals(chosen)
                reader.code_paths([passed.twins], chosen)
                reader.search("priced", chosen, limit=10)
                reader.count_hits("quokka", chosen)
                reader.occurrences([Word("quokkas")], chosen, 10)
            reader.facets(["service", "route", "release", "session"], 10)
            reader.repeats([failure.signature])
            reader.similar_ids([cid], 1)
            reader.load([reader.latest()])
            reader.problems()
        for query, values in [statement for call in read.call_args_list for statement in call.args]:
            [([explained],)] = database.rows(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}", values)
            assert rows_read(explained["Plan"]) < runs / 10, query
