"""A write's images are its own rows, or there are none and a reason, whoever else is writing."""

import shutil
import textwrap

import pytest

from tests.recorder.databases import postgres_drivers
from tests.support.databases import images, queries, recorded
from tests.support.postgres import pgbouncer

AMBIGUOUS = "the rows could not be told from those of other writers"
JOBS = """
import sys, psycopg

class Interrupted(psycopg.Connection):
    '''Lets another connection write just before a statement is sent, or just after its result has come.'''
    before = after = None

    def wait(self, work, *args, **kwargs):
        if work.__name__ != "_execute_gen":
            return super().wait(work, *args, **kwargs)
        before, after, self.before, self.after = self.before, self.after, None, None
        before and other.pgconn.exec_(before.encode())
        result = super().wait(work, *args, **kwargs)
        after and other.pgconn.exec_(after.encode())
        return result

db, other = (kind.connect(sys.argv[1], autocommit=True) for kind in (Interrupted, psycopg.Connection))
other.pgconn.exec_(b'''CREATE TABLE jobs (id serial PRIMARY KEY, owner text UNIQUE, tries int DEFAULT 0);
                       CREATE TABLE elsewhere (v int); INSERT INTO jobs (owner) VALUES ('a'), ('b')''')

def run(statement, before=None, after=None):
    db.before, db.after = before, after
    db.execute(statement)
"""
CROWD = """
import asyncio, sys, asyncpg, psycopg, psycopg2
from concurrent.futures import ThreadPoolExecutor

def statements(name):
    for n in range(8):
        yield "INSERT INTO notes (who) VALUES (%s)", [f"{name}{n}"]
        yield "UPDATE tally SET n = n + 1, who = %s WHERE id = 1", [f"{name}{n}"]

def work(name):
    if name == "asyncpg":
        return asyncio.run(work_async(name))
    db = psycopg2.connect(sys.argv[1]) if name == "psycopg2" else psycopg.connect(sys.argv[1], prepare_threshold=None)
    db.autocommit = True
    for statement in statements(name):
        db.cursor().execute(*statement)

async def work_async(name):
    db = await asyncpg.connect(sys.argv[1], statement_cache_size=0)
    for sql, params in statements(name):
        async with db.transaction():  # the driver needs one to keep its server connection
            await db.execute(sql.replace("%s", "$1"), *params)
    await db.close()

with psycopg.connect(sys.argv[1]) as db:
    db.execute('''CREATE TABLE notes (id serial PRIMARY KEY, who text);
                  CREATE TABLE tally (id int PRIMARY KEY, n int, who text); INSERT INTO tally VALUES (1, 0, '')''')
list(ThreadPoolExecutor(4).map(work, ["a", "b", "psycopg2", "asyncpg"]))
"""


def job(id, owner, tries=0):
    return {"id": id, "owner": owner, "tries": tries}


@pytest.fixture
def jobs(store, postgres):
    def run(source):
        recorded(JOBS + textwrap.dedent(source), postgres)
        writes = queries(store, "INSERT", "UPDATE", "DELETE")
        return [images(store, write) or write.get("no_images") for write in writes]

    return run


@pytest.mark.parametrize("pooled", [False, True])
def test_concurrent_writers_each_get_their_own_rows(store, postgres, pooled):
    if pooled:
        with pgbouncer(postgres) as url:
            recorded(CROWD, url)
    else:
        recorded(CROWD, postgres)
    writes = queries(store, "INSERT", "UPDATE")
    assert len(writes) == 64
    for write in writes:
        pairs = images(store, write)
        assert pairs or write["no_images"]
        assert [after["who"] for _, after in pairs] in ([], write["params"])
        assert all(after["n"] == before["n"] + 1 for before, after in pairs if before)
    assert sum(bool(images(store, write)) for write in queries(store, "INSERT")) > 16


def test_an_insert_is_told_from_its_neighbours_by_its_values(jobs):
    assert jobs("""
        run("INSERT INTO jobs (owner) VALUES ('c')", *(f"INSERT INTO jobs (owner) VALUES ('{o}')" for o in "xy"))
        run("INSERT INTO jobs (tries) VALUES (1)", after="INSERT INTO jobs (tries) VALUES (1)")
        run("INSERT INTO jobs (owner) VALUES ('d') RETURNING id", after="UPDATE jobs SET tries = 9")
        run("INSERT INTO jobs VALUES (50, 'e')", after="UPDATE jobs SET owner = 'z' WHERE id = 50")
        run("INSERT INTO jobs (owner) SELECT 'f'", after="DELETE FROM jobs; INSERT INTO jobs (owner) VALUES ('w')")
        run("INSERT INTO jobs VALUES (60, 'g') ON CONFLICT (id) DO UPDATE SET tries = 0",
            before="INSERT INTO jobs VALUES (60, 'g', 5)")
    """) == [[(None, job(4, "c"))], *[AMBIGUOUS] * 5]


