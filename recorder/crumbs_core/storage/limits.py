"""A store's limits of size and age, from the project's settings or the command line."""

import re
from dataclasses import dataclass
from pathlib import Path

from crumbs_core.errors import CrumbsError
from crumbs_core.model.times import age_in_seconds
from crumbs_recorder._shared.config import load_config

INCLUDABLE = ("imported", "agents", "peers")
"""The kinds of bundle that pruning spares unless they are included."""
_SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?) ?(?:([kmgt])(i?))?b?")
_EXPONENTS = {None: 0, "k": 1, "m": 2, "g": 3, "t": 4}


@dataclass(frozen=True)
class RetentionLimits:
    """Bytes and seconds, where None is no limit. `include` names those of `INCLUDABLE` that may be pruned too."""

    size: int | None
    age: float | None
    include: frozenset[str] = frozenset()


def load_limits(store_path: Path) -> RetentionLimits:
    """The limits in the project's `[retention]` table. Raises `CrumbsError`."""
    config = load_config(store_path)
    table = config.table("retention", max_size="5GB", max_age="none", include=[])
    if not set(table["include"]) <= set(INCLUDABLE):
        raise CrumbsError(f"{config.path}: `include` in [retention] takes {', '.join(INCLUDABLE)}.")
    size = parse_size(table["max_size"], f"{config.path}: `max_size`")
    age = parse_age(table["max_age"], f"{config.path}: `max_age`")
    return RetentionLimits(size, age, frozenset(table["include"]))


def parse_size(text: str, setting: str) -> int | None:
    """`5GB` is a power of ten, and `5GiB` a power of two."""
    text = text.strip().lower()
    if text == "none":
        return None
    match = _SIZE.fullmatch(text)
    if not match:
        raise CrumbsError(f'{setting} takes a size such as "500MB" or "5GB", or "none".')
    number, prefix, binary = match.groups()
    return int(float(number) * (1024 if binary else 1000) ** _EXPONENTS[prefix])


def parse_age(text: str, setting: str) -> float | None:
    age = age_in_seconds(text)
    if age is None and text.strip().lower() != "none":
        raise CrumbsError(f'{setting} takes an age such as "12h" or "30d", or "none".')
    return age
