"""Starts the recorder in each Python process under `crumbs run`, which puts this folder on PYTHONPATH.

Any Python may load this file, so its syntax is also that of Python 2. Nothing else may lie in this folder.
"""

import os
import sys


def _run_next_sitecustomize(folder):  # type: ignore[no-untyped-def]
    """Run the one that this file hides, and leave it in this one's place."""
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if "sitecustomize" not in str(error):
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


def _start_recorder(package):  # type: ignore[no-untyped-def]
    """Load the one package by its path: the folder above it holds Crumbs' other libraries, which must not leak in."""
    from importlib.util import module_from_spec, spec_from_file_location

    if "crumbs_recorder" not in sys.modules:
        spec = spec_from_file_location("crumbs_recorder", os.path.join(package, "__init__.py"))
        sys.modules["crumbs_recorder"] = module = module_from_spec(spec)  # type: ignore[arg-type]
        spec.loader.exec_module(module)  # type: ignore[union-attr]
    sys.modules["crumbs_recorder"].init()


def _is_crumbs():  # type: ignore[no-untyped-def]
    """Whether this process is one of Crumbs' own commands, which are never recorded."""
    arguments = getattr(sys, "argv", None) or [""]
    if arguments[0] == "-m" and hasattr(sys, "orig_argv"):
        module = sys.orig_argv[-len(arguments)].removeprefix("-m")
        return module.partition(".")[0] in ("crumbs_mcp", "crumbs_ingest")
    return os.path.basename(arguments[0]) in ("crumbs", "crumbs-mcp")


def _leave_coverage(package):  # type: ignore[no-untyped-def]
    """In a subprocess, coverage starts before this file, and so before the recorder's loader can hide anything."""
    collectors = getattr(getattr(sys.modules.get("coverage.collector"), "Collector", None), "_collectors", ())
    prefix = os.path.realpath(package) + os.sep
    for collector in collectors:
        measured = getattr(collector, "data", {})
        for path in list(measured):
            if path.startswith(prefix):
                del measured[path]


def _main():  # type: ignore[no-untyped-def]
    folder = os.path.dirname(os.path.abspath(__file__))
    this = sys.modules["sitecustomize"]  # noqa: F841 - Python 2 empties a module that nothing refers to
    try:
        _run_next_sitecustomize(folder)  # type: ignore[no-untyped-call]
    finally:
        if sys.version_info >= (3, 9) and not _is_crumbs():  # type: ignore[no-untyped-call]
            try:
                _start_recorder(os.path.dirname(folder))  # type: ignore[no-untyped-call]
            except Exception:
                sys.modules.pop("crumbs_recorder", None)
                sys.stderr.write("crumbs: The recorder cannot be loaded in " + sys.executable + ".\n")
        _leave_coverage(os.path.dirname(folder))  # type: ignore[no-untyped-call]


_main()  # type: ignore[no-untyped-call]
