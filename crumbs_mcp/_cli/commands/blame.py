import re
import sys

import click

from crumbs_core.storage.files.layout import Store
from crumbs_mcp._cli import options


@click.command()
@click.argument("place", metavar="[FILE:LINE]", default="")
@click.option("--commit", metavar="REV", help="All that a commit changed; with FILE or FILE:LINE, only that of it.")
@options.budget_option
@options.json_option
@options.with_store
def command(store: Store, place: str, commit: str | None, max_tokens: int, as_json: bool) -> None:
    """Name the coding agent's run, edit and prompt behind a line or a commit.

    Exits with 1 if no recorded agent wrote it.
    """
    from crumbs_mcp._queries.blame import blame_line

    numbered = re.fullmatch(r"(.+?):(-?[0-9]{1,18})(?::[0-9]+)?:?", place)  # a compiler adds the column
    path, line = (numbered[1], int(numbered[2])) if numbered else (place, None)
    blame = blame_line(store, path, line, commit=commit, max_tokens=max_tokens)
    if not as_json:
        options.show(blame.text)
    elif blame.attributions:
        options.show_json(blame)
    else:
        options.warn(blame.text)
    sys.exit(0 if blame.attributions else 1)
