import pytest
from playwright.sync_api import expect

from crumbs_core.storage.files.store import FileStore
from tests.support.browser import chromium as chromium
from tests.viewer.scenes import opened, record_all

expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """A store that the tests only read."""
    folder = tmp_path_factory.mktemp("scenes")
    store = FileStore(folder / ".crumbs")
    record_all(store, folder)
    return store


@pytest.fixture(scope="session")
def url(scenes):
    with opened(scenes) as address:
        yield address


@pytest.fixture
def page(chromium):
    """An error in a script, or anything that the page's policy had to block, fails the test."""
    errors = []
    with chromium.new_context(viewport={"width": 1400, "height": 900}) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", lambda line: errors.append(line.text) if "status of 40" not in line.text else None)
        yield page
    assert errors == []
