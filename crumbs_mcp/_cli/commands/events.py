from typing import Any

import click

from crumbs_core.storage.files.layout import Store
from crumbs_mcp._cli import options
from crumbs_mcp._queries.events import DEFAULT_LIMIT, get_events
from crumbs_mcp._render.budget import DEFAULT_TOKENS, MAX_TOKENS


@click.command()
@click.argument("id", required=False)
@click.option("--all", "everything", is_flag=True, help="Lift the cap on events and tokens.")
@click.option("--kind", help="Only this kind, such as db.query; several with commas.")
@click.option("--around", metavar="EVENT", help="The events around one, such as e7.")
@click.option("--query", help="Only events that contain these words.")
@click.option("--limit", type=int, default=DEFAULT_LIMIT, show_default=True, help="Events on a page: 200 at most.")
@options.cursor_option
@click.option("--max-tokens", type=int, help="The limit on the text: 200 to 15000 (2000).")
@options.json_option
@options.with_store
def command(store: Store, as_json: bool, max_tokens: int | None, **arguments: Any) -> None:
    """Print a bundle's raw events. With --json they are the stored lines."""
    default = MAX_TOKENS if as_json else DEFAULT_TOKENS
    page = get_events(store, max_tokens=default if max_tokens is None else max_tokens, **arguments)
    if not as_json:
        options.show(page.text)
        return
    options.show_json(page)
    options.warn(*page.problems)
    if page.cursor:
        options.warn(f"There are more: add --all, or --cursor {page.cursor}.")
