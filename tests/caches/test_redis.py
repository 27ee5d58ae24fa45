"""redis-py against a real server."""

import subprocess

import pytest
import redis

from crumbs_redaction import Redactor
from tests.support.processes import python, recorded, wait_for
from tests.support.redis import redis_server
from tests.support.stores import everything_on_disk, stored

CONNECT = "import asyncio, json, os, pickle, redis, redis.asyncio\nr = redis.Redis.from_url(os.environ['REDIS'])\n"
COMMANDS = """
print(r.get("price:7"), r.set("price:7", 1200, ex=60), r.set("price:7", 1, nx=True), r.mget("price:7", "price:8"))
print(r.pipeline().incr("visits").hset("cart:1", mapping={"tea": 2}).hgetall("cart:1").delete("price:7").execute())
with r.pipeline() as pipe:
    pipe.watch("visits")
    seen = pipe.get("visits")
    pipe.multi()
    print(pipe.set("visits", int(seen) + 1).execute())
print(r.register_script("return 5")(keys=["visits"]), r.blpop("idle", 0.01), r.ping())
try:
    r.pipeline().set("a", "b").lpush("visits", "x").execute()
except redis.ResponseError as error:
    print(error)
async def main():
    a = redis.asyncio.Redis.from_url(os.environ["REDIS"], decode_responses=True)
    print(await a.set("menu", json.dumps({"tea": 3}), px=1500), await a.pipeline().get("menu").get("none").execute())
    await a.aclose()
asyncio.run(main())
"""


def brief(event):
    fields = ("hit", "value", "ttl", "applied", "result")
    return event["name"], {name: event["data"][name] for name in fields if name in event["data"]}


def test_each_key_of_a_command_is_an_event_and_the_server_sees_no_difference(store, redis_url, redis_port):
    def run(how):
        with redis.Redis.from_url(redis_url) as server:
            server.flushdb(), server.script_flush(), server.config_resetstat()
            printed = how(CONNECT + COMMANDS).stdout
            calls = {name: stats["calls"] for name, stats in server.info("commandstats").items()}
            return printed, calls, {key: server.dump(key) for key in server.scan_iter() if key != b"menu"}

    assert run(recorded) == run(python)
    events = stored(store, "cache")
    assert list(map(brief, events)) == [
        ("GET price:{id}", {"hit": False}),
        ("SET price:{id}", {"value": 1200, "ttl": 60}),
        ("SET price:{id}", {"value": 1, "applied": False}),
        ("MGET price:{id}", {"hit": True, "value": "1200"}),
        ("MGET price:{id}", {"hit": False}),
        ("INCRBY visits", {"result": 1}),
        ("HSET cart:{id}", {"value": {"tea": 2}}),
        ("HGETALL cart:{id}", {"hit": True, "value": {"tea": "2"}}),
        ("DEL price:{id}", {}),
        ("WATCH visits", {"result": True}),
        ("GET visits", {"hit": True, "value": "1"}),
        ("SET visits", {"value": 2}),
        ("EVALSHA visits", {"applied": False}),
        ("EVALSHA visits", {"result": 5}),
        ("SET a", {"value": "b"}),
        ("LPUSH visits", {}),
        ("SET menu", {"value": {"tea": 3}, "ttl": 1.5}),
        ("GET menu", {"hit": True, "value": {"tea": 3}}),
        ("GET none", {"hit": False}),
    ]
    assert [event["name"] for event in events if event["status"] == "error"] == ["LPUSH visits"]
    assert {event["data"]["store"] for event in events} == {redis_url.partition("@")[2]}
    assert all(event["data"]["caller"].startswith("app.py:") for event in events)
    digests = [event["data"].get("digest") for event in events]
    assert digests[1] == digests[3] != digests[2]
    assert digests[6] == digests[7] is not None
    assert {event["data"]["batch"] for event in events[5:9]} == {events[5]["id"]}


SECRETS = """
r.execute_command("AUTH", "tr0ub4dor" + "-and-3")
r.config_set("masterauth", "replica" + "phrase")
r.set("session:" + "k3J9xQ2mZp7Lw4Rt" * 2, json.dumps({"user": 7, "note": "in" + "session"}))
r.get("sess:" + "qwertyuiop" * 3)
r.set("otp:ana@" + "example.org", 481000 + 516)
r.set("reset:" + "9f8e7d6c-1a2b-4c3d-8e9f" + "-0a1b2c3d4e5f", 7)
r.set("invite:" + "walnut" + "bread", 7), r.sadd("token:blacklist", 7)
r.eval("return {ARGV[1], 3, 'OK'}", 1, "x:7", "script" + "words")
r.set("token:user:7", "plain" + "words")
r.hset("api_keys", "7", "other" + "words")
r.sadd("user:7:tokens", "more" + "words")
r.hset("user:7", mapping={"password": "hunter" + "22", "plan": "gold"})
r.hget("user:7", "password")
r.set("profile:7", json.dumps({"password": "hunter" + "23", "email": "bo@" + "example.org"}))
class Loud:
    def __reduce__(self):
        return print, ("unpickled" + "secret",)
for protocol in (0, 5):
    r.set("object:1", pickle.dumps(Loud(), protocol)), r.get("object:1")
r.set("object:2", __import__("base64").b64encode(pickle.dumps(Loud())))
"""


