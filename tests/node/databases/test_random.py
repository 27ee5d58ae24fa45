"""The seeded random statements of the Python recorder's tests. $TEST_SEEDS, such as `1 500`, widens them."""

import itertools
import json
import os
import random
import re
from collections import Counter

from tests.node.databases.programs import Run
from tests.recorder.databases import postgres_random, sqlite_random

FIRST, LAST = map(int, os.environ.get("TEST_SEEDS", "1 8").split())
COLUMNS = {
    "items": ["id", "code", "n", "spare"],
    "parts": ["id", "n", "item", "parent"],
    "pairs": ["id", "code", "n"],
    "heap": ["rowid", "id", "code", "n"],
    "audit": ["id", "n"],
    "side.extras": ["id", "code", "n"],
}


def sqlite_session(seed, behaviour):
    dice = sqlite_random.Dice(seed)
    schema = sqlite_random.SCHEMA.replace("COLLATE backwards", "")
    setup = [f"PRAGMA journal_mode = {dice.choice(('WAL', 'DELETE'))}; BEGIN; {schema}; COMMIT"]
    setup += [f"CREATE TRIGGER t{n} {text}" for n, text in enumerate(sqlite_random.TRIGGERS) if dice.random() < 0.3]
    for table in sqlite_random.TABLES if dice.random() < 0.5 else ():  # too large to be compared whole
        code = ", code" if table == "pairs" else ""
        numbers = "SELECT 1; WITH s(i) AS (SELECT 1000 UNION ALL SELECT i + 1 FROM s WHERE i < 1210)"
        setup.append(f"{numbers} INSERT INTO {table} (id, n{code}) SELECT i, i{code and ', i'} FROM s")
    setup.append(f"PRAGMA foreign_keys = {dice.choice(('ON', 'ON', 'OFF'))}")
    kinds = (sqlite_random.WRITES, sqlite_random.OTHERS, sqlite_random.SCHEMA_CHANGES)
    steps = []
    for _ in range(40 if behaviour else 25):
        sql, parameters = dice.statement(dice.choices(kinds, (55, 38, 7) if behaviour else (1, 0, 0))[0])
        values = json.loads(json.dumps(parameters(), default=lambda value: getattr(value, "value", True)))
        method = dice.choice(("run", "all", "get", "run", "all", "get", "iterate", "exec" if not values else "run"))
        step = {"sql": sql, "values": values, "method": method, "connection": dice.randrange(3) // 2 * behaviour}
        steps.append(dice.choice(steps) if behaviour and steps and dice.random() < 0.15 else step)
    return {"setup": setup, "steps": steps, "memory": dice.random() < 0.3, "verbose": dice.random() < 0.3}


def sqlite_plan(behaviour):
    sessions = [sqlite_session(seed, behaviour) for seed in range(FIRST, LAST + 1)]
    return {"tables": COLUMNS, "sessions": sessions}


def test_sqlite_gives_the_same_results_errors_stacks_locks_and_database(tmp_path_factory):
    run = Run(tmp_path_factory, "sqlite_random.cjs", "behaviour", plan=sqlite_plan(behaviour=True))
    run.assert_same_without_recorder("behaviour")
    assert sum(len(query["images"]) for query in run.queries) > 50


def test_sqlite_images_are_right_and_complete_or_say_why_not(tmp_path_factory):
    run = Run(tmp_path_factory, "sqlite_random.cjs", "states", plan=sqlite_plan(behaviour=False))
    writes = [query for query in run.queries if query["operation"] in ("INSERT", "UPDATE", "DELETE", "REPLACE")]
    complete = 0
    for (step, *texts), write in zip(run.output, writes, strict=True):
        removed, added = (Counter(comparable(*json.loads(text)) for text in side) for side in texts)
        truth = [removed - added, added - removed]  # an event does not tell 3 from 3.0
        before, after = (
            Counter(comparable(row["table"], row[side]) for row in write["changes"] if row[side])
            for side in ("before", "after")
        )
        if "no_images" in write:
            assert before - after <= truth[0], step
            assert after - before <= truth[1], step
        else:
            assert [before - after, after - before] == truth, step
            complete += before != after
    assert complete > 0.7 * sum(bool(removed or added) for _, removed, added in run.output)


def comparable(table, row):
    return table, tuple(row.items())


def postgres_plan():
    chance = random.Random(FIRST)

    def query():
        if chance.random() < 0.25:
            return {"text": chance.choice(["COMMIT", "COMMIT", "ROLLBACK", "BEGIN"])}
        sql = chance.choice(postgres_random.WRITES if chance.random() < 0.7 else postgres_random.OTHERS)
        numbers = itertools.count(1)
        text = re.sub("%s", lambda _: f"${next(numbers)}", sql)
        values = [chance.randrange(12) for _ in range(sql.count("%s"))]
        named = {"name": f"n{postgres_random.WRITES.index(sql)}"} if values and chance.random() < 0.3 else {}
        return {"text": text, "values": chance.choices([values, values[1:], [*values, 1]], [20, 1, 1])[0], **named}

    steps = [[query() for _ in range(chance.choice((1, 1, 2)))] for _ in range(25 * (LAST - FIRST + 1))]
    ending = [[{"text": sql}] for sql in ("COMMIT", *postgres_random.FINAL)]
    return [[{"text": postgres_random.SCHEMA + "LISTEN news"}], *steps, *ending]


def test_pg_gives_the_same_results_errors_stacks_notices_and_database(tmp_path_factory, new_database):
    run = Run(tmp_path_factory, "pg_random.cjs", new_database(), plan=postgres_plan())
    run.assert_same_without_recorder(new_database())
    assert sum(len(query["images"]) for query in run.queries) > 30
