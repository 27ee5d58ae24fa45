"""A generated migration leaves out the variants of the application's own type."""

import sqlalchemy as sa
from alembic.autogenerate import produce_migrations, render_op_text
from alembic.autogenerate.api import AutogenContext
from alembic.migration import MigrationContext

PREFIXES = {"sqlalchemy_module_prefix": "sa.", "alembic_module_prefix": "op.", "user_module_prefix": "types."}


class Code(sa.TypeDecorator):
    impl = sa.String
    cache_ok = True


def migration(*items, existing=""):
    metadata = sa.MetaData()
    sa.Table("item", metadata, sa.Column("id", sa.Integer, primary_key=True), *items)
    with sa.create_engine("sqlite://").connect() as connection:
        if existing:
            connection.execute(sa.text(f"CREATE TABLE item (id INTEGER NOT NULL PRIMARY KEY, {existing})"))
        context = MigrationContext.configure(connection)
        operations = produce_migrations(context, metadata).upgrade_ops
    output = AutogenContext(context, opts=PREFIXES)
    return "\n".join(render_op_text(output, operation) for operation in operations.ops)


def test_new_table():
    assert "op.create_table('item'" in migration(sa.Column("name", sa.String(40)))


def test_dropped_column():
    assert "op.drop_column('item', 'name')" in migration(existing="name TEXT")


def test_new_index():
    assert "op.create_index(" in migration(sa.Column("name", sa.Text, index=True), existing="name TEXT")


def test_required_column():
    assert "nullable=False" in migration(sa.Column("name", sa.Text, nullable=False), existing="name TEXT")


def test_own_type():
    assert "Code(length=8)" in migration(sa.Column("code", Code(8)))


def test_wider_on_mysql():
    assert "length=32" in migration(sa.Column("code", Code(8).with_variant(sa.String(32), "mysql")))
