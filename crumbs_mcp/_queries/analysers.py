"""Finds the detectors and summary sections of every product, so that one is added by adding its file."""

import functools
import importlib
import pkgutil
from types import ModuleType

from crumbs_mcp import _agents, _coding_agents, _debugging

_PRODUCTS = (_debugging, _agents, _coding_agents)


@functools.cache
def modules_named(prefix: str) -> list[ModuleType]:
    """The products' modules whose file name starts with the prefix, ordered by that name."""
    found = {
        name: module.name
        for product in _PRODUCTS
        for module in pkgutil.walk_packages(product.__path__, f"{product.__name__}.")
        if (name := module.name.rpartition(".")[2]).startswith(prefix)
    }
    return [importlib.import_module(found[name]) for name in sorted(found)]
