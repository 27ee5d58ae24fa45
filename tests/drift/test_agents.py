import asyncio
import json

import pytest
from mcp import Client

from crumbs_core.model.times import parse_time
from crumbs_mcp._mcp.server import ToolServer
from crumbs_mcp._queries.drift import get_drift
from tests.drift.runs import agent, model, record, reply, tool
from tests.support.processes import crumbs
from tests.support.stores import T0, event, write


def test_a_changed_reply_and_the_fall_in_another_tools_use(store):
    def run(number):
        changed = number >= 200
        order = {"order": {"state": "late"}} if changed else {"state": "late"}
        skips = number % 5 < 2 if changed else number % 10 == 3
        return agent(*tool("lookup_order", order), *(() if skips else tool("check_policy")), reply("It is late."))

    record(store, map(run, range(250)))
    write(store, "deploys", event("deploy", "support", {"release": "2.4"}), at=T0 + 199.5 * 60, service="support")

    printed = crumbs("drift", "--agent", "bot", status=1).stdout
    assert "use of tool check_policy: 90% -> 60% of runs (200 and 50 runs" in printed
    assert "Deploy 2.4 falls in that time" in printed

    result = json.loads(crumbs("drift", "--json", status=1).stdout)
    shape, use = result["changes"]
    assert (shape["feature"], shape["service"]) == ("shape of the reply of tool lookup_order", "support")
    assert shape["parts"] == [
        {"value": "order.state: text", "before": 0, "after": 1},
        {"value": "state: text", "before": 1, "after": 0},
    ]
    assert (shape["bundles"][0], shape["baseline_bundle"]["id"]) == ({"id": "run-200", "seq": 3}, "run-199")
    assert [example["id"] for example in use["bundles"][:3]] == ["run-200", "run-201", "run-205"]
    assert parse_time(use["since"]) == pytest.approx(T0 + 200 * 60, abs=1)
    assert use["onset_range"][0] < use["since"] < use["onset_range"][1]
    assert {(point["window"], point["value"]) for point in shape["series"]} == {("baseline", 0), ("recent", 1)}
    assert sum(point["runs"] for point in use["series"]) == 250 and len(use["series"]) < 50
    assert [deploy["release"] for deploy in result["deploys"]] == ["2.4"]

    async def ask():
        async with Client(ToolServer(store)) as client:
            return await client.call_tool("get_drift", {"agent": "bot"})

    assert asyncio.run(ask()).content[0].text == printed.rstrip("\n")


def decision(name, outcome):
    return event("decision", name, {"outcome": outcome, "by": "human"})


@pytest.mark.parametrize(
    ("before", "after", "feature", "values"),
    [
        (tool("search"), (), "use of tool search", (1, 0)),
        ([reply("a " * 40)], [reply("a " * 90)], "reply length", (79, 179)),
        ([reply("Do a, then b.")], [reply("- Do a\n- then b")], "reply structure", (0, 1)),
        ([reply("Your refund is on its way.")], [reply("I can't help with that, sorry")], "refusals", (0, 1)),
        ([model()], [model(refusal="No.")], "refusals", (0, 1)),
        ((), [decision("escalation", "escalated")], "decision escalation", (0, 1)),
        ((), [event("state", "ticket", {"human_override": True})], "runs marked human_override", (0, 1)),
        ([decision("refund", "approved")], [decision("refund", "denied")], "outcome of decision refund", (0, 1)),
        (tool("search"), tool("search", status="error"), "failures of tool search", (0, 1)),
        ((), [event("exception", "KeyError")], "exception KeyError", (0, 1)),
        ([model(input_tokens=900)], [model(input_tokens=2000)], "input tokens in a run", (900, 2000)),
        (tool("search", duration_ms=40), tool("search", duration_ms=900), "duration of tool search", (40, 900)),
        ([model() | {"duration_ms": 300}], [model() | {"duration_ms": 900}], "duration of model calls", (300, 900)),
        ([model()], [model(model="small-2")], "model", (0, 1)),
        ([model(prompt_version="v7")], [model(prompt_version="v8")], "prompt version", (0, 1)),
        (
            [event("retrieval", "faq", {"documents": ["a"]})],
            [event("retrieval", "faq", {"documents": []})],
            "empty results of retrieval faq",
            (0, 1),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_signal_is_named_alone_with_its_before_and_after(store, before, after, feature, values):
    record(store, [agent(*before)] * 12 + [agent(*after)] * 12)
    [change] = get_drift(store).changes
    assert (change.feature, (change.before, change.after)) == (feature, values)
    assert change.p < 0.001 and change.bundles[0].id == "run-012"


def test_retry_loops_count_as_one_run_each(store):
    calm, loop = agent(event("tool.call", "search")), agent(*[event("tool.call", "search", status="error")] * 60)
    record(store, [calm] * 47 + [loop] * 3)
    assert get_drift(store).verdict == "no_drift"
    assert crumbs("drift").stdout.startswith("No drift")


def test_a_change_in_the_mix_of_agents_is_no_change_in_either(store):
    billing, search = agent(*tool("refund"), name="billing"), agent(*tool("search"), name="librarian")
    record(store, ([billing] * 4 + [search]) * 10 + ([billing] + [search] * 4) * 10)
    assert get_drift(store).changes == []


def test_alpha_decides_how_sure_a_change_must_be(store):
    record(store, [agent(*tool("search"))] * 25 + [agent(*tool("search")), agent(), agent(*tool("search"))] * 8)
    crumbs("drift", status=1)
    crumbs("drift", "--alpha", "0.0001")
