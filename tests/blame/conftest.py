import os
import subprocess
from pathlib import Path

import pytest

from tests.support.stores import T0
from tests.support.transcripts import imported

LIMITS = """\
import time

RATE_LIMIT_WINDOW = 60
BURST = 10


def allowed(calls):
    recent = [call for call in calls if call > time.time() - RATE_LIMIT_WINDOW]
    if not recent:
        return True
    return len(recent) < BURST
"""


class Repo:
    """A real repository. Its first commit is a day before the runs, and the others follow them by the hour."""

    def __init__(self, root, store, library):
        self.root, self.store, self.library, self.now = root, store, library, T0
        self.git("init", "-q", "-b", "main")
        self.write("app/limits.py", LIMITS)
        self.first = self.commit(at=T0 - 86_400)

    def git(self, *arguments):
        dates = {f"GIT_{who}_DATE": f"{self.now:.0f} +0000" for who in ("AUTHOR", "COMMITTER")}
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *map(str, arguments)]
        return subprocess.check_output(command, cwd=self.root, env=os.environ | dates, encoding="utf-8").strip()

    def write(self, path, text):
        (file := self.root / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())

    def replace(self, old, new, path="app/limits.py"):
        text = (self.root / path).read_text(encoding="utf-8")
        assert old in text
        self.write(path, text.replace(old, new))

    def commit(self, at=None):
        self.now = at or max(self.now, T0) + 3600
        self.git("add", "-A")
        self.git("commit", "-qm", "Change")
        return self.git("rev-parse", "HEAD")

    def record(self, *runs):
        imported(self.store, *(run.save() for run in runs))

    def ship(self, run, old, new, path="app/limits.py"):
        """A run makes an edit, in its transcript and in the checkout."""
        self.record(run.prompt("Change the limits").edit(path, old, new).say("Done."))
        self.replace(old, new, path)
        return run

    def blame(self, text, path="app/limits.py"):
        """Of the last line that holds a text."""
        lines = Path(self.root, path).read_text(encoding="utf-8").split("\n")
        return self.library.blame(self.root / path, max(n for n, line in enumerate(lines, 1) if text in line))

    def authors(self, text, path="app/limits.py"):
        """The numbers of the runs."""
        return [int(found.id[:8], 16) for found in self.blame(text, path)]


@pytest.fixture
def repo(project, store, library):
    return Repo(project, store, library)
