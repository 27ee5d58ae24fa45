"""A case for each construct that the recorder rewrites. Each yields or returns what it observed."""

import asyncio
import contextlib
import copy
import doctest
import gc
import inspect
import pickle
import sys
import traceback
import weakref

# fmt: off
# ruff: noqa


class Loud:
    """Notes each use that can run the application's code."""

    uses = []

    def __init__(self, name, truth=True):
        self.name, self.truth = name, truth

    def __bool__(self):
        self.uses.append(f"bool {self.name}")
        return self.truth

    def __eq__(self, other):
        self.uses.append("eq")
        return False

    def __hash__(self):
        self.uses.append("hash")
        return 1

    def __repr__(self):
        self.uses.append("repr")
        return "loud"

    def __len__(self):
        self.uses.append("len")
        return 0

    def __getattr__(self, name):
        self.uses.append(f"getattr {name}")
        return 1

    @property
    def size(self):
        self.uses.append("size")
        return 2


def same(value, *rest, **named):
    return value


def documented(count: int, /, step=1, *, label="x") -> int:
    """Doubles.

    >>> documented(2)
    4
    """
    return count * 2


def case_special_methods():
    Loud.uses.clear()
    yes, no = Loud("yes"), Loud("no", False)
    for a, b, c in [(yes, no, yes), (no, yes, no), (yes, yes, no), (no, no, no)]:
        same(a and b or c)
        same(a or b and c or a)
        same((a or b) and c)
        same(b if a and not c else a or c)
        if a and b or c:
            pass
        elif a.size > 1 and a.missing and a == b:
            pass
        while a and (b if c else no):
            break
    same([yes, {"key": no}], other=yes)
    return list(Loud.uses)


