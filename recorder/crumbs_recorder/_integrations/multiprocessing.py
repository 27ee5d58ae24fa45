"""The exception that ends a `multiprocessing` process, and the jobs and last events of a pool's workers."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._core.spans import active, bind
from crumbs_recorder._execution.exceptions import record_exception
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch, when_imported
from crumbs_recorder._shared import real
from crumbs_recorder._transport import process as recorder

_POOL_MODULES = ("multiprocessing.pool", "concurrent.futures.process")


def install(multiprocessing: Any) -> None:
    when_imported("multiprocessing.process", _patch_process)
    when_imported("multiprocessing.pool", _patch_thread_pool)


def _patch_process(module: Any) -> None:
    @patch(module.BaseProcess, "_bootstrap")
    def bootstrap(original: Any, process: Any, /, *args: Any, **kwargs: Any) -> Any:
        with guarded:
            patch(process, "run")(_run)
            if getattr(getattr(process, "_target", None), "__module__", None) in _POOL_MODULES:
                active.set(None)  # a forked worker serves later requests than the one that made it
                patch(real.modules["multiprocessing.queues"].SimpleQueue, "put")(_put_result)
        return original(process, *args, **kwargs)


def _run(original: Any) -> Any:
    """The child prints an exception by itself, without `sys.excepthook`."""
    try:
        return original()
    except Exception as error:
        record_exception(error, handled=False)
        raise


def _put_result(original: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Leaving `with Pool()` kills the workers the moment after their last result, so the events go first."""
    recorder.hand_over()
    return original(*args, **kwargs)


def _patch_thread_pool(module: Any) -> None:
    for name in ("apply_async", "_map_async", "imap", "imap_unordered"):

        @patch(module.Pool, name)
        def submit(original: Any, pool: Any, /, func: Any, *args: Any, **kwargs: Any) -> Any:
            return original(pool, bind(func) if isinstance(pool, module.ThreadPool) else func, *args, **kwargs)
