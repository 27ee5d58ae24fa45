"""Calls a server's `/v1/store` routes with one token."""

import gzip
import ssl
import weakref
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Literal
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import orjson
import urllib3
from urllib3.exceptions import HTTPError, MaxRetryError, NameResolutionError, NewConnectionError, ProtocolError

from crumbs_core.model.event import mapping_of, text_of
from crumbs_core.storage.remote import errors
from crumbs_core.storage.remote.address import server_url
from crumbs_core.storage.remote.protocol import CLIENT_IS_NEWER, PREFIX, VERSION, VERSION_HEADER

Scope = Literal["read", "write"]

CONNECT_SECONDS, REPLY_SECONDS = 5.0, 60.0
MAX_REPLY = 2**30
_COMPRESSED_FROM = 1000
_PIECE = 2**16
_KEPT_CONNECTIONS = 16


class Connection:
    """Keeps its sockets open between calls, and threads may share it. Every failure is a `RemoteError`.

    It follows no redirect, so a token goes only to the host that was named. Certificates are checked against the
    system's, or against `$SSL_CERT_FILE`. An https URL is reached through `$HTTPS_PROXY`, if that applies.
    """

    def __init__(self, url: str, token: str | None, scope: Scope, *, timeout: float = REPLY_SECONDS) -> None:
        """Connects to nothing yet. `timeout` is how long the server may stay silent."""
        self.url = server_url(url)
        self._token, self._scope = (token or "").strip(), scope
        self._variable = f"CRUMBS_{scope.upper()}_TOKEN"
        self._timeout = urllib3.Timeout(connect=min(CONNECT_SECONDS, timeout), read=timeout)
        self._pool = _pool(self.url)
        weakref.finalize(self, self._pool.clear)

    def close(self) -> None:
        self._pool.clear()

    def post(self, name: str, body: bytes, *, media_type: str = "application/json") -> bytes:
        """Return the whole reply. A call may arrive twice, so repeating it must change nothing."""
        reply = bytearray()
        for piece in self.stream(name, body, media_type=media_type):
            reply += piece
            if len(reply) > MAX_REPLY:
                raise errors.NotCrumbs(f"The reply from {self.url} has more than {MAX_REPLY >> 20} MiB. Ask for less.")
        return bytes(reply)

    def stream(self, name: str, body: bytes, *, media_type: str = "application/json") -> Generator[bytes, None, None]:
        """As `post`, but yield the reply in pieces as they come."""
        with self._reaching(), closing(self._send(name, body, media_type)) as reply:
            if reply.status != 200 or VERSION_HEADER not in reply.headers:
                raise self._refusal(reply)
            yield from reply.stream(_PIECE, decode_content=True)

    def _send(self, name: str, body: bytes, media_type: str) -> urllib3.BaseHTTPResponse:
        headers = {"content-type": media_type, "accept-encoding": "gzip", VERSION_HEADER: str(VERSION)}
        if self._token:
            if not (self._token.isascii() and self._token.isprintable()):
                raise errors.WrongToken(f"{self._variable} holds characters that no token has. Copy the token again.")
            headers["authorization"] = f"Bearer {self._token}"
        if len(body) >= _COMPRESSED_FROM:
            body, headers["content-encoding"] = gzip.compress(body, 1), "gzip"

        def send() -> urllib3.BaseHTTPResponse:
            return self._pool.urlopen(
                "POST",
                self.url + PREFIX + name,
                body=body,
                headers=headers,
                timeout=self._timeout,
                retries=False,
                redirect=False,
                preload_content=False,
            )

        with suppress(ProtocolError):  # the server closed an idle connection just as it was used again
            return send()
        return send()

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (HTTPError, OSError) as error:
            raise errors.Unreachable(f"Cannot reach the Crumbs server at {self.url}: {_reason(error)}") from error

    def _refusal(self, reply: urllib3.BaseHTTPResponse) -> errors.RemoteError:
        status, said, server = reply.status, self._message(reply), f"The Crumbs server at {self.url}"
        if status == 401 and (said or not self._token):
            problem = f"does not know the token in {self._variable}" if self._token else f"needs {self._variable}"
            command = f"`crumbs token create --scope {self._scope}`"
            return errors.WrongToken(f"{server} {problem}. Whoever runs the server makes a token with {command}.")
        if status == 403 and said and self._token:
            other = "write" if self._scope == "read" else "read"
            return errors.WrongScope(
                f"{server} needs a {self._scope} token, and {self._variable} holds a {other} token."
            )
        if status in (408, 429) or status >= 500:
            wait = reply.headers.get("retry-after", "")
            message = f"{server} cannot answer now ({status}). {said or 'Try again soon.'}"
            return errors.Busy(message, float(wait) if wait.isascii() and wait.isdigit() else None, status)
        has_no_route = status == 404 and said.startswith("Crumbs ")
        if status == CLIENT_IS_NEWER or (has_no_route and not urlsplit(self.url).path):
            return errors.ServerTooOld(f"{server} is of an older release than this Crumbs. Upgrade the server.")
        if has_no_route:
            return errors.NotCrumbs(f"{server} has no such route. Check the path in CRUMBS_URL, or upgrade the server.")
        if status == 413 or (said and status in (400, 403, 409, 415, 421, 422)):
            return errors.Rejected(f"{server} refused the request ({status}). {said}".strip(), status)
        if target := reply.get_redirect_location():
            where = self._printable(target.partition("?")[0].partition(PREFIX)[0])
            return errors.NotCrumbs(f"{self.url} redirects to {where}. If that is the server, put it in CRUMBS_URL.")
        return errors.NotCrumbs(f"{self.url} answers ({status}), but not as a Crumbs server does. Check CRUMBS_URL.")

    def _message(self, reply: urllib3.BaseHTTPResponse) -> str:
        try:
            refusal = orjson.loads(reply.read(_PIECE, decode_content=True))
        except orjson.JSONDecodeError:
            return ""
        return self._printable(text_of(mapping_of(refusal).get("message")))

    def _printable(self, text: str) -> str:
        """A proxy may echo the request's headers."""
        return errors.printable(text.replace(self._token, "<token>") if self._token else text)


