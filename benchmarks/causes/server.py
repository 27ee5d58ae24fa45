"""Starting and stopping an app."""

import os
import signal
import socket
import subprocess
import time
from pathlib import Path

_PATIENCE = 60
_FOREIGN = ("CRUMBS_", "SENTRY_", "OTEL_", "CLAUDE_", "GIT_", "DJANGO_", "FLASK_")


def environment(**variables: str) -> dict[str, str]:
    """This process's environment, less whatever would send the app's data or calls elsewhere."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_FOREIGN) and not name.lower().endswith("_proxy")
    }
    return inherited | {"PYTHONUNBUFFERED": "1", **variables}


class Server:
    def __init__(self, command: list[str], repository: Path, log: Path, variables: dict[str, str]) -> None:
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port: int = free.getsockname()[1]
        self.repository = repository
        self._command = [part.replace("{port}", str(self.port)) for part in command]
        self._log = log
        self._variables = variables
        self._process: subprocess.Popen[bytes] | None = None

    def start(self, **variables: str) -> None:
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                self._command,
                cwd=self.repository,
                env=environment(**self._variables | variables),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,
            )
        deadline = time.monotonic() + _PATIENCE
        while self._process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.05)
        raise RuntimeError(f"{' '.join(self._command)} did not start:\n{self._log.read_text(encoding='utf-8')[-2000:]}")

    def stop(self) -> None:
        """Stop the app as Ctrl-C would."""
        process, self._process = self._process, None
        if process is None or process.poll() is not None:
            return
        time.sleep(0.2)  # a server finishes with a request after its client has the reply
        os.killpg(process.pid, signal.SIGINT)
        try:
            process.wait(_PATIENCE)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            raise
