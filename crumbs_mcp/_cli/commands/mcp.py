import click

from crumbs_core.storage.interface import Store
from crumbs_mcp._cli.options import with_store


@click.command()
@with_store
def command(store: Store) -> None:
    """Start the read-only MCP server on standard input and output."""
    from crumbs_mcp._mcp.server import ToolServer  # the SDK takes a second to load, which `crumbs --help` must not

    ToolServer(store).run()
