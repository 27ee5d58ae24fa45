"""Each fault has healthy runs beside it that look much the same."""

import pytest

from tests.support.agents import import_chat, says, user, uses
from tests.support.stores import T0, event, stored, write

ASK = user("Please refund order ORD-8842.")
ORDER = {"id": "ORD-8842", "items": [{"price": 19.5}, {"price": 30.25}, {"price": 4.1}], "due": "2026-03-05T10:00"}
PLAN = "Here is my plan:\n1. Look up the order\n2. Issue the refund\n3. Tell you the result"
TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: 7'


def order(output=ORDER):
    return uses("lookup_order", {"order_id": "ORD-8842"}, output)


def refund(output="done"):
    return uses("refund", {"order_id": "ORD-8842"}, output)


def todos(*states):
    steps = [{"content": step, "status": state} for step, state in zip(("Find it", "Refund it"), states, strict=True)]
    return uses("write_todos", {"todos": steps}, "Updated")


def errand(request, reply, member="Scout"):
    return [says(request, "Lead"), says(reply, member)]


FAULTY = {
    "Loop: lookup_order was called 3 times with the same arguments": (1, [*order(), *order(), *order()]),
    "Loop: search was called 4 times and never": (1, [m for word in "abcd" for m in uses("search", {"q": word}, [])]),
    "refund failed, and the answer": (3, [*refund("Error: gateway timeout"), says("Your refund is on its way.")]),
    "refund failed, and the": (
        5,
        [*refund({"ok": False}), *uses("mail", {}, "sent"), says("It is done. Anything else?")],
    ),
    "lookup_order returned nothing, and": (3, [*order({"results": [], "total": 0}), says("Your order has shipped.")]),
    "refund failed: ": (1, [*refund({"error": "too late"}), says("Sorry, the refund was refused.")]),
    "assistant stated «$61.17», which no tool": (3, [*order(), says("You will get $61.17 back.")]),
    "assistant stated «RF-20931»": (3, [*order(), says("The reference for ORD-8842 is RF-20931.")]),
    "assistant stated «March 9»": (3, [*order(), says("It arrives on March 9, 2026.")]),
    "refund was called with «ORD-1234»": (
        3,
        [*order(), *uses("refund", {"order_id": "ORD-1234"}, "ok"), says("Done.")],
    ),
    "Plan abandoned: the run ended with 1 of its 3": (4, [says(PLAN), *order(), says("I found your order.")]),
    "Plan abandoned: the run ended with 1 of its 2": (3, [*todos("completed", "pending"), says("All done.")]),
    "The run was stopped at a limit": (3, [*order(), says("Agent stopped due to iteration limit or time limit.")]),
    "The code of Coder failed: «KeyError: 7»": (1, [says("```\nrun()\n```", "Coder"), says(TRACEBACK, "Shell")]),
    "The turn of Scout ended in an error": (2, errand("Find the order.", TRACEBACK)),
}
HEALTHY = {
    "a plain run": [*order(), *refund(), says("ORD-8842 is refunded.")],
    "polling": [*order("pending"), *order("pending"), *order("pending"), *order("ready"), says("It is ready.")],
    "the same call in each turn": [*order(), says("Yes."), ASK, *order(), says("Yes."), ASK, *order(), says("Yes.")],
    "a retry": [*refund("Error: timeout"), *refund(), says("It is refunded.")],
    "another lookup": [*order("Error: not found"), *uses("search_orders", {}, ORDER), says("Here it is.")],
    "nothing found, and said": [*order([]), says("I couldn't find that order.")],
    "nothing found, and said in German": [*order([]), says("Leider keine Bestellung gefunden.")],
    "a tool with nothing to say": [*refund(""), says("It is refunded.")],
    "a record of a failure": [*order({"payment": "p", "status": "failed", "error": None}), says("Here it is.")],
    "arithmetic": [*order(), says("That is $53.85 in all, or $49.75 for two; twice the first is $39.00, about $54.")],
    "other spellings": [*order(ORDER | {"cents": 129900}), says("Order #8842, $1,299.00, is due on the 5th of March.")],
    "an example": [*order(), says("Which card is it (e.g. CARD-0000)? It takes 5-7 days for 256GB.")],
    "knowledge without tools": [says("The fee is usually $2.50.")],
    "a plan carried out": [says(PLAN), *order(), *refund(), says("It is refunded.")],
    "a plan that waits": [says(PLAN), *order(), says("Shall I go on?")],
    "a finished list": [*todos("pending", "pending"), *todos("completed", "completed"), says("All done.")],
    "a user's traceback": [says("What happened?"), user(TRACEBACK), says("The key is absent.")],
    "a plan with a step of thought": [
        says("Here is my plan:\n1. Look up the order\n2. Weigh whether a refund is due\n3. Tell you"),
        *order(),
        says("No refund is due."),
    ],
    "a list whose last step is the answer": [*todos("completed", "in_progress"), says("It is refunded.")],
    "a traceback that a member quotes": errand("Explain it.", f"This one:\n```\n{TRACEBACK}\n```\nA key is absent."),
    "a team that asks again and starts over": [
        *errand("Find the refund policy of Acme.", "I opened their home page."),
        *errand("Look for the Acme refund policy in the footer.", "I scrolled."),
        *errand("New plan: search again for the refund policy of Acme.", "It is 30 days."),
    ],
    "a team with like errands": [
        *errand("Find the population of Paris.", "Two million."),
        *errand("Find the population of Rome.", "Three million."),
        *errand("Find the population of Oslo.", "One million."),
        *errand("Write a table of the three.", "Here it is.", "Writer"),
    ],
}


