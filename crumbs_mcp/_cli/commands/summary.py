import click

from crumbs_core.storage.files.layout import Store
from crumbs_mcp._cli.options import budget_option, json_option, show, show_json, with_store
from crumbs_mcp._queries.summary import get_summary


@click.command()
@click.argument("id", required=False)
@budget_option
@json_option
@with_store
def command(store: Store, id: str | None, max_tokens: int, as_json: bool) -> None:
    """Print the findings of a bundle, by default the newest failure.

    ID is a bundle's id, a unique prefix of it, a traceparent, or `latest`.
    """
    summary = get_summary(store, id, max_tokens=max_tokens)
    if as_json:
        show_json([summary])
    else:
        show(summary.text)
