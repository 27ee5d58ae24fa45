"""The `ai.*` spans of Vercel's AI SDK: a run, the model calls inside it, and the tools."""

from typing import Any

from crumbs_core.model.draft import Draft
from crumbs_core.parsing.llm.items import listed, mapping, parsed, read_messages, read_tools, tool_call
from crumbs_core.parsing.llm.replies import Prompt, Reply
from crumbs_ingest.otlp.agents import agent_span, drop_repeated, model_call, tool_run
from crumbs_ingest.otlp.attributes import take, take_integer
from crumbs_ingest.otlp.spans import OtlpSpan

RANK = -15
"""Before `gen_ai`: the model calls have those attributes too, but their content only under `ai.*`."""

_RUNS = ("ai.generateText", "ai.streamText", "ai.generateObject", "ai.streamObject")
_CALLS = tuple(f"{run}.{step}" for run in _RUNS for step in ("doGenerate", "doStream"))
_ANSWER = ("ai.response.text", "ai.response.object")
_OPERATIONS = (*_RUNS, *_CALLS, "ai.toolCall")


def convert(span: OtlpSpan, draft: Draft) -> list[Draft] | None:
    attributes = span.attributes
    operation = attributes.get("ai.operationId") or span.name
    if operation not in _OPERATIONS:
        return None
    take(attributes, "ai.operationId", "operation.name", "resource.name")
    agent = take(attributes, "ai.telemetry.functionId")
    if operation in _CALLS:
        span.events[:] = [event for event in span.events if not event.name.startswith("ai.stream.")]
        return model_call(span, draft, _prompt(attributes, agent), _reply(attributes))
    if operation == "ai.toolCall":
        arguments = take(attributes, "ai.toolCall.args", "ai.toolCall.input")
        call = tool_call(take(attributes, "ai.toolCall.name"), arguments, take(attributes, "ai.toolCall.id"))
        return tool_run(span, draft, call, _decoded(take(attributes, "ai.toolCall.result", "ai.toolCall.output")))
    agent_span(span, draft, agent, attributes.get("ai.prompt"))
    drop_repeated(span, "ai.prompt", "ai.response.toolCalls", "ai.response.reasoning", *_ANSWER)
    return [draft]


def _prompt(attributes: dict[str, Any], agent: Any) -> Prompt:
    messages = [
        {**message, "content": [_part(part) for part in listed(message.get("content"))]}
        for message in map(mapping, listed(parsed(take(attributes, "ai.prompt.messages"))))
    ]
    data = {
        "agent": agent,
        "provider": take(attributes, "ai.model.provider", "gen_ai.system"),
        "model": take(attributes, "ai.response.model", "gen_ai.response.model", "ai.model.id", "gen_ai.request.model"),
    }
    tools = [parsed(tool) for tool in listed(parsed(take(attributes, "ai.prompt.tools")))]
    return Prompt(read_messages(messages), read_tools(tools), data)


def _reply(attributes: dict[str, Any]) -> Reply:
    calls = listed(parsed(take(attributes, "ai.response.toolCalls")))
    parts = [take(attributes, *_ANSWER), *(_part({**mapping(call), "type": "tool-call"}) for call in calls)]
    reasons = listed(take(attributes, "ai.response.finishReason", "gen_ai.response.finish_reasons"))
    data = {
        "input_tokens": take_integer(
            attributes, "gen_ai.usage.input_tokens", "ai.usage.inputTokens", "ai.usage.promptTokens"
        ),
        "output_tokens": take_integer(
            attributes, "gen_ai.usage.output_tokens", "ai.usage.outputTokens", "ai.usage.completionTokens"
        ),
        "finish_reason": next(iter(reasons), None),
    }
    return Reply(read_messages({"role": "assistant", "content": parts}), data)


def _part(part: Any) -> Any:
    """Return a part of a message in Anthropic's shape, if it is a tool's call or result, and else unchanged."""
    fields = mapping(part)
    tool = {"id": fields.get("toolCallId"), "name": fields.get("toolName")}
    if fields.get("type") == "tool-call":
        return {**tool, "type": "tool_use", "input": fields.get("input", fields.get("args"))}
    if fields.get("type") != "tool-result":
        return part
    output = mapping(fields.get("output"))
    failed = fields.get("isError") or output.get("type") in ("error-text", "error-json", "execution-denied")
    content = output.get("value", fields.get("output", fields.get("result")))
    return {**tool, "type": "tool_result", "content": content, "is_error": failed or None}


def _decoded(result: Any) -> Any:
    """Return a tool's result. The SDK writes it as JSON, so one that is text comes in quotes."""
    if isinstance(result, str) and result.startswith('"'):
        decoded = parsed(f"[{result}]")
        return decoded[0] if isinstance(decoded, list) else result
    return result