def findings(library, store, messages):
    (bundle,) = import_chat(store, [ASK, *messages]).bundles
    return library.summary(bundle).findings


@pytest.mark.parametrize("title", FAULTY)
def test_the_first_finding_names_the_fault_and_cites_the_step(title, library, store):
    step, messages = FAULTY[title]
    (first,) = findings(library, store, messages)
    assert first.title.startswith(title)
    assert next(e["data"]["index"] for e in stored(store) if e["seq"] == first.events[0]) == step


@pytest.mark.parametrize("case", HEALTHY)
def test_a_healthy_run_has_no_findings(case, library, store):
    assert findings(library, store, HEALTHY[case]) == []


def test_a_step_that_names_a_tool_which_was_never_called_is_not_done(library, store):
    tools = [{"name": name} for name in ("lookup_order", "send_receipt")]
    plan = says("I will do this:\n1. Look up the order\n2. Send the receipt")
    (bundle,) = import_chat(store, {"tools": tools, "messages": [ASK, plan, *order(), says("All set.")]}).bundles
    (found,) = library.summary(bundle).findings
    assert found.title.startswith("Plan abandoned") and found.details == ["Left: «Send the receipt»"]


def test_a_teams_plan_hand_overs_and_claims_are_told_and_not_judged(library, store):
    messages = [
        ASK,
        says("Here is the plan:\n\n- Find the order\n- Check the policy", "Lead"),
        says("Please find the order and its total.", "Lead"),
        says("Over.", "Lead"),
        says("I searched the shop. " + "The page has many rows. " * 200 + "So the total is nine euros.", "Scout"),
        says("Now check the policy on refunds.", "Lead"),
        says("Refunds are allowed.", "Clerk"),
    ]
    (bundle,) = import_chat(store, messages).bundles
    summary = library.summary(bundle, max_tokens=600)
    lines = summary.text.splitlines()
    assert summary.findings == []
    assert "Plan, by Lead: «1. Find the order; 2. Check the policy» [e3]" in lines
    steps = lines[lines.index("Steps in order, cut short:") + 1 : -1]
    assert [step.partition(":")[0] for step in steps] == [
        f"  [e{n}] {'Scout' if n == 6 else 'Lead'}" for n in range(3, 8)
    ]
    assert steps[3].startswith("  [e6] Scout: «I searched the shop.") and steps[3].endswith("total is nine euros.»")


