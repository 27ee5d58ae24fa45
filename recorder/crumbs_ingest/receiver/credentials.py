"""Where a request has its token."""

from starlette.datastructures import Headers

from crumbs_ingest.sentry.keys import sentry_key


def bearer(authorization: str) -> str | None:
    """The token in the value of an `Authorization` header."""
    scheme, _, given = authorization.strip().partition(" ")
    return (given.strip() or None) if scheme.lower() == "bearer" else None


def sender_token(headers: Headers, query_string: bytes) -> str | None:
    """Only a sender may give its token as a DSN's key, since that can stand in a URL, which proxies log."""
    return bearer(headers.get("authorization", "")) or sentry_key(headers, query_string)
