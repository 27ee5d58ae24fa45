from typing import Any

import click

from crumbs_core.storage.files.layout import Store
from crumbs_mcp._cli import options
from crumbs_mcp._queries.replay import get_replay


@click.command()
@click.argument("id", required=False)
@click.option("--session", help="All bundles of a session, in place of ID.")
@click.option("--all", "everything", is_flag=True, help="Print all steps, not a page.")
@options.cursor_option
@options.budget_option
@options.json_option
@options.with_store
def command(store: Store, as_json: bool, **arguments: Any) -> None:
    """Print a run step by step, with dead time and repeats folded."""
    replay = get_replay(store, **arguments)
    if as_json:
        options.show_json([replay])
    else:
        options.show(replay.text)
