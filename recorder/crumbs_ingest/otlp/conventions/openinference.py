"""OpenInference: model calls, tools, retrievers, agents and the chains between them."""

from typing import Any

from crumbs_core.model.draft import Draft
from crumbs_core.parsing.llm.items import mapping, parsed, read_messages, read_tools, tool_call
from crumbs_core.parsing.llm.replies import Prompt, Reply, read_reply
from crumbs_ingest.otlp.agents import agent_span, model_call, retrieval, take_list, tool_run
from crumbs_ingest.otlp.attributes import take, take_integer, take_prefixed
from crumbs_ingest.otlp.spans import OtlpSpan

RANK = -20

_LONGEST_INNER_VALUE = 2000
"""Each link of a chain is given the whole conversation, which the model calls hold once."""
SIGNS = frozenset(("openinference.span.kind",))


def convert(span: OtlpSpan, draft: Draft) -> list[Draft] | None:
    attributes = span.attributes
    kind = str(take(attributes, "openinference.span.kind") or "").upper()
    if not kind:
        return None
    take(attributes, "input.mime_type", "output.mime_type")
    given, returned = take(attributes, "input.value"), take(attributes, "output.value")
    if kind == "LLM":
        return model_call(span, draft, _prompt(attributes, given), _reply(attributes, returned))
    if kind == "TOOL":
        result = mapping(parsed(returned))
        result = mapping(result.get("data")) or result
        if "tool_call_id" in result and "content" in result:  # LangChain gives its whole message
            returned = result["content"]
        call_id = take(attributes, "tool.id", "tool_call.id") or result.get("tool_call_id")
        return tool_run(span, draft, tool_call(take(attributes, "tool.name") or span.name, given, call_id), returned)
    if kind == "RETRIEVER":
        found = [take_prefixed(entry, "document.") for entry in take_list(attributes, "retrieval.documents")]
        documents = [{"text" if key == "content" else key: parsed(held) for key, held in d.items()} for d in found]
        return retrieval(draft, given, documents or returned)
    data = draft["data"]
    if kind == "AGENT":
        agent_span(span, draft, take(attributes, "agent.name"), given)
    take_list(attributes, "llm.input_messages")
    for key, held in (("input", given), ("output", returned)):
        if held is not None:
            whole = not span.parent or len(str(held)) <= _LONGEST_INNER_VALUE
            data[key] = parsed(held) if whole else f"<{len(str(held))} characters left out>"
    return [draft]


def _prompt(attributes: dict[str, Any], given: Any) -> Prompt:
    messages = _messages(attributes, "llm.input_messages", "user", given)
    tools = [parsed(entry.get("tool.json_schema")) for entry in take_list(attributes, "llm.tools")]
    if settings := mapping(parsed(attributes.get("llm.invocation_parameters"))):
        attributes["llm.invocation_parameters"] = {key: held for key, held in settings.items() if key != "tools"}
    data = {
        "agent": take(attributes, "agent.name"),
        "provider": take(attributes, "llm.provider", "llm.system"),
        "model": take(attributes, "llm.model_name"),
        "prompt_version": take(attributes, "llm.prompt_template.version"),
    }
    return Prompt(read_messages(messages), read_tools(tools), data)


def _reply(attributes: dict[str, Any], returned: Any) -> Reply:
    take(attributes, "llm.token_count.total")
    raw = read_reply({**mapping(parsed(returned)), "usage": None})  # often only the vendor's JSON says how it ended
    data = {
        "input_tokens": take_integer(attributes, "llm.token_count.prompt"),
        "output_tokens": take_integer(attributes, "llm.token_count.completion"),
        "finish_reason": take(attributes, "llm.finish_reason") or raw.data["finish_reason"],
        "refusal": any(item.data.get("refusal") for item in raw.items) or None,
    }
    return Reply(read_messages(_messages(attributes, "llm.output_messages", "assistant", returned)), data)


def _messages(attributes: dict[str, Any], name: str, role: str, raw: Any) -> list[dict[str, Any]]:
    """In OpenAI's shape. The raw value stands in where the messages are not listed."""
    messages = []
    for entry in take_list(attributes, name):
        fields = take_prefixed(entry, "message.")
        parts = [take_prefixed(part, "message_content.") for part in take_list(fields, "contents")]
        calls = [
            {"id": call.get("tool_call.id"), "function": take_prefixed(call, "tool_call.function.")}
            for call in take_list(fields, "tool_calls")
        ]
        messages.append({"role": role, "content": parts, **fields, "tool_calls": calls})
    return messages or mapping(parsed(raw)).get("messages") or [{"role": role, "content": raw}]
