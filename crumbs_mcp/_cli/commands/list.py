from typing import Any

import click

from crumbs_core.storage.files.layout import Store
from crumbs_mcp._cli import options
from crumbs_mcp._queries.listing import DEFAULT_LIMIT, list_bundles


@click.command()
@click.option("--all", "everything", is_flag=True, help="Neither group repeats nor limit.")
@click.option("--status", help="failed, ok or incomplete.")
@click.option("--tag", help="Only bundles with this tag.")
@click.option("--service", help="Only bundles in which this service took part.")
@click.option("--agent", help="Only this agent's runs.")
@click.option("--session", help="Only this session's bundles.")
@options.since_option
@options.until_option
@click.option("--limit", type=int, default=DEFAULT_LIMIT, show_default=True, help="Rows on a page.")
@options.cursor_option
@options.budget_option
@options.json_option
@options.with_store
def command(store: Store, as_json: bool, **arguments: Any) -> None:
    """List what was recorded, the newest first."""
    listing = list_bundles(store, **arguments)
    if not as_json:
        options.show(listing.text)
        return
    options.show_json(listing)
    options.warn(*(listing.problems if listing.bundles else [listing.text]))
    if listing.cursor:
        options.warn(f"There are more: add --all, or --cursor {listing.cursor}.")
