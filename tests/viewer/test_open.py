import os
import subprocess
import sys

import httpx2
import pytest

from tests.support.processes import crumbs
from tests.support.serving import serving
from tests.support.stores import event, write
from tests.viewer.scenes import opened


def get(url, **headers):
    return httpx2.get(url, headers=headers, trust_env=False, timeout=60)


def test_open_uses_the_running_server_and_its_own_once_that_is_gone(project, store):
    write(store, "abcdef0123", event("log", "one"), event("log", "two"))
    browser = project / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {project}/shown\n', encoding="utf-8")
    browser.chmod(0o700)
    with serving(project, CRUMBS_READ_TOKEN="r-token") as served:
        link = f"{served.url}/#bundle?id=abcdef0123&e=2\n"
        assert crumbs("open", "abcd:e2", env=os.environ | {"BROWSER": str(browser)}).stdout == link
        assert (project / "shown").read_text(encoding="utf-8") == link
        assert get(served.url).status_code == 200
        assert get(f"{served.url}/viewer/list").status_code == 401
        assert "abcdef0123" in get(f"{served.url}/viewer/list", authorization="Bearer r-token").text
        served.process.kill()
    with opened(store) as url:
        assert "abcdef0123" in get(f"{url}viewer/list").text
        for path in ("v1/traces", "s/token"):
            reply = get(url + path)
            assert (reply.status_code, reply.headers["content-type"]) == (404, "text/plain; charset=utf-8")
            assert "need `crumbs serve`" in reply.text


@pytest.mark.parametrize(("given", "message"), [("nothing", "No bundle has the id"), ("address:e9", "no event e9")])
def test_a_wrong_id_opens_nothing(scenes, given, message):
    assert message in crumbs("open", given, "--no-browser", "--dir", scenes.path, status=2).stderr


def test_only_the_servers_own_page_may_read(url):
    policy = get(url).headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert [rule for rule in policy.split("; ") if "unsafe" in rule] == ["style-src 'unsafe-inline'"]  # for replays
    assert get(f"{url}viewer/list", origin="http://localhost:3000").status_code == 403
    assert get(f"{url}viewer/list", host="shop.example").status_code == 421
    for question in ("nothing", "bundle", "list?source=x", "event?id=../key&e=1"):
        assert get(f"{url}viewer/{question}").status_code == 400


def test_the_viewer_alone_loads_neither_presidio_nor_the_mcp_sdk():
    code = "import sys, crumbs_mcp._viewer.web, crumbs_mcp._server.server; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"presidio_analyzer", "mcp"} & set(loaded)