def case_branches():
    seen = []
    for n in range(5):
        if n == 1:
            continue
        if n % 2:
            seen.append("odd")
        elif (half := n // 2) == 1:
            seen.append(half)
        if n == 4:
            break
    else:
        seen.append("never")
    while n:
        n -= 2
        if n < 0: break
    else:
        seen.append("done")
    for _ in ():
        pass
    return seen


def falling_off(n):
    if n:
        for _ in range(n):
            same(n)
        if n > 1 and n < 3:
            same(2)


def falling_off_a_loop(n):
    try:
        while n > 0 and n < 5:
            n -= 1
    except KeyError:
        raise


def case_falling_off():
    return [(falling_off(n), falling_off_a_loop(n)) for n in range(4)]


def several_lines(n):
    if (
        n == 2
        or n == 3
    ):
        return same(
            n,
            1,
        )
    total = (
        n
        if n
        else -1
    )
    other = (n or
             total or
             3)
    if n == 5:
        return (
            total
            + other
        )
    if n == 6:
        return {
            "a": 1,
            "b": n,
        }
    if n == 7:
        return (
            "a b"
            .upper()
            .split()
        )
    if n == 8:
        return [
            m
            for m in range(n)
            if m % 2
        ]
    if n == 9:
        return f"{n}" \
            f"{total}"
    if n == 10:
        same(
            n
        )
    return [
        1, 2,
        3,
    ]


def case_several_lines():
    return [several_lines(n) for n in range(12)]


def guarded(kind):
    try:
        if kind:
            raise kind("x")
    except KeyError as error:
        return str(error)
    except (OSError, ValueError):
        pass
    else:
        return "fine"
    finally:
        if kind is OSError:
            same(1)
    with contextlib.suppress(ZeroDivisionError), contextlib.nullcontext():
        if kind is OSError:
            1 / 0
    return "after"


def case_exceptions():
    seen = [guarded(kind) for kind in (None, KeyError, OSError, ValueError)]
    for error in (ExceptionGroup("both", [KeyError(1), OSError(2)]), KeyError(3)):
        try:
            raise error
        except* KeyError as group:
            seen.append(repr(group))
        except* OSError:
            seen.append("os")
    return seen


def failing(order):
    with contextlib.suppress(OSError):
        return same(1) + (order["price"] if order is not None else 0) * 2


def case_traceback():
    try:
        failing({})
    except KeyError as error:
        frames = [(frame.f_lineno, line) for frame, line in traceback.walk_tb(error.__traceback__.tb_next)]
        shown = traceback.TracebackException.from_exception(error, capture_locals=True)
        return traceback.format_exc(), frames, shown.stack[-1].locals


def case_match():
    seen = []
    for value in (1, [1, 2], {"a": 3}, {"a": 0}, "other"):
        match value:
            case 1:
                seen.append("one")
            case [first, *rest]:
                seen.append(rest)
            case {"a": found} if found:
                seen.append(found)
    return seen


def echo():
    try:
        received = yield 1
        while received:
            received = yield received * 2 if received > 1 else (yield)
        return "ended"
    finally:
        same("closed")


def delegating():
    result = yield from echo()
    yield result


@contextlib.contextmanager
def managed(seen):
    try:
        yield seen
    except KeyError:
        seen.append("handled")


def case_generators():
    first, second = delegating(), echo()
    seen = [inspect.getgeneratorstate(first), next(first), first.send(4), first.send(0), next(second)]
    second.close()
    with managed(seen):
        raise KeyError
    return seen


async def ticks(n):
    for tick in range(n):
        if tick:
            await asyncio.sleep(0)
        yield tick


async def gathering():
    seen = []
    async with contextlib.aclosing(ticks(5)) as source:
        async for tick in source:
            if tick == 2:
                break
            seen.append(tick)
    return seen, [tick async for tick in ticks(2)], await asyncio.sleep(0, 1) or 2


def case_coroutines():
    return asyncio.run(gathering()), inspect.isasyncgenfunction(ticks)


def case_scopes():
    count = 0

    def bump(by=1 if count else 2):
        nonlocal count
        count += by
        return lambda n: n if n else count

    class Local(dict):
        size = 1 if count else 2
        __hidden = 3

        def get(self, key):
            if self.__hidden and key:
                return super().get(key, __class__.__name__)

    return bump()(0), Local().get(1), sorted(vars(Local)), {n: (last := n) for n in range(2)}, last


def listing(a, b=2):
    c = a or b
    return locals(), vars(), dir()


def evaluating(a):
    exec("made = a + 1")
    return eval("a * 2")


def case_introspection():
    runner = doctest.DocTestRunner()
    for test in doctest.DocTestFinder().find(documented, globs={"documented": documented}):
        runner.run(test)
    return (
        listing(1),
        evaluating(2),
        inspect.getsource(documented),
        str(inspect.signature(documented)),
        documented.__doc__,
        same.__doc__,
        runner.tries - runner.failures,
        pickle.loads(pickle.dumps(documented)) is copy.deepcopy(documented),
    )


def covered_short_circuits():
    for n in (0, 2):
        if (
            n > 1
            and n < 4
        ):
            same(n)


def ending_early(n):
    if n == 1:
        failing({})
        same("never")
    if n == 2:
        return
    failing({})
    same("never")


def covered_exceptions():
    for n in (1, 3):
        with contextlib.suppress(KeyError):
            ending_early(n)


class Thing:
    pass


def dropping(thing, watcher, n):
    if n == 29_999 and thing:
        same(1)
    del thing
    return watcher() is None


def making():
    thing = Thing()
    return thing


def raising(thing):
    raise KeyError(thing)


def unstepped_lifetimes():
    gc.disable()
    seen = []
    for n in range(30_000):
        box = [making()]
        watcher = weakref.ref(box[0])
        seen.append(dropping(box.pop(), watcher, n))
    thing = Thing()
    before, watcher = sys.getrefcount(thing), weakref.ref(thing)
    same(thing)
    try:
        raising(thing)
    except KeyError:
        pass
    after = sys.getrefcount(thing)
    del thing
    gc.enable()
    return all(seen), after - before, watcher() is None


def descend(depth):
    try:
        return descend(depth + 1)
    except RecursionError:
        return depth


def unstepped_recursion():
    """The probes take the last frame for themselves."""
    return descend(0) + ("crumbs_recorder" in sys.modules)


class Finalised:
    def __del__(self, write=sys.stdout.write):
        if self is not None:
            write("finalised\n")


def warns(n):
    return n is 1


kept = Finalised()
