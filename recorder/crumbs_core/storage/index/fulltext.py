"""The index of words. It stores no text: a match leads to its line in the bundle."""

from typing import NamedTuple

from crumbs_core.model.event import Event
from crumbs_core.storage.index.base import Index, PlacedEvent, sql_limit
from crumbs_core.storage.index.fts_syntax import indexed_text, term_expression
from crumbs_core.storage.interface import Occurrences, microseconds
from crumbs_core.storage.words import Word, event_text, stem

_MATCHING = (
    "FROM words CROSS JOIN events ON events.rowid = words.rowid CROSS JOIN files ON number = bundle"
    " WHERE words MATCH ?1 AND ts BETWEEN ?2 AND ?3 AND (?4 IS NULL OR id IN (SELECT value FROM json_each(?4)))"
)
MAX_COUNTED = 10_000
_SHORTEST_STEM = 3


class WordQuery(NamedTuple):
    """An FTS5 expression, two times in microseconds, and a JSON list of the bundles to search, or None for all."""

    expression: str
    since: int
    until: int
    bundles: str | None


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

    def add(self, number: int, bundle_id: str, events: list[PlacedEvent]) -> None:
        first = self.db.execute("SELECT coalesce(max(rowid), 0) + 1 FROM events").fetchone()[0]
        rows = list(enumerate(((offset, event) for offset, event in events if not only_tags(event)), first))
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
            elif event.id in starts:  # from now on the finished event matches, and its start does not
                self.db.execute("UPDATE events SET bundle=NULL WHERE rowid=?", (starts.pop(event.id),))
                self.db.execute("DELETE FROM starts WHERE bundle=? AND id=?", (number, event.id))

    def search(self, query: WordQuery, limit: int | None, skip: int) -> list[tuple[str, int, int]]:
        """Return the bundle, seq and byte offset of each match, the newest first."""
        select = f"SELECT id, seq, events.offset {_MATCHING} ORDER BY ts DESC, id, seq LIMIT ?5 OFFSET ?6"
        return self.db.execute(select, (*query, sql_limit(limit), skip)).fetchall()

    def count(self, query: WordQuery) -> dict[str, int]:
        """Return the number of matches in each bundle, the newest first. Empty if there are too many to count."""
        matches = f"SELECT id, ts {_MATCHING} LIMIT {MAX_COUNTED}"
        select = f"SELECT id, count(*) FROM ({matches}) GROUP BY id ORDER BY max(ts) DESC, id"
        counts = dict(self.db.execute(select, query))
        return counts if sum(counts.values()) < MAX_COUNTED else {}

    def expression(self, word: Word) -> str:
        """Return an expression for a word, its masks, and the indexed words that have its stem."""
        if not (start := start_of_forms(word.text)):
            return term_expression(word.text, word.masks)
        self.db.execute("CREATE VIRTUAL TABLE IF NOT EXISTS temp.vocabulary USING fts5vocab(main, words, row)")
        rows = self.db.execute("SELECT term FROM vocabulary WHERE term BETWEEN ? AND ?", (start, f"{start}{{"))
        forms = [term for (term,) in rows if term.isalpha() and stem(term) == stem(word.text)]
        return term_expression(word.text, [*forms, *word.masks])

    def occurrences(self, query: WordQuery, limit: int) -> Occurrences:
        select = f"SELECT id, count(*) OVER () {_MATCHING} GROUP BY id ORDER BY max(ts) DESC, id LIMIT ?5"
        rows = self.db.execute(select, (*query, limit)).fetchall()
        return Occurrences([bundle_id for bundle_id, _ in rows], rows[0][1] if rows else 0)


def start_of_forms(word: str) -> str:
    """Return how the words that count as forms of a word begin, or nothing if only the word itself counts."""
    if not word.isalpha() or len(start := stem(word)) < _SHORTEST_STEM:
        return ""
    # `stories` and `story`, or `rating` and `rate`, part at the stem's last letter.
    return start[:-1] if len(start) > _SHORTEST_STEM else start


def only_tags(event: Event) -> bool:
    """Tags are found by a filter. As a word, a tag would still match after it was taken off."""
    return event.kind == "note" and event.data.keys() <= {"tag", "untag"}
