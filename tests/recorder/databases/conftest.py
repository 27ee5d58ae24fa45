import pytest

from tests.support.postgres import postgres_server


@pytest.fixture(scope="session")
def new_database():
    with postgres_server() as create:
        yield create


@pytest.fixture
def postgres(new_database):
    """The URL of an empty database."""
    return new_database()
