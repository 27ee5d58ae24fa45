import click

from crumbs_core.storage.files.layout import Store
from crumbs_mcp._cli.options import budget_option, json_option, show, show_json, with_store
from crumbs_mcp._queries.lineage import get_lineage


@click.command()
@click.argument("id")
@click.argument("event")
@budget_option
@json_option
@with_store
def command(store: Store, id: str, event: str, max_tokens: int, as_json: bool) -> None:
    """Print an event's causes and consequences, across bundles.

    EVENT is as replies cite it: e7, or 7.
    """
    lineage = get_lineage(store, id, event, max_tokens=max_tokens)
    if as_json:
        show_json([lineage])
    else:
        show(lineage.text)
