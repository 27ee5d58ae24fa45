"""Small agents on the real clients, as source text, and ways to read what they recorded."""

import itertools
import json
from pathlib import Path

from crumbs_ingest.importers.driver import Importer
from tests.support.stores import stored

_numbers = itertools.count(1)

_START = """
import asyncio, json
SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}}
def lookup(order):
    return {"order": order, "status": "shipped"}
"""

CLIENTS = {
    "chat": _START
    + """
import openai
client, async_client = openai.OpenAI(), openai.AsyncOpenAI()
api, async_api = client.chat.completions, async_client.chat.completions
FINAL = "get_final_completion"
def request(history):
    tools = [{"type": "function", "function": {"name": "lookup", "parameters": SCHEMA}}]
    return dict(model="m-1", messages=[{"role": "system", "content": "Be brief."}, *history], tools=tools)
def follow(history, reply):
    message = reply.choices[0].message
    history.append(message)
    for call in message.tool_calls or ():
        output = json.dumps(lookup(**json.loads(call.function.arguments)))
        history.append({"role": "tool", "tool_call_id": call.id, "content": output})
    return bool(message.tool_calls)
""",
    "responses": _START
    + """
import openai
client, async_client = openai.OpenAI(), openai.AsyncOpenAI()
api, async_api = client.responses, async_client.responses
FINAL = "get_final_response"
def request(history):
    tools = [{"type": "function", "name": "lookup", "parameters": SCHEMA}]
    return dict(model="m-1", instructions="Be brief.", input=history, tools=tools)
def follow(history, reply):
    history += reply.output
    calls = [item for item in reply.output if item.type == "function_call"]
    for call in calls:
        output = json.dumps(lookup(**json.loads(call.arguments)))
        history.append({"type": "function_call_output", "call_id": call.call_id, "output": output})
    return bool(calls)
""",
    "messages": _START
    + """
import anthropic
client, async_client = anthropic.Anthropic(), anthropic.AsyncAnthropic()
api, async_api = client.messages, async_client.messages
FINAL = "get_final_message"
def request(history):
    tools = [{"name": "lookup", "input_schema": SCHEMA}]
    return dict(model="m-1", max_tokens=100, system="Be brief.", messages=history, tools=tools)
def follow(history, reply):
    history.append({"role": "assistant", "content": reply.content})
    results = [
        {"type": "tool_result", "tool_use_id": block.id, "content": json.dumps(lookup(**block.input))}
        for block in reply.content if block.type == "tool_use"
    ]
    history += [{"role": "user", "content": results}] if results else []
    return bool(results)
""",
}

ASK = """
def ask(question, history=None, call=lambda given: api.create(**given)):
    history = [] if history is None else history
    history.append({"role": "user", "content": question})
    while follow(history, call(request(history))):
        pass
"""


def runs(store):
    """The events of each bundle that has a model call, by time."""
    return [stored(store, cid=cid) for cid in dict.fromkeys(call["cid"] for call in stored(store, "llm.call"))]


def outline(events):
    """Each event's kind and name, with the place of its parent in the list."""
    places = {event["id"]: place for place, event in enumerate(events)}
    return [(event["kind"], event["name"], places.get(event.get("parent"))) for event in events]


def context(events, call):
    """The events that a model call was given."""
    by_id = {event["id"]: event for event in events}
    given = call["data"]["context"]
    kept = context(events, by_id[given["base"]])[: given["kept"]] if given["base"] else []
    return kept + [by_id[added] for added in given["added"]]


def user(text):
    return {"role": "user", "content": text}


def says(text, name=None):
    return {"role": "assistant", "content": text, "name": name}


def uses(tool, arguments, output):
    """A call and its result, in OpenAI's shape."""
    call = {"id": f"call_{next(_numbers)}", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    content = output if isinstance(output, str) else json.dumps(output)
    return [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": content},
    ]


def import_chat(store, conversation, name="chat.json"):
    """The importer's result for a file with this JSON, or with this text."""
    Path(name).write_text(conversation if isinstance(conversation, str) else json.dumps(conversation), encoding="utf-8")
    (result,) = Importer(store).run([name])
    return result
