"""Keeps the catalog in step with a folder, and notes in it which bundles have lost events."""

from dataclasses import replace

from crumbs_core.model.overview import Overview
from crumbs_core.storage.files import recorded
from crumbs_core.storage.files.follower import Follower, Reading
from crumbs_core.storage.files.layout import StoreFolder
from crumbs_core.storage.files.ledger import Ledger
from crumbs_core.storage.index.catalog import Catalog, json_list, parse_overview

_VACUUM_FROM_FREE_SHARE = 0.2


class CatalogFollower(Follower[Catalog]):
    SCHEMA = Follower.SCHEMA + recorded.SCHEMA

    def __init__(self, folder: StoreFolder) -> None:
        super().__init__(folder, Catalog)
        self._recorded = recorded.RecordedCounts(self.db, Ledger(folder))

    def recorded_count(self, bundle_id: str) -> int:
        """Return how many events the ledger records for a bundle."""
        return self._recorded.followed(bundle_id) if self.started else self._recorded.current(bundle_id)

    def with_sizes(self) -> list[tuple[str, Overview, int]]:
        query = (
            "SELECT b.id, overview, size FROM bundles b CROSS JOIN files USING(number)"
            " WHERE problem IS NULL AND size IS NOT NULL ORDER BY started DESC, b.id"
        )
        return [(bundle_id, parse_overview(stored), size) for bundle_id, stored, size in self.db.execute(query)]

    def sweep(self) -> None:
        """Delete the rows that removed bundles left behind, and give their space back if it is much."""
        for table in ("labels", "keys"):
            self.db.execute(f"DELETE FROM {table} WHERE bundle NOT IN (SELECT number FROM bundles)")
        self._recorded.sweep()
        free, pages = self.db.execute("SELECT * FROM pragma_freelist_count, pragma_page_count").fetchone()
        if free > pages * _VACUUM_FROM_FREE_SHARE:
            self.db.execute("VACUUM")

    def _queue_changes(self) -> None:
        self._recorded.follow()
        super()._queue_changes()

    def _drop(self, number: int) -> None:
        super()._drop(number)
        self.db.execute("DELETE FROM bundles WHERE number=?", (number,))

    def _take(self, readings: list[Reading]) -> None:
        super()._take(readings)
        query = (
            "SELECT number, files.id, overview, modified / 1e9, problem, coalesce(missing, 0) AS was_missing,"
            " max(iif(typeof(r.events) = 'integer', r.events, 0) - coalesce(b.events, 0), problem NOTNULL) AS lost"
            " FROM json_each(?) CROSS JOIN files ON number = value LEFT JOIN bundles b USING(number)"
            " LEFT JOIN recorded r ON r.id = +files.id WHERE size NOTNULL AND lost != was_missing"
        )
        changed = self.db.execute(query, (json_list([reading.number for reading in readings]),)).fetchall()
        for number, bundle_id, stored, modified, problem, _, missing in changed:
            if stored or not problem:  # else it is in a newer format, or may not be read, which `problems` reports
                overview = parse_overview(stored) if stored else Overview(started=modified, ended=modified)
                self.index.save(number, bundle_id, replace(overview, missing=missing))