@pytest.mark.parametrize("begin", ["SELECT 1", "BEGIN"])
def test_a_change_by_another_writer_is_never_shown_as_the_statements(jobs, begin):
    assert jobs(f"""
        run("{begin}")
        run("UPDATE jobs SET tries = tries + 1 WHERE id = 2", before="INSERT INTO elsewhere VALUES (1)")
        run("UPDATE jobs SET tries = tries + 1 WHERE id = 1", before="UPDATE jobs SET tries = 5 WHERE id = 1")
        run("COMMIT"), run("{begin}")
        run("UPDATE jobs SET tries = 7 WHERE id = 1", before="UPDATE jobs SET owner = 'z' WHERE id = 1")
        run("COMMIT"), run("{begin}")
        run("DELETE FROM jobs WHERE id = (SELECT min(id) FROM jobs)", before="DELETE FROM jobs WHERE id = 1")
    """) == [[(job(2, "b"), job(2, "b", 1))], *[AMBIGUOUS] * 3]


def test_a_row_that_another_writer_took_first_or_changed_next_is_not_shown(jobs):
    assert jobs("""
        claim = "UPDATE jobs SET tries = 1 WHERE id = (SELECT min(id) FROM jobs WHERE tries = 0)"
        run(claim, before=claim)
        run("UPDATE jobs SET owner = 'c' WHERE id = 1", after="UPDATE jobs SET owner = 'z' WHERE id = 1")
        run("DELETE FROM jobs WHERE (jobs.id IN (1, 9) AND tries > 0)", after="INSERT INTO elsewhere VALUES (1)")
        run("DELETE FROM jobs WHERE tries > 0 RETURNING id", after="INSERT INTO elsewhere VALUES (1)")
    """) == [AMBIGUOUS, AMBIGUOUS, [(job(1, "z", 1), None)], [(job(2, "b", 1), None)]]


@pytest.mark.parametrize("begin", ["SELECT 1", "BEGIN"])
def test_triggers_rules_and_sequences_do_not_lead_to_another_row(jobs, begin):
    assert jobs(f"""
        run('''CREATE FUNCTION twin() RETURNS trigger LANGUAGE plpgsql AS
                 'BEGIN INSERT INTO jobs (owner) VALUES (upper(new.owner)); RETURN NULL; END';
               CREATE TRIGGER twin AFTER INSERT ON jobs FOR EACH ROW WHEN (new.owner = 'c') EXECUTE FUNCTION twin();
               CREATE TABLE shared (id int PRIMARY KEY DEFAULT nextval('jobs_id_seq'), owner text, tries int DEFAULT 0);
               CREATE RULE moved AS ON INSERT TO elsewhere DO INSTEAD INSERT INTO shared DEFAULT VALUES''')
        run("{begin}")
        run("INSERT INTO jobs (owner) VALUES ('c')")
        run("INSERT INTO elsewhere VALUES (1)")
        run("INSERT INTO shared (owner) VALUES ('d')")
        run("COMMIT"), run("ALTER SEQUENCE jobs_id_seq CACHE 10"), run("{begin}")
        run("INSERT INTO jobs (owner) VALUES ('e')", after="INSERT INTO jobs (owner) VALUES ('x')")
        run("INSERT INTO jobs (owner) VALUES ('f')")
    """) == [
        [(None, job(3, "c"))],
        "the table cannot be watched",
        *([(None, job(id, owner))] for id, owner in ((6, "d"), (7, "e"), (8, "f"))),
    ]


def test_threads_that_share_a_connection_do_not_get_each_others_changes(store, jobs):
    found = jobs("""
        from concurrent.futures import ThreadPoolExecutor
        run("BEGIN")
        list(ThreadPoolExecutor(3).map(db.execute, ["UPDATE jobs SET tries = tries + 1 WHERE id = 1"] * 30))
    """)
    assert len(found) == 30 and all(found)
    assert all(after["tries"] == before["tries"] + 1 for before, after in images(store))


def test_the_reads_leave_nothing_on_a_pooled_connection(postgres, project):
    shutil.copy(postgres_drivers.__file__, project)
    with pgbouncer(postgres) as url:
        result = recorded(
            """
            import sys
            from postgres_drivers import DRIVERS, connect
            db = connect("psycopg2", sys.argv[1])
            db("CREATE TABLE t (id serial PRIMARY KEY, v int)")
            for driver in DRIVERS:
                writer = connect(driver, sys.argv[1])
                writer("INSERT INTO t (v) VALUES (1)"), writer("UPDATE t SET v = 2")
            print({db('''SELECT (SELECT count(*) FROM pg_prepared_statements), (SELECT count(*) FROM pg_cursors),
                                (SELECT count(*) FROM pg_settings WHERE source = 'session'
                                 AND name ~ 'timeout|read_only|messages')''')[0][0] for _ in range(6)})
            """,
            url,
        )
    assert result.stdout == "{(0, 0, 0)}\n"
