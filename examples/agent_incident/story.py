"""Plays an incident in a new folder, and then traces it with the commands that you would type.

Usage: python story.py [FOLDER]
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from http.client import HTTPConnection
from pathlib import Path

from agents import ClaudeCode, Codex

CRUMBS = [sys.executable, "-m", "crumbs_mcp"]
RENAMED = 'RATE_LIMIT_WINDOW_SECONDS = int(os.environ.get("RATE_LIMIT_WINDOW", "60"))'
SHIPPED = 'RATE_LIMIT_WINDOW_SECONDS = os.environ.get("RATE_LIMIT_WINDOW_SECONDS", 60)'


def git(*arguments):
    subprocess.run(["git", "-c", "user.name=Example", "-c", "user.email=example@example.com", *arguments], check=True)


def commit(subject):
    git("add", "-A")
    git("commit", "-qm", subject)


def deploy():
    """Staging sets the window in its environment, and the tests do not."""
    environment = os.environ | {"RATE_LIMIT_WINDOW": "30", "RATE_LIMIT_WINDOW_SECONDS": "30"}
    command = [*CRUMBS, "run", "--", sys.executable, "-B", "server.py"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        port = int(server.stdout.readline())
        for _ in range(3):
            connection = HTTPConnection("127.0.0.1", port)
            connection.request("GET", "/quota")
            connection.getresponse().read()


def play(claude, codex):
    git("init", "-q", "-b", "main")
    commit("Limit the rate of calls")

    claude.prompt("Rename RATE_LIMIT_WINDOW so that the name gives its unit.")
    claude.edit("settings.py", "RATE_LIMIT_WINDOW = ", "RATE_LIMIT_WINDOW_SECONDS = ")
    claude.test()
    claude.edit("limits.py", "settings.RATE_LIMIT_WINDOW", "settings.RATE_LIMIT_WINDOW_SECONDS")
    claude.test()
    claude.say("Renamed, and the tests pass. The environment variable still has the old name.")
    commit("Name the window's unit")
    deploy()

    codex.prompt("Finish the rename of RATE_LIMIT_WINDOW: the environment variable should match.")
    codex.test()
    codex.edit("settings.py", RENAMED, SHIPPED)
    codex.say("The variable is renamed. All tests pass.")
    commit("Finish the rename")
    deploy()


def show(question, *arguments):
    print(f"\n# {question}\n$ crumbs {shlex.join(arguments)}", flush=True)
    subprocess.run([*CRUMBS, *arguments], check=True)


def trace(culprit):
    show("Bring in what the agents left behind.", "import", "--agents")
    show("Why does staging fail?", "summary")
    show("Who has touched that name?", "search", "RATE_LIMIT_WINDOW", "--project", "api", "--limit", "12")
    show("Which run wrote the line?", "blame", "settings.py:4")
    show("What did that run do?", "summary", culprit)
    show("Open a case file.", "tag", "--search", "RATE_LIMIT_WINDOW", "outage")
    show(
        "Say what was found.", "note", culprit, "Dropped int(), so the window is a string wherever the variable is set."
    )
    show("What is in the case file?", "list", "--tag", "outage")
    show("Have the agent mend it.", "resume", culprit)


def main():
    folder = Path(sys.argv[1] if sys.argv[1:] else tempfile.mkdtemp(prefix="crumbs-incident-")).resolve()
    project, home = folder / "api", folder / "home"
    shutil.copytree(Path(__file__).with_name("api"), project, ignore=shutil.ignore_patterns("__pycache__"))
    os.chdir(project)
    # Your own transcripts, store and git settings stay out of it.
    for name in os.environ:
        if name.startswith(("CRUMBS_", "CLAUDE_", "CODEX_", "GEMINI_", "COPILOT_", "OPENCODE_", "XDG_", "GIT_")):
            del os.environ[name]
    os.environ["HOME"] = str(home)
    play(ClaudeCode(project, home), codex := Codex(project, home))
    trace(codex.id[:8])
    print(f"\nThe repository and its store are in {project}.")


if __name__ == "__main__":
    main()
