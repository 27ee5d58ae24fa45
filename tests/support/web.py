"""Web servers under `crumbs run`, and requests to them."""

import contextlib
import http.client
import os
import signal
import socket
import subprocess
from pathlib import Path

from tests.support.processes import CRUMBS, free_port, wait_for
from tests.support.stores import stored


class Server:
    def __init__(self, port, process):
        self.port = port
        self.process = process

    def ask(self, path, body=None, **headers):
        """The status and body of the reply. With a body it is a POST."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            headers = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request("GET" if body is None else "POST", path, body, headers)
            reply = connection.getresponse()
            return reply.status, reply.read()

    def listens(self):
        assert self.process.poll() is None, Path("../server.txt").read_text(encoding="utf-8")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@contextlib.contextmanager
def serving(*command):
    """Run a command in which `{port}` stands for a free port, and stop it with Ctrl-C."""
    port = free_port()
    words = [CRUMBS, "run", "--", *(str(word).replace("{port}", str(port)) for word in command)]
    with (
        open("../server.txt", "wb") as output,
        subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=output, stderr=output, process_group=0) as process,
    ):
        server = Server(port, process)
        try:
            wait_for(server.listens)
            yield server
            os.killpg(process.pid, signal.SIGINT)
            process.wait(60)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    output = Path("../server.txt").read_text(encoding="utf-8")
    assert "crumbs: " not in output, output


def requests_by_url(store):
    """Each served request, with the other events of its bundle under `inside`."""
    events = stored(store)
    return {
        request["data"]["url"]: request | {"inside": [e for e in events if e["cid"] == request["cid"] and e != request]}
        for request in events
        if request["kind"] == "http.server"
    }


def exceptions(request):
    """The type of each exception in a request, and whether it was handled."""
    return [(e["name"], e["data"].get("handled")) for e in request["inside"] if e["kind"] == "exception"]


def messages(request):
    """What the logger `shop` said in a request."""
    return [e["data"]["message"] for e in request["inside"] if (e["kind"], e["name"]) == ("log", "shop")]
