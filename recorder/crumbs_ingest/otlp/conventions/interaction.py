"""Clicks and the like, as OpenTelemetry's instrumentation of user interaction reports them."""

from crumbs_core.model.draft import Draft
from crumbs_ingest.otlp.attributes import take
from crumbs_ingest.otlp.spans import OtlpSpan

RANK = 40

_ACTIONS = frozenset(("click", "dblclick", "submit", "change", "input", "keydown", "keyup", "keypress", "tap"))


def convert(span: OtlpSpan, draft: Draft) -> list[Draft] | None:
    attributes = span.attributes
    action = attributes.get("event_type")
    # `event_type` alone is also a common name for an application's own attribute.
    if not isinstance(action, str) or not (
        action in _ACTIONS or "target_element" in attributes or "target_xpath" in attributes
    ):
        if span.parent or span.kind == "server" or (action := span.name.partition(" ")[0]) not in ("click", "tap"):
            return None
    else:
        del attributes["event_type"]
    data = draft["data"]
    draft["kind"], data["action"] = "ui.action", action
    element, path = take(attributes, "target_element"), take(attributes, "target_xpath", "app.widget.id")
    if target := " ".join(str(part) for part in (str(element or "").lower(), path) if part):
        data["target"] = target
    if text := take(attributes, "target_text", "app.widget.name"):
        data["text"] = str(text)
    if url := take(attributes, "url.full", "http.url"):
        data["url"] = str(url)
    if span.name in ("", action):
        draft["name"] = f'{action} "{text}"' if text else f"{action} {target}".strip()
    return [draft]
