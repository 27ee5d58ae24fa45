"""What this process records as, and where to."""

from __future__ import annotations

import os

from crumbs_recorder._store.location import project_root, start_folder, store_path


class Settings:
    """Resolved once, so that a later `chdir` by the application moves nothing."""

    def __init__(self) -> None:
        self.resolved = False
        self.service = ""
        self.release: str | None = None
        self.store = ""
        self.row_images = os.environ.get("CRUMBS_ROW_IMAGES") != "0"
        self.folder = ""
        """Where the project's settings are looked for."""
        self.root = ""
        """The top of the project, to which the paths of source files are relative."""

    def resolve(self, service: str | None = None, store: str | None = None, release: str | None = None) -> None:
        """Take what is given; for the rest keep earlier values, else take the environment's or the default."""
        if not self.resolved:
            self.folder = str(start_folder())
            self.root = str(project_root())
            self.store = str(store_path())
            named = os.environ.get("CRUMBS_SERVICE") or os.environ.get("OTEL_SERVICE_NAME")
            self.service = named or os.path.basename(self.root) or "app"
            self.release = os.environ.get("CRUMBS_RELEASE")
            self.resolved = True
        self.service = service or self.service
        self.release = release or self.release
        if store:
            self.store = str(store_path(store))


settings = Settings()
