"""The recorder's settings: the service, the release, the store and the options."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from crumbs_recorder._shared.errors import CrumbsError
from crumbs_recorder._shared.location import default_service, project_root, start_folder, store_path
from crumbs_recorder._shared.warn import warn_once


class Settings:
    """Resolved once, so that a later `chdir` by the application moves nothing."""

    def __init__(self) -> None:
        self.resolved = False
        self.service = ""
        self.release: str | None = None
        self.store = ""
        """The store's folder. It is empty if what was named is no folder, and then nothing is recorded."""
        self.environment: dict[str, str] = {}
        """The environment as it was when recording began. A test may clear or replace `os.environ`."""
        self.python = sys.executable
        self.row_images = os.environ.get("CRUMBS_ROW_IMAGES") != "0"
        self.trace_code = True
        """Whether requests and tasks record what the application's own code did."""
        self.in_app_include: list[str] = []
        """Modules or folders that count as the application's own code, though they are installed or vendored."""
        self.in_app_exclude: list[str] = []
        self.trace_hosts: list[str] = []
        """Hosts besides loopback that are sent a `traceparent`. `*.example.com` stands for any below that domain."""
        self.folder = ""
        """Where the project's settings are looked for."""
        self.root = ""
        """The top of the project, to which the paths of source files are relative."""

    def resolve(self, service: str | None = None, store: str | None = None, release: str | None = None) -> None:
        """Take what is given; for the rest keep earlier values, else take the environment's or the default."""
        if not self.resolved:
            self.folder = str(start_folder())
            self.root = str(project_root())
            self.store = _store_folder(store)
            self.environment = dict(os.environ)
            named = os.environ.get("CRUMBS_SERVICE") or os.environ.get("OTEL_SERVICE_NAME")
            self.service = named or default_service(Path(self.root), Path(self.folder))
            self.release = os.environ.get("CRUMBS_RELEASE")
            self.resolved = True
            self._read_options()
        elif store:
            self.store = _store_folder(store)
        self.service = service or self.service
        self.release = release or self.release

    def _read_options(self) -> None:
        """Read the environment, else the `[recorder]` table. `crumbs run` has put that table in the environment."""
        options = self.environment
        if self.store and "CRUMBS_PYTHON" not in options and sys.version_info >= (3, 11):
            try:
                options = recorder_options(self.store) | options
            except CrumbsError as error:
                warn_once(str(error))
        self.row_images = options.get("CRUMBS_ROW_IMAGES") != "0"
        self.trace_code = options.get("CRUMBS_TRACE_CODE") != "0"
        self.trace_hosts = _items(options.get("CRUMBS_TRACE_HOSTS", "").lower())
        self.in_app_include = _items(options.get("CRUMBS_IN_APP_INCLUDE", ""))
        self.in_app_exclude = _items(options.get("CRUMBS_IN_APP_EXCLUDE", ""))


def _items(listed: str) -> list[str]:
    return listed.replace(",", " ").split()


def _store_folder(given: str | None) -> str:
    try:
        return str(store_path(given))
    except CrumbsError as error:
        if not os.environ.get("CRUMBS_OFF"):
            warn_once(f"Nothing is recorded. {error}")
        return ""


def recorder_options(store: str) -> dict[str, str]:
    """What the project's `[recorder]` table sets, as environment variables. Raises `CrumbsError`."""
    from crumbs_recorder._shared.config import load_config  # needs Python 3.11

    lists: dict[str, list[str]] = {"trace_hosts": [], "in_app_include": [], "in_app_exclude": []}
    table = load_config(Path(store)).table("recorder", row_images=True, trace_code=True, **lists)
    options = {f"CRUMBS_{name.upper()}": ",".join(table[name]) for name in lists if table[name]}
    return options | {f"CRUMBS_{name.upper()}": "0" for name in ("row_images", "trace_code") if not table[name]}


settings = Settings()
