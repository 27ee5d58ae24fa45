from collections import defaultdict
from contextlib import closing
from typing import TYPE_CHECKING, Any, cast

import click

from crumbs_core.errors import StoreError
from crumbs_core.storage.interface import Entry, Filter, Store
from crumbs_core.storage.opening import open_remote, team_url
from crumbs_mcp._cli import options
from crumbs_mcp._cli.questions import click_parameter
from crumbs_mcp._queries.filters import Filters, nothing_matches, read_filters
from crumbs_mcp._queries.listing import list_bundles
from crumbs_mcp._render.phrases import count
from crumbs_mcp._source import Source

if TYPE_CHECKING:
    from crumbs_mcp._admin.pushing import Pushed

_IDS_SHOWN = 5
_NOT_TAKEN = {
    "removed": "the team's store has pruned or forgotten it, and nothing brings it back",
    "different": "the team's store has a different bundle with that id",
    "refused": "",
}
_UNCONFIRMED = (
    "The server leaves out a bundle that it has pruned or forgotten, or whose id a different bundle has. "
    "It tells that only to a reader: with CRUMBS_READ_TOKEN too, push confirms each bundle."
)


@click.command(params=[click_parameter(one) for one in list_bundles.parameters if one.name in Filters.__annotations__])
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--transcripts", is_flag=True, help="Also send coding agents' runs, which hold prompts and source code.")
@click.option("--screenshots", is_flag=True, help="Also send browser tests' screenshots, which cannot be redacted.")
@click.option("--dry-run", is_flag=True, help="Only say what would be sent.")
@options.json_option
@options.with_local_store
def command(
    store: Store, ids: tuple[str, ...], transcripts: bool, screenshots: bool, dry_run: bool, as_json: bool, **given: Any
) -> None:
    """Copy bundles to the team's store at CRUMBS_URL: those named, those that the filters choose, or all.

    --dir can name an exported .zip. It needs CRUMBS_WRITE_TOKEN, and can be repeated. Exits with 1 if a bundle was
    not taken.
    """
    from crumbs_mcp._admin.pushing import Permission, Pusher

    if not (url := team_url()):
        raise options.BadInput("push needs the team's server in CRUMBS_URL, and a token in CRUMBS_WRITE_TOKEN.")
    team = open_remote(url)
    results: list[Pushed] = []
    with closing(Source(store)) as source:
        entries = _chosen(source, ids, read_filters(cast(Filters, given)))
        named = frozenset(source.resolve(one) for one in ids if one.strip() != "latest")
        pusher = Pusher(source, team, Permission(transcripts, screenshots, named))
        try:
            results.extend(pusher.push(entries, dry_run=dry_run))
        except StoreError as error:
            progress = f" {len(results)} of {len(entries)} bundles were done; push again for the rest."
            raise options.BadInput(f"{error}{progress if results else ''}") from error
        unread = [] if ids else source.reader.problems()
    if as_json:
        options.show_json(results)
        options.warn(*_report(results, team.place, dry_run))
    else:
        options.show("\n".join(_report(results, team.place, dry_run)))
    options.warn(*unread)
    if any(result.outcome in _NOT_TAKEN for result in results):
        raise SystemExit(1)


def _chosen(source: Source, ids: tuple[str, ...], chosen: Filter) -> list[Entry]:
    if ids and chosen != Filter():
        raise click.UsageError("Give either bundles' ids or filters such as --tag and --status.")
    if not all(map(str.strip, ids)):
        raise options.BadInput("The id is empty. `crumbs list` shows the ids.")
    entries = source.entries(Filter(ids=tuple(map(source.resolve, ids))) if ids else chosen)
    if not entries:
        raise options.BadInput(nothing_matches(source, chosen))
    return entries[::-1]


def _report(results: "list[Pushed]", place: str, dry_run: bool) -> list[str]:
    by_outcome: defaultdict[str, list[Pushed]] = defaultdict(list)
    for result in results:
        by_outcome[result.outcome].append(result)
    gone = [*by_outcome["stored"], *by_outcome["sent"], *by_outcome["would send"]]
    verb = "Would send" if dry_run else "Sent" if by_outcome["sent"] else "Pushed"
    there = f"; it had {len(by_outcome['there'])} already" if by_outcome["there"] else ""
    lines = [f"{verb} {count(len(gone), 'bundle')} to {place}{there}."]
    for outcome, why in _NOT_TAKEN.items():
        lines += [f"Not taken: {one.id}: {one.reason or why + '.'}" for one in by_outcome[outcome][:_IDS_SHOWN]]
        if len(by_outcome[outcome]) > _IDS_SHOWN:
            lines.append(f"Not taken: {len(by_outcome[outcome]) - _IDS_SHOWN} more; --json lists all.")
    if kept := len(by_outcome["transcript"]):
        lines.append(f"Left out {count(kept, 'run')} of coding agents. Name one by its id, or give --transcripts.")
    if pictured := sum(one.screenshots_left_out for one in gone):
        lines.append(f"Left out the screenshots of {count(pictured, 'bundle')}, as --screenshots was not given.")
    if changed := sum(one.resealed and not one.screenshots_left_out for one in gone):
        lines.append(f"Sealed {count(changed, 'bundle')} anew, for damage or because today's rules mask more.")
    return [*lines, _UNCONFIRMED] if by_outcome["sent"] else lines
