"""A support agent with two tools. A few rules stand in for its model, so it needs no network and no key."""

import crumbs_recorder as crumbs

INSTRUCTIONS = "You handle refunds. Look the order up. If it was delivered, check the refund policy before you answer."


def model(question, results):
    """The next move: a tool's name with its arguments, or no name and the answer."""
    order = {"order": question.split()[0].rstrip(":")}
    if "lookup_order" not in results:
        return "lookup_order", order
    if "check_policy" in results:
        return None, "You can return it within 30 days. I have sent you a label."
    if results["lookup_order"].get("status") == "delivered" or "arrived" in question:
        return "check_policy", order
    return None, "Your order has not been delivered yet, so I cannot refund it."


def answer(question, tools):
    """One run. With the OpenAI or Anthropic client, or LangChain, Crumbs writes these events by itself."""
    with crumbs.bundle("refund request", agent="support-agent"):
        crumbs.log("message", "system", {"role": "system", "text": INSTRUCTIONS})
        cause = crumbs.log("message", "user", {"role": "user", "text": question})
        results = {}
        while True:
            tool, output = model(question, results)
            turn = crumbs.log("llm.call", "rules-1", {"model": "rules-1", "prompt_version": "v7"}, parent=cause)
            if not tool:
                crumbs.log("message", "assistant", {"role": "assistant", "text": output}, parent=turn)
                return output
            call = crumbs.log("tool.call", tool, {"arguments": output}, parent=turn)
            results[tool] = tools[tool](**output)
            cause = crumbs.log("tool.result", tool, {"output": results[tool]}, parent=call, status="ok")
