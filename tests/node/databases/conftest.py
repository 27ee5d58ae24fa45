import pytest

from tests.support.postgres import postgres_server


@pytest.fixture(scope="package")
def new_database():
    with postgres_server() as create:
        yield create
