"""Finishes the HTTP bodies of a recorded event."""

from typing import Any

from crumbs_core.model.draft import Draft
from crumbs_core.parsing.bodies import decode_body
from crumbs_recorder._shared.hidden_fields import MASK

_SIDES = (("request_body", "request_headers", "request_size"), ("response_body", "response_headers", "response_size"))
_VALIDATION_FAILED = 422


def finish_bodies(draft: Draft) -> None:
    """Decode the bytes that the recorder copied, and mask the parameters that the application marked as sensitive."""
    data = draft["data"]
    for body, headers, size in _SIDES:
        if body in data and isinstance(data[body], bytes):
            data[body] = decode_body(data[body], data.get(headers) or {}, data.get(size))
    if draft["kind"] != "http.server":
        return
    names = data.pop("sensitive_parameters", None)
    if names is not None:
        _mask_marked(data, names, draft.setdefault("secrets", []))
    if draft.get("phase") and "request_body" in data:
        draft["unstored"] = data.pop("request_body")  # what the application marks in it is known only at the end


def _mask_marked(data: dict[str, Any], names: list[str], secrets: list[Any]) -> None:
    if isinstance(data.get("request_body"), str):  # it could not be parsed, so the marked values may be anywhere in it
        data["request_body"] = MASK
    elif "request_body" in data:
        data["request_body"] = _mask_parameters(data["request_body"], names, secrets)
    if names and data.get("status_code") == _VALIDATION_FAILED and "response_body" in data:  # it quotes the input
        data["response_body"] = _mask_parameters(data["response_body"], names, secrets)


def _mask_parameters(value: Any, names: list[str], secrets: list[Any]) -> Any:
    """A copy with a mask under each of the names, or under every key if there are none. Adds to `secrets`."""
    if isinstance(value, list):
        return [_mask_parameters(item, names, secrets) for item in value] if names else MASK
    if not isinstance(value, dict):
        return value
    masked = {}
    for key, item in value.items():
        if (key in names or not names) and item not in (None, ""):
            secrets.append(item)
            masked[key] = MASK
        else:
            masked[key] = _mask_parameters(item, names, secrets)
    return masked
