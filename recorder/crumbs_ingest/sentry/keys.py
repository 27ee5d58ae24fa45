"""The key of a DSN, which stands where other senders give a token."""

from collections.abc import Mapping
from urllib.parse import parse_qsl


def sentry_key(headers: Mapping[str, str], query_string: bytes) -> str | None:
    """The key in `X-Sentry-Auth`, in `Authorization` or in the query. Header names are in lower case."""
    for name in ("x-sentry-auth", "authorization"):
        for field in headers.get(name, "").replace(",", " ").split():
            if field.startswith("sentry_key="):
                return field.removeprefix("sentry_key=")
    return dict(parse_qsl(query_string.decode("latin-1"))).get("sentry_key")
