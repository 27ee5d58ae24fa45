import click

from crumbs_core.storage.files.layout import Store
from crumbs_mcp._cli.options import budget_option, json_option, show, show_json, with_store
from crumbs_mcp._queries.compare import compare_bundles


@click.command()
@click.argument("id", default="latest")
@click.argument("other", required=False)
@budget_option
@json_option
@with_store
def command(store: Store, id: str, other: str | None, max_tokens: int, as_json: bool) -> None:
    """Print where two runs part, step by step.

    Without OTHER, ID is compared with the last passing run of the same operation.
    """
    comparison = compare_bundles(store, id, other, max_tokens=max_tokens)
    if as_json:
        show_json([comparison])
    else:
        show(comparison.text)
