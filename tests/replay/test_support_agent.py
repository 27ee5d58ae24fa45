"""The example's story, through the commands and through a real MCP client."""

import asyncio
import re
import subprocess
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

from tests.support.processes import CRUMBS

STORY = Path(__file__).parents[2] / "examples" / "support_agent" / "story.py"
CHANGED_REPLY = 'result of lookup_order: «{order: "ORD-8201", shipment: {state: "DELIVERED"}}»'
BAD_ANSWER = "has not been delivered"


async def audit():
    async with Client(StdioServerParameters(command=f"{CRUMBS}-mcp", cwd=Path.cwd())) as client:

        async def ask(tool, **arguments):
            reply = await client.call_tool(tool, arguments)
            assert not reply.is_error, reply.content[0].text
            return reply.content[0].text

        drift = await ask("get_drift", agent="support-agent")
        bundle = re.search(r"use of tool check_policy.*\n.*First affected: \[(\w+)", drift)[1]
        replay = await ask("get_replay", id=bundle)
        answer = int(re.search(rf"{BAD_ANSWER}.*\[e(\d+)\]", replay)[1])
        state = await ask("get_state_at", id=bundle, at=f"e{answer - 1}")
        return drift, replay, state, await ask("get_lineage", id=bundle, event=answer)


def test_a_changed_reply_is_traced_from_drift_to_its_cause():
    printed = subprocess.run([sys.executable, "-B", STORY], capture_output=True, encoding="utf-8", check=True).stdout
    drift, replay, state, why = replies = asyncio.run(audit())
    assert "use of tool check_policy: 90% -> 60%" in drift and "reply of tool lookup_order" in drift
    assert "ORD-8201" in replay and "check_policy" not in replay
    assert CHANGED_REPLY in state and "prompt version v7" in state and BAD_ANSWER not in state
    assert BAD_ANSWER in why.partition("\n")[0] and CHANGED_REPLY in why
    assert all(reply in printed for reply in replies)
    assert "Intact: 250 bundles" in printed
