import json
import os

import click

from crumbs_core.errors import CrumbsError
from crumbs_core.storage.interface import Store
from crumbs_mcp._admin.setup.clients import CLIENTS, SERVER_NAME
from crumbs_mcp._admin.setup.launch import server_entry
from crumbs_mcp._cli.options import show, with_store


@click.command()
@click.argument("client", type=click.Choice(list(CLIENTS)))
@with_store
def command(store: Store, client: str) -> None:
    """Add the MCP server to a client's configuration. All else in it stays, and repeating is safe."""
    chosen = CLIENTS[client]
    named = "crumbs.dir" in click.get_current_context().meta or os.environ.get("CRUMBS_DIR")
    # One entry serves all of a user's projects, so it names a store only if the user did.
    entry = server_entry(store.path if named or not chosen.per_user else None)
    try:
        changed = chosen.add(entry)
    except CrumbsError as error:
        by_hand = json.dumps({SERVER_NAME: chosen.extra | entry}, ensure_ascii=False)
        raise CrumbsError(
            f"{error} Fix it and repeat, or add this under `{chosen.table}` yourself: {by_hand}"
        ) from error
    if changed:
        show(f"Added Crumbs to {chosen.path}. Restart {chosen.title}, and approve the server if it asks.")
    else:
        show(f"Crumbs is already in {chosen.path}.")