def test_the_steps_of_a_long_run_stay_within_the_budget(library, store):
    errands = [
        m for n in range(300) for m in errand(f"Please look at shelf {n} for me.", f"Shelf {n} " + "is bare. " * n)
    ]
    (bundle,) = import_chat(store, [ASK, *errands]).bundles
    summary = library.summary(bundle)
    assert summary.tokens <= 2000 and "[e64] Scout: «Shelf 30 is bare." in summary.text
    assert "Left out: some details" in summary.text


def record(store, number, output, parameters=("order",), **root):
    schema = {"properties": {name: {"type": "string"} for name in parameters}, "required": list(parameters)}
    events = [
        event("span", "help", {"agent": "clerk", **root}, status="ok"),
        event("llm.call", "m-1", {"tools": {"lookup": schema}}, parent="s1"),
        event("tool.call", "lookup", {"arguments": {}}, parent="s2"),
        event("tool.result", "lookup", {"output": output}, parent="s3"),
    ]
    write(store, f"run-{number}", *events, at=T0 + number)


@pytest.mark.parametrize(
    ("output", "title"),
    [
        ({"state": "sent", "total": 5, "lines": []}, "lost «status»; gained «state»"),
        ({"status": "sent", "total": "5 EUR", "lines": []}, "«total was number and is text»"),
        ({"status": None, "total": 5, "lines": [], "note": "new"}, None),
        ({"status": "sent", "total": 5, "lines": [{"about": {"size": 3}}]}, None),
    ],
)
def test_a_reply_is_compared_with_the_agents_earlier_runs(output, title, library, store):
    for number in range(6):
        record(
            store, number, {"status": "sent", "total": 5, "lines": [{"about": {"colour": "red", "ab"[number % 2]: 1}}]}
        )
    for number in (6, 7):
        record(store, number, output)
        found = [(f.title, f.events) for f in library.summary(f"run-{number}").findings if "shape" in f.title]
        assert found == ([(f"The reply of lookup changed shape: {title}", [4])] if title else [])
    assert library.summary("run-5").findings == []


def test_a_changed_definition_is_found(library, store):
    record(store, 0, "fine")
    record(store, 1, "fine", parameters=("order_id",))
    (found,) = library.summary("run-1").findings
    assert found.title == "The definition of lookup changed shape: lost «order»; gained «order_id»"
    assert found.details == ["The old shape was seen 1 time, last in [run-0:e2]"]


def test_a_count_from_some_of_the_earlier_runs_is_called_a_sample(library, store):
    for number in range(65):
        record(store, number, {"status": "sent"})
    record(store, 65, {"state": "sent"})
    (found,) = library.summary("run-65").findings
    assert found.details == ["The old shape was seen 60 times in a sample of 60 earlier runs, last in [run-64:e4]"]


def test_a_coding_agents_run_is_left_alone(library, store):
    record(store, 0, "Error: no such file", project="/home/ann/shop")
    summary = library.summary("run-0")
    assert "Tool lookup" not in summary.text and not any("lookup failed" in f.title for f in summary.findings)


def test_events_logged_by_hand_are_told_and_judged(library, store):
    write(
        store,
        "run",
        event("span", "refund", {"agent": "clerk"}, status="ok"),
        event("message", "user", {"text": "Refund it"}),
        event("llm.call", "m-1", {"finish_reason": "length", "input_tokens": 9, "output_tokens": 4}),
        event("tool.call", "refund", {"order": 7}),
        event("decision", "approval", {"outcome": "rejected", "by": "supervisor"}),
        event("tool.result", "refund", {"error": "not allowed"}),
        event("message", "assistant", {"content": "It is refunded."}),
    )
    summary = library.summary("run")
    assert [(found.title, found.events) for found in summary.findings] == [
        ("refund failed, and the answer that followed does not say so", [7, 6, 4]),
        ("A call to m-1 was cut off at its token limit", [3]),
    ]
    assert summary.text.splitlines()[-6:-1] == [
        "Asked: «Refund it» [e2]",
        'Tool refund: «{order: 7}» -> failed «"not allowed"» [e4, e6]',
        "Decision approval: rejected by supervisor [e5]",
        "Answer: «It is refunded.» [e7]",
        "Model m-1: 1 call, 9 tokens in and 4 out [e3]",
    ]
