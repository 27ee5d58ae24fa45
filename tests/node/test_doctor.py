"""What `crumbs doctor` says of Node."""

import json
import os
from pathlib import Path

from tests.support.node import run_node
from tests.support.processes import crumbs, need


def test_it_tries_the_recorder_and_names_what_would_not_be_recorded():
    need("node", "install Node.js")
    scripts = {
        "test": "NODE_OPTIONS=--experimental-vm-modules jest",
        "start": 'NODE_OPTIONS="${NODE_OPTIONS} --no-warnings" node .',
        "fast": "bun server.ts",
    }
    Path("package.json").write_text(json.dumps({"scripts": scripts, "dependencies": {"next": "16", "winston": "3"}}))
    report = [line for line in crumbs("doctor").stdout.splitlines() if line.startswith("Node")]
    expected = ["a trial event was stored", "`test` in package.json replaces", "bun is not Node", "bundles winston"]
    assert all(text in line for text, line in zip(expected, report, strict=True))


def test_an_old_node_runs_unrecorded_and_is_named(project, monkeypatch):
    """The old Node is the installed one, which is made to give another version."""
    real = need("node", "install Node.js")
    Path("old.cjs").write_text('Object.defineProperty(process.versions, "node", { value: "18.20.8" });')
    Path("node").write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && exec echo v18.20.8\n'
        f'NODE_OPTIONS="-r ./old.cjs $NODE_OPTIONS" exec {real} "$@"\n'
    )
    Path("node").chmod(0o700)
    monkeypatch.setenv("PATH", f"{project}{os.pathsep}{os.environ['PATH']}")
    assert run_node(project, "node", "-p", 'typeof process[Symbol.for("crumbs")]').stdout == "undefined\n"
    assert "PROBLEM: v18.20.8" in crumbs("doctor").stdout
