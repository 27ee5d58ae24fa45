"""One file per library, named after its top-level module.

A file's `install(module)` is called when the application imports that library, so only the integrations in use are
loaded. They run inside the application: they use only the standard library, and keep our own code inside the guard.
"""

from __future__ import annotations

from functools import cache, partial
from types import ModuleType

from crumbs_recorder._patching.hooks import watch_imports, when_imported
from crumbs_recorder._shared.libraries import integration_names


@cache
def install_integrations() -> None:
    """Install each integration as soon as its library is imported. Only the first call does anything."""
    watch_imports()
    for name in integration_names():
        when_imported(name, partial(_install, name))


def _install(name: str, module: ModuleType) -> None:
    __import__(f"{__name__}.{name}", fromlist=["install"]).install(module)
