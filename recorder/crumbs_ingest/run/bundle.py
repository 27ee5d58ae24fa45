"""The command's own bundle: a `process` event, and its output as `log` events."""

import os
import shlex
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from crumbs_core.checkout import look_now
from crumbs_core.errors import CrumbsError
from crumbs_core.model.draft import Draft
from crumbs_core.storage.interface import Store
from crumbs_ingest.helper.deploys import Deploys
from crumbs_ingest.helper.holding import HOLD_SECONDS
from crumbs_ingest.helper.secret_pipe import SecretReceiver
from crumbs_ingest.pipeline.env_files import env_file_secrets
from crumbs_ingest.pipeline.known_values import secrets_in
from crumbs_ingest.pipeline.pipeline import Pipeline
from crumbs_ingest.run.output import CommandOutput, PrintedLine
from crumbs_ingest.run.redaction import OutputRedactor
from crumbs_ingest.surroundings import this_origin
from crumbs_recorder._shared.ids import new_bundle_id, new_event_id
from crumbs_recorder._shared.settings import settings
from crumbs_recorder._shared.snapshot import plain_text

_POLL_SECONDS = 0.2
_HOLD_OUTPUT_SECONDS = HOLD_SECONDS + 1
"""Output waits this long, so that the helpers can first report the secrets in the events of the same moment."""
_LINES_IN_FAILURE = 20
_MAX_NAME = 200


class CommandBundle:
    """Raises `CrumbsError` if the store cannot be used at the start. A later fault is passed to `warn`."""

    def __init__(self, store: Store, command: Sequence[str], warn: Callable[[str], None]) -> None:
        settings.resolve()
        self._checkout = look_now()
        self._pipeline = Pipeline(store)
        redactor = self._pipeline.masker.redactor
        given = secrets_in(redactor, [list(command), shlex.join(command)])
        configured = [*secrets_in(redactor, dict(os.environ)), *env_file_secrets(redactor, command)]
        self._pipeline.known_values.global_secrets = [*given, *configured]
        self._secrets = SecretReceiver(given)
        self.environment = self._secrets.environment
        """What the command's environment needs."""
        self._passages = OutputRedactor(redactor)
        self._held: deque[PrintedLine] = deque()
        self._warn = warn
        self.id = new_bundle_id()
        self.output = CommandOutput()
        self._lost = 0
        self._last_lines: deque[str] = deque(maxlen=_LINES_IN_FAILURE)
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._began = time.monotonic()
        self._duration_ms = 0.0
        data = {"command": plain_text(shlex.join(command)), "project": plain_text(settings.root)}
        name = plain_text(shlex.join([os.path.basename(command[0]), *command[1:]]), _MAX_NAME)
        self._process = self._draft("process", name, data, time.time())

    def start(self) -> None:
        """Store output from now on."""
        self._thread.start()

    def stop_clock(self) -> None:
        """Note that the command has ended."""
        self._duration_ms = (time.monotonic() - self._began) * 1000

    def finish(self, code: int, *, failed: bool) -> bool:
        """Store the rest, and say whether that worked. `code` is the exit status, or a signal's number negated."""
        self._ended.set()
        self._thread.join()
        last, left_out = self.output.take_rest()
        self._hold(self.output.take())
        last = self._redact(last)
        drafts = self._logs(self._release(float("inf")))
        self._secrets.close()
        if left_out:
            drafts.append(self._gap("the output was too long, so lines in its middle were left out", left_out))
        drafts += self._logs(last)
        data = self._process["data"]
        data["exit_code"] = exit_status(code)
        if code < 0:
            data["signal"] = signal_name(-code)
        if failed and self._last_lines:
            data["output"] = "\n".join(self._last_lines)
        elif code and not failed:
            data["stopped"] = True
        self._process["duration_ms"] = self._duration_ms
        self._process["status"] = "error" if failed else "ok"
        return self._write([*drafts, self._process])

    def _follow(self) -> None:
        try:
            Deploys(self._pipeline, self._checkout()).stamp([self._process], settings.release)
        except CrumbsError as error:
            self._warn(str(error))
        self._write([{**self._process, "phase": "start"}])
        while not self._ended.wait(_POLL_SECONDS):
            self._hold(self.output.take())
            if lines := self._release(time.time() - _HOLD_OUTPUT_SECONDS):
                self._write(self._logs(lines))

    def _hold(self, lines: list[PrintedLine]) -> None:
        self._held += self._redact(lines)

    def _redact(self, lines: list[PrintedLine]) -> list[PrintedLine]:
        """Mask what only the lines together reveal. The pipeline then masks those values in the earlier lines too."""
        return self._passages.redact(lines, self._pipeline.known_values.of(self.id))

    def _release(self, printed_before: float) -> list[PrintedLine]:
        lines = []
        while self._held and self._held[0].ts < printed_before:
            lines.append(self._held.popleft())
        return lines

    def _write(self, drafts: list[Draft]) -> bool:
        gap = [self._gap("the store could not be written", self._lost)] if self._lost else []
        this_origin().stamp(gap + drafts)
        try:
            self._pipeline.write(gap + drafts)
        except CrumbsError as error:
            self._warn(str(error))
            self._lost += len(drafts)
            return False
        self._lost = 0
        return True

    def _logs(self, lines: list[PrintedLine]) -> list[Draft]:
        self._pipeline.known_values.of(self.id).update(self._secrets.masks_for("\n".join(line.text for line in lines)))
        lines = [line for line in lines if line.text.strip()]
        self._last_lines.extend(line.text for line in lines)
        return [
            self._draft("log", line.stream, {"message": line.text, "line": line.number}, line.ts, self._process["id"])
            for line in lines
        ]

    def _gap(self, reason: str, lost: int) -> Draft:
        return self._draft("gap", "output lost", {"reason": reason, "lost": lost}, time.time(), self._process["id"])

    def _draft(self, kind: str, name: str, data: dict[str, Any], ts: float, parent: str | None = None) -> Draft:
        return Draft(
            cid=self.id,
            id=new_event_id(),
            ts=ts,
            kind=kind,
            name=name,
            data=data,
            parent=parent,
            service=settings.service,
        )


def exit_status(code: int) -> int:
    """The status that a shell reports for a return code, which is negative after a signal."""
    return code if code >= 0 else 128 - code


def signal_name(number: int) -> str:
    """The name of a signal, such as SIGKILL."""
    return next((known.name for known in signal.Signals if known == number), f"signal {number}")
