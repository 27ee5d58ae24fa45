"""Real Chromium, as fixtures for a conftest to import."""

import pytest
from playwright.sync_api import sync_playwright

from tests.support.processes import need


@pytest.fixture(scope="module")
def chromium():
    """For a module, since Playwright keeps an event loop running in this thread."""
    program = need("chromium", "install Chromium, as with `apt install chromium`")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)
