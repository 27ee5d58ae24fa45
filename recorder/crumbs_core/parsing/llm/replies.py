"""What was asked of a model and what it answered, from the JSON of Chat Completions, Responses and Messages."""

from dataclasses import dataclass, field
from typing import Any

from crumbs_core.parsing.llm.items import Item, listed, mapping, read_message, read_messages, read_tools


@dataclass
class Prompt:
    """A request. `data` holds fields of the `llm.call`."""

    items: list[Item]
    tools: dict[str, Any]
    data: dict[str, Any]
    continues: str = ""
    """The earlier response or conversation whose items the vendor puts before these."""
    conversation: str = ""
    """The conversation to which the vendor adds these items and the answer."""


@dataclass
class Reply:
    """An answer, or as much of one as came. `data` holds fields of the `llm.call`."""

    items: list[Item] = field(default_factory=list)
    data: dict[str, Any] = field(default_factory=dict)
    id: str = ""


def read_prompt(body: dict[str, Any]) -> Prompt:
    system = read_message({"role": "system", "content": body.get("system") or body.get("instructions")})
    items = [*system, *read_messages(body.get("messages", body.get("input")))]
    data = {"model": body.get("model")}
    if stored := mapping(body.get("prompt")):
        data["prompt_version"] = "@".join(str(stored[key]) for key in ("id", "version") if stored.get(key))
    conversation = str(mapping(body.get("conversation")).get("id") or body.get("conversation") or "")
    earlier = body.get("previous_response_id") or mapping(body.get("thread")).get("previous_message_id")
    tools = read_tools(body.get("tools") or body.get("functions"))
    return Prompt(items, tools, data, str(earlier or conversation), conversation)


def read_reply(body: dict[str, Any]) -> Reply:
    """Read a whole reply. Of several choices, the first is the answer."""
    if "choices" in body:
        choice = mapping(next(iter(listed(body["choices"])), None))
        items = read_messages({**mapping(choice.get("message")), "role": "assistant"})
        reason = choice.get("finish_reason")
    elif "output" in body:
        items = read_messages(body["output"])
        reason = mapping(body.get("incomplete_details")).get("reason") or body.get("status")
    else:
        items = read_messages({"role": "assistant", "content": body.get("content")})
        reason = body.get("stop_reason")
    usage = mapping(body.get("usage"))
    input_tokens = usage.get("prompt_tokens", usage.get("input_tokens"))
    if input_tokens is not None:  # Anthropic counts cached input apart
        input_tokens += (usage.get("cache_read_input_tokens") or 0) + (usage.get("cache_creation_input_tokens") or 0)
    data = {
        "model": body.get("model"),
        "input_tokens": input_tokens,
        "output_tokens": usage.get("completion_tokens", usage.get("output_tokens")),
        "finish_reason": None if reason == "in_progress" else reason,
        "finish_detail": mapping(body.get("stop_details")).get("explanation"),
        "error": mapping(body.get("error")).get("message") or ("the response failed" if reason == "failed" else None),
    }
    return Reply(items, data, str(body.get("id") or ""))
