import json
import os
from pathlib import Path

import click

from crumbs_core.errors import CrumbsError
from crumbs_core.storage.interface import Store
from crumbs_core.storage.opening import is_remote
from crumbs_core.storage.remote.errors import WrongToken
from crumbs_mcp._admin.setup.clients import CLIENTS, SERVER_NAME
from crumbs_mcp._admin.setup.launch import note_this_machine, note_token, server_entry
from crumbs_mcp._cli.options import is_store_named, show, with_store
from crumbs_mcp._mcp.tokens import kept_token
from crumbs_recorder._shared.location import project_root


@click.command()
@click.argument("client", type=click.Choice(list(CLIENTS)))
@with_store
def command(store: Store, client: str) -> None:
    """Add the MCP server to a client's configuration. All else in it stays, and repeating is safe."""
    chosen, project = CLIENTS[client], project_root()
    named = store.path if is_store_named() else None
    url = store.place if is_remote(store) else None
    entry = server_entry(None if chosen.per_user else project, named, chosen.workspace, url)
    note_this_machine(project)
    for place in chosen.places():
        try:
            changed = place.add(entry)
        except CrumbsError as error:
            by_hand = json.dumps({SERVER_NAME: chosen.extra | entry}, ensure_ascii=False)
            raise CrumbsError(
                f"{error} Fix it and repeat, or add this under `{chosen.table}` yourself: {by_hand}"
            ) from error
        show(f"Added Crumbs to {place.path}." if changed else f"Crumbs is already in {place.path}.")
    if not chosen.per_user and not any(argument.startswith("/") for argument in entry["args"]):
        show("The entry holds no path of this machine, so your team can share it.")
    if url:
        show(f"It reads {url}{' in every project' if chosen.per_user else ''}. {_about_token(store, project)}")
    show(f"Restart {chosen.title}, and approve the server if it asks.")


def _about_token(store: Store, project: Path) -> str:
    """Keep the environment's token unless the server refuses it, and say what became of it."""
    if not (token := os.environ.get("CRUMBS_READ_TOKEN", "").strip()):
        if kept_token(store.place, project):
            return "The read token from before stays in use."
        return "It has no read token yet: set CRUMBS_READ_TOKEN, and repeat this command."
    warning = ""
    try:
        store.revision()
    except WrongToken as error:
        raise CrumbsError(f"{error} Then repeat this command.") from error
    except CrumbsError as error:
        warning = f"\nThe token could not be tried. {error}"
    return f"Your read token is not in the entry, but in {note_token(store.place, project, token)}.{warning}"
