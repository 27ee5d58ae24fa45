import click

from crumbs_mcp._cli.options import show, warn, with_store
from crumbs_mcp._demo.visit import CUSTOMERS, run_shop
from crumbs_mcp._questions.summary import get_summary
from crumbs_recorder._store.files import Store


@click.command()
@with_store
def command(store: Store) -> None:
    """Run an example shop, record a real failure in it, and print the summary."""
    warn(f"Starting a shop. {CUSTOMERS} customers pay, and then one cannot.\n")
    show(get_summary(store, run_shop(store)).text)
    warn(f"\nThis is what an agent gets from get_summary. The bundles are in {store.path}.")
    warn("Next: `crumbs setup claude` (or codex, cursor, vscode, gemini), then `crumbs run -- YOUR COMMAND`.")
