"""The npm packages of the tests' Node programs."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from tests.support.processes import need

_INSTALLED = Path(__file__).parents[2] / ".venv" / "npm"


def node_modules(package_json):
    """The `node_modules` folder for a package.json. It is installed once, and kept for later runs of the tests."""
    npm = need("npm", "install Node.js")
    folder = _INSTALLED / hashlib.sha256(Path(package_json).read_bytes()).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "done").exists():
            shutil.copy(package_json, folder / "package.json")
            command = [npm, "install", "--no-audit", "--no-fund", "--loglevel", "error"]
            subprocess.run(command, cwd=folder, env=os.environ | _addon_settings(), check=True)
            (folder / "done").touch()
    return (folder / "node_modules").resolve()


def _addon_settings():
    """An addon is compiled without optimisation, which is much quicker, and with the headers of the local Node."""
    prefix = Path(need("node", "install Node.js")).resolve().parents[1]
    if not (prefix / "include/node/node.h").exists():
        return {}
    flags = {"CFLAGS": "-O0 -g0", "CXXFLAGS": "-O0 -g0"}
    return {"npm_config_nodedir": str(prefix), "npm_config_build_from_source": "true", **flags}


def copy_project(source, target):
    """Copies a Node project, and links the packages of its package.json into the copy."""
    shutil.copytree(source, target, dirs_exist_ok=True)
    (target / "node_modules").symlink_to(node_modules(Path(source) / "package.json"))
    return target
