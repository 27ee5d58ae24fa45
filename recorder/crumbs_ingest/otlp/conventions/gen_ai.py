"""OpenTelemetry's `gen_ai.*`: model calls, tools, retrievals and agents, with content in its new and older forms."""

from typing import Any

from crumbs_core.model.draft import Draft
from crumbs_core.parsing.llm.items import listed, mapping, parsed, read_messages, read_tools, tool_call
from crumbs_core.parsing.llm.replies import Prompt, Reply
from crumbs_ingest.otlp.agents import agent_span, drop_repeated, model_call, retrieval, take_list, tool_run
from crumbs_ingest.otlp.attributes import take, take_integer
from crumbs_ingest.otlp.spans import OtlpSpan

RANK = -10

_CALLS = ("chat", "text_completion", "generate_content")
_MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
SIGNS = frozenset(("gen_ai.operation.name", "gen_ai.request.model"))


def convert(span: OtlpSpan, draft: Draft) -> list[Draft] | None:
    attributes = span.attributes
    operation = attributes.get("gen_ai.operation.name")
    if operation is None and "gen_ai.request.model" in attributes and "embed" not in span.name.lower():
        operation = "chat"
    if operation not in (*_CALLS, "execute_tool", "retrieval", "invoke_agent", "invoke_workflow"):
        return None
    take(attributes, "gen_ai.operation.name")
    if conversation := take(attributes, "gen_ai.conversation.id"):
        draft.setdefault("session", str(conversation))
    agent = take(attributes, "gen_ai.agent.name")
    if operation in _CALLS:
        return model_call(span, draft, _prompt(span, agent), _reply(span))
    if operation == "execute_tool":
        name = take(attributes, "gen_ai.tool.name") or span.name.removeprefix("execute_tool ")
        arguments = take(attributes, "gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args")
        output = take(attributes, "gen_ai.tool.call.result", "gcp.vertex.agent.tool_response")
        return tool_run(span, draft, tool_call(name, arguments, take(attributes, "gen_ai.tool.call.id")), output)
    if operation == "retrieval":
        query = take(attributes, "gen_ai.retrieval.query.text")
        return retrieval(draft, query, take(attributes, "gen_ai.retrieval.documents"))
    agent_span(span, draft, agent, attributes.get("gen_ai.input.messages"))
    drop_repeated(span, "gen_ai.system_instructions", "gen_ai.input.messages", "gen_ai.output.messages")
    return [draft]


def _prompt(span: OtlpSpan, agent: Any) -> Prompt:
    attributes = span.attributes
    system = {"role": "system", "content": parsed(take(attributes, "gen_ai.system_instructions"))}
    messages = _messages(span, "gen_ai.input.messages", "gen_ai.prompt", "user", _MESSAGE_EVENTS)
    data = {
        "agent": agent,
        "provider": take(attributes, "gen_ai.provider.name", "gen_ai.system"),
        "model": take(attributes, "gen_ai.response.model", "gen_ai.request.model"),
        "prompt_version": take(attributes, "gen_ai.prompt.version"),
    }
    tools = parsed(take(attributes, "gen_ai.tool.definitions")) or take_list(attributes, "llm.request.functions")
    return Prompt(read_messages([system, *messages]), read_tools(tools), data)


def _reply(span: OtlpSpan) -> Reply:
    """Of several choices, the first is the answer."""
    attributes = span.attributes
    events = {"gen_ai.choice": "assistant"}
    messages = _messages(span, "gen_ai.output.messages", "gen_ai.completion", "assistant", events)[:1]
    reasons = listed(parsed(take(attributes, "gen_ai.response.finish_reasons", "gen_ai.response.finish_reason")))
    reasons = reasons or [message.get("finish_reason") for message in messages]
    data = {
        "input_tokens": take_integer(attributes, "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"),
        "output_tokens": take_integer(attributes, "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"),
        "finish_reason": next(iter(reasons), None),
    }
    return Reply(read_messages(messages), data)


def _messages(span: OtlpSpan, name: str, old_name: str, role: str, events: dict[str, str]) -> list[dict[str, Any]]:
    """From one attribute, from numbered attributes, or from the span's events."""
    whole = listed(parsed(take(span.attributes, name, old_name)))
    numbered = [
        {**entry, "tool_calls": take_list(entry, "tool_calls")} for entry in take_list(span.attributes, old_name)
    ]
    told = [_event_message(events[event.name], event.attributes) for event in span.events if event.name in events]
    span.events[:] = [event for event in span.events if event.name not in events]
    return [{"role": role, **(mapping(entry) or {"content": entry})} for entry in whole or numbered or told]


def _event_message(role: str, attributes: dict[str, Any]) -> dict[str, Any]:
    fields = {**attributes, **mapping(parsed(attributes.get("message")))}
    calls = [parsed(call) for call in listed(parsed(fields.get("tool_calls")))]
    return {"role": role, "tool_call_id": fields.get("id"), **fields, "tool_calls": calls}
