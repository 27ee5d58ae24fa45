import click

from crumbs_core.storage.interface import Store
from crumbs_mcp._admin.demo.visit import CUSTOMERS, run_shop
from crumbs_mcp._cli.options import show, warn, with_local_store
from crumbs_mcp._queries.summary import get_summary


@click.command()
@with_local_store
def command(store: Store) -> None:
    """Run an example shop, record a real failure in it, and print the summary."""
    warn(f"Starting a shop. {CUSTOMERS} customers pay, and then one cannot.\n")
    show(get_summary(store, run_shop(store)).text)
    warn(f"\nThis is what an agent gets from get_summary. The bundles are in {store.path}.")
    warn("Next: `crumbs setup claude` (or codex, cursor, vscode, gemini), then `crumbs run -- YOUR COMMAND`.")
