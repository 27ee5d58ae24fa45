from contextlib import closing
from typing import Any, cast

import click

from crumbs_core.storage.interface import Store
from crumbs_mcp._cli import options
from crumbs_mcp._cli.questions import click_parameter
from crumbs_mcp._queries.filters import Filters, nothing_matches, read_filters
from crumbs_mcp._queries.search import query_argument, search_events
from crumbs_mcp._render.phrases import count
from crumbs_mcp._render.quoting import name
from crumbs_mcp._source import Source


@click.command(params=[click_parameter(one) for one in search_events.parameters if one.name in Filters.__annotations__])
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.argument("label", metavar="TAG")
@click.option("--remove", is_flag=True, help="Take the tag off; with no ID or search, off every bundle.")
@click.option(
    "--search",
    metavar="TEXT",
    help="Every bundle with an event that has every word of TEXT. The filters narrow it.",
)
@options.json_option
@options.with_store
def command(
    store: Store, ids: tuple[str, ...], label: str, remove: bool, search: str | None, as_json: bool, **filters: Any
) -> None:
    """Put a tag on bundles, or take it off.

    `list`, `search` and `drift` select by tag. Exits with 1 if a search finds nothing.
    """
    from crumbs_mcp._admin.annotations import set_tag

    chosen = list(ids)
    if search is not None:
        with closing(Source(store)) as source:
            narrowed = read_filters(cast(Filters, filters))
            if not (hits := source.reader.search(query_argument(search), narrowed)):
                options.warn(f"{nothing_matches(source, narrowed, 'event')} One event must have every word.")
                raise SystemExit(1)
        chosen += dict.fromkeys(hit.bundle for hit in hits)
    elif any(filters.values()):
        raise click.UsageError("Filters such as --agent narrow a search. Give --search TEXT too.")
    elif not (ids or remove):
        raise click.UsageError("Name the bundles before the tag, as in `crumbs tag 4f2a9c1e outage`, or give --search.")
    changed = set_tag(store, label, chosen or None, remove=remove)
    if as_json:
        options.show_json({"id": cid, "tag": label, "changed": change} for cid, change in changed.items())
        return
    done, same = sum(changed.values()), len(changed) - sum(changed.values())
    if remove:
        changes, unchanged = f"Took {name(label)} off {count(done, 'bundle')}", f"{same} did not have it"
    else:
        changes, unchanged = f"Put {name(label)} on {count(done, 'bundle')}", f"{same} had it already"
    options.show(f"{changes}; {unchanged}." if same else f"{changes}.")