def test_no_credential_and_no_pickle_reaches_the_disk(store, redis_url):
    assert recorded(CONNECT + SECRETS).stdout == ""
    disk = everything_on_disk(store).decode("latin-1")
    hidden = "tr0ub4dor replicaphrase k3J9xQ2m insession qwertyuiop ana@ 481516 9f8e7d6c plainwords otherwords"
    hidden += " morewords hunter22 hunter23 bo@ unpickled gASV walnutbread scriptwords"
    assert [word for word in hidden.split() if word in disk] == []
    events = {event["name"]: event["data"] for event in stored(store, "cache")}
    assert events["HSET user:{id}"]["value"] == {"password": "<secret>", "plan": "gold"}
    assert events["EVAL x:{id}"]["result"] == ["<11 bytes>", 3, "OK"] and "SADD token:blacklist" in events
    assert events["GET object:{id}"]["value"].endswith(" bytes>")
    assert [name for name in ("SET otp:{id}", "SET profile:{id}", "HGET user:{id}") if "digest" in events[name]] == []


APART_FROM_THEIR_NAMES = """
words = (f"zq{word}xj" for word in "aa bb cc dd ee ff gg".split())
def alone(*command):  # in one bundle, a value that was masked once would be masked everywhere
    with crumbs.bundle(command[0]), contextlib.suppress(redis.ResponseError):
        r.execute_command(*command)
alone("XADD", "signups", "MAXLEN", "~", 100, "*", "plan", "gold", "password", next(words))
alone("XRANGE", "signups", "-", "+")
alone("HSET", "user:1", "password", next(words))
alone("HVALS", "user:1")
alone("HSCAN", "user:1", 0)
alone("JSON.SET", "user:2", "$.password", next(words))
alone("RPUSH", "otp:3", next(words))
alone("BLPOP", "other", "otp:3", 1)
alone("RENAME", "signups", "session:" + next(words) + "9f8A7k2L")
alone("KEYS", "*")
"""


def test_a_value_is_masked_where_a_command_parts_it_from_its_name(store, redis_url):
    recorded(CONNECT + "import contextlib" + APART_FROM_THEIR_NAMES)
    events = {event["data"]["command"]: event["data"] for event in stored(store, "cache")}
    assert [command for command, data in events.items() if "zq" in str(data)] == []
    assert events["XADD"]["arguments"] == {"plan": "gold", "password": "<secret>"}
    assert (events["BLPOP"]["key"], "user:1" in events["KEYS"]["result"]) == ("otp:3", True)


@pytest.mark.parametrize(
    ("command", "masked"), [("HSET user:1 password two words", "HSET user:1 <secret>"), ("INCR a", "INCR a")]
)
def test_a_printed_error_of_a_pipeline_loses_the_commands_values(command, masked):
    line = "redis.exceptions.ResponseError: Command # 2 ({}) of pipeline caused error: WRONGTYPE Operation"
    assert Redactor().redact(line.format(command)) == line.format(masked)


def test_a_long_loop_is_counted_and_its_failure_is_kept(store, redis_url):
    loop = """
with crumbs.bundle("warm"):
    for number in range(520):
        r.get(f"item:{number}")
    r.set("done", 1)
    try:
        r.hget("done", "x")
    except redis.ResponseError:
        pass
"""
    recorded(CONNECT + loop)
    events = stored(store, "cache")
    assert [event["name"] for event in events[499:]] == ["GET item:{id}", "SET done", "HGET done", "further calls"]
    assert events[-1]["data"]["folded"] == 20


def test_a_cluster_is_recorded_once(store):
    with redis_server("--cluster-enabled", "yes") as port, redis.Redis("127.0.0.1", port) as node:
        node.execute_command("CLUSTER ADDSLOTSRANGE", 0, 16383)
        wait_for(lambda: b"state:ok" in subprocess.check_output(["redis-cli", "-p", str(port), "cluster", "info"]))
        recorded(f"""
            import asyncio, redis, redis.asyncio
            r = redis.RedisCluster("127.0.0.1", {port})
            r.set("a", 1), r.pipeline().get("a").execute()
            async def main():
                async with redis.asyncio.RedisCluster("127.0.0.1", {port}) as a:
                    await a.set("b", 2), await a.pipeline().get("b").execute()
            asyncio.run(main())
        """)
    assert [event["name"] for event in stored(store, "cache")] == ["SET a", "GET a", "SET b", "GET b"]
