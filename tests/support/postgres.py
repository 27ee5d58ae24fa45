"""A real PostgreSQL server with stock settings but for autovacuum, and a real PgBouncer."""

import glob
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.processes import free_port, need, wait_for


@contextmanager
def postgres_server(stock=False):
    """Yields a function that makes an empty database and returns its URL. With `stock`, it syncs and vacuums."""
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
        quiet = [] if stock else ["-F", "-c", "autovacuum=off"]  # its transactions would count as other writers

        def create():
            name = f"test_{uuid.uuid4().hex}"
            subprocess.run([programs / "createdb", *address, "-U", "app", name], check=True)
            return f"postgresql://app@127.0.0.1:{port}/{name}"

        with subprocess.Popen(
            [programs / "postgres", "-D", "data", "-k", folder, *address, *quiet], **options
        ) as server:
            try:
                wait_for(lambda: subprocess.run([programs / "pg_isready", "-q", *address]).returncode == 0)
                yield create
            finally:
                server.send_signal(signal.SIGQUIT)


@contextmanager
def pgbouncer(url):
    """Yields the URL at which a pooler in transaction mode serves the same database."""
    program = need(shutil.which("pgbouncer") or "/usr/sbin/pgbouncer", "install it, as with `apt install pgbouncer`")
    server, port = urlsplit(url), free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pool.ini").write_text(
            f"[databases]\npooled = host=127.0.0.1 port={server.port} user=app dbname={server.path[1:]}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n",
            encoding="utf-8",
        )
        options = {"cwd": folder, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        with subprocess.Popen([program, "pool.ini"], **options) as pooler:
            try:
                wait_for(lambda: _listens(port))
                yield f"postgresql://app@127.0.0.1:{port}/pooled"
            finally:
                pooler.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
