"""Finds each topic's detectors (`detect_*.py`), sentences (`wording.py`) and summary sections (`sections.py`)."""

import functools
import importlib
import pkgutil
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from types import ModuleType

from crumbs_mcp import _agents, _coding_agents, _debugging
from crumbs_mcp._coding_agents.blame.commit_authors import commit_authors
from crumbs_mcp._debugging.baseline.expected import excuse
from crumbs_mcp._findings.case import Analysers
from crumbs_mcp._render.page import Page, SectionBody

_PRODUCTS = (_debugging, _agents, _coding_agents)


@functools.cache
def analysers() -> Analysers:
    _import_all("wording")  # which registers their functions
    return Analysers([module.detect for module in _import_all("detect_*")], commit_authors, excuse)


@functools.cache
def section_writers() -> list[Callable[[Page], Iterable[SectionBody]]]:
    return [module.sections for module in _import_all("sections")]


def _import_all(pattern: str) -> list[ModuleType]:
    return [importlib.import_module(name) for name in _module_names() if fnmatchcase(name.rpartition(".")[2], pattern)]


@functools.cache
def _module_names() -> list[str]:
    return [
        module.name
        for product in _PRODUCTS
        for module in pkgutil.walk_packages(product.__path__, f"{product.__name__}.")
    ]
