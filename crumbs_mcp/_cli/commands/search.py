import sys
from typing import Any

import click

from crumbs_core.storage.files.layout import Store
from crumbs_mcp._cli import options
from crumbs_mcp._queries.search import DEFAULT_LIMIT, search_events


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--all", "everything", is_flag=True, help="Print every match.")
@click.option("--tag", help="Only in bundles with this tag.")
@click.option("--agent", help="Only in this agent's runs.")
@click.option("--project", help="Only in runs in this folder, given by its path or name.")
@options.since_option
@options.until_option
@click.option("--limit", type=int, default=DEFAULT_LIMIT, show_default=True, help="Matches on a page.")
@options.cursor_option
@options.budget_option
@options.json_option
@options.with_store
def command(store: Store, text: tuple[str, ...], as_json: bool, **arguments: Any) -> None:
    """Find events that have every word of TEXT. Exits with 1 if there are none."""
    found = search_events(store, " ".join(text), **arguments)
    if as_json:
        options.show_json(found)
        if found.cursor:
            options.warn(f"There are more: add --all, or --cursor {found.cursor}.")
    else:
        options.show(found.text)
    sys.exit(0 if found.matches else 1)
