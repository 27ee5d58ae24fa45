"""Records 250 runs of the support agent, and then audits them with the commands that you would type.

After 200 runs the order service changes the shape of its reply. Nothing fails, and the agent's code stays the same.
"""

import json
import shlex
import subprocess
import sys

from agent import answer

import crumbs_recorder as crumbs


def is_delivered(order):
    return not order.endswith("5")


def old_lookup(order):
    return {"order": order, "status": "delivered" if is_delivered(order) else "in transit"}


def new_lookup(order):
    return {"order": order, "shipment": {"state": "DELIVERED" if is_delivered(order) else "IN_TRANSIT"}}


def check_policy(order):
    return {"order": order, "returnable": True, "days": 30}


def record():
    """Nine orders in ten were delivered, and six customers in ten say so themselves."""
    crumbs.init(service="support")
    for number in range(1, 251):
        wish = "can I have my money back?" if number % 10 in (1, 2, 3, 5) else "it arrived broken, can I return it?"
        lookup = old_lookup if number <= 200 else new_lookup
        answer(f"ORD-{8000 + number}: {wish}", {"lookup_order": lookup, "check_policy": check_policy})
    if not crumbs.flush(timeout=120):
        sys.exit("The runs could not be stored. `crumbs doctor` says why.")


def run(*arguments):
    return subprocess.run([sys.executable, "-m", "crumbs_mcp", *arguments], stdout=subprocess.PIPE, encoding="utf-8")


def show(question, *arguments):
    print(f"\n# {question}\n$ crumbs {shlex.join(arguments)}\n{run(*arguments).stdout}", end="")


def audit():
    show("Has the agent changed?", "drift", "--agent", "support-agent")
    changes = json.loads(run("drift", "--agent", "support-agent", "--json").stdout)["changes"]
    bundle = next(change for change in changes if "check_policy" in change["feature"])["bundles"][0]["id"][:8]
    show("What happened in the first run that was affected?", "replay", bundle)
    *_, last_call, bad_answer = json.loads(run("replay", bundle, "--json").stdout)["steps"]
    show("What did the model have in front of it?", "at", bundle, f"e{last_call['seqs'][0]}")
    show("Why that answer?", "why", bundle, f"e{bad_answer['seqs'][0]}")
    show("Can the record be trusted?", "verify")


if __name__ == "__main__":
    record()
    audit()
