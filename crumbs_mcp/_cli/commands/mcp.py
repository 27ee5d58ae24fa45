import click

from crumbs_core.storage.interface import Store
from crumbs_mcp._cli.options import is_store_named, with_store


@click.command()
@click.option("--dir-in-project", metavar="FOLDER", help="The store, as a path from the project's root.")
@with_store
def command(store: Store, dir_in_project: str | None) -> None:
    """Start the read-only MCP server on standard input and output."""
    from crumbs_mcp._mcp.server import ToolServer  # the SDK takes a second to load, which `crumbs --help` must not

    ToolServer(store if is_store_named() else None, dir_in_project).run()
