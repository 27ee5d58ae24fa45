"""A real MariaDB server, which speaks MySQL's protocol. With `TEST_MYSQLD` set, that `mysqld` of MySQL itself."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

from tests.support.processes import free_port, need, wait_for

_HOW = "install MariaDB, as with `apt install mariadb-server`"
_SETTINGS = [
    "--innodb-flush-method=nosync",
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-buffer-pool-size=32M",
    "--character-set-server=utf8mb4",
    *(["--user=root"] if os.geteuid() == 0 else []),
]


@contextmanager
def mysql_server():
    """Yields a function that makes an empty database and returns its URL, `mysql://root@127.0.0.1:PORT/NAME`."""
    with tempfile.TemporaryDirectory() as folder:
        server, client = _install(f"--datadir={folder}/data")
        port = free_port()
        address = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]

        def run(statement):
            command = [client, "--no-defaults", address[2], "--user=root", "--execute", statement]
            return subprocess.run(command, capture_output=True).returncode == 0

        def create():
            name = f"test_{uuid.uuid4().hex}"
            assert run(f"CREATE DATABASE {name}")
            return f"mysql://root@127.0.0.1:{port}/{name}"

        with subprocess.Popen([*server, *address], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                wait_for(lambda: process.poll() is not None or run("SELECT 1"))
                assert process.poll() is None, "the server did not start"
                yield create
            finally:
                process.kill()


def _install(data):
    """Make the server's files. Returns its command and the path of its client."""
    options = ["--no-defaults", data, *_SETTINGS]
    if mysqld := os.environ.get("TEST_MYSQLD"):
        subprocess.run([mysqld, *options, "--initialize-insecure"], check=True, capture_output=True)
        return [mysqld, *options, "--mysqlx=off"], Path(mysqld).with_name("mysql")
    server = need(shutil.which("mariadbd") or "/usr/sbin/mariadbd", _HOW)
    options.append("--innodb-log-file-size=4M")
    setup = ["--auth-root-authentication-method=normal", "--skip-test-db"]
    subprocess.run([need("mariadb-install-db", _HOW), *options, *setup], check=True, capture_output=True)
    return [server, *options], need("mariadb", _HOW)
