"""Opens a source for the length of one call."""

import functools
import sqlite3
from collections.abc import Callable
from contextlib import closing
from typing import Concatenate, ParamSpec, TypeVar

from crumbs_core.errors import StoreError
from crumbs_core.storage.files.index.database import avoid_store, discard_indexes
from crumbs_core.storage.files.layout import Store
from crumbs_mcp._source import Source

P = ParamSpec("P")
T = TypeVar("T")


def with_source(answer: Callable[Concatenate[Source, P], T]) -> Callable[Concatenate[Store | Source, P], T]:
    """Turn a function of a `Source` into one of a `Store`, which survives a corrupt index or a full disk.

    One question asks another by passing on its `Source`.
    """

    @functools.wraps(answer)
    def ask(store: Store | Source, /, *args: P.args, **kwargs: P.kwargs) -> T:
        if isinstance(store, Source):
            return answer(store, *args, **kwargs)
        for remedy in (discard_indexes, avoid_store, None):
            try:
                with closing(Source(store)) as source:
                    return answer(source, *args, **kwargs)
            except sqlite3.DatabaseError as error:
                if remedy is None:
                    raise StoreError(
                        f"The index of {store.path} cannot be built: {error}. Is the disk full?"
                    ) from error
                remedy(store)
            except OSError as error:
                raise StoreError(
                    f"The store at {store.path} cannot be read: {error}. Check its permissions."
                ) from error
        raise AssertionError("the last attempt returns or raises")

    return ask
