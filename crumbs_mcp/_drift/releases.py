"""Which bundles ran which release. It is built the first time that a window names one."""

from crumbs_core.model.event import Event
from crumbs_core.storage.files.index.follower import Index

_SHORTEST_COMMIT = 7


class Releases(Index):
    NAME = "releases-1"
    SCHEMA = """
    CREATE TABLE IF NOT EXISTS releases(name, field, bundle, PRIMARY KEY(name, field, bundle)) WITHOUT ROWID
    """

    def add(self, number: int, bundle_id: str, events: list[tuple[int, Event]]) -> None:
        work = [event for _, event in events if event.kind in ("http.server", "span", "test", "process")]
        rows = {(name, key, number) for event in work for key in ("release", "commit") if (name := event.text(key))}
        self.db.executemany("INSERT OR IGNORE INTO releases VALUES(?, ?, ?)", rows)

    def bundles(self, release: str) -> set[str]:
        """The bundles of a release, or of the commit that starts so."""
        query = (
            "SELECT id FROM releases JOIN files ON number = bundle"
            " WHERE name = ?1 OR (?2 AND field = 'commit' AND name BETWEEN ?1 AND ?1 || 'g')"
        )
        return {bundle for (bundle,) in self.db.execute(query, (release, len(release) >= _SHORTEST_COMMIT))}

    def known(self, limit: int = 10) -> list[str]:
        """Some releases, then commits."""
        query = (
            "SELECT name FROM releases JOIN files ON number = bundle"
            " GROUP BY name, field ORDER BY field DESC, name LIMIT ?"
        )
        return [name for (name,) in self.db.execute(query, (limit,))]
