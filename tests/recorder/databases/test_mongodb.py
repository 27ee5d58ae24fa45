"""MongoDB's commands, documents and transactions, on a real server."""

import subprocess
import sys
from pathlib import Path

import pytest

from crumbs_mcp import Library
from tests.support.databases import images, line_of, queries, recorded
from tests.support.mongodb import mongodb_server
from tests.support.stores import everything_on_disk, stored

START = """
import asyncio, sys, bson, pymongo
from contextlib import suppress
client = pymongo.MongoClient(sys.argv[1])
db = client.get_database()
"""


@pytest.fixture(scope="module")
def new_database():
    with mongodb_server() as create:
        yield create


@pytest.fixture
def mongodb(new_database):
    return new_database()


def test_commands_have_their_collection_values_documents_and_counts(store, mongodb):
    recorded(START + """
first = bson.ObjectId("65f1c0ffee0ddba11c0ffee1")
db.orders.insert_one({"_id": first, "total": bson.Decimal128("9.50"), "state": "new"})
db.orders.insert_many([{"_id": n, "state": "old"} for n in range(150)])
assert db.orders.find_one({"_id": first})["state"] == "new"
assert len(list(db.orders.find({"state": {"$in": ["old", "older"]}}, batch_size=10))) == 150
with db.orders.find(batch_size=2) as left:
    next(left)
assert db.orders.count_documents({"state": "old"}) == 150
db.orders.distinct("state")
db.orders.update_one({"_id": first}, {"$set": {"state": "new"}})
db.orders.delete_many({"state": "none"})
with suppress(pymongo.errors.BulkWriteError):
    db.orders.insert_many([{"_id": 200}, {"_id": 1}, {"_id": 201}], ordered=False)
with suppress(pymongo.errors.OperationFailure):
    db.orders.find_one({"state": {"$nearly": 1}})
db.orders.find_one_and_update({"_id": 200}, {"$inc": {"tries": 1}})
db.orders.find_one_and_update({"_id": 200}, {"$inc": {"tries": 1}}, return_document=True)
db.orders.find_one_and_delete({"_id": 200})
""", mongodb)  # fmt: skip
    one, many, found, batched, left, counted, distinct, update, delete, partly, failed, *modified = queries(store)
    order = {"_id": "65f1c0ffee0ddba11c0ffee1", "total": "9.50", "state": "new"}
    assert (one["operation"], one["table"], images(store, one)) == ("INSERT", "orders", [(None, order)])
    assert (many["row_count"], len(images(store, many))) == (150, 100) and "only 100" in many["no_images"]
    assert (found["params"]["filter"], found["rows"]) == ({"_id": order["_id"]}, [order])
    assert found["statement"] == '{"find": "orders", "filter": {"_id": "?"}, "limit": "?"}'
    assert (found["caller"], found["database"]) == (line_of('find_one({"_id'), f"localhost:{mongodb.split(':')[2]}")
    assert (batched["row_count"], len(batched["rows"]), left["row_count"]) == (150, 20, 2)
    assert (counted["rows"], distinct["rows"]) == ([{"_id": 1, "n": 150}], [{"state": "new"}, {"state": "old"}])
    assert (update["row_count"], update["params"]["update"], delete["row_count"]) == (1, {"$set": {"state": "new"}}, 0)
    assert "does not return" in update["no_images"]
    assert "duplicate key" in partly["error"] and images(store, partly) == [(None, {"_id": 200}), (None, {"_id": 201})]
    assert failed["status"] == "error" and "$nearly" in failed["error"]
    assert [images(store, write) for write in modified] == [
        [({"_id": 200}, {"_id": 200, "tries": 1})],
        [({"_id": 200, "tries": "…"}, {"_id": 200, "tries": 2})],
        [({"_id": 200, "tries": 2}, None)],
    ]


@pytest.mark.parametrize("client", ["pymongo.AsyncMongoClient", "motor.motor_asyncio.AsyncIOMotorClient"])
def test_async_clients_record_in_the_bundle_of_their_task(store, mongodb, client):
    recorded(START + f"""
import motor.motor_asyncio
async def work(orders, name):
    with crumbs.bundle(name):
        await orders.insert_many([{{"by": name}} for _ in range(5)])
        assert len(await orders.find({{"by": name}}, batch_size=2).to_list(None)) == 5
async def main():
    orders = {client}(sys.argv[1]).get_database().orders
    await asyncio.gather(work(orders, "a"), work(orders, "b"))
asyncio.run(main())
""", mongodb)  # fmt: skip
    for cid in {event["cid"] for event in stored(store, "db.query")}:
        insert, find = queries(store, cid=cid)
        assert insert["params"]["documents"][0]["by"] == find["params"]["filter"]["by"]
        assert (find["row_count"], find["caller"]) == (5, line_of("to_list"))
    assert len(queries(store)) == 4


