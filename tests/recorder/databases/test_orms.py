"""The same expectations of every ORM, driver and database."""

import json
import textwrap
from itertools import pairwise
from urllib.parse import urlsplit

import pytest

from tests.support.databases import images, line_of, queries, recorded
from tests.support.stores import stored

MODELS = """
import sys
import sqlalchemy as sa
from sqlalchemy import orm

class Base(orm.DeclarativeBase):
    pass
class Shop(Base):
    __tablename__ = "shops"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    city: orm.Mapped[str]
class Order(Base):
    __tablename__ = "orders"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    total: orm.Mapped[int]
    shop_id: orm.Mapped[int] = orm.mapped_column(sa.ForeignKey("shops.id"))
    shop: orm.Mapped[Shop] = orm.relationship(lazy="joined")
"""

WORK = """
with crumbs.bundle("work", id="work"):
    async with Session(engine) as session:
        session.add(Order(total=10, shop=Shop(city="Oslo")))
        await session.commit()  # insert
        order = await session.get(Order, 1)  # read
        await session.get(Order, 99)  # nothing
        order.total = 11
        await session.flush()  # object
        await session.execute(sa.update(Order.__table__).values(total=Order.total + 1))  # set
        await session.execute(sa.text("DELETE FROM orders WHERE id = :id"), {"id": 1})  # delete
        await session.rollback()  # undo
    async with Session(engine) as session:
        await session.execute(sa.text("SHOW timezone" if "postgres" in sys.argv[1] else "PRAGMA user_version"))
"""

SYNC = """
Session, engine = orm.Session, sa.create_engine(sys.argv[1], pool_pre_ping=True)
Base.metadata.create_all(engine)
engine.dispose()
""" + WORK.replace("async ", "").replace("await ", "")

ASYNC = f"""
import asyncio
from sqlalchemy.ext.asyncio import AsyncSession as Session, create_async_engine
async def main():
    engine = create_async_engine(sys.argv[1], pool_pre_ping=True)
    async with engine.begin() as connection:
        await connection.run_sync(Base.metadata.create_all)
    await engine.dispose()
    {textwrap.indent(WORK, "    ")}
    await engine.dispose()
asyncio.run(main())
"""

DJANGO = """
import asyncio, json, sys, django
from asgiref.sync import async_to_sync
from django.conf import settings
settings.configure(DATABASES={"default": json.loads(sys.argv[1])}, DEBUG=True)
django.setup()
from django.db import connection, models, transaction

class Shop(models.Model):
    city = models.TextField()
    class Meta:
        app_label, db_table = "app", "shops"
class Order(models.Model):
    total = models.IntegerField()
    shop = models.ForeignKey(Shop, models.CASCADE)
    class Meta:
        app_label, db_table = "app", "orders"

with connection.schema_editor() as editor:
    editor.create_model(Shop), editor.create_model(Order)
connection.close()

async def find():
    return await Order.objects.select_related("shop").aget(id=1)  # read

with crumbs.bundle("work", id="work"):
    with transaction.atomic(): Order.objects.create(total=10, shop=Shop.objects.create(city="Oslo"))  # insert
    order = asyncio.run(find()) if sys.argv[2:] else async_to_sync(find)()
    Order.objects.filter(id=99).first()  # nothing
    with transaction.atomic():  # undo
        order.total = 11
        order.save()  # object
        Order.objects.update(total=models.F("total") + 1)  # set
        order.delete()  # delete
        transaction.set_rollback(True)
"""


def check_work(store):
    found = [query for query in queries(store, cid="work") if query["operation"] not in ("SHOW", "PRAGMA")]
    assert [(query["operation"], query.get("table"), query["caller"]) for query in found] == [
        (operation, table, line_of(f"# {mark}"))
        for operation, table, mark in [
            ("INSERT", "shops", "insert"),
            ("INSERT", "orders", "insert"),
            ("COMMIT", None, "insert"),
            ("SELECT", "orders", "read"),
            ("SELECT", "orders", "nothing"),
            ("UPDATE", "orders", "object"),
            ("UPDATE", "orders", "set"),
            ("DELETE", "orders", "delete"),
            ("ROLLBACK", None, "undo"),
        ]
    ]
    _, insert, _, read, nothing, *writes, rollback = found
    assert read["rows"] == [{"id": 1, "total": 10, "shop_id": 1, "shops.id": 1, "shops.city": "Oslo"}]
    assert (read["primary_key"], read["row_count"], nothing["row_count"]) == (["id"], 1, 0)
    assert "99" in str(nothing["params"])
    rows = [None, *({"id": 1, "total": total, "shop_id": 1} for total in (10, 11, 12)), None]
    assert [images(store, write) for write in (insert, *writes)] == [[pair] for pair in pairwise(rows)]
    assert [(write["row_count"], write["in_transaction"]) for write in (insert, *writes)] == [(1, True)] * 4
    assert [row["data"]["key"] for row in stored(store, "db.row", "work")] == [{"id": 1}] * 5
    assert rollback["rolled_back"] == [write["id"] for write in writes]
    assert len(queries(store, cid="work")) <= len(found) + 1


@pytest.mark.parametrize(("driver", "program"), [("pysqlite", SYNC), ("aiosqlite", ASYNC)], ids=["sync", "async"])
def test_sqlalchemy_on_sqlite(store, driver, program):
    recorded(MODELS + program, f"sqlite+{driver}:///shop.db")
    check_work(store)


@pytest.mark.parametrize("loop", [["own"], []], ids=["as under ASGI", "as under WSGI"])
def test_django_on_sqlite(store, loop):
    recorded(DJANGO, '{"ENGINE": "django.db.backends.sqlite3", "NAME": "shop.db"}', *loop)
    check_work(store)


@pytest.mark.parametrize(
    ("driver", "program"),
    [("psycopg", SYNC), ("psycopg2", SYNC), ("psycopg", ASYNC), ("asyncpg", ASYNC)],
    ids=["psycopg", "psycopg2", "async psycopg", "asyncpg"],
)
def test_sqlalchemy_on_postgres(store, postgres, driver, program):
    recorded(MODELS + program, postgres.replace("postgresql", f"postgresql+{driver}", 1))
    check_work(store)


@pytest.mark.parametrize("prelude", ["", "import sys; sys.modules['psycopg'] = None"], ids=["psycopg", "psycopg2"])
def test_django_on_postgres(store, postgres, prelude):
    url = urlsplit(postgres)
    place = {"HOST": url.hostname, "PORT": url.port, "USER": url.username, "NAME": url.path[1:]}
    recorded(prelude + DJANGO, json.dumps({"ENGINE": "django.db.backends.postgresql", **place}))
    check_work(store)


def test_tasks_that_share_an_aiosqlite_connection_keep_their_bundles(store):
    recorded("""
        import asyncio, aiosqlite
        async def work(db, name):
            with crumbs.bundle(name, id=name):
                await db.execute("INSERT INTO t VALUES (?)", (name,))
                async with db.execute("SELECT * FROM t WHERE name = ?", (name,)) as cursor:
                    [row async for row in cursor]
        async def main():
            async with aiosqlite.connect(":memory:") as db:
                await db.execute("CREATE TABLE t (name PRIMARY KEY)")
                await asyncio.gather(work(db, "x"), work(db, "y"))
                await db.commit()
        asyncio.run(main())
    """)
    for name in "xy":
        write, read, commit = queries(store, cid=name)
        assert (write["caller"], read["caller"]) == (line_of("INSERT"), line_of("SELECT"))
        assert (write["params"], read["row_count"], commit["operation"]) == ([name], 1, "COMMIT")
