from pathlib import Path

import click

from crumbs_mcp._cli.options import show


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path), default=".")
def command(folder: Path) -> None:
    """Write the npm package of the API for Node, and print its path.

    Install it with: npm install "$(crumbs pack)"
    """
    from crumbs_ingest.node.packing import pack

    show(str(pack(folder)))
