"""What stands in for a function or a loader offers all that the original does."""

import asyncio
import inspect
import pickle
from unittest import mock

import pytest

from crumbs_recorder._patching.hooks import patch
from tests.support.processes import recorded
from tests.support.stores import stored


class Base:
    def inherited(self, size=2):
        return size


class Oven(Base):
    def bake(self, loaves: int, *, degrees=220) -> int:
        """Bake."""
        return loaves * degrees

    @staticmethod
    def convert(degrees):
        return degrees * 2

    @classmethod
    def make(cls, size=1):
        return cls, size

    async def warm(self, degrees):
        return degrees

    def trays(self):
        return (yield 1)

    async def stream(self):
        yield (yield 1)


NAMES = ["inherited", "bake", "convert", "make", "warm", "trays", "stream"]


def describe(name):
    function = getattr(Oven, name)
    kinds = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction, inspect.ismethod)
    return (
        [is_kind(function) for is_kind in kinds],
        type(inspect.getattr_static(Oven, name)),
        inspect.signature(getattr(Oven(), name)),
        inspect.getfullargspec(function),
        inspect.getsource(function),
        (function.__name__, function.__doc__, function.__defaults__, function.__kwdefaults__),
        type(getattr(mock.create_autospec(Oven, instance=True), name)).__name__,
    )


@pytest.fixture
def calls():
    """The names of the methods of `Oven` that are called. Each is patched, and must look as it did before."""
    before, members, seen = [describe(name) for name in NAMES], dict(vars(Oven)), []
    for name in NAMES:

        @patch(Oven, name)
        def note(original, *args, **kwargs):
            seen.append(original.__name__)
            return original(*args, **kwargs)

    assert [describe(name) for name in NAMES] == before
    yield seen
    del Oven.inherited
    for name in NAMES[1:]:
        setattr(Oven, name, members[name])


def test_each_kind_of_method_stays_that_kind(calls):
    class Small(Oven):
        pass

    async def use_async():
        stream = oven.stream()
        return await oven.warm(3), await stream.asend(None), await stream.asend("sent"), [item async for item in stream]

    oven = Small()
    assert (oven.inherited(), oven.bake(2), oven.convert(4), oven.make(5)) == (2, 440, 8, (Small, 5))
    assert list(oven.trays()) == [1]
    assert asyncio.run(use_async()) == (3, 1, "sent", [])
    assert sorted(calls) == sorted(NAMES)


def test_a_patched_method_can_be_pickled_and_checked_by_autospec(calls):
    for name in ("inherited", "bake", "convert"):
        assert pickle.loads(pickle.dumps(getattr(Oven, name))) is getattr(Oven, name)
    with mock.patch.object(Oven, "bake", autospec=True), pytest.raises(TypeError):
        Oven().bake(1, 2)


def test_a_span_may_decorate_a_static_or_class_method(store):
    recorded("""
        class Oven:
            @crumbs.span("convert")
            @staticmethod
            def convert(degrees): return degrees * 2
            @crumbs.span("make")
            @classmethod
            def make(cls): return cls
        assert (Oven().convert(4), Oven().make()) == (8, Oven)
    """)
    assert [event["name"] for event in stored(store, "span")] == ["convert", "make"]


def test_patched_built_in_functions_hooks_and_loaders_look_the_same(both_ways):
    both_ways("""
        import copy, importlib.machinery, importlib.util, inspect, os, pickle, sys, threading, traceback
        loader = importlib.util.find_spec("sqlite3").loader
        print(isinstance(loader, importlib.machinery.SourceFileLoader), loader.get_filename())
        print(loader == pickle.loads(pickle.dumps(loader)) == copy.copy(loader))
        import sqlite3
        print(type(sqlite3.__loader__), type(sqlite3.__spec__.loader))
        class Driver:
            connect = sqlite3.connect
        Driver().connect(":memory:").close()
        for function in (sqlite3.connect, os._exit, os.execv, sys.excepthook):
            print(function, function.__name__, inspect.isbuiltin(function), copy.deepcopy(function) is function)
            print(pickle.loads(pickle.dumps(function)) is function)
        print(inspect.signature(os._exit), os.execve in os.supports_fd)
        print(sys.excepthook is sys.__excepthook__, threading.excepthook is threading.__excepthook__)
        try:
            sqlite3.connect("no/such/folder/oven.db")
        except sqlite3.Error:
            traceback.print_exc()
    """)
