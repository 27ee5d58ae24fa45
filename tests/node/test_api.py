"""The package that `crumbs pack` writes, and the copies that the recorder makes of values."""

import subprocess
from pathlib import Path

import pytest

from tests.support.node import node_environment, run_node
from tests.support.processes import crumbs

PROGRAM = """
import { bundle, flush, log, span } from "crumbs-recorder";

const fail = () => { throw new Error("the code of a value ran"); };
class Order { id = 7; _cache = 1; get total() { fail(); } toJSON() { fail(); } }
const cycle = { name: "ring" };
cycle.self = cycle;

const result = await bundle("nightly", { session: "s1", id: "Job 1" }, async ({ id }) => {
  const first = log("state", "values", {
    order: new Order(), cycle, when: new Date(0), big: 2n ** 70n, ratio: NaN, bytes: Buffer.from("hi"),
    map: new Map([["k", new Set([1])]]), proxy: new Proxy({}, { ownKeys: fail, getPrototypeOf: fail }),
    get lazy() { fail(); }, half: "a\\ud800", password: "tr0ub4dor",
  });
  log("decision", "odd options", [1], { parent: first, status: "fine", links: 5 });
  await span("step", { n: 1 }, async () => log("state", "inside"));
  return id;
});
try {
  bundle("failing", () => { const text = "4111 1111 1111 1111 ".repeat(99); throw new RangeError(`${text.length}`); });
} catch (error) {
  console.log(error.name, await flush(60_000), result);
}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    (folder / "package.json").write_text("{}")
    (folder / "app.mjs").write_text(PROGRAM)
    tarball = crumbs("pack", cwd=folder).stdout.strip()
    install = ["npm", "install", "--offline", "--no-audit", tarball]
    subprocess.run(install, cwd=folder, env=node_environment(folder), check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def recording(folder):
    return run_node(folder, "node", "app.mjs")


def test_it_is_harmless_without_the_recorder(folder):
    assert (
        subprocess.check_output(["node", "app.mjs"], cwd=folder, env=node_environment(folder)) == b"RangeError true \n"
    )


def test_a_bundle_holds_its_events_and_spans(recording):
    root, values, odd, step, inside = recording.bundle("nightly")
    assert recording.stdout == f"RangeError true {root['cid']}\n"
    assert [event["parent"] for event in (values, odd, step, inside)] == [
        root["id"],
        values["id"],
        root["id"],
        step["id"],
    ]
    assert inside["session"] == "s1" and odd["data"] == {"value": [1]}


def test_values_are_copied_without_running_their_code(recording):
    assert recording.bundle("nightly")[1]["data"] == {
        "order": {"__type__": "Order", "id": 7},
        "cycle": {"name": "ring", "self": "<cycle>"},
        "when": "1970-01-01T00:00:00.000Z",
        "big": str(2**70),
        "ratio": "<nan>",
        "bytes": "<2 bytes> hi",
        "half": "a\ufffd",
        "map": {"k": [1]},
        "proxy": "<Proxy>",
        "lazy": "<getter>",
        "password": "<secret>",
    }


def test_an_error_fails_its_bundle_and_a_cut_leaves_no_half_number(recording):
    root, error = recording.bundle("failing")
    assert (root["status"], error["data"]["handled"]) == ("error", False)
    assert error["data"]["frames"][-1]["locals"]["text"].endswith("<cut: 1980 characters in all>")
    assert "1111 1111 1111" not in repr(error["data"]["frames"][-1]["locals"])


def test_the_types_accept_right_calls_only(folder):
    compiler = Path(__file__).parents[2] / "node_modules/typescript/bin/tsc"
    if not compiler.exists():
        pytest.skip("TypeScript is missing: run `make lint`")
    (folder / "typed.mts").write_text("""
        import { bundle, log, span } from "crumbs-recorder";
        const count: number = await bundle("job", async ({ id }) => span("step", { id }, () => 1));
        // @ts-expect-error
        log("state", "count", { count }, { status: "fine" });
    """)
    options = ["--noEmit", "--strict", "--module", "nodenext", "--lib", "es2020", "--skipLibCheck"]
    subprocess.run(["node", compiler, *options, "typed.mts"], cwd=folder, check=True)
