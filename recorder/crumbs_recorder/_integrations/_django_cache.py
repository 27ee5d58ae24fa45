"""Django's cache, whatever its backend. A call is one event for each key, and what lies beneath it makes none."""

from __future__ import annotations

import functools
from typing import Any

from crumbs_recorder._caches import round_trips
from crumbs_recorder._caches.round_trips import Beneath, beneath
from crumbs_recorder._caches.values import sha1, wire_value
from crumbs_recorder._databases.origin import follow_thread_pools
from crumbs_recorder._execution.exceptions import error_text
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch
from crumbs_recorder._shared import real
from crumbs_recorder._shared.ids import new_event_id
from crumbs_recorder._shared.muting import muted
from crumbs_recorder._shared.snapshot import Limits, plain_text, snapshot, stored_attributes

_METHODS = {
    "get": ("get", "key default"),
    "get_many": ("get", "keys"),
    "set": ("set", "key value timeout"),
    "add": ("set", "key value timeout"),
    "set_many": ("set", "data timeout"),
    "delete": ("delete", "key"),
    "delete_many": ("delete", "keys"),
    "incr": ("change", "key delta"),
    "decr": ("change", "key delta"),
    "touch": ("other", "key timeout"),
    "has_key": ("other", "key"),
    "clear": ("clear", ""),
    "delete_pattern": ("clear", "pattern"),
}
"""The operation of each method, and the names of its first parameters."""
_SYSTEMS = {"LocMemCache": "locmem", "BaseMemcachedCache": "memcached", "FileBasedCache": "file"}
_SYSTEMS |= {"BaseDatabaseCache": "database", "DummyCache": "dummy"}
_LIMITS = Limits(depth=6, items=50, text=2_000, total=12_000)
_MAX_KEYS = 50
_PROCESS = new_event_id()[:6]
_DEFAULT: Any = object()
_patched: set[type] = set()


def patch_backends(module: Any) -> None:
    follow_thread_pools()  # the asynchronous methods call the others in a thread

    @patch(module.CacheHandler, "create_connection")
    def create_connection(original: Any, handler: Any, alias: Any) -> Any:
        backend = original(handler, alias)
        with guarded:
            vars(backend)["_crumbs_place"] = _place(backend, alias, handler.settings[alias].get("LOCATION", ""))
            _patch_class(type(backend))
        return backend


def _place(backend: Any, alias: str, location: Any) -> tuple[str, str]:
    """The system and the store. That of Redis is replaced by the address to which a command goes."""
    names = [base.__name__ for base in type(backend).__mro__]
    system = next((_SYSTEMS[name] for name in names if name in _SYSTEMS), names[0])
    where = ",".join(location) if isinstance(location, (list, tuple)) else str(location)
    return system, plain_text(where.rpartition("@")[2].partition("?")[0] or ("" if system == "locmem" else alias))


def _patch_class(backend: type) -> None:
    if backend not in _patched:
        _patched.add(backend)
        for method in _METHODS:
            if hasattr(backend, method):
                patch(backend, method)(functools.partial(_call, method))
        if hasattr(backend, "make_key"):
            patch(backend, "make_key")(_make_key)


def _make_key(original: Any, backend: Any, /, key: Any, *args: Any, **kwargs: Any) -> Any:
    """The full key is noted as it is made, so that the application's key function runs no second time."""
    full_key = original(backend, key, *args, **kwargs)
    if (outer := beneath.get()) and type(key) in (str, int):
        outer.full_keys[key] = full_key
    return full_key


def _call(method: str, original: Any, backend: Any, /, *args: Any, **kwargs: Any) -> Any:
    place = getattr(backend, "__dict__", {}).get("_crumbs_place")
    if place is None or beneath.get():
        return original(backend, *args, **kwargs)
    call = _Call(backend, method, {**dict(zip(_METHODS[method][1].split(), args)), **kwargs})
    token = beneath.set(call)
    muting = muted.set(True) if place[0] == "database" else None  # its statements hold the pickles
    result = error = None
    try:
        result = original(backend, *args, **kwargs)
        return result
    except BaseException as raised:
        error = raised
        raise
    finally:
        if muting:
            muted.reset(muting)
        beneath.reset(token)
        call.record(place[0], place[1], result, error)
        error = None


