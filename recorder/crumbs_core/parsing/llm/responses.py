"""The outcome of a model call, from the response as a recorder copied it."""

from typing import Any

from crumbs_core.model.draft import Status
from crumbs_core.parsing.llm.replies import Reply, read_reply
from crumbs_core.parsing.llm.streams import assemble, json_object


def read_response(response: dict[str, Any]) -> tuple[Reply, Status]:
    """Return the reply, with any error in its `data`, and the status of the call."""
    text, streamed = response.get("body") or "", response.get("streamed")
    body, ended = assemble(text) if streamed else (json_object(text), False)
    if body.get("status") == "queued" or (body.get("background") and body.get("status") == "in_progress"):
        return Reply(data={"finish_reason": "queued", "error": None}, id=str(body.get("id"))), "unknown"
    reply = read_reply(body)
    data, code, error = reply.data, response.get("status_code") or 0, response.get("error")
    if code >= 400:
        data.update(error=f"HTTP {code}: {data['error']}" if data["error"] else f"HTTP {code}", status_code=code)
    elif error:
        data.update(error=error["text"], status_code=error.get("status_code"))
    elif not (ended or data["finish_reason"] or data["error"]):
        if response.get("abandoned"):
            data["finish_reason"] = "abandoned"
            return reply, "unknown"
        if streamed:
            data["error"] = "the stream ended before the reply did"
    if data["error"]:
        return reply, "error"
    return reply, "unknown" if body.get("status") == "cancelled" else "ok"
