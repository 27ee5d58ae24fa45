"""Builds the request to send from a recorded one and the values that the user gave."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any
from urllib.parse import quote as percent_encoded
from urllib.parse import unquote, unquote_plus

from crumbs_core.errors import CrumbsError
from crumbs_core.model.event import text_of
from crumbs_core.model.kinds import Cache, DbQuery, DbRow, Http, HttpClient
from crumbs_core.model.naming import is_write
from crumbs_core.model.repeats import READING_METHODS, RERUN_HEADER
from crumbs_mcp._admin.rerun.address import Address, recorded_origin, split_origin
from crumbs_mcp._admin.rerun.bodies import Body, body_of
from crumbs_mcp._admin.rerun.gaps import LEFT_OUT, Gap, Supply, has_marker
from crumbs_mcp._render.quoting import name, quote
from crumbs_mcp._runs.run import Run

_HEADER_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]*")
_METHOD = re.compile(r"[A-Z][A-Z-]{2,19}")
_STRAY_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
_PATH_CHARACTERS = "%!$&'()*+,;=:@~"
# These describe the first request's connection, trace or way through proxies.
_NOT_SENT = {
    *("host", "connection", "keep-alive", "content-length", "content-encoding", "transfer-encoding", "te", "expect"),
    *("accept-encoding", "traceparent", "tracestate", "baggage", "sentry-trace", "b3", "x-amzn-trace-id"),
    *("forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-port", "x-real-ip", "via"),
}
_PREFIXES_NOT_SENT = ("proxy-", "crumbs-", "x-b3-", "x-datadog-")
_CACHE_CHECKS = ("if-none-match", "if-modified-since")
_DROPPED_IF_MASKED = ("referer", "user-agent", "origin", "-ip")


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    """The path and the query, percent-encoded."""
    headers: dict[str, str]
    body: Body | None


def build_request(run: Run, address: Address | None, given: Mapping[str, Any], supply: Supply) -> Request:
    """`supply` is asked for each gap that `given` does not fill. No mask is ever a part of the result."""
    recorded = run.operation
    assert isinstance(recorded, Http)
    if not _METHOD.fullmatch(method := recorded.method.upper()) or method == "CONNECT" or not recorded.url:
        raise CrumbsError(
            f"The request {quote(recorded.name, 80)} has no method and URL that can be sent. Send it with your client."
        )

    def value_of(gap: Gap) -> Any:
        return given[gap.name] if gap.name in given else supply(gap)

    target = _target(split_origin(recorded.url)[1], value_of)
    headers = dict(_headers(recorded, address, value_of))
    headers |= {key.removeprefix("header."): value for key, value in given.items() if key.startswith("header.")}
    headers = {key: _header_value(key, value) for key, value in headers.items() if value is not LEFT_OUT}
    return Request(method, target, headers | {RERUN_HEADER: run.bundle.id}, body_of(recorded, value_of, given))


def gaps_of(run: Run) -> list[Gap]:
    """Return all that a recorded request lacks."""
    found: dict[str, Gap] = {}

    def note(gap: Gap) -> str:
        found[gap.name] = gap
        return "x"

    build_request(run, None, {}, note)
    return list(found.values())


def why_it_writes(run: Run) -> str | None:
    """Return why sending a request again may change something, or None if it only reads."""
    method, url = Http.method.of(run.operation).upper(), Http.url.of(run.operation)
    if method not in READING_METHODS:
        return f"is a {name(method)}"
    if "_method=" in unquote(url) or any("-method" in key and "access-control" not in key for key in _recorded(run)):
        return "overrides its method"
    if run.of(DbRow) or any(is_write(query) for query in run.of(DbQuery)):
        return "wrote to the database"
    if any(one.operation in ("change", "delete", "clear") for one in run.of(Cache)):  # a `set` mostly fills a cache
        return "changed a cache or a queue"
    calls = [call for call in run.of(HttpClient) if call.method.upper() not in READING_METHODS]
    return f"sent a {name(calls[0].method.upper())} of its own" if calls else None


def _recorded(run: Run) -> dict[str, Any]:
    return Http.request_headers.of(run.operation)


def _target(url: str, supply: Supply) -> str:
    if "<cut: " in url:
        url = _needed(Gap("url", url), supply)
    path, mark, query = url.partition("?")
    segments = []
    for place, segment in enumerate(path.removeprefix("/").split("/"), 1):
        if has_marker(unquote(segment, "latin-1")):
            segments.append(percent_encoded(_needed(Gap(f"path.{place}", segment), supply), "@"))
        else:
            segments.append(percent_encoded(_STRAY_PERCENT.sub("%25", segment), _PATH_CHARACTERS, errors="replace"))
    return "/" + "/".join(segments) + mark + "&".join(_parameters(query, supply))


def _parameters(query: str, supply: Supply) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for place, pair in enumerate(query.split("&"), 1):
        key, _, value = pair.partition("=")
        seen[key] += 1
        if has_marker(unquote_plus(key, "latin-1")):
            if (whole := supply(Gap(f"query.{place}", pair))) is not LEFT_OUT:
                yield percent_encoded(str(whole), "=")
        elif has_marker(unquote_plus(value, "latin-1")):
            gap = Gap(f"query.{unquote_plus(key)}" + (f".{seen[key]}" if seen[key] > 1 else ""), unquote_plus(value))
            if (given := supply(gap)) is not LEFT_OUT:
                yield f"{_as_query(key)}={percent_encoded(str(given), '')}"
        else:
            yield _as_query(pair)


def _as_query(text: str) -> str:
    return percent_encoded(text, _PATH_CHARACTERS + "/?[]{}|", errors="replace")


def _needed(gap: Gap, supply: Supply) -> str:
    if (value := supply(gap)) is LEFT_OUT:
        raise CrumbsError(f"The URL cannot do without {gap.name}. Give it with `{gap.option}`.")
    return str(value)


def _headers(request: Http, address: Address | None, supply: Supply) -> Iterator[tuple[str, Any]]:
    own_host = recorded_origin(request).partition("://")[2]
    for recorded_key, recorded in request.request_headers.items():
        key, value = recorded_key.lower(), text_of(recorded)
        if key in _NOT_SENT or key.startswith(_PREFIXES_NOT_SENT) or not _HEADER_NAME.fullmatch(key):
            continue
        if key in _CACHE_CHECKS and request.status_code != HTTPStatus.NOT_MODIFIED:
            continue
        if key == "cookie" and not (value := _without_own_cookies(value)):
            continue
        origin, rest = split_origin(value)
        if key in ("origin", "referer") and address and origin and origin.partition("://")[2] == own_host:
            value = address.origin + rest  # a check against forged requests compares them with the host
        if key == "content-type" and value.lower().startswith("multipart/form-data"):
            yield key, "multipart/form-data"  # the body gets a new boundary
        elif not has_marker(value) and value.replace("\t", " ").isprintable():
            yield key, value
        elif not key.endswith(_DROPPED_IF_MASKED):
            yield key, supply(Gap(f"header.{key}", value))
    if request.response_headers.get("content-encoding") == "gzip":  # so that the sizes of the replies compare
        yield "accept-encoding", "gzip"


def _without_own_cookies(cookies: str) -> str:
    return ";".join(one for one in cookies.split(";") if not one.strip().startswith("crumbs_")).strip()


def _header_value(key: str, value: Any) -> str:
    if not _HEADER_NAME.fullmatch(key) or not str(value).replace("\t", " ").isprintable():
        raise CrumbsError(f"The header {quote(key, 60)} cannot be sent. Give a plain name, and a value of one line.")
    return str(value)
