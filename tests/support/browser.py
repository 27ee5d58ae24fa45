"""Real Chromium and Firefox, as fixtures for a conftest to import."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from tests.support.processes import need

BROWSERS = ["chromium", "firefox"]
only_in_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)
"""For a slow test that is about data, and not about what a browser does."""

_NO_BACKGROUND_NETWORKING = {
    "network.dns.disabled": True,  # so a page must name its server as 127.0.0.1
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "browser.region.network.url": "",
    "dom.push.connection.enabled": False,
    "extensions.blocklist.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}
_FEW_PROCESSES = {"fission.autostart": False, "dom.ipc.processCount": 1, "dom.ipc.processPrelaunch.enabled": False}


@contextmanager
def launched(name, home):
    """One at a time, since Playwright keeps an event loop running in this thread."""
    if name == "firefox":
        program = shutil.which("firefox-esr") or need("firefox", "install Firefox, as with `apt install firefox-esr`")
        options = {
            "channel": "moz-firefox",  # a stock Firefox over WebDriver BiDi, and not Playwright's patched build
            "firefox_user_prefs": _NO_BACKGROUND_NETWORKING | _FEW_PROCESSES,
            # Without the last variable, a release of Firefox ignores `services.settings.server`.
            "env": {"PATH": os.environ["PATH"], "HOME": str(home), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"},
        }
    else:
        program, options = need("chromium", "install Chromium, as with `apt install chromium`"), {}
    with sync_playwright() as playwright:
        yield getattr(playwright, name).launch(executable_path=program, **options)


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with launched("chromium", tmp_path_factory.mktemp("home")) as started:
        yield started


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request, tmp_path_factory):
    """Each browser in turn. A module that uses it cannot use `chromium` too."""
    with launched(request.param, tmp_path_factory.mktemp("home")) as started:
        yield started
