"""Finds the modules of a folder, so that an importer, detector, tool or command is added by adding its file."""

import importlib
import pkgutil
from types import ModuleType


def module_names(package: ModuleType) -> list[str]:
    """The names of a package's modules, in order, without those that start with an underscore."""
    return sorted(found.name for found in pkgutil.iter_modules(package.__path__) if not found.name.startswith("_"))


def modules(package: ModuleType) -> list[ModuleType]:
    """Those modules, imported."""
    return [importlib.import_module(f"{package.__name__}.{name}") for name in module_names(package)]
