import pytest

from tests.support.mysql import mysql_server
from tests.support.postgres import postgres_server


@pytest.fixture(scope="session")
def new_database():
    with postgres_server() as create:
        yield create


@pytest.fixture
def postgres(new_database):
    """The URL of an empty database."""
    return new_database()


@pytest.fixture(scope="session")
def new_mysql_database():
    with mysql_server() as create:
        yield create


@pytest.fixture
def mysql(new_mysql_database):
    """The URL of an empty database."""
    return new_mysql_database()
