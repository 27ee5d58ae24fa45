"""What the checks of `crumbs doctor` share."""

import os
import subprocess
import tempfile
from typing import NamedTuple


class Check(NamedTuple):
    """A line of the report. The text of a problem names the next step."""

    topic: str
    text: str
    problem: bool = False


def passes_trial(command: list[str], **variables: str) -> bool:
    """Whether a program that records into a scratch store succeeds."""
    with tempfile.TemporaryDirectory(prefix="crumbs-doctor-") as folder:
        environment = {**os.environ, **variables, "CRUMBS_DIR": folder, "CLAUDE_PROJECT_DIR": folder, "CRUMBS_URL": ""}
        return subprocess.run(command, env=environment, capture_output=True, check=False).returncode == 0
