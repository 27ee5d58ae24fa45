from pathlib import Path

import click

from crumbs_core.storage.interface import Store
from crumbs_mcp._cli import options


@click.command()
@click.argument("id", required=False)
@click.option("--tag", help="Every bundle with this tag, in place of an ID; tag:NAME does the same.")
@click.option(
    "-o", "--output", required=True, metavar="FILE", type=click.Path(path_type=Path), help="The file to write."
)
@options.json_option
@options.with_store
def command(store: Store, id: str | None, tag: str | None, output: Path, as_json: bool) -> None:
    """Write a bundle to a file for a ticket, redacted once more.

    \b
    FILE.zip    the evidence, for `crumbs import` or `crumbs --dir FILE.zip`
    FILE.html   the viewer with the evidence, for any browser, offline
    FILE.md     the summary, to paste into GitHub or Jira
    FILE.jsonl  agent runs as chat messages
    """
    from crumbs_mcp._admin.export.forms import export

    exported = export(store, id, tag, output)
    if as_json:
        options.show_json([exported])
    else:
        options.show(exported.text)
