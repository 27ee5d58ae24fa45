"""A scratch store, the processes that work on it, and the check afterwards."""

import fcntl
import json
import os
import random
import shlex
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from crumbs_core.storage.files.store import FileStore
from crumbs_mcp import Library
from crumbs_mcp._admin.audit.verify import verify

CRUMBS = str(Path(sys.executable).with_name("crumbs"))
PROGRAMS = str(Path(__file__).with_name("programs.py"))


class Outcome(NamedTuple):
    """All are empty if no harm was done."""

    lost: list[str]
    twice: list[str]
    errors: list[str]
    faults: list[Any]


class Trial:
    """An event is known by its `name`, which no other has."""

    def __init__(self, folder: Path, dice: random.Random) -> None:
        self.folder, self.dice = folder, dice
        self.store = FileStore(folder / ".crumbs")
        self.library = Library(self.store.path)
        self.faults = 0
        self.acknowledged: set[str] = set()
        self.errors: list[str] = []
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "CRUMBS_DIR": str(self.store.path)}

    def start(self, *command: object) -> subprocess.Popen[str]:
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen(list(map(str, command)), cwd=self.folder, env=self.environment, **pipes)

    def program(self, name: str, *arguments: object) -> "Program":
        return Program(self, self.start(sys.executable, PROGRAMS, name, f"p{self.dice.getrandbits(40):x}", *arguments))

    def tell_helper_ids(self) -> None:
        """A helper is no child of its application, so each notes its process id as it starts."""
        launcher = self.folder / "python"
        ids, python = shlex.quote(str(self.folder / "helpers")), shlex.quote(sys.executable)
        launcher.write_text(f'#!/bin/sh\necho $$ >> {ids}\nexec {python} "$@"\n', encoding="utf-8")
        launcher.chmod(0o700)
        (lock := self.folder / "helpers.lock").touch()
        self.environment |= {"CRUMBS_PYTHON": str(launcher), "CRUMBS_HELPERS_LOCK": str(lock)}

    def helper_ids(self) -> list[int]:
        return list(map(int, (self.folder / "helpers").read_text(encoding="utf-8").split()))

    def await_helpers(self) -> None:
        with (self.folder / "helpers.lock").open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)

    def pause(self, longest: float) -> None:
        time.sleep(self.dice.uniform(0, longest))

    @contextmanager
    def meanwhile(self, *tasks: Callable[[], None]) -> Iterator[None]:
        """Repeat each task in a thread. What one raises is a wrong answer."""
        done = threading.Event()

        def repeat(task: Callable[[], None]) -> None:
            while not done.is_set():
                try:
                    task()
                except Exception as error:
                    self.errors.append(repr(error))

        threads = [threading.Thread(target=repeat, args=(task,)) for task in tasks]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            done.set()
            for thread in threads:
                thread.join()

    def outcome(self) -> Outcome:
        """Reads the files by the documented format, and then asks whether the index agrees with them."""
        names: Counter[str] = Counter()
        sizes = {}
        for path in self.store.bundles.rglob("*.jsonl"):
            if events := [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]]:
                sizes[path.stem] = len(events)
            names.update(event["name"] for event in events if event["kind"] != "gap" and "phase" not in event)
        with self.start(CRUMBS, "list", "--all", "--json") as listing:
            listed = {row["id"] for row in map(json.loads, listing.communicate()[0].splitlines())}
        errors = self.errors + [f"list is wrong about {cid}" for cid in listed ^ sizes.keys()]
        twice = [name for name, count in names.items() if count > 1 and name.startswith("event ")]
        return Outcome(sorted(self.acknowledged - names.keys()), twice, errors, verify(self.store).faults)


class Program:
    """One of `programs.py`, whose acknowledgements are collected."""

    def __init__(self, trial: Trial, process: subprocess.Popen[str]) -> None:
        self.process = process
        self._trial = trial
        self._spoke = threading.Event()
        self._listener = threading.Thread(target=self._listen)
        self._listener.start()

    def progress(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Wait for its next acknowledgement."""
        self._spoke.clear()
        deadline = time.monotonic() + 120
        while not self._spoke.wait(0.5):
            meanwhile()
            if time.monotonic() > deadline:
                raise TimeoutError("a writer has stopped making progress")

    def end(self, *, kill: bool = False) -> None:
        with self.process:
            if kill:
                self.process.kill()
            self.process.stdin.close()
            self._listener.join()
        if self.process.returncode > 0:
            self._trial.errors.append(f"a writer exited with {self.process.returncode}")

    def _listen(self) -> None:
        for line in self.process.stdout:
            if line.endswith("\n"):
                self._trial.acknowledged.update(json.loads(line))
                self._spoke.set()
