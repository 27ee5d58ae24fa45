"""`crumbs run --serve`."""

import socket
import sys

from tests.support.processes import crumbs, free_port

FETCH = "import sys, http.client as h; c = h.HTTPConnection('127.0.0.1', {}); c.request('GET', '/crumbs.js'); "


def test_the_server_lasts_as_long_as_the_command():
    port = free_port()
    script = FETCH.format(port) + "sys.exit(c.getresponse().status)"
    result = crumbs("run", "--serve", "--port", port, "--", sys.executable, "-c", script, status=200)
    assert f'<script src="http://127.0.0.1:{port}/crumbs.js">' in result.stderr
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", port))


def test_the_command_runs_if_the_port_is_taken():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = crumbs("run", "--serve", "--port", taken.getsockname()[1], "--", "echo", "ran")
    assert result.stdout == "ran\n" and "is in use" in result.stderr and "no page is recorded" in result.stderr
