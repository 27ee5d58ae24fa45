"""What a team's store on PostgreSQL costs, each figure beside its reference in one run.

    python -m benchmarks.team_speed [ingest] [growth] [--events N]

Times are CPU time, of this process and of all processes of a PostgreSQL with stock settings. `growth` writes about
0.7 GB to the temporary folder for each million events.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import psutil
import psycopg

from benchmarks.orders import batches
from benchmarks.spans import RARE_WORD, write_spans
from crumbs_core.storage.interface import Filter, Store
from crumbs_core.storage.opening import open_folder
from crumbs_core.storage.postgres.database import Database
from crumbs_core.storage.postgres.store import PostgresStore
from crumbs_core.storage.remote.connection import Connection
from crumbs_ingest.importers.driver import Importer
from crumbs_mcp._queries.listing import list_bundles
from crumbs_mcp._queries.search import search_events
from crumbs_mcp._queries.summary import get_summary
from tests.support.postgres import postgres_server
from tests.support.remote import served

_INGESTED = 40_000
_ROUNDS, _CALLS = 5, 2
_QUESTIONS: dict[str, Callable[[Store], object]] = {
    "get_summary": get_summary,
    "list_bundles": list_bundles,
    "search_events": partial(search_events, query=RARE_WORD),
}
_SIZES = """
SELECT relname, pg_total_relation_size(oid) FROM pg_class
WHERE relnamespace = 'crumbs'::regnamespace AND relkind = 'r' ORDER BY 2 DESC
"""

Row = tuple[str, str]
"""The work and its figure."""


class Postgres:
    """A running server, in which each store gets a database of its own."""

    def __init__(self, create: Callable[[], str]) -> None:
        self._create = create
        with psycopg.connect(create()) as connection:
            self._postmaster = psutil.Process(connection.info.backend_pid).parent()

    def new_store(self) -> PostgresStore:
        return Database(self._create()).project("shop", create=True)

    def seconds(self, work: Callable[[], object]) -> float:
        """The CPU seconds that some work takes here and in the server."""
        before = self._used()
        work()
        return self._used() - before

    def _used(self) -> float:
        try:
            times = [process.cpu_times() for process in (*self._postmaster.children(), self._postmaster)]
        except psutil.NoSuchProcess:  # its time has just moved to its parent's
            return self._used()
        return time.process_time() + sum(sum(one[:4]) for one in times)


def settle(store: PostgresStore) -> None:
    """Do now what PostgreSQL would do in the background: vacuum, gather statistics and write its pages."""
    with psycopg.connect(store.database.name, user="app", autocommit=True) as connection:
        connection.execute("VACUUM ANALYZE")
        connection.execute("CHECKPOINT")


def build_indexes(folder: Store) -> None:
    with closing(folder.reader()) as reader:
        reader.catch_up()
        reader.search(RARE_WORD, Filter(release="1.4.2"))


def append(store: Store, stop: int, events_at_once: int) -> None:
    writer = store.writer()
    for batch in batches(0, stop, events_at_once):
        writer.append(batch)


def ingest(postgres: Postgres, folder: Path, events: int) -> Iterator[Row]:
    file = write_spans(folder / "spans.jsonl", _INGESTED)
    list(Importer(open_folder(folder / "warm")).run([write_spans(folder / "few.jsonl", 1000)]))  # loads the redactor
    ways: dict[str, Callable[[Store], object]] = {
        "spans in traces of two, read, redacted and stored": lambda store: list(Importer(store).run([file])),
        "redacted events in runs of ten, appended 1,000 at a time": partial(
            append, stop=_INGESTED, events_at_once=1000
        ),
        "redacted events in runs of ten, appended 50 at a time": partial(append, stop=_INGESTED, events_at_once=50),
    }
    for number, (work, write) in enumerate(ways.items()):
        local, shared = open_folder(folder / str(number)), postgres.new_store()
        written, indexed = (postgres.seconds(partial(step, local)) for step in (write, build_indexes))
        ours = sum(postgres.seconds(partial(step, shared)) for step in (write, settle))
        shared.database.close()
        ratios = f"{ours / (written + indexed):.2f} times a folder, and {ours / written:.2f} times one without indexes"
        yield f"{_INGESTED:,} {work}", f"{ratios} ({ours:.1f} s, {written + indexed:.1f} s, {written:.1f} s)"


def growth(postgres: Postgres, folder: Path, events: int) -> Iterator[Row]:
    stores = {events // 10: postgres.new_store(), events: postgres.new_store()}
    for count, store in stores.items():
        seconds = postgres.seconds(partial(append, store, count, 2000)) + postgres.seconds(partial(settle, store))
        yield f"making and appending {count:,} events", f"{seconds / count * 1e6:.0f} µs each"
        yield f"bytes per event at {count:,}", _bytes_per_event(store, count)
    yield from questions(postgres, *stores.values(), folder)
    for store in stores.values():
        store.database.close()


def questions(postgres: Postgres, small: Store, large: Store, folder: Path) -> Iterator[Row]:
    """The two stores take turns, so that a change in the machine's load meets both."""
    with served(small, folder) as smaller, served(large, folder) as larger:
        for name, question in _QUESTIONS.items():
            trips = [_round_trips(partial(question, store)) for store in (larger, smaller)]
            used = [0.0, 0.0]
            for _ in range(_ROUNDS):
                for place, store in enumerate((larger, smaller)):
                    used[place] += postgres.seconds(partial(_repeat, question, store)) / (_ROUNDS * _CALLS)
            figure = f"{used[0] / used[1]:.2f} times ({used[0] * 1000:.1f} ms, {used[1] * 1000:.1f} ms)"
            yield f"`{name}` through a server, at ten times the events", figure
            yield f"round trips of `{name}`", "; ".join(trips)


def _repeat(question: Callable[[Store], object], store: Store) -> None:
    for _ in range(_CALLS):
        question(store)


def _round_trips(ask: Callable[[], object]) -> str:
    def counted(owner: type, method: str) -> Any:
        return mock.patch.object(owner, method, autospec=True, side_effect=getattr(owner, method))

    with counted(Connection, "stream") as http, counted(Database, "read") as sql:
        ask()
    return f"{http.call_count} to the server and {sum(len(call.args) > 1 for call in sql.call_args_list)} to PostgreSQL"


def _bytes_per_event(store: PostgresStore, events: int) -> str:
    sizes = {table: size / events for table, size in store.database.rows(_SIZES)}
    [(lines,)] = store.database.rows("SELECT sum(line_bytes)::bigint FROM crumbs.bundles")
    tables = ", ".join(f"{table} {size:.0f}" for table, size in sizes.items() if size >= 1)
    return f"{sum(sizes.values()):.0f} with indexes ({tables}), for lines of {lines / events:.0f}"


PARTS = {"ingest": ingest, "growth": growth}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--events", type=int, default=5_000_000, help="the larger size in `growth`")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    print("| Work | Measured |\n|---|---|")
    for name in options.parts or PARTS:
        with postgres_server(stock=True) as create, tempfile.TemporaryDirectory() as folder:
            for row in PARTS[name](Postgres(create), Path(folder), options.events):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
