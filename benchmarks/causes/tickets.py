"""Does a ticket in a customer's words find its bug's bundle among all the runs of the app?"""

import contextlib
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass

from .record import Recording
from .suite import folder_of

FIRST_FEW = 3


@dataclass(frozen=True)
class Searched:
    """`place` is that of the buggy request among the results, from 1, or None if it is not on the first page."""

    scenario: str
    ticket: str
    place: int | None
    answer: str


def search_tickets(recording: Recording, only: str) -> Iterator[Searched]:
    from crumbs_mcp import Library

    tickets = tomllib.loads((folder_of(recording.set_name) / "tickets.toml").read_text(encoding="utf-8"))
    for app, cases in recording.cases["crumbs"].items():
        folder = recording.root / "crumbs" / app
        for case in cases:
            if case.buggy and only in (scenario := f"{app}/{case.scenario}"):
                ticket = tickets[app][case.scenario.rpartition("/")[2]]
                with contextlib.chdir(folder / "repository"):
                    found = Library(folder / "store").search(ticket)
                ids = list(dict.fromkeys(match.id for match in found))
                place = ids.index(case.trace_id) + 1 if case.trace_id in ids else None
                yield Searched(scenario, ticket, place, found.text)


def report(results: list[Searched], *, show: bool) -> Iterator[str]:
    found = [result for result in results if result.place and result.place <= FIRST_FEW]
    first = sum(result.place == 1 for result in results)
    yield f"Tickets: of {len(results)}, the bundle is first for {first}, and in the first {FIRST_FEW} for {len(found)}."
    for result in results:
        if result not in found:
            yield f"  {result.scenario}: place {result.place or 'none'} for {result.ticket!r}"
            if show:
                yield result.answer
