"""Regular expressions that are compiled on first use. The package has hundreds, and a short run needs few of them."""

import re
from typing import Any, AnyStr, cast


class LazyPattern:
    """Stands for a compiled pattern, and keeps each attribute of it that is asked for."""

    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern = pattern
        self._flags = flags

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        value = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, value)
        return value


def regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Return what `re.compile` would, for use through its methods."""
    return cast(re.Pattern[AnyStr], LazyPattern(pattern, flags))
