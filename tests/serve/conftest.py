import secrets

import pytest

from tests.serve.pages import Visit, web_site
from tests.support.browser import chromium as chromium
from tests.support.serving import serving


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Shared, since it takes seconds to start. Each test keeps to bundles of its own."""
    with serving(tmp_path_factory.mktemp("served"), "--allow-origin", "https://Shop.example:443/") as served:
        yield served


@pytest.fixture(scope="session")
def guarded(tmp_path_factory):
    tokens = {"CRUMBS_WRITE_TOKEN": "w-token", "CRUMBS_READ_TOKEN": "r-token"}
    with serving(tmp_path_factory.mktemp("guarded"), "--allow-host", "crumbs.internal", **tokens) as served:
        yield served


@pytest.fixture
def cid():
    return secrets.token_hex(16)


@pytest.fixture
def page(chromium):
    with chromium.new_context() as context:
        yield context.new_page()


@pytest.fixture
def visit(page, server, cid):
    with web_site() as site:
        yield Visit(page, server, site, f"page-{cid[:8]}")
