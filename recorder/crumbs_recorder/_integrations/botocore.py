"""Calls to AWS through boto3 or botocore. A call is recorded above its signing, so no header or credential is seen."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from crumbs_recorder._core.frames import caller
from crumbs_recorder._core.spans import Span
from crumbs_recorder._execution.exceptions import error_text
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch, when_imported
from crumbs_recorder._shared import real
from crumbs_recorder._shared.hidden_fields import MASK
from crumbs_recorder._shared.snapshot import Limits, plain_text, snapshot

_LIMITS = Limits(depth=12, items=50, text=2_000, total=16_000)
_CREDENTIAL = re.compile(
    r"(?i)secret(?:string|binary|accesskey)|accesskeyid|password|plaintext|(?:session|access)token"
)
_TERM = re.compile(r"[#:]?\w+")
_NOT_ATTRIBUTES = ("AND", "BETWEEN", "IN")
_PLAIN_PARTS = ("engine", "host", "port", "dbname", "database", "username", "user", "region")
_SHORTEST_SECRET = 8
_REFUSED = (401, 403, 429)


def install(botocore: Any) -> None:
    when_imported("botocore.client", lambda module: patch(module.BaseClient, "_make_api_call")(_call))


def _call(original: Any, client: Any, /, operation_name: Any, api_params: Any) -> Any:
    span = _begin(client, operation_name, api_params)
    try:
        result = original(client, operation_name, api_params)
    except BaseException as error:
        if span:
            _finish(span, client, getattr(error, "response", None), error)
        raise
    if span:
        _finish(span, client, result, None)
    return result


@guarded
def _begin(client: Any, operation: str, parameters: Any) -> Span:
    model, secrets = client.meta.service_model, list[str]()
    data = {"api": plain_text(model.service_name), "operation": plain_text(operation)}
    data["url"] = plain_text(str(client.meta.endpoint_url))
    if parameters:
        shape = model.operation_model(operation).input_shape
        data["request_body"] = _name_placeholders(_masked(snapshot(parameters, _LIMITS), shape, "", secrets))
    if line := caller():
        data["caller"] = line
    return Span("http.client", f"{data['api']}.{data['operation']}", data, secrets=secrets)


@guarded
def _finish(span: Span, client: Any, reply: Any, error: BaseException | None) -> None:
    """An error such as `NoSuchKey` is an answer, which the application may well expect. A lack of rights is not."""
    data, reply = span.data, reply if type(reply) is dict else {}
    metadata = reply.get("ResponseMetadata") or {}
    if code := metadata.get("HTTPStatusCode"):
        data["status_code"] = snapshot(code)
    if retries := metadata.get("RetryAttempts"):
        data["retries"] = snapshot(retries)
    if error is not None:
        data["error"] = error_text(error)
        is_denied = code in _REFUSED or any(word in data["error"] for word in ("AccessDenied", "Throttl"))
        span.finish("ok" if code and code < 500 and not is_denied else "error")
        return
    with guarded:
        if result := {name: value for name, value in reply.items() if name != "ResponseMetadata"}:
            shape = client.meta.service_model.operation_model(data["operation"]).output_shape
            data["response_body"] = _masked(snapshot(result, _LIMITS), shape, "", span.event["secrets"])
    span.finish()


def _masked(value: Any, shape: Any, name: str, secrets: list[str]) -> Any:
    """Mask in a copy what the service's own model calls sensitive. Credentials are also added to `secrets`."""
    is_credential = type(value) is str and _CREDENTIAL.fullmatch(name) is not None
    if is_credential or (shape is not None and shape.metadata.get("sensitive")):
        if type(value) is str and len(value) >= _SHORTEST_SECRET and (is_credential or name == "Value"):
            secrets += [value, *_parts_of_secret(value)]
        return MASK
    kind = shape and shape.type_name
    if kind == "blob" and type(value) is str:  # a file, whose values have names only if it is JSON
        size, _, content = value.partition("> ") if value.startswith("<") else ("", "", value)
        if not content.startswith(("{", "[")):
            return f"{size.rstrip('>')}>" if size.rstrip(">")[1:].removesuffix(" bytes").isdigit() else "<content>"
    if type(value) is dict:
        members = shape.members if kind == "structure" else {}
        return {
            key: _masked(item, shape.value if kind == "map" else members.get(key), key, secrets)
            for key, item in value.items()
        }
    if type(value) is list:
        return [_masked(item, shape.member if kind == "list" else None, name, secrets) for item in value]
    return value


def _parts_of_secret(secret: str) -> list[str]:
    """A stored secret is often JSON, of which the application goes on to use one field."""
    parts = []
    if secret.startswith("{"):
        with suppress(ValueError):
            parts = [part for name, part in real.json_loads(secret).items() if name.lower() not in _PLAIN_PARTS]
    return [part for part in parts if type(part) is str and len(part) >= _SHORTEST_SECRET]


def _name_placeholders(value: Any) -> Any:
    """Add its attribute's name to each of DynamoDB's placeholders, as in `:p for password`, for redaction to read."""
    if type(value) is list:
        return list(map(_name_placeholders, value))
    if type(value) is not dict:
        return value
    given, names = value.get("ExpressionAttributeValues"), value.get("ExpressionAttributeNames") or {}
    if type(given) is not dict:
        return {field: _name_placeholders(item) for field, item in value.items()}
    labels, attribute = {}, ""
    for term in _TERM.findall(" ".join(str(item) for field, item in value.items() if field.endswith("Expression"))):
        if term.startswith(":"):
            labels[term] = f"{term} for {attribute}"
        elif term.upper() not in _NOT_ATTRIBUTES:
            attribute = names.get(term, term)
    return {**value, "ExpressionAttributeValues": {labels.get(term, term): item for term, item in given.items()}}
