import re
import secrets

import pytest

from tests.support.serving import serving

WRITE, READ = "w_token", "r_token"


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    """Shared, since it takes seconds to start. Each test keeps to bundles of its own."""
    tokens = {"CRUMBS_WRITE_TOKEN": WRITE, "CRUMBS_READ_TOKEN": READ}
    with serving(tmp_path_factory.mktemp("intake"), "--grpc-port", "0", **tokens) as served:
        yield served


@pytest.fixture(scope="package")
def greeting(server):
    return greeting_of(server)


def greeting_of(server):
    """The gRPC endpoint and the DSN, as a server with --grpc-port prints them."""
    lines = "".join(server.process.stdout.readline() for _ in range(3))
    return re.search(r"(?s)ENDPOINT=(\S+) \S+=grpc.*SENTRY_DSN=(\S+)", lines).groups()


@pytest.fixture
def cid():
    return secrets.token_hex(16)
