"""Runs a command from its start to its exit status."""

import functools
import os
import shlex
import signal
import subprocess
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from typing import NoReturn

import orjson

from crumbs_core.errors import CrumbsError
from crumbs_core.storage.interface import Store
from crumbs_core.storage.remote.sending import SendingStore
from crumbs_ingest.receiver.background import receiving
from crumbs_ingest.run.bundle import CommandBundle, exit_status, signal_name
from crumbs_ingest.run.containers import collect_orphans, ends_container, wait_for_helpers
from crumbs_ingest.run.environment import helpers_drained, otlp_environment, recording_environment
from crumbs_ingest.run.sending import finish_sending, reads_elsewhere, reporting
from crumbs_ingest.run.signals import SignalRelay
from crumbs_ingest.run.streams import open_channels
from crumbs_recorder._shared.servers import announced
from crumbs_recorder._shared.settings import recorder_options

_NOT_FOUND = 127
_NOT_RUNNABLE = 126
_TESTS_NAMED = 3
_TEST_RUNNERS = ("pytest", "unittest", "jest", "node:test", "vitest")


def run(
    store: Store,
    command: Sequence[str],
    warn: Callable[[str], None],
    *,
    otlp: bool = False,
    beside: AbstractContextManager[None] | None = None,
) -> NoReturn:
    """Run and record a command, then end this process as the command ended.

    `warn` prints a line on stderr. With `otlp`, the command's OpenTelemetry is sent to a receiver in this process.
    `beside` is entered before the command starts, and left when its events are stored.
    """
    warn = functools.cache(warn)  # each message once
    if os.environ.get("CRUMBS_OFF"):
        run_unrecorded(command, warn)
    try:
        options = recorder_options(str(store.path))
        record = CommandBundle(store, command, warn)
    except CrumbsError as error:
        warn(f"{error} The command runs unrecorded.")
        run_unrecorded(command, warn)
    with ExitStack() as stack:
        if beside:
            stack.enter_context(beside)
        environment = recording_environment(store, command, record.id, options) | record.environment
        if otlp:
            try:
                receiver = stack.enter_context(receiving(store))
            except OSError as error:  # a sandbox may allow no listening
                warn(f"Cannot listen for OpenTelemetry: {error.strerror}.")
            else:
                stack.enter_context(announced(store.path, receiver, otlp_only=True))
                environment |= otlp_environment(receiver)
        if isinstance(store, SendingStore) and ends_container():
            stack.callback(wait_for_helpers, record.id)
        else:
            with suppress(OSError):  # no temporary folder
                stack.enter_context(helpers_drained(environment))
        stack.enter_context(reporting(store, warn))
        code, stopped = _supervise(command, environment, record, warn)
        record.stop_clock()
    # A reader that leaves early, as `head` does, is no failure of the writer.
    failed = code != 0 and not stopped and code not in (-signal.SIGINT, -signal.SIGPIPE)
    is_written = record.finish(code, failed=failed)
    is_sent = finish_sending(store, warn)
    if is_written and failed:
        warn(_failure_line(store, record.id, code, is_sent=is_sent))
    _exit_like(code)


def _supervise(
    command: Sequence[str], environment: dict[str, str], record: CommandBundle, warn: Callable[[str], None]
) -> tuple[int, bool]:
    """The command's return code, and whether it was asked to stop."""
    out, err = open_channels()
    channels = {out, err}

    def resize() -> None:
        for channel in channels:
            channel.resize()

    relay = SignalRelay(resize)
    try:  # descriptors that we inherited, such as make's job server, are the command's too
        child = subprocess.Popen(command, env=environment, stdout=out.write_end, stderr=err.write_end, close_fds=False)
    except OSError as error:
        relay.close()
        _cannot_run(command, error, warn)
    relay.attach(child)
    collect_orphans(child.pid)
    record.start()
    for channel in channels:
        channel.start(record.output.add)
    code = child.wait()
    relay.close()
    for channel in channels:
        channel.finish()
    if code and err.mid_line and not relay.stopped:
        with suppress(OSError):
            os.write(2, b"\n")
    return code, relay.stopped


def _failure_line(store: Store, bundle: str, code: int, *, is_sent: bool) -> str:
    how = f"exit status {code}" if code > 0 else signal_name(-code)
    folder = f" --dir {shlex.quote(str(store.path))}" if reads_elsewhere(store) else ""
    line = f"The command failed ({how}). See `crumbs summary {bundle[:8]}{folder}`"
    if not is_sent:
        return f"{line} when the server has its events."
    tests = _failed_tests(store, bundle)
    if tests:
        more = f" and {len(tests) - _TESTS_NAMED} more" if len(tests) > _TESTS_NAMED else ""
        line += f", or that of a failed test: {', '.join(test[:8] for test in tests[:_TESTS_NAMED])}{more}"
    return line + "."


def _failed_tests(store: Store, bundle: str) -> list[str]:
    """The bundles that a test runner's integration has linked to from the command's."""
    if isinstance(store, SendingStore) and not os.environ.get("CRUMBS_READ_TOKEN"):
        return []
    with suppress(CrumbsError, ValueError), closing(store.reader()) as reader:
        events = [orjson.loads(line) for line in reader.sealed_lines(bundle) if b'"links"' in line]
        return [link["cid"] for event in events if event["name"] in _TEST_RUNNERS for link in event.get("links", ())]
    return []


def run_unrecorded(command: Sequence[str], warn: Callable[[str], None]) -> NoReturn:
    """Replace this process with the command."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the command would inherit that
    try:
        os.execvp(command[0], list(command))
    except OSError as error:
        _cannot_run(command, error, warn)


def _cannot_run(command: Sequence[str], error: OSError, warn: Callable[[str], None]) -> NoReturn:
    missing = isinstance(error, FileNotFoundError)
    hint = " For a line of shell, use: crumbs run -- sh -c '...'" if missing and " " in command[0] else ""
    reason = "command not found" if missing and not os.path.exists(command[0]) else error.strerror
    warn(f"Cannot run `{command[0]}`: {reason}.{hint}")
    raise SystemExit(_NOT_FOUND if missing else _NOT_RUNNABLE)


def _exit_like(code: int) -> NoReturn:
    """A shell ends its loop, and a service manager sees a clean stop, only if we die of the same signal."""
    if -code in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(-code, signal.SIG_DFL)
        signal.raise_signal(-code)
    raise SystemExit(exit_status(code))
