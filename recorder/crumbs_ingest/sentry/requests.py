"""The request and the person that an error or a transaction names."""

from typing import Any
from urllib.parse import urlencode, urlsplit

from crumbs_core.parsing.bodies import decode_body
from crumbs_core.parsing.loose_values import number, text
from crumbs_ingest.sentry.values import mapping, present
from crumbs_recorder._shared.http import header_dict
from crumbs_recorder._shared.snapshot import snapshot

_ADDRESS_HEADERS = ("forwarded", "forwarded-for", "-ip", "-ipv6", "-addr", "-address")
_REPEATED_TAGS = ("user", "http.status_code", "server_name")
_STANDARD_CONTEXTS = {
    *("trace", "response", "runtime", "os", "device", "app", "culture", "gpu", "browser", "client_os"),
    *("cloud_resource", "otel", "profile", "replay"),
}


def request_data(event: dict[str, Any]) -> dict[str, Any]:
    """The data of an `http.server` event, or nothing. A page's request has no method, and only gives its address."""
    request = mapping(event.get("request"))
    if not (method := text(request.get("method")).upper()):
        return {}
    try:
        address = urlsplit(text(request.get("url"), 4000))
    except ValueError:
        address = urlsplit("")
    given_query = request.get("query_string")
    query = text(given_query).lstrip("?") or urlencode(mapping(given_query)) or address.query
    route = text(event.get("transaction")).removeprefix(f"{method} ")
    is_route = route.startswith("/") and mapping(event.get("transaction_info")).get("source") != "url"
    headers = without_addresses(header_dict(mapping(request.get("headers")).items()))
    response = mapping(mapping(event.get("contexts")).get("response"))
    return present(
        {
            "method": method,
            "url": f"{address.path or '/'}?{query}".removesuffix("?"),
            "route": route if is_route else None,
            "status_code": int(number(response.get("status_code")) or 0) or None,
            "request_headers": headers,
            "request_body": body_of(request.get("data"), headers),
        }
    )


def without_addresses(headers: dict[str, str]) -> dict[str, str]:
    """Redaction keeps IP addresses, but those that proxies put in these headers are a person's."""
    return {name: held for name, held in headers.items() if not name.endswith(_ADDRESS_HEADERS)}


def request_name(data: dict[str, Any]) -> str:
    return f"{data['method']} {data.get('route') or data.get('url', '').partition('?')[0]}".strip()


def body_of(given: Any, headers: dict[str, str]) -> Any:
    """The server gives a form as pairs, in which redaction would not see the names of its fields."""
    if isinstance(given, str):
        return decode_body(text(given).encode(), headers) if given else None
    is_pairs = isinstance(given, list) and all(isinstance(p, list) and len(p) == 2 and text(p[0]) for p in given)
    return snapshot(mapping(given) if is_pairs else given)


def noted(event: dict[str, Any]) -> dict[str, Any]:
    """What the application said about its work: the user, the tags, and extra values."""
    tags, extra = mapping(event.get("tags")), mapping(event.get("extra"))
    return present(
        {
            "user": present(mapping(event.get("user")) | {"ip_address": None}),
            "tags": {key: tag for key, tag in tags.items() if key not in event and key not in _REPEATED_TAGS},
            "extra": {key: held for key, held in extra.items() if key not in ("sys.argv", "asctime")},
            **{key: held for key, held in mapping(event.get("contexts")).items() if key not in _STANDARD_CONTEXTS},
        }
    )
