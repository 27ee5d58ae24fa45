"""Prints the JSON Schema of the server's answers. `make javascript` generates the page's types from it."""

import json
from dataclasses import make_dataclass
from typing import get_type_hints

from pydantic import TypeAdapter

from crumbs_mcp._viewer.answers import ANSWERS
from crumbs_mcp._viewer.web import ErrorReply

if __name__ == "__main__":
    returned = {name: get_type_hints(answer)["return"] for name, answer in ANSWERS.items()}
    answers = make_dataclass("Answers", returned.items())
    reply = make_dataclass("Reply", [("answers", answers), ("error", ErrorReply)])
    print(json.dumps(TypeAdapter(reply).json_schema(mode="serialization")))
