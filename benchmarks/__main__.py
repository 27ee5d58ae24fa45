"""Runs the benchmarks, one after another. Each is also a module with options of its own.

    python -m benchmarks [--data DIR] [NAME...]

DIR holds the public data sets, which docs/benchmarks.md lists. Without it, the benchmarks that need them are left out.
"""

import argparse
import functools
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

ON_THEIR_OWN = [
    "speed",
    "large",
    "team_speed",
    "overhead",
    "overhead --django",
    "endurance",
    "node_overhead",
    "sqlite",
    "click_to_summary",
    "crashes",
    "crashes.team",
    "limits",
    "real_suites",
    "node_suites",
    "node_suites.faults",
    "causes",
    "causes --set held_out",
    "causes --set node --tools crumbs",
    "faults",
    "healthy",
    "faults --set held_out",
    "faults --set drawn",
    "faults --set drawn_held_out",
]
ON_DATA = ["transcripts", "redaction", "logs", "replay", "drift", "agent_findings"]
ON_NEWER_PYTHON = ["overhead", "endurance"]
ROOT = Path(__file__).parents[1]


@functools.cache
def newer_python() -> str:
    """Python 3.12 or later with the benchmarks' packages. If this one is older, uv finds or fetches another."""
    if sys.version_info >= (3, 12):
        return sys.executable
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path(shutil.which("pyenv") or "/-/-").resolve().parents[1])
    wanted = max(map(str, pyenv.glob("versions/3.1[2-9].*[0-9]/bin/python")), default=">=3.12")
    uv, folder = [sys.executable, "-m", "uv", "--quiet"], ROOT / ".venv/bench-requests"
    packages = ["--editable", str(ROOT), "--requirement", str(ROOT / "benchmarks/requirements.txt")]
    if subprocess.call([*uv, "venv", "--allow-existing", "--python", wanted, str(folder)]) or subprocess.call(
        [*uv, "pip", "install", "--python", str(folder / "bin/python"), *packages]
    ):
        sys.exit("The request benchmarks need Python 3.12 or later. Name one: make bench PYTHON=python3.13")
    return str(folder / "bin/python")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="all by default")
    parser.add_argument("--data", type=Path, metavar="DIR")
    options = parser.parse_args()
    runs = [words.split() for words in ON_THEIR_OWN]
    runs += [[name, "--data", str(options.data)] for name in ON_DATA if options.data]
    if unknown := set(options.names) - {name for name, *_ in runs}:
        parser.error(f"{unknown.pop()} is no benchmark, or needs --data")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    print(f"{platform.system()} on {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    failed = []
    for name, *arguments in runs:
        if name in options.names or not options.names:
            print(f"\n## {' '.join([name, *arguments])}\n", flush=True)
            python = newer_python() if name in ON_NEWER_PYTHON else sys.executable
            if subprocess.call([python, "-m", f"benchmarks.{name}", *arguments], env=environment):
                failed.append(name)
    sys.exit(f"\nFailed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
