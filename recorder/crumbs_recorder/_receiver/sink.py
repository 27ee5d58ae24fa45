"""The one writer that a server's requests share."""

import threading
from collections.abc import Callable, Iterable

from crumbs_recorder._errors import CrumbsError
from crumbs_recorder._format.draft import Draft
from crumbs_recorder._store.files import Store
from crumbs_recorder._store.writer import Writer


class Sink:
    """Any thread may use it. `report` is told once of each new reason why the store cannot be written."""

    def __init__(self, store: Store, report: Callable[[str], None]) -> None:
        self._store = store
        self._report = report
        self._lock = threading.Lock()
        self._writer: Writer | None = None
        self._trouble = ""

    def open(self) -> Writer:
        """Make the store and read the settings, if that is still to do. Raises `CrumbsError`."""
        self._writer = self._writer or Writer(self._store)
        return self._writer

    def write(self, drafts: Iterable[Draft]) -> None:
        """Returns once the events are in their files. Raises `CrumbsError`."""
        with self._lock:
            try:
                self.open().write(drafts)
            except CrumbsError as error:
                if str(error) != self._trouble:
                    self._trouble = str(error)
                    self._report(self._trouble)
                raise
            self._trouble = ""
