"""The key of a DSN, which stands where other senders give a token."""

from collections.abc import Mapping
from urllib.parse import parse_qsl

from crumbs_ingest.sentry.envelope import json_object


def sentry_key(headers: Mapping[str, str], query_string: bytes) -> str | None:
    """The key in `X-Sentry-Auth`, in `Authorization` or in the query. Header names are in lower case."""
    for name in ("x-sentry-auth", "authorization"):
        for field in headers.get(name, "").replace(",", " ").split():
            if field.startswith("sentry_key="):
                return field.removeprefix("sentry_key=")
    return dict(parse_qsl(query_string.decode("latin-1"))).get("sentry_key")


def envelope_key(start: bytes) -> str | None:
    """The key in the DSN that an envelope's first line names."""
    dsn = (json_object(start.partition(b"\n")[0]) or {}).get("dsn")
    credentials, found, _ = str(dsn).partition("://")[2].partition("@")
    return credentials.partition(":")[0] if found else None
