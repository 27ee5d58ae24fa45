"""Chat messages in the shape of OpenAI or Anthropic: a bundle per conversation.

A conversation is a list, or an object that holds one as a request does. JSON lines hold a message or a conversation
on each line.
"""

import re
from collections.abc import Iterator
from typing import Any, cast

from crumbs_core.model.draft import Draft
from crumbs_core.parsing.llm.conversations import Conversation, Conversations
from crumbs_core.parsing.llm.items import Item, digest, message, read_message, read_tools
from crumbs_ingest.importers.file import File

ORDER = 55

_LISTS = ("messages", "history", "conversation", "chat_history", "input")
_CONTENT = ("content", "parts", "tool_calls", "function_call")
_NOT_KEPT = (*_LISTS, "system", "instructions", "tools", "agent")
_USUAL_ROLE = re.compile(r'"role"\s*:\s*"(?:system|developer|user|human|assistant)"')
_ROOT = "run"


def recognise(file: File) -> bool:
    if not (file.opens_as_json and b'"role"' in file.head):
        return False
    start = file.first_record or file.document
    if start is None:
        return bool(_USUAL_ROLE.search(file.head.decode("utf-8", "replace"))) and b'"content"' in file.head
    return _is_message(start) or bool(_messages(start))


def read(file: File) -> Iterator[Draft]:
    document = [record for _, record in file.records()] if file.first_record else file.whole_document()
    records = document if isinstance(document, list) else [document]
    conversations = [records] if any(map(_is_message, records[:2])) else records
    for number, conversation in enumerate(conversations, 1):
        if _messages(conversation):
            yield from _drafts(file, conversation, f"{file.name} #{number}" if len(conversations) > 1 else file.name)
        else:
            file.skip("not a list of chat messages")


def _is_message(entry: Any) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get("role"), str) and any(key in entry for key in _CONTENT)


def _messages(conversation: Any) -> list[Any]:
    """Of a list of conversations, the first."""
    lists = [conversation.get(key) for key in _LISTS] if isinstance(conversation, dict) else [conversation]
    for found in lists:
        if isinstance(found, list) and found:
            if any(map(_is_message, found[:2])):
                return found
            if found is conversation and (inner := _messages(found[0])):
                return inner
    return []


def _drafts(file: File, conversation: Any, name: str) -> Iterator[Draft]:
    about = conversation if isinstance(conversation, dict) else {}
    items = list(read_message({"role": "system", "content": about.get("system") or about.get("instructions")}))
    for index, entry in enumerate(_messages(conversation)):
        for item in _items(file, entry):
            item.data["index"] = index
            items.append(item)
    cid = digest(conversation)
    data: dict[str, Any] = {"agent": str(about.get("agent") or "chat")}
    if tools := read_tools(about.get("tools")):
        data["tools"] = tools
    if rest := {key: value for key, value in about.items() if key not in _NOT_KEPT}:
        data["attributes"] = rest
    answered = next((item for item in reversed(items) if item.role not in ("user", "system")), None)
    finished = answered is not None and answered.kind == "message"
    yield {
        "cid": cid,
        "id": _ROOT,
        "kind": "span",
        "name": name,
        "data": data,
        "status": "ok" if finished else "unknown",
    }
    last: dict[str, Any] = {}
    for event in Conversation(Conversations(cid), _ROOT, items).record(0, _ROOT):
        if _follows(event, last):
            event.update(parent=last["id"], links=None)
        if event["kind"] != "tool.call":
            last = event
        yield cast(Draft, {"cid": cid, **event})


def _items(file: File, entry: Any) -> list[Item]:
    found = list(read_message(entry)) if isinstance(entry, dict) else []
    if not found and _is_message(entry):
        return [message(entry["role"], "", str(entry.get("name") or ""))]
    if not found:
        file.skip("not a message, a tool call or a result")
    return found


def _follows(event: dict[str, Any], last: dict[str, Any]) -> bool:
    """Whether the message before is the cause: it announced this call, or this speaker in a team replies to it."""
    if last.get("kind") != "message" or last["data"]["role"] == "system":
        return False
    return event["kind"] == "tool.call" or (event["kind"] == "message" and event["name"] not in ("user", "system"))
