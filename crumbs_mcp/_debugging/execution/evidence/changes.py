"""Functions whose text has changed lately: by a commit, or since the same operation last passed."""

from collections.abc import Iterator

from crumbs_mcp._debugging.commits.commits import commits
from crumbs_mcp._debugging.execution.contrast import Contrast
from crumbs_mcp._debugging.execution.facts import ChangedCode, Evidence

_PASSED_SINCE = 0.3
"""The strength of a commit after which the operation has passed, or may have."""


def find(contrast: Contrast) -> Iterator[Evidence]:
    execution, found = contrast.execution, commits(contrast.case, contrast.run)
    strength = 1 if found.passes == 0 else _PASSED_SINCE
    recent = found.relevant if contrast.run.failed or found.passes == 0 else []
    for commit in recent:
        for hunk in commit.hunks:
            for id, function in execution.functions.items():
                if (function.file, function.function) == (hunk.path, hunk.within):
                    line = min(max(hunk.line, function.line), function.end_line)  # later commits may have moved it
                    yield Evidence(id, line, ChangedCode(commit.id), strength)
    if last_pass := contrast.peers.last_pass:
        for id in last_pass.changed_functions(execution):
            yield Evidence(id, execution.functions[id].line, ChangedCode(""), 1)
