"""How V8's counts become functions and blocks, in plain JavaScript under node:test."""

import json
import subprocess

import pytest

from tests.support.node import node_environment, run_node

LIBRARY = """\
export function choose(kind, items) {
  switch (kind) {
    case "none":
      return [];
    default:
      break;
  }
  for (const item of items) {
    if (item < 0) continue;
  }
  try {
    JSON.parse("{");
  } catch {
    items = items ?? [];
  }
  return items.map((item) => (item > 1 ? item : 0)).concat([].map(() => 1));
}
export function Old() {}
Old.prototype.size = function () { return 1; };
export const shapes = { area() { return 1; }, unused() { return 2; } };
export const counter = () => () => 1;
export function routes(app) {
  app.get("/orders", () => 1);
}
export function crash() {
  undefined.size;
  if (Old) return 1;
  return 2;
}
"""
TESTS = """\
import { test } from "node:test";
import * as library from "./library.mjs";
import { broken } from "./broken.mjs";

const count = library.counter();
test("all", () => {
  library.choose("some", [2]);
  new library.Old().size() + library.shapes.area() + count() + broken();
  library.routes({ get: (path, handler) => handler() });
  library.crash();
});
"""


def write_project(folder, source_map):
    folder.mkdir()
    broken = f"export const broken = () => 1;\n{source_map}"
    for name, text in {"library.mjs": LIBRARY, "library.test.mjs": TESTS, "broken.mjs": broken}.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def taken(tmp_path_factory):
    """By the name of each function that ran, the kind and line of the blocks that it took."""
    not_json = "//# sourceMappingURL=data:application/json;base64,e2Jyb2tlbg=="
    folder = write_project(tmp_path_factory.mktemp("blocks") / "app", not_json)
    [test] = run_node(folder, "node", "--test", status=1).events("test")
    [trace] = (json.loads(path.read_bytes()) for path in (folder / ".crumbs" / "attachments").rglob("*.json"))
    bits = {pair.partition(":")[0]: int(pair.partition(":")[2], 16) for pair in test["blocks"].split()}
    return {
        one["function"]: [
            (block["kind"], block["line"]) for n, block in enumerate(one["blocks"]) if bits[one["id"]] >> n & 1
        ]
        for one in trace["functions"]
    }


def test_functions_are_named_by_where_they_stand_and_a_broken_map_costs_only_its_file(taken):
    assert list(taken) == ["choose", "Old.size", "shapes.area", "counter", "routes", "routes.app.get(/orders)", "crash"]


def test_each_kind_of_block_is_told_from_the_counts(taken):
    assert taken["choose"] == [
        ("start", 1),
        ("case", 5),
        ("next", 8),
        ("loop", 8),
        ("else", 9),
        ("next", 11),
        ("except", 13),
        ("next", 16),
        ("then", 16),
    ]


def test_a_condition_after_a_throw_has_no_outcome(taken):
    assert taken["crash"] == [("start", 25)]


def test_the_coverage_of_node_test_is_the_same(tmp_path):
    folder = write_project(tmp_path / "app", source_map="")
    command = ["node", "--test", "--experimental-test-coverage"]
    bare = subprocess.run(
        command, cwd=folder, env=node_environment(folder), capture_output=True, text=True, check=False
    )
    recorded = run_node(folder, *command, status=1)
    with_crumbs, without = (
        output.partition("start of coverage report")[2] for output in (recorded.stdout, bare.stdout)
    )
    assert "library.mjs" in without
    assert with_crumbs == without
