import asyncio
import json
import subprocess
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from crumbs_mcp._mcp.server import ToolServer
from crumbs_mcp._render.tokens import count_tokens
from tests.support.npm import copy_project
from tests.support.processes import CRUMBS, crumbs
from tests.support.stores import event, everything_on_disk, write


def talk(target, conversation, **options):
    async def run():
        async with Client(target, **options) as client:
            return await conversation(client)

    return asyncio.run(run())


@pytest.mark.parametrize("options", [{}, {"mode": "legacy"}])
def test_a_client_gets_the_demos_summary_and_events_over_stdio(store, options):
    printed = crumbs("demo").stdout

    async def conversation(client):
        return await client.call_tool("get_summary", {}), await client.call_tool("get_events", {"kind": "exception"})

    summary, events = talk(StdioServerParameters(command=f"{CRUMBS}-mcp", cwd=Path.cwd()), conversation, **options)
    assert summary.content[0].text == printed.rstrip("\n")
    assert summary.structured_content is None
    assert json.loads(events.content[0].text.split("\n")[1])["name"] == "TypeError"
    assert b"customer12@" not in everything_on_disk(store) and b"4242 4242" not in everything_on_disk(store)


def test_the_tools_are_read_only_and_cheap_to_list(store):
    server = ToolServer(store)
    listed = talk(server, lambda client: client.list_tools())
    assert {"list_bundles", "get_summary", "get_events", "search_events"} <= {tool.name for tool in listed.tools}
    for tool in listed.tools:
        assert tool.annotations.read_only_hint and tool.description and "max_tokens" in tool.input_schema["properties"]
    assert count_tokens(listed.model_dump_json(by_alias=True, exclude_none=True)) < 2000
    assert len(server.instructions) < 2048


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("get_summary", {"id": "beef"}, "No bundle has the id"),
        ("get_summary", {"id": "/etc/passwd"}, "looks like a path"),
        ("get_summary", {"id": "語" * 50_000}, "No bundle has the id"),
        ("get_summary", {"bundle": "b"}, "no argument «bundle». It takes id, max_tokens"),
        ("get_summary", {"max_tokens": 15_001}, "from 200 to 15000"),
        ("get_events", {"limit": "many"}, "limit: Input should be a valid integer"),
        ("search_events", {}, "query: Field required"),
        ("get_everything", {}, "The tools are"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_a_tool_error_that_names_the_cause(store, tool, arguments, message):
    write(store, "b", event("log", "x"))
    reply = talk(ToolServer(store), lambda client: client.call_tool(tool, arguments))
    assert reply.is_error and message in reply.content[0].text
    assert count_tokens(reply.content[0].text) <= 200


def test_null_and_numbers_are_taken_as_a_model_means_them(store):
    write(store, "12345678", event("log", "x"))
    reply = talk(
        ToolServer(store), lambda client: client.call_tool("get_events", {"id": 12345678, "around": 1, "kind": None})
    )
    assert "1 of 1 events" in reply.content[0].text


def test_the_typescript_client_gets_the_same_summary(project, store, library, monkeypatch):
    write(store, "b", event("exception", "KeyError", {"message": "注文"}))
    copy_project(Path(__file__).with_name("node_client"), project)
    reply = subprocess.check_output(["node", "client.mjs", f"{CRUMBS}-mcp"], encoding="utf-8")
    assert reply == library.summary().text + "\n"
