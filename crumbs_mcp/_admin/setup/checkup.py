"""The checks of `crumbs doctor`. They change no bundle and create no store."""

import os
import sys
from collections.abc import Iterator
from importlib.metadata import version

from crumbs_core.errors import CrumbsError
from crumbs_core.storage.interface import Filter, Store
from crumbs_core.storage.limits import load_limits
from crumbs_core.storage.maintenance.folder import check_writable
from crumbs_core.storage.remote.store import RemoteStore
from crumbs_ingest.pipeline.masking import load_redactor
from crumbs_mcp._admin.setup.check import Check, passes_trial
from crumbs_mcp._admin.setup.clients import CLIENTS
from crumbs_mcp._admin.setup.launch import starts
from crumbs_mcp._admin.setup.node_checkup import check_node
from crumbs_mcp._admin.setup.page_checkup import page_limits
from crumbs_mcp._admin.setup.source_map_checkup import check_source_maps
from crumbs_mcp._admin.setup.team_checkup import TeamCheckup
from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import name
from crumbs_mcp._source import Source, with_source
from crumbs_recorder._shared.config import load_config
from crumbs_recorder._shared.libraries import integration_names

_PROBLEMS_SHOWN = 10
_PROBE = "import crumbs_recorder as c; c.log('note', 'probe'); raise SystemExit(not c.flush(30))"


def check_all(store: Store) -> Iterator[Check]:
    """Run every check. One that fails does not keep the others from running."""
    yield Check("Crumbs", f"{version('crumbs-mcp')} on Python {sys.version.split()[0]} ({sys.executable})")
    skipped: set[str] = set()
    if isinstance(store, RemoteStore):
        yield from (team := TeamCheckup(store)).checks()
        skipped = {"Store", "Retention"} | (set() if team.can_read else {"Bundles", "Pages"})
    for topic, check in (
        ("Store", _place),
        ("Bundles", _contents),
        ("Retention", _retention),
        ("Redaction", _redaction),
        ("Recorder", _recorder),
        ("Pages", lambda store: (Check("Pages", text) for text in page_limits(store))),
    ):
        try:
            yield from () if topic in skipped else check(store)
        except CrumbsError as error:
            yield Check(topic, str(error), problem=True)
    yield from check_node()
    yield from check_source_maps()
    yield from _clients()


def _place(store: Store) -> Iterator[Check]:
    remark = "" if os.path.exists(store.path) else " (made when something is recorded)"
    yield Check("Store", f"{store.path}{remark}")
    check_writable(store)


@with_source
def _contents(source: Source) -> list[Check]:
    problems = [Check("Bundles", problem, problem=True) for problem in source.reader.problems()[:_PROBLEMS_SHOWN]]
    totals = source.reader.totals(Filter())
    if totals.newest is None:
        return [Check("Bundles", "none yet: try `crumbs demo`, or `crumbs run -- COMMAND`"), *problems]
    counts = ", ".join(f"{number} {status}" for status, number in totals.by_status.items())
    producers = dict.fromkeys(source.known("service") + source.known("agent"))
    names = ", ".join(map(name, producers)) or "no named service"
    return [Check("Bundles", f"{counts}; from {names}; the newest at {phrases.moment(totals.newest)}"), *problems]


def _retention(store: Store) -> Iterator[Check]:
    limits = load_limits(store.path)
    size = "no limit of size" if limits.size is None else f"up to {phrases.size(limits.size)}"
    yield Check("Retention", size + (f", for {phrases.duration(limits.age * 1000)}" if limits.age else ""))


def _redaction(store: Store) -> Iterator[Check]:
    load_redactor(store)
    path = load_config(store.path).path
    key = "$CRUMBS_KEY" if os.environ.get("CRUMBS_KEY") else "the store's key"
    rules = f"the settings in {path}" if path else "the default rules"
    yield Check("Redaction", f"on, with {rules} and {key}")


def _recorder(store: Store) -> Iterator[Check]:
    if os.environ.get("CRUMBS_OFF"):
        raise CrumbsError("CRUMBS_OFF is set, so nothing is recorded. Unset it.")
    if not passes_trial([sys.executable, "-P", "-c", _PROBE]):
        python = os.environ.get("CRUMBS_PYTHON") or sys.executable
        raise CrumbsError(
            f"A trial event was not stored. Check that Crumbs is installed for {python}, which runs the helper."
        )
    yield Check("Recorder", f"a trial event was stored; it instruments {', '.join(integration_names())}")


def _clients() -> Iterator[Check]:
    found = False
    for key, client in CLIENTS.items():
        try:
            entry = client.entry()
        except CrumbsError as error:
            yield Check("Clients", str(error), problem=True)
            continue
        if isinstance(entry, dict):
            found = True
            if not starts(entry):
                advice = f"The server in {client.path} cannot start. Run `crumbs setup {key}`."
                yield Check("Clients", advice, problem=True)
            else:
                yield Check("Clients", f"{client.title} has the server in {client.path}")
    if not found:
        yield Check("Clients", f"none is set up here: run `crumbs setup {'|'.join(CLIENTS)}`")
