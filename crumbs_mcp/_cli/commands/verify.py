import click

from crumbs_core.storage.interface import Store
from crumbs_mcp._cli import options
from crumbs_mcp._cli.operating import with_operated_store


@click.command()
@click.option("--head", metavar="DIGEST", help="A head from an earlier run, which the store must continue.")
@options.json_option
@with_operated_store
def command(store: Store, head: str | None, as_json: bool) -> None:
    """Check that nothing recorded was changed or lost.

    Prints a head digest to keep elsewhere. Exits with 1 if there is a fault.
    """
    from crumbs_mcp._admin.audit.verify import verify

    verdict = verify(store, head)
    if as_json:
        options.show_json([verdict])
    else:
        options.show(verdict.text)
    if not verdict.ok:
        raise SystemExit(1)
