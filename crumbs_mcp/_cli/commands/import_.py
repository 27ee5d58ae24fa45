import click

from crumbs_mcp._cli.options import json_option, with_store
from crumbs_recorder._store.files import Store


@click.command("import")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@json_option
@with_store
def command(store: Store, paths: tuple[str, ...], as_json: bool) -> None:
    """Import traces, HAR files, test reports and logs.

    A PATH is a file, a folder, or - for standard input. Formats are told apart by content, compressed or not.
    Importing a file again adds nothing.
    """
    from crumbs_mcp._cli.importing import import_paths

    if not import_paths(store, paths, as_json=as_json):
        raise SystemExit(2)
