"""Envelopes in the shapes of the newest SDKs, and of those that send transactions."""

import json

TRACE, REQUEST, QUERY, NOW = "cd" * 16, "a1" * 8, "b2" * 8, 1772446504.0
SAMPLED = {"trace": {"sampled": "true"}}
PLACE = {"release": "shop@1.4", "environment": "staging", "server_name": "web-1"}
HTTP = {"method": "POST", "url": "http://shop.test/orders/7", "query_string": "fast=1", "data": {"coupon": "GONE"}}
STATEMENT = "SELECT * FROM coupons WHERE code = ?"


def envelope(*items, header=SAMPLED):
    """Each item is its type, and its payload as bytes or as a JSON value."""
    parts = [json.dumps(header).encode()]
    for kind, payload in items:
        content = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        parts += [json.dumps({"type": kind, "length": len(content)}).encode(), content]
    return b"\n".join(parts)


def error(trace=TRACE, event_id="ab" * 16, **fields):
    frame = {"filename": "shop.py", "lineno": 3, "function": "pay", "in_app": True, "vars": {"code": "'GONE'"}}
    thrown = {"type": "KeyError", "value": "GONE", "mechanism": {"handled": False}, "stacktrace": {"frames": [frame]}}
    crumbs = [
        {"category": "shop", "message": "paying", "level": "info", "timestamp": NOW + 0.011},
        {"category": "redis", "message": "GET 'cart:7'", "timestamp": NOW + 0.02},
        {"category": "query", "message": STATEMENT, "data": {"db.params": ["GONE"]}, "timestamp": NOW + 0.03},
    ]
    return {
        "event_id": event_id,
        "platform": "python",
        "timestamp": NOW + 0.05,
        "request": HTTP,
        **PLACE,
        "contexts": {"trace": {"trace_id": trace, "span_id": REQUEST, "op": "http.server"}},
        "exception": {"values": [thrown]},
        "breadcrumbs": {"values": crumbs},
        **fields,
    }


def transaction(trace=TRACE):
    times = {"start_timestamp": NOW + 0.02, "timestamp": NOW + 0.04, "parent_span_id": REQUEST}
    spans = [
        {"span_id": "c3" * 8, "op": "db.redis", "description": "GET 'cart:7'", "data": {"db.system": "redis"}},
        {"span_id": QUERY, "op": "db", "description": STATEMENT, "data": {"db.system": "sqlite"}},
        {"span_id": "d4" * 8, "op": "http.client", "description": "GET http://bank.test/rates"},
    ]
    root = {"trace_id": trace, "span_id": REQUEST, "op": "http.server", "status": "internal_error"}
    return {
        "type": "transaction",
        "event_id": "ef" * 16,
        "platform": "python",
        "transaction": "/orders/{id}",
        "start_timestamp": NOW,
        "timestamp": NOW + 0.06,
        "request": HTTP,
        **PLACE,
        "contexts": {"trace": root, "response": {"status_code": 500}},
        "spans": [span | times for span in spans],
    }


def typed(attributes):
    return {name: {"type": "string", "value": held} for name, held in attributes.items()}


def span(op, name, attributes, **fields):
    given = {"trace_id": TRACE, "span_id": QUERY, "start_timestamp": NOW, "end_timestamp": NOW + 1, "status": "ok"}
    return given | {"name": name, "attributes": typed({"sentry.op": op, **attributes})} | fields


def logs(trace=TRACE):
    attributes = typed({"sentry.origin": "auto.log.stdlib", "sentry.release": "shop@1.4"})
    record = {"trace_id": trace, "span_id": REQUEST, "timestamp": NOW + 0.012, "level": "info", "body": "paying"}
    return {"items": [record | {"attributes": attributes}]}
