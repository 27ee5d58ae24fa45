"""The index of words. It stores no text: a match leads to its line in the bundle."""

from typing import NamedTuple

import orjson

from crumbs_core.model.event import Event
from crumbs_core.storage.files.index.catalog import microseconds
from crumbs_core.storage.files.index.follower import Index
from crumbs_core.storage.files.index.words import event_text, indexed_text, match_expression

_MATCHING = (
    "FROM words CROSS JOIN events ON events.rowid = words.rowid CROSS JOIN files ON number = bundle"
    " WHERE words MATCH ?1 AND ts BETWEEN ?2 AND ?3 AND (?4 IS NULL OR id IN (SELECT value FROM json_each(?4)))"
)
_MOST_COUNTED = 10_000


class Hit(NamedTuple):
    """An event that matches, with its time in microseconds and the offset of its line."""

    bundle: str
    seq: int
    ts: int
    offset: int


class FullText(Index):
    NAME = "words-1"
    SCHEMA = """
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
        text, content='', columnsize=0, tokenize='unicode61 remove_diacritics 2'
    );
    INSERT INTO words(words, rank) VALUES('hashsize', 16000000), ('automerge', 16), ('pgsz', 16000);
    CREATE TABLE IF NOT EXISTS events(rowid INTEGER PRIMARY KEY, bundle, seq, ts, offset);
    CREATE TABLE IF NOT EXISTS starts(bundle, id, event, PRIMARY KEY(bundle, id)) WITHOUT ROWID
    """

    def add(self, number: int, bundle_id: str, events: list[tuple[int, Event]]) -> None:
        first = self.db.execute("SELECT coalesce(max(rowid), 0) + 1 FROM events").fetchone()[0]
        rows = list(enumerate((pair for pair in events if not _only_tags(pair[1])), first))
        self.db.executemany(
            "INSERT INTO events VALUES(?, ?, ?, ?, ?)",
            [(rowid, number, event.seq, microseconds(event.ts), offset) for rowid, (offset, event) in rows],
        )
        self.db.executemany(
            "INSERT INTO words(rowid, text) VALUES(?, ?)",
            ((rowid, indexed_text(event_text(event))) for rowid, (_, event) in rows),
        )
        starts = dict(self.db.execute("SELECT id, event FROM starts WHERE bundle=?", (number,)))
        for rowid, (_, event) in rows:
            if event.open:
                starts[event.id] = rowid
                self.db.execute("INSERT OR REPLACE INTO starts VALUES(?, ?, ?)", (number, event.id, rowid))
            elif event.id in starts:  # the finished event matches in its start's place
                self.db.execute("UPDATE events SET bundle=NULL WHERE rowid=?", (starts.pop(event.id),))
                self.db.execute("DELETE FROM starts WHERE bundle=? AND id=?", (number, event.id))

    def search(
        self, query: str, *, bundles: list[str] | None, since: int, until: int, limit: int = -1, skip: int = 0
    ) -> list[Hit]:
        """Matches between two times, the newest first, in the given bundles or in all."""
        rows = self.db.execute(
            f"SELECT id, seq, ts, events.offset {_MATCHING} ORDER BY ts DESC, id, seq LIMIT ?5 OFFSET ?6",
            (*self._parameters(query, bundles, since, until), limit, skip),
        )
        return [Hit(*row) for row in rows]

    def spread(self, query: str, *, bundles: list[str] | None, since: int, until: int) -> list[tuple[str, int]]:
        """Each bundle that has matches, with their number, the newest first. Empty if there are very many."""
        inner = f"SELECT id, ts {_MATCHING} LIMIT {_MOST_COUNTED}"
        grouped = f"SELECT id, count(*) FROM ({inner}) GROUP BY id ORDER BY max(ts) DESC, id"
        rows = self.db.execute(grouped, self._parameters(query, bundles, since, until)).fetchall()
        return rows if sum(count for _, count in rows) < _MOST_COUNTED else []

    def _parameters(
        self, query: str, bundles: list[str] | None, since: int, until: int
    ) -> tuple[str, int, int, str | None]:
        within = None if bundles is None else orjson.dumps(bundles).decode()
        return match_expression(query, self.store.key()), since, until, within


def _only_tags(event: Event) -> bool:
    """A tag is found by its filter. As a word it would still match after it was taken off."""
    return event.kind == "note" and event.data.keys() <= {"tag", "untag"}
