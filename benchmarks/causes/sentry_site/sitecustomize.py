"""Starts sentry-sdk, with its default integrations, in an app that has this folder on its PYTHONPATH."""

import json
import os

import sentry_sdk
from sentry_sdk.envelope import Envelope
from sentry_sdk.transport import Transport


class FileTransport(Transport):
    def capture_envelope(self, envelope: Envelope) -> None:
        if event := envelope.get_event():
            with open(os.environ["EVENTS_FILE"], "a", encoding="utf-8") as file:
                file.write(json.dumps(event, separators=(",", ":"), ensure_ascii=False) + "\n")


# The host is never called. It must not be the loopback address: the SDK leaves no breadcrumb for calls to its own host.
sentry_sdk.init(dsn="http://local@sentry.invalid/1", transport=FileTransport, server_name="benchmark")