class _Call(Beneath):
    def __init__(self, backend: Any, method: str, given: dict[str, Any]) -> None:
        super().__init__()
        self._backend, self._method, self._given = backend, method, given
        self._operation = _METHODS[method][0]
        self._began = real.monotonic()

    @guarded
    def record(self, system: str, store: str, result: Any, error: BaseException | None) -> None:
        is_absent = type(error) is ValueError and self._operation == "change"  # how `incr` says that there is no entry
        if error is not None and not is_absent:
            self.error = error_text(error)
        if not self.error and not round_trips.admit(is_read=self._operation == "get"):
            return
        if system == "locmem":
            store = f"{store} in process {real.posix.getpid()}-{_PROCESS}".strip()
        data: dict[str, Any] = {"system": "redis" if self.store else system, "store": self.store or store}
        keys = self._keys()
        if len(keys) > _MAX_KEYS:
            data["folded"] = len(keys) - _MAX_KEYS
        sent = _sent_to_redis(self.commands)
        entries = []
        for key in keys[:_MAX_KEYS]:
            entry: dict[str, Any] = {"command": self._method, "operation": self._operation}
            full_key = self._full_key(key, sent)
            if key is not None:
                entry["key"] = plain_text(full_key)
            if self.error:
                entry["error"] = self.error
            elif is_absent:
                entry["applied"] = False
            else:
                known = vars(self._backend)["_cache"] if system == "locmem" else sent
                self._add_outcome(entry, key, result, known.get(full_key, None if system == "locmem" else _DEFAULT))
            entries.append(entry)
        round_trips.record(self._began, data, entries=entries)

    def _keys(self) -> list[Any]:
        """Keys that were given as a generator are known only as far as the backend has passed them on."""
        if not self._method.endswith("_many"):
            return [self._given.get("key", self._given.get("pattern"))]
        keys = self._given.get("keys", self._given.get("data"))
        is_plain = issubclass(type(keys), dict) or type(keys) in (list, tuple, set, frozenset, type({}.keys()))
        return list(keys if is_plain and keys is not None else self.full_keys or _sent_to_redis(self.commands))

    def _full_key(self, key: Any, sent: dict[str, Any]) -> str:
        text = str(snapshot(key))
        if type(key) in (str, int) and key in self.full_keys:
            return str(snapshot(self.full_keys[key]))
        if len(sent) == 1 and self._operation != "clear":
            return next(iter(sent))
        if self._method == "delete_pattern":
            return text
        found = min((full_key for full_key in sent if full_key.endswith(text)), key=len, default=None)
        if found is None and getattr(self._backend.key_func, "__name__", "") == "default_key_func":
            return f"{self._backend.key_prefix}:{self._given.get('version') or self._backend.version}:{text}"
        return found or text

    def _add_outcome(self, entry: dict[str, Any], key: Any, result: Any, stored: Any) -> None:
        """`stored` is the entry as the backend keeps it, None if there is none, or `_DEFAULT` if that is not known."""
        given, is_many = self._given, self._method.endswith("_many")
        if self._operation == "get":
            if is_many:
                entry["hit"], value = key in result, result.get(key)
            else:
                entry["hit"], value = result is not given.get("default") or stored not in (None, _DEFAULT), result
            if entry["hit"]:
                _add_value(entry, value, stored)
            return
        if self._operation == "set":
            was_refused = result is False or (is_many and type(result) is list and key in result)
            _add_value(entry, given["data"][key] if is_many else given.get("value"), None if was_refused else stored)
            entry.update({"applied": False} if was_refused else {})
        elif self._operation == "delete":
            entry.update({"applied": False} if result is False else {})
        elif result is not None:
            entry["result"] = snapshot(result)
        if self._operation == "set" or self._method == "touch":
            timeout = given.get("timeout", _DEFAULT)
            ttl = self._backend.default_timeout if type(timeout) is object else timeout
            entry.update({"ttl": ttl} if type(ttl) in (int, float) else {})


def _sent_to_redis(commands: list[tuple[Any, Any]]) -> dict[str, Any]:
    """The keys that some commands name, each with the bytes that were read or written, else `_DEFAULT`."""
    found: dict[str, Any] = {}
    for (name, *args), reply in commands:
        if name in ("GET", "MGET"):
            pairs = list(zip(args, reply if type(reply) is list else [reply] * len(args)))
        elif name in ("SET", "MSET"):
            pairs = list(zip(args[:1] if name == "SET" else args[::2], args[1::2]))
        else:
            keys = args if name == "DEL" else args[2:3] if name == "EVAL" else args[:1]
            pairs = [(key, _DEFAULT) for key in keys]
        for key, value in pairs:
            # django-redis wraps a key in a subclass of `str`.
            found.setdefault(str(wire_value(key, 0)), _DEFAULT if type(value) is object else value)
    return found


def _add_value(entry: dict[str, Any], value: Any, stored: Any) -> None:
    """Add a copy of a value, and a hash of all of it. That is of the stored bytes, or else of a copy that is whole."""
    fields = stored_attributes(value)
    content = value if type(value) is bytes else None
    if issubclass(type(value), str):
        content = str.encode(value, errors="replace")
    if type(fields.get("_container")) is list and "headers" in fields:
        content = b"".join(fields["_container"])
        status = snapshot(fields.get("status_code", getattr(type(value), "status_code", None)))
        entry["value"] = {"__type__": "HttpResponse", "status_code": status, "content": wire_value(content)}
    elif content is not None:
        entry["value"] = wire_value(content)
    else:
        entry["value"] = snapshot(fields.get("_result_cache", value), _LIMITS)  # a query set keeps its rows there
    if type(stored) in (bytes, int, str):
        content = stored if type(stored) is bytes else str(stored).encode()
    if content is not None:
        entry.update(size=len(content), sha1=sha1(content))
    elif "<" not in (whole := repr(entry["value"])):  # a marker would stand for something that may differ
        entry["sha1"] = sha1(whole.encode())
