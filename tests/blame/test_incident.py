"""The example: from a failing request to the run that wrote the line."""

import re
import subprocess
import sys
from pathlib import Path

from crumbs_mcp import Library

STORY = Path(__file__).parents[2] / "examples" / "agent_incident" / "story.py"


def test_the_incident_is_traced_to_the_run_whose_edit_shipped(tmp_path):
    printed = subprocess.check_output([sys.executable, "-B", STORY, tmp_path / "story"], encoding="utf-8")
    library = Library(tmp_path / "story/api/.crumbs")
    (first,), (later,) = (library.list(agent=agent) for agent in ("claude", "codex"))

    summary = library.summary().text
    assert summary.startswith("FAILED  GET /quota -> 500") and first.id[:8] not in summary
    assert re.search(rf"Commit \w+ «Finish the rename».*\n +Written by codex run {later.id[:8]}", summary)
    assert {first.id, later.id} <= {match.id for match in library.search("RATE_LIMIT_WINDOW", limit=200)}
    assert [found.id for found in library.blame("settings.py", 4)] == [later.id]
    assert [found.id for found in library.blame("limits.py", 10)] == [first.id]
    assert "claims «All tests pass.»" in library.summary(later.id).findings[0].title
    assert not library.summary(first.id).findings
    assert first.tags == later.tags == ["outage"] and "Dropped int()" in library.summary(later.id).text
    assert f"codex resume {later.id}" in printed
