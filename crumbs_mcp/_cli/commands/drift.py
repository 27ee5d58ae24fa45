from typing import Any

import click

from crumbs_core.storage.files.layout import Store
from crumbs_mcp._cli import options


@click.command()
@click.option("--agent", help="Only this agent's runs.")
@click.option("--service", help="Only this service, and those that it calls.")
@click.option("--baseline", metavar="WINDOW", help="The runs to compare with. Default: those before the recent ones.")
@click.option(
    "--recent", metavar="WINDOW", help="The runs in question. Default: the newest 50, or all after --baseline."
)
@click.option("--alpha", type=float, default=0.05, show_default=True, help="The accepted chance of a false alarm.")
@options.budget_option
@options.json_option
@options.with_store
def command(store: Store, as_json: bool, **arguments: Any) -> None:
    """Say what changed in behaviour, how surely, and since when.

    A WINDOW is START..END, an age such as 2h, tag:NAME or release:NAME. Exits with 1 if there is drift.
    """
    from crumbs_mcp._queries.drift import get_drift

    drift = get_drift(store, **arguments)
    if as_json:
        options.show_json([drift])
    else:
        options.show(drift.text)
    if drift.changes:
        raise SystemExit(1)
