"""python -m benchmarks.crashes.team [--times 200] [--seed 1]

Three recorded applications send to two servers on one PostgreSQL, and all of them are killed at random. Prints a row
for each kind of victim, and exits with 1 if any harm was done. The seed fixes the order of the victims and the delays.
"""

import argparse
import glob
import json
import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.crashes.trial import CRUMBS, Outcome, Trial
from crumbs_core.storage.interface import Filter, Store
from crumbs_core.storage.postgres.database import Database
from crumbs_core.storage.postgres.tokens import create_token
from crumbs_mcp._admin.audit.verify import verify

VICTIMS = ("a helper", "an application and its helper", "a server", "PostgreSQL")
_QUIET: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Result(NamedTuple):
    kills: Counter[str]
    acknowledged: int
    stored: int
    outcome: Outcome


class Postgres:
    """A cluster with stock settings, so `fsync` and `synchronous_commit` are on."""

    def __init__(self, folder: Path, port: int) -> None:
        initdb = max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=shutil.which("initdb") or "initdb")
        self._programs, self._address = Path(initdb).resolve().parent, ["-h", "127.0.0.1", "-p", str(port)]
        self._options = {"cwd": folder, **_QUIET}
        if os.geteuid() == 0:  # the server refuses to run as root
            shutil.chown(folder, "nobody")
            self._options["user"] = "nobody"
        setup = ["-D", "data", "-U", "app", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run([self._programs / "initdb", *setup], check=True, **self._options)
        self.url = f"postgresql://app@127.0.0.1:{port}/postgres"
        self._start()

    def _start(self) -> None:
        """A start fails for as long as a process of the killed server holds its shared memory."""
        command = [self._programs / "postgres", "-D", "data", "-k", "", *self._address]
        self._process, deadline = subprocess.Popen(command, **self._options), time.monotonic() + 120
        while subprocess.run([self._programs / "pg_isready", "-q", *self._address]).returncode:
            if time.monotonic() > deadline:
                raise TimeoutError("PostgreSQL does not start")
            if self._process.poll() is not None:
                self._process = subprocess.Popen(command, **self._options)
            time.sleep(0.05)

    def restart(self) -> None:
        """Kill all its processes. The first is stopped beforehand, so that it neither starts nor reaps another."""
        pid = self._process.pid
        self._process.send_signal(signal.SIGSTOP)
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text(encoding="ascii").split():
            with suppress(ProcessLookupError):
                os.kill(int(child), signal.SIGKILL)
        self._process.kill()
        self._process.wait()
        self._start()

    def close(self) -> None:
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()


class Server:
    def __init__(self, folder: Path, database: str, port: int) -> None:
        self.url = f"http://127.0.0.1:{port}"
        self._command = [CRUMBS, "serve", "--database", database, "--port", str(port)]
        self._options = {"cwd": folder, "env": {"PATH": os.environ["PATH"], "HOME": str(folder)}, **_QUIET}
        self._process = subprocess.Popen(self._command, **self._options)

    def restart(self) -> None:
        self.close()
        self._process = subprocess.Popen(self._command, **self._options)

    def revive(self) -> None:
        """A server that finds no database as it starts gives up, and its supervisor starts it again."""
        if self._process.poll() is not None:
            self.restart()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()


class Sender:
    """An application with a folder of its own, in which its spool outlives it."""

    def __init__(self, folder: Path, dice: random.Random, token: str, server: Server) -> None:
        folder.mkdir()
        self.trial, self.server = Trial(folder, dice), server
        self.trial.environment |= {"CRUMBS_URL": server.url, "CRUMBS_WRITE_TOKEN": token}
        self.trial.tell_helper_ids()
        self.program = self.trial.program("application")

    def kill_helper(self) -> None:
        os.kill(self.trial.helper_ids()[-1], signal.SIGKILL)

    def restart(self) -> None:
        self.program.process.kill()
        self.kill_helper()
        self.program.end(kill=True)
        self.program = self.trial.program("application")

    def close(self) -> None:
        self.program.end()
        self.trial.await_helpers()


def run(times: int, seed: int, ports: list[int], senders: int = 3) -> Result:
    """`ports` are for PostgreSQL and then for each server."""
    dice = random.Random(seed)
    victims = [VICTIMS[number % len(VICTIMS)] for number in range(times)]
    dice.shuffle(victims)
    with _folder() as folder, _folder() as cluster, closing(Postgres(cluster, ports[0])) as postgres:
        with closing(Database(postgres.url)) as database:
            _, token = create_token(database, "crashes", "write")
        with ExitStack() as running:
            servers = [running.enter_context(closing(Server(folder, postgres.url, port))) for port in ports[1:]]
            turns = cycle(servers)
            team = [
                running.enter_context(closing(Sender(folder / f"sender-{number}", dice, token, next(turns))))
                for number in range(senders)
            ]
            for victim in victims:
                _kill(victim, dice.choice(team), postgres)
            for sender in team:
                sender.program.progress(sender.server.revive)
        acknowledged = set().union(*(sender.trial.acknowledged for sender in team))
        errors = [error for sender in team for error in sender.trial.errors]
        with closing(Database(postgres.url)) as database:
            store = database.project("crashes")
            names = _stored_names(store, errors)
            twice = [name for name, count in names.items() if count > 1]
            outcome = Outcome(sorted(acknowledged - names.keys()), twice, errors, verify(store).faults)
    return Result(Counter(victims), len(acknowledged), len(names), outcome)


def _kill(victim: str, sender: Sender, postgres: Postgres) -> None:
    """Only the one sender is waited for, so the others may still be recovering from earlier kills."""
    sender.program.progress(sender.server.revive)
    sender.program.progress(sender.server.revive)
    sender.trial.pause(0.1)
    kills = sender.kill_helper, sender.restart, sender.server.restart, postgres.restart
    kills[VICTIMS.index(victim)]()


def _stored_names(store: Store, errors: list[str]) -> Counter[str]:
    """Count the events by their lines, and note where the list disagrees with those."""
    names: Counter[str] = Counter()
    with closing(store.reader()) as reader:
        for entry in reader.entries(Filter()):
            events = list(map(json.loads, reader.sealed_lines(entry.id)))
            names.update(event["name"] for event in events if event["name"].startswith("event "))
            if len(events) != entry.overview.events:
                errors.append(f"the list is wrong about {entry.id}")
    return names


@contextmanager
def _folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def free_ports() -> list[int]:
    """Ports below those that the system gives to outgoing connections, which could take a killed server's."""
    found: list[int] = []
    while len(found) < 3:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := random.randrange(23_000, 32_000))):
            found += [port] * (port not in found)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--times", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--ports", type=int, nargs=3, help="for PostgreSQL and the two servers")
    arguments = parser.parse_args()
    result = run(arguments.times, arguments.seed, arguments.ports or free_ports())
    print("| SIGKILL to | Times |\n|---|--:|", *(f"| {one} | {result.kills[one]} |" for one in VICTIMS), sep="\n")
    lost, twice, errors, faults = result.outcome
    print(
        f"\n{result.acknowledged:,} events acknowledged and {result.stored:,} stored: {len(lost)} lost, "
        f"{len(twice)} twice, {len(errors)} wrong answers. `verify` {'fails' if faults else 'passes'}."
    )
    if any(result.outcome):
        raise SystemExit(str([found[:5] for found in result.outcome]))


if __name__ == "__main__":
    main()
