"""Pydantic's `SecretStr`, `SecretBytes` and `Secret`, whose values also stand in request bodies, queries and logs."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._core.sensitive import declare
from crumbs_recorder._patching.hooks import patch, when_imported


def install(pydantic: Any) -> None:
    for name in ("pydantic.types", "pydantic.v1.types"):
        when_imported(name, _patch_secrets)


def _patch_secrets(module: Any) -> None:
    for kind in (module.SecretStr, module.SecretBytes, getattr(module, "Secret", module.SecretStr)):
        owner = next(base for base in kind.__mro__ if "get_secret_value" in vars(base))
        if not hasattr(owner.get_secret_value, "__wrapped__"):
            patch(owner, "__init__")(_init)
            patch(owner, "get_secret_value")(_reveal)


def _init(original: Any, secret: Any, *args: Any, **kwargs: Any) -> None:
    original(secret, *args, **kwargs)
    declare((*args, *kwargs.values()))


def _reveal(original: Any, secret: Any) -> Any:
    value = original(secret)
    declare(value)
    return value
