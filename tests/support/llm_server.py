"""A local stand-in for OpenAI's Chat Completions and Responses APIs and for Anthropic's Messages API.

    with serve([Say(calls=[("lookup", {"id": 7})]), Say("It has shipped.")]) as server:
        recorded(source, env=server.env)

The script is a list of replies, given out in order, or a function from a request's JSON to a reply.
"""

import itertools
import json
import os
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT_TOKENS, OUTPUT_TOKENS = 11, 7


@dataclass
class Say:
    """One reply. `calls` are pairs of a tool's name and its arguments.

    A `fault` strikes a stream after the first word: `drop` cuts the connection, `end` ends the response in good
    order, `error` sends an error event, and `stall` sends nothing more until the client hangs up.
    With `status` 0 the server hangs up without a reply. `finish` replaces the reason for which the model stopped.
    `hosted` are items or content blocks that come before the text, and `more` are further fields of the whole reply.
    """

    text: str = ""
    calls: list = field(default_factory=list)
    refusal: bool = False
    status: int = 200
    fault: str = ""
    finish: str = ""
    hosted: list = field(default_factory=list)
    more: dict = field(default_factory=dict)


@contextmanager
def serve(script):
    """The server has `url`, `requests` (the JSON of each), and `env`, which points both clients at it."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    replies = None if callable(script) else iter(script)
    server.reply = script if callable(script) else lambda request: next(replies)
    server.requests, server.numbers = [], itertools.count(1)
    server.url = f"http://127.0.0.1:{server.server_port}"
    server.env = os.environ | {
        "OPENAI_BASE_URL": f"{server.url}/v1",
        "OPENAI_API_KEY": "none",
        "ANTHROPIC_BASE_URL": server.url,
        "ANTHROPIC_API_KEY": "none",
        "LANGSMITH_TRACING": "false",
        "NO_PROXY": "127.0.0.1",
    }
    thread = threading.Thread(target=server.serve_forever, args=(0.02,))
    thread.start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
        thread.join()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        """Fetches a response that was begun in the background."""
        self._answer({"model": "m-1", "stream": "stream=true" in self.path}, "responses")

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self._answer(request, self.path.partition("?")[0].rpartition("/")[2])

    def _answer(self, request, resource):
        self.server.requests.append(request)
        say, number = self.server.reply(request), next(self.server.numbers)
        error = {"type": "error", "error": {"type": "api_error", "message": say.text}}
        if not say.status:
            self.close_connection = True
            return None
        if say.status != 200:
            return self._send(say.status, error)
        api = {"completions": _chat, "responses": _responses, "messages": _messages}
        calls = [(f"call_{number}_{n}", name, arguments) for n, (name, arguments) in enumerate(say.calls)]
        whole, events = api[resource](request["model"], say, calls, number)
        if not request.get("stream"):
            return self._send(200, whole)
        if say.fault:
            first = json.dumps(_words(say.text)[0])
            events = events[: 1 + next(n for n, event in enumerate(events) if first in json.dumps(event))]
            events += [error | {"error": {"message": "Overloaded"}}] if say.fault == "error" else []
        return self._stream(events, say.fault)

    def _send(self, status, body):
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(content)))
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(content)

    def _stream(self, events, fault):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            chunk = f"{name}data: {event if event == '[DONE]' else json.dumps(event)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        if fault == "stall":
            self.rfile.read(1)
        self.close_connection = fault in ("drop", "stall")
        if not self.close_connection:
            self.wfile.write(b"0\r\n\r\n")


def _words(text):
    return [word if n == 0 else f" {word}" for n, word in enumerate(text.split(" "))] if text else []


def _halves(arguments):
    text = json.dumps(arguments)
    return text[: len(text) // 2], text[len(text) // 2 :]


def _chat(model, say, calls, number):
    key, reason = "refusal" if say.refusal else "content", say.finish or ("tool_calls" if calls else "stop")
    head = {"id": f"chatcmpl-{number}", "created": 1, "model": model}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS, "total_tokens": 18}
    message = {"role": "assistant", "content": None, key: say.text or None}
    deltas = [{"role": "assistant"}, *({key: word} for word in _words(say.text))]
    for index, (call_id, name, arguments) in enumerate(calls):
        call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        message.setdefault("tool_calls", []).append(call)
        pieces = [call | {"function": {"name": name, "arguments": ""}}]
        pieces += [{"function": {"arguments": half}} for half in _halves(arguments)]
        deltas += [{"tool_calls": [piece | {"index": index}]} for piece in pieces]
    choices = [[{"index": 0, "delta": delta, "finish_reason": None}] for delta in deltas]
    choices += [[{"index": 0, "delta": {}, "finish_reason": reason}], []]
    chunks = [head | {"object": "chat.completion.chunk", "choices": c, "usage": None if c else usage} for c in choices]
    choice = {"index": 0, "message": message, "finish_reason": reason}
    return head | {"object": "chat.completion", "choices": [choice], "usage": usage}, [*chunks, "[DONE]"]


def _responses(model, say, calls, number):
    head = {"id": f"resp_{number}", "object": "response", "created_at": 1, "model": model, "tools": []} | say.more
    events = [{"type": "response.created", "response": head | {"status": "in_progress", "output": []}}]
    output = []

    def add(item, empty, inner):
        place = {"output_index": len(output), "item_id": item["id"], "content_index": 0}
        added, done = ({"type": f"response.output_item.{step}"} for step in ("added", "done"))
        events.extend(place | event for event in [added | {"item": item | empty}, *inner, done | {"item": item}])
        output.append(item)

    for item in say.hosted:
        add(item, {"status": "in_progress"}, [])
    if say.text:
        kind, key = ("refusal", "refusal") if say.refusal else ("output_text", "text")
        part = {"type": kind, key: say.text, "annotations": []}
        inner = [{"type": "response.content_part.added", "part": part | {key: ""}}]
        inner += [{"type": f"response.{kind}.delta", "delta": word, "logprobs": []} for word in _words(say.text)]
        item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "status": "completed"}
        add(item | {"content": [part]}, {"content": []}, inner)
    for call_id, name, arguments in calls:
        item = {"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id, "name": name}
        inner = [{"type": "response.function_call_arguments.delta", "delta": half} for half in _halves(arguments)]
        add(item | {"arguments": json.dumps(arguments), "status": "completed"}, {"arguments": ""}, inner)
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": 18}
    ending = {"status": "incomplete", "incomplete_details": {"reason": say.finish}} if say.finish else {}
    whole = head | {"status": "completed", "output": output, "usage": usage} | ending | say.more
    events.append({"type": f"response.{whole['status']}", "response": whole})
    return whole, [event | {"sequence_number": n} for n, event in enumerate(events)]


def _messages(model, say, calls, number):
    blocks = [(block, {}, []) for block in say.hosted]
    if say.text:
        deltas = [{"type": "text_delta", "text": word} for word in _words(say.text)]
        blocks.append(({"type": "text", "text": say.text}, {"text": ""}, deltas))
    for call_id, name, arguments in calls:
        deltas = [{"type": "input_json_delta", "partial_json": half} for half in _halves(arguments)]
        blocks.append(({"type": "tool_use", "id": call_id, "name": name, "input": arguments}, {"input": {}}, deltas))
    reason = say.finish or ("refusal" if say.refusal else "tool_use" if calls else "end_turn")
    stop = {"stop_reason": reason, "stop_sequence": None} | say.more
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    head = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": model}
    events = [{"type": "message_start", "message": head | {"content": [], "usage": usage | {"output_tokens": 1}}}]
    for index, (block, empty, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block | empty})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": stop, "usage": usage})
    events.append({"type": "message_stop"})
    return head | stop | {"content": [block for block, _, _ in blocks], "usage": usage}, events
