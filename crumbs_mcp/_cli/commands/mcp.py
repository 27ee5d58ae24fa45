import click

from crumbs_core.storage.interface import Store
from crumbs_core.storage.opening import team_url
from crumbs_core.storage.remote.address import server_url
from crumbs_mcp._cli.options import is_store_named, named_folder, with_local_store


@click.command()
@click.option("--dir-in-project", metavar="FOLDER", help="The store, as a path from the project's root.")
@click.option("--url", metavar="URL", help="A team's server. Default: $CRUMBS_URL.")
@with_local_store
def command(store: Store, dir_in_project: str | None, url: str | None) -> None:
    """Start the read-only MCP server on standard input and output."""
    given = None if named_folder() or dir_in_project else url or team_url()
    url = server_url(given) if given else None

    from crumbs_mcp._mcp.server import ToolServer  # the SDK takes a second to load, which `crumbs --help` must not

    ToolServer(store if is_store_named() and not url else None, dir_in_project, url).run()
