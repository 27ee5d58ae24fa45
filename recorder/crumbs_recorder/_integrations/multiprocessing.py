"""The exception that ends a `multiprocessing` process, and the last events of a pool's workers."""

from __future__ import annotations

import time
from typing import Any

from crumbs_recorder._app.exceptions import record_exception
from crumbs_recorder._app.guard import guarded
from crumbs_recorder._app.hooks import patch, when_imported

_HANDOVER_SECONDS = 0.15


def install(multiprocessing: Any) -> None:
    when_imported("multiprocessing.process", _patch_process)
    when_imported("multiprocessing.pool", _patch_pool)


def _patch_process(module: Any) -> None:
    """The child prints such an exception by itself, without `sys.excepthook`."""

    @patch(module.BaseProcess, "_bootstrap")
    def bootstrap(original: Any, process: Any, *args: Any, **kwargs: Any) -> Any:
        with guarded:
            patch(process, "run")(_run)
        return original(process, *args, **kwargs)


def _run(original: Any) -> Any:
    try:
        return original()
    except Exception as error:
        record_exception(error, handled=False)
        raise


def _patch_pool(module: Any) -> None:
    """Leaving `with Pool()` kills the workers the moment after their last result."""

    @patch(module.Pool, "terminate")
    def terminate(original: Any, pool: Any) -> None:
        with guarded:
            if not isinstance(pool, module.ThreadPool) and any(worker.is_alive() for worker in pool._pool):
                time.sleep(_HANDOVER_SECONDS)
        original(pool)