def test_the_detectors_read_commands_as_they_read_statements(store, mongodb):
    recorded(START + """
db.orders.insert_many([{"_id": n, "state": "new"} for n in range(200)])
with crumbs.bundle("batches"):
    list(db.orders.find(batch_size=1))
    db.orders.update_one({"_id": 1}, {"$set": {"state": "new"}})
with crumbs.bundle("each"):
    [db.orders.find_one({"_id": n}) for n in range(200)]
with crumbs.bundle("unmatched"):
    db.orders.update_one({"_id": "1"}, {"$set": {"state": "paid"}})
for name in ("committed", "aborted"):
    with crumbs.bundle(name), client.start_session() as session, suppress(KeyError), session.start_transaction():
        db.orders.insert_one({"state": name}, session=session)
        {"committed": 1}[name]
with crumbs.bundle("writer"):
    db.orders.delete_one({"_id": 8})
    db.orders.find_one_and_update({"_id": 7}, {"$set": {"state": None}})
with suppress(AttributeError), crumbs.bundle("reader"):
    db.orders.find_one({"_id": 7})["state"].upper()
with suppress(TypeError), crumbs.bundle("too late"):
    db.orders.find_one({"_id": 8})["state"]
""", mongodb)  # fmt: skip
    library = Library(store.path)
    summaries = {event["name"]: library.summary(event["cid"]) for event in stored(store, "span")}
    rules = {
        name: {finding.rule for finding in summary.findings} - {"slow_step"} for name, summary in summaries.items()
    }
    assert "orders «_id=8» had been deleted" in summaries["too late"].text
    del rules["too late"]
    assert rules == {
        **{name: set() for name in ("batches", "committed", "writer")},
        "each": {"repeated_query"},
        "unmatched": {"silent_unmatched_write"},
        "aborted": {"silent_rollback"},
        "reader": {"uncaught_exception", "row_changed_earlier"},
    }
    assert "«FIND orders» with «{filter: {_id: 7}, limit: 1}» -> 1 row" in summaries["reader"].text


def test_an_update_by_id_explains_a_later_read_and_a_stale_entry(store, mongodb):
    recorded(START + """
import django.conf, django.core.cache
django.conf.settings.configure()
db.posts.insert_many([{"_id": n, "title": "First draft", "tag": "news"} for n in range(5)])
def title(n):
    return django.core.cache.cache.get_or_set(f"title:{n}", lambda: db.posts.find_one({"_id": n})["title"])
with crumbs.bundle("fill"):
    title(3), title(4)
with crumbs.bundle("writer"):
    db.posts.update_one({"_id": 0}, {"$set": {"title": None}})
    db.posts.update_one({"_id": 1}, {"$unset": {"title": ""}})
    db.posts.find_one_and_update({"_id": 2}, {"$unset": {"title": ""}})
    db.posts.update_one({"_id": 3}, {"$set": {"title": "Final text"}})
    db.posts.update_one({"_id": 4}, {"$set": {"title": "First draft", "tag": "old"}})
for n in range(3):
    with suppress(AttributeError, KeyError), crumbs.bundle(f"reader {n}"):
        db.posts.find_one({"_id": n})["title"].upper()
for n in (3, 4):
    with crumbs.bundle(f"reader {n}"):
        title(n)
""", mongodb)  # fmt: skip
    texts = {event["name"]: Library(store.path).summary(event["cid"]).text for event in stored(store, "span")}
    assert all(f"updated posts «_id={n}»: «title: " in texts[f"reader {n}"] for n in range(4))
    assert 'gave title «"First draft"», but posts «_id=3» has since changed to «"Final text"»' in texts["reader 3"]
    assert "Stale" not in texts["reader 4"]


def test_a_client_from_before_init_is_recorded_and_an_alias_hides_no_secret(store, mongodb):
    program = START + """
db.users.insert_one({"password": "zq" + "aliasxj", "plan": "gold"})
import crumbs_recorder as crumbs; crumbs.init("late")
stages = [{"$project": {"p": "$password", "plan": 1}}, {"$group": {"_id": "$plan", "all": {"$push": "$p"}}}]
list(db.users.aggregate(stages))
assert crumbs.flush(100)
"""  # fmt: skip
    Path("late.py").write_text(program, encoding="utf-8")
    subprocess.run([sys.executable, "late.py", mongodb], check=True)
    assert [query["rows"] for query in queries(store)] == [[{"_id": "gold", "all": ["<secret>"]}]]


def test_no_secret_reaches_the_disk(store, mongodb):
    recorded(START + """
secrets = (f"zq{word}xj" for word in "aa bb cc dd ee ff gg hh ii jj kk ll mm nn".split())
db.users.create_index("last_name", unique=True)
twice = next(secrets)
for _ in range(2):
    with suppress(pymongo.errors.DuplicateKeyError):
        db.users.insert_one({"last_name": twice, "name": next(secrets), "auth": {"password": next(secrets)}})
db.users.find_one({"$or": [{"auth.password": {"$in": [next(secrets)]}}, {"name": {"$eq": next(secrets)}}]})
db.users.update_many({}, {"$set": {"auth.password": next(secrets), "plan": "visible"}})
db.users.find_one_and_update({}, {"$set": {"name": next(secrets)}})
list(db.users.aggregate([{"$match": {"api_key": {"$ne": next(secrets)}}}]))
db.users.distinct("auth.password")
password = next(secrets)
db.command("createUser", "app", pwd=password, roles=[])
pymongo.MongoClient(sys.argv[1], username="app", password=password).get_database().users.find_one()
""", mongodb)  # fmt: skip
    assert [event for event in stored(store) if "zq" in str(event["data"])] == []
    assert b"zqaaxj" not in everything_on_disk(store)
    assert queries(store)[-1]["rows"][0]["plan"] == "visible"
    assert [query["operation"] for query in queries(store)[-2:]] == ["CREATEUSER", "FIND"]
