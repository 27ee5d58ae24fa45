import itertools

import pytest

from tests.support.redis import redis_server

_DATABASES = itertools.count(1)


@pytest.fixture(scope="session")
def redis_port():
    with redis_server("--requirepass", "tr0ub4dor-and-3") as port:
        yield port


@pytest.fixture
def redis_url(redis_port, monkeypatch):
    """An empty database, which the programs find in `$REDIS`."""
    url = f"redis://:tr0ub4dor-and-3@127.0.0.1:{redis_port}/{next(_DATABASES)}"
    monkeypatch.setenv("REDIS", url)
    return url
