"""The one writer that a server's requests share."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future

from crumbs_core.errors import CrumbsError, NewerFormat
from crumbs_core.model.draft import Draft
from crumbs_core.storage.interface import Store
from crumbs_ingest.otlp.agents import Memory, remembering
from crumbs_ingest.pipeline.pipeline import Pipeline

_Waiting = tuple[list[Draft], Future[None]]


class Sink:
    """Any thread may use it. `report` is told once of each new reason why the store cannot be written."""

    def __init__(self, store: Store, report: Callable[[str], None]) -> None:
        self._store = store
        self._report = report
        self._lock = threading.Lock()
        self._waiting: deque[_Waiting] = deque()
        self._writer: Pipeline | None = None
        self._trouble = ""
        self._agents = Memory()

    def open(self) -> Pipeline:
        """Make the store and read the settings, if that is still to do. Raises `CrumbsError`."""
        self._writer = self._writer or Pipeline(self._store)
        return self._writer

    def write(self, drafts: Iterable[Draft]) -> None:
        """Returns once the events are synced to the disk, or committed. Raises `CrumbsError`.

        Requests that arrive during one write are written together in the next, and share its sync.
        """
        done: Future[None] = Future()
        with remembering(self._agents):  # two stores may be sent the same trace id
            self._waiting.append((list(drafts), done))
        with self._lock:
            if not done.done():
                self._write_group([self._waiting.popleft() for _ in range(len(self._waiting))])
        done.result()

    def _write_group(self, group: list[_Waiting]) -> None:
        try:
            self.open().write(draft for drafts, _ in group for draft in drafts)
        except Exception as error:
            if len(group) > 1 and (isinstance(error, NewerFormat) or not isinstance(error, CrumbsError)):
                for request in group:  # the fault may lie with one of them; what is stored is not stored again
                    self._write_group([request])
                return
            if isinstance(error, CrumbsError) and str(error) != self._trouble:
                self._trouble = str(error)
                self._report(self._trouble)
            for _, done in group:
                done.set_exception(error)
        else:
            self._trouble = ""
            for _, done in group:
                done.set_result(None)
