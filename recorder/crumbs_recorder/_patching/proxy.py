"""Proxies for the application's objects, which behave like them and pass the same `isinstance` checks."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

# Python looks these up on the type, so `__getattr__` cannot supply them.
_SPECIAL_METHODS = (
    "call iter next len bool contains reversed getitem setitem delitem enter exit aiter anext aenter aexit await"
    " bytes fspath"
)


class Proxy:
    """Passes everything on to the wrapped object. A subclass names its own attributes `_self_...`, in `__slots__`.

    An instance has exactly the special methods of the wrapped object, besides those that its subclass defines. They
    go through `__getattr__` like any other method.
    """

    __slots__ = ("__weakref__", "__wrapped__")
    __wrapped__: Any

    def __new__(cls, wrapped: Any, *state: Any) -> Any:
        proxy: Proxy = object.__new__(_proxy_class(cls, type(wrapped)))  # type: ignore[arg-type]
        _set_wrapped(proxy, wrapped)
        return proxy

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return self.__wrapped__.__class__

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_self_"):
            object.__setattr__(self, name, value)
        else:
            setattr(self.__wrapped__, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self.__wrapped__, name)

    def __dir__(self) -> list[str]:
        return dir(self.__wrapped__)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __str__(self) -> str:
        return str(self.__wrapped__)

    def __eq__(self, other: object) -> Any:
        return other is self or self.__wrapped__ == other

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Copying or pickling a proxy gives a copy of the wrapped object."""
        return self.__wrapped__.__reduce_ex__(protocol)


_set_wrapped = vars(Proxy)["__wrapped__"].__set__


class Channel(Proxy):
    """A proxy that reports to the exchange of one request. It is made by `channel`, and has no other state."""

    __slots__ = ("_self_exchange",)
    _self_exchange: Any


_set_exchange = vars(Channel)["_self_exchange"].__set__


def channel(kind: type[Channel], wrapped: Any, exchange: Any) -> Any:
    """Each request needs several, so this does without `__new__`, `__init__` and `__setattr__`."""
    proxy = object.__new__(_proxy_class(kind, type(wrapped)))  # type: ignore[arg-type, var-annotated]
    _set_wrapped(proxy, wrapped)
    _set_exchange(proxy, exchange)
    return proxy


@functools.lru_cache(maxsize=256)
def _proxy_class(base: type, wrapped: type) -> type:
    members: dict[str, Any] = {"__slots__": (), "__doc__": property(lambda proxy: proxy.__wrapped__.__doc__)}
    members["__module__"] = property(lambda proxy: proxy.__wrapped__.__module__)
    for name in (f"__{word}__" for word in _SPECIAL_METHODS.split()):
        if _defines(wrapped, name) and not _defines(base, name):
            members[name] = _forwarder(name)
    return type(wrapped.__name__, (base,), members)


def _defines(kind: type, name: str) -> bool:
    """Unlike `hasattr`, this does not find the methods of the metaclass."""
    return any(vars(base).get(name) is not None for base in kind.__mro__)


def _forwarder(name: str) -> Callable[..., Any]:
    def forward(proxy: Proxy, /, *args: Any, **kwargs: Any) -> Any:
        result = proxy.__getattr__(name)(*args, **kwargs)
        return proxy if result is proxy.__wrapped__ else result

    return forward
