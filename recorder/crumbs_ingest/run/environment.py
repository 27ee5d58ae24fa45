"""The environment in which a command is recorded."""

import fcntl
import os
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import quote

import crumbs_recorder
from crumbs_core.storage.interface import Store
from crumbs_core.storage.opening import team_url
from crumbs_core.storage.remote.sending import REPORTED_VARIABLE, SendingStore, settings_digest
from crumbs_ingest.node.lending import node_options
from crumbs_ingest.surroundings import this_origin

_SITE = str(Path(crumbs_recorder.__file__).with_name("_site"))
_DRAIN_SECONDS = 3


def recording_environment(store: Store, command: Sequence[str], bundle: str, options: dict[str, str]) -> dict[str, str]:
    """This process's environment, with what makes each Python and Node process start the recorder."""
    environment = options | dict(os.environ)
    others = [entry for entry in environment.get("PYTHONPATH", "").split(os.pathsep) if entry != _SITE]
    environment |= {
        "PYTHONPATH": os.pathsep.join([_SITE, *others] if others != [""] else [_SITE]),
        "NODE_OPTIONS": node_options(environment.get("NODE_OPTIONS", ""), command),
        "CRUMBS_PYTHON": sys.executable,
        "CRUMBS_DIR": str(store.path),
        "CRUMBS_BUNDLE": bundle,
    }
    if team_url():
        environment[REPORTED_VARIABLE] = settings_digest()
        if not isinstance(store, SendingStore):
            del environment["CRUMBS_URL"]  # or the helpers would send what this process stores in a folder
    return environment


def otlp_environment(receiver: str) -> dict[str, str]:
    """The variables that point an OpenTelemetry SDK at a receiver.

    They are set only on request, since they override a `.env` file, a fallback in the code and a local collector.
    """
    variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver, "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf"}
    for signal in ("TRACES", "LOGS", "METRICS"):  # these would win over the two above
        own = {"ENDPOINT": f"{receiver}/v1/{signal.lower()}", "PROTOCOL": "http/protobuf"}
        for setting, value in own.items():
            if (name := f"OTEL_EXPORTER_OTLP_{signal}_{setting}") in os.environ:
                variables[name] = value
    if environment := this_origin().environment:  # of two values for one attribute, an SDK takes the last
        given = os.environ.get("OTEL_RESOURCE_ATTRIBUTES")
        attribute = f"deployment.environment.name={quote(environment, safe='')}"
        variables["OTEL_RESOURCE_ATTRIBUTES"] = f"{given},{attribute}" if given else attribute
    return variables


@contextmanager
def helpers_drained(environment: dict[str, str]) -> Iterator[None]:
    """After the block, wait a while for the helpers that were started in an environment.

    The helper of a process that was killed may still be storing its last events. A daemon's helper never exits.
    """
    with tempfile.NamedTemporaryFile(prefix="crumbs-run-", delete=False) as lock, ExitStack() as stack:
        stack.callback(Path(lock.name).unlink, missing_ok=True)  # the command may have emptied the temporary folder
        environment["CRUMBS_HELPERS_LOCK"] = lock.name
        yield
        deadline = time.monotonic() + _DRAIN_SECONDS
        while time.monotonic() < deadline:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                time.sleep(0.01)
