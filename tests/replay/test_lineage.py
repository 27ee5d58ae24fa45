import json

from crumbs_mcp._queries.lineage import get_lineage
from tests.support.processes import crumbs
from tests.support.stores import T0, event, write


def places(relatives):
    return [(relative.id, relative.seq) for relative in relatives]


def test_it_leads_back_and_forward_across_bundles_whatever_their_clocks_say(store):
    write(store, "web", event("http.server", "POST /order"), event("span", "enqueue", parent="s1"), event("log", "x"))
    job = event("span", "job", links=[{"cid": "web", "id": "s2"}])
    write(store, "worker", job, event("http.client", "POST http://mail/", parent="s1"), at=T0 - 60)
    write(store, "mail", event("exception", "Bounce", links=[{"cid": "worker", "id": "s2"}]))
    lineage = get_lineage(store, "worker", "e1")
    assert places(lineage.causes) == [("web", 1), ("web", 2)]
    assert places(lineage.consequences) == [("worker", 2), ("mail", 1)]
    assert "[web:e2] enqueue" in lineage.text and not lineage.problems
    assert places(get_lineage(store, "latest", "[mail:e1]").causes) == [
        ("web", 1),
        ("web", 2),
        ("worker", 1),
        ("worker", 2),
    ]
    [printed] = map(json.loads, crumbs("why", "worker", "1", "--json").stdout.splitlines())
    assert printed["text"] == lineage.text and printed["event"]["causes"] == [["web", 2]]


def test_missing_parents_and_cycles_are_said(store):
    links = [{"cid": "pruned", "id": "x"}, {"cid": "b", "id": "lost"}]
    write(
        store,
        "b",
        event("span", "a", parent="s2"),
        event("span", "b", parent="s1", links=links),
        event("log", "c", parent="no"),
    )
    lineage = get_lineage(store, "b", 1)
    assert places(lineage.causes) == [("b", 2)] and not lineage.consequences
    for said in ("Cycle: e1, e2", "bundle «pruned», which is not in the store", "«lost», was not recorded"):
        assert said in lineage.text
    assert "the parent of e3, «no», was not recorded" in get_lineage(store, "b", 3).text


def test_a_long_chain_keeps_its_root_its_prompt_and_its_end(store):
    chain = [event("tool.call", f"step{n}", parent=f"s{n - 1}") for n in range(3, 3001)]
    write(store, "b", event("span", "run"), event("message", "user", {"text": "Tidy up"}, parent="s1"), *chain)
    lineage = get_lineage(store, "b", 3000, max_tokens=300)
    assert len(lineage.causes) == 2999
    assert all(part in lineage.text for part in ("[e1] run", "Tidy up", "[e2999]", " more\n", "More: get_lineage("))


def test_what_stayed_in_a_models_context_is_shown_beside_the_causes(store):
    write(
        store,
        "b",
        event("tool.result", "lookup", {"output": "stale price"}),
        event("message", "user", {"text": "And the total?"}),
        event("llm.call", "m", {"context": {"base": None, "kept": 0, "added": ["s1", "s2"]}}, parent="s2"),
        event("message", "assistant", {"text": "9"}, parent="s3"),
    )
    lineage = get_lineage(store, "b", 4)
    assert (places(lineage.causes), places(lineage.nearby)) == ([("b", 2), ("b", 3)], [("b", 1)])
    assert "stale price" in lineage.text


def test_the_start_of_finished_work_stands_for_it_and_an_unknown_event_is_explained(store):
    write(
        store, "b", event("span", "job", phase="start"), event("log", "x", parent="s1"), event("span", "job", id="s1")
    )
    assert places(get_lineage(store, "b", 1).consequences) == [("b", 2)]
    assert "go from e1 to e3" in crumbs("why", "b", "e9", status=2).stderr
