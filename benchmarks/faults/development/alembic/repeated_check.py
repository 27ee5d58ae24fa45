"""A check that is built from a column stands twice in CREATE TABLE."""

import pytest
import sqlalchemy as sa
from alembic.migration import MigrationContext
from alembic.operations import Operations


@pytest.fixture
def op():
    with sa.create_engine("sqlite://").connect() as connection:
        connection.execute(sa.text("CREATE TABLE shop (id INTEGER PRIMARY KEY, name TEXT)"))
        yield Operations(MigrationContext.configure(connection))


def definition(op, name):
    return op.get_bind().scalar(sa.text("SELECT sql FROM sqlite_master WHERE name = :name"), {"name": name})


def test_add_a_column(op):
    op.add_column("shop", sa.Column("city", sa.Text))
    assert "city TEXT" in definition(op, "shop")


def test_index(op):
    op.create_index("by_name", "shop", ["name"], unique=True)
    assert "UNIQUE INDEX" in definition(op, "by_name")


def test_foreign_key(op):
    op.create_table("till", sa.Column("shop_id", sa.Integer, sa.ForeignKey("shop.id")))
    assert "REFERENCES shop" in definition(op, "till")


def test_unique(op):
    op.create_table("brand", sa.Column("name", sa.Text), sa.UniqueConstraint("name"))
    assert definition(op, "brand").count("UNIQUE") == 1


def test_drop_a_column(op):
    with op.batch_alter_table("shop") as batch:
        batch.drop_column("name")
    assert "name" not in definition(op, "shop")


def test_stock(op):
    amount = sa.Column("amount", sa.Integer)
    op.create_table("stock", amount, sa.CheckConstraint(amount >= 0))
    assert definition(op, "stock").count("CHECK") == 1
