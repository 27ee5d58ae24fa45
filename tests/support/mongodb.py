"""A real MongoDB server. It is a replica set of one, so that it has transactions."""

import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import pymongo

from tests.support.processes import free_port, need, wait_for

_INSTALLED_BY_CI = Path(__file__).parents[2] / ".venv/mongodb/bin/mongod"


@contextmanager
def mongodb_server():
    """Yields a function that returns the URL of an empty database."""
    program = need(shutil.which("mongod") or _INSTALLED_BY_CI, "run .ci/run, or install MongoDB")
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        address = ["--bind_ip=127.0.0.1", f"--port={port}", "--nounixsocket"]
        options = [f"--dbpath={folder}", "--replSet=tests", "--wiredTigerCacheSizeGB=0.25"]
        with subprocess.Popen([program, *address, *options], stdout=subprocess.DEVNULL) as server:
            try:
                with pymongo.MongoClient("127.0.0.1", port, directConnection=True, timeoutMS=120_000) as client:
                    members = [{"_id": 0, "host": f"127.0.0.1:{port}"}]
                    client.admin.command("replSetInitiate", {"_id": "tests", "members": members})
                    wait_for(lambda: client.admin.command("hello")["isWritablePrimary"])
                yield lambda: f"mongodb://127.0.0.1:{port}/test_{uuid.uuid4().hex}"
            finally:
                server.kill()
