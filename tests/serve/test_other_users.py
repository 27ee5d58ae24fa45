"""Another user of the machine cannot read the store through a server."""

import os
import re
import socket
import subprocess
import sys

import pytest

from crumbs_ingest.receiver import peers
from tests.support.processes import CRUMBS, need
from tests.support.serving import serving
from tests.support.stores import event, write

JSON = ("-H", "content-type: application/json", "-H", "accept: application/json, text/event-stream")
LIST = '{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "list_bundles", "arguments": {}}}'
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


def get(user, url, *options):
    command = [need("curl", "install curl"), "-sS", "--noproxy", "*", "-w", "\n%{http_code}", *options, url]
    body, _, status = subprocess.check_output(command, user=user, cwd="/", text=True).rpartition("\n")
    return int(status), "marigold" in body


@as_root
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_another_user_may_send_but_not_read(project, store, host):
    write(store, "aa11", event("span", "marigold", status="ok"))
    with serving(project) as server:
        url = server.url.replace("127.0.0.1", host)
        for user, expected in ((None, (200, True)), ("nobody", (403, False))):
            assert get(user, f"{url}/viewer/search?query=marigold") == expected
            assert get(user, f"{url}/mcp", *JSON, "-d", LIST) == expected
        assert get("nobody", f"{url}/v1/traces", *JSON, "-d", "{}")[0] == 200


@as_root
def test_the_viewer_alone_refuses_another_user(store):
    write(store, "aa11", event("span", "marigold", status="ok"))
    with subprocess.Popen([CRUMBS, "open", "--no-browser"], stdout=subprocess.PIPE, text=True) as viewer:
        try:
            url = re.match(r"http://[\d.:]+", viewer.stdout.readline())[0] + "/viewer/search?query=marigold"
            assert [get(user, url) for user in (None, "nobody")] == [(200, True), (403, False)]
        finally:
            viewer.terminate()


@as_root
def test_a_read_token_lets_another_user_read(project, store):
    write(store, "aa11", event("span", "marigold", status="ok"))
    with serving(project, CRUMBS_READ_TOKEN="r-token") as server:
        assert get("nobody", f"{server.url}/viewer/search?query=marigold", "-H", "authorization: Bearer r-token") == (
            200,
            True,
        )


@pytest.mark.parametrize("platform", sorted({sys.platform, "darwin"}))
@pytest.mark.parametrize("client_host", ["127.0.0.1", "::ffff:127.0.0.1"])
def test_a_connection_is_ours_only_while_we_hold_it(monkeypatch, platform, client_host):
    import psutil  # noqa: F401  (it must see the true platform)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = listener.getsockname()
        try:
            client = socket.create_connection((client_host, server[1]))
        except OSError:
            pytest.skip("this machine has no IPv6")
        accepted, address = listener.accept()
        monkeypatch.setattr(sys, "platform", platform)
        with accepted:
            with client:
                assert peers.is_own(address, server)
            assert not peers.is_own(address, server)
