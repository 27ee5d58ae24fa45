"""Checks the URL of a server."""

from urllib.parse import urlsplit

from crumbs_core.errors import StoreError

_EXAMPLE = "such as https://crumbs.example.com"


def server_url(given: str) -> str:
    """Return the URL without a final slash. The `StoreError` for a bad one never repeats it: it may hold a password."""
    url = given.strip()
    scheme, separator, _ = url.lower().partition("://")
    if separator and scheme.startswith("postgres"):
        raise StoreError(
            f"CRUMBS_URL is a database's URL, but it takes that of a `crumbs serve`, {_EXAMPLE}. "
            "The database's URL goes to the server: `crumbs serve --database URL`."
        )
    if scheme not in ("http", "https") or not separator:
        raise StoreError(
            f"CRUMBS_URL must begin with http:// or https://, and name a `crumbs serve`, {_EXAMPLE}. "
            "A folder goes in CRUMBS_DIR."
        )
    try:
        parts = urlsplit(url)
        is_valid = parts.hostname and parts.port != 0 and url.isprintable() and " " not in url
    except ValueError:
        is_valid = False
    if not is_valid:
        raise StoreError(f"CRUMBS_URL has no valid host and port. It takes a server's URL, {_EXAMPLE}.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise StoreError(
            f"CRUMBS_URL takes only the server's address, {_EXAMPLE}, with no user, password or query. "
            "A token goes in CRUMBS_READ_TOKEN or CRUMBS_WRITE_TOKEN."
        )
    return f"{scheme}://{parts.netloc}{parts.path.rstrip('/')}"
