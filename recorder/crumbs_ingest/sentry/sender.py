"""Which program sent something. Sentry has projects and releases, but no services."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from crumbs_core.model.draft import Draft
from crumbs_core.model.origin import Origin
from crumbs_core.parsing.loose_values import text
from crumbs_ingest.sentry.values import present
from crumbs_ingest.surroundings import find_commit

_MAX_NAME = 100


class Dsn(NamedTuple):
    """The path of a DSN, such as `/shop/1`."""

    prefix: str = ""
    project: str = ""


class Sender(NamedTuple):
    service: str | None
    release: str
    origin: Origin

    @classmethod
    def named(cls, dsn: Dsn, release: Any, environment: Any, host: Any) -> "Sender":
        """The service is the DSN's prefix, else the package in a release such as `shop@1.4`, else the project."""
        version = text(release, 200)
        service = dsn.prefix or version.rpartition("@")[0] or (dsn.project and f"sentry-{dsn.project}")
        return cls(service[:_MAX_NAME] or None, version, Origin.named(environment, host))

    @property
    def version(self) -> dict[str, str]:
        """The fields by which a run says what code it ran. An SDK that is given no release takes the commit."""
        commit = find_commit({}, self.release)
        return present({"release": self.release if self.release != commit else None, "commit": commit})

    def stamped(self, drafts: Iterable[Draft]) -> list[Draft]:
        stamped = [draft | {"service": self.service} for draft in drafts]
        self.origin.stamp(stamped)
        return stamped
