"""The packages, and how each is installed and its tests are run."""

import json
import os
import shutil
import subprocess
import tarfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from benchmarks.real_suites import Run, child_seconds, wait_for_orphans

_TIMEOUT_SECONDS = 3600


@dataclass(frozen=True)
class Project:
    """A release. `needs` replaces its development dependencies, and `adds` has the files that it does not ship."""

    name: str
    version: str
    runner: str
    tests: list[str]
    needs: list[str]
    left_out: tuple[str, ...] = ()
    adds: dict[str, str] = field(default_factory=dict)

    def test_files(self, source: Path) -> list[str]:
        found = {str(path.relative_to(source)) for pattern in self.tests for path in source.glob(pattern)}
        return sorted(file for file in found if not any(part in file for part in self.left_out))


_FASTIFY_NEEDS = """
    ajv@8 ajv-errors@3 ajv-formats@3 ajv-i18n@4 ajv-merge-patch@5 fast-json-body@1 fastify-plugin@6 fluent-json-schema@6
    h2url@0.2 http-errors@2 joi@18 JSONStream@1 node-forge@1 proxyquire@2 split2@4 undici@7 vary@1 yup@1
"""
_PINO_NEEDS = """
    @matteo.collina/tspl@0.2 execa@5 flush-write-stream@2 get-caller-file@2 import-fresh@3 pino-pretty@13 proxyquire@2
    rimraf@6 split2@4 strip-ansi@6
"""
_ZOD_CONFIG = """
const resolve = { conditions: ["@zod/source"] };
export default { resolve, ssr: { resolve }, test: { cache: false, isolate: false, maxWorkers: 1, testTimeout: 60000 } };
"""
PROJECTS = [
    Project(
        "fastify",
        "5.12.10",
        "node:test",
        ["test/**/*.test.js", "test/**/*.test.mjs"],
        _FASTIFY_NEEDS.split(),
        left_out=(
            "test/server.test.js",
            "custom-http-methods",
            "test/scripts/",
            "test/build/",
        ),  # ports, GitHub, linter
    ),
    Project("pino", "10.4.0", "node:test", ["test/*.test.js"], _PINO_NEEDS.split(), left_out=("browser",)),
    Project("find-my-way", "9.11.0", "node:test", ["test/*.test.js"], ["proxyquire@2", "rfdc@1"], ("server.test",)),
    Project(
        "zod",
        "4.6.7",
        "vitest",
        ["src/v3/tests/*.test.ts", "src/v4/mini/tests/*.test.ts"],
        ["vitest@4.1.12"],
        adds={"vitest.config.mjs": _ZOD_CONFIG},
    ),
    Project(
        "css-to-react-native",
        "3.2.0",
        "jest",
        ["src/__tests__/*.js"],
        ["jest@30.5.2", "@babel/preset-env@7"],
        adds={".babelrc": '{"presets": ["@babel/preset-env"]}'},
    ),
]


def install(project: Project, folder: Path) -> Path:
    """Download a release and what its tests need, unless they are there already, and return its folder."""
    place = folder / f"{project.name}-{project.version}"
    source = place / "package"
    if not (source / "node_modules").exists():
        place.mkdir(parents=True, exist_ok=True)
        pack = ["npm", "pack", "--silent", f"{project.name}@{project.version}"]
        with tarfile.open(place / subprocess.check_output(pack, cwd=place, encoding="utf-8").strip()) as archive:
            archive.extractall(place, filter="data")
        manifest = json.loads((source / "package.json").read_bytes())
        kept = {key: value for key, value in manifest.items() if key not in ("devDependencies", "jest")}
        for name, text in {"package.json": json.dumps(kept), **project.adds}.items():
            (source / name).write_text(text, encoding="utf-8")
        options = ["--save-dev", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
        subprocess.run(["npm", "install", *options, *project.needs], cwd=source, check=True, stdout=subprocess.DEVNULL)
    return source


def run_tests(
    project: Project, source: Path, files: list[str], scratch: Path, prefix: list[str], seconds: int = _TIMEOUT_SECONDS
) -> Run:
    """Run some test files with a home, a store and a temporary folder of their own."""
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    report = scratch / "report"
    command = {
        "node:test": ["--test", "--test-reporter=junit", f"--test-reporter-destination={report}"],
        "vitest": ["node_modules/vitest/vitest.mjs", "run", "--reporter=json", f"--outputFile={report}"],
        "jest": [
            "node_modules/jest/bin/jest.js",
            "-i",
            f"--cacheDirectory={source}/.cache",
            "--json",
            f"--outputFile={report}",
        ],
    }[project.runner]
    own = {"HOME": scratch, "TMPDIR": scratch, "CRUMBS_DIR": scratch / "store", "CRUMBS_DEBUG": "1"}
    before = child_seconds()
    result = subprocess.run(
        ["timeout", "--kill-after=5", str(seconds), *prefix, "node", *command, *files],
        cwd=source,
        env={"PATH": os.environ["PATH"], "LANG": "C.UTF-8"} | {name: str(value) for name, value in own.items()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    wait_for_orphans()
    text = report.read_text(encoding="utf-8", errors="replace") if report.exists() else ""
    output = result.stdout.decode("utf-8", "replace")
    (scratch / "output.txt").write_text(output, encoding="utf-8")
    return Run(_outcomes(project, text), child_seconds() - before, output + text)


def _outcomes(project: Project, report: str) -> dict[str, str]:
    """Tests of one name are told apart by their order."""
    if not report.rstrip().endswith(("}", "</testsuites>")):
        return {}
    if project.runner == "node:test":
        plain = "".join(one for one in report if one >= " " or one == "\n")  # Node leaves control characters in
        cases = list(_junit_cases(ElementTree.fromstring(plain), ""))
    else:
        files = json.loads(report)["testResults"]
        cases = [
            (f"{Path(file['name']).name}::{one['fullName']}", one["status"])
            for file in files
            for one in file["assertionResults"]
        ]
    seen: Counter[str] = Counter()
    outcomes = {}
    for name, outcome in cases:
        seen[name] += 1
        outcomes[f"{name} ({seen[name]})"] = outcome
    return outcomes


def _junit_cases(parent: ElementTree.Element, prefix: str) -> Iterator[tuple[str, str]]:
    for child in parent:
        name = f"{prefix}{child.get('name')}"
        if child.tag == "testsuite":
            yield from _junit_cases(child, f"{name} > ")
        elif child.tag == "testcase":
            yield name, {"failure": "failed", "skipped": "skipped"}.get(child[0].tag if len(child) else "", "passed")
