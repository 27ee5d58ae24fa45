"""A real Redis server that keeps nothing on the disk."""

import socket
import subprocess
import tempfile
from contextlib import contextmanager

from tests.support.processes import free_port, need, wait_for


@contextmanager
def redis_server(*options):
    """Yields the port of an empty server on 127.0.0.1. `options` are those of `redis-server`."""
    program = need("redis-server", "install it, as with `apt install redis-server`")
    port = free_port()
    command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--databases", "64", *options]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as server,
    ):
        try:
            wait_for(lambda: listens(port))
            yield port
        finally:
            server.kill()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
