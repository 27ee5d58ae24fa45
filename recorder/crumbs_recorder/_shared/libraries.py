"""The libraries that the recorder instruments."""

from __future__ import annotations

import os

from crumbs_recorder._shared import real

_INTEGRATIONS = os.path.join(os.path.dirname(os.path.dirname(__file__)), "_integrations")


def integration_names() -> list[str]:
    """The top-level modules that have an integration: a file or folder of that name in `_integrations`."""
    names = real.posix.listdir(_INTEGRATIONS)
    return sorted(name.removesuffix(".py") for name in names if not name.startswith(("_", ".")))
