"""A real PostgreSQL server with stock settings."""

import glob
import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

from tests.support.processes import free_port, need, wait_for


@contextmanager
def postgres_server():
    """Yields a function that makes an empty database and returns its URL."""
    initdb = max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default="initdb")
    programs = Path(need(initdb, "install PostgreSQL, as with `apt install postgresql`")).resolve().parent
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:  # the server refuses to run as root
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        setup = ["-D", "data", "-U", "app", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"]
        subprocess.run([programs / "initdb", *setup], check=True, **options)
        port = str(free_port())
        address = ["-h", "127.0.0.1", "-p", port]

        def create():
            name = f"test_{uuid.uuid4().hex}"
            subprocess.run([programs / "createdb", *address, "-U", "app", name], check=True)
            return f"postgresql://app@127.0.0.1:{port}/{name}"

        with subprocess.Popen([programs / "postgres", "-D", "data", "-F", "-k", folder, *address], **options) as server:
            try:
                wait_for(lambda: subprocess.run([programs / "pg_isready", "-q", *address]).returncode == 0)
                yield create
            finally:
                server.send_signal(signal.SIGQUIT)
