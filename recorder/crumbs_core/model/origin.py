"""Where work ran: its environment, host and container, and which events say so."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from crumbs_core.model.draft import Draft
from crumbs_core.model.event import Event, text_of

NO_ENVIRONMENT = "none"
"""What a filter calls the environment of the runs that name none."""

_MAX_NAME = 100
_NAMES_ITS_HOST = ("http.server", "span", "test", "process", "deploy", "exception")
_DOCKERS_HOST, _CLOUD_SQL_SOCKETS = "host.docker.internal:", "/cloudsql/"
_LOCAL_ADDRESSES = ("localhost:", "localhost/", "127.", "[::1]", "::1:", "0.0.0.0:", _DOCKERS_HOST, "/")
_LOCAL_SYSTEMS = ("sqlite", "sqlite3", "duckdb", "locmem", "file")


class Origin(NamedTuple):
    environment: str | None = None
    host: str | None = None
    container: str | None = None

    @classmethod
    def named(cls, environment: object = None, host: object = None, container: object = None) -> "Origin":
        """Make one from what a source gave. What is not a text is left out, and a long text is cut."""
        environment_name, container_name = _name(environment), _name(container)
        if container_name and len(container_name) == 64 and container_name.isalnum():
            container_name = container_name[:12]  # as `docker ps` shows an id
        return cls(None if environment_name == NO_ENVIRONMENT else environment_name, _name(host), container_name)

    def stamp(self, drafts: Iterable[Draft]) -> None:
        """Fill in what drafts do not say themselves.

        Each gets the environment. To save bytes, a step such as a query leaves its host to the work that it is part
        of, unless it names a database or a cache that only this host has.
        """
        for draft in drafts:
            if self.environment:
                draft.setdefault("environment", self.environment)
            if draft["kind"] in _NAMES_ITS_HOST or not draft.get("parent") or is_local(draft.get("data")):
                if self.host:
                    draft.setdefault("host", self.host)
                if self.container:
                    draft.setdefault("container", self.container)


def is_local(data: Any) -> bool:
    """Whether an event's data names a database or a cache by a name that means another one on each host."""
    if not isinstance(data, dict):
        return False
    if data.get("system") in _LOCAL_SYSTEMS:
        return True
    return (address := _address(data)).startswith(_LOCAL_ADDRESSES) and not address.startswith(_CLOUD_SQL_SOCKETS)


def may_share_data(one: Event, other: Event) -> bool:
    """Whether two events that give a database or a cache the same name may mean the same one."""
    if not (one.host and other.host and is_local(one.data) and is_local(other.data)):
        return True
    if one.host == other.container or other.host == one.container:  # OpenTelemetry takes a container for the host
        return True
    # A file's name has its inode, which two containers agree on only if they share the file.
    of_whole_host = "#" in _address(one.data) or _address(one.data).startswith(_DOCKERS_HOST)
    return one.host == other.host and (of_whole_host or one.container == other.container)


def _address(data: dict[str, Any]) -> str:
    return text_of(data.get("database") or data.get("store"))


def _name(given: object) -> str | None:
    return " ".join(text_of(given)[: 10 * _MAX_NAME].split())[:_MAX_NAME] or None
