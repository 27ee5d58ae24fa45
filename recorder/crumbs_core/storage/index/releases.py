"""The index of which bundles ran which release. It is built only when a question names a release."""

from crumbs_core.model.kinds import Deploy, Work
from crumbs_core.storage.index.base import Index, PlacedEvent

_SHORTEST_COMMIT = 7


class Releases(Index):
    NAME = "releases-1"
    SCHEMA = """
    CREATE TABLE IF NOT EXISTS releases(name, field, bundle, PRIMARY KEY(name, field, bundle)) WITHOUT ROWID
    """

    def add(self, number: int, bundle_id: str, events: list[PlacedEvent]) -> None:
        work = [event for _, event in events if isinstance(event, Work) and not isinstance(event, Deploy)]
        rows = {(event.release, "release", number) for event in work if event.release}
        rows |= {(event.commit, "commit", number) for event in work if event.commit}
        self.db.executemany("INSERT OR IGNORE INTO releases VALUES(?, ?, ?)", rows)

    def bundles(self, release: str) -> list[str]:
        """Return the bundles of a release, or of the commit whose id starts with that text."""
        query = (
            "SELECT id FROM releases JOIN files ON number = bundle"
            " WHERE name = ?1 OR (?2 AND field = 'commit' AND name BETWEEN ?1 AND ?1 || 'g')"
        )
        return [bundle for (bundle,) in self.db.execute(query, (release, len(release) >= _SHORTEST_COMMIT))]

    def names(self, limit: int) -> list[str]:
        """Return some releases, then some commits."""
        query = (
            "SELECT name FROM releases JOIN files ON number = bundle"
            " GROUP BY name, field ORDER BY field DESC, name LIMIT ?"
        )
        return [name for (name,) in self.db.execute(query, (limit,))]
