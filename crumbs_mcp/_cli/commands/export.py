from pathlib import Path
from typing import Any, cast

import click

from crumbs_core.storage.interface import Store
from crumbs_mcp._cli import options
from crumbs_mcp._cli.questions import click_parameter
from crumbs_mcp._queries.filters import Filters, read_filters
from crumbs_mcp._queries.listing import list_bundles

_FILTERS = [one for one in list_bundles.parameters if one.name in ("findings", *Filters.__annotations__)]


@click.command(params=[click_parameter(one) for one in _FILTERS])
@click.argument("id", required=False)
@click.option(
    "-o",
    "--output",
    required=True,
    multiple=True,
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="The file to write. Repeat it for several forms.",
)
@click.option("--screenshots", is_flag=True, help="Include a browser test's screenshots, which cannot be redacted.")
@options.json_option
@options.with_store
def command(
    store: Store,
    id: str | None,
    output: tuple[Path, ...],
    findings: bool,
    screenshots: bool,
    as_json: bool,
    **filters: Any,
) -> None:
    """Write a bundle to a file for a ticket, redacted once more. In place of an ID, the filters choose many.

    \b
    FILE.zip    the evidence, for `crumbs import` or `crumbs --dir FILE.zip`
    FILE.html   the viewer with the evidence, for any browser, offline
    FILE.md     the summary, to paste into GitHub or Jira
    FILE.jsonl  agent runs as chat messages
    """
    from crumbs_mcp._admin.export.forms import export
    from crumbs_mcp._admin.export.subjects import Selection

    selection = Selection(id, read_filters(cast(Filters, filters)), findings, screenshots)
    for exported in export(store, selection, output):
        if as_json:
            options.show_json([exported])
        else:
            options.show(exported.text)
