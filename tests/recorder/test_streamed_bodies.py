"""A value that a streamed reply splits between its events."""

import json
import re

import pytest

from tests.support.stores import event, stored, write

PIECES = ["Write", " to ", "ann@exa", "mple.", "com", " with hunt", "er22", " today"]
FORMS = {
    "plain": lambda piece: f"data: {piece}\r\n\r\n",
    "json": lambda piece: f"event: delta\ndata: {json.dumps({'id': 'c1', 'choices': [{'text': piece}]})}\n\n",
    "lines": lambda piece: json.dumps({"response": piece}) + "\n",
}


def stored_body(store, body):
    data = {"request_body": {"password": "hunter22"}, "response_body": body}
    write(store, "one", event("http.server", "POST /chat", data, status="ok"))
    return stored(store, "http.server")[0]["data"]["response_body"]


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_it_is_masked_and_the_other_events_stay(store, form):
    body = stored_body(store, "".join(map(form, PIECES)))
    assert re.search(r"<email:\w+> with <secret>", body) and not re.search("ann|mple|hunt|er22", body)
    assert body.startswith(form("Write") + form(" to ")) and body.endswith(form(" today"))


def test_whole_values_are_not_joined(store):
    body = stored_body(store, "data: ann@example.com\n\ndata: bo@example.com\n\n")
    assert re.fullmatch(r"(data: <email:\w+>\n\n){2}", body)