def _pool(url: str) -> urllib3.PoolManager:
    parts = urlsplit(url)
    if parts.scheme == "https" and (proxy := getproxies().get("https")) and not proxy_bypass(parts.netloc):
        try:
            address = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
            login = urllib3.make_headers(proxy_basic_auth=address.auth and unquote(address.auth))
            return urllib3.ProxyManager(address.url, proxy_headers=login, maxsize=_KEPT_CONNECTIONS)
        except (HTTPError, ValueError):
            raise errors.Unreachable(f"Cannot reach {url}: HTTPS_PROXY is not the URL of an HTTP proxy.") from None
    return urllib3.PoolManager(maxsize=_KEPT_CONNECTIONS)


def _reason(error: BaseException) -> str:
    """Return the cause and the next step."""
    error = error.reason or error if isinstance(error, MaxRetryError) else error
    cause = error.args[0] if error.args else None
    if isinstance(cause, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({cause.verify_message}). SSL_CERT_FILE can name your own authority's."
    if isinstance(error, urllib3.exceptions.SSLError):
        return "it does not speak TLS. Check whether CRUMBS_URL should begin with http://."
    if isinstance(error, urllib3.exceptions.ProxyError):
        return "the proxy in HTTPS_PROXY does not connect to it. NO_PROXY names the hosts that need no proxy."
    if isinstance(error, NameResolutionError):
        reason = "its name is not known"
    elif isinstance(error, NewConnectionError):
        reason = str(getattr(error.__cause__, "strerror", None) or "no connection").lower()
    elif isinstance(error, urllib3.exceptions.TimeoutError | TimeoutError):
        reason = "it did not answer in time"
    else:
        reason = "the connection broke"
    return f"{reason}. Check CRUMBS_URL, your network, and that the server is running."
