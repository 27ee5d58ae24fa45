import secrets

import pytest

from tests.support.serving import serving


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Shared, since it takes seconds to start. Each test keeps to bundles of its own."""
    with serving(tmp_path_factory.mktemp("served"), "--allow-origin", "https://Shop.example:443/") as served:
        yield served


@pytest.fixture
def cid():
    return secrets.token_hex(16)
