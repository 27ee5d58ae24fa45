import re
import shutil

import pytest
from playwright.sync_api import expect

from crumbs_core.storage.files.store import FileStore
from tests.support.browser import browser as browser
from tests.viewer.scenes import opened, record_all

expect.set_options(timeout=60_000)

WIDE = {"width": 1400, "height": 900}
_REFUSED_OR_STOPPED = re.compile("status of 40|net::ERR_(CONNECTION|EMPTY|SOCKET)")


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
def once(project, tmp_path_factory):
    """Fill the project by a function, or with a copy of what it made for an earlier test."""

    def fill(make):
        kept = tmp_path_factory.getbasetemp() / f"made-by-{make.__name__}"
        if kept.exists():
            shutil.copytree(kept, project, dirs_exist_ok=True)
        else:
            make()
            shutil.copytree(project, kept)

    return fill


@pytest.fixture(scope="module")
def tab(browser):
    """A module's tests share it, since a new window costs Firefox as much as a test does."""
    with browser.new_context(viewport=WIDE) as context:
        context.set_default_timeout(60_000)
        yield context.new_page()


@pytest.fixture
def page(tab):
    """An error in a script, or anything that the page's policy had to block, fails the test."""
    errors = []
    listeners = {
        "pageerror": lambda error: errors.append(error.stack),
        "console": lambda line: _REFUSED_OR_STOPPED.search(line.text) or errors.append(line.text),
    }
    for name, listener in listeners.items():
        tab.on(name, listener)
    yield tab
    for name, listener in listeners.items():
        tab.remove_listener(name, listener)
    tab.mouse.move(0, 0)
    tab.goto("about:blank")
    if tab.viewport_size != WIDE:
        tab.set_viewport_size(WIDE)
    assert errors == []
