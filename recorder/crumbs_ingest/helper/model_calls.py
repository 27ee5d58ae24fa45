"""Turns the raw model calls and tool runs that a recorder copies into an agent's events.

`recorder/spec/model-calls.md` describes what comes in, and what a helper that was restarted makes of it.
"""

from collections import OrderedDict
from typing import Any, NamedTuple, cast

from crumbs_core.model.draft import Draft
from crumbs_core.parsing.llm.conversations import MAX_ITEMS, Conversation, Conversations, Fields, result_id
from crumbs_core.parsing.llm.endings import ending_of
from crumbs_core.parsing.llm.items import digest, tool_result
from crumbs_core.parsing.llm.replies import Prompt, read_prompt
from crumbs_core.parsing.llm.responses import read_response
from crumbs_recorder._shared.recent import remember
from crumbs_recorder._shared.snapshot import MODEL_CONTENT, plain_text, snapshot

_MAX_CALLS = 10_000
_INHERITED = ("cid", "session", "service", "secrets")


class _OpenCall(NamedTuple):
    conversation: Conversation
    vendor_conversation: str
    fields: Fields
    """The `name`, `parent`, `links` and `data` that the request gave the `llm.call`."""


class ModelCalls:
    """Follows the conversations of one application, whose events must be given in the order of its queue."""

    def __init__(self) -> None:
        self._bundles: OrderedDict[str, Conversations] = OrderedDict()
        self._open: OrderedDict[str, _OpenCall] = OrderedDict()
        self._tool_call_ids: OrderedDict[str, str] = OrderedDict()
        """For the id that the recorder gave a tool's run, the id of the model's `tool.call` that it answers."""

    def expand(self, draft: Draft) -> list[Draft]:
        """Return the events that an event with `raw` holds. Any other event is passed on."""
        event = cast(Fields, draft)
        if self._tool_call_ids:
            self._point_at_tool_calls(event)
        raw = event.pop("raw", None)
        return [draft] if raw is None else cast(list[Draft], self._expand(event, raw))

    def _expand(self, event: Fields, raw: dict[str, Any]) -> list[Fields]:
        match event["kind"]:
            case "llm.call":
                return self._model_call(event, raw)
            case "tool.call":
                return [self._tool_call(event, raw.get("call_id"))]
            case "tool.result":
                return [_tool_result(event)]
            case _:
                return [_failed_turn(event, raw["response"])]

    def _model_call(self, event: Fields, raw: dict[str, Any]) -> list[Fields]:
        call, given = self._open.get(event["id"]), list[Fields]()
        if call is None:
            call, given = self._begin(event, raw["request"])
        if event.get("phase") == "start":
            remember(self._open, event["id"], call, _MAX_CALLS)
            return [*given, event | call.fields]
        self._open.pop(event["id"], None)
        reply, status = read_response(raw["response"])
        data = call.fields["data"] | snapshot({k: v for k, v in reply.data.items() if v not in (None, "")})
        if ending_of(data) in ("refused", "filtered") or any(item.data.get("refusal") for item in reply.items):
            data["refusal"] = True
        finished = event | call.fields | {"data": data, "status": status}
        if raw["request"] is None:
            finished["name"] = str(data.get("model", "model"))
        call.conversation.failed = status != "ok" or ending_of(data) is not None
        output = call.conversation.answer(reply, call.vendor_conversation if status == "ok" else "")
        ended = event["ts"] + (event.get("duration_ms") or 0) / 1000
        gaps = [_gap(event)] if raw["response"].get("cut") else []
        return [*given, finished, *(_child(event, item, ended) for item in output), *gaps]

    def _begin(self, event: Fields, request: dict[str, Any] | None) -> tuple[_OpenCall, list[Fields]]:
        """Read a request. Return the call, and the events for the messages that are new in it."""
        prompt = Prompt([], {}, {"unrecorded_context": True}) if request is None else read_prompt(request)
        prompt.data |= {key: value for key, value in event["data"].items() if value is not None}
        bundle = self._bundle(event["cid"])
        retried = next((one for one in bundle.recent if one.call == event["data"].get("retry_of")), None)
        conversation, given, fields = bundle.ask(event["id"], prompt, event.get("parent"), retried)
        fields["data"] = snapshot({k: v for k, v in fields["data"].items() if v is not None}, MODEL_CONTENT)
        fields["name"] = str(fields["data"].get("model", "model"))
        fields["links"] += event.get("links") or []
        return _OpenCall(conversation, prompt.conversation, fields), [_child(event, i, event["ts"]) for i in given]

    def _bundle(self, cid: str) -> Conversations:
        """Return a bundle's conversations, and forget those of the oldest bundles beyond the limits."""
        bundle = self._bundles.get(cid) or Conversations(cid)
        remember(self._bundles, cid, bundle)
        excess = sum(other.size for other in self._bundles.values()) - MAX_ITEMS
        while excess > 0 and len(self._bundles) > 1:
            excess -= self._bundles.popitem(last=False)[1].size
        return bundle

    def _tool_call(self, event: Fields, call_id: str | None) -> Fields:
        """A run that a model asked for takes the id of that `tool.call`, so the store keeps only the model's."""
        bundle = self._bundles.get(event["cid"])
        asked = bundle.take_tool_call(event["name"], call_id) if bundle else None
        if asked is None:
            return event
        remember(self._tool_call_ids, event["id"], asked, _MAX_CALLS)
        return event | {"id": asked}

    def _point_at_tool_calls(self, event: Fields) -> None:
        if event.get("parent") in self._tool_call_ids:
            event["parent"] = self._tool_call_ids[event["parent"]]
        for link in event.get("links") or ():
            link["id"] = self._tool_call_ids.get(link["id"], link["id"])


def _tool_result(event: Fields) -> Fields:
    data = event["data"] | tool_result(event["name"], event["data"]["output"], None).data
    return event | {"id": result_id(event["parent"]), "data": snapshot(data, MODEL_CONTENT)}


def _failed_turn(event: Fields, response: dict[str, Any]) -> Fields:
    reply, _ = read_response(response)
    return event | {"data": event["data"] | {"error": snapshot(reply.data["error"])}}


def _child(call: Fields, item: Fields, time: float) -> Fields:
    bounded = {"name": plain_text(item["name"]), "data": snapshot(item["data"], MODEL_CONTENT), "ts": time}
    return {key: call[key] for key in _INHERITED if key in call} | item | bounded


def _gap(event: Fields) -> Fields:
    gap = {"id": digest("gap", event["id"]), "kind": "gap", "name": "events lost", "parent": event["id"]}
    return _child(event, gap | {"data": {"reason": "the middle of a long reply was dropped", "lost": 1}}, event["ts"])
